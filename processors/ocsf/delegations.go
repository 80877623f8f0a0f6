package ocsf

import "example.com/sluice/events"

// OfDelegation returns the records of a verdict on the delegations stream.
func OfDelegation(v *events.DelegationVerdict) []Record {
	if v.Rejection != nil {
		return []Record{ofRejected(events.Delegations.Rejected(v))}
	}
	return nil
}
