package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"example.com/sluice/internal/stream"
)

// A writer adds one partition's rows to one table.
type writer[V any] struct {
	Table[V]
	db        *DB
	stream    string
	partition int32
	last      int64 // the highest log_seq in the table
	waiting   *block[V]
}

func (w *writer[V]) add(records []stream.Record[V]) error {
	if w.waiting == nil {
		w.waiting = w.newBlock()
	}
	return w.waiting.add(records)
}

// flush inserts the rows that wait, but for those that the table has.
func (w *writer[V]) flush(ctx context.Context) error {
	if w.waiting == nil {
		return nil
	}
	// An insert that lands nothing though no other has means that its token outlived its rows,
	// in a crash or a DELETE. Every writer then moves on to the same next token.
	for attempt := 0; ; {
		after := w.last
		columns := w.waiting.after(after)
		if columns == nil {
			w.release(w.waiting)
			w.waiting = nil
			return nil
		}
		if err := w.send(ctx, fmt.Sprintf("%s/%d/%d/%d", w.stream, w.partition, after, attempt), columns); err != nil {
			return fmt.Errorf("insert: %w", err)
		}
		if err := w.refresh(ctx); err != nil {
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
