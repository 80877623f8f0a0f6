package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/sourcegraph/conc"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

// Sources forwards tenants' existing topics to the actions stream, as a Forwarder does their in topics. It only reads them.
type Sources struct {
	Log        *Log
	Partitions int32
	Policies   *Policies
	// Wanted picks the records to be admitted. Admit is as a Forwarder's.
	Wanted func(policy control.Policy, source *control.Entry, value []byte) bool
	Admit  func(policy control.Policy, source *control.Entry, stamp events.Stamp, value []byte) *events.ActionInput
}

// SourceJob names the job that reads a topic. Its place outlasts the source, so one that is made again goes on from there.
func SourceJob(topic string) string { return "source." + topic }

// Run keeps a reader running for each active source, until ctx ends.
func (s *Sources) Run(ctx context.Context) error {
	stops := map[*control.Entry]func(){}
	defer func() {
		for _, stop := range stops {
			stop()
		}
	}()
	for {
		policy := s.Policies.Latest()
		for source, stop := range stops {
			if policy.SourceOf(source.Source.Topic) != source {
				stop()
				delete(stops, source)
			}
		}
		for source := range policy.ActiveSources() {
			if stops[source] == nil && policy.SourceOf(source.Source.Topic) == source {
				stops[source] = s.start(ctx, source)
			}
		}
		if err := s.Policies.await(ctx, func() bool { return s.Policies.Latest().Version > policy.Version }); err != nil {
			return nil //nolint:nilerr // the node is stopping, or the policy's own job has reported the fault
		}
	}
}

func (s *Sources) start(ctx context.Context, source *control.Entry) (stop func()) {
	topic := source.Source.Topic
	f := &Forwarder[events.ActionInput, events.ActionVerdict]{
		Log: s.Log, Processor: Actions, Partitions: s.Partitions, Policies: s.Policies, tenant: source.Tenant,
		Admit: func(policy control.Policy, stamp events.Stamp, value []byte) *events.ActionInput {
			return s.Admit(policy, source, stamp, value)
		},
		// A record with no value only tells a compacted topic to forget its key.
		skip: func(a arrival) bool {
			return a.unreadable == nil && (a.Value == nil || !s.Wanted(s.Policies.Latest(), source, a.value()))
		},
	}
	ctx, cancel := context.WithCancel(ctx)
	var reader conc.WaitGroup
	reader.Go(func() {
		_ = s.Log.keepRunning(ctx, SourceJob(topic), func() error {
			if err := s.Log.placeSource(ctx, source.Source); err != nil {
				return err
			}
			return f.run(ctx, SourceJob(topic), kgo.ConsumeTopics(topic))
		})
	})
	return func() { cancel(); reader.Wait() }
}

// placeSource saves where a source begins, if it has a time for that and its topic has never been read.
func (l *Log) placeSource(ctx context.Context, source *events.Source) error {
	if _, err := l.describe(ctx, source.Topic); err != nil || source.Since == nil {
		return err
	}
	job := SourceJob(source.Topic)
	if committed, err := l.committed(ctx, job); err != nil || len(committed) > 0 {
		return err
	}
	starts, err := l.admin.ListOffsetsAfterMilli(ctx, source.Since.UnixMilli(), source.Topic)
	if _, err := listed(starts, err); err != nil {
		return err
	}
	return l.admin.CommitAllOffsets(ctx, GroupPrefix+job, starts.Offsets())
}

// CheckSource says what keeps a topic from being read, or nothing.
func (l *Log) CheckSource(ctx context.Context, topic string) string {
	switch _, err := l.describe(ctx, topic); {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return fmt.Sprintf("the brokers have no topic %s; it will be read once it is there", topic)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fmt.Sprintf("Sluice's Kafka login needs Describe and Read on topic %s", topic)
	case err != nil:
		return err.Error()
	}
	return ""
}
