package stream

import (
	"example.com/sluice/events"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/delegation"
)

// Delegations is the processor of cA2A hops.
var Delegations = &Processor[events.DelegationInput, events.DelegationVerdict]{
	Stream:          events.Delegations,
	New:             func() State[events.DelegationInput, events.DelegationVerdict] { return delegation.New() },
	RuleVersion:     func(v *events.DelegationVerdict) *string { return &v.RuleVersion },
	Partition:       admit.DelegationPartition,
	SnapshotVersion: delegation.Version,
}

var _ Keeper[events.DelegationInput, events.DelegationVerdict] = (*delegation.State)(nil)
