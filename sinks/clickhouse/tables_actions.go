package clickhouse

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/processors/ocsf"
	"example.com/sluice/processors/tasks"
)

// ActionTables are the tables filled from the actions stream.
func ActionTables() []Table[events.ActionVerdict] {
	return []Table[events.ActionVerdict]{
		evaluations(), taskStates(), approvals(), scopeChecks(), failedLogins(), outcomes(),
		rejected(events.Actions), findings(events.Actions, ocsf.ActionFindings), ocsfRecords(events.Actions, ocsf.OfAction),
	}
}

func evaluations() Table[events.ActionVerdict] {
	type row = *events.ActionVerdict
	rows := where(row.Evaluated)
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
		col("time", func(v row) time.Time { return v.Action().Stamp.Time }),
		col("tenant", func(v row) string { return v.Action().Stamp.Tenant }),
		col("agent", func(v row) string { return v.Action().Agent }),
		col("session", func(v row) string { return v.Action().Session }),
		col("key_id", func(v row) string { return v.Action().Stamp.KeyID }),
		col("trace_id", func(v row) string { return v.Action().Stamp.TraceID() }),
		col("task_id", func(v row) string { return v.Decision.TaskID }),
		col("command", func(v row) string { return v.Action().Command }),
		col("verdict", func(v row) string { return v.Decision.Verdict }),
		col("allowed", func(v row) bool { return v.Decision.Allowed() }),
		col("gate", func(v row) uint8 { return uint8(v.Decision.Ruling().Gate) }),
		col("rule", func(v row) string { return v.Decision.Ruling().Rule }),
		col("matched", func(v row) string { return v.Decision.Ruling().Matched }),
		col("reason", func(v row) string { return v.Decision.Ruling().Reason }),
		col("earlier", func(v row) []string { return v.Decision.Ruling().Earlier }),
		col("rules", eachObjection(func(o events.Objection) string { return o.Rule })),
		col("waivers", eachObjection(func(o events.Objection) string { return o.Waiver })),
		col("pipeline", func(v row) string { return v.Action().Pipeline }),
		col("workspace", func(v row) string { return v.Action().Workspace }),
		col("delegation", func(v row) string { return v.Action().Delegation }),
		col("judge", func(v row) string { return events.Value(v.Decision.Gate2).Judge }),
		col("approval_id", func(v row) string { return v.Decision.ApprovalID }),
		col("policy_version", func(v row) uint64 { return uint64(v.Link.PolicyVersion) }),
		col("rule_version", func(v row) string { return v.RuleVersion }),
		col("event_id", func(v row) string { return v.Action().Stamp.EventID }),
		col("occurred_at", func(v row) *time.Time { return v.Action().OccurredAt }),
		col("cwd", func(v row) string { return v.Action().Cwd }),
		col("tool", func(v row) string { return v.Action().Tool }),
		col("context", func(v row) string { return v.Action().Context }),
		col("secrets", func(v row) []string { return v.Action().Secrets }),
	)
}

func taskStates() Table[events.ActionVerdict] {
	type row struct {
		*events.ActionVerdict
		state, decision string
	}
	rows := func(rows []row, v *events.ActionVerdict) ([]row, error) {
		if len(v.TaskStates) == 0 {
			return rows, nil
		}
		decision, err := json.Marshal(&v.Case.Decision)
		for _, state := range v.TaskStates {
			rows = append(rows, row{v, state, string(decision)})
		}
		return rows, err
	}
	return newTable(events.Actions, "tasks", rows,
		col("task_id", func(r row) string { return r.Case.Decision.TaskID }),
		col("time", func(r row) time.Time { return r.Case.Updated }),
		col("tenant", func(r row) string { return r.Input.Stamp.Tenant }),
		col("state", func(r row) string { return r.state }),
		col("step", func(r row) uint8 { return uint8(slices.Index(tasks.States, r.state)) }),
		col("status", func(r row) string { return tasks.Status(r.state, &r.Case.Decision) }),
		col("created", func(r row) time.Time { return r.Action().Stamp.Time }),
		col("deadline", func(r row) time.Time { return r.Case.Deadline }),
		col("pipeline", func(r row) string { return r.Action().Pipeline }),
		col("agent", func(r row) string { return r.Action().Agent }),
		col("command", func(r row) string { return r.Action().Command }),
		col("key_id", func(r row) string { return r.Action().Stamp.KeyID }),
		col("actor", func(r row) string { return r.Input.Stamp.KeyID }),
		col("exit_code", func(r row) *int32 { return exitCodeOf(r.Case.ExitCode) }),
		col("note", func(r row) string { return r.Case.Note }),
		col("audit_id", func(r row) string { return r.Case.Decision.AuditID }),
		col("decision", func(r row) string { return r.decision }),
		col("delegation", func(r row) string { return r.Action().Delegation }),
	)
}

func exitCodeOf(code *int) *int32 {
	if code == nil {
		return nil
	}
	return new(int32(*code))
}

func outcomes() Table[events.ActionVerdict] {
	type row = *events.ActionVerdict
	return newTable(events.Actions, "outcomes", where(func(v row) bool { return v.Executed != "" }),
		col("audit_id", func(v row) string { return v.Executed }),
		col("time", func(v row) time.Time { return v.Input.Stamp.Time }),
		col("tenant", func(v row) string { return v.Input.Stamp.Tenant }),
		col("agent", func(v row) string { return v.Input.Agent }),
		col("session", func(v row) string { return v.Input.Session }),
		col("key_id", func(v row) string { return v.Input.Stamp.KeyID }),
		col("status", func(v row) string { return v.Input.Outcome.Status }),
		col("exit_code", func(v row) *int32 { return exitCodeOf(v.Input.Outcome.ExitCode) }),
	)
}

func approvals() Table[events.ActionVerdict] {
	type row struct {
		*events.ActionVerdict
		approval *events.Case
	}
	rows := func(rows []row, v *events.ActionVerdict) ([]row, error) {
		for _, approval := range v.Approvals() {
			rows = append(rows, row{v, approval})
		}
		return rows, nil
	}
	return newTable(events.Actions, "approvals", rows,
		col("approval_id", func(r row) string { return r.approval.ID }),
		col("time", func(r row) time.Time { return r.approval.Updated }),
		col("tenant", func(r row) string { return r.Input.Stamp.Tenant }),
		col("status", func(r row) string { return r.approval.Approval }),
		col("actor", func(r row) string {
			if r.approval.Approval == events.ApprovalPending {
				return r.Action().Stamp.KeyID
			}
			return r.Input.Stamp.KeyID
		}),
		col("agent", func(r row) string { return r.Action().Agent }),
		col("command", func(r row) string { return r.Action().Command }),
		col("task_id", func(r row) string { return r.approval.Decision.TaskID }),
		col("note", func(r row) string { return r.approval.Note }),
		col("audit_id", func(r row) string { return events.Actions.AuditID(&r.Link) }),
	)
}

func scopeChecks() Table[events.ActionVerdict] {
	type row = *events.ActionVerdict
	return newTable(events.Actions, "scope_checks", where(func(v row) bool { return v.Input.ScopeOnly && v.Decision != nil && !v.Retry }),
		col("audit_id", func(v row) string { return v.Decision.AuditID }),
		col("time", func(v row) time.Time { return v.Input.Stamp.Time }),
		col("tenant", func(v row) string { return v.Input.Stamp.Tenant }),
		col("workspace", func(v row) string { return v.Input.Workspace }),
		col("agent", func(v row) string { return v.Input.Agent }),
		col("role", func(v row) string { return v.Decision.Role }),
		col("key_id", func(v row) string { return v.Input.Stamp.KeyID }),
		col("command", func(v row) string { return v.Input.Command }),
		col("allowed", func(v row) bool { return v.Decision.Allowed() }),
		col("reason", func(v row) string { return v.Decision.Ruling().Reason }),
		col("policy_version", func(v row) uint64 { return uint64(v.Link.PolicyVersion) }),
	)
}

func failedLogins() Table[events.ActionVerdict] {
	type row = *events.ActionVerdict
	return newTable(events.Actions, "failed_logins", where(func(v row) bool { return v.Input.FailedLogin != nil }),
		col("audit_id", func(v row) string { return events.Actions.AuditID(&v.Link) }),
		col("time", func(v row) time.Time { return v.Input.Stamp.Time }),
		col("tenant", func(v row) string { return v.Input.Stamp.Tenant }),
		col("address", func(v row) string { return v.Input.FailedLogin.Address }),
		col("route", func(v row) string { return v.Input.FailedLogin.Route }),
		col("cause", func(v row) string { return v.Input.FailedLogin.Cause }),
		col("unrecorded", func(v row) uint64 { return uint64(v.Input.FailedLogin.Unrecorded) }),
	)
}
