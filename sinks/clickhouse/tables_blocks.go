package clickhouse

import (
	"example.com/sluice/events"
	"example.com/sluice/processors/ocsf"
)

// BlockTables are the tables filled from the blocks stream.
func BlockTables() []Table[events.BlockVerdict] {
	return []Table[events.BlockVerdict]{rejected(events.Blocks), ocsfRecords(events.Blocks, ocsf.OfBlock)}
}

// blockAudit is how /v1/audit reads the table.
var blockAudit = auditTable{same("verdict"), "reason"}
