package ocsf

import (
	"cmp"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

// OfPolicy returns the records of a policy change that a key made. What Sluice makes at its first start has none.
func OfPolicy(v *events.PolicyVerdict) []Record {
	change := &v.Input
	key := cmp.Or(change.Stamp.KeyID, change.Operator)
	if key == "" {
		return nil
	}
	activity := cmp.Or(map[string]int{control.Create: activityCreate, control.Delete: activityDelete}[change.Operation], activityUpdate)
	record := ofEntity(activity, events.Control.AuditID(&v.Link), &change.Stamp, key, &entity{UID: change.ID, Type: change.Kind})
	if v.Rejection != nil {
		record.StatusID, record.StatusCode, record.Message = statusFailure, v.Rejection.Code, v.Rejection.Cause
		record.Entity.UID = cmp.Or(change.ID, "(none)")
		return []Record{record}
	}
	record.Unmapped = struct {
		Version  int64 `json:"policy_version"`
		Resource any   `json:"resource,omitzero"`
	}{v.Link.Seq, record.object(control.SpecJSON(change))}
	return []Record{record}
}
