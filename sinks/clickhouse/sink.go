package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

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

// A batch takes many times its size while it is made into columns, so there are no more large ones at once than cores.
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
		if err := db.Prepare(ctx); err != nil {
			return nil, err
		}
		var writers []*writer[V]
		for _, table := range tables {
			w := &writer[V]{Table: table, db: db, stream: s.Name, partition: partition}
			last, err := w.lastRow(ctx, 0)
			if err != nil {
				return nil, err
			}
			if last.Seq > 0 {
				if err := stream.Check(ctx, log, s, partition, last); errors.Is(err, stream.ErrDamaged) {
					return nil, fmt.Errorf("table %s has rows that the log does not; if they are another log's, use an empty database: %v", table.name, err) //nolint:errorlint // worth retrying: the operator may drop the database
				} else if err != nil {
					return nil, err
				}
			}
			w.last = last.Seq
			// A table that is new, or has lost rows, is filled from its last row on.
			if mark, known := position.Marks[table.name]; (!known || last.Seq < mark) && last.Seq < position.Cursor.Seq {
				position.Cursor = last
			}
			position.Marks[table.name] = last.Seq
			writers = append(writers, w)
		}
		return func(ctx context.Context, records []stream.Record[V]) error {
			err := writeAll(ctx, s, writers, records)
			for _, w := range writers {
				position.Marks[w.name] = w.last
			}
			return err
		}, nil
	}
	return stream.Follow(ctx, log, s, stream.Follower[V]{Job: Job(s.Name), Batch: flushRecords, Interval: flushInterval, BusyInterval: 4 * flushInterval, Open: open})
}

func writeAll[I, V any](ctx context.Context, s events.Stream[I, V], writers []*writer[V], records []stream.Record[V]) error {
	if len(records) > largeBatch {
		select {
		case largeBatches <- struct{}{}:
			defer func() { <-largeBatches }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for month := range byMonth(s, records) {
		for _, w := range writers {
			if err := w.write(ctx, month); err != nil {
				return fmt.Errorf("table %s: %w", w.name, err)
			}
		}
	}
	return nil
}

// byMonth splits records so that each insert goes to one of a table's partitions, which makes it atomic.
func byMonth[I, V any](s events.Stream[I, V], records []stream.Record[V]) func(func([]stream.Record[V]) bool) {
	month := func(r stream.Record[V]) int {
		link, _, _ := s.Parts(r.Verdict)
		year, month, _ := link.Clock.UTC().Date()
		return year*12 + int(month)
	}
	return func(yield func([]stream.Record[V]) bool) {
		for len(records) > 0 {
			n := sort.Search(len(records), func(i int) bool { return month(records[i]) > month(records[0]) })
			if !yield(records[:n]) {
				return
			}
			records = records[n:]
		}
	}
}

// A writer adds one partition's rows to one table.
type writer[V any] struct {
	Table[V]
	db        *DB
	stream    string
	partition int32
	last      int64 // the highest log_seq in the table
}

func (w *writer[V]) write(ctx context.Context, records []stream.Record[V]) error {
	// An insert that lands nothing though no other has means that its token outlived its rows,
	// in a crash or a DELETE. Every writer then moves on to the same next token.
	for attempt := 0; ; {
		after := w.last
		from := slices.IndexFunc(records, func(r stream.Record[V]) bool { return r.Seq > after })
		if from < 0 {
			return nil
		}
		columns, last, err := w.block(records[from:])
		if err != nil || columns == nil {
			return err
		}
		if err := w.send(ctx, fmt.Sprintf("%s/%d/%d/%d", w.stream, w.partition, after, attempt), columns); err != nil {
			return fmt.Errorf("insert: %w", err)
		}
		if err := w.refresh(ctx); err != nil || w.last >= last {
			return err
		}
		if attempt++; w.last > after {
			attempt = 0
		}
	}
}

func (w *writer[V]) send(ctx context.Context, token string, columns []any) error {
	// The driver is slow to make dictionaries, so the server does. It also fills in the columns that are blank.
	settings := clickhouse.WithSettings(clickhouse.Settings{"insert_deduplication_token": token, "async_insert": 0, "low_cardinality_allow_in_native_format": 0})
	names, columns := withoutBlank(w.columns, columns)
	withdraw := announceSizes(names, columns)
	batch, err := w.db.inserts.PrepareBatch(clickhouse.Context(ctx, settings), "INSERT INTO "+w.name+" ("+strings.Join(names, ", ")+")")
	if withdraw(); err != nil {
		return err
	}
	defer batch.Close()
	// The insert now has its table. If a rebuild has put another under that name, or it was
	// emptied, rows that do not follow its last would leave a gap that nothing would notice.
	after := w.last
	if err := w.refresh(ctx); err != nil || w.last != after {
		return err
	}
	for i, values := range columns {
		if err := batch.Column(i).Append(values); err != nil {
			return err
		}
	}
	return batch.Send()
}

func (w *writer[V]) refresh(ctx context.Context) error {
	row, err := w.lastRow(ctx, w.last)
	if err != nil {
		return err
	}
	if row.Seq < w.last {
		return errors.New("rows have been removed")
	}
	w.last = row.Seq
	return nil
}

func (w *writer[V]) lastRow(ctx context.Context, from int64) (stream.Cursor, error) {
	return w.db.lastRow(ctx, w.name, w.stream, w.partition, from)
}
