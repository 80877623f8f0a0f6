package events

import "fmt"

// Backend is the value of an Answer's field of that name.
const Backend = "sluice"

// An Answer is a Decision as POST /v1/evaluate and the CLI give it.
type Answer struct {
	Allowed bool   `json:"allowed"`
	Verdict string `json:"verdict,omitempty"`
	// Reason is the ruling objection in one line, fit to show to an agent.
	Reason  *string     `json:"reason"`
	Gate1   *GateAnswer `json:"gate1"`
	Gate2   *GateAnswer `json:"gate2"`
	Gate3   *GateAnswer `json:"gate3"`
	AuditID string      `json:"audit_id,omitempty"`
	EventID string      `json:"event_id,omitempty"`
	Backend string      `json:"backend"`
	// Objections are all that were raised, with the ruling one first and the waived ones last.
	Objections []Objection `json:"objections,omitempty"`
}

// A GateAnswer is one gate's part of an Answer.
type GateAnswer struct {
	Allowed  bool     `json:"allowed"`
	Reason   *string  `json:"reason"`
	Rule     string   `json:"rule,omitempty"`
	Patterns []string `json:"patterns,omitzero"`
}

// Answer returns the decision in the API's shape. A gate that did not run is nil.
func (d *Decision) Answer() *Answer {
	answer := &Answer{
		Allowed: d.Allowed(), Verdict: d.Verdict, AuditID: d.AuditID, Backend: Backend,
		Gate1: &GateAnswer{Allowed: true}, Objections: d.Objections,
	}
	if d.Gate3Ran {
		answer.Gate3 = &GateAnswer{Allowed: true, Patterns: []string{}}
	}
	for _, o := range d.Objections {
		if o.Waiver != "" {
			continue
		}
		gate, reason := answer.Gate1, "Gate 1 DENY: matched denylist pattern ["+o.Rule+"]"
		if o.Gate == 3 {
			gate, reason = answer.Gate3, "Gate 3 DENY: "+o.Rule
			gate.Patterns = append(gate.Patterns, o.Rule)
		}
		if gate.Allowed {
			gate.Allowed, gate.Reason, gate.Rule = false, &reason, o.Rule
		}
	}
	if !answer.Allowed {
		answer.Reason = new(d.Ruling().Summary())
	}
	return answer
}

// Summary names the rule, the part that matched, why, and a safer way.
func (o Objection) Summary() string {
	return fmt.Sprintf("%s matched %q. %s Safer: %s", o.Rule, o.Matched, o.Reason, o.Safer)
}

// Result returns what sluice.out.<tenant> carries for this verdict, or nil if it came through HTTP.
func (v *ActionVerdict) Result() *ActionResult {
	stamp := &v.Input.Stamp
	if stamp.Origin == nil {
		return nil
	}
	return &ActionResult{
		EventID: stamp.EventID, Partition: stamp.Origin.Partition, Offset: stamp.Origin.Offset,
		Agent: v.Input.Agent, Session: v.Input.Session,
		Allowed: v.Decision.Allowed(), Decision: v.Decision, Rejection: v.Rejection,
	}
}

// Evaluated reports whether this record holds a new decision: neither a retry nor a rejection.
func (v *ActionVerdict) Evaluated() bool { return v.Decision != nil && !v.Retry }
