package ocsf

import "example.com/sluice/events"

// OfCall returns the records of an A2A call, once it has ended.
func OfCall(v *events.CallVerdict) []Record {
	const actionModified, dispositionCorrected = 4, 11
	if v.Rejection != nil {
		return []Record{ofRejected(events.Calls.Rejected(v))}
	}
	call := v.Ended
	if call == nil {
		return nil
	}
	request, reply, outcome := &call.Request, events.Value(call.Reply), v.Outcome()
	record := ofDecision(request.Method, v.Decision, &call.Stamp, request.Caller, v.Link.PolicyVersion)
	record.DstEndpoint, record.StatusID = &named{Name: call.Agent}, statusSuccess
	if outcome == events.CallMasked {
		record.ActionID, record.DispositionID = actionModified, dispositionCorrected
	}
	if outcome == events.CallBlocked || reply.Fault != "" {
		record.StatusID = statusFailure
	}
	record.Unmapped = struct {
		Verdict    string             `json:"verdict"`
		Outcome    string             `json:"outcome"`
		Cause      string             `json:"cause,omitzero"`
		Dialect    string             `json:"dialect"`
		Tasks      []string           `json:"tasks,omitempty"`
		Request    string             `json:"request,omitzero"`
		Reply      string             `json:"reply,omitzero"`
		Hits       []events.Hit       `json:"hits,omitempty"`
		Unread     []string           `json:"unread,omitempty"`
		Objections []events.Objection `json:"objections,omitempty"`
	}{v.Decision.Verdict, outcome, reply.Cause, request.Dialect, call.Tasks, request.Reading.Text, reply.Reading.Text, call.Hits(), call.Unread(), v.Decision.Objections}
	return appendFindings([]Record{record}, CallFindings(v))
}

// CallFindings returns those of a verdict.
func CallFindings(v *events.CallVerdict) []Finding {
	if v.Ended == nil {
		return nil
	}
	return findings(v.Decision, &v.Ended.Stamp, v.Ended.Request.Caller)
}
