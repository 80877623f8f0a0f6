package notices

import (
	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

// OfDelegation returns the deliveries that a verdict on the delegations stream calls for.
func OfDelegation(control.Policy, *events.DelegationVerdict) []*events.DeliveryInput { return nil }
