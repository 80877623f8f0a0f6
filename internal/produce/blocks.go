package produce

import (
	"example.com/sluice/events"
	"example.com/sluice/events/client"
)

var blocks = format[events.Envelope]{events.ParseEnvelope, (*client.Producer).SendEnvelopes, func(e *events.Envelope) string { return events.Value(e.EventID) }}
