package stream

import (
	"bytes"
	"context"
	"slices"
	"sort"
	"sync"
	"time"
)

const (
	// maxFedBytes caps what waits for one follower. One that falls further behind reads the log again.
	maxFedBytes = 8 << 20
	// With crowdedBytes waiting, a follower that lingers is woken.
	crowdedBytes = 1 << 20
	// maxGivingWay is how long forwarding waits before each batch for followers whose queues are half full.
	maxGivingWay = 50 * time.Millisecond
	// feedPatience is how long a follower waits for the owner before it looks at the log, which others can write too.
	feedPatience = 500 * time.Millisecond
)

// A feed passes the verdicts that a partition's owner has read back to the followers on its node, which spares
// each of them fetching, hashing and decoding the same records. Nobody may change them.
type feed[V any] struct {
	mu     sync.Mutex
	queues []*queue[V]
}

// A queue has every accepted record from an offset up to next, in the owner's batches, which all queues share.
type queue[V any] struct {
	from, next  int64
	batches     []fedBatch[V]
	bytes       int
	current     bool // its follower takes from it, rather than from the log
	grown, full chan struct{}
}

type fedBatch[V any] struct {
	records []Record[V]
	bytes   int
}

func (q *queue[V]) dropBefore(offset int64) {
	for len(q.batches) > 0 {
		first := &q.batches[0]
		kept := sort.Search(len(first.records), func(i int) bool { return first.records[i].Offset >= offset })
		if first.records = first.records[kept:]; len(first.records) > 0 {
			return
		}
		q.bytes, *first, q.batches = q.bytes-first.bytes, fedBatch[V]{}, q.batches[1:]
	}
}

func feedOf[V any](l *Log, topic string, partition int32) *feed[V] {
	f, _ := l.feeds.LoadOrStore(place{topic, partition}, &feed[V]{})
	return f.(*feed[V])
}

// pass takes the accepted records between two offsets.
func (f *feed[V]) pass(records []Record[V], from, next int64) {
	size := 0
	for i := range records {
		size += len(records[i].Value)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, q := range f.queues {
		if q.next != from || q.bytes > maxFedBytes {
			q.from, q.batches, q.bytes, q.current = from, nil, 0, false
		}
		q.next, q.batches, q.bytes = next, append(q.batches, fedBatch[V]{records, size}), q.bytes+size
		if signal(q.grown); q.bytes > crowdedBytes {
			signal(q.full)
		}
	}
}

// giveWay waits briefly for the followers that have much waiting. One that fell behind would
// fetch and decode it all again, on the same cores. One that is stuck soon stops counting.
func (f *feed[V]) giveWay(ctx context.Context, until time.Time) {
	for time.Now().Before(until) {
		f.mu.Lock()
		crowded := slices.ContainsFunc(f.queues, func(q *queue[V]) bool { return q.current && q.bytes > maxFedBytes/2 })
		f.mu.Unlock()
		if !crowded || pause(ctx, 2*time.Millisecond) != nil {
			return
		}
	}
}

// A fedReader is a Reader that takes from a feed whatever is there.
type fedReader[V any] struct {
	*Reader[V]
	feed  *feed[V]
	queue *queue[V]
}

func (f *feed[V]) join(reader *Reader[V]) *fedReader[V] {
	f.mu.Lock()
	defer f.mu.Unlock()
	q := &queue[V]{from: -1, next: -1, grown: make(chan struct{}, 1), full: make(chan struct{}, 1)}
	f.queues = append(f.queues, q)
	return &fedReader[V]{Reader: reader, feed: f, queue: q}
}

// crowded signals once much is waiting.
func (r *fedReader[V]) crowded() chan struct{} {
	select {
	case <-r.queue.full:
	default:
	}
	return r.queue.full
}

func (r *fedReader[V]) isCrowded() bool {
	r.feed.mu.Lock()
	defer r.feed.mu.Unlock()
	return r.queue.current && r.queue.bytes > crowdedBytes
}

func (r *fedReader[V]) Close() {
	r.feed.mu.Lock()
	r.feed.queues = slices.DeleteFunc(r.feed.queues, func(q *queue[V]) bool { return q == r.queue })
	r.feed.mu.Unlock()
	r.Reader.Close()
}

func (r *fedReader[V]) Next(ctx context.Context) ([]Record[V], error) {
	for {
		records, covered := r.take()
		if len(records) > 0 {
			return records, nil
		}
		if !covered {
			break
		}
		select {
		case <-r.queue.grown:
			continue
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(feedPatience):
		}
		r.feed.mu.Lock()
		if len(r.queue.batches) == 0 {
			r.queue.from, r.queue.next = -1, -1
		}
		r.feed.mu.Unlock()
	}
	return r.Reader.Next(ctx)
}

// take returns the next records if the queue has them, and whether it will have those that follow.
func (r *fedReader[V]) take() (records []Record[V], covered bool) {
	r.feed.mu.Lock()
	defer r.feed.mu.Unlock()
	q := r.queue
	q.dropBefore(r.next)
	if r.next < q.from || r.next > q.next {
		return nil, false
	}
	if len(q.batches) == 0 {
		return nil, true
	}
	// The chain's rule holds here too. It also keeps a Reader from skipping the check of its cursor.
	if !bytes.Equal(r.link(q.batches[0].records[0].Verdict).Prev, r.head[:]) || r.from.Seq > 0 && r.next == r.from.Offset {
		return nil, false
	}
	records, q.current = q.batches[0].records, true
	last := &records[len(records)-1]
	if r.next, r.seq, r.head = last.Offset+1, last.Seq, last.Hash; len(q.batches) == 1 {
		r.next = q.next
	}
	r.tail.skipTo(r.next, q.next)
	q.dropBefore(r.next)
	return records, true
}
