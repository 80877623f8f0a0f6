package events

// Backend is the value of an Answer's field of that name.
const Backend = "sluice"

// An Answer is a Decision as POST /v1/evaluate and the CLI give it.
type Answer struct {
	Allowed bool   `json:"allowed"`
	Verdict string `json:"verdict,omitempty"`
	// Reason is the ruling objection in one line, fit to show to an agent.
	Reason *string `json:"reason"`
	Gates
	// Scope is set if the action named a workspace.
	Scope   *GateAnswer `json:"scope,omitzero"`
	AuditID string      `json:"audit_id,omitempty"`
	EventID string      `json:"event_id,omitempty"`
	// ApprovalID is set if a person can approve this review.
	ApprovalID string `json:"approval_id,omitempty"`
	TaskID     string `json:"task_id,omitempty"`
	Backend    string `json:"backend"`
	// Objections are all that were raised, with the ruling one first and the waived ones last.
	Objections []Objection `json:"objections,omitempty"`
}

// Gates has each gate's part of an Answer. A gate that did not run is nil.
type Gates struct {
	Gate1 *GateAnswer `json:"gate1"`
	Gate2 *GateAnswer `json:"gate2"`
	Gate3 *GateAnswer `json:"gate3"`
}

// A GateAnswer is one gate's part of an Answer.
type GateAnswer struct {
	Allowed  bool     `json:"allowed"`
	Reason   *string  `json:"reason"`
	Rule     string   `json:"rule,omitempty"`
	Patterns []string `json:"patterns,omitzero"`
	// Prompt is what to ask the caller's own model, in self mode.
	Prompt string `json:"prompt,omitempty"`
}

// Answer returns the decision in the API's shape.
func (d *Decision) Answer() *Answer {
	answer := &Answer{
		Allowed: d.Allowed(), Verdict: d.Verdict, Gates: Gates{Gate1: &GateAnswer{Allowed: true}},
		AuditID: d.AuditID, ApprovalID: d.ApprovalID, TaskID: d.TaskID, Backend: Backend, Objections: d.Objections,
	}
	if d.Gate2 != nil || d.Prompt != "" {
		answer.Gate2 = &GateAnswer{Allowed: true, Prompt: d.Prompt}
		if reason := Value(d.Gate2).Reason; reason != "" {
			answer.Gate2.Reason = &reason
		}
	}
	if d.Gate3Ran {
		answer.Gate3 = &GateAnswer{Allowed: true, Patterns: []string{}}
	}
	if d.Role != "" {
		answer.Scope = &GateAnswer{Allowed: true}
	}
	for _, objection := range d.Objections {
		if objection.Waiver == "" {
			answer.object(objection)
		}
	}
	if !answer.Allowed {
		answer.Reason = new(d.Ruling().Summary())
	}
	return answer
}

func (a *Answer) object(o Objection) {
	var gate *GateAnswer
	var reason string
	switch {
	case o.Gate == 1:
		gate, reason = a.Gate1, "Gate 1 DENY: matched denylist pattern ["+o.Rule+"]"
	case o.Gate == 2:
		gate, reason = a.Gate2, "Gate 2 DENY: "+o.Reason
	case o.Gate == 3:
		gate, reason = a.Gate3, "Gate 3 DENY: "+o.Rule
		gate.Patterns = append(gate.Patterns, o.Rule)
	case o.Rule == RuleScope:
		a.Scope = &GateAnswer{Reason: &o.Reason}
	}
	if gate != nil && gate.Allowed {
		gate.Allowed, gate.Reason, gate.Rule = false, &reason, o.Rule
	}
}
