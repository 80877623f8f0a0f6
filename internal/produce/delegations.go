package produce

import (
	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/delegation/ca2a"
)

var delegations = format[events.Hop]{events.ParseHop, (*client.Producer).SendHops, capabilityOf}

func capabilityOf(hop *events.Hop) (capability string) {
	metadata, _ := ca2a.MetadataOf([]byte(hop.Message)) // the verdict says what is wrong with it
	_ = json.Unmarshal(metadata[ca2a.KeyCapability], &capability)
	return capability
}
