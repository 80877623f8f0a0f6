package ocsf

import (
	"example.com/sluice/events"
	"example.com/sluice/processors/delegation"
)

// OfDelegation returns the records of a verdict on a hop.
func OfDelegation(v *events.DelegationVerdict) []Record {
	if v.Rejection != nil {
		return []Record{ofRejected(events.Delegations.Rejected(v))}
	}
	if !v.Evaluated() {
		return nil
	}
	record := ofDecision("use_delegation", v.Decision, &v.Input.Stamp, v.Input.Agent, v.Link.PolicyVersion)
	if v.Input.Callee != "" {
		record.DstEndpoint = &named{Name: v.Input.Callee}
	}
	record.Unmapped = delegation.Summarize(v)
	return appendFindings([]Record{record}, DelegationFindings(v))
}

// DelegationFindings returns the ruling against a hop, and whatever earlier hops showed of it.
func DelegationFindings(v *events.DelegationVerdict) (found []Finding) {
	if !v.Evaluated() {
		return nil
	}
	id := v.Decision.AuditID
	for i, objection := range v.Decision.Objections {
		if i == 0 || len(objection.Earlier) > 0 {
			found = appendFinding(found, Finding{AuditID: id, Agent: v.Input.Agent, Stamp: &v.Input.Stamp, Objection: objection})
		}
	}
	return found
}
