package client

import (
	"context"

	"example.com/sluice/events"
)

// SendEnvelopes is Produce for the blocks stream.
func (p *Producer) SendEnvelopes(ctx context.Context, batch ...*events.Envelope) ([]Receipt, error) {
	return produce(ctx, p, events.Blocks.Name, events.EnvelopeCodec, batch, func(e *events.Envelope) (**string, string) { return &e.EventID, "" })
}
