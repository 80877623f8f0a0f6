package stream

import (
	"example.com/sluice/events"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
)

// Delegations is the processor of delegations.
var Delegations = &Processor[events.DelegationInput, events.DelegationVerdict]{
	Stream:      events.Delegations,
	New:         func() State[events.DelegationInput, events.DelegationVerdict] { return noDelegations{} },
	RuleVersion: func(v *events.DelegationVerdict) *string { return &v.RuleVersion },
	Partition:   admit.DelegationPartition,
}

// noDelegations refuses every input.
type noDelegations struct{}

func (noDelegations) Evolve(*events.DelegationVerdict) {}

func (noDelegations) Decide(_ control.Policy, at events.Link, in *events.DelegationInput) *events.DelegationVerdict {
	return &events.DelegationVerdict{Link: at, Input: *in, Rejection: events.Reject(events.CodeInvalid, "this stream takes nothing")}
}
