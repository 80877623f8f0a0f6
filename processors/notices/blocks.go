package notices

import (
	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

// OfBlock returns the deliveries that a verdict on the blocks stream calls for.
func OfBlock(control.Policy, *events.BlockVerdict) []*events.DeliveryInput { return nil }
