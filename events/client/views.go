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

// A Delivery is one event on its way to one webhook.
type Delivery struct {
	ID    string `json:"id"`
	Event string `json:"event"`
	// Status is one of pending, delivered, dead and cancelled.
	Status   string `json:"status"`
	Attempts uint16 `json:"attempts"`
	// HTTPStatus and Error are those of the last attempt.
	HTTPStatus    uint16     `json:"httpStatus,omitzero"`
	Error         string     `json:"error,omitempty"`
	NextAttemptAt *time.Time `json:"nextAttemptAt,omitzero"`
	CreatedAt     time.Time  `json:"createdAt"`
	UpdatedAt     time.Time  `json:"updatedAt"`
}

// SearchResults are the best first.
type SearchResults struct {
	Results []SearchResult `json:"results"`
	// Semantic is false if the search was by words alone, and Warning then says why.
	Semantic bool   `json:"semantic"`
	Warning  string `json:"warning,omitempty"`
}

// A SearchResult is one distinct command. Match is meaning, where the score is a cosine, or words.
type SearchResult struct {
	Key      string         `json:"key"`
	Score    float64        `json:"score"`
	Match    string         `json:"match"`
	Document SearchDocument `json:"document"`
}

// A SearchDocument is an evaluation of the command. Text is the command again, and Reason the ruling rule.
type SearchDocument struct {
	Text    string    `json:"text"`
	Command string    `json:"command"`
	Allowed bool      `json:"allowed"`
	Verdict string    `json:"verdict"`
	Gate    string    `json:"gate,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	Agent   string    `json:"agent"`
	AuditID string    `json:"audit_id"`
	Time    time.Time `json:"time"`
}

// Checkpoints has the newest of each verdict partition that holds any records.
type Checkpoints struct {
	PublicKey   string       `json:"publicKey"`
	Checkpoints []Checkpoint `json:"checkpoints"`
}

// A Checkpoint is the root of a partition's Merkle tree. Only its note is signed: the rest repeats that.
type Checkpoint struct {
	Origin    string    `json:"origin"`
	Stream    string    `json:"stream"`
	Partition int32     `json:"partition"`
	Size      int64     `json:"size"`
	Root      []byte    `json:"root"`
	Time      time.Time `json:"time"`
	Note      string    `json:"note"`
}

// An InclusionProof shows that a record is the leaf at an index of a checkpoint's tree, as in RFC 6962.
type InclusionProof struct {
	AuditID    string     `json:"audit_id"`
	Index      int64      `json:"index"`
	Record     []byte     `json:"record"`
	Hashes     [][]byte   `json:"hashes"`
	Checkpoint Checkpoint `json:"checkpoint"`
}

// A ConsistencyProof shows that a tree at one size is the start of the tree at another, as in RFC 6962.
type ConsistencyProof struct {
	From       int64      `json:"from"`
	To         int64      `json:"to"`
	Hashes     [][]byte   `json:"hashes"`
	Checkpoint Checkpoint `json:"checkpoint"`
}
