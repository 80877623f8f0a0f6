package produce

import (
	"example.com/sluice/events"
	"example.com/sluice/events/client"
)

var delegations = format[events.Hop]{events.ParseHop, (*client.Producer).SendHops, func(e *events.Hop) string { return events.Value(e.EventID) }}
