package control

import "example.com/sluice/events"

// Trusts is a kind of policy.
var Trusts = &Kind{Name: "trust", Limit: 100_000, Spec: func(r *events.Resource) any { return made(&r.Trust) }}

// Revocations is a kind of policy.
var Revocations = &Kind{Name: "revocation", Limit: 100_000, Spec: func(r *events.Resource) any { return made(&r.Revocation) }}

// DelegationKinds are those of the delegations stream that a policy file holds.
var DelegationKinds = []*Kind{}

func init() {
	register(Trusts, func(k *Kind) { k.check = func(Policy, *events.PolicyChange) error { return nil } })
	register(Revocations, func(k *Kind) { k.check = func(Policy, *events.PolicyChange) error { return nil } })
}

// checkAgentDelegations checks an A2A agent's settings for this stream.
func checkAgentDelegations(Policy, string, *events.Agent) error { return nil }
