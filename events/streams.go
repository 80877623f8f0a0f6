package events

import "strings"

// Topics that belong to no one stream.
const (
	OCSFTopic        = "sluice.ocsf"
	RejectedTopic    = "sluice.rejected"
	CheckpointsTopic = "sluice.checkpoints"
	RepliesTopic     = "sluice.replies"
)

// VerdictPrefix starts the name of every verdict topic.
const VerdictPrefix = "sluice.verdicts."

// DefaultTenant is the first tenant, whose admins run the installation.
const DefaultTenant = "default"

// A Stream names a pair of work and verdict topics, and the types that they carry.
type Stream[I, V any] struct {
	Name     string
	Code     byte // stands for the stream in record ids
	Inputs   *Codec[I]
	Verdicts *Codec[V]
	// Stamp and Parts reach the fields that every input and every verdict has.
	Stamp func(*I) *Stamp
	Parts func(*V) (*Link, *I, *Rejection)
}

// Actions is the stream of evaluations, tasks and approvals.
var Actions = Stream[ActionInput, ActionVerdict]{
	Name:     "actions",
	Code:     1,
	Inputs:   NewCodec[ActionInput]("ActionInput"),
	Verdicts: NewCodec[ActionVerdict]("ActionVerdict"),
	Stamp:    func(in *ActionInput) *Stamp { return &in.Stamp },
	Parts:    func(v *ActionVerdict) (*Link, *ActionInput, *Rejection) { return &v.Link, &v.Input, v.Rejection },
}

// Messages is the stream of channel messages.
var Messages = Stream[MessageInput, MessageVerdict]{
	Name:     "messages",
	Code:     2,
	Inputs:   NewCodec[MessageInput]("MessageInput"),
	Verdicts: NewCodec[MessageVerdict]("MessageVerdict"),
	Stamp:    func(in *MessageInput) *Stamp { return &in.Stamp },
	Parts:    func(v *MessageVerdict) (*Link, *MessageInput, *Rejection) { return &v.Link, &v.Input, v.Rejection },
}

// Deliveries is the stream of webhooks' queues.
var Deliveries = Stream[DeliveryInput, DeliveryVerdict]{
	Name:     "deliveries",
	Code:     3,
	Inputs:   NewCodec[DeliveryInput]("DeliveryInput"),
	Verdicts: NewCodec[DeliveryVerdict]("DeliveryVerdict"),
	Stamp:    func(in *DeliveryInput) *Stamp { return &in.Stamp },
	Parts:    func(v *DeliveryVerdict) (*Link, *DeliveryInput, *Rejection) { return &v.Link, &v.Input, v.Rejection },
}

// Calls is the stream of A2A calls through the gateway.
var Calls = Stream[CallInput, CallVerdict]{
	Name:     "calls",
	Code:     4,
	Inputs:   NewCodec[CallInput]("CallInput"),
	Verdicts: NewCodec[CallVerdict]("CallVerdict"),
	Stamp:    func(in *CallInput) *Stamp { return &in.Stamp },
	Parts:    func(v *CallVerdict) (*Link, *CallInput, *Rejection) { return &v.Link, &v.Input, v.Rejection },
}

// Control is the stream of policy changes. It has one partition.
var Control = Stream[PolicyChange, PolicyVerdict]{
	Name:     "control",
	Code:     0,
	Inputs:   NewCodec[PolicyChange]("PolicyChange"),
	Verdicts: NewCodec[PolicyVerdict]("PolicyVerdict"),
	Stamp:    func(in *PolicyChange) *Stamp { return &in.Stamp },
	Parts:    func(v *PolicyVerdict) (*Link, *PolicyChange, *Rejection) { return &v.Link, &v.Input, v.Rejection },
}

// Codecs of the topics that outside programs write and read.
var (
	ActionCodec     = NewCodec[Action]("Action")
	ResultCodec     = NewCodec[Result]("Result")
	MessageCodec    = NewCodec[Message]("Message")
	CheckpointCodec = NewCodec[Checkpoint]("Checkpoint")
	RejectedCodec   = NewCodec[Rejected]("Rejected")
)

// WorkTopic holds the stream's admitted inputs. Only Sluice writes it.
func (s Stream[I, V]) WorkTopic() string { return "sluice.work." + s.Name }

// VerdictTopic holds the stream's hash chains, one a partition.
func (s Stream[I, V]) VerdictTopic() string { return VerdictPrefix + s.Name }

// SnapshotTopic holds the latest folded state of each partition.
func (s Stream[I, V]) SnapshotTopic() string { return "sluice.snapshots." + s.Name }

// AuditID returns the id of the record at a place in the chain.
func (s Stream[I, V]) AuditID(at *Link) string {
	return RecordID("evt_", s.Code, at.Partition, at.Seq, at.Salt())
}

// Salt is the part of a record's id that differs between installations.
func (l *Link) Salt() uint32 { return uint32(l.SourceGeneration) }

// Rejected describes a verdict's rejection for sluice.rejected, or returns nil if it has none.
func (s Stream[I, V]) Rejected(v *V) *Rejected {
	link, input, rejection := s.Parts(v)
	if rejection == nil {
		return nil
	}
	stamp := s.Stamp(input)
	r := &Rejected{
		AuditID: s.AuditID(link), Time: stamp.Time, Tenant: stamp.Tenant, EventID: stamp.EventID,
		Topic: s.WorkTopic(), Partition: link.Partition, Offset: link.SourceOffset, Rejection: *rejection,
	}
	if o := stamp.Origin; o != nil {
		r.Topic, r.Partition, r.Offset = o.Topic, o.Partition, o.Offset
	}
	return r
}

const (
	inPrefix  = "sluice.in."
	outPrefix = "sluice.out."
)

// InEvents names the event on the in topics of each stream that has them.
var InEvents = map[string]string{
	Actions.Name: ActionCodec.Name, Messages.Name: MessageCodec.Name, Delegations.Name: HopCodec.Name, Blocks.Name: EnvelopeCodec.Name,
}

// InTopic is where a tenant's producers write a stream's events.
func InTopic(tenant, stream string) string { return inPrefix + tenant + "." + stream }

// OutTopic is where a tenant reads the results of what it produced.
func OutTopic(tenant string) string { return outPrefix + tenant }

// ParseInTopic is the inverse of InTopic.
func ParseInTopic(topic string) (tenant, stream string, ok bool) {
	rest, ok := strings.CutPrefix(topic, inPrefix)
	if !ok {
		return "", "", false
	}
	return strings.Cut(rest, ".")
}
