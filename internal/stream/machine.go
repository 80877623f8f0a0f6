package stream

import (
	"strconv"

	"github.com/sourcegraph/conc/panics"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

// State is one partition's folded state, with the two pure functions of its processor.
type State[I, V any] interface {
	// Decide changes nothing. If the input's stamp holds a rejection, so must the verdict.
	Decide(policy control.Policy, at events.Link, input *I) *V
	Evolve(verdict *V)
}

// A Processor is a stream and the logic that decides it.
type Processor[I, V any] struct {
	events.Stream[I, V]
	New func() State[I, V]
	// RuleVersion reaches the version of the logic that made a verdict.
	RuleVersion func(*V) *string
	// Partition places an input. Without it, the stream has one partition.
	Partition func(input *I, partitions int32) int32
	// Detached, if set, reports whether a verdict shares nothing with the state, so that others may read it as it is.
	Detached func(*V) bool
	// SnapshotVersion is set if the state is a snapshot.State.
	SnapshotVersion string
}

// A Machine is a processor's state with its place in the chain. The live service and replay both
// decide through it. It does no I/O.
type Machine[I, V any] struct {
	processor *Processor[I, V]
	state     State[I, V]
	head      head
}

type head struct {
	Link events.Link
	Hash Hash
	// Forwarded has the last record decided from each partition of each in topic.
	Forwarded map[string]forwarded
}

type forwarded struct{ Generation, Offset int64 }

// NewMachine returns the machine of an empty partition.
func NewMachine[I, V any](p *Processor[I, V], partition int32) *Machine[I, V] {
	return &Machine[I, V]{p, p.New(), head{Link: events.Link{Partition: int(partition)}, Forwarded: map[string]forwarded{}}}
}

// State returns the folded state.
func (m *Machine[I, V]) State() State[I, V] { return m.state }

// Link returns the place in the chain of the next verdict, for an input at an offset of the work topic.
func (m *Machine[I, V]) Link(input *I, generation, offset int64) events.Link {
	stamp, last, prev := m.processor.Stamp(input), &m.head.Link, m.head.Hash
	link := events.Link{
		Partition: last.Partition, Seq: last.Seq + 1, Prev: prev[:], SourceGeneration: generation, SourceOffset: offset,
		Clock: last.Clock, PolicyVersion: max(last.PolicyVersion, stamp.PolicyVersion),
	}
	if stamp.Time.After(link.Clock) {
		link.Clock = stamp.Time
	}
	return link
}

// Decide returns an input's verdict and its encoding. An input that makes the processor panic, or
// whose verdict is too large, is rejected instead: one bad record never stops a partition.
func (m *Machine[I, V]) Decide(policy control.Policy, at events.Link, input *I) (verdict *V, value []byte, err error) {
	if panicked := panics.Try(func() {
		verdict = m.state.Decide(policy, at, input)
		value, err = m.processor.Verdicts.Encode(verdict)
	}); panicked != nil {
		err = events.Reject(events.CodeInternal, "the processor failed: %.200v", panicked.Value)
	}
	if err == nil {
		return verdict, value, nil
	}
	stamp := *m.processor.Stamp(input)
	stamp.Rejection = events.Reject(events.CodeInternal, "no verdict could be made: %v", err)
	verdict = m.state.Decide(policy, at, m.processor.only(stamp))
	value, err = m.processor.Verdicts.Encode(verdict)
	return verdict, value, err
}

// only returns an input that has nothing but a stamp.
func (p *Processor[I, V]) only(stamp events.Stamp) *I {
	input := new(I)
	*p.Stamp(input) = stamp
	return input
}

// Evolve folds the next verdict of the chain.
func (m *Machine[I, V]) Evolve(verdict *V, hash Hash) {
	link, input, _ := m.processor.Parts(verdict)
	m.head.Link, m.head.Hash = *link, hash
	if origin := m.processor.Stamp(input).Origin; origin != nil {
		m.head.Forwarded[originKey(origin)] = forwarded{origin.Generation, origin.Offset}
	}
	m.state.Evolve(verdict)
}

func originKey(origin *events.Origin) string {
	return origin.Topic + "/" + strconv.Itoa(origin.Partition)
}

// due reports whether an input is the next from its in partition: neither one that was
// forwarded before, nor one whose predecessor was lost and will be forwarded again.
func (m *Machine[I, V]) due(input *I) bool {
	origin := m.processor.Stamp(input).Origin
	if origin == nil {
		return true
	}
	last, ok := m.head.Forwarded[originKey(origin)]
	if !ok || last.Generation != origin.Generation {
		last.Offset = -1
	}
	return origin.After <= last.Offset && last.Offset < origin.Offset
}

// resumeAt returns the work topic's first offset that has not been decided.
func (m *Machine[I, V]) resumeAt(generation int64) int64 {
	if last := &m.head.Link; last.Seq > 0 && last.SourceGeneration == generation {
		return last.SourceOffset + 1
	}
	return 0
}
