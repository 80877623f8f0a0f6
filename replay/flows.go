package replay

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/actions"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/channels"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/ocsf"
)

// A flow is a stream's processor, with the little that replay can't find out from that.
type flow[I, V any] struct {
	*stream.Processor[I, V]
	// ocsf is how a verdict is shown, and tell adds what that lacks. Either may be nil.
	ocsf func(*V) []ocsf.Record
	tell func(*V, *Event)
	// occurred returns the time of an imported event, or nil.
	occurred func(*V) *time.Time

	// again returns an input as another policy would have admitted it, or nil if the record can't tell.
	again func(a *admit.Admitter, was, now control.Policy, in *I) *I
	// question returns what Gate 2 is asked about a verdict, and whether the verdict waits for that. judged brings the answer.
	question func(*V) (question *events.Question, pending bool)
	judged   func(events.Stamp, string, *events.Judgement) *I
	// follows reports whether an input only moves an earlier one on.
	follows func(*I) bool
	// running reports whether a verdict lets something go on that will have a last verdict of its own.
	running func(*V) bool

	shared shared
}

// anyFlow is a flow without its types.
type anyFlow interface {
	name() string
	code() byte
	topic() string
	decides() bool
	verify(context.Context, *verifier, part) error
	backtest(context.Context, *backtest, part) (*tally, error)
	scan(context.Context, *History, part, func(*sighting) error) error
	read(value []byte) (*sighting, error)
}

var (
	actionFlow = &flow[events.ActionInput, events.ActionVerdict]{
		Processor: stream.Actions, ocsf: ocsf.OfAction, tell: tellAction, again: (*admit.Admitter).ActionAgain, judged: actions.Judged,
		follows: func(in *events.ActionInput) bool { return in.Step != nil },
		occurred: func(v *events.ActionVerdict) *time.Time {
			if v.Input.History {
				return v.Input.OccurredAt
			}
			return nil
		},
		question: func(v *events.ActionVerdict) (*events.Question, bool) {
			if v.Case == nil {
				return nil, false
			}
			return v.Case.Question, v.Case.Awaiting == events.AwaitJudge && v.Input.Step == nil && !v.Retry
		},
	}
	controlFlow    = &flow[events.PolicyChange, events.PolicyVerdict]{Processor: stream.Control, tell: tellPolicy}
	delegationFlow = &flow[events.DelegationInput, events.DelegationVerdict]{
		Processor: stream.Delegations, ocsf: ocsf.OfDelegation, tell: tellHop, again: (*admit.Admitter).HopAgain,
	}

	// flows has each of stream.Chains.
	flows = []anyFlow{
		controlFlow,
		actionFlow,
		&flow[events.MessageInput, events.MessageVerdict]{
			Processor: stream.Messages, ocsf: ocsf.OfMessage, again: (*admit.Admitter).MessageAgain, judged: channels.Judged,
			question: func(v *events.MessageVerdict) (*events.Question, bool) { return v.Question, v.Question != nil },
		},
		&flow[events.DeliveryInput, events.DeliveryVerdict]{Processor: stream.Deliveries, tell: tellDelivery},
		&flow[events.CallInput, events.CallVerdict]{
			Processor: stream.Calls, ocsf: ocsf.OfCall, again: (*admit.Admitter).CallAgain,
			follows: func(in *events.CallInput) bool { return in.Call != "" },
			running: func(v *events.CallVerdict) bool { return v.Ended == nil && v.Rejection == nil },
		},
		delegationFlow,
		&flow[events.BlockInput, events.BlockVerdict]{Processor: stream.Blocks, ocsf: ocsf.OfBlock, again: (*admit.Admitter).BlockAgain},
	}
)

func flowWhere(is func(anyFlow) bool) anyFlow {
	if place := slices.IndexFunc(flows, is); place >= 0 {
		return flows[place]
	}
	return nil
}

func (f *flow[I, V]) name() string  { return f.Name }
func (f *flow[I, V]) code() byte    { return f.Code }
func (f *flow[I, V]) topic() string { return f.VerdictTopic() }

// shared has the places of the fields that many verdicts have, or nil for one that this does not.
type shared struct {
	once            sync.Once
	decision, retry []int
}

func (f *flow[I, V]) fields() *shared {
	f.shared.once.Do(func() {
		decision, _ := reflect.TypeFor[V]().FieldByName("Decision")
		retry, _ := reflect.TypeFor[V]().FieldByName("Retry")
		f.shared.decision, f.shared.retry = decision.Index, retry.Index
	})
	return &f.shared
}

// decides reports whether the stream's records allow and block.
func (f *flow[I, V]) decides() bool { return f.fields().decision != nil }

func (f *flow[I, V]) decision(v *V) *events.Decision {
	return reflect.ValueOf(v).Elem().FieldByIndex(f.fields().decision).Interface().(*events.Decision)
}

func (f *flow[I, V]) isRetry(v *V) bool {
	return f.fields().retry != nil && reflect.ValueOf(v).Elem().FieldByIndex(f.fields().retry).Bool()
}

func (f *flow[I, V]) stampOf(v *V) *events.Stamp {
	_, input, _ := f.Parts(v)
	return f.Stamp(input)
}

// when returns the time by which a Range takes a verdict in.
func (f *flow[I, V]) when(v *V) time.Time {
	if f.occurred != nil {
		if at := f.occurred(v); at != nil {
			return *at
		}
	}
	return f.stampOf(v).Time
}
