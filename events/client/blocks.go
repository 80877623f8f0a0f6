package client

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
)

// SendEnvelopes is Produce for the blocks stream.
func (p *Producer) SendEnvelopes(ctx context.Context, batch ...*events.Envelope) ([]Receipt, error) {
	return produce(ctx, p, events.Blocks.Name, events.EnvelopeCodec, batch, func(e *events.Envelope) (**string, string) { return &e.EventID, e.Author })
}

// A BlockReceipt is the answer to an envelope or an append.
type BlockReceipt struct {
	// Valid says that the block is its author's, and Allowed that the receiver may also act on it.
	Valid   bool   `json:"valid"`
	Allowed bool   `json:"allowed"`
	Code    string `json:"code,omitempty"`
	Reason  string `json:"reason,omitempty"`
	AuditID string `json:"audit_id"`
	Hash    string `json:"block_hash,omitempty"`
	Author  string `json:"author"`
	Status  string `json:"status"`
	// Missing has the first of the parents that the block waits for.
	Missing       []string       `json:"missing"`
	Released      int            `json:"released"`
	Equivocator   bool           `json:"equivocator"`
	Equivocations []Equivocation `json:"equivocations"`
	// Envelope is what an append made.
	Envelope jsontext.Value `json:"envelope,omitzero"`
}

// An Equivocation is the first proof against an author.
type Equivocation struct {
	Author   string   `json:"author"`
	Blocks   []string `json:"blocks"`
	AuditIDs []string `json:"audit_ids"`
	// Proof is JSON Lines of envelopes, if the verdict holds them. ProofURL always gives them.
	Proof    string `json:"proof,omitempty"`
	ProofURL string `json:"proofUrl"`
}

// A Block is one that a lace holds, with its content masked.
type Block struct {
	events.BlockNode
	Content jsontext.Value `json:"content"`
	// Signature is left out if the content was masked, since it would not verify.
	Signature string   `json:"signature,omitempty"`
	Secrets   []string `json:"secrets,omitempty"`
}

// A LaceGraph is a page of a lace, oldest first, for drawing. The first page also has some of the waiting blocks.
type LaceGraph struct {
	Nodes []events.BlockNode `json:"nodes"`
	Edges []LaceEdge         `json:"edges"`
	// Forks has the proven ones that have a block on this page.
	Forks  []Equivocation `json:"forks"`
	Totals struct {
		Blocks       int `json:"blocks"`
		Waiting      int `json:"waiting"`
		Equivocators int `json:"equivocators"`
	} `json:"totals"`
	NextCursor *string `json:"nextCursor"`
}

// A LaceEdge leads from a block to a parent, which may be on an older page or missing.
type LaceEdge struct {
	From string `json:"from"`
	To   string `json:"to"`
}
