// Package webhook tells receivers of events. A Watermill router turns verdicts into deliveries on
// their own stream, where each webhook has a queue that survives restarts, and a Dispatcher works those queues off.
package webhook

import (
	"context"
	"log/slog"
	"strconv"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/notices"
)

const (
	jobName = "webhooks"
	// routeInterval is the least time between batches of verdicts.
	routeInterval = 50 * time.Millisecond
	// maxAge keeps a job whose position has been lost from sending all of history again.
	maxAge = 24 * time.Hour
)

// Job names the job that routes a topic.
func Job(topic string) string { return jobName + "." + topic }

// A Router queues a delivery for each event that a webhook wants.
type Router struct {
	Log      *stream.Log
	Policies *stream.Policies
	// Partitions is how many the deliveries stream has.
	Partitions int32
	Logger     *slog.Logger

	pubSub *stream.PubSub
	router *message.Router
}

// Run routes until ctx ends.
func (r *Router) Run(ctx context.Context) (err error) {
	if r.pubSub, err = stream.NewPubSub(r.Log, jobName); err != nil {
		return err
	}
	defer r.pubSub.Close()
	logger := watermill.NewSlogLoggerWithLevelMapping(r.Logger, map[slog.Level]slog.Level{slog.LevelInfo: slog.LevelDebug})
	if r.router, err = message.NewRouter(message.RouterConfig{CloseTimeout: time.Second}, logger); err != nil {
		return err
	}
	r.router.AddMiddleware(middleware.Recoverer)
	route(r, events.Actions, notices.OfAction)
	route(r, events.Messages, notices.OfMessage)
	route(r, events.Calls, notices.OfCall)
	route(r, events.Delegations, notices.OfDelegation)
	route(r, events.Blocks, notices.OfBlock)
	route(r, events.Control, notices.OfPolicy)
	r.router.AddHandler("checkpoints", events.CheckpointsTopic, r.pubSub, events.Deliveries.WorkTopic(), r.pubSub, r.ofCheckpoint)
	return r.router.Run(ctx)
}

func route[I, V any](r *Router, s events.Stream[I, V], notify func(control.Policy, *V) []*events.DeliveryInput) {
	stream.ReadVerdicts(r.pubSub, s, routeInterval, maxAge, func(v *V) bool {
		link, input, _ := s.Parts(v)
		latest := r.Policies.Latest()
		return latest.Version < link.PolicyVersion || latest.HasWebhooks(s.Stamp(input).Tenant)
	})
	r.router.AddHandler(s.Name, s.VerdictTopic(), r.pubSub, events.Deliveries.WorkTopic(), r.pubSub, func(m *message.Message) ([]*message.Message, error) {
		verdict := stream.VerdictOf[V](m)
		link, _, _ := s.Parts(verdict)
		policy, err := r.Policies.At(m.Context(), link.PolicyVersion)
		if err != nil {
			return nil, err
		}
		inputs, subject := notify(policy, verdict), s.SubjectStamp(verdict)
		for _, input := range inputs {
			input.Stamp.Traceparent, input.Stamp.Tracestate = subject.Traceparent, subject.Tracestate
		}
		return r.messages(inputs)
	})
}

func (r *Router) ofCheckpoint(m *message.Message) ([]*message.Message, error) {
	record, signed, err := events.DecodeCheckpoint(m.Payload)
	if err != nil || time.Since(signed.Time) > maxAge {
		return nil, nil //nolint:nilerr // trying again would not mend it, and sluice verify log names it
	}
	policy, err := r.Policies.At(m.Context(), record.PolicyVersion)
	if err != nil {
		return nil, err
	}
	return r.messages(notices.OfCheckpoint(policy, signed.Origin(), signed.Size, signed.Time, record.Note))
}

func (r *Router) messages(inputs []*events.DeliveryInput) (messages []*message.Message, err error) {
	for _, input := range inputs {
		value, err := events.Deliveries.Inputs.Encode(input)
		if err != nil {
			return nil, err
		}
		m := message.NewMessage(input.ID, value)
		m.Metadata.Set(stream.PartitionKey, strconv.Itoa(int(stream.Deliveries.Partition(input, r.Partitions))))
		messages = append(messages, m)
	}
	return messages, nil
}
