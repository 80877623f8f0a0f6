package client

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
)

// A Task is a task as the API shows it.
type Task struct {
	ID string `json:"taskId"`
	// Status is one of validating, review, blocked, running, completed, failed and aborted. Only running means go ahead.
	Status     string  `json:"status"`
	State      string  `json:"state"`
	Pipeline   string  `json:"pipelineId"`
	Agent      string  `json:"agent"`
	Command    string  `json:"command"`
	Verdict    string  `json:"verdict,omitempty"`
	Reason     *string `json:"reason"`
	AuditID    string  `json:"audit_id"`
	ApprovalID string  `json:"approval_id,omitempty"`

	FirewallResult events.Gates       `json:"firewallResult"`
	Objections     []events.Objection `json:"objections,omitempty"`

	ExitCode *int `json:"exitCode,omitzero"`
	// Output is what the agent reported, or why the task was approved, rejected or aborted.
	Output    string     `json:"output,omitempty"`
	Deadline  *time.Time `json:"deadline,omitzero"`
	CreatedAt time.Time  `json:"createdAt"`
	UpdatedAt time.Time  `json:"updatedAt"`
}

// An Approval is a review that a person can decide, as the API shows it.
type Approval struct {
	ID         string             `json:"id"`
	Status     string             `json:"status"`
	Agent      string             `json:"agent"`
	Command    string             `json:"command"`
	Session    string             `json:"session,omitempty"`
	Cwd        string             `json:"cwd,omitempty"`
	Tool       string             `json:"tool,omitempty"`
	Context    string             `json:"context,omitempty"`
	Pipeline   string             `json:"pipelineId,omitempty"`
	TaskID     string             `json:"taskId,omitempty"`
	AskedBy    string             `json:"askedBy,omitempty"`
	DecidedBy  string             `json:"decidedBy,omitempty"`
	Note       string             `json:"note,omitempty"`
	Objections []events.Objection `json:"objections"`
	CreatedAt  time.Time          `json:"createdAt"`
	ExpiresAt  *time.Time         `json:"expiresAt,omitzero"`
}

// A Message is a delivered message, as the API shows it.
type Message struct {
	ID      string `json:"message_id"`
	From    string `json:"from"`
	To      string `json:"to"`
	Topic   string `json:"topic"`
	Content string `json:"content"`
	// Extra has the payload's other fields.
	Extra        jsontext.Value `json:"extra,omitzero"`
	HMACVerified bool           `json:"hmacVerified"`
	ContentHash  string         `json:"contentHash"`
	CreatedAt    time.Time      `json:"createdAt"`
}
