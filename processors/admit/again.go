package admit

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/processors/actions"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/firewall/rules"
)

// ActionAgain returns a recorded action as another policy would have admitted it. The raw text is gone, so
// patterns that are new see the masked one, and those that are not keep what they found.
func (a *Admitter) ActionAgain(was, now control.Policy, recorded *events.ActionInput) *events.ActionInput {
	if recorded.Command == "" {
		return recorded
	}
	in, tenant := new(*recorded), recorded.Stamp.Tenant
	if before, key := was.KeyOf(&in.Stamp), now.KeyOf(&in.Stamp); before.Pipeline != key.Pipeline || before.Workspace != key.Workspace {
		// The record does not say whether the caller named what its key was bound to. Most do not.
		asked := &events.Action{}
		if before.Pipeline == "" {
			asked.Pipeline = &recorded.Pipeline
		}
		if before.Workspace == "" {
			asked.Workspace = &recorded.Workspace
		}
		in.Pipeline = ""
		if _, err := addChecks(now, key, asked, in); err != nil {
			in.Stamp.Rejection = events.AsRejection(err, events.CodeInvalid)
			return in
		}
	}
	if gates, err := now.Firewall(tenant); err == nil && len(in.Hidden) > 0 {
		in.Hidden = slices.DeleteFunc(slices.Clone(in.Hidden), func(o events.Objection) bool {
			return !slices.ContainsFunc(gates.Rules(), func(rule rules.Info) bool { return rule.ID == o.Rule })
		})
	}
	denied := func(pipeline *control.Entry) []string {
		return events.Value(events.Value(pipeline).Pipeline).FirewallConfig.DenylistPatterns
	}
	if in.ScopeOnly || in.Pipeline == "" && recorded.Pipeline == "" {
		return in
	}
	pipeline := now.Get(control.Pipelines, tenant, in.Pipeline)
	if slices.Equal(denied(was.Get(control.Pipelines, tenant, recorded.Pipeline)), denied(pipeline)) {
		return in
	}
	// With no origin, nothing limits the patterns' overruns by the wall clock.
	stamp := in.Stamp
	if in.Matches, in.Stamp.Origin = nil, nil; pipeline != nil {
		if err := a.matchPipeline(pipeline, actions.CommandOf(in), in); err != nil {
			stamp.Rejection = events.AsRejection(err, events.CodeInternal)
		}
	}
	in.Stamp, in.Matches = stamp, withKept(in.Matches, recorded.Matches, denied(pipeline))
	return in
}

// MessageAgain is ActionAgain for a message.
func (a *Admitter) MessageAgain(was, now control.Policy, recorded *events.MessageInput) *events.MessageInput {
	before, channel := was.Get(control.Channels, recorded.Stamp.Tenant, recorded.Channel), now.Get(control.Channels, recorded.Stamp.Tenant, recorded.Channel)
	if before == nil || channel == nil || recorded.Judgement != nil {
		return recorded
	}
	in := new(*recorded)
	if members := channel.Channel.Members; in.SignatureFault == "" && len(members) > 0 && !slices.Contains(members, in.From) {
		in.SignatureFault = "Invalid signature" // it would have had no secret
	}
	if denied := channel.Channel.Policy.DenylistPatterns; !slices.Equal(before.Channel.Policy.DenylistPatterns, denied) {
		filtered := *recorded
		filtered.Stamp.Origin = nil
		if err := a.filter(channel, &filtered); err != nil {
			in.Stamp.Rejection = events.AsRejection(err, events.CodeInternal)
		}
		in.Matches = withKept(filtered.Matches, recorded.Matches, denied)
	}
	return in
}

// CallAgain returns nil if another policy would have checked a call in another way. The log has only the start of its text, masked.
func (a *Admitter) CallAgain(was, now control.Policy, recorded *events.CallInput) *events.CallInput {
	if recorded.Request == nil {
		return recorded
	}
	checks := func(policy control.Policy) (all []any) {
		agent := events.Value(events.Value(policy.Get(control.Agents, recorded.Stamp.Tenant, recorded.Agent)).Agent)
		for _, use := range slices.Concat(agent.Guardrails, recorded.Request.Guardrails) {
			name, _, _ := strings.Cut(use, ":")
			all = append(all, events.Value(policy.Get(control.Guardrails, recorded.Stamp.Tenant, name)).Guardrail)
		}
		return append(all, agent.Name, agent.Guardrails, agent.BlockUnread, agent.Methods, agent.Delegation, agent.Lace, policy.KeyOf(&recorded.Stamp).Agents)
	}
	if !sameJSON(checks(was), checks(now)) {
		return nil
	}
	return recorded
}

// HopAgain returns nil if another policy would have appraised a hop's attestation in another way. The log does not have the evidence.
func (a *Admitter) HopAgain(was, now control.Policy, recorded *events.DelegationInput) *events.DelegationInput {
	appraisal := func(policy control.Policy) []any {
		trust, callee := events.Value(policy.TrustIn(recorded.Stamp.Tenant, recorded.Root().Issuer)), policy.AgentDelegation(recorded.Stamp.Tenant, recorded.Callee)
		if recorded.Measurement+recorded.AttestationFault+recorded.CalleeMeasurement+recorded.CalleeFault == "" {
			return []any{callee.OwnChannel}
		}
		return []any{callee.OwnChannel, trust.SevSnpRoots, trust.TdxRoots, trust.TpmRoots}
	}
	if !slices.Equal(appraisal(was), appraisal(now)) {
		return nil
	}
	return recorded
}

// BlockAgain returns nil for an envelope that did not verify, if another policy gives its author another key. The log does not have its content.
func (a *Admitter) BlockAgain(was, now control.Policy, recorded *events.BlockInput) *events.BlockInput {
	keyUnder := func(policy control.Policy) string {
		return events.Value(events.Value(policy.Author(recorded.Stamp.Tenant, recorded.Author)).Author).PublicKey
	}
	switch key := keyUnder(now); {
	case key == "" || key == keyUnder(was):
	case recorded.Fault != nil:
		return nil
	case recorded.Kind == events.BlockAppend:
		in := *recorded
		in.PublicKey = key
		return &in
	}
	return recorded
}

// sameJSON does not tell an empty list from none, as a file and the log do not.
func sameJSON(a, b any) bool {
	one, _ := json.Marshal(a) // both came from JSON
	other, _ := json.Marshal(b)
	return string(one) == string(other)
}

// withKept adds the recorded matches of patterns that still stand, which may have been in text that is now masked.
func withKept(found, recorded []events.Objection, patterns []string) []events.Objection {
	for _, match := range recorded {
		if slices.Contains(patterns, match.Rule) && !slices.ContainsFunc(found, func(o events.Objection) bool { return o.Rule == match.Rule }) {
			found = append(found, match)
		}
	}
	return found
}
