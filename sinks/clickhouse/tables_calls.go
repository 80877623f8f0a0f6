package clickhouse

import (
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/ocsf"
)

// CallTables are the tables filled from the calls stream.
func CallTables() []Table[events.CallVerdict] {
	return []Table[events.CallVerdict]{calls(), rejected(events.Calls), findings(events.Calls, ocsf.CallFindings), ocsfRecords(events.Calls, ocsf.OfCall)}
}

var callAudit = auditTable{same("agent", "caller", "method", "outcome", "verdict", "allowed", "rule", "key_id"), "request"}

func calls() Table[events.CallVerdict] {
	type row = *events.CallVerdict
	reply := func(v row) events.CallReply { return events.Value(v.Ended.Reply) }
	eachHit := func(field func(events.Hit) string) func(row) []string {
		return func(v row) (values []string) {
			for _, hit := range v.Ended.Hits() {
				values = append(values, field(hit))
			}
			return values
		}
	}
	return newTable(events.Calls, "calls", where(func(v row) bool { return v.Ended != nil }),
		col("audit_id", func(v row) string { return v.Decision.AuditID }),
		col("time", func(v row) time.Time { return v.Ended.Stamp.Time }),
		col("ended", func(v row) time.Time { return v.Input.Stamp.Time }),
		col("tenant", func(v row) string { return v.Ended.Stamp.Tenant }),
		col("agent", func(v row) string { return v.Ended.Agent }),
		col("caller", func(v row) string { return v.Ended.Request.Caller }),
		col("key_id", func(v row) string { return v.Ended.Stamp.KeyID }),
		col("trace_id", func(v row) string { return v.Ended.Stamp.TraceID() }),
		col("method", func(v row) string { return v.Ended.Request.Method }),
		col("dialect", func(v row) string { return v.Ended.Request.Dialect }),
		col("tasks", func(v row) []string { return v.Ended.Tasks }),
		col("outcome", row.Outcome),
		col("verdict", func(v row) string { return v.Decision.Verdict }),
		col("allowed", func(v row) bool { return v.Decision.Allowed() }),
		col("rule", func(v row) string { return v.Decision.Ruling().Rule }),
		col("reason", func(v row) string { return v.Decision.Ruling().Reason }),
		col("cause", func(v row) string { return reply(v).Cause }),
		col("status", func(v row) uint16 { return uint16(reply(v).Status) }),
		col("guardrails", func(v row) []string { return v.Ended.Request.Guardrails }),
		col("hit_guardrails", eachHit(func(h events.Hit) string { return h.Guardrail })),
		col("hit_kinds", eachHit(func(h events.Hit) string { return h.Kind })),
		col("hit_actions", eachHit(func(h events.Hit) string { return h.Action })),
		col("hit_directions", eachHit(func(h events.Hit) string { return h.Direction })),
		col("unread", func(v row) []string { return v.Ended.Unread() }),
		col("request", func(v row) string { return v.Ended.Request.Reading.Text }),
		col("reply", func(v row) string { return reply(v).Reading.Text }),
		col("request_bytes", func(v row) uint64 { return uint64(v.Ended.Request.Reading.Bytes) }),
		col("reply_bytes", func(v row) uint64 { return uint64(reply(v).Reading.Bytes) }),
		col("events", func(v row) uint32 { return uint32(reply(v).Events) }),
		col("delegation", func(v row) string { return v.Ended.Request.Delegation }),
		col("block", func(v row) string { return v.Ended.Request.Block }),
		col("policy_version", func(v row) uint64 { return uint64(v.Link.PolicyVersion) }),
	)
}
