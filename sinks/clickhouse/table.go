package clickhouse

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
)

// A Table says how a stream's verdicts become rows of one table.
type Table[V any] struct {
	name    string
	columns []string
	blocks  *sync.Pool // of empty *block[V]
}

// A block holds the rows of some records, as columns.
type block[V any] struct {
	add     func(records []stream.Record[V]) error
	buffers []buffer // in the order of the columns' names
	seqs    []int64  // of each row's record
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
	newBlock := func() any {
		b := &block[V]{}
		addRows, addSources := openColumns(&b.buffers, columns), openColumns(&b.buffers, logColumns)
		var all []R
		var sources []record
		b.add = func(records []stream.Record[V]) (err error) {
			// So few at a time that each column finds them in the processor's cache.
			for some := range slices.Chunk(records, 64) {
				for i := range some {
					if all, err = rows(all, some[i].Verdict); err != nil {
						return err
					}
					for len(sources) < len(all) {
						sources, b.seqs = append(sources, &some[i]), append(b.seqs, some[i].Seq)
					}
				}
				if len(all) > 0 {
					addRows(all)
					addSources(sources)
					all, sources = slices.Delete(all, 0, len(all)), slices.Delete(sources, 0, len(sources))
				}
			}
			return nil
		}
		return b
	}
	return Table[V]{name, append(namesOf(columns), namesOf(logColumns)...), &sync.Pool{New: newBlock}}
}

func (t *Table[V]) newBlock() *block[V] { return t.blocks.Get().(*block[V]) }

// release ends the use of a block, and of the values that it has returned.
func (t *Table[V]) release(b *block[V]) {
	for _, column := range b.buffers {
		column.reset()
	}
	b.seqs = b.seqs[:0]
	t.blocks.Put(b)
}

// after returns the columns of the rows whose records follow a log_seq, or nil if there are none.
func (b *block[V]) after(seq int64) (columns []any) {
	if from, _ := slices.BinarySearch(b.seqs, seq+1); from < len(b.seqs) {
		for _, column := range b.buffers {
			columns = append(columns, column.values(from))
		}
	}
	return columns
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
