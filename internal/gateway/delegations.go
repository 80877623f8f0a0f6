package gateway

import (
	"context"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

func (g *Gateway) delegationRoutes() []Route { return nil }

func (g *Gateway) delegationResources() []resource { return nil }

// CheckDelegation refuses an action that names a delegation which it is not under. Both doors call it.
func (g *Gateway) CheckDelegation(_ context.Context, _ control.Policy, in *events.ActionInput) error {
	if in.Delegation == "" {
		return nil
	}
	return events.Reject(events.CodeNotFound, "there is no such delegation")
}
