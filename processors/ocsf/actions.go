package ocsf

import (
	"net/netip"

	"example.com/sluice/events"
	"example.com/sluice/processors/tasks"
)

type evaluation struct {
	*events.ActionVerdict
	command, context string // clipped
}

func (e *evaluation) appendTo(o *object) {
	in, decision := e.Action(), e.Decision
	o.required("verdict", decision.Verdict).required("command", e.command).optional("cwd", in.Cwd).optional("tool", in.Tool).optional("context", e.context)
	if in.OccurredAt != nil {
		o.long("occurred_at", in.OccurredAt.UnixMilli())
	}
	o.optional("pipeline", in.Pipeline).optional("workspace", in.Workspace).optional("task_id", decision.TaskID).optional("approval_id", decision.ApprovalID)
	if decision.Gate2 != nil {
		o.optional("judge", decision.Gate2.Judge)
	}
	if o.required("rule_version", e.RuleVersion); len(decision.Objections) > 0 {
		o.marshal("objections", decision.Objections)
	}
}

// OfAction returns the records of a verdict. A retry has none, since its first attempt has them.
func OfAction(v *events.ActionVerdict) (records []Record) {
	switch {
	case v.Rejection != nil:
		return []Record{ofRejected(events.Actions.Rejected(v))}
	case v.Retry:
		return nil
	case v.Input.FailedLogin != nil:
		return []Record{ofFailedLogin(v)}
	case v.Executed != "":
		records = append(records, ofOutcome(v))
	case v.Decision != nil:
		records = append(records, ofEvaluation(v))
	}
	for _, c := range v.Approvals() {
		if c.Approval != events.ApprovalPending { // its opening is in the evaluation's record
			records = append(records, ofCase(v, c, "approval", c.ID, c.Approval))
		}
	}
	for _, state := range v.TaskStates {
		records = append(records, ofCase(v, v.Case, "task", v.Case.Decision.TaskID, state))
	}
	return appendFindings(records, ActionFindings(v))
}

func ofEvaluation(v *events.ActionVerdict) Record {
	in, decision := v.Action(), v.Decision
	operation := "evaluate"
	if in.ScopeOnly {
		operation = "enforce"
	}
	record := ofDecision(operation, decision, &in.Stamp, in.Agent, v.Link.PolicyVersion)
	if in.Session != "" {
		record.Actor.Session = &named{UID: in.Session}
	}
	record.Unmapped = &evaluation{v, record.clip(in.Command), record.clip(in.Context)}
	return record
}

// activities are those of Entity Management. A state that is not here is an update.
var activities = map[string]int{
	tasks.Pending: activityCreate, tasks.Executing: activityActivate,
	tasks.Completed: activityDeactivate, tasks.Failed: activityDeactivate, tasks.Aborted: activityDeactivate,
}

// ofCase describes a task or an approval that has reached a state.
func ofCase(v *events.ActionVerdict, c *events.Case, kind, id, state string) Record {
	activity, ok := activities[state]
	if !ok {
		activity = activityUpdate
	}
	record := ofEntity(activity, events.Actions.AuditID(&v.Link), &v.Input.Stamp, v.Input.Stamp.KeyID, &entity{UID: id, Type: kind})
	record.Metadata.UID += "/" + state
	record.Metadata.CorrelationUID, record.StatusCode, record.Message = c.ID, state, c.Note
	record.Unmapped = ending{v.Action().Agent, c.ExitCode}
	return record
}

func ofOutcome(v *events.ActionVerdict) Record {
	in := &v.Input
	record := ofEntity(activityDeactivate, events.Actions.AuditID(&v.Link), &in.Stamp, in.Stamp.KeyID, &entity{UID: v.Executed, Type: "outcome"})
	record.Metadata.CorrelationUID, record.StatusCode = v.Executed, in.Outcome.Status
	record.Unmapped = ending{in.Agent, in.Outcome.ExitCode}
	return record
}

type ending struct {
	Agent    string `json:"agent"`
	ExitCode *int   `json:"exit_code,omitzero"`
}

func ofFailedLogin(v *events.ActionVerdict) Record {
	const activityLogon = 1
	login := v.Input.FailedLogin
	record := newRecord(ClassAuthentication, activityLogon, events.Actions.AuditID(&v.Link), &v.Input.Stamp)
	record.SeverityID, record.StatusID, record.Message = severityLow, statusFailure, login.Cause
	record.User, record.Service = &named{Name: "unknown"}, &named{Name: "Sluice"}
	if _, err := netip.ParseAddr(login.Address); err == nil {
		record.SrcEndpoint = &named{IP: login.Address}
	}
	record.Unmapped = login
	return record
}
