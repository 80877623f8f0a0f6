package ocsf

import (
	"strconv"

	"example.com/sluice/events"
)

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

// ofDecision returns the API Activity of an agent's request and its verdict.
func ofDecision(operation string, decision *events.Decision, stamp *events.Stamp, agent string, policyVersion int64) Record {
	r := newRecord(ClassAPIActivity, activityCreate, decision.AuditID, stamp)
	r.API, r.SrcEndpoint, r.Actor = &api{Operation: operation}, &named{Name: agent}, &actor{AppName: agent}
	if stamp.KeyID != "" {
		r.Actor.User = &named{UID: stamp.KeyID}
	}
	r.Metadata.Profiles = securityControl
	if id := stamp.TraceID(); id != "" {
		r.Trace, r.Metadata.Profiles = &named{UID: id}, []string{securityControl[0], "trace"}
	}
	r.Policy = &policy{Name: "sluice", Version: strconv.FormatInt(policyVersion, 10)}
	switch {
	case decision.Allowed() && len(decision.Objections) == 0:
		r.ActionID, r.DispositionID = actionAllowed, dispositionAllowed
		return r
	case decision.Allowed():
		r.ActionID, r.DispositionID, r.SeverityID = actionObserved, dispositionDetected, severityLow
	case decision.Verdict == events.Review:
		r.ActionID, r.DispositionID, r.SeverityID = actionDenied, dispositionDelayed, severityMedium
	default:
		r.ActionID, r.DispositionID, r.SeverityID, r.IsAlert = actionDenied, dispositionBlocked, severityHigh, true
	}
	r.Message = decision.Objections[0].Summary()
	return r
}

// maxTextBytes caps each long text, so that a record fits Kafka's default limit however it is escaped.
const maxTextBytes = 32 << 10

func (r *Record) clip(text string) string {
	r.Metadata.IsTruncated = r.Metadata.IsTruncated || len(text) > maxTextBytes
	return events.Clip(text, maxTextBytes)
}
