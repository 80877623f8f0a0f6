package ocsf

import (
	"strconv"
	"strings"

	"example.com/sluice/events"
)

// maxTextBytes caps the command and the context, so that a record fits Kafka's default limit however they are escaped.
const maxTextBytes = 32 << 10

// Values of the security_control profile.
const (
	actionAllowed  = 1
	actionDenied   = 2
	actionObserved = 3

	dispositionAllowed  = 1
	dispositionBlocked  = 2
	dispositionDelayed  = 14
	dispositionDetected = 15
)

var securityControl = []string{"security_control"}

type evaluation struct {
	Verdict     string             `json:"verdict"`
	Command     string             `json:"command"`
	Cwd         string             `json:"cwd,omitzero"`
	Tool        string             `json:"tool,omitzero"`
	Context     string             `json:"context,omitzero"`
	OccurredAt  int64              `json:"occurred_at,omitzero"`
	RuleVersion string             `json:"rule_version"`
	Objections  []events.Objection `json:"objections,omitempty"`
}

// OfAction returns the records of a verdict. A retry has none, since its first attempt has them.
func OfAction(v *events.ActionVerdict) []Record {
	if rejected := events.Actions.Rejected(v); rejected != nil {
		return []Record{ofRejected(rejected)}
	}
	if !v.Evaluated() {
		return nil
	}
	in, decision := &v.Input, v.Decision
	record := newRecord(ClassAPIActivity, activityCreate, decision.AuditID, &in.Stamp)
	record.API = &api{Operation: "evaluate"}
	record.SrcEndpoint = &named{Name: in.Agent}
	record.Actor = &actor{AppName: in.Agent}
	if in.Stamp.KeyID != "" {
		record.Actor.User = &named{UID: in.Stamp.KeyID}
	}
	if in.Session != "" {
		record.Actor.Session = &named{UID: in.Session}
	}
	record.control(decision, v.Link.PolicyVersion)
	details := &evaluation{
		Verdict: decision.Verdict, Command: record.clip(in.Command), Cwd: in.Cwd, Tool: in.Tool, Context: record.clip(in.Context),
		RuleVersion: v.RuleVersion, Objections: decision.Objections,
	}
	if in.OccurredAt != nil {
		details.OccurredAt = in.OccurredAt.UnixMilli()
	}
	record.Unmapped = details
	return []Record{record}
}

// control fills in the security_control profile.
func (r *Record) control(decision *events.Decision, policyVersion int64) {
	r.Metadata.Profiles = securityControl
	r.Policy = &policy{Name: "sluice", Version: strconv.FormatInt(policyVersion, 10)}
	switch {
	case decision.Allowed() && len(decision.Objections) == 0:
		r.ActionID, r.DispositionID = actionAllowed, dispositionAllowed
		return
	case decision.Allowed():
		r.ActionID, r.DispositionID, r.SeverityID = actionObserved, dispositionDetected, severityLow
	case decision.Verdict == events.Review:
		r.ActionID, r.DispositionID, r.SeverityID = actionDenied, dispositionDelayed, severityMedium
	default:
		r.ActionID, r.DispositionID, r.SeverityID, r.IsAlert = actionDenied, dispositionBlocked, severityHigh, true
	}
	r.Message = decision.Objections[0].Summary()
}

func (r *Record) clip(text string) string {
	if len(text) <= maxTextBytes {
		return text
	}
	r.Metadata.IsTruncated = true
	return strings.ToValidUTF8(text[:maxTextBytes], "")
}
