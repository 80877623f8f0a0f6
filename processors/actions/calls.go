package actions

import (
	"maps"
	"slices"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/retry"
)

// doubleWindow is how soon a host's second hook for one tool call follows its first. Hosts'
// ids are not always unique, so after that, or once the call has run, the same id is a new call.
const doubleWindow = 10 * time.Second

// probingRule objects to any risky command after several blocks, and so to a false alarm that was tried several times.
const probingRule = "denial-probing"

// callOf returns what a tool call is remembered under. Only the key that asked can say that it ran.
func callOf(in *events.ActionInput) (stamp *events.Stamp, scope string) {
	return &events.Stamp{Tenant: in.Stamp.Tenant, EventID: in.Call}, in.Stamp.KeyID + "/" + in.Agent
}

// call returns the latest evaluation of the input's tool call, or nil. It is pending until it has an outcome.
func (t *turn) call() *retry.Attempt {
	stamp, scope := callOf(t.in)
	return t.calls.Find(stamp, scope, t.verdict.Link.Clock)
}

func (t *turn) isNewCall(first *retry.Attempt) bool {
	if t.in.Call == "" {
		return false
	}
	call := t.call()
	return call != nil && !call.Pending || t.verdict.Link.Clock.Sub(time.UnixMilli(first.Clock)) > doubleWindow
}

// outcome records that a call ran. If it was under review, a person has said yes to its host's own prompt.
func (t *turn) outcome() *events.Rejection {
	v, call := t.verdict, t.call()
	if call == nil {
		return events.Reject(events.CodeNotFound, "this key has asked about no such call in the last hour")
	}
	if v.Retry = !call.Pending; v.Retry {
		return nil
	}
	v.Executed = call.AuditID(events.Actions.Code, v.Link.Partition)
	if entry := t.cases.Get(v.Executed); entry != nil && entry.Value.Case.Awaiting == events.AwaitApproval && !entry.Value.Action.Task {
		c := new(*entry.Value.Case)
		v.Case, v.Subject, v.Facts, v.RememberedAs = c, entry.Value.Action, c.Facts, events.Allow
		c.Awaiting, c.Updated, c.Facts, c.Note = "", v.Link.Clock, nil, "Its host ran it."
		t.setApproval(c, events.ApprovalUsed)
	}
	return nil
}

// liftProbing lets through a command that a person has made an exception for, however often it was blocked before.
func (t *turn) liftProbing(earlier []events.Objection, probing *events.Objection) {
	if probing.Rule != probingRule || probing.Waiver != "" {
		return
	}
	for _, o := range earlier {
		if exception := t.policy.Get(control.Exceptions, t.in.Stamp.Tenant, o.Waiver); exception != nil && exception.Waiver.Command != "" {
			probing.Waiver = exception.ID
		}
	}
}

// spend uses up the exceptions for one use that let an action through.
func (t *turn) spend(decision *events.Decision) {
	for _, o := range decision.Objections {
		exception := t.policy.Get(control.Exceptions, t.in.Stamp.Tenant, o.Waiver)
		if decision.Allowed() && exception != nil && exception.Waiver.Once && !slices.Contains(t.verdict.Spent, o.Waiver) {
			t.verdict.Spent = append(t.verdict.Spent, o.Waiver)
		}
	}
}

func (s *State) evolveCalls(v *events.ActionVerdict) {
	stamp, scope := callOf(&v.Input)
	s.calls.Remember(&v.Link, stamp, scope, 0, nil, v.Input.Outcome == nil)
	for _, exception := range v.Spent {
		maps.DeleteFunc(s.spent, func(_ string, at time.Time) bool { return v.Link.Clock.Sub(at) > control.MaxOnceTime })
		s.spent[exception] = v.Link.Clock
	}
}
