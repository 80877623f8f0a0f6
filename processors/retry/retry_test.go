package retry

import (
	"strconv"
	"testing"
	"time"

	"example.com/sluice/events"
)

func TestIDsAreKeptWithinTheirWindowAndCap(t *testing.T) {
	m, start := New(), time.UnixMilli(0)
	m.dropped = 1<<32 - 5 // about to wrap
	stamp := func(n int) *events.Stamp { return &events.Stamp{Tenant: "t", EventID: strconv.Itoa(n)} }
	const sent, held = 300_000, maxBytes / attemptBytes
	for n := range sent {
		m.Remember(&events.Link{Seq: int64(n), Clock: start}, stamp(n), "a", 0, nil, false)
	}
	if first := m.Find(stamp(sent-held), "a", start.Add(Window)); first == nil || first.Seq != sent-held || len(m.places) > held+1 {
		t.Errorf("found %+v among %d", first, len(m.places))
	}
	if m.Find(stamp(0), "a", start) != nil || m.Find(stamp(sent-1), "b", start) != nil || m.Find(stamp(sent-1), "a", start.Add(Window+time.Millisecond)) != nil {
		t.Error("found an id past the cap, in another scope, or past the window")
	}
	if m.Remember(&events.Link{Clock: start.Add(2 * Window)}, &events.Stamp{}, "a", 0, nil, false); len(m.places)+len(m.queue)+m.bytes != 0 {
		t.Errorf("%d ids and %d bytes are left", len(m.places), m.bytes)
	}
}
