package produce

import (
	"fmt"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
)

var blocks = format[events.Envelope]{
	parse: events.ParseEnvelope,
	send:  (*client.Producer).SendEnvelopes,
	text:  func(e *events.Envelope) string { return fmt.Sprintf("[%.8s] %s", e.BlockHash, e.Author) },
}
