package client

import (
	"context"

	"example.com/sluice/events"
)

// SendHops is Produce for the delegations stream.
func (p *Producer) SendHops(ctx context.Context, batch ...*events.Hop) ([]Receipt, error) {
	return produce(ctx, p, events.Delegations.Name, events.HopCodec, batch, func(e *events.Hop) (**string, string) { return &e.EventID, "" })
}
