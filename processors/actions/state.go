package actions

import (
	"slices"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/docket"
	"example.com/sluice/processors/firewall"
	"example.com/sluice/processors/firewall/windows"
	"example.com/sluice/processors/retry"
	"example.com/sluice/processors/snapshot"
)

// A tenant's share of one partition's memory.
const (
	maxTaskBytes   = 256 << 20 // about 300,000 open tasks
	maxReviewBytes = 16 << 20  // about 12,000 reviews; past it, a review can't be approved
)

// State is the fold of one partition's verdicts.
type State struct {
	windows *windows.State
	retries *retry.Memory
	calls   *retry.Memory        // hosts' tool calls, for their outcomes
	spent   map[string]time.Time // when exceptions for one use were used, for as long as they can last
	cases   *docket.Docket[events.OpenCase]
	tasks   map[month]int64 // submitted

	// These two are indexes of cases.
	pending  map[string]map[string]bool // tenant → the ids that await approval
	approved map[string][]string        // command hash → the ids that await use, in order
}

type month struct {
	Tenant string
	Number int
}

func monthOf(tenant string, at time.Time) month {
	year, number, _ := at.UTC().Date()
	return month{tenant, year*12 + int(number)}
}

// New returns the state of an empty partition.
func New() *State {
	return &State{
		windows: windows.New(), retries: retry.New(), cases: docket.New[events.OpenCase](),
		calls: retry.New(), spent: map[string]time.Time{},
		tasks: map[month]int64{}, pending: map[string]map[string]bool{}, approved: map[string][]string{},
	}
}

// account names the budget that a case counts against while it awaits something.
func account(action *events.ActionInput, awaiting string) string {
	if awaiting == events.AwaitSelfJudge || awaiting == events.AwaitUse {
		awaiting = events.AwaitApproval
	}
	return awaiting + "/" + action.Stamp.Tenant
}

// Evolve folds the partition's next verdict.
func (s *State) Evolve(v *events.ActionVerdict) {
	if v.Rejection != nil || v.Retry || v.Input.FailedLogin != nil {
		return
	}
	action, clock := v.Action(), v.Link.Clock
	if v.RememberedAs != "" {
		event := windowEvent(action, v.CaseID())
		if v.Subject != nil && !action.History {
			event.Time = v.Input.Stamp.Time
		}
		s.windows.Record(event, v.Facts, v.RememberedAs, clock)
	}
	s.remember(v)
	s.evolveCalls(v)
	if v.Used != nil {
		s.put(v.Used, s.cases.Get(v.Used.ID).Value.Action)
	}
	// A case that closes in its first record has nobody waiting on it, unless it is a task.
	if c := v.Case; c != nil && (c.Awaiting != "" || v.Subject != nil || action.Task) {
		s.put(c, action)
	}
	s.cases.Forget(clock)
	if v.Input.Task {
		now := monthOf(action.Stamp.Tenant, clock)
		delete(s.tasks, month{now.Tenant, now.Number - 1})
		s.tasks[now]++
	}
}

// Detached reports whether the state keeps no part of a verdict but its texts, as for most allowed actions.
func Detached(v *events.ActionVerdict) bool {
	return v.Decision != nil && isPlainAllow(v.Decision) && !v.Retry && v.Case == nil && v.Used == nil && v.Subject == nil
}

func (s *State) remember(v *events.ActionVerdict) {
	in, decision := &v.Input, v.Decision
	if v.Subject != nil && decision != nil {
		s.retries.Settle(&v.Subject.Stamp, v.Subject.Agent, v.Link.Clock, decision)
	}
	pending := in.Step == nil && decision == nil
	if decision != nil && isPlainAllow(decision) {
		decision = nil
	}
	s.retries.Remember(&v.Link, &in.Stamp, retryScope(in), in.BodyHash, decision, pending)
}

func (s *State) put(c *events.Case, action *events.ActionInput) {
	if old := s.cases.Get(c.ID); old != nil {
		s.index(old.Value, false)
	} else {
		action = new(*action) // without the rest of its record
	}
	entry := docket.Entry[events.OpenCase]{
		ID: c.ID, Account: account(action, c.Awaiting), Time: c.Deadline, Value: events.OpenCase{Case: c, Action: action},
	}
	if entry.Closed = c.Awaiting == ""; entry.Closed {
		entry.Time = c.Updated
	}
	entry.Bytes = sizeOf(entry.Value)
	s.cases.Put(entry)
	s.index(entry.Value, true)
}

func sizeOf(open events.OpenCase) int {
	c, action := open.Case, open.Action
	size := 640 + c.Decision.Size() + len(c.Note) + len(action.Command) + len(action.Context) + len(action.Cwd) + 2*len(action.GroundRules)
	for _, fact := range c.Facts {
		size += 48 + len(fact.Subject) + len(fact.Detail)
	}
	return size + len(events.Value(c.Question).Rules)
}

func (s *State) index(open events.OpenCase, present bool) {
	id, tenant, hash := open.Case.ID, open.Action.Stamp.Tenant, string(open.Action.CommandHash)
	switch awaiting := open.Case.Awaiting; {
	case awaiting == events.AwaitApproval && present:
		if s.pending[tenant] == nil {
			s.pending[tenant] = map[string]bool{}
		}
		s.pending[tenant][id] = true
	case awaiting == events.AwaitApproval:
		if delete(s.pending[tenant], id); len(s.pending[tenant]) == 0 {
			delete(s.pending, tenant)
		}
	case awaiting == events.AwaitUse:
		ids := s.approved[hash]
		if place, _ := slices.BinarySearch(ids, id); present {
			s.approved[hash] = slices.Insert(ids, place, id)
		} else if s.approved[hash] = slices.Delete(ids, place, place+1); len(ids) == 1 {
			delete(s.approved, hash)
		}
	}
}

// SnapshotVersion changes whenever a snapshot's form or meaning may have. Other versions' snapshots are ignored.
const SnapshotVersion = "1/" + firewall.Version

type tallies struct {
	Tasks map[month]int64
	Spent map[string]time.Time
}

// Save writes a snapshot.
func (s *State) Save(w *snapshot.Writer) {
	s.windows.Save(w)
	s.retries.Save(w)
	s.calls.Save(w)
	s.cases.Save(w)
	w.Put(tallies{s.tasks, s.spent})
}

// Load reads one into a new State.
func (s *State) Load(r *snapshot.Reader) {
	s.windows.Load(r)
	s.retries.Load(r)
	s.calls.Load(r)
	s.cases.Load(r)
	r.Get(&tallies{s.tasks, s.spent})
	for _, id := range s.cases.Open() {
		s.index(s.cases.Get(id).Value, true)
	}
}
