package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/gateway"
	"example.com/sluice/internal/judge"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/actions"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/channels"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/ocsf"
	"example.com/sluice/sinks/clickhouse"
)

// Producers wait for results, so those go out at once. OCSF records can wait for a larger batch.
const ocsfInterval = 500 * time.Millisecond

// A wiring is what a node runs for one stream.
type wiring[I, V any] struct {
	processor *stream.Processor[I, V]
	tables    []clickhouse.Table[V]
	ocsf      func(*V) []ocsf.Record // or nil
	// begin is the runner's Begin, for a stream that has pending work.
	begin func(ctx context.Context, door *stream.Door[I, V], state stream.State[I, V], id string)
	// These two are nil for a stream that has no in topics.
	admit   func(control.Policy, events.Stamp, []byte) *I
	results func(*V) []*events.Result
}

// A flow names a started stream's topics and jobs.
type flow struct {
	name, work  string
	hasInTopics bool
	expire      func(ctx context.Context, before time.Time) error
	// followers start once the tenants' topics exist.
	followers []func(context.Context) error
}

func (s *server) startStreams(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := s.checkTopics(ctx); err != nil {
		return err
	}
	if s.ocsfPartitions, err = s.log.EnsureShared(ctx, s.config.Partitions); err != nil {
		return fmt.Errorf("set up the topics on %v: %w", s.brokers, err)
	}
	if s.replies, err = stream.OpenReplies(ctx, s.log); err != nil {
		return err
	}
	s.run(s.replies.Run)
	s.policies = stream.NewPolicies(s.log)
	if err := s.openTrail(ctx); err != nil {
		return err
	}
	vault, err := s.master.vault()
	if err != nil {
		return err
	}
	admitter := &admit.Admitter{Key: s.master.derive("admission"), Vault: vault, Now: time.Now, Writers: s.config.outside.writers()}
	g := &gateway.Gateway{
		Logger: s.config.Logger, Policies: s.policies, Admitter: admitter, Tables: s.writer, Node: s,
		Outbound: s.config.AllowNetwork, Origins: s.config.CORSOrigin, Trail: s.trail, Search: s.newSearch(),
	}
	if g.Proxy, err = s.newProxy(g.Outbound.Client()); err != nil {
		return err
	}
	s.gateway = g
	s.judge = judge.New(&judge.Service{Config: s.config.Judge, Policy: s.policies.Latest, Vault: vault, Mask: admitter.Mask, Logger: s.config.Logger}, g.Outbound)
	s.run(s.judge.Run)

	g.Control, err = startStream(ctx, s, wiring[events.PolicyChange, events.PolicyVerdict]{
		processor: stream.Control, tables: clickhouse.ControlTables(), ocsf: ocsf.OfPolicy,
	})
	if err != nil {
		return err
	}
	s.run(s.policies.Run)
	g.Actions, err = startStream(ctx, s, wiring[events.ActionInput, events.ActionVerdict]{
		processor: stream.Actions, tables: clickhouse.ActionTables(), ocsf: ocsf.OfAction,
		admit: s.admitAction, results: (*events.ActionVerdict).Results, begin: hear[events.ActionVerdict](s, actions.Judged),
	})
	if err != nil {
		return err
	}
	g.Messages, err = startStream(ctx, s, wiring[events.MessageInput, events.MessageVerdict]{
		processor: stream.Messages, tables: clickhouse.MessageTables(), ocsf: ocsf.OfMessage,
		admit: admitter.MessageRecord, results: (*events.MessageVerdict).Results, begin: hear[events.MessageVerdict](s, channels.Judged),
	})
	if err != nil {
		return err
	}
	g.Calls, err = startStream(ctx, s, wiring[events.CallInput, events.CallVerdict]{processor: stream.Calls, tables: clickhouse.CallTables(), ocsf: ocsf.OfCall})
	if err != nil {
		return err
	}
	for _, start := range []func(context.Context) error{s.startDelegations, s.startBlocks, s.startWebhooks} {
		if err := start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// hear passes a case to the judge if it waits for that, and puts the judgement back in the log.
func hear[V, I any](s *server, judged func(events.Stamp, string, *events.Judgement) *I) func(context.Context, *stream.Door[I, V], stream.State[I, V], string) {
	return func(ctx context.Context, door *stream.Door[I, V], state stream.State[I, V], id string) {
		if hearing := state.(interface{ Hearing(string) *events.Hearing }).Hearing(id); hearing != nil {
			s.judge.Hear(ctx, hearing, func(judgement *events.Judgement) {
				_ = door.Put(ctx, judged(s.policies.Stamp(hearing.Tenant), id, judgement)) // the next owner asks again
			})
		}
	}
}

func (s *server) admitAction(policy control.Policy, stamp events.Stamp, value []byte) *events.ActionInput {
	in := s.gateway.Admitter.ActionRecord(policy, stamp, value)
	if !in.Task && in.Delegation == "" {
		return in
	}
	ctx, cancel := context.WithTimeout(context.Background(), gateway.AnswerTimeout)
	defer cancel()
	if err := s.gateway.CheckDelegation(ctx, policy, in); err != nil {
		return s.gateway.Admitter.Refuse(in, value, events.AsRejection(err, events.CodeInternal))
	}
	if in.Task {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = s.gateway.CountTasks(ctx, policy, in, time.Second) // without it, the task's own partition still enforces the quota
	}
	return in
}

func startStream[I, V any](ctx context.Context, s *server, w wiring[I, V]) (*stream.Door[I, V], error) {
	p := w.processor
	partitions, err := stream.EnsureStream(ctx, s.log, p, s.config.Partitions)
	if err != nil {
		return nil, err
	}
	runner := &stream.Runner[I, V]{Log: s.log, Processor: p, Policies: s.policies, Replies: s.replies, SnapshotBytes: s.config.SnapshotBytes}
	runner.Accepted = counting(&s.gateway.Metrics, p.Stream)
	door := stream.NewDoor(s.log, p, partitions, s.replies)
	runner.Begin = func(ctx context.Context, state stream.State[I, V], id string) {
		if w.begin != nil {
			w.begin(ctx, door, state, id)
		}
	}
	if s.config.Roles.decide(p.Name) {
		s.run(runner.Start())
	}
	s.run(door.Run)

	f := flow{name: p.Name, work: p.WorkTopic(), hasInTopics: w.admit != nil}
	follow := func(role string, job func(context.Context) error) {
		f.followers = append(f.followers, s.config.Roles.only(role, job)...)
	}
	publish := func(role, job string, interval time.Duration, render func([]stream.Message, *V) ([]stream.Message, error)) {
		follow(role, func(ctx context.Context) error {
			return stream.Follow(ctx, s.log, p.Stream, stream.Publisher(s.log, job+"."+p.Name, interval, render))
		})
	}
	trimmer := &stream.Trimmer{Log: s.log, Stream: p.Name, WorkTopic: p.WorkTopic(), Path: s.path("trim." + p.Name + ".json")}
	follow(processorsRole, trimmer.Run)
	clickhouse.Declare(s.writer, s.log, p.Stream, w.tables)
	follow(sinksRole, func(ctx context.Context) error { return clickhouse.Run(ctx, s.writer, s.log, p.Stream, w.tables) })
	if w.admit != nil {
		forwarder := &stream.Forwarder[I, V]{Log: s.log, Processor: p, Partitions: partitions, Policies: s.policies, Admit: w.admit}
		follow(processorsRole, forwarder.Run)
		publish(processorsRole, "results", 0, w.resultMessages)
	}
	if w.ocsf != nil {
		publish(sinksRole, "ocsf", ocsfInterval, func(messages []stream.Message, v *V) ([]stream.Message, error) {
			return w.ocsfMessages(messages, v, s.ocsfPartitions)
		})
	}
	f.expire = retainer(s, w)
	s.flows = append(s.flows, f)
	return door, nil
}

func (s *server) startFollowers() {
	jobs := append(s.auditJobs(), s.clusterJobs()...)
	for _, f := range s.flows {
		jobs = append(jobs, f.followers...)
	}
	s.run(jobs...)
	s.started.Store(true)
}

// Sync implements gateway.Node.
func (s *server) Sync(ctx context.Context, tenant string, sql bool, only string) error {
	if sql {
		if err := s.engineServing(ctx); err != nil {
			return err
		}
	}
	for _, f := range s.flows {
		if only != "" && only != f.name {
			continue
		}
		err := s.awaitSources(ctx, tenant, f.name)
		if err == nil && f.hasInTopics {
			err = s.log.Await(ctx, stream.ForwardJob(f.name), events.InTopic(tenant, f.name))
		}
		if err == nil {
			err = s.log.Await(ctx, stream.DecideJob(f.name), f.work)
		}
		if err == nil && sql {
			err = s.writer.CatchUp(ctx, s.log, f.name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Ready implements gateway.Node.
func (s *server) Ready() error {
	if s.broker != nil && s.broker.Err() != nil {
		return s.broker.Err()
	}
	if err := s.log.Ready(); err != nil || s.started.Load() {
		return err
	}
	return errors.New("starting")
}
