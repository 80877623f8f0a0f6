package stream

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/sluice/events"
)

func TestUnsafeReplicationIsNamed(t *testing.T) {
	for _, c := range []struct {
		kind        topicKind
		name, value string
		copies      int16
		want        string
	}{
		{permanent, minInSync, "1", 3, "2"}, {outbound, minInSync, "1", 5, "2"}, {permanent, minInSync, "2", 1, "1"}, {fleeting, minInSync, "2", 1, "1"},
		{permanent, minInSync, "2", 3, ""}, {permanent, minInSync, "1", 2, ""}, {permanent, minInSync, "1", 1, ""}, {fleeting, minInSync, "1", 3, ""},
		{trimmed, uncleanElection, "true", 2, "false"}, {trimmed, uncleanElection, "true", 1, ""}, {trimmed, uncleanElection, "false", 3, ""},
		{permanent, "cleanup.policy", "compact,delete", 1, "delete"}, {inbound, "retention.bytes", "1073741824", 1, "-1"}, {outbound, "retention.ms", "1000", 1, ""},
	} {
		if got, _ := c.kind.cure(c.name, c.value, c.copies); got != c.want {
			t.Errorf("%s=%s with %d replicas: the cure is %q, want %q", c.name, c.value, c.copies, got, c.want)
		}
	}
}

func TestNoInstallationsRightsCoverAnothersTopics(t *testing.T) {
	prefixes := rapid.StringMatching(`(a|b|sluice|in|[._-]){0,4}`)
	rapid.Check(t, func(t *rapid.T) {
		var one, other events.Prefix
		if one.UnmarshalText([]byte(prefixes.Draw(t, "one"))) != nil || other.UnmarshalText([]byte(prefixes.Draw(t, "other"))) != nil || one == other {
			return
		}
		plan := func(prefix events.Prefix) *Plan {
			return (&Installation{Prefix: prefix, Partitions: 1, ReplicationFactor: 1, Tenants: []string{"a", "sluice"}, Retention: true}).Plan()
		}
		rights := plan(one).ACLs
		for _, topic := range plan(other).Topics {
			if name := other.Strip(topic.Name); !strings.HasPrefix(name, events.TopicStem) || other.Add(name) != topic.Name {
				t.Fatalf("%s does not come back from %s", topic.Name, name)
			}
			for _, acl := range rights {
				if acl.ResourceType == "topic" && strings.HasPrefix(topic.Name, acl.Name) {
					t.Fatalf("%v covers %s", acl, topic.Name)
				}
			}
		}
	})
}
