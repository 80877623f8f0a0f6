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

// batchBytes is the largest batch that Sluice writes: franz-go's default, which is just under Kafka's.
const batchBytes = 1_000_012

// findings are what is wrong with some topics: for each problem and its cure, the topics that have it.
type findings map[string][]string

func (f findings) add(topic, format string, arguments ...any) {
	problem := fmt.Sprintf(format, arguments...)
	f[problem] = append(f[problem], topic)
}

func (f findings) err(prefix events.Prefix) error {
	if len(f) == 0 {
		return nil
	}
	var text strings.Builder
	for i, problem := range slices.Sorted(maps.Keys(f)) {
		topics := slices.Sorted(slices.Values(f[problem]))
		for n, topic := range topics {
			topics[n] = prefix.Add(topic)
		}
		fmt.Fprintf(&text, " (%d) %s: %s.", i+1, strings.Join(topics, ", "), problem)
	}
	return errors.New("some topics are not as Sluice needs them." + text.String())
}

// CheckTopics returns one error that names all that is wrong with the installation's topics, before any is made or written.
func (l *Log) CheckTopics(ctx context.Context, partitions int32) error {
	for {
		// Another node may be making them.
		if err := l.checkTopics(ctx, partitions); !kerr.IsRetriable(err) || pause(ctx, 100*time.Millisecond) != nil {
			return err
		}
	}
}

func (l *Log) checkTopics(ctx context.Context, partitions int32) error {
	existing, err := l.admin.ListTopics(ctx)
	if err != nil {
		return fmt.Errorf("list topics: %w", err)
	}
	f := findings{}
	needed := append(sharedTopics(partitions), tenantTopics(events.DefaultTenant)...)
	var optional []wanted
	for _, topics := range streamTopics(partitions) {
		needed, optional = append(needed, topics...), append(optional, baseOf(topics))
		if err := l.inspectCounts(ctx, f, existing, topics); err != nil {
			return err
		}
	}
	others := map[string]bool{events.DefaultTenant: true}
	for name := range existing {
		if tenant, _, ok := events.ParseInTopic(name); ok && !others[tenant] {
			topics := tenantTopics(tenant)
			others[tenant], needed, optional = true, append(needed, topics[0]), append(optional, topics[1:]...)
		}
	}
	if have := len(existing[events.RepliesTopic].Partitions); have > 0 && have < replyPartitions {
		f.add(events.RepliesTopic, "%d partitions, and %d are needed; add them with kafka-topics.sh --alter", have, replyPartitions)
	}
	kinds := map[string]topicKind{}
	for _, topic := range slices.Concat(needed, optional) {
		if existing.Has(topic.name) {
			kinds[topic.name] = topic.kind
		}
	}
	if err := l.inspect(ctx, f, existing, kinds); err != nil {
		return err
	}
	var missing []string
	for _, topic := range needed {
		if !existing.Has(topic.name) {
			missing = append(missing, topic.name)
		}
	}
	forbidden, err := l.forbidden(ctx, missing)
	if err != nil {
		return err
	}
	for _, topic := range forbidden {
		f.add(topic, "%v", ErrNoTopic)
	}
	return f.err(l.config.Prefix)
}

// A width is the note on a work topic's commits. It shows if partitions have been added since to all of a stream's topics.
type width struct {
	Partitions int `json:"partitions"`
}

func (l *Log) inspectCounts(ctx context.Context, f findings, existing kadm.TopicDetails, topics []wanted) error {
	verdicts, work := topics[0].name, topics[1].name
	count := len(existing[verdicts].Partitions)
	if count == 0 {
		return nil
	}
	if streamOf(topics) == events.Control.Name && count > 1 {
		f.add(verdicts, "%d partitions, but policy changes have one order; make it with 1", count)
		count = 1
	}
	for _, topic := range append(topics[1:], baseOf(topics)) {
		if have := len(existing[topic.name].Partitions); have > 0 && have != count {
			f.add(topic.name, "%d partitions, but %s needs %d; a stream's partition count must never change", have, l.config.Prefix.Add(verdicts), count)
		}
	}
	if !existing.Has(work) {
		return nil
	}
	commits, err := l.commits(ctx, DecideJob(streamOf(topics)))
	for _, commit := range commits[work] {
		var was width
		if json.Unmarshal([]byte(commit.Metadata), &was) == nil && was.Partitions > 0 && was.Partitions != count {
			f.add(verdicts, "%d partitions, but there were %d; a stream's partition count must never change, since each agent's history is in one", count, was.Partitions)
			break
		}
	}
	return err
}

// inspect finds what is wrong with the replication and settings of topics that exist.
func (l *Log) inspect(ctx context.Context, f findings, details kadm.TopicDetails, kinds map[string]topicKind) error {
	if len(kinds) == 0 {
		return nil
	}
	least, err := l.replicationFactor(ctx)
	if err != nil {
		return err
	}
	described, err := l.admin.DescribeTopicConfigs(ctx, l.admin.names(slices.Collect(maps.Keys(kinds)))...)
	if err != nil {
		return fmt.Errorf("read the topics' settings, which takes the DescribeConfigs right: %w", err)
	}
	for _, topic := range described {
		name := l.config.Prefix.Strip(topic.Name)
		if err := cmp.Or(topic.Err, details[name].Err); err != nil {
			return fmt.Errorf("describe topic %s: %w", topic.Name, err)
		}
		kind, copies := kinds[name], int16(0)
		for _, partition := range details[name].Partitions {
			if n := int16(len(partition.Replicas)); copies == 0 || n < copies {
				copies = n
			}
		}
		if copies < least && !kind.expendable {
			f.add(name, "replication factor %d, under %d; add replicas with kafka-reassign-partitions.sh, or accept it with --replication-factor %[1]d", copies, least)
		}
		for _, setting := range topic.Configs {
			if want, why := kind.cure(setting.Key, setting.MaybeValue(), copies); why != "" {
				f.add(name, "%s=%s, %s; set it to %s with kafka-configs.sh --alter", setting.Key, setting.MaybeValue(), why, want)
			}
		}
	}
	return nil
}

// cure returns the value that a setting should have and why, or nothing if it will do.
func (k topicKind) cure(name, value string, copies int16) (want, why string) {
	number, err := strconv.Atoi(value)
	switch want, required := k.required[name]; {
	case required && value != want && want == "LogAppendTime":
		return want, "which lets a producer choose its events' times"
	case required && value != want:
		return want, "which lets the brokers remove records that Sluice needs"
	case name == "max.message.bytes" && err == nil && number < batchBytes:
		return "1048588", "which is less than a batch of Sluice's records"
	case name == minInSync && err == nil && number > int(copies):
		return strconv.Itoa(inSync(copies)), "which is more than there are replicas"
	case k.expendable:
	case name == minInSync && err == nil && number < inSync(copies):
		return strconv.Itoa(inSync(copies)), "which lets a write be confirmed by one broker alone"
	case name == uncleanElection && value == "true" && copies > 1:
		return "false", "which lets a replica that lacks confirmed records lead"
	}
	return "", ""
}
