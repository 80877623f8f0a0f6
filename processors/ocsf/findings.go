package ocsf

import (
	"slices"
	"strconv"

	"example.com/sluice/events"
)

// A Finding is a block, or a Gate 3 pattern whatever came of it.
type Finding struct {
	ID, AuditID, Agent string
	Stamp              *events.Stamp
	events.Objection
	// Proof is an equivocation's envelopes, as JSON Lines, if its verdict holds them.
	Proof string
}

func findings(decision *events.Decision, stamp *events.Stamp, agent string) (found []Finding) {
	for i, objection := range decision.Objections {
		if objection.Gate == 3 || i == 0 && decision.Verdict == events.Block {
			found = appendFinding(found, Finding{AuditID: decision.AuditID, Agent: agent, Stamp: stamp, Objection: objection})
		}
	}
	return found
}

// appendFinding numbers the next finding of one decision.
func appendFinding(found []Finding, f Finding) []Finding {
	f.ID = f.AuditID + "/finding-" + strconv.Itoa(len(found)+1)
	return append(found, f)
}

// ActionFindings returns those of a verdict.
func ActionFindings(v *events.ActionVerdict) []Finding {
	if v.Decision == nil || v.Retry {
		return nil
	}
	found := findings(v.Decision, &v.Action().Stamp, v.Action().Agent)
	if v.Decision.AuditID != v.CaseID() { // a self-judgement, whose first verdict has the patterns
		found = slices.DeleteFunc(found, func(f Finding) bool { return f.Gate == 3 })
	}
	return found
}

// MessageFindings returns those of a verdict.
func MessageFindings(v *events.MessageVerdict) []Finding {
	if !v.Evaluated() {
		return nil
	}
	return findings(v.Decision, &v.Message().Stamp, v.Message().From)
}

type findingInfo struct {
	UID      string    `json:"uid"`
	Title    string    `json:"title"`
	Desc     string    `json:"desc,omitzero"`
	Analytic analytic  `json:"analytic"`
	Related  []related `json:"related_events"`
}

type related struct {
	UID string `json:"uid"`
}

type analytic struct {
	Name   string `json:"name"`
	TypeID int    `json:"type_id"`
}

func appendFindings(records []Record, found []Finding) []Record {
	const analyticRule, analyticBehavioral, statusNew = 1, 2, 1
	for _, f := range found {
		r := newRecord(ClassDetectionFinding, activityCreate, f.AuditID, f.Stamp)
		r.Metadata.UID, r.Metadata.CorrelationUID, r.StatusID, r.Message, r.IsAlert = f.ID, f.AuditID, statusNew, f.Summary(), f.Waiver == ""
		if r.SeverityID = severityHigh; f.Verdict != events.Block {
			r.SeverityID = severityMedium
		}
		r.FindingInfo = &findingInfo{UID: f.ID, Title: f.Rule, Desc: f.Reason, Analytic: analytic{f.Rule, analyticRule}, Related: []related{{UID: f.AuditID}}}
		if f.Gate == 3 {
			r.FindingInfo.Analytic.TypeID = analyticBehavioral
		}
		for _, id := range f.Earlier {
			r.FindingInfo.Related = append(r.FindingInfo.Related, related{UID: id})
		}
		r.Unmapped = struct {
			Agent  string `json:"agent"`
			Gate   int    `json:"gate"`
			Waiver string `json:"waiver,omitzero"`
			Proof  string `json:"proof,omitzero"`
		}{f.Agent, f.Gate, f.Waiver, f.Proof}
		records = append(records, r)
	}
	return records
}
