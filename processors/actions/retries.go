package actions

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"example.com/sluice/events"
)

// RetryWindow is how long an event id is remembered, unless maxRetryBytes of newer ones come first.
const RetryWindow = time.Hour

const (
	maxRetryBytes = 16 << 20 // a partition: about 250,000 allowed events
	attemptBytes  = 64
)

// An attempt is the first use of an event id. There are many, so a plain allow is kept as numbers alone.
type attempt struct {
	ID       uint64
	Body     int64
	Clock    int64
	Seq      int64
	Salt     uint32
	Decision *events.Decision // nil if no rule objected
}

func (a *attempt) decision(partition int) *events.Decision {
	if a.Decision != nil {
		return a.Decision
	}
	id := events.RecordID("evt_", events.Actions.Code, partition, a.Seq, a.Salt)
	return &events.Decision{AuditID: id, Verdict: events.Allow, Gate3Ran: true}
}

func (a *attempt) bytes() int {
	size := attemptBytes
	for _, o := range events.Value(a.Decision).Objections {
		size += 4*attemptBytes + len(o.Matched) + len(o.Reason) + len(o.Safer) + attemptBytes*len(o.Earlier)
	}
	return size
}

type retries struct {
	queue   []attempt         // oldest first
	dropped uint32            // how many have left the queue; it may wrap
	places  map[uint64]uint32 // by ID: the place in the queue, plus dropped
	bytes   int
}

func newRetries() *retries { return &retries{places: map[uint64]uint32{}} }

// idOf is short, and that is safe: should two collide, their bodies differ and the later one is refused.
func idOf(in *events.ActionInput) uint64 {
	data := make([]byte, 0, 256)
	for _, part := range [...]string{in.Stamp.Tenant, in.Agent, in.Stamp.EventID} {
		data = append(binary.AppendUvarint(data, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(data)
	return binary.BigEndian.Uint64(sum[:])
}

func (r *retries) find(in *events.ActionInput, clock time.Time) *attempt {
	if in.Stamp.EventID == "" {
		return nil
	}
	place, ok := r.places[idOf(in)]
	if !ok || r.queue[place-r.dropped].forgotten(clock) {
		return nil
	}
	return &r.queue[place-r.dropped]
}

func (a *attempt) forgotten(clock time.Time) bool {
	return clock.UnixMilli()-a.Clock > RetryWindow.Milliseconds()
}

func (r *retries) remember(v *events.ActionVerdict) {
	for len(r.queue) > 0 && (r.bytes > maxRetryBytes || r.queue[0].forgotten(v.Link.Clock)) {
		oldest := &r.queue[0]
		if r.places[oldest.ID] == r.dropped {
			delete(r.places, oldest.ID)
		}
		r.bytes -= oldest.bytes()
		oldest.Decision = nil
		r.queue = r.queue[1:]
		r.dropped++
	}
	if v.Input.Stamp.EventID == "" {
		return
	}
	first := attempt{ID: idOf(&v.Input), Body: v.Input.BodyHash, Clock: v.Link.Clock.UnixMilli(), Seq: v.Link.Seq, Salt: v.Link.Salt()}
	if len(v.Decision.Objections) > 0 {
		first.Decision = v.Decision
	}
	r.push(first)
}

func (r *retries) push(first attempt) {
	r.places[first.ID] = r.dropped + uint32(len(r.queue))
	r.queue = append(r.queue, first)
	r.bytes += first.bytes()
}
