package delegation

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/retry"
	"example.com/sluice/processors/snapshot"
)

// Caps on a tenant's memories, whose entries take about 100 bytes each. The oldest go first.
const (
	maxProofs  = 250_000
	maxNames   = 250_000 // two a credential
	maxDenials = 25_000
	// proofMemory is how many seconds a proof is kept once its challenge has expired, for a hop that waits in a backlog.
	proofMemory = 3600
	// maxAllowedBytes caps the allowed hops that a partition keeps at hand. Older ones are read from ClickHouse.
	maxAllowedBytes = 8 << 20
)

// State is the fold of one partition's verdicts.
type State struct {
	retries *retry.Memory
	tenants map[string]*history
	// allowed has the latest allowed hops, oldest first, and forgotten the sequence number of the last to leave.
	allowed      []*events.DelegationVerdict
	allowedBytes int
	forgotten    int64
}

type history struct {
	Proofs, Names, Denials memory
	// Floor is the latest expiry of any proof that has been forgotten. No proof as old as that is accepted.
	Floor int64
}

type key [16]byte

func keyOf(parts ...string) key {
	sum := sha256.Sum256([]byte(strings.Join(parts, "/")))
	return key(sum[:len(key{})])
}

// nameKeys returns those of a credential's id: among its issuer's credentials, and among its root's.
func nameKeys(in *events.DelegationInput, c *events.Credential) (byIssuer, byRoot key) {
	return keyOf("issuer", c.Issuer, c.ID), keyOf("root", in.Root().Issuer, c.ID)
}

// A trace is what is kept of the first hop that showed something.
type trace struct {
	Key, Body   key
	Seq, Expiry int64
	Salt        uint32
}

type memory struct {
	Queue   []trace // oldest first
	dropped uint32
	places  map[key]uint32 // in the queue, plus dropped
}

func (m *memory) find(k key) *trace {
	if place, ok := m.places[k]; ok {
		return &m.Queue[place-m.dropped]
	}
	return nil
}

func (m *memory) add(t trace) {
	if m.places == nil {
		m.places = map[key]uint32{}
	}
	if m.find(t.Key) == nil {
		m.places[t.Key], m.Queue = m.dropped+uint32(len(m.Queue)), append(m.Queue, t)
	}
}

// forget drops traces that are over the limit or expired before a time, and returns the latest expiry among them.
func (m *memory) forget(limit int, before int64) (latest int64) {
	for ; len(m.Queue) > limit || len(m.Queue) > 0 && m.Queue[0].Expiry < before; m.Queue = m.Queue[1:] {
		delete(m.places, m.Queue[0].Key)
		m.dropped, latest = m.dropped+1, max(latest, m.Queue[0].Expiry)
	}
	return latest
}

// New returns the state of an empty partition.
func New() *State { return &State{retries: retry.New(), tenants: map[string]*history{}} }

// Evolve folds the partition's next verdict.
func (s *State) Evolve(v *events.DelegationVerdict) {
	in, decision := &v.Input, v.Decision
	if !v.Evaluated() {
		return
	}
	if decision.Allowed() {
		s.keep(v)
		if len(decision.Objections) == 0 {
			decision = nil
		}
	}
	s.retries.Remember(&v.Link, &in.Stamp, in.Stamp.KeyID, in.BodyHash, decision, false)
	// Whoever holds no chain must not be able to use up a proof or an id.
	if !v.Proved {
		return
	}
	past := cmp.Or(s.tenants[in.Stamp.Tenant], &history{})
	s.tenants[in.Stamp.Tenant] = past
	of := func(k, body key) trace { return trace{k, body, v.Link.Seq, in.ProofExpiry, v.Link.Salt()} }
	past.Proofs.add(of(keyOf(in.ProofID), key{}))
	for _, c := range in.Chain {
		byIssuer, byRoot := nameKeys(in, &c)
		past.Names.add(of(byIssuer, keyOf(c.Digest)))
		past.Names.add(of(byRoot, keyOf(c.Digest)))
	}
	if v.RecordHash != "" && !v.Decision.Allowed() {
		past.Denials.add(of(keyOf(v.RecordHash), key{}))
	}
	past.Floor = max(past.Floor, past.Proofs.forget(maxProofs, v.Link.Clock.Unix()-proofMemory))
	past.Names.forget(maxNames, 0)
	past.Denials.forget(maxDenials, 0)
}

func sizeOf(v *events.DelegationVerdict) int {
	size := 1024 + 2*len(v.Record) + len(v.Input.Capability)
	for _, c := range v.Input.Chain {
		size += 512 + 2*len(c.ID)
		for _, capability := range c.Scope {
			size += 32 + len(capability)
		}
	}
	return size
}

func (s *State) keep(v *events.DelegationVerdict) {
	s.allowed, s.allowedBytes = append(s.allowed, v), s.allowedBytes+sizeOf(v)
	for ; s.allowedBytes > maxAllowedBytes; s.allowed = s.allowed[1:] {
		s.allowedBytes, s.forgotten, s.allowed[0] = s.allowedBytes-sizeOf(s.allowed[0]), s.allowed[0].Link.Seq, nil
	}
}

func (s *State) allowedAt(seq int64) *events.DelegationVerdict {
	if i, ok := slices.BinarySearchFunc(s.allowed, seq, func(v *events.DelegationVerdict, seq int64) int { return cmp.Compare(v.Link.Seq, seq) }); ok {
		return s.allowed[i]
	}
	return nil
}

// Answer finds a tenant's allowed hop by its audit id.
func (s *State) Answer(q *events.Query) (_ *events.QueryAnswer, wait bool) {
	_, _, seq, _ := events.ParseID(q.ID)
	answer := &events.DelegationAnswer{Forgotten: seq <= s.forgotten}
	if v := s.allowedAt(seq); v != nil && v.Decision.AuditID == q.ID && v.Input.Stamp.Tenant == q.Tenant {
		answer.Verdict, _ = events.Delegations.Verdicts.Encode(v) // it has been encoded once already
	}
	return &events.QueryAnswer{Delegation: answer}, false
}

// Moot is false, since a hop never waits for anything.
func (*State) Moot(*events.DelegationInput) bool { return false }

// Overdue returns nothing, likewise.
func (*State) Overdue(events.Stamp, int) (_ []*events.DelegationInput, _ time.Time) { return }

// Open returns nothing, likewise.
func (*State) Open() []string { return nil }

// Moved returns nothing, likewise.
func (*State) Moved(*events.DelegationVerdict) []string { return nil }

type saved struct {
	Tenants   map[string]*history
	Forgotten int64
}

// allowedHop is saved as Avro, since gob would turn a pointer to 0 into nil.
type allowedHop events.DelegationVerdict

func (h *allowedHop) MarshalBinary() ([]byte, error) {
	return events.Delegations.Verdicts.Encode((*events.DelegationVerdict)(h))
}

func (h *allowedHop) UnmarshalBinary(data []byte) error {
	v, err := events.Delegations.Verdicts.Decode(data)
	if err == nil {
		*h = allowedHop(*v)
	}
	return err
}

// Save writes a snapshot.
func (s *State) Save(w *snapshot.Writer) {
	s.retries.Save(w)
	w.Put(saved{s.tenants, s.forgotten})
	snapshot.PutAll(w, func(yield func(*allowedHop) bool) {
		for i := 0; i < len(s.allowed) && yield((*allowedHop)(s.allowed[i])); {
			i++
		}
	})
}

// Load reads one into a new State.
func (s *State) Load(r *snapshot.Reader) {
	s.retries.Load(r)
	rest := saved{Tenants: s.tenants}
	r.Get(&rest)
	s.forgotten = rest.Forgotten
	for _, past := range s.tenants {
		for _, m := range []*memory{&past.Proofs, &past.Names, &past.Denials} {
			m.places = make(map[key]uint32, len(m.Queue))
			for place, t := range m.Queue {
				m.places[t.Key] = uint32(place)
			}
		}
	}
	snapshot.GetAll(r, func(h *allowedHop) { s.keep((*events.DelegationVerdict)(h)) })
}
