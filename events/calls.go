package events

import (
	"fmt"
	"slices"
)

// What a guardrail does with what it finds.
const (
	ActionBlock   = "block"
	ActionMask    = "mask"
	ActionMonitor = "monitor"
)

// The two directions of a call.
const (
	DirectionRequest = "request"
	DirectionReply   = "reply"
)

// KindUnavailable is the kind of a hit that stands for a guardrail which gave no answer.
const KindUnavailable = "unavailable"

// The outcomes of a call. The last three are also the faults of a reply.
const (
	CallPassed      = "passed"
	CallMasked      = "masked"
	CallUnread      = "unread"
	CallBlocked     = "blocked"
	CallFailed      = "failed"
	CallCancelled   = "cancelled"
	CallInterrupted = "interrupted"
)

// Hits returns those of both directions.
func (c *Call) Hits() []Hit {
	return slices.Concat(c.Request.Reading.Hits, Value(c.Reply).Reading.Hits)
}

// Unread returns the kinds of content, in either direction, that could not be read.
func (c *Call) Unread() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Request.Reading.Unread, Value(c.Reply).Reading.Unread))))
}

// Outcome sums up a call that has ended. It is passed only if all of it was read and none was changed.
func (v *CallVerdict) Outcome() string {
	switch call := v.Ended; {
	case !v.Decision.Allowed():
		return CallBlocked
	case call.Reply.Fault != "":
		return call.Reply.Fault
	case len(call.Unread()) > 0:
		return CallUnread
	case slices.ContainsFunc(call.Hits(), func(h Hit) bool { return h.Action == ActionMask }):
		return CallMasked
	}
	return CallPassed
}

// Objections returns one for each hit that blocks or monitors. None quotes the text.
func (r *Reading) Objections() (objections []Objection) {
	for _, hit := range r.Hits {
		o := Objection{
			Gate: 1, Rule: hit.Guardrail, Verdict: Block, Matched: hit.Kind,
			Reason: fmt.Sprintf("Guardrail %s found %s in the %s.", hit.Guardrail, hit.Kind, hit.Direction), Safer: "Leave it out, or send a reference to it.",
		}
		if hit.Kind == KindUnavailable {
			o.Verdict, o.Reason, o.Safer = Review, fmt.Sprintf("Guardrail %s could not check the %s.", hit.Guardrail, hit.Direction), "Try again."
		}
		if hit.Action == ActionMonitor {
			o.Waiver = ActionMonitor
		}
		if hit.Action != ActionMask {
			objections = append(objections, o)
		}
	}
	return objections
}
