package stream

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"example.com/sluice/events"
)

// An admin is kadm's client in names without the installation's prefix. A call that names one of Sluice's topics or groups must be here.
type admin struct {
	*kadm.Client
	prefix events.Prefix
}

func (a *admin) names(topics []string) []string {
	names := make([]string, len(topics))
	for i, topic := range topics {
		names[i] = a.prefix.Add(topic)
	}
	return names
}

// renamed returns what is held by topic and partition under other names. Each item repeats its topic, in the field given.
func renamed[M ~map[string]map[int32]T, T any](items M, rename func(string) string, topicOf func(*T) *string) M {
	result := make(M, len(items))
	for topic, partitions := range items {
		name := rename(topic)
		result[name] = make(map[int32]T, len(partitions))
		for partition, item := range partitions {
			*topicOf(&item) = name
			result[name][partition] = item
		}
	}
	return result
}

// ListTopics leaves out those of an installation that has no prefix, if this one has.
func (a *admin) ListTopics(ctx context.Context, topics ...string) (kadm.TopicDetails, error) {
	found, err := a.Client.ListTopics(ctx, a.names(topics)...)
	details := kadm.TopicDetails{}
	for name, detail := range found {
		if detail.Topic = a.prefix.Strip(name); a.prefix.Add(detail.Topic) == name {
			details[detail.Topic] = detail
		}
	}
	return details, err
}

func (a *admin) stripped(list kadm.ListedOffsets, err error) (kadm.ListedOffsets, error) {
	list = renamed(list, a.prefix.Strip, func(o *kadm.ListedOffset) *string { return &o.Topic })
	// A tenant that uses only HTTP needs no topics.
	maps.DeleteFunc(list, func(topic string, partitions map[int32]kadm.ListedOffset) bool {
		_, _, in := events.ParseInTopic(topic)
		return in && errors.Is(partitions[-1].Err, kerr.UnknownTopicOrPartition)
	})
	return list, err
}

func (a *admin) ListStartOffsets(ctx context.Context, topics ...string) (kadm.ListedOffsets, error) {
	return a.stripped(a.Client.ListStartOffsets(ctx, a.names(topics)...))
}

func (a *admin) ListEndOffsets(ctx context.Context, topics ...string) (kadm.ListedOffsets, error) {
	return a.stripped(a.Client.ListEndOffsets(ctx, a.names(topics)...))
}

func (a *admin) ListCommittedOffsets(ctx context.Context, topics ...string) (kadm.ListedOffsets, error) {
	return a.stripped(a.Client.ListCommittedOffsets(ctx, a.names(topics)...))
}

func (a *admin) prefixed(offsets kadm.Offsets) kadm.Offsets {
	return renamed(offsets, a.prefix.Add, func(o *kadm.Offset) *string { return &o.Topic })
}

func (a *admin) DeleteRecords(ctx context.Context, before kadm.Offsets) (kadm.DeleteRecordsResponses, error) {
	return a.Client.DeleteRecords(ctx, a.prefixed(before))
}

func (a *admin) DeleteTopic(ctx context.Context, topic string) (kadm.DeleteTopicResponse, error) {
	return a.Client.DeleteTopic(ctx, a.prefix.Add(topic))
}

func (a *admin) CommitAllOffsets(ctx context.Context, group string, offsets kadm.Offsets) error {
	return a.Client.CommitAllOffsets(ctx, a.prefix.Add(group), a.prefixed(offsets))
}

func (a *admin) FetchOffsets(ctx context.Context, group string) (kadm.OffsetResponses, error) {
	responses, err := a.Client.FetchOffsets(ctx, a.prefix.Add(group))
	return renamed(responses, a.prefix.Strip, func(r *kadm.OffsetResponse) *string { return &r.Topic }), err
}

// inTopics is the pattern of the brokers' names for every tenant's in topic of a stream.
func (l *Log) inTopics(stream string) string {
	return "^" + strings.Replace(regexp.QuoteMeta(l.config.Prefix.Add(events.InTopic("/", stream))), "/", "[^.]+", 1) + "$"
}
