package delegation

import "example.com/sluice/events"

// A Summary is what OCSF records and webhooks say of a hop.
type Summary struct {
	AuditID           string             `json:"audit_id"`
	Tenant            string             `json:"tenant"`
	Agent             string             `json:"agent"`
	Callee            string             `json:"callee,omitempty"`
	Verdict           string             `json:"verdict"`
	Allowed           bool               `json:"allowed"`
	Code              string             `json:"code,omitempty"`
	Capability        string             `json:"capability,omitempty"`
	Root              string             `json:"root,omitempty"`
	Subject           string             `json:"subject,omitempty"`
	CredentialID      string             `json:"credential_id,omitempty"`
	Credentials       []string           `json:"credentials,omitempty"`
	RecordHash        string             `json:"record_hash,omitempty"`
	ParentRecordHash  string             `json:"parent_record_hash,omitempty"`
	CallerAttestation string             `json:"caller_attestation,omitempty"`
	Assurance         string             `json:"assurance"`
	Payload           string             `json:"payload,omitempty"`
	Objections        []events.Objection `json:"objections,omitempty"`
}

// Summarize describes a verdict that has a decision.
func Summarize(v *events.DelegationVerdict) Summary {
	in := &v.Input
	s := Summary{
		AuditID: v.Decision.AuditID, Tenant: in.Stamp.Tenant, Agent: in.Agent, Callee: in.Callee, Verdict: v.Decision.Verdict, Allowed: v.Decision.Allowed(),
		Code: events.Value(Refusal(v.Decision)).Code, Capability: in.Capability, Root: in.Root().Issuer, Subject: in.Leaf().Subject, CredentialID: in.Leaf().ID,
		RecordHash: v.RecordHash, ParentRecordHash: events.Value(in.ParentRecordHash),
		CallerAttestation: in.Attestation, Assurance: Assurance(in.Measurement), Payload: in.Payload, Objections: v.Decision.Objections,
	}
	for _, c := range Genuine(in) {
		s.Credentials = append(s.Credentials, c.Digest)
	}
	return s
}
