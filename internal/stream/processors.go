package stream

import (
	"example.com/sluice/events"
	"example.com/sluice/processors/actions"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
)

// Control is the processor of policy changes.
var Control = &Processor[events.PolicyChange, events.PolicyVerdict]{
	Stream:      events.Control,
	New:         func() State[events.PolicyChange, events.PolicyVerdict] { return control.NewStore() },
	RuleVersion: func(v *events.PolicyVerdict) *string { return &v.RuleVersion },
}

// Actions is the processor of evaluations.
var Actions = &Processor[events.ActionInput, events.ActionVerdict]{
	Stream:          events.Actions,
	New:             func() State[events.ActionInput, events.ActionVerdict] { return actions.New() },
	RuleVersion:     func(v *events.ActionVerdict) *string { return &v.RuleVersion },
	Partition:       admit.Partition,
	SnapshotVersion: actions.SnapshotVersion,
}
