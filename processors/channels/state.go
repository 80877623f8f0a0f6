package channels

import (
	"slices"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/docket"
	"example.com/sluice/processors/retry"
	"example.com/sluice/processors/snapshot"
)

const (
	// MaxSkew is how far a message's ts may be from the time that it arrives.
	MaxSkew = 300 * time.Second
	// An envelope is remembered for as long as its ts could be accepted, and then some, for one that waits in a backlog.
	envelopeMemory = 2*MaxSkew + 5*time.Minute
	maxEnvelopes   = 1_000_000 // a tenant, in one partition
	// maxRecentBytes caps the delivered messages that a partition keeps at hand. Older ones are read from ClickHouse.
	maxRecentBytes = 8 << 20
)

// State is the fold of one partition's verdicts.
type State struct {
	retries   *retry.Memory
	hearings  *docket.Docket[*events.MessageVerdict]
	envelopes envelopes
	channels  map[channelKey]channel
	// recent has the latest delivered messages of all channels, oldest first.
	recent      []*events.MessageVerdict
	recentBytes int
}

type channelKey struct{ Tenant, ID string }

func keyOf(message *events.MessageInput) channelKey {
	return channelKey{message.Stamp.Tenant, message.Channel}
}

type channel struct {
	Delivered int64
	recent    []*events.MessageVerdict
}

type envelope struct {
	Tenant      string
	Hash, Clock int64
}

type envelopes struct {
	queue  []envelope // oldest first
	seen   map[int64]bool
	counts map[string]int
}

func (e *envelopes) add(next envelope) {
	e.queue, e.seen[next.Hash] = append(e.queue, next), true
	e.counts[next.Tenant]++
}

func (e *envelopes) forget(clock time.Time) {
	for ; len(e.queue) > 0 && clock.UnixMilli()-e.queue[0].Clock > envelopeMemory.Milliseconds(); e.queue = e.queue[1:] {
		oldest := e.queue[0]
		delete(e.seen, oldest.Hash)
		if e.counts[oldest.Tenant]--; e.counts[oldest.Tenant] == 0 {
			delete(e.counts, oldest.Tenant)
		}
	}
}

// New returns the state of an empty partition.
func New() *State {
	return &State{
		retries: retry.New(), hearings: docket.New[*events.MessageVerdict](),
		envelopes: envelopes{seen: map[int64]bool{}, counts: map[string]int{}}, channels: map[channelKey]channel{},
	}
}

// Evolve folds the partition's next verdict.
func (s *State) Evolve(v *events.MessageVerdict) {
	clock, message := v.Link.Clock, v.Message()
	s.envelopes.forget(clock)
	s.hearings.Forget(clock)
	// Whoever can't sign must not be able to use up an envelope or an event id.
	if v.Rejection != nil || v.Retry || message.SignatureFault != "" {
		return
	}
	if v.Subject != nil {
		s.retries.Settle(&message.Stamp, message.Channel, clock, v.Decision)
		s.hearings.Put(docket.Entry[*events.MessageVerdict]{ID: v.Decision.AuditID, Bytes: sizeOf(v), Time: clock, Closed: true, Value: v})
	} else {
		s.arrive(v)
	}
	if v.Number > 0 {
		s.deliver(v)
	}
}

func (s *State) arrive(v *events.MessageVerdict) {
	in, decision := &v.Input, v.Decision
	if decision.Allowed() {
		decision = nil
	}
	s.retries.Remember(&v.Link, &in.Stamp, in.Channel, in.EnvelopeHash, decision, v.Pending != "")
	if !s.envelopes.seen[in.EnvelopeHash] {
		s.envelopes.add(envelope{in.Stamp.Tenant, in.EnvelopeHash, v.Link.Clock.UnixMilli()})
	}
	if v.Pending != "" {
		s.hearings.Put(docket.Entry[*events.MessageVerdict]{ID: v.Pending, Account: in.Stamp.Tenant, Bytes: sizeOf(v), Time: *v.Deadline, Value: v})
	}
}

func sizeOf(v *events.MessageVerdict) int {
	return 768 + len(v.Message().Content) + len(v.Message().Extra) + len(events.Value(v.Question).Rules)
}

func (s *State) deliver(v *events.MessageVerdict) {
	key := keyOf(v.Message())
	s.channels[key] = channel{v.Number, append(s.channels[key].recent, v)}
	s.recent, s.recentBytes = append(s.recent, v), s.recentBytes+sizeOf(v)
	for s.recentBytes > maxRecentBytes {
		oldest := s.recent[0]
		key := keyOf(oldest.Message())
		c := s.channels[key]
		s.recent[0], c.recent[0] = nil, nil
		s.recent, c.recent, s.recentBytes = s.recent[1:], c.recent[1:], s.recentBytes-sizeOf(oldest)
		s.channels[key] = c
	}
}

// SnapshotVersion changes whenever a snapshot's form or meaning may have.
const SnapshotVersion = "1"

// Save writes a snapshot.
func (s *State) Save(w *snapshot.Writer) {
	s.retries.Save(w)
	s.hearings.Save(w)
	w.Put(s.channels)
	snapshot.PutAll(w, slices.Values(s.envelopes.queue))
	snapshot.PutAll(w, slices.Values(s.recent))
}

// Load reads one into a new State.
func (s *State) Load(r *snapshot.Reader) {
	s.retries.Load(r)
	s.hearings.Load(r)
	r.Get(&s.channels)
	snapshot.GetAll(r, s.envelopes.add)
	snapshot.GetAll(r, s.deliver)
}
