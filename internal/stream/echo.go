package stream

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	maxEchoBytes = 8 << 20
	// echoPatience is how long the owner on a broker that no other node uses waits for an echo before it looks at the log.
	echoPatience = 100 * time.Millisecond
)

// An echo passes the records that this node wrote to a partition, once the broker has acknowledged them and given them
// their offsets, to the tail that the partition's owner reads here. Fetching them would tell it nothing more.
type echo struct {
	mu       sync.Mutex
	listener *tail
	records  []*kgo.Record // in order, with gaps where others wrote
	bytes    int
	grown    chan struct{}
}

func (l *Log) echoOf(at place) *echo {
	e, ok := l.echoes.Load(at)
	if !ok {
		e, _ = l.echoes.LoadOrStore(at, &echo{grown: make(chan struct{}, 1)})
	}
	return e.(*echo)
}

// writeAndEcho is write, for records of one partition.
func (l *Log) writeAndEcho(ctx context.Context, producer *producer, at place, records []*kgo.Record) error {
	if err := producer.write(ctx, records...); err != nil {
		return err
	}
	l.echoOf(at).add(records)
	return nil
}

func (e *echo) add(records []*kgo.Record) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.listener == nil || len(records) == 0 {
		return
	}
	if e.bytes > maxEchoBytes {
		e.records, e.bytes = nil, 0
	}
	// Two writers' acknowledgements can cross, and a broker need not give the offsets of a batch that was sent twice.
	if e.records = append(e.records, records...); !slices.IsSortedFunc(e.records, byOffset) {
		slices.SortFunc(e.records, byOffset)
	}
	for _, record := range records {
		e.bytes += len(record.Value)
	}
	signal(e.grown)
}

func byOffset(a, b *kgo.Record) int { return cmp.Compare(a.Offset, b.Offset) }

// listen has a tail take what it can from an echo.
func (t *tail) listen(e *echo, patience time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	t.echo, t.patience, e.listener, e.records, e.bytes = e, patience, t, nil, 0
}

func (e *echo) leave(t *tail) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.listener == t {
		e.listener, e.records, e.bytes = nil, nil, 0
	}
}

// take returns the records that start at an offset and have no gap. If there are none, it reports whether the log has them.
func (e *echo) take(next int64) (records []*kgo.Record, missed bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	from, to := 0, 0
	for ; to < len(e.records) && to-from < maxBatch && e.records[to].Offset <= next+int64(to-from); to++ {
		if e.bytes -= len(e.records[to].Value); e.records[to].Offset < next {
			from++
		}
	}
	records = slices.Clone(e.records[from:to])
	e.records = slices.Delete(e.records, 0, to)
	return records, len(e.records) > 0
}

// hear returns the tail's next records, or none if they must be fetched.
func (t *tail) hear(ctx context.Context) []*kgo.Record {
	var impatient <-chan time.Time
	for ctx.Err() == nil {
		records, missed := t.echo.take(t.next)
		if len(records) > 0 {
			next := t.next + int64(len(records))
			t.skipTo(next, next)
			return records
		}
		if missed || t.patience == 0 || t.behind() {
			break
		}
		if impatient == nil {
			impatient = time.After(t.patience)
		}
		select {
		case <-t.echo.grown:
		case <-ctx.Done():
		case <-impatient:
			return nil
		}
	}
	return nil
}

// newRecords returns empty records, in one piece of memory.
func newRecords(count int) []*kgo.Record {
	all, records := make([]kgo.Record, count), make([]*kgo.Record, count)
	for i := range all {
		records[i] = &all[i]
	}
	return records
}
