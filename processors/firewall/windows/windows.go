// Package windows holds what Gate 3 remembers of each session. The state is a
// fold of recorded facts and verdicts, so it can be rebuilt without parsing a
// command or knowing a rule.
package windows

import (
	"container/list"
	"slices"
	"sort"
	"strings"
	"time"

	"example.com/sluice/events"
)

// Caps on the state.
const (
	// Retention is how long a fact is kept, by the partition's clock.
	Retention = time.Hour
	// MaxFactsPerKind caps each kind apart, so that a flood of one kind does not flush another.
	MaxFactsPerKind = 128
	// MaxWindowBytes caps one session's facts.
	MaxWindowBytes = 256 << 10
	// MaxWindows and MaxBytes cap the whole state; the longest idle window goes first.
	MaxWindows = 100_000
	MaxBytes   = 128 << 20

	// factOverhead stands for a fact's fixed share of memory.
	factOverhead = 128
)

// Kinds of fact that the fold itself understands.
const (
	// Blocked is added for each blocked command.
	Blocked = "blocked"
	// Overflow is added when a cap pushes a shared fact out of its session's window.
	Overflow = "overflow"
	// Shared starts the kinds that all of an agent's sessions can see.
	Shared = "shared/"
	// File is the kind of a fact about a file's content.
	File = Shared + "file"
	// Directory is the kind of a fact about where the session's shell was left.
	Directory = "directory"
)

// isOutcome reports whether a fact is true only if its command ran, which a blocked one never does.
func isOutcome(f events.Fact) bool { return f.Kind == File || f.Kind == Directory }

// Event places one evaluation.
type Event struct {
	Tenant, Agent, Session, AuditID string
	Time                            time.Time
}

// Memory is a fact with the evaluation that it came from.
type Memory struct {
	events.Fact
	AuditID string
	// Time is the event's own time and Clock the partition's, in Unix microseconds.
	Time, Clock int64
}

// Within reports whether the memory lies within d of t. Event times can run
// backwards, so either side counts.
func (m *Memory) Within(d time.Duration, t time.Time) bool {
	gap := t.UnixMicro() - m.Time
	return max(gap, -gap) <= d.Microseconds()
}

func (m *Memory) size() int {
	return factOverhead + len(m.Kind) + len(m.Subject) + len(m.Detail) + len(m.AuditID)
}

type key struct {
	Tenant, Agent, Session string
	AllSessions            bool
}

type window struct {
	Key      key
	Touched  int64
	Memories []Memory // oldest first

	size int
}

// State is the windows of one partition. It is not safe for concurrent use.
type State struct {
	windows map[key]*list.Element
	idle    *list.List // of *window, longest idle first
	bytes   int
	// kinds has one copy of each, so that comparing two seldom reads their bytes.
	kinds map[string]string
}

// New returns an empty state.
func New() *State {
	return &State{windows: map[key]*list.Element{}, idle: list.New(), kinds: map[string]string{}}
}

// Len returns the number of windows held: one for each session with facts, and
// one for each agent with facts that its sessions share.
func (s *State) Len() int { return len(s.windows) }

// Session returns the memories of e's session, oldest first. The caller must not change them.
func (s *State) Session(e Event) []Memory {
	return s.memories(key{Tenant: e.Tenant, Agent: e.Agent, Session: e.Session})
}

// Agent returns the shared memories of all sessions of e's agent, oldest first.
func (s *State) Agent(e Event) []Memory {
	return s.memories(key{Tenant: e.Tenant, Agent: e.Agent, AllSessions: true})
}

func (s *State) memories(k key) []Memory {
	if el, ok := s.windows[k]; ok {
		return windowOf(el).Memories
	}
	return nil
}

func windowOf(el *list.Element) *window {
	w, _ := el.Value.(*window)
	return w
}

// Record folds one evaluation into the state. The clock must never run back.
func (s *State) Record(e Event, facts []events.Fact, verdict string, clock time.Time) {
	now := clock.UnixMicro()
	s.evict(now)
	facts = slices.Clone(facts)
	for i, f := range facts { // the strings may be slices of a large command, which they would keep alive
		facts[i].Subject, facts[i].Detail = strings.Clone(f.Subject), strings.Clone(f.Detail)
	}
	if verdict == events.Block {
		facts = slices.DeleteFunc(facts, isOutcome)
		facts = append(facts, events.Fact{Kind: Blocked, Subject: e.AuditID})
	}
	if len(facts) == 0 {
		return
	}
	ran := verdict == events.Allow
	s.add(key{Tenant: e.Tenant, Agent: e.Agent, Session: e.Session}, e, facts, ran, now)
	if shared := slices.DeleteFunc(facts, func(f events.Fact) bool { return !isShared(f.Kind) }); len(shared) > 0 {
		s.add(key{Tenant: e.Tenant, Agent: e.Agent, AllSessions: true}, e, shared, ran, now)
	}
	s.evict(now)
}

func isShared(kind string) bool { return strings.HasPrefix(kind, Shared) }

func (s *State) add(k key, e Event, facts []events.Fact, ran bool, now int64) {
	el, ok := s.windows[k]
	if !ok {
		el = s.insert(&window{Key: k})
	}
	s.idle.MoveToBack(el)
	w := windowOf(el)
	s.bytes -= w.size
	w.Touched = now
	w.forget(0, sort.Search(len(w.Memories), func(i int) bool { return !expired(w.Memories[i].Clock, now) }))
	for _, f := range facts {
		f.Kind = s.kind(f.Kind)
		m := Memory{Fact: f, AuditID: e.AuditID, Time: e.Time.UnixMicro(), Clock: now}
		// A command under review may never run, so what was true before it may still be.
		if lost := w.remember(m, ran || !isOutcome(f)); lost && !k.AllSessions {
			m.Fact = events.Fact{Kind: Overflow}
			w.remember(m, true)
		}
	}
	s.bytes += w.size
}

func (s *State) kind(name string) string {
	const maxKinds = 1024 // rule packs name their own
	known, ok := s.kinds[name]
	if !ok {
		if known = name; len(s.kinds) < maxKinds {
			s.kinds[name] = name
		}
	}
	return known
}

func (s *State) insert(w *window) *list.Element {
	w.size = factOverhead + len(w.Key.Tenant) + len(w.Key.Agent) + len(w.Key.Session)
	for i := range w.Memories {
		m := &w.Memories[i]
		m.Kind, w.size = s.kind(m.Kind), w.size+m.size()
	}
	el := s.idle.PushBack(w)
	s.windows[w.Key] = el
	s.bytes += w.size
	return el
}

// remember adds m, in place of those of the same kind and subject if it
// replaces them, and reports whether a cap pushed a shared fact out.
func (w *window) remember(m Memory, replaces bool) (lost bool) {
	ofKind := 1
	for i := len(w.Memories) - 1; i >= 0; i-- {
		switch old := &w.Memories[i]; {
		case old.Kind != m.Kind:
		case replaces && old.Subject == m.Subject:
			w.forget(i, i+1)
		default:
			ofKind++
		}
	}
	w.Memories, w.size = append(w.Memories, m), w.size+m.size()
	for ; len(w.Memories) > 0 && (ofKind > MaxFactsPerKind || w.size > MaxWindowBytes); ofKind-- {
		kind := m.Kind
		if ofKind <= MaxFactsPerKind {
			kind = slices.MaxFunc(w.Memories, func(a, b Memory) int { return a.size() - b.size() }).Kind
		}
		oldest := slices.IndexFunc(w.Memories, func(old Memory) bool { return old.Kind == kind })
		w.forget(oldest, oldest+1)
		lost = lost || isShared(kind)
	}
	return lost
}

func (w *window) forget(from, to int) {
	for i := from; i < to; i++ {
		w.size -= w.Memories[i].size()
	}
	w.Memories = slices.Delete(w.Memories, from, to)
}

func expired(then, now int64) bool { return now-then > Retention.Microseconds() }

func (s *State) evict(now int64) {
	for el := s.idle.Front(); el != nil; el = s.idle.Front() {
		w := windowOf(el)
		if !expired(w.Touched, now) && len(s.windows) <= MaxWindows && s.bytes <= MaxBytes {
			return
		}
		s.idle.Remove(el)
		delete(s.windows, w.Key)
		s.bytes -= w.size
		if len(s.windows) == 0 {
			// A Go map keeps its buckets after its keys are gone.
			s.windows = map[key]*list.Element{}
		}
	}
}
