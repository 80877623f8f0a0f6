package notices

import (
	"cmp"
	"fmt"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

// OfCall returns the deliveries that the end of an A2A call calls for.
func OfCall(policy control.Policy, v *events.CallVerdict) []*events.DeliveryInput {
	call := v.Ended
	if call == nil || !policy.HasWebhooks(call.Stamp.Tenant) {
		return nil
	}
	ruling, reply := v.Decision.Ruling(), events.Value(call.Reply)
	of := func(event, rule string) occurrence {
		return occurrence{event, v.Decision.AuditID + "/" + rule, call.Agent, "", rule, func() (string, any) {
			reason := cmp.Or(ruling.Reason, reply.Cause)
			return strings.TrimSpace(fmt.Sprintf("%s: %s to %s: %s\n%s", event, call.Request.Caller, call.Agent, v.Outcome(), reason)), map[string]any{
				"tenant": call.Stamp.Tenant, "audit_id": v.Decision.AuditID, "agent": call.Agent, "caller": call.Request.Caller, "method": call.Request.Method,
				"tasks": call.Tasks, "outcome": v.Outcome(), "allowed": v.Decision.Allowed(), "rule": rule, "reason": reason, "hits": call.Hits(), "unread": call.Unread(),
			}
		}}
	}
	event := "call.completed"
	if !v.Decision.Allowed() {
		event = "call.blocked"
	} else if reply.Fault != "" {
		event = "call.failed"
	}
	all, told := []occurrence{of(event, ruling.Rule)}, map[string]bool{}
	for _, hit := range call.Hits() {
		if !told[hit.Guardrail] {
			all, told[hit.Guardrail] = append(all, of("guardrail.triggered", hit.Guardrail)), true
		}
	}
	return deliveries(policy, call.Stamp.Tenant, v.Input.Stamp.Time, all...)
}
