package stream

import (
	"example.com/sluice/events"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
)

// Blocks is the processor of blocks.
var Blocks = &Processor[events.BlockInput, events.BlockVerdict]{
	Stream:      events.Blocks,
	New:         func() State[events.BlockInput, events.BlockVerdict] { return noBlocks{} },
	RuleVersion: func(v *events.BlockVerdict) *string { return &v.RuleVersion },
	Partition:   admit.BlockPartition,
}

// noBlocks refuses every input.
type noBlocks struct{}

func (noBlocks) Evolve(*events.BlockVerdict) {}

func (noBlocks) Decide(_ control.Policy, at events.Link, in *events.BlockInput) *events.BlockVerdict {
	return &events.BlockVerdict{Link: at, Input: *in, Rejection: events.Reject(events.CodeInvalid, "this stream takes nothing")}
}
