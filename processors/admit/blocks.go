package admit

import (
	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

// EnvelopeRecord is ActionRecord for the blocks stream.
func (a *Admitter) EnvelopeRecord(policy control.Policy, stamp events.Stamp, value []byte) *events.BlockInput {
	event, err := decode(policy, stamp.Tenant, value, events.EnvelopeCodec, events.ParseEnvelope)
	if err != nil {
		stamp = a.refused(stamp, events.Value(event).EventID, value, err)
	}
	return &events.BlockInput{Stamp: stamp}
}

// BlockPartition keeps a tenant's blocks together.
func BlockPartition(in *events.BlockInput, partitions int32) int32 {
	return Partition(in.Stamp.Tenant, "", partitions)
}
