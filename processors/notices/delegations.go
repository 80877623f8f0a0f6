package notices

import (
	"fmt"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/delegation"
)

// OfDelegation returns the deliveries that a verdict on a hop calls for.
func OfDelegation(policy control.Policy, v *events.DelegationVerdict) []*events.DeliveryInput {
	in := &v.Input
	if !v.Evaluated() || !policy.HasWebhooks(in.Stamp.Tenant) {
		return nil
	}
	event, ruling := "delegation.denied", v.Decision.Ruling()
	if v.Decision.Allowed() {
		event = "delegation.allowed"
	}
	return deliveries(policy, in.Stamp.Tenant, in.Stamp.Time, occurrence{event, v.Decision.AuditID, in.Agent, "", ruling.Rule, func() (string, any) {
		return strings.TrimSpace(fmt.Sprintf("%s: %s asked for %q\n%s", event, in.Agent, in.Capability, ruling.Reason)), delegation.Summarize(v)
	}})
}
