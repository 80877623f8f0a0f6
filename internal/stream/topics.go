package stream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"example.com/sluice/events"
)

// A topicKind has the settings that a topic is made with. Those in required are also checked at each start.
type topicKind struct {
	required, preferred map[string]string
	// expendable is set if no promise is broken by the loss of a record.
	expendable bool
}

var (
	// Sluice trims in, work and snapshot topics itself, so the broker must not.
	forever = map[string]string{"retention.ms": "-1", "retention.bytes": "-1", "cleanup.policy": "delete"}
	// Brokers delete whole segments, so short-lived ones make trimming take effect.
	smallSegments = map[string]string{"segment.bytes": "16777216", "segment.ms": "3600000"}

	permanent = topicKind{required: forever}
	trimmed   = topicKind{required: forever, preferred: smallSegments}
	inbound   = topicKind{required: with(forever, "message.timestamp.type", "LogAppendTime"), preferred: smallSegments}
	outbound  = topicKind{preferred: map[string]string{"retention.ms": "604800000"}}
	fleeting  = topicKind{preferred: with(smallSegments, "retention.ms", "600000"), expendable: true}
)

const (
	// DefaultReplicationFactor lets one broker be down while each write is still on two.
	DefaultReplicationFactor = 3

	minInSync       = "min.insync.replicas"
	uncleanElection = "unclean.leader.election.enable"
)

// ErrNoTopic is wrapped by the error for a topic that the brokers' operator has yet to make.
var ErrNoTopic = errors.New("missing, and Sluice may not create topics; sluice topics plan prints the commands that do, and the ACLs that let Sluice see them")

func inSync(copies int16) int { return int(min(2, max(1, copies-1))) }

// settings are those of a new topic with so many replicas.
func (k topicKind) settings(copies int16) map[string]string {
	settings := map[string]string{}
	if copies > 1 {
		settings[minInSync], settings[uncleanElection] = strconv.Itoa(inSync(copies)), "false"
	}
	maps.Copy(settings, k.preferred)
	maps.Copy(settings, k.required)
	return settings
}

// replicationFactor is what new topics get, and the least that others may have.
func (l *Log) replicationFactor(ctx context.Context) (int16, error) {
	if l.config.ReplicationFactor > 0 {
		return l.config.ReplicationFactor, nil
	}
	cluster, err := l.admin.BrokerMetadata(ctx)
	if err != nil {
		return 0, fmt.Errorf("list the brokers: %w", err)
	}
	return int16(min(len(cluster.Brokers), DefaultReplicationFactor)), nil
}

func with(settings map[string]string, name, value string) map[string]string {
	settings = maps.Clone(settings)
	settings[name] = value
	return settings
}

// EnsureStream makes a stream's topics if need be, checks them, and returns its partition
// count: the one asked for if the stream is new, and otherwise the one that it has.
func EnsureStream[I, V any](ctx context.Context, l *Log, p *Processor[I, V], partitions int32) (int32, error) {
	topics := wantedBy(p, partitions)
	// The verdict topic is made first, so a work topic without one means that history was deleted.
	existing, err := l.admin.ListTopics(ctx, p.WorkTopic(), p.VerdictTopic())
	if err != nil {
		return 0, fmt.Errorf("list topics: %w", err)
	}
	if existing.Has(p.WorkTopic()) && !existing.Has(p.VerdictTopic()) {
		return 0, fmt.Errorf("%w: %s is there, but %s is gone", ErrDamaged, p.WorkTopic(), p.VerdictTopic())
	}
	counts, err := l.ensure(ctx, permanent, topics[0].partitions, p.VerdictTopic())
	if err != nil {
		return 0, err
	}
	partitions = counts[p.VerdictTopic()]
	var others []string
	for _, topic := range topics[1:] {
		others = append(others, topic.name)
	}
	counts, err = l.ensure(ctx, trimmed, partitions, others...)
	for topic, count := range counts {
		if count != partitions {
			return 0, fmt.Errorf("%s has %d partitions and %s has %d; a stream's partition count must never change", topic, count, p.VerdictTopic(), partitions)
		}
	}
	note, _ := json.Marshal(width{int(partitions)}) // a number can be encoded
	l.widths.Store(p.WorkTopic(), string(note))
	return partitions, err
}

// EnsureShared makes the topics that all streams share, and returns the partition count of sluice.ocsf.
func (l *Log) EnsureShared(ctx context.Context, partitions int32) (int32, error) {
	if err := l.checkImported(ctx); err != nil {
		return 0, err
	}
	for _, topic := range sharedTopics(partitions) {
		counts, err := l.ensure(ctx, topic.kind, topic.partitions, topic.name)
		if err != nil {
			return 0, err
		}
		if topic.name == events.OCSFTopic {
			partitions = counts[topic.name]
		}
	}
	return partitions, nil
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
	for made := 0; ; {
		details, err := l.admin.ListTopics(ctx, topics...)
		if err != nil {
			return nil, fmt.Errorf("list topics: %w", err)
		}
		missing := slices.DeleteFunc(slices.Clone(topics), details.Has)
		if len(missing) == 0 {
			f, counts, kinds := findings{}, map[string]int32{}, map[string]topicKind{}
			for name, topic := range details {
				counts[name], kinds[name] = int32(len(topic.Partitions)), kind
			}
			// Each broker learns of a new topic in its own time.
			if err := l.inspect(ctx, f, details, kinds); !kerr.IsRetriable(err) {
				return counts, cmp.Or(err, f.err(l.config.Prefix))
			}
		} else if err := l.create(ctx, kind, partitions, missing); err != nil {
			return nil, err
		} else if made++; made == 1 {
			continue
		}
		if err := pause(ctx, 50*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

func (l *Log) create(ctx context.Context, kind topicKind, partitions int32, topics []string) error {
	names := l.admin.names(topics)
	forbidden := fmt.Errorf("%s: %w", strings.Join(names, ", "), ErrNoTopic)
	if l.config.NoCreate {
		return forbidden
	}
	copies, err := l.replicationFactor(ctx)
	if err != nil {
		return err
	}
	settings := map[string]*string{}
	for name, value := range kind.settings(copies) {
		settings[name] = &value
	}
	responses, err := l.admin.CreateTopics(ctx, partitions, copies, settings, names...)
	if err != nil {
		return fmt.Errorf("create topics: %w", err)
	}
	for _, response := range responses {
		switch {
		case isDenied(response.Err):
			return forbidden
		case response.Err != nil && !errors.Is(response.Err, kerr.TopicAlreadyExists):
			return fmt.Errorf("create topic %s: %w: %s", response.Topic, response.Err, response.ErrMessage)
		}
	}
	return nil
}

// forbidden returns those of some missing topics that Sluice may not create.
func (l *Log) forbidden(ctx context.Context, missing []string) ([]string, error) {
	if l.config.NoCreate || len(missing) == 0 {
		return missing, nil
	}
	const brokersDefault = -1
	responses, err := l.admin.ValidateCreateTopics(ctx, 1, brokersDefault, nil, l.admin.names(missing)...)
	if err != nil {
		return nil, fmt.Errorf("ask whether topics can be created: %w", err)
	}
	return slices.DeleteFunc(missing, func(topic string) bool { return !isDenied(responses[l.config.Prefix.Add(topic)].Err) }), nil
}

func isDenied(err error) bool {
	return errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.ClusterAuthorizationFailed)
}

func (l *Log) describe(ctx context.Context, topic string) (kadm.TopicDetail, error) {
	topics, err := l.admin.ListTopics(ctx, topic)
	if err = errors.Join(err, topics.Error()); err != nil {
		return kadm.TopicDetail{}, fmt.Errorf("describe %s: %w", topic, err)
	}
	return topics[topic], nil
}
