package events

import (
	"bytes"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Delegations is the stream of cA2A hops.
var Delegations = Stream[DelegationInput, DelegationVerdict]{
	Name:     "delegations",
	Code:     5,
	Inputs:   NewCodec[DelegationInput]("DelegationInput"),
	Verdicts: NewCodec[DelegationVerdict]("DelegationVerdict"),
	Stamp:    func(in *DelegationInput) *Stamp { return &in.Stamp },
	Parts: func(v *DelegationVerdict) (*Link, *DelegationInput, *Rejection) {
		return &v.Link, &v.Input, v.Rejection
	},
}

// HopCodec is the codec of the stream's in topics.
var HopCodec = NewCodec[Hop]("Hop")

// ParseHop reads a hop from JSON. Without a message member, the text is itself the message. Errors are *Rejection.
func ParseHop(text []byte) (*Hop, error) {
	var in struct {
		Hop
		Message jsontext.Value `json:"message"`
	}
	if err := UnmarshalJSON(text, &in); err != nil {
		return nil, err
	}
	switch in.Message.Kind() {
	case '"':
		_ = json.Unmarshal(in.Message, &in.Hop.Message) // it has been read once already
	case '{':
		in.Hop.Message = string(in.Message)
	default:
		in.Hop.Message = string(bytes.TrimPrefix(text, byteOrderMark))
	}
	return &in.Hop, nil
}

// Evaluated reports whether the verdict is a new decision.
func (v *DelegationVerdict) Evaluated() bool { return v.Decision != nil && !v.Retry }

// Results returns what the producer is told.
func (v *DelegationVerdict) Results() []*Result {
	if v.Input.Stamp.Origin == nil {
		return nil
	}
	result := newResult(Delegations.Name, &v.Input.Stamp, v.Decision, v.Rejection)
	result.Agent = v.Input.Agent
	return []*Result{result}
}

// Root returns the first credential, or the zero value if the chain could not be read.
func (in *DelegationInput) Root() Credential {
	if len(in.Chain) == 0 {
		return Credential{}
	}
	return in.Chain[0]
}

// Leaf is Root for the last.
func (in *DelegationInput) Leaf() Credential {
	if len(in.Chain) == 0 {
		return Credential{}
	}
	return in.Chain[len(in.Chain)-1]
}

// DelegationQuery asks a partition's owner for the allowed hop that Query.ID names.
type DelegationQuery struct{}

// DelegationAnswer has the hop's verdict, encoded. Forgotten means that only the tables can tell.
type DelegationAnswer struct {
	Verdict   []byte
	Forgotten bool
}

// A DelegatedAction is an evaluation or a task that was asked for under a hop.
type DelegatedAction struct {
	AuditID, Delegation, Agent, Command, Verdict, TaskID string
	Time                                                 time.Time
}
