package clickhouse

import (
	"cmp"
	"time"
	"unsafe"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/ocsf"
)

// ControlTables are the tables filled from the control stream.
func ControlTables() []Table[events.PolicyVerdict] {
	return []Table[events.PolicyVerdict]{policyChanges(), ocsfRecords(events.Control, ocsf.OfPolicy)}
}

func rejected[I, V any](s events.Stream[I, V]) Table[V] {
	type row = *events.Rejected
	rows := func(rows []row, v *V) ([]row, error) {
		if r := s.Rejected(v); r != nil {
			rows = append(rows, r)
		}
		return rows, nil
	}
	return newTable(s, "rejected", rows,
		col("audit_id", func(r row) string { return r.AuditID }),
		col("time", func(r row) time.Time { return r.Time }),
		col("tenant", func(r row) string { return r.Tenant }),
		col("event_id", func(r row) string { return r.EventID }),
		col("topic", func(r row) string { return r.Topic }),
		col("partition", func(r row) uint32 { return uint32(r.Partition) }),
		col("offset", func(r row) uint64 { return uint64(r.Offset) }),
		col("code", func(r row) string { return r.Rejection.Code }),
		col("cause", func(r row) string { return r.Rejection.Cause }),
		col("hash", func(r row) string { return r.Rejection.Hash }),
	)
}

// ocsfRecords renders from the verdicts rather than reading sluice.ocsf, which can hold a record twice.
func ocsfRecords[I, V any](s events.Stream[I, V], render func(*V) []ocsf.Record) Table[V] {
	type row struct {
		auditID, tenant, text string
		when                  time.Time
		class                 int
	}
	rows := func(rows []row, v *V) ([]row, error) {
		records := render(v)
		for i := range records {
			text, err := records[i].JSON()
			if err != nil {
				return nil, err
			}
			r := &records[i]
			rows = append(rows, row{r.AuditID, r.Metadata.TenantUID, unsafe.String(&text[0], len(text)), r.When(), r.ClassUID}) // nothing else has the bytes
		}
		return rows, nil
	}
	return newTable(s, "ocsf", rows,
		col("audit_id", func(r row) string { return r.auditID }),
		col("time", func(r row) time.Time { return r.when }),
		col("tenant", func(r row) string { return r.tenant }),
		col("class_uid", func(r row) uint16 { return uint16(r.class) }),
		col("record", func(r row) string { return r.text }),
	)
}

func findings[I, V any](s events.Stream[I, V], of func(*V) []ocsf.Finding) Table[V] {
	type row = ocsf.Finding
	return newTable(s, "findings", func(rows []row, v *V) ([]row, error) { return append(rows, of(v)...), nil },
		col("finding_id", func(r row) string { return r.ID }),
		col("time", func(r row) time.Time { return r.Stamp.Time }),
		col("tenant", func(r row) string { return r.Stamp.Tenant }),
		col("audit_id", func(r row) string { return r.AuditID }),
		col("agent", func(r row) string { return r.Agent }),
		col("gate", func(r row) uint8 { return uint8(r.Gate) }),
		col("rule", func(r row) string { return r.Rule }),
		col("verdict", func(r row) string { return r.Verdict }),
		col("enforced", func(r row) bool { return r.Waiver == "" }),
		col("matched", func(r row) string { return r.Matched }),
		col("reason", func(r row) string { return r.Reason }),
		col("earlier", func(r row) []string { return r.Earlier }),
		col("proof", func(r row) string { return r.Proof }),
	)
}

func policyChanges() Table[events.PolicyVerdict] {
	type row = *events.PolicyVerdict
	rows := where(func(v row) bool { return v.Rejection == nil })
	return newTable(events.Control, "policy_changes", rows,
		col("audit_id", func(r row) string { return events.Control.AuditID(&r.Link) }),
		col("time", func(r row) time.Time { return r.Input.Stamp.Time }),
		col("tenant", func(r row) string { return r.Input.Stamp.Tenant }),
		col("version", func(r row) uint64 { return uint64(r.Link.Seq) }),
		col("key_id", func(r row) string { return cmp.Or(r.Input.Stamp.KeyID, r.Input.Operator) }),
		col("operation", func(r row) string { return r.Input.Operation }),
		col("kind", func(r row) string { return r.Input.Kind }),
		col("id", func(r row) string { return r.Input.ID }),
		col("resource", func(r row) string { return control.SpecJSON(&r.Input) }),
	)
}
