package events

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Blocks is the stream of Blocklace blocks.
var Blocks = Stream[BlockInput, BlockVerdict]{
	Name:     "blocks",
	Code:     6,
	Inputs:   NewCodec[BlockInput]("BlockInput"),
	Verdicts: NewCodec[BlockVerdict]("BlockVerdict"),
	Stamp:    func(in *BlockInput) *Stamp { return &in.Stamp },
	Parts:    func(v *BlockVerdict) (*Link, *BlockInput, *Rejection) { return &v.Link, &v.Input, v.Rejection },
}

// EnvelopeCodec is the codec of the stream's in topics.
var EnvelopeCodec = NewCodec[Envelope]("Envelope")

// The kinds of BlockInput.
const (
	BlockEnvelope  = "envelope"
	BlockAppend    = "append"
	BlockSignature = "signature"
)

// What a lace can do with a block.
const (
	BlockAdded     = "added"
	BlockWaiting   = "waiting"
	BlockDuplicate = "duplicate"
	BlockRefused   = "refused"
)

// MaxParents caps the parents of a block in the stream.
const MaxParents = 1000

// ParseEnvelope reads an envelope's five members and any event id, and ignores the rest. Names must be exact,
// as they are for every other reader of the same text. Errors are *Rejection.
func ParseEnvelope(text []byte) (*Envelope, error) {
	var in struct {
		Content   jsontext.Value `json:"content,case:strict"`
		BlockHash *string        `json:"block_hash,case:strict"`
		Signature *string        `json:"signature,case:strict"`
		Parents   []*string      `json:"parents,case:strict"`
		Author    *string        `json:"author,case:strict"`
		EventID   jsontext.Value `json:"eventId"`
	}
	if err := UnmarshalJSON(text, &in); err != nil {
		rejection := AsRejection(err, CodeMalformed)
		if rejection.Code == CodeInvalid {
			rejection.Code = CodeMalformed
		}
		return nil, rejection
	}
	if in.Content == nil || in.BlockHash == nil || in.Signature == nil || in.Parents == nil || slices.Contains(in.Parents, nil) || in.Author == nil {
		return nil, Reject(CodeMalformed, "an envelope needs content, block_hash, signature, parents and author")
	}
	e := &Envelope{Author: *in.Author, Content: string(in.Content), Parents: make([]string, len(in.Parents)), BlockHash: *in.BlockHash, Signature: *in.Signature}
	for i, parent := range in.Parents {
		e.Parents[i] = *parent
	}
	if in.EventID.Kind() == '"' {
		_ = json.Unmarshal(in.EventID, &e.EventID) // it has been read once already
	}
	return e, nil
}

// Shown returns the content as JSON, for anywhere but the log: masked, and without needless escapes.
func (in *BlockInput) Shown() jsontext.Value {
	shown := jsontext.Value(cmp.Or(in.Masked, in.Content, "null"))
	if bytes.Contains(shown, []byte(`\u`)) {
		_ = shown.Format() // admission has read it
	}
	return shown
}

// HoldsSecret reports whether the record has signed content with a secret in clear.
func (v *BlockVerdict) HoldsSecret() bool {
	return len(v.Input.Secrets) > 0 && v.Input.Content != "" && v.Input.Content != v.Input.Masked
}

// Evaluated reports whether this record holds a new verdict.
func (v *BlockVerdict) Evaluated() bool { return v.Decision != nil && !v.Retry }

// Stored reports whether this record brought its block into the lace.
func (v *BlockVerdict) Stored() bool { return v.Status == BlockAdded || v.Status == BlockWaiting }

// BlockParents returns the parents that the block's hash covers.
func (v *BlockVerdict) BlockParents() []string {
	if v.Input.Kind == BlockAppend {
		return v.Parents
	}
	return v.Input.Parents
}

// Results is as for an ActionVerdict.
func (v *BlockVerdict) Results() []*Result {
	if v.Input.Stamp.Origin == nil {
		return nil
	}
	result := newResult(Blocks.Name, &v.Input.Stamp, v.Decision, v.Rejection)
	result.Agent = v.Input.Author
	return []*Result{result}
}

// ProofURL returns the path at which the API gives the proof.
func (e *Equivocation) ProofURL() string { return "/v1/blocks/" + e.Blocks[1] + "/proof" }

// The kinds of a Query that has a BlockQuery. Its ID is a block's hash, for those that are about one.
const (
	QueryBlock    = "block"
	QueryAncestor = "ancestor"
	QueryTrail    = "trail"
	QueryProof    = "proof"
	QueryTips     = "tips"
	QueryGraph    = "graph"
	QueryForks    = "forks"
)

// A BlockQuery is the rest of a Query about a tenant's lace.
type BlockQuery struct {
	// Ancestor is the hash that QueryAncestor asks about.
	Ancestor string
	// From is the Next of the page before, or 0.
	From int
}

// A BlockAnswer is one page of what was asked for.
type BlockAnswer struct {
	// Found is false if there is no such block or proof. For QueryAncestor, Ancestor then says no more.
	Found, Ancestor bool
	Blocks          []BlockNode
	Forks           []Equivocation
	// Next is 0 on the last page.
	Next int
	// These count all that the lace holds.
	Joined, Waiting, Equivocators int
}

// A BlockNode is a block without its content.
type BlockNode struct {
	Hash    string    `json:"block_hash"`
	Author  string    `json:"author"`
	Parents []string  `json:"parents"`
	Time    time.Time `json:"time"`
	AuditID string    `json:"audit_id"`
	Status  string    `json:"status"`
	Tip     bool      `json:"tip"`
	// Equivocator is set if there is proof against its author. Fork is set if the block is one of that proof's two,
	// or in a page of the graph, if it conflicts with another on the page.
	Equivocator bool `json:"equivocator"`
	Fork        bool `json:"fork"`
}
