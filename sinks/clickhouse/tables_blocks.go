package clickhouse

import (
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/ocsf"
)

// BlockTables are the tables filled from the blocks stream.
func BlockTables() []Table[events.BlockVerdict] {
	return []Table[events.BlockVerdict]{
		blocks(), rejected(events.Blocks), findings(events.Blocks, ocsf.BlockFindings), ocsfRecords(events.Blocks, ocsf.OfBlock),
	}
}

// blockAudit is how /v1/audit reads the table.
var blockAudit = auditTable{same("author as agent", "author", "block_hash", "status", "verdict", "allowed", "rule", "key_id", "event_id"), "content"}

func blocks() Table[events.BlockVerdict] {
	type row = *events.BlockVerdict
	return newTable(events.Blocks, "blocks", where(row.Evaluated),
		col("audit_id", func(v row) string { return v.Decision.AuditID }),
		col("time", func(v row) time.Time { return v.Input.Stamp.Time }),
		col("tenant", func(v row) string { return v.Input.Stamp.Tenant }),
		col("author", func(v row) string { return v.Input.Author }),
		col("block_hash", func(v row) string { return v.Hash }),
		col("parents", row.BlockParents),
		col("content", func(v row) string { return string(v.Input.Shown()) }),
		col("secrets", func(v row) []string { return v.Input.Secrets }),
		col("kind", func(v row) string { return v.Input.Kind }),
		col("public_key", func(v row) string { return v.Input.PublicKey }),
		col("status", func(v row) string { return v.Status }),
		col("released", func(v row) uint32 { return uint32(v.Released) }),
		col("equivocator", func(v row) bool { return v.Equivocator }),
		col("verdict", func(v row) string { return v.Decision.Verdict }),
		col("allowed", func(v row) bool { return v.Decision.Allowed() }),
		col("rule", func(v row) string { return v.Decision.Ruling().Rule }),
		col("reason", func(v row) string { return v.Decision.Ruling().Reason }),
		col("key_id", func(v row) string { return v.Input.Stamp.KeyID }),
		col("trace_id", func(v row) string { return v.Input.Stamp.TraceID() }),
		col("event_id", func(v row) string { return v.Input.Stamp.EventID }),
		col("policy_version", func(v row) uint64 { return uint64(v.Link.PolicyVersion) }),
	)
}
