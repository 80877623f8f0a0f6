package stream

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/events"
)

// A wanted topic is one that an installation needs.
type wanted struct {
	name       string
	kind       topicKind
	partitions int32
}

func wantedBy[I, V any](p *Processor[I, V], partitions int32) []wanted {
	if p.Partition == nil {
		partitions = 1
	}
	topics := []wanted{{p.VerdictTopic(), permanent, partitions}, {p.WorkTopic(), trimmed, partitions}}
	if p.SnapshotVersion != "" {
		topics = append(topics, wanted{p.SnapshotTopic(), trimmed, partitions})
	}
	return topics
}

// streamTopics has each stream's verdict topic, its work topic, and any others that must have their partition count.
func streamTopics(partitions int32) [][]wanted {
	return [][]wanted{
		wantedBy(Control, partitions), wantedBy(Actions, partitions), wantedBy(Messages, partitions), wantedBy(Calls, partitions),
		wantedBy(Delegations, partitions), wantedBy(Blocks, partitions), wantedBy(Deliveries, partitions),
	}
}

func sharedTopics(partitions int32) []wanted {
	return []wanted{
		{events.RepliesTopic, fleeting, replyPartitions}, {events.RejectedTopic, outbound, 1},
		{events.CheckpointsTopic, permanent, 1}, {events.OCSFTopic, outbound, partitions},
	}
}

// tenantTopics has the out topic first, so that whatever can be produced can be answered.
func tenantTopics(tenant string) []wanted {
	topics := []wanted{{events.OutTopic(tenant), outbound, 1}}
	for _, stream := range slices.Sorted(maps.Keys(events.InEvents)) {
		topics = append(topics, wanted{events.InTopic(tenant, stream), inbound, 1})
	}
	return topics
}

func streamOf(topics []wanted) string {
	return strings.TrimPrefix(topics[0].name, events.VerdictPrefix)
}

// baseOf is the topic that retention adds to a stream.
func baseOf(topics []wanted) wanted {
	return wanted{BaseTopic(streamOf(topics)), trimmed, topics[0].partitions}
}

// A Plan is what to make on brokers where Sluice may create nothing.
type Plan struct {
	Topics []PlannedTopic `json:"topics"`
	ACLs   []PlannedACL   `json:"acls"`
}

// A PlannedTopic has its name on the brokers.
type PlannedTopic struct {
	Name              string            `json:"name"`
	Partitions        int32             `json:"partitions"`
	ReplicationFactor int16             `json:"replicationFactor"`
	Config            map[string]string `json:"config"`
}

// A PlannedACL allows operations from any host. Its words are those of kafka-acls.sh.
type PlannedACL struct {
	Principal    string   `json:"principal"`
	ResourceType string   `json:"resourceType"`
	PatternType  string   `json:"patternType"`
	Name         string   `json:"name"`
	Operations   []string `json:"operations"`
}

// An Installation is what a Plan depends on. In TenantPrincipal, {tenant} stands for a tenant's id.
type Installation struct {
	Prefix                                       events.Prefix
	Partitions                                   int32
	ReplicationFactor                            int16
	Tenants                                      []string
	Retention                                    bool
	Principal, TenantPrincipal, AuditorPrincipal string
}

// Plan returns the topics and ACLs that the installation needs.
func (i *Installation) Plan() *Plan {
	plan, topics := &Plan{}, sharedTopics(i.Partitions)
	for _, stream := range streamTopics(i.Partitions) {
		if topics = append(topics, stream...); i.Retention && streamOf(stream) != events.Control.Name {
			topics = append(topics, baseOf(stream))
		}
	}
	// Only a stem ends in a dot.
	allow := func(principal, resource, operations string, names ...string) {
		for _, name := range names {
			pattern := "literal"
			if strings.HasSuffix(name, ".") {
				pattern = "prefixed"
			}
			plan.ACLs = append(plan.ACLs, PlannedACL{principal, resource, pattern, string(i.Prefix) + name, strings.Fields(operations)})
		}
	}
	allow(i.Principal, "topic", "Read Write DescribeConfigs", events.TopicStem)
	// Kafka has one right for trimming a topic and for deleting it.
	allow(i.Principal, "topic", "Delete", events.TopicStem+"in.", events.TopicStem+"work.", events.TopicStem+"snapshots.")
	if i.Retention {
		allow(i.Principal, "topic", "Delete", events.VerdictPrefix, BaseTopic(""))
	}
	allow(i.Principal, "group", "Read", GroupPrefix)
	allow(i.AuditorPrincipal, "topic", "Read", events.VerdictPrefix, BaseTopic(""), events.CheckpointsTopic, events.OCSFTopic, events.RejectedTopic)
	allow(i.AuditorPrincipal, "group", "Read", "sluice-auditor.")
	for _, tenant := range i.Tenants {
		topics = append(topics, tenantTopics(tenant)...)
		principal := strings.ReplaceAll(i.TenantPrincipal, "{tenant}", tenant)
		allow(principal, "topic", "Write", events.InTopic(tenant, ""))
		allow(principal, "topic", "Read", events.OutTopic(tenant))
		allow(principal, "group", "Read", events.TopicStem+tenant+".")
	}
	for _, topic := range topics {
		plan.Topics = append(plan.Topics, PlannedTopic{i.Prefix.Add(topic.name), topic.partitions, i.ReplicationFactor, topic.kind.settings(i.ReplicationFactor)})
	}
	return plan
}

// Script returns the plan as a shell script for Kafka's own tools. It is safe to run again.
func (p *Plan) Script() string {
	var script strings.Builder
	script.WriteString("#!/bin/sh\n# With Kafka's bin folder on PATH: sh THIS-FILE --bootstrap-server HOST:PORT [--command-config admin.properties]\nset -e\n\n")
	for _, topic := range p.Topics {
		fmt.Fprintf(&script, `kafka-topics.sh "$@" --create --if-not-exists --topic %s --partitions %d --replication-factor %d`, topic.Name, topic.Partitions, topic.ReplicationFactor)
		for _, name := range slices.Sorted(maps.Keys(topic.Config)) {
			fmt.Fprintf(&script, " --config %s=%s", name, topic.Config[name])
		}
		script.WriteString("\n")
	}
	script.WriteString("\n")
	for _, acl := range p.ACLs {
		fmt.Fprintf(&script, `kafka-acls.sh "$@" --add --allow-principal '%s' --resource-pattern-type %s --%s %s --operation %s`+"\n",
			strings.ReplaceAll(acl.Principal, "'", `'\''`), acl.PatternType, acl.ResourceType, acl.Name, strings.Join(acl.Operations, " --operation "))
	}
	return script.String()
}
