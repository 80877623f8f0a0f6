package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sort"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
)

const (
	// flushInterval keeps inserts few and large, as ClickHouse wants them.
	flushInterval = time.Second
	flushRecords  = 16 << 10
	// callTimeout bounds one batch. It is far less than the time that ClickHouse remembers an insert's token.
	callTimeout = time.Minute
)

// A batch takes many times its size in the driver, so there are no more large ones at once than cores.
const largeBatch = 1024

var largeBatches = make(chan struct{}, runtime.GOMAXPROCS(0))

// Job names the job that copies a stream to ClickHouse.
func Job(stream string) string { return "clickhouse." + stream }

// Run copies a stream's verdicts into tables until ctx ends.
//
// A table itself says how far it has come: its highest log_seq in each partition. An insert's
// deduplication token names the log_seq that it follows, so of all the inserts that would follow
// one row (a retry, or a stale owner's) only one lands, and the writer then reads back which.
func Run[I, V any](ctx context.Context, db *DB, log *stream.Log, s events.Stream[I, V], tables []Table[V]) error {
	db.sources.Store(s.Name, sourceOf(db, log, s, tables))
	open := func(ctx context.Context, partition int32, position *stream.Position) (stream.Handler[V], error) {
		b := newBatch(db, s, partition, "", tables)
		if err := db.Prepare(ctx); err != nil {
			return stream.Handler[V]{}, err
		}
		for _, w := range b.writers {
			last, err := w.lastRow(ctx, 0)
			if err == nil && last.Seq > 0 {
				if err = stream.Check(ctx, log, s, partition, last); errors.Is(err, stream.ErrDamaged) {
					err = fmt.Errorf("table %s has rows that the log does not; if they are another log's, use an empty database: %v", w.name, err) //nolint:errorlint // worth retrying: the operator may drop the database
				}
			}
			if err != nil {
				return stream.Handler[V]{}, err
			}
			w.last = last.Seq
			// A table that is new, or has lost rows, is filled from its last row on.
			if mark, known := position.Marks[w.name]; (!known || last.Seq < mark) && last.Seq < position.Cursor.Seq {
				position.Cursor = last
			}
			position.Marks[w.name] = last.Seq
		}
		return stream.Handler[V]{Add: b.add, Flush: func(ctx context.Context) error {
			err := b.flush(ctx)
			for _, w := range b.writers {
				position.Marks[w.name] = w.last
			}
			return err
		}}, nil
	}
	return stream.Follow(ctx, log, s, stream.Follower[V]{Job: Job(s.Name), Batch: flushRecords, Interval: flushInterval, BusyInterval: 4 * flushInterval, Open: open})
}

// A batch is one partition's rows on their way to its stream's tables. It is of no use after an error.
type batch[V any] struct {
	writers []*writer[V]
	clock   func(*V) time.Time
	// These are of the records that wait. They are all of one month, so that each insert goes to one of a table's partitions, which makes it atomic.
	month, records, bytes int
}

// newBatch is for the tables whose names have a prefix.
func newBatch[I, V any](db *DB, s events.Stream[I, V], partition int32, prefix string, tables []Table[V]) *batch[V] {
	b := &batch[V]{clock: func(v *V) time.Time { link, _, _ := s.Parts(v); return link.Clock }}
	for _, table := range tables {
		table.name = prefix + table.name
		b.writers = append(b.writers, &writer[V]{Table: table, db: db, stream: s.Name, partition: partition})
	}
	return b
}

func (b *batch[V]) add(ctx context.Context, records []stream.Record[V]) error {
	monthOf := func(i int) int {
		year, month, _ := b.clock(records[i].Verdict).UTC().Date()
		return year*12 + int(month)
	}
	for len(records) > 0 {
		month := monthOf(0)
		if month != b.month {
			if err := b.flush(ctx); err != nil {
				return err
			}
		}
		n := sort.Search(len(records), func(i int) bool { return monthOf(i) > month })
		for _, w := range b.writers {
			if err := w.add(records[:n]); err != nil {
				return fmt.Errorf("table %s: %w", w.name, err)
			}
		}
		for i := range n {
			b.bytes += len(records[i].Value)
		}
		b.month, b.records, records = month, b.records+n, records[n:]
	}
	return nil
}

func (b *batch[V]) flush(ctx context.Context) error {
	if b.records > largeBatch {
		select {
		case largeBatches <- struct{}{}:
			defer func() { <-largeBatches }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for _, w := range b.writers {
		if err := w.flush(ctx); err != nil {
			return fmt.Errorf("table %s: %w", w.name, err)
		}
	}
	b.records, b.bytes = 0, 0
	return nil
}
