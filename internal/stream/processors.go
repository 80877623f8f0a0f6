package stream

import (
	"example.com/sluice/events"
	"example.com/sluice/processors/actions"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/calls"
	"example.com/sluice/processors/channels"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/deliveries"
)

// Chains lists every stream.
var Chains = []Chain{
	chainOf(events.Control), chainOf(events.Actions), chainOf(events.Messages), chainOf(events.Deliveries),
	chainOf(events.Calls), chainOf(events.Delegations), chainOf(events.Blocks),
}

// Control is the processor of policy changes.
var Control = &Processor[events.PolicyChange, events.PolicyVerdict]{
	Stream:      events.Control,
	New:         func() State[events.PolicyChange, events.PolicyVerdict] { return control.NewStore() },
	RuleVersion: func(v *events.PolicyVerdict) *string { return &v.RuleVersion },
}

// Actions is the processor of evaluations, tasks and approvals.
var Actions = &Processor[events.ActionInput, events.ActionVerdict]{
	Stream:          events.Actions,
	New:             func() State[events.ActionInput, events.ActionVerdict] { return actions.New() },
	RuleVersion:     func(v *events.ActionVerdict) *string { return &v.RuleVersion },
	Partition:       admit.ActionPartition,
	Detached:        actions.Detached,
	SnapshotVersion: actions.SnapshotVersion,
}

// Messages is the processor of channel messages.
var Messages = &Processor[events.MessageInput, events.MessageVerdict]{
	Stream:          events.Messages,
	New:             func() State[events.MessageInput, events.MessageVerdict] { return channels.New() },
	RuleVersion:     func(v *events.MessageVerdict) *string { return &v.RuleVersion },
	Partition:       admit.MessagePartition,
	SnapshotVersion: channels.SnapshotVersion,
}

// Deliveries is the processor of webhooks' queues.
var Deliveries = &Processor[events.DeliveryInput, events.DeliveryVerdict]{
	Stream:          events.Deliveries,
	New:             func() State[events.DeliveryInput, events.DeliveryVerdict] { return deliveries.New() },
	RuleVersion:     func(v *events.DeliveryVerdict) *string { return &v.RuleVersion },
	Partition:       admit.DeliveryPartition,
	SnapshotVersion: deliveries.Version,
}

// Calls is the processor of A2A calls.
var Calls = &Processor[events.CallInput, events.CallVerdict]{
	Stream:          events.Calls,
	New:             func() State[events.CallInput, events.CallVerdict] { return calls.New() },
	RuleVersion:     func(v *events.CallVerdict) *string { return &v.RuleVersion },
	Partition:       admit.CallPartition,
	SnapshotVersion: calls.Version,
}

// An owner looks for these methods at run time, so the compiler must be told to check them.
var (
	_ Keeper[events.ActionInput, events.ActionVerdict]     = (*actions.State)(nil)
	_ Keeper[events.MessageInput, events.MessageVerdict]   = (*channels.State)(nil)
	_ Keeper[events.DeliveryInput, events.DeliveryVerdict] = (*deliveries.State)(nil)
	_ Keeper[events.CallInput, events.CallVerdict]         = (*calls.State)(nil)
)
