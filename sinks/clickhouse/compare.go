package clickhouse

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
)

// A Difference is a row that is not what the log calls for.
type Difference struct {
	Table   string
	Seq     int64
	Problem string
}

// A Comparison takes a partition's records in order, and then nil. It returns the first difference in its tables.
type Comparison func(ctx context.Context, record *stream.Entry) (*Difference, error)

// A Span says which of a partition's rows can be compared.
type Span struct {
	// Cut is the log's. Rows up to it have no record to be compared with.
	Cut stream.Cut
	// Due is the record after which rows may be missing, since the sink may not have come to them.
	Due int64
	// PublicKey checks the time before which rows may be missing, since they have expired.
	PublicKey string
}

// Compare returns the Comparison of one partition. It must be called before the log is read, so that no table is ahead of it.
func (db *DB) Compare(ctx context.Context, name string, partition int32, span Span) (Comparison, error) {
	for _, set := range tableSets() {
		if set.stream == name {
			return set.compare(ctx, db, partition, span)
		}
	}
	return nil, fmt.Errorf("there is no stream %s", name)
}

// A tableSet is one stream's tables, without their type.
type tableSet struct {
	stream  string
	names   []string
	compare func(ctx context.Context, db *DB, partition int32, span Span) (Comparison, error)
}

func tableSets() []tableSet {
	return []tableSet{
		tableSetOf(events.Control, ControlTables()), tableSetOf(events.Actions, ActionTables()), tableSetOf(events.Messages, MessageTables()),
		tableSetOf(events.Deliveries, DeliveryTables()), tableSetOf(events.Calls, CallTables()),
		tableSetOf(events.Delegations, DelegationTables()), tableSetOf(events.Blocks, BlockTables()),
	}
}

func tableSetOf[I, V any](s events.Stream[I, V], tables []Table[V]) tableSet {
	return tableSet{s.Name, tableNames(tables), func(ctx context.Context, db *DB, partition int32, span Span) (Comparison, error) {
		return compare(ctx, newBatch(db, s, partition, "", tables).writers, span)
	}}
}

func compare[V any](ctx context.Context, writers []*writer[V], span Span) (Comparison, error) {
	for _, w := range writers {
		last, err := w.lastRow(ctx, 0)
		if err != nil {
			return nil, err
		}
		w.last = last.Seq
	}
	var held []stream.Record[V]
	var size int
	done, read := span.Cut.Seq, span.Cut.Seq
	return func(ctx context.Context, record *stream.Entry) (first *Difference, err error) {
		if record != nil {
			held = append(held, stream.Record[V]{Verdict: record.Verdict.(*V), Hash: record.Hash, Offset: record.Offset, Seq: record.Seq})
			if size, read = size+len(record.Value), record.Seq; size < 8<<20 {
				return nil, nil
			}
		}
		for _, w := range writers {
			last := min(read, max(w.last, span.Due))
			if record == nil {
				last = max(last, w.last) // rows past the end of the log were inserted
			}
			found, err := w.compare(ctx, held, done+min(done, 1), last, span.PublicKey)
			if err == nil && found == nil && record == nil {
				found, err = w.strayBefore(ctx, &span.Cut)
			}
			if err != nil {
				return nil, fmt.Errorf("table %s: %w", w.name, err)
			}
			if found != nil && (first == nil || found.Seq < first.Seq) {
				first = found
			}
		}
		held, size, done = nil, 0, read
		return first, nil
	}, nil
}

// A line is a row with each value as text.
type line []string

// compare returns the first difference among the rows of the records from first to last.
func (w *writer[V]) compare(ctx context.Context, records []stream.Record[V], first, last int64, publicKey string) (*Difference, error) {
	block := w.newBlock()
	err := block.add(records)
	if err != nil || first > last {
		return nil, err
	}
	defer w.release(block)
	columns, seqAt := block.after(0), slices.Index(w.columns, "log_seq")
	wanted := map[int64][]line{}
	for i, seq := range block.seqs {
		row := make(line, len(columns))
		for c, values := range columns {
			if _, blank := values.(blankTexts); !blank {
				row[c] = text(plain(reflect.ValueOf(values).Index(i)))
			}
		}
		if seq <= last {
			wanted[seq] = append(wanted[seq], row)
		}
	}
	var stray line
	straySeq := last + 1
	query := fmt.Sprintf("SELECT %s FROM %s WHERE log_seq BETWEEN %d AND %d AND log_partition = %d AND log_stream = {stream:String}",
		strings.Join(w.columns, ", "), w.name, first, last, w.partition)
	err = w.db.rows(ctx, query, map[string]string{"stream": w.stream}, nil, func(r *Row) error {
		row, seq := make(line, len(r.Values)), int64(r.Values[seqAt].(uint64))
		for c, value := range r.Values {
			row[c] = text(value)
		}
		if place := slices.IndexFunc(wanted[seq], func(want line) bool { return slices.Equal(want, row) }); place < 0 && seq < straySeq {
			stray, straySeq = row, seq
		} else if place >= 0 {
			if wanted[seq] = slices.Delete(wanted[seq], place, place+1); len(wanted[seq]) == 0 {
				delete(wanted, seq)
			}
		}
		return nil
	})
	if err == nil && len(wanted) > 0 {
		var cutoff time.Time
		cutoff, err = w.db.Cutoff(ctx, publicKey) // only now, since rows may have expired meanwhile
		timeAt := slices.Index(w.columns, "log_time")
		maps.DeleteFunc(wanted, func(_ int64, rows []line) bool {
			return w.stream != events.Control.Name && rows[0][timeAt] < text(cutoff) // whole seconds, which sort as text
		})
	}
	missingSeq := last + 1
	for seq := range wanted {
		missingSeq = min(missingSeq, seq)
	}
	switch {
	case err != nil || min(missingSeq, straySeq) > last:
		return nil, err
	case missingSeq < straySeq:
		return &Difference{w.name, missingSeq, "its row was removed"}, nil
	case straySeq < missingSeq:
		return &Difference{w.name, straySeq, fmt.Sprintf("a row was inserted, with %s %.100q", w.columns[0], stray[0])}, nil
	}
	want, c := wanted[missingSeq][0], 0
	for want[c] == stray[c] {
		c++
	}
	return &Difference{w.name, straySeq, fmt.Sprintf("its row was changed: %s is %.200q, and the log says %.200q", w.columns[c], stray[c], want[c])}, nil
}

// strayBefore returns a row that claims to be of an expired record, but is later than any of those.
func (w *writer[V]) strayBefore(ctx context.Context, cut *stream.Cut) (stray *Difference, err error) {
	if cut.Seq == 0 {
		return nil, nil
	}
	query := fmt.Sprintf("SELECT toInt64(log_seq) FROM %s WHERE log_seq <= %d AND log_partition = %d AND log_stream = '%s' AND (log_time > toDateTime(%d) OR log_seq = 0) LIMIT 1",
		w.name, cut.Seq, w.partition, w.stream, cut.Clock.Unix())
	err = w.db.each(ctx, query, nil, func(rows driver.Rows) error {
		stray = &Difference{Table: w.name, Problem: "a row was inserted that is newer than the expired record that it names"}
		return rows.Scan(&stray.Seq)
	})
	return stray, err
}

func text(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case []string:
		return fmt.Sprintf("%q", v)
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	case uint64:
		return strconv.FormatUint(v, 10)
	}
	return fmt.Sprint(value)
}

// Strays returns a row of each table that names a stream or a partition which does not fill that table.
func (db *DB) Strays(ctx context.Context, partitions map[string]int) (strays []*Difference, err error) {
	known := map[string][]string{}
	for _, set := range tableSets() {
		for _, table := range set.names {
			known[table] = append(known[table], fmt.Sprintf("log_stream = '%s' AND log_partition < %d", set.stream, partitions[set.stream]))
		}
	}
	for _, table := range slices.Sorted(maps.Keys(known)) {
		query := fmt.Sprintf("SELECT toString(tuple(*)) FROM %s WHERE NOT (%s) OR log_seq >= bitShiftLeft(toUInt64(1), 48) LIMIT 1", table, strings.Join(known[table], " OR "))
		err := db.each(ctx, query, nil, func(rows driver.Rows) error {
			var row string
			err := rows.Scan(&row)
			strays = append(strays, &Difference{Table: table, Problem: fmt.Sprintf("a row was inserted that names no record: %.200s", row)})
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("table %s: %w", table, err)
		}
	}
	return strays, nil
}

func tableNames[V any](tables []Table[V]) (names []string) {
	for _, table := range tables {
		names = append(names, table.name)
	}
	return names
}
