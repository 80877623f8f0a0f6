// Package delegation is the processor of the delegations stream. It decides cA2A hops as the profile does, and then
// by what only a record of earlier hops can show. The profile itself is in package ca2a.
package delegation

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/delegation/ca2a"
)

// Version changes whenever a verdict or a snapshot may.
const Version = "ca2a-1"

// The rules of objections that come from earlier hops. The profile's own have their code for a rule.
const (
	RuleReplay       = "proof-replayed"
	RuleConflict     = "credential-conflict"
	RuleSharedID     = "credential-id-shared"
	RuleDeniedParent = "denied-parent"
)

// Refusal returns a block in the profile's terms, or nil for an allow.
func Refusal(decision *events.Decision) *ca2a.Error {
	if decision.Allowed() {
		return nil
	}
	ruling := decision.Ruling()
	nearest := map[string]string{
		RuleReplay: ca2a.HolderProofInvalid, RuleConflict: ca2a.CredentialReplay, RuleDeniedParent: ca2a.ProvenanceLinkBroken, events.RuleFrozen: ca2a.ScopeNotPermitted,
	}
	return &ca2a.Error{Code: cmp.Or(nearest[ruling.Rule], ruling.Rule), Reason: ruling.Reason}
}

// Assurance returns hardware only if evidence proved a measurement.
func Assurance(measurement string) string {
	if measurement == "" {
		return ca2a.AssuranceNone
	}
	return ca2a.AssuranceHardware
}

// Credentials returns a chain as an input holds it.
func Credentials(chain ca2a.Chain, marks []ca2a.Mark) []events.Credential {
	all := make([]events.Credential, len(chain))
	for i, c := range chain {
		all[i] = events.Credential{
			ID: c.ID, Issuer: c.Issuer, Subject: c.Subject, Scope: c.Scope, Depth: c.Depth, ParentID: c.ParentID,
			NotBefore: c.NotBefore, NotAfter: c.NotAfter, Signature: c.Signature, Digest: marks[i].Digest, Signed: marks[i].Signed,
		}
	}
	return all
}

// ChainOf is the inverse of Credentials.
func ChainOf(in *events.DelegationInput) (ca2a.Chain, []ca2a.Mark) {
	chain, marks := make(ca2a.Chain, len(in.Chain)), make([]ca2a.Mark, len(in.Chain))
	for i, c := range in.Chain {
		chain[i] = ca2a.Credential{
			ID: c.ID, Issuer: c.Issuer, Subject: c.Subject, Scope: c.Scope, Depth: c.Depth, ParentID: c.ParentID,
			NotBefore: c.NotBefore, NotAfter: c.NotAfter, Signature: c.Signature,
		}
		marks[i] = ca2a.Mark{Digest: c.Digest, Signed: c.Signed}
	}
	return chain, marks
}

// Genuine returns the leading credentials that are signed and rightly linked. A hop is filed under these alone,
// so that nobody can hang a forgery on another's credential.
func Genuine(in *events.DelegationInput) []events.Credential {
	chain, marks := ChainOf(in)
	return in.Chain[:chain.Sound(marks)]
}

// Decide returns the verdict on an input. It changes nothing.
func (s *State) Decide(policy control.Policy, at events.Link, in *events.DelegationInput) *events.DelegationVerdict {
	v := &events.DelegationVerdict{Link: at, Input: *in, RuleVersion: Version, Rejection: in.Stamp.Rejection}
	switch first := s.retries.Find(&in.Stamp, in.Stamp.KeyID, at.Clock); {
	case v.Rejection != nil:
	case first == nil:
		s.evaluate(policy, v)
	default:
		if v.Rejection = first.Conflict(&in.Stamp, in.BodyHash); v.Rejection != nil {
			break
		}
		v.Retry, v.Decision = true, cmp.Or(first.Decision, &events.Decision{AuditID: first.AuditID(events.Delegations.Code, at.Partition), Verdict: events.Allow})
		if earlier := s.allowedAt(first.Seq); earlier != nil {
			v.EffectiveScope, v.Record, v.RecordHash = earlier.EffectiveScope, earlier.Record, earlier.RecordHash
			v.Input.Attestation, v.Input.Measurement, v.Input.Payload = earlier.Input.Attestation, earlier.Input.Measurement, earlier.Input.Payload
		}
	}
	return v
}

func (s *State) evaluate(policy control.Policy, v *events.DelegationVerdict) {
	in := &v.Input
	outcome, err := byProfile(policy, in)
	v.Proved, v.EffectiveScope = outcome.Proved, outcome.EffectiveScope
	v.Decision = &events.Decision{AuditID: events.Delegations.AuditID(&v.Link)}
	var objections []events.Objection
	if err != nil {
		refusal := ca2a.AsError(err)
		objections = append(objections, block(refusal.Code, in.Capability, saferWay(refusal.Code), "%s", refusal.Reason))
	}
	if frozen := policy.Frozen(in.Stamp.Tenant, in.Agent); frozen != nil {
		objections = append(objections, *frozen)
	}
	if v.Proved {
		objections = append(objections, s.byHistory(v)...)
	}
	// A record that says allow must not come with a block.
	if v.Decision.Raise(objections...); outcome.Record != nil && (err != nil || v.Decision.Allowed()) {
		v.Record, v.RecordHash = string(outcome.Record.Body()), outcome.Record.Hash()
	}
}

func block(rule, matched, safer, format string, args ...any) events.Objection {
	return events.Objection{Rule: rule, Verdict: events.Block, Matched: matched, Reason: fmt.Sprintf(format, args...), Safer: safer}
}

func saferWay(code string) string {
	switch code {
	case ca2a.TransportError:
		return "Send delegation_chain, requested_capability, record_id, parent_record_hash and holder_proof in the message's metadata."
	case ca2a.UntrustedRoot:
		return "Present a chain from a trusted root, or ask an operator to trust this one."
	case ca2a.HolderProofInvalid:
		return "Get a fresh challenge for this callee, and sign the request with the key of the chain's last subject."
	case ca2a.AttestationFailed:
		return "Offer the attestation that the callee asks for, from the expected runtime."
	case ca2a.ScopeNotPermitted:
		return "Ask for a capability that both the chain and the callee allow."
	case ca2a.SealedChannelError:
		return "Seal the payload to the channel key from this callee's handshake."
	}
	return "Ask the issuer for a new credential."
}

// byProfile holds a hop to its root's trust and to its callee's policy. Either can only add to what the other asks.
func byProfile(policy control.Policy, in *events.DelegationInput) (ca2a.Outcome, error) {
	if in.FaultCode != "" {
		return ca2a.Outcome{}, &ca2a.Error{Code: in.FaultCode, Reason: in.Fault}
	}
	tenant, root := in.Stamp.Tenant, in.Root().Issuer
	trust, callee := events.Value(policy.TrustIn(tenant, root)), policy.AgentDelegation(tenant, in.Callee)
	lists := func(allow *[]string, capability string) bool {
		return allow == nil || slices.Contains(*allow, capability)
	}
	rules := ca2a.Policy{
		Verifier: policy.Verifier(tenant, root), Measurements: callee.CallerMeasurements, AllowUnread: callee.AllowUnread,
		Attestation: Requirement(trust.RequireAttestation, callee.RequireAttestation),
		Allows:      func(capability string) bool { return lists(trust.Allow, capability) && lists(callee.Allow, capability) },
	}
	chain, marks := ChainOf(in)
	request := &ca2a.Request{Chain: chain, Capability: in.Capability, RecordID: in.RecordID, ParentRecordHash: in.ParentRecordHash}
	outcome, err := rules.Decide(request, &ca2a.Findings{
		Marks: marks, ProofFault: in.ProofFault, Attestation: in.Attestation, AttestationFault: in.AttestationFault, Measurement: in.Measurement, Payload: in.Payload,
	}, in.Stamp.Time.Unix())
	switch {
	case err != nil:
		return outcome, err
	case in.CalleeFault != "":
		err = ca2a.Errorf(ca2a.AttestationFailed, "the callee's attestation did not appraise: %s", in.CalleeFault)
	case callee.Measurement != "" && callee.Measurement != in.CalleeMeasurement:
		err = ca2a.Errorf(ca2a.AttestationFailed, "the callee's hardware must prove %s, and proved %s", callee.Measurement, cmp.Or(in.CalleeMeasurement, "nothing"))
	default:
		return outcome, nil
	}
	outcome.Record = nil
	return outcome, err
}

// Requirement returns the strictest of some requirements of attestation.
func Requirement(all ...string) string {
	for _, strictest := range []string{ca2a.RequireHardware, ca2a.RequireAny} {
		if slices.Contains(all, strictest) {
			return strictest
		}
	}
	return ca2a.RequireNone
}

func (s *State) byHistory(v *events.DelegationVerdict) (objections []events.Objection) {
	in, past := &v.Input, s.tenants[v.Input.Stamp.Tenant]
	if past == nil {
		return nil
	}
	object := func(earlier *trace, o events.Objection) {
		o.Earlier = []string{events.RecordID("evt_", events.Delegations.Code, v.Link.Partition, earlier.Seq, earlier.Salt)}
		objections = append(objections, o)
	}
	const proveAgain = "Get a fresh challenge and sign again, or give a retry the same event id."
	if earlier := past.Proofs.find(keyOf(in.ProofID)); earlier != nil {
		object(earlier, block(RuleReplay, in.RecordID, proveAgain, "This holder proof has been used before."))
	} else if in.ProofExpiry <= past.Floor {
		objections = append(objections, block(RuleReplay, in.RecordID, proveAgain, "This holder proof is too old to be told from a replay."))
	}
	const rename = "Have the issuer give each credential an id of its own."
	for _, c := range in.Chain {
		byIssuer, byRoot := nameKeys(in, &c)
		if earlier := past.Names.find(byIssuer); earlier != nil && earlier.Body != keyOf(c.Digest) {
			object(earlier, block(RuleConflict, c.ID, rename, "Issuer %s has signed two different credentials with this id.", c.Issuer))
		} else if other := past.Names.find(byRoot); earlier == nil && other != nil && other.Body != keyOf(c.Digest) {
			// Only noted: otherwise any delegate could block another's credential by taking its id first.
			shared := block(RuleSharedID, c.ID, rename, "Another issuer under the same root has used this id.")
			shared.Verdict, shared.Waiver = events.Review, "noted"
			object(other, shared)
		}
	}
	if earlier := past.Denials.find(keyOf(events.Value(in.ParentRecordHash))); earlier != nil {
		object(earlier, block(RuleDeniedParent, *in.ParentRecordHash, "Stop at a denial.", "The parent record is a denial, which no hop may follow."))
	}
	return objections
}

// Authorizes refuses an action that may not name an allowed hop as its delegation. The action must come from the hop's own
// API key, or from its presenter or callee under a name that the caller did not choose; and the chain must still be in force.
func Authorizes(policy control.Policy, hop *events.DelegationInput, in *events.ActionInput) error {
	// A tenant's Kafka login speaks for all its agents.
	named := in.Stamp.KeyID == "" || policy.KeyOf(&in.Stamp).Agent != ""
	sameKey := in.Stamp.KeyID != "" && in.Stamp.KeyID == hop.Stamp.KeyID
	if !sameKey && (!named || in.Agent != hop.Agent && in.Agent != hop.Callee) {
		return events.Reject(events.CodeForbidden, "the delegation is for the key that presented it, and for keys bound to its agent or its callee")
	}
	verifier := policy.Verifier(in.Stamp.Tenant, hop.Root().Issuer)
	chain, marks := ChainOf(hop)
	if err := verifier.VerifyMarked(chain, marks, in.Stamp.Time.Unix()); err != nil {
		return events.Reject(events.CodeForbidden, "the delegation is no longer in force: %v", err)
	}
	return nil
}
