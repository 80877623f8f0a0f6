package stream

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestAnEchoYieldsOnlyWhatFollowsWithoutAGap(t *testing.T) {
	e := (&Log{}).echoOf(place{})
	(&tail{}).listen(e, 0)
	add := func(offsets ...int64) {
		var records []*kgo.Record
		for _, offset := range offsets {
			records = append(records, &kgo.Record{Offset: offset, Value: []byte{1}})
		}
		e.add(records)
	}
	want := func(next int64, missed bool, offsets ...int64) {
		t.Helper()
		records, gotMissed := e.take(next)
		var got []int64
		for _, record := range records {
			got = append(got, record.Offset)
		}
		if !slices.Equal(got, offsets) || len(got) == 0 && gotMissed != missed {
			t.Fatalf("from %d: got %v and %v, want %v and %v", next, got, gotMissed, offsets, missed)
		}
	}
	add(7, 8)
	want(5, true) // another node wrote 5 and 6
	add(4, 5, -1, 6)
	add(10)
	want(5, false, 5, 6, 7, 8)
	want(9, true)
	want(11, false)
	if e.bytes != 0 {
		t.Errorf("an empty echo counts %d bytes", e.bytes)
	}
}
