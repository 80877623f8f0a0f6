package events

// Blocks is the stream of blocks.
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

// ParseEnvelope reads one from JSON.
func ParseEnvelope(text []byte) (*Envelope, error) {
	event := new(Envelope)
	return event, UnmarshalJSON(text, event)
}

// Results returns what the producer is told.
func (v *BlockVerdict) Results() []*Result { return nil }

// BlockQuery asks a partition's owner about its state. It travels as JSON.
type BlockQuery struct{ Kind string }

// BlockAnswer is the owner's answer. It travels as gob.
type BlockAnswer struct{ Found bool }
