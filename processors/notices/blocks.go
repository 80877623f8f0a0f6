package notices

import (
	"fmt"

	"example.com/sluice/events"
	"example.com/sluice/processors/blocklace"
	"example.com/sluice/processors/control"
)

// OfBlock returns the deliveries that a verdict on the blocks stream calls for.
func OfBlock(policy control.Policy, v *events.BlockVerdict) []*events.DeliveryInput {
	const event = "equivocation.detected"
	stamp := &v.Input.Stamp
	var all []occurrence
	for _, e := range v.Equivocations {
		all = append(all, occurrence{event: event, source: e.Blocks[1], agent: e.Author, rule: blocklace.RuleEquivocation, describe: func() (string, any) {
			return fmt.Sprintf("%s: %s signed both %.8s and %.8s", event, e.Author, e.Blocks[0], e.Blocks[1]), map[string]any{
				"tenant": stamp.Tenant, "audit_id": v.Decision.AuditID, "author": e.Author, "blocks": e.Blocks,
				"shutOut": e.ShutOut, "proof": e.Proof, "proofUrl": e.ProofURL(),
			}
		}})
	}
	return deliveries(policy, stamp.Tenant, stamp.Time, all...)
}
