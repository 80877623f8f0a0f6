package clickhouse

import (
	"time"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/ocsf"
)

// ActionTables are the tables filled from the actions stream.
func ActionTables() []Table[events.ActionVerdict] {
	return []Table[events.ActionVerdict]{evaluations(), rejected(events.Actions), ocsfRecords(events.Actions, ocsf.OfAction)}
}

// ControlTables are the tables filled from the control stream.
func ControlTables() []Table[events.PolicyVerdict] {
	return []Table[events.PolicyVerdict]{policyChanges()}
}

func evaluations() Table[events.ActionVerdict] {
	type row = *events.ActionVerdict
	rows := func(rows []row, v row) ([]row, error) {
		if v.Evaluated() {
			rows = append(rows, v)
		}
		return rows, nil
	}
	eachObjection := func(field func(events.Objection) string) func(row) []string {
		return func(v row) (values []string) {
			for _, objection := range v.Decision.Objections {
				values = append(values, field(objection))
			}
			return values
		}
	}
	return newTable(events.Actions, "evaluations", rows,
		col("audit_id", func(v row) string { return v.Decision.AuditID }),
		col("time", func(v row) time.Time { return v.Input.Stamp.Time }),
		col("tenant", func(v row) string { return v.Input.Stamp.Tenant }),
		col("agent", func(v row) string { return v.Input.Agent }),
		col("session", func(v row) string { return v.Input.Session }),
		col("key_id", func(v row) string { return v.Input.Stamp.KeyID }),
		col("command", func(v row) string { return v.Input.Command }),
		col("verdict", func(v row) string { return v.Decision.Verdict }),
		col("allowed", func(v row) bool { return v.Decision.Allowed() }),
		col("gate", func(v row) uint8 { return uint8(v.Decision.Ruling().Gate) }),
		col("rule", func(v row) string { return v.Decision.Ruling().Rule }),
		col("matched", func(v row) string { return v.Decision.Ruling().Matched }),
		col("reason", func(v row) string { return v.Decision.Ruling().Reason }),
		col("earlier", func(v row) []string { return v.Decision.Ruling().Earlier }),
		col("rules", eachObjection(func(o events.Objection) string { return o.Rule })),
		col("waivers", eachObjection(func(o events.Objection) string { return o.Waiver })),
		col("policy_version", func(v row) uint64 { return uint64(v.Link.PolicyVersion) }),
		col("rule_version", func(v row) string { return v.RuleVersion }),
		col("event_id", func(v row) string { return v.Input.Stamp.EventID }),
		col("occurred_at", func(v row) *time.Time { return v.Input.OccurredAt }),
		col("cwd", func(v row) string { return v.Input.Cwd }),
		col("tool", func(v row) string { return v.Input.Tool }),
		col("context", func(v row) string { return v.Input.Context }),
		col("secrets", func(v row) []string { return v.Input.Secrets }),
	)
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
		*ocsf.Record
		text string
	}
	rows := func(rows []row, v *V) ([]row, error) {
		records := render(v)
		for i := range records {
			text, err := records[i].JSON()
			if err != nil {
				return nil, err
			}
			rows = append(rows, row{&records[i], string(text)})
		}
		return rows, nil
	}
	return newTable(s, "ocsf", rows,
		col("audit_id", func(r row) string { return r.Metadata.UID }),
		col("time", func(r row) time.Time { return r.When() }),
		col("tenant", func(r row) string { return r.Metadata.TenantUID }),
		col("class_uid", func(r row) uint16 { return uint16(r.ClassUID) }),
		col("record", func(r row) string { return r.text }),
	)
}

func policyChanges() Table[events.PolicyVerdict] {
	type row struct {
		*events.PolicyVerdict
		resource string
	}
	rows := func(rows []row, v *events.PolicyVerdict) (_ []row, err error) {
		if v.Rejection != nil {
			return rows, nil
		}
		var resource []byte
		if kind := control.KindNamed(v.Input.Kind); kind != nil && v.Input.Operation != control.Delete {
			resource, err = json.Marshal(kind.Spec(&v.Input.Resource))
		}
		return append(rows, row{v, string(resource)}), err
	}
	return newTable(events.Control, "policy_changes", rows,
		col("audit_id", func(r row) string { return events.Control.AuditID(&r.Link) }),
		col("time", func(r row) time.Time { return r.Input.Stamp.Time }),
		col("tenant", func(r row) string { return r.Input.Stamp.Tenant }),
		col("version", func(r row) uint64 { return uint64(r.Link.Seq) }),
		col("key_id", func(r row) string { return r.Input.Stamp.KeyID }),
		col("operation", func(r row) string { return r.Input.Operation }),
		col("kind", func(r row) string { return r.Input.Kind }),
		col("id", func(r row) string { return r.Input.ID }),
		col("resource", func(r row) string { return r.resource }),
	)
}
