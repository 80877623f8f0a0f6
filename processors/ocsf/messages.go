package ocsf

import (
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
)

// OfMessage returns the records of a verdict on a channel message.
func OfMessage(v *events.MessageVerdict) []Record {
	if v.Rejection != nil {
		return []Record{ofRejected(events.Messages.Rejected(v))}
	}
	if !v.Evaluated() {
		return nil
	}
	in := v.Message()
	record := ofDecision("send_message", v.Decision, &in.Stamp, in.From, v.Link.PolicyVersion)
	if in.To != "" {
		record.DstEndpoint = &named{Name: in.To}
	}
	record.Unmapped = struct {
		Verdict      string             `json:"verdict"`
		Channel      string             `json:"channel"`
		Topic        string             `json:"topic,omitzero"`
		Content      string             `json:"content"`
		ContentHash  string             `json:"content_hash"`
		HMACVerified bool               `json:"hmac_verified"`
		Payload      any                `json:"payload,omitzero"`
		Objections   []events.Objection `json:"objections,omitempty"`
	}{v.Decision.Verdict, in.Channel, in.Topic, record.clip(in.Content), in.ContentHash(), in.SignatureFault == "", record.object(in.Extra), v.Decision.Objections}
	return appendFindings([]Record{record}, MessageFindings(v))
}

// object returns JSON as itself if it is short enough, and otherwise as text.
func (r *Record) object(text string) any {
	if text == "" {
		return nil
	}
	if len(text) <= maxTextBytes {
		return jsontext.Value(text)
	}
	return r.clip(text)
}
