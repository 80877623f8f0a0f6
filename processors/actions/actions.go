// Package actions is the processor of the actions stream: it runs the gates, and follows tasks and approvals.
package actions

import (
	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/firewall"
	"example.com/sluice/processors/retry"
)

// A turn is the deciding of one input. It writes only to its verdict.
type turn struct {
	*State
	policy  control.Policy
	in      *events.ActionInput
	verdict *events.ActionVerdict
}

// Decide returns the verdict on an input. It changes nothing.
func (s *State) Decide(policy control.Policy, at events.Link, in *events.ActionInput) *events.ActionVerdict {
	t := turn{s, policy, in, &events.ActionVerdict{Link: at, Input: *in, RuleVersion: firewall.Version}}
	if rejection := t.decide(); rejection != nil {
		return &events.ActionVerdict{Link: at, Input: *in, RuleVersion: firewall.Version, Rejection: rejection}
	}
	return t.verdict
}

func (t *turn) decide() *events.Rejection {
	in := t.in
	if in.Stamp.Rejection != nil || in.FailedLogin != nil {
		return in.Stamp.Rejection
	}
	if in.Outcome != nil {
		return t.outcome()
	}
	if first := t.retries.Find(&in.Stamp, retryScope(in), t.verdict.Link.Clock); first != nil && !t.isNewCall(first) {
		return t.repeat(first)
	}
	if in.Step != nil {
		return t.step()
	}
	return t.evaluate()
}

// retryScope is the agent, or for a step its case.
func retryScope(in *events.ActionInput) string {
	if in.Step != nil {
		return in.Step.ID
	}
	return in.Agent
}

// repeat gives a retry the first decision again, with its case as that now stands.
func (t *turn) repeat(first *retry.Attempt) *events.Rejection {
	in, v := t.in, t.verdict
	if conflict := first.Conflict(&in.Stamp, in.BodyHash); conflict != nil {
		return conflict
	}
	id := first.AuditID(events.Actions.Code, v.Link.Partition)
	if in.Step != nil {
		id = in.Step.ID
	} else if frozen := t.policy.Frozen(in.Stamp.Tenant, in.Agent); frozen != nil {
		return events.Reject(events.CodeForbidden, "%s", frozen.Reason) // an old allow must not outlast a freeze
	}
	v.Retry, v.Decision = true, first.Decision
	if entry := t.cases.Get(id); entry != nil {
		v.Case = entry.Value.Case
	} else if in.Task || in.Step != nil {
		return events.Reject(events.CodeConflict, "event id %q was used for %s, which has since closed", in.Stamp.EventID, events.TaskID(id))
	}
	if v.Decision == nil && !first.Pending && in.Step == nil {
		v.Decision = &events.Decision{AuditID: id, Verdict: events.Allow, Gate3Ran: true}
	}
	return nil
}

// isPlainAllow reports whether repeat can make a decision again from its audit id.
func isPlainAllow(d *events.Decision) bool {
	return len(d.Objections) == 0 && d.Gate3Ran && d.Gate2 == nil && d.Role == "" && d.TaskID == ""
}
