package clickhouse

import (
	"encoding/binary"
	"slices"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
)

// A Table says how a stream's verdicts become rows of one table.
type Table[V any] struct {
	name string
	// block returns the rows of some records as columns, in the order of their names.
	block   func(records []stream.Record[V]) (columns []any, last int64, err error)
	columns []string
}

type column[R any] struct {
	name   string
	values func(rows []R) any
}

// col defines a column. The driver takes a whole typed slice far faster than row after row.
func col[R, T any](name string, value func(R) T) column[R] {
	return column[R]{name, func(rows []R) any {
		values := make([]T, len(rows))
		for i, row := range rows {
			values[i] = value(row)
		}
		return values
	}}
}

// newTable defines a table. rows appends a verdict's rows, if it has any, and the log_ columns are added here.
func newTable[I, V, R any](s events.Stream[I, V], name string, rows func([]R, *V) ([]R, error), columns ...column[R]) Table[V] {
	type record = *stream.Record[V]
	link := func(r record) *events.Link { link, _, _ := s.Parts(r.Verdict); return link }
	logColumns := []column[record]{
		col("log_stream", func(record) string { return s.Name }),
		col("log_partition", func(r record) uint16 { return uint16(link(r).Partition) }),
		col("log_seq", func(r record) uint64 { return uint64(r.Seq) }),
		col("log_offset", func(r record) uint64 { return uint64(r.Offset) }),
		col("log_check", func(r record) uint64 { return binary.BigEndian.Uint64(r.Hash[:]) }),
		col("log_time", func(r record) time.Time { return link(r).Clock.Truncate(time.Second) }),
	}
	names := append(namesOf(columns), namesOf(logColumns)...)
	block := func(records []stream.Record[V]) (values []any, last int64, err error) {
		var all []R
		var sources []record
		for i := range records {
			if all, err = rows(all, records[i].Verdict); err != nil {
				return nil, 0, err
			}
			if i == 0 && len(all) > 0 { // most likely each has one
				all, sources = slices.Grow(all, len(records)), make([]record, 0, len(records))
			}
			for len(sources) < len(all) {
				sources, last = append(sources, &records[i]), records[i].Seq
			}
		}
		if len(all) == 0 {
			return nil, 0, nil
		}
		return append(valuesOf(columns, all), valuesOf(logColumns, sources)...), last, nil
	}
	return Table[V]{name, block, names}
}

func namesOf[R any](columns []column[R]) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

func valuesOf[R any](columns []column[R], rows []R) (values []any) {
	for _, c := range columns {
		values = append(values, c.values(rows))
	}
	return values
}

// where is the rows of a table that has one for each verdict that passes a test.
func where[V any](test func(*V) bool) func([]*V, *V) ([]*V, error) {
	return func(rows []*V, v *V) ([]*V, error) {
		if test(v) {
			rows = append(rows, v)
		}
		return rows, nil
	}
}

// withoutBlank leaves out the columns of texts and lists in which every value is empty.
func withoutBlank(names []string, columns []any) (keptNames []string, kept []any) {
	for i, column := range columns {
		blank := false
		switch values := column.(type) {
		case []string:
			blank = !slices.ContainsFunc(values, func(text string) bool { return text != "" })
		case [][]string:
			blank = !slices.ContainsFunc(values, func(list []string) bool { return len(list) > 0 })
		}
		if !blank {
			keptNames, kept = append(keptNames, names[i]), append(kept, column)
		}
	}
	return keptNames, kept
}
