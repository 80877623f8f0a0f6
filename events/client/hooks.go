package client

import "time"

// An Outcome tells that a tool call has run. Its agent and call are those of the action that was evaluated.
type Outcome struct {
	Agent   string `json:"agent"`
	Session string `json:"session,omitempty"`
	Call    string `json:"call"`
	// Status is completed or failed.
	Status   string `json:"status"`
	ExitCode *int   `json:"exitCode,omitzero"`
}

// An Allowance is what lets an action through that was stopped: an approval, or an exception to each rule.
type Allowance struct {
	Agent      string     `json:"agent"`
	Command    string     `json:"command"`
	Cwd        string     `json:"cwd,omitempty"`
	Tool       string     `json:"tool,omitempty"`
	Rules      []string   `json:"rules"`
	ApprovalID string     `json:"approval_id,omitempty"`
	Exceptions []string   `json:"exceptions,omitempty"`
	ExpiresAt  *time.Time `json:"expiresAt,omitzero"`
}

// A Caller is the key that made a request.
type Caller struct {
	ID          string   `json:"id"`
	Permissions []string `json:"permissions"`
	Monitor     bool     `json:"monitor"`
}

// A CheckedResult is what the guardrails made of an MCP tool's result.
type CheckedResult struct {
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason,omitempty"`
	AuditID string `json:"audit_id"`
	// Masked is the JSON to pass on in place of the result, if anything was masked.
	Masked string `json:"masked,omitempty"`
}
