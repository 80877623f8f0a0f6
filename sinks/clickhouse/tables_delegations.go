package clickhouse

import (
	"example.com/sluice/events"
	"example.com/sluice/processors/ocsf"
)

// DelegationTables are the tables filled from the delegations stream.
func DelegationTables() []Table[events.DelegationVerdict] {
	return []Table[events.DelegationVerdict]{rejected(events.Delegations), ocsfRecords(events.Delegations, ocsf.OfDelegation)}
}

// delegationAudit is how /v1/audit reads the table.
var delegationAudit = auditTable{same("verdict"), "reason"}
