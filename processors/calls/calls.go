// Package calls is the processor of the calls stream. It lets an A2A call begin and end, and keeps each caller to its own tasks.
package calls

import (
	"cmp"
	"slices"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/docket"
	"example.com/sluice/processors/snapshot"
)

// Version changes whenever the same input could get another verdict, or a snapshot another form.
const Version = "1"

// The rules of the processor's own objections.
const (
	RuleTask    = "foreign-task"
	RuleContext = "foreign-context"
)

const (
	// Silence is how long a call may go without a step before its gateway is taken for dead.
	Silence = 10 * time.Minute
	// maxOpenBytes caps a tenant's running calls in one partition.
	maxOpenBytes = 256 << 20
	maxListed    = 16 // of a call's tasks, in its record
)

// State is one partition's.
type State struct {
	running *docket.Docket[*events.Call]
	owners  map[string]*owners // by tenant
}

// New returns an empty State.
func New() *State {
	return &State{docket.New[*events.Call](), map[string]*owners{}}
}

// Decide returns the verdict on a step of a call. It changes nothing.
func (s *State) Decide(policy control.Policy, at events.Link, in *events.CallInput) *events.CallVerdict {
	v := &events.CallVerdict{Link: at, Input: *in, RuleVersion: Version, Rejection: in.Stamp.Rejection}
	switch call := s.find(in); {
	case v.Rejection != nil:
	case in.Request != nil:
		s.begin(policy, v)
	case call == nil:
		v.Rejection = events.Reject(events.CodeConflict, "the call has already ended")
	default:
		s.proceed(v, call)
	}
	return v
}

func (s *State) find(in *events.CallInput) *events.Call {
	if entry := s.running.Get(in.Call); entry != nil && !entry.Closed && entry.Account == in.Stamp.Tenant {
		return entry.Value
	}
	return nil
}

func (s *State) begin(policy control.Policy, v *events.CallVerdict) {
	in, request, tenant := &v.Input, v.Input.Request, v.Input.Stamp.Tenant
	if s.running.Used(tenant) > maxOpenBytes {
		v.Rejection = events.Reject(events.CodeLimit, "too many calls are running")
		return
	}
	objections := slices.Concat(request.Objections, request.Reading.Objections())
	if frozen := cmp.Or(policy.Frozen(tenant, request.Caller), policy.Frozen(tenant, in.Agent)); frozen != nil {
		objections = slices.Insert(objections, 0, *frozen)
	}
	known := s.owners[tenant]
	if foreign := known.foreignTasks(in.Agent, request, request.Tasks); len(foreign) > 0 {
		objections = append(objections, notOwned(RuleTask, "task", foreign[0]))
	} else if foreign := known.foreignContexts(in.Agent, request); len(foreign) > 0 {
		objections = append(objections, notOwned(RuleContext, "context", foreign[0]))
	}
	v.Decision = &events.Decision{AuditID: events.Calls.AuditID(&v.Link)}
	if v.Decision.Raise(objections...); !v.Decision.Allowed() {
		v.Ended = begun(in)
	}
}

func begun(in *events.CallInput) *events.Call {
	return told(&events.Call{Stamp: in.Stamp, Agent: in.Agent, Request: *in.Request}, in.Request.Tasks)
}

// told returns a copy of a call that lists some more tasks.
func told(call *events.Call, tasks []string) *events.Call {
	next := *call
	for _, task := range tasks {
		if len(next.Tasks) < maxListed && !slices.Contains(next.Tasks, task) {
			next.Tasks = append(slices.Clip(next.Tasks), task)
		}
	}
	return &next
}

func notOwned(rule, noun, id string) events.Objection {
	return events.Objection{Rule: rule, Verdict: events.Block, Matched: id, Reason: "The caller has no such " + noun + ".", Safer: "Use the key that began it."}
}

func (s *State) proceed(v *events.CallVerdict, call *events.Call) {
	in := &v.Input
	if in.Listed {
		v.Foreign = s.owners[in.Stamp.Tenant].foreignTasks(in.Agent, &call.Request, in.Tasks)
	}
	reply := in.Reply
	if in.Overdue {
		reply = &events.CallReply{Fault: events.CallInterrupted, Cause: "its gateway stopped before it ended"}
	}
	v.Decision = &events.Decision{AuditID: in.Call, Verdict: events.Allow}
	if reply != nil {
		v.Decision.Raise(slices.Concat(call.Request.Objections, call.Request.Reading.Objections(), reply.Reading.Objections())...)
		v.Ended = told(call, in.Tasks)
		v.Ended.Reply = reply
	}
}

// Evolve folds a verdict.
func (s *State) Evolve(v *events.CallVerdict) {
	in, tenant := &v.Input, v.Input.Stamp.Tenant
	if v.Rejection != nil || in.Request != nil && v.Ended != nil {
		return
	}
	call, tasks, contexts := s.find(in), in.Tasks, in.Contexts
	switch {
	case in.Request != nil:
		call, tasks, contexts = begun(in), in.Request.Tasks, in.Request.Contexts
	case in.Listed:
		tasks = nil
	default:
		call = told(call, tasks)
	}
	if s.owners[tenant] == nil {
		s.owners[tenant] = &owners{}
	}
	s.owners[tenant].claim(in.Agent, call.Request.Owner, tasks, contexts)

	entry := docket.Entry[*events.Call]{ID: v.Decision.AuditID, Account: tenant, Time: v.Link.Clock.Add(Silence), Value: call}
	entry.Bytes = 1024 + len(call.Request.Reading.Text) + events.MaxNameBytes*(len(call.Request.Tasks)+len(call.Request.Contexts))
	if v.Ended != nil {
		entry = docket.Entry[*events.Call]{ID: entry.ID, Closed: true} // with no time, it is forgotten at once
	}
	s.running.Put(entry)
	s.running.Forget(v.Link.Clock)
}

// Overdue returns the inputs for up to limit calls whose gateways have gone silent, and the earliest deadline of all.
func (s *State) Overdue(stamp events.Stamp, limit int) (inputs []*events.CallInput, earliest time.Time) {
	for _, entry := range s.running.Overdue(stamp.Time, limit) {
		stamp.Tenant = entry.Account
		inputs = append(inputs, &events.CallInput{Stamp: stamp, Agent: entry.Value.Agent, Call: entry.ID, Overdue: true})
	}
	return inputs, s.running.Next()
}

// Moot reports whether an input is a deadline that has since been met or moved. It needs no record.
func (s *State) Moot(in *events.CallInput) bool {
	return in.Overdue && (s.find(in) == nil || s.running.Get(in.Call).Time.After(in.Stamp.Time))
}

// Open returns nothing, since a call's own gateway does its work.
func (s *State) Open() []string { return nil }

// Moved returns nothing, for the same reason.
func (s *State) Moved(*events.CallVerdict) []string { return nil }

// Answer knows no queries.
func (s *State) Answer(*events.Query) (*events.QueryAnswer, bool) {
	return &events.QueryAnswer{}, false
}

// Save writes a snapshot.
func (s *State) Save(w *snapshot.Writer) {
	s.running.Save(w)
	w.Put(s.owners)
}

// Load reads one into a new State.
func (s *State) Load(r *snapshot.Reader) {
	s.running.Load(r)
	r.Get(&s.owners)
}
