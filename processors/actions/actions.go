// Package actions is the processor of the actions stream: it runs the gates, and remembers what they and retries need.
package actions

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"slices"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/firewall"
	"example.com/sluice/processors/firewall/windows"
)

// State is the fold of one partition's verdicts.
type State struct {
	windows *windows.State
	retries *retries
}

// New returns the state of an empty partition.
func New() *State { return &State{windows: windows.New(), retries: newRetries()} }

// Decide returns the verdict on an input. It changes nothing.
func (s *State) Decide(policy control.Policy, at events.Link, in *events.ActionInput) *events.ActionVerdict {
	verdict := &events.ActionVerdict{Link: at, Input: *in, RuleVersion: firewall.Version, Rejection: in.Stamp.Rejection}
	if verdict.Rejection != nil {
		return verdict
	}
	if first := s.retries.find(in, at.Clock); first != nil {
		if first.Body != in.BodyHash {
			verdict.Rejection = events.Reject(events.CodeConflict, "event id %q was already used with a different body", in.Stamp.EventID)
			return verdict
		}
		verdict.Decision, verdict.Retry = first.decision(at.Partition), true
		return verdict
	}
	gates, err := policy.Firewall(in.Stamp.Tenant)
	if err != nil {
		verdict.Rejection = events.Reject(events.CodeInternal, "the tenant's rules do not load: %v", err)
		return verdict
	}

	decision := &events.Decision{AuditID: events.Actions.AuditID(&at), Verdict: events.Allow}
	inspection := gates.Inspect(CommandOf(in))
	raise(decision, policy, in, inspection.Objections)
	if decision.Verdict != events.Block {
		decision.Gate3Ran = true
		raise(decision, policy, in, gates.Correlate(s.windows, windowEvent(in, decision), &inspection))
	}
	verdict.Decision, verdict.Facts = decision, inspection.Facts
	return verdict
}

// CommandOf returns what Gate 1 sees of an input.
func CommandOf(in *events.ActionInput) firewall.Command {
	return firewall.Command{Text: in.Command, Cwd: in.Cwd, Tool: in.Tool}
}

// raise adds a gate's objections to a decision, and enforces those that nothing lifts.
func raise(decision *events.Decision, policy control.Policy, in *events.ActionInput, objections []events.Objection) {
	for _, objection := range objections {
		objection.Waiver = policy.Waiver(objection.Rule, in)
		if weight(objection) > events.Gravity(decision.Verdict) {
			decision.Verdict = objection.Verdict
		}
		decision.Objections = append(decision.Objections, objection)
	}
	slices.SortStableFunc(decision.Objections, func(a, b events.Objection) int { return cmp.Compare(weight(b), weight(a)) })
}

func weight(objection events.Objection) int {
	if objection.Waiver != "" {
		return 0
	}
	return events.Gravity(objection.Verdict)
}

func windowEvent(in *events.ActionInput, decision *events.Decision) windows.Event {
	event := windows.Event{Tenant: in.Stamp.Tenant, Agent: in.Agent, Session: in.Session, AuditID: decision.AuditID, Time: in.Stamp.Time}
	if in.History && in.OccurredAt != nil {
		event.Time = *in.OccurredAt
	}
	return event
}

// Evolve folds the partition's next verdict.
func (s *State) Evolve(v *events.ActionVerdict) {
	if v.Evaluated() {
		s.windows.Record(windowEvent(&v.Input, v.Decision), v.Facts, v.Decision.Verdict, v.Link.Clock)
		s.retries.remember(v)
	}
}

type snapshot struct {
	Windows *windows.State
	Retries []attempt
}

// MarshalBinary returns a snapshot.
func (s *State) MarshalBinary() ([]byte, error) {
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(snapshot{s.windows, s.retries.queue})
	return out.Bytes(), err
}

// UnmarshalBinary restores a snapshot into a new State.
func (s *State) UnmarshalBinary(data []byte) error {
	saved := snapshot{Windows: s.windows}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&saved); err != nil {
		return err
	}
	for _, first := range saved.Retries {
		s.retries.push(first)
	}
	return nil
}

// SnapshotVersion changes whenever a snapshot's form or meaning may have. Other versions' snapshots are ignored.
const SnapshotVersion = "1/" + firewall.Version
