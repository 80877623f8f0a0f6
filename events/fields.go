package events

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/hamba/avro/v2"
)

// A record is a generated type. Its methods know only its newest schema, and call the helpers in this file.
type record interface {
	read(*reader)
	write(*writer)
}

// A reader takes only what a writer would write. It does not say what else it found: a shape does.
type reader struct {
	avro.Reader
	// No length or count is believed past these.
	bytesLeft, itemsLeft int64
}

var (
	readers    = sync.Pool{New: func() any { return &reader{Reader: *avro.NewReader(nil, 0)} }}
	writers    = sync.Pool{New: func() any { return &writer{*avro.NewWriter(nil, 1024)} }}
	errUnusual = errors.New("not as Sluice writes it")
)

// readWhole reports whether body is exactly one value, which is then in v.
func readWhole(body []byte, v record) bool {
	r := readers.Get().(*reader)
	r.Reset(body)
	r.Error, r.bytesLeft, r.itemsLeft = nil, int64(len(body)), min(int64(len(body)), maxItems)
	v.read(r)
	whole := r.Error == nil
	r.Peek()
	whole = whole && errors.Is(r.Error, io.EOF)
	r.Reset(nil)
	readers.Put(r)
	return whole
}

// upTo reads a number from 0 to a limit.
func (r *reader) upTo(limit int64) int64 {
	n := r.ReadLong()
	if n < 0 || n > limit {
		r.Error = errUnusual
		return 0
	}
	return n
}

func (r *reader) bytes() []byte {
	data := make([]byte, r.upTo(r.bytesLeft))
	r.bytesLeft -= int64(len(data))
	r.Read(data)
	return data
}

func (r *reader) text() string {
	size := r.upTo(r.bytesLeft)
	if size == 0 {
		return ""
	}
	r.bytesLeft -= size
	data := make([]byte, size)
	if r.Read(data); !utf8.Valid(data) {
		r.Error = errUnusual
	}
	return unsafe.String(&data[0], size) // nothing else has the bytes
}

func (r *reader) int() int {
	n := r.ReadLong()
	if n != int64(int32(n)) {
		r.Error = errUnusual
	}
	return int(n)
}

func (r *reader) time() time.Time { return time.UnixMilli(r.ReadLong()).UTC() }

func (r *reader) symbol(symbols []string) string { return symbols[r.upTo(int64(len(symbols)-1))] }

// optional reports whether a value follows, and makes room for it.
func optional[T any](r *reader, value **T) bool {
	if r.upTo(1) == 0 {
		return false
	}
	*value = new(T)
	return true
}

// items yields a place for each item of an array.
func items[T any](r *reader, list *[]T) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		*list = []T{}
		for count := r.upTo(r.itemsLeft); count > 0; count = r.upTo(r.itemsLeft) {
			r.itemsLeft -= count
			from := len(*list)
			*list = append(*list, make([]T, count)...)
			for i := from; i < len(*list); i++ {
				if !yield(&(*list)[i]) {
					return
				}
			}
		}
	}
}

type writer struct{ avro.Writer }

// text mends what is not UTF-8, since no reader would take the record.
func (w *writer) text(s string) {
	if s != "" && !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, "\uFFFD")
	}
	w.WriteString(s)
}

func (w *writer) int(n int) { w.WriteInt(int32(n)) }

func (w *writer) time(t time.Time) { w.WriteLong(t.UnixMilli()) }

func (w *writer) symbol(symbol string, symbols []string) {
	index := slices.Index(symbols, symbol)
	if w.int(index); index < 0 {
		w.Error = fmt.Errorf("%q is not one of %v", symbol, slices.Clone(symbols))
	}
}

func (w *writer) present(is bool) bool {
	if is {
		w.WriteLong(1)
	} else {
		w.WriteLong(0)
	}
	return is
}

// counted yields an array's items, as one block. It gives no size, which some decoders refuse.
func counted[T any](w *writer, list []T) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		if len(list) > 0 {
			w.int(len(list))
		}
		for i := range list {
			if !yield(&list[i]) {
				return
			}
		}
		w.int(0)
	}
}
