package stream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"example.com/sluice/events"
)

// A topicKind has the settings that a topic is made with. Those in required are also checked at each start.
type topicKind struct {
	required, preferred map[string]string
}

var (
	// Sluice trims in, work and snapshot topics itself, so the broker must not.
	forever = map[string]string{"retention.ms": "-1", "retention.bytes": "-1", "cleanup.policy": "delete"}
	// Brokers delete whole segments, so short-lived ones make trimming take effect.
	smallSegments = map[string]string{"segment.bytes": "16777216", "segment.ms": "3600000"}

	permanent = topicKind{forever, nil}
	trimmed   = topicKind{forever, smallSegments}
	inbound   = topicKind{with(forever, "message.timestamp.type", "LogAppendTime"), smallSegments}
	outbound  = topicKind{nil, map[string]string{"retention.ms": "604800000"}}
	fleeting  = topicKind{nil, with(smallSegments, "retention.ms", "600000")}
)

func with(settings map[string]string, name, value string) map[string]string {
	settings = maps.Clone(settings)
	settings[name] = value
	return settings
}

// EnsureStream makes a stream's topics if need be, checks them, and returns its partition
// count: the one asked for if the stream is new, and otherwise the one that it has.
func EnsureStream[I, V any](ctx context.Context, l *Log, p *Processor[I, V], partitions int32) (int32, error) {
	if p.Partition == nil {
		partitions = 1
	}
	// The verdict topic is made first, so a work topic without one means that history was deleted.
	existing, err := l.admin.ListTopics(ctx, p.WorkTopic(), p.VerdictTopic())
	if err != nil {
		return 0, fmt.Errorf("list topics: %w", err)
	}
	if existing.Has(p.WorkTopic()) && !existing.Has(p.VerdictTopic()) {
		return 0, fmt.Errorf("%w: %s is there, but %s is gone", ErrDamaged, p.WorkTopic(), p.VerdictTopic())
	}
	counts, err := l.ensure(ctx, permanent, partitions, p.VerdictTopic())
	if err != nil {
		return 0, err
	}
	partitions = counts[p.VerdictTopic()]
	others := []string{p.WorkTopic()}
	if p.SnapshotVersion != "" {
		others = append(others, p.SnapshotTopic())
	}
	counts, err = l.ensure(ctx, trimmed, partitions, others...)
	for topic, count := range counts {
		if count != partitions {
			return 0, fmt.Errorf("%s has %d partitions and %s has %d; a stream's partition count must never change", topic, count, p.VerdictTopic(), partitions)
		}
	}
	return partitions, err
}

// EnsureShared makes the topics that all streams share, and returns the partition count of sluice.ocsf.
func (l *Log) EnsureShared(ctx context.Context, partitions int32) (int32, error) {
	if err := l.checkImported(ctx); err != nil {
		return 0, err
	}
	_, replies := l.ensure(ctx, fleeting, replyPartitions, events.RepliesTopic)
	_, rejected := l.ensure(ctx, outbound, 1, events.RejectedTopic)
	_, checkpoints := l.ensure(ctx, permanent, 1, events.CheckpointsTopic)
	counts, ocsf := l.ensure(ctx, outbound, partitions, events.OCSFTopic)
	return counts[events.OCSFTopic], errors.Join(replies, rejected, checkpoints, ocsf)
}

// EnsureTenants makes tenants' in topics for some streams, and their out topics. An in topic
// starts with one partition, which keeps events in order whatever their producer's partitioner does.
func (l *Log) EnsureTenants(ctx context.Context, streams []string, tenants ...string) error {
	var in, out []string
	for _, tenant := range tenants {
		out = append(out, events.OutTopic(tenant))
		for _, stream := range streams {
			in = append(in, events.InTopic(tenant, stream))
		}
	}
	// Out first, so that whatever can be produced can be answered.
	if _, err := l.ensure(ctx, outbound, 1, out...); err != nil {
		return err
	}
	_, err := l.ensure(ctx, inbound, 1, in...)
	return err
}

// ensure returns the topics' partition counts once the broker knows them all.
func (l *Log) ensure(ctx context.Context, kind topicKind, partitions int32, topics ...string) (map[string]int32, error) {
	for {
		details, err := l.admin.ListTopics(ctx, topics...)
		if err != nil {
			return nil, fmt.Errorf("list topics: %w", err)
		}
		missing := slices.DeleteFunc(slices.Clone(topics), details.Has)
		if len(missing) == 0 {
			counts := map[string]int32{}
			for name, topic := range details {
				counts[name] = int32(len(topic.Partitions))
			}
			return counts, errors.Join(details.Error(), l.checkSettings(ctx, kind.required, topics))
		}
		if err := l.create(ctx, kind, partitions, missing); err != nil {
			return nil, err
		}
	}
}

func (l *Log) create(ctx context.Context, kind topicKind, partitions int32, topics []string) error {
	settings := map[string]*string{}
	for _, some := range []map[string]string{kind.preferred, kind.required} {
		for name, value := range some {
			settings[name] = &value
		}
	}
	const brokersDefault = -1
	responses, err := l.admin.CreateTopics(ctx, partitions, brokersDefault, settings, topics...)
	if err != nil {
		return fmt.Errorf("create topics: %w", err)
	}
	for _, response := range responses {
		if errors.Is(response.Err, kerr.TopicAlreadyExists) {
			return pause(ctx, 50*time.Millisecond) // metadata lags creation
		}
		if response.Err != nil {
			return fmt.Errorf("create topic %s: %w: %s", response.Topic, response.Err, response.ErrMessage)
		}
	}
	return nil
}

func (l *Log) checkSettings(ctx context.Context, required map[string]string, topics []string) error {
	if len(required) == 0 {
		return nil
	}
	described, err := l.admin.DescribeTopicConfigs(ctx, topics...)
	if err != nil {
		return fmt.Errorf("describe topics: %w", err)
	}
	for _, topic := range described {
		if topic.Err != nil {
			return fmt.Errorf("describe topic %s: %w", topic.Name, topic.Err)
		}
		for _, setting := range topic.Configs {
			if want, ok := required[setting.Key]; ok && setting.MaybeValue() != want {
				return fmt.Errorf("topic %s has %s=%s; set it to %s", topic.Name, setting.Key, setting.MaybeValue(), want)
			}
		}
	}
	return nil
}

func (l *Log) describe(ctx context.Context, topic string) (kadm.TopicDetail, error) {
	topics, err := l.admin.ListTopics(ctx, topic)
	if err = errors.Join(err, topics.Error()); err != nil {
		return kadm.TopicDetail{}, fmt.Errorf("describe %s: %w", topic, err)
	}
	return topics[topic], nil
}
