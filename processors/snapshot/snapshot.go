// Package snapshot saves a processor's state as a series of gob values. Gob holds each value in memory several
// times over, so whatever is large goes in pieces.
//
// Retention's bases are snapshots, and later releases must open them: keep a state's values in their order, and their fields' names.
package snapshot

import (
	"encoding/gob"
	"io"
	"iter"
)

// A State can be saved, and loaded into a new one, which is of no use after an error.
type State interface {
	Save(*Writer)
	Load(*Reader)
}

// A piece is so many values of a series.
const piece = 256

// A Writer does nothing after its first error.
type Writer struct {
	gob *gob.Encoder
	Err error
}

// NewWriter returns a Writer to out.
func NewWriter(out io.Writer) *Writer { return &Writer{gob: gob.NewEncoder(out)} }

// Put writes one value.
func (w *Writer) Put(value any) {
	if w.Err == nil {
		w.Err = w.gob.Encode(value)
	}
}

// PutAll writes a series. A piece that is not full ends it.
func PutAll[T any](w *Writer, series iter.Seq[T]) {
	var values []T
	for value := range series {
		if values = append(values, value); len(values) == piece {
			w.Put(&values)
			values = values[:0]
		}
	}
	w.Put(&values)
}

// A Reader does nothing after its first error.
type Reader struct {
	gob *gob.Decoder
	Err error
}

// NewReader returns a Reader from in.
func NewReader(in io.Reader) *Reader { return &Reader{gob: gob.NewDecoder(in)} }

// Get reads what Put wrote.
func (r *Reader) Get(into any) {
	if r.Err == nil {
		r.Err = r.gob.Decode(into)
	}
}

// GetAll reads what PutAll wrote.
func GetAll[T any](r *Reader, each func(T)) {
	var values []T
	for more := true; more; more = len(values) == piece {
		clear(values) // gob would keep a field that it finds no value for
		if r.Get(&values); r.Err != nil {
			return
		}
		for _, value := range values {
			each(value)
		}
	}
}
