package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/events"
)

// A Position is how far a Follower has come in one partition.
type Position struct {
	Cursor Cursor `json:"cursor"`
	// Marks are the follower's own, and are saved with the cursor.
	Marks map[string]int64 `json:"marks,omitempty"`
}

// A Handler takes one partition's accepted verdicts in order. After an error or a restart, it may get again some that it has had.
type Handler[V any] struct {
	// Add has the next few of a batch. It should keep only what it makes of them: decoded verdicts are dear for the collector.
	Add func(ctx context.Context, records []Record[V]) error
	// Flush ends the batch. Once it has returned, the position is past it.
	Flush func(ctx context.Context) error
}

// A Follower is a job downstream of a stream's verdicts. It shares the partitions with the same job on other nodes.
type Follower[V any] struct {
	Job string
	// Interval is the least time between batches that are not full.
	Interval time.Duration
	// BusyInterval, if longer, is how long batches that are large already may take to grow full.
	BusyInterval time.Duration
	// Batch is how many records make a batch full, if more than the usual.
	Batch int
	// Open is called on taking a partition, and after each error. It may set the position back,
	// and its handler may change the marks.
	Open func(ctx context.Context, partition int32, position *Position) (Handler[V], error)
}

// A batch is also full when its records take this much each.
const followedRecordBytes = 1 << 10

// Follow runs a follower until ctx ends.
func Follow[I, V any](ctx context.Context, l *Log, s events.Stream[I, V], f Follower[V]) error {
	f.Batch = max(f.Batch, maxBatch)
	return l.share(ctx, f.Job, s.VerdictTopic(), func([]int32) {}, func(ctx context.Context, m *member, partition int32) {
		_ = l.keepRunning(ctx, fmt.Sprintf("%s/%d", f.Job, partition), func() error { return follow(ctx, m, s, f, partition) })
	})
}

func follow[I, V any](ctx context.Context, m *member, s events.Stream[I, V], f Follower[V], partition int32) error {
	positions, err := m.log.Positions(ctx, f.Job, s.VerdictTopic())
	if err != nil {
		return err
	}
	position, ok := positions[partition]
	if !ok {
		position.Marks = map[string]int64{}
	}
	handler, err := f.Open(ctx, partition, &position)
	if err != nil {
		return err
	}
	// Retention waits for every follower, so only one that is new or has lost its place misses anything.
	if position.Cursor, err = m.log.Kept(ctx, s.Name, partition, position.Cursor); err != nil {
		return err
	}
	own, err := NewReader(ctx, m.log, s, partition, position.Cursor)
	if err != nil {
		return err
	}
	reader := feedOf[V](m.log, s.VerdictTopic(), partition).join(own)
	defer reader.Close()
	for began, due := time.Now(), time.Now(); ; {
		note, err := json.Marshal(position)
		if err != nil {
			return err
		}
		m.save(place{s.VerdictTopic(), partition}, progress{reader.Offset(), string(note)})
		batch, fault := f.gather(ctx, m.log, reader, due, handler)
		now := time.Now()
		began, due = now, now.Add(f.wait(batch.records, now.Sub(began)))
		if batch.records > 0 {
			if err := handler.Flush(ctx); err != nil {
				return err
			}
			position.Cursor = batch.last
		}
		if fault != nil {
			return fault
		}
	}
}

// wait returns the time until the next batch, given the size of the last and how long that took to grow.
func (f *Follower[V]) wait(records int, took time.Duration) time.Duration {
	if records < maxBatch/2 {
		return f.Interval
	}
	return max(f.Interval, min(f.BusyInterval, took*time.Duration(f.Batch)*3/4/time.Duration(records)))
}

type gathered struct {
	records, bytes int
	last           Cursor
}

// gather waits for records, then adds more until the batch is full or due. It sleeps rather than polls
// meanwhile, which spares the broker a fetch for every write. With an error, it returns what can still be flushed.
func (f *Follower[V]) gather(ctx context.Context, l *Log, reader *fedReader[V], due time.Time, handler Handler[V]) (batch gathered, err error) {
	for polling, slept := ctx, false; ; {
		more, err := reader.Next(polling)
		if len(more) > 0 {
			if err := handler.Add(ctx, more); err != nil {
				return gathered{}, err
			}
			batch.records, batch.last = batch.records+len(more), more[len(more)-1].Cursor()
		}
		for i := range more {
			batch.bytes += len(more[i].Value)
		}
		switch {
		case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
			return batch, nil
		case err != nil || batch.records >= f.Batch || batch.bytes >= f.Batch*followedRecordBytes:
			return batch, err
		case !slept && !reader.Behind():
			if l.linger(ctx, f.Job, time.Until(due), reader.crowded()); reader.isCrowded() {
				continue
			}
			var cancel context.CancelFunc
			polling, cancel = context.WithTimeout(ctx, min(f.Interval/16, 20*time.Millisecond))
			defer cancel()
			slept = true
		case slept && reader.Behind():
			polling = ctx
		case slept && polling == ctx:
			return batch, nil
		}
	}
}

// A Message is a record for a topic that outside programs read.
type Message struct {
	Topic      string
	Partition  int32
	Key, Value []byte
	// Trace, if set, has the trace context for its headers.
	Trace *events.Stamp
}

// Publisher returns a follower that writes what render appends for each verdict, at least once.
func Publisher[V any](l *Log, job string, interval time.Duration, render func([]Message, *V) ([]Message, error)) Follower[V] {
	open := func(context.Context, int32, *Position) (Handler[V], error) {
		var out []Message
		return Handler[V]{
			Add: func(_ context.Context, records []Record[V]) (err error) {
				out = slices.Grow(out, len(records)+len(records)/16)
				for i := 0; i < len(records) && err == nil; i++ {
					out, err = render(out, records[i].Verdict)
				}
				return err
			},
			Flush: func(ctx context.Context) error {
				defer func() { out = nil }()
				return l.Write(ctx, out...)
			},
		}, nil
	}
	return Follower[V]{Job: job, Interval: interval, Open: open}
}

// Await returns once a job has passed everything that some topics held at the time of the call.
func (l *Log) Await(ctx context.Context, job string, topics ...string) error {
	starts, err := listed(l.admin.ListStartOffsets(ctx, topics...))
	if err != nil {
		return err
	}
	ends, err := listed(l.admin.ListCommittedOffsets(ctx, topics...))
	for wait := time.Duration(0); err == nil; wait = min(2*wait+2*time.Millisecond, commitInterval/10) {
		var committed offsets
		if err = pause(ctx, wait); err != nil {
			break
		}
		if committed, err = l.committed(ctx, job); err == nil && reached(ends, committed, starts) {
			return nil
		}
		l.hurry(job)
	}
	return fmt.Errorf("wait for %s: %w", job, err)
}

// reached reports whether, in each partition, one of the others is at or past the goal.
func reached(goal offsets, others ...offsets) bool {
	for topic, partitions := range goal {
		for partition, offset := range partitions {
			var furthest int64
			for _, other := range others {
				furthest = max(furthest, other[topic][partition])
			}
			if furthest < offset {
				return false
			}
		}
	}
	return true
}
