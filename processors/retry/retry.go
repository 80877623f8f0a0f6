// Package retry remembers event ids, so that a retry gets the first verdict.
package retry

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/snapshot"
)

// Window is how long an event id is remembered, unless maxBytes of newer ones come first.
const Window = time.Hour

const (
	maxBytes     = 16 << 20 // a partition: about 250,000 allowed events
	attemptBytes = 64
)

// An Attempt is the first use of an event id. There are many, so a plain allow is kept as numbers alone.
type Attempt struct {
	ID    uint64
	Body  int64
	Clock int64
	Seq   int64
	Salt  uint32
	// Pending is set until the judge has spoken.
	Pending  bool
	Decision *events.Decision // nil for a plain allow
}

// AuditID returns the id of the attempt's record.
func (a *Attempt) AuditID(stream byte, partition int) string {
	return events.RecordID("evt_", stream, partition, a.Seq, a.Salt)
}

// Conflict returns the rejection for a body that is not the attempt's, or nil.
func (a *Attempt) Conflict(stamp *events.Stamp, body int64) *events.Rejection {
	if a.Body == body {
		return nil
	}
	return events.Reject(events.CodeConflict, "event id %q was already used with a different body", stamp.EventID)
}

func (a *Attempt) bytes() int {
	if a.Decision == nil {
		return attemptBytes
	}
	return attemptBytes + a.Decision.Size()
}

func (a *Attempt) forgotten(clock time.Time) bool {
	return clock.UnixMilli()-a.Clock > Window.Milliseconds()
}

// Memory holds one partition's attempts. An event id counts within a scope: an agent or a channel.
type Memory struct {
	queue   []Attempt         // oldest first
	dropped uint32            // how many have left the queue; it may wrap
	places  map[uint64]uint32 // by ID: the place in the queue, plus dropped
	bytes   int
}

// New returns an empty Memory.
func New() *Memory { return &Memory{places: map[uint64]uint32{}} }

// Save writes all that it holds.
func (m *Memory) Save(w *snapshot.Writer) {
	w.Put(len(m.queue))
	snapshot.PutAll(w, slices.Values(m.queue))
}

// Load reads that into an empty Memory.
func (m *Memory) Load(r *snapshot.Reader) {
	var count int
	r.Get(&count)
	m.queue, m.places = make([]Attempt, 0, count+count/4), make(map[uint64]uint32, count)
	snapshot.GetAll(r, m.push)
}

// idOf is short, and that is safe: should two collide, their bodies differ and the later one is refused.
func idOf(stamp *events.Stamp, scope string) uint64 {
	data := make([]byte, 0, 256)
	for _, part := range [...]string{stamp.Tenant, scope, stamp.EventID} {
		data = append(binary.AppendUvarint(data, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(data)
	return binary.BigEndian.Uint64(sum[:])
}

// Find returns the first attempt with a stamp's event id, or nil.
func (m *Memory) Find(stamp *events.Stamp, scope string, clock time.Time) *Attempt {
	if stamp.EventID == "" {
		return nil
	}
	place, ok := m.places[idOf(stamp, scope)]
	if !ok || m.queue[place-m.dropped].forgotten(clock) {
		return nil
	}
	return &m.queue[place-m.dropped]
}

// Remember notes an input's event id, if it has one. The decision is nil for a plain allow, or while pending.
func (m *Memory) Remember(at *events.Link, stamp *events.Stamp, scope string, body int64, decision *events.Decision, pending bool) {
	for len(m.queue) > 0 && (m.bytes > maxBytes || m.queue[0].forgotten(at.Clock)) {
		oldest := &m.queue[0]
		if m.places[oldest.ID] == m.dropped {
			delete(m.places, oldest.ID)
		}
		m.bytes -= oldest.bytes()
		oldest.Decision = nil
		m.queue = m.queue[1:]
		m.dropped++
	}
	if stamp.EventID != "" {
		m.push(Attempt{idOf(stamp, scope), body, at.Clock.UnixMilli(), at.Seq, at.Salt(), pending, decision})
	}
}

// Settle gives a pending attempt its decision.
func (m *Memory) Settle(stamp *events.Stamp, scope string, clock time.Time, decision *events.Decision) {
	if attempt := m.Find(stamp, scope, clock); attempt != nil && attempt.Pending {
		attempt.Pending, attempt.Decision = false, decision
		m.bytes += decision.Size()
	}
}

func (m *Memory) push(attempt Attempt) {
	m.places[attempt.ID] = m.dropped + uint32(len(m.queue))
	m.queue = append(m.queue, attempt)
	m.bytes += attempt.bytes()
}
