package admit

import (
	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

// HopRecord is ActionRecord for the delegations stream.
func (a *Admitter) HopRecord(policy control.Policy, stamp events.Stamp, value []byte) *events.DelegationInput {
	event, err := decode(policy, stamp.Tenant, value, events.HopCodec, events.ParseHop)
	if err != nil {
		stamp = a.refused(stamp, events.Value(event).EventID, value, err)
	}
	return &events.DelegationInput{Stamp: stamp}
}

// DelegationPartition keeps a tenant's delegations together.
func DelegationPartition(in *events.DelegationInput, partitions int32) int32 {
	return Partition(in.Stamp.Tenant, "", partitions)
}
