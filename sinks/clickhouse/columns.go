package clickhouse

import (
	"slices"
	"unsafe"
)

// A column says how rows become the values of one column.
type column[R any] struct {
	name string
	open func() (_ buffer, add func(rows []R))
}

// A buffer collects a column's values.
type buffer interface {
	// values returns those from a row on. The driver takes a whole typed slice far faster than row after row.
	values(from int) any
	reset()
}

// col defines a column.
func col[R, T any](name string, value func(R) T) column[R] {
	return column[R]{name, func() (buffer, func([]R)) {
		if text, ok := any(value).(func(R) string); ok {
			b := &textBuffer{}
			return b, func(rows []R) {
				for _, row := range rows {
					b.text = append(b.text, text(row)...)
					b.ends = append(b.ends, len(b.text))
				}
			}
		}
		b := new(sliceBuffer[T])
		return b, func(rows []R) {
			for _, row := range rows {
				*b = append(*b, value(row))
			}
		}
	}}
}

// openColumns appends a buffer for each column, and returns what adds rows to them all.
func openColumns[R any](buffers *[]buffer, columns []column[R]) func([]R) {
	var adders []func([]R)
	for _, c := range columns {
		b, add := c.open()
		*buffers, adders = append(*buffers, b), append(adders, add)
	}
	return func(rows []R) {
		for _, add := range adders {
			add(rows)
		}
	}
}

func namesOf[R any](columns []column[R]) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

type sliceBuffer[T any] []T

func (b *sliceBuffer[T]) values(from int) any { return []T((*b)[from:]) }

func (b *sliceBuffer[T]) reset() { *b = slices.Delete(*b, 0, len(*b)) }

// A textBuffer has no pointers, so the collector need not look inside it.
type textBuffer struct {
	text []byte
	ends []int
}

// values returns strings that hold until the reset.
func (b *textBuffer) values(from int) any {
	if len(b.text) == 0 {
		return blankTexts{}
	}
	all, texts, start := unsafe.String(&b.text[0], len(b.text)), make([]string, len(b.ends)), 0
	for i, end := range b.ends {
		texts[i], start = all[start:end], end
	}
	return texts[from:]
}

func (b *textBuffer) reset() { b.text, b.ends = b.text[:0], b.ends[:0] }

// blankTexts stands for a column of empty strings.
type blankTexts struct{}

// withoutBlank leaves out the columns of texts and lists in which every value is empty.
func withoutBlank(names []string, columns []any) (keptNames []string, kept []any) {
	for i, column := range columns {
		_, blank := column.(blankTexts)
		if lists, ok := column.([][]string); ok {
			blank = !slices.ContainsFunc(lists, func(list []string) bool { return len(list) > 0 })
		}
		if !blank {
			keptNames, kept = append(keptNames, names[i]), append(kept, column)
		}
	}
	return keptNames, kept
}
