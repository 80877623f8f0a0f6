package events

// Delegations is the stream of delegations.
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

// ParseHop reads one from JSON.
func ParseHop(text []byte) (*Hop, error) {
	event := new(Hop)
	return event, UnmarshalJSON(text, event)
}

// Results returns what the producer is told.
func (v *DelegationVerdict) Results() []*Result { return nil }

// DelegationQuery asks a partition's owner about its state. It travels as JSON.
type DelegationQuery struct{ Kind string }

// DelegationAnswer is the owner's answer. It travels as gob.
type DelegationAnswer struct{ Found bool }
