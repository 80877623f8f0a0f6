package snapshot

import (
	"bytes"
	"reflect"
	"slices"
	"testing"
)

type sparse struct {
	Number int
	Names  []string
}

func TestASeriesComesBackWhateverItsLength(t *testing.T) {
	for _, length := range []int{0, 1, piece - 1, piece, piece + 1, 3 * piece} {
		var want, got []sparse
		for n := range length {
			// Fields are empty in one piece where they are set in the one before.
			if want = append(want, sparse{}); n%3 == 0 {
				want[n] = sparse{n + 1, []string{string(rune('a' + n))}}
			}
		}
		var data bytes.Buffer
		w := NewWriter(&data)
		PutAll(w, slices.Values(want))
		w.Put("next")

		cut := NewReader(bytes.NewReader(data.Bytes()[:data.Len()-len("next")-6]))
		if GetAll(cut, func(sparse) {}); cut.Err == nil {
			t.Errorf("length %d: a series that was cut short gave no error", length)
		}
		r, next := NewReader(&data), ""
		GetAll(r, func(value sparse) { got = append(got, value) })
		if r.Get(&next); w.Err != nil || r.Err != nil || next != "next" || !reflect.DeepEqual(got, want) {
			t.Errorf("length %d: got %d values and then %q; errors %v, %v", length, len(got), next, w.Err, r.Err)
		}
	}
}
