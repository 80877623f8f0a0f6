package clickhouse

import (
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/ocsf"
)

// MessageTables are the tables filled from the messages stream.
func MessageTables() []Table[events.MessageVerdict] {
	return []Table[events.MessageVerdict]{
		messages(), rejected(events.Messages), findings(events.Messages, ocsf.MessageFindings), ocsfRecords(events.Messages, ocsf.OfMessage),
	}
}

func messages() Table[events.MessageVerdict] {
	type row = *events.MessageVerdict
	return newTable(events.Messages, "messages", where(row.Evaluated),
		col("audit_id", func(v row) string { return v.Decision.AuditID }),
		col("time", func(v row) time.Time { return v.Message().Stamp.Time }),
		col("tenant", func(v row) string { return v.Message().Stamp.Tenant }),
		col("channel", func(v row) string { return v.Message().Channel }),
		col("number", func(v row) uint64 { return uint64(v.Number) }),
		col("sender", func(v row) string { return v.Message().From }),
		col("recipient", func(v row) string { return v.Message().To }),
		col("topic", func(v row) string { return v.Message().Topic }),
		col("content", func(v row) string { return v.Message().Content }),
		col("extra", func(v row) string { return v.Message().Extra }),
		col("hmac_verified", func(v row) bool { return v.Message().SignatureFault == "" }),
		col("verdict", func(v row) string { return v.Decision.Verdict }),
		col("allowed", func(v row) bool { return v.Decision.Allowed() }),
		col("rule", func(v row) string { return v.Decision.Ruling().Rule }),
		col("reason", func(v row) string { return v.Decision.Ruling().Reason }),
		col("secrets", func(v row) []string { return v.Message().Secrets }),
		col("key_id", func(v row) string { return v.Message().Stamp.KeyID }),
		col("trace_id", func(v row) string { return v.Message().Stamp.TraceID() }),
		col("event_id", func(v row) string { return v.Message().Stamp.EventID }),
		col("policy_version", func(v row) uint64 { return uint64(v.Link.PolicyVersion) }),
	)
}
