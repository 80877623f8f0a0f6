package client

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
)

// These tell an A2A agent and its caller the audit id of a call's hop, and the hash of its provenance record.
const (
	DelegationHeader = "Sluice-Delegation"
	RecordHashHeader = "Sluice-Record-Hash"
)

// SendHops is Produce for the delegations stream.
func (p *Producer) SendHops(ctx context.Context, batch ...*events.Hop) ([]Receipt, error) {
	return produce(ctx, p, events.Delegations.Name, events.HopCodec, batch, func(e *events.Hop) (**string, string) { return &e.EventID, "" })
}

// Handshake returns Sluice's cA2A channel offer on behalf of a callee, which may be empty, with a challenge.
func (c *Client) Handshake(ctx context.Context, callee string) (offer jsontext.Value, err error) {
	query := url.Values{"nonce": {rand.Text()}, "callee": {callee}}
	err = c.Call(ctx, http.MethodGet, "/v1/.well-known/ca2a/channel?"+query.Encode(), nil, &offer)
	return offer, err
}

// Delegate asks whether a hop may go ahead.
func (c *Client) Delegate(ctx context.Context, hop *events.Hop) (*Delegation, error) {
	var answer Delegation
	return &answer, c.Call(ctx, http.MethodPost, "/v1/delegations", hop, &answer)
}

// A Delegation is the answer to a hop.
type Delegation struct {
	Allowed bool   `json:"allowed"`
	Verdict string `json:"verdict"`
	// AuditID is what an action names as its delegation.
	AuditID           string             `json:"audit_id"`
	Code              string             `json:"code,omitempty"`
	Objections        []events.Objection `json:"objections,omitempty"`
	Capability        string             `json:"capability"`
	EffectiveScope    []string           `json:"effective_scope"`
	CallerAttestation string             `json:"caller_attestation,omitempty"`
	Assurance         string             `json:"assurance"`
	Payload           string             `json:"payload,omitempty"`
	// Plaintext is the opened payload. Only a key that is bound to the callee gets it.
	Plaintext  []byte         `json:"plaintext,omitzero"`
	Record     jsontext.Value `json:"record,omitzero"`
	RecordHash string         `json:"record_hash,omitempty"`
}

// A Graph is a page of hops, with the credentials that they used and the actions that were asked for under them.
type Graph struct {
	Nodes      []Node  `json:"nodes"`
	Edges      []Edge  `json:"edges"`
	NextCursor *string `json:"nextCursor"`
	// Truncated is set if some of the page's actions were left out.
	Truncated bool `json:"truncated"`
}

// The kinds of Node.
const (
	NodeRoot       = "root"
	NodeCredential = "credential"
	NodeHop        = "hop"
	NodeAction     = "action"
	NodeRecord     = "record" // a parent that is not on the page, or that another callee made
)

// A Node's id is a root's key, a credential's digest, an audit id, or record: and a hash. Its label is the root's
// name, the credential's id, the capability or the command.
type Node struct {
	ID    string `json:"id"`
	Kind  string `json:"kind"`
	Label string `json:"label"`
	// Status is trusted or untrusted for a root; valid, revoked or expired for a credential; otherwise a verdict.
	Status     string    `json:"status,omitempty"`
	Time       time.Time `json:"time,omitzero"`
	Agent      string    `json:"agent,omitempty"`
	Callee     string    `json:"callee,omitempty"`
	Rule       string    `json:"rule,omitempty"`
	RecordHash string    `json:"record_hash,omitempty"`
	TaskID     string    `json:"taskId,omitempty"`
	Subject    string    `json:"subject,omitempty"`
	Scope      []string  `json:"scope,omitempty"`
}

// The kinds of Edge.
const (
	EdgeDelegates  = "delegates"  // from a root or a credential to a credential
	EdgePresents   = "presents"   // from a credential to a hop
	EdgePrecedes   = "precedes"   // from a hop or a record to the hop that names it as its parent
	EdgeAuthorizes = "authorizes" // from a hop to an action
)

// An Edge points the way that authority flows.
type Edge struct {
	From string `json:"from"`
	To   string `json:"to"`
	Kind string `json:"kind"`
}
