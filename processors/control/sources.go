package control

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/sluice/events"
)

// Sources are tenants' existing topics, read as actions.
var Sources = &Kind{Name: "source", Prefix: "src_", Limit: 100, Spec: func(r *events.Resource) any { return made(&r.Source) }}

const (
	maxConditions = 16
	// anySource is a label that all have. No topic can have it for a name.
	anySource = "*"
)

func init() {
	register(Sources, func(k *Kind) {
		k.check = checkSource
		k.labels = func(e *Entry) []string { return []string{anySource, e.Source.Topic} }
	})
}

var topicName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{0,248}$`) })

// checkTopic refuses the brokers' own topics, which start with an underscore, and those of any Sluice under any prefix.
func checkTopic(topic string) error {
	switch {
	case !topicName().MatchString(topic):
		return fmt.Errorf("topic %.64q must be up to 249 letters, digits, dots, hyphens and underscores, and start with a letter or a digit", topic)
	case strings.Contains(topic, "sluice."):
		return events.Reject(events.CodeForbidden, `a topic with "sluice." in its name may be Sluice's own, and can't be a source`)
	}
	return nil
}

func checkPermits(topics []string) error {
	for _, topic := range topics {
		if err := checkTopic(strings.TrimSuffix(topic, "*")); err != nil {
			return fmt.Errorf("topics: %w", err)
		}
	}
	return checkNames("topics", topics)
}

// MayRead reports whether the operator lets a tenant read a topic. The default tenant's admins are the operator.
func (p Policy) MayRead(tenant, topic string) bool {
	return tenant == events.DefaultTenant || slices.ContainsFunc(events.Value(p.Tenant(tenant)).Topics, func(permit string) bool {
		prefix, open := strings.CutSuffix(permit, "*")
		return permit == topic || open && strings.HasPrefix(topic, prefix)
	})
}

// ActiveSources yields the sources of all tenants, apart from those that are no longer permitted.
func (p Policy) ActiveSources() iter.Seq[*Entry] { return p.permitted(anySource) }

// SourceOf returns the active source that reads a topic, or nil.
func (p Policy) SourceOf(topic string) *Entry { return first(p.permitted(topic)) }

func (p Policy) permitted(label string) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for entry := range p.labelled(Sources, label) {
			if p.MayRead(entry.Tenant, entry.Source.Topic) && !yield(entry) {
				return
			}
		}
	}
}

func checkSource(policy Policy, change *events.PolicyChange) error {
	source, tenant := change.Resource.Source, change.Stamp.Tenant
	if err := checkTopic(source.Topic); err != nil {
		return err
	}
	if !policy.MayRead(tenant, source.Topic) {
		return events.Reject(events.CodeForbidden, "tenant %s may not read %s; the operator can permit it with sluice tenants update %[1]s --topics %[2]s", tenant, source.Topic)
	}
	// A processor knows a record by its topic and offset, so it would drop a second source's as repeats.
	if other := policy.SourceOf(source.Topic); other != nil && (other.Tenant != tenant || other.ID != change.ID) {
		return events.Reject(events.CodeConflict, "%s has a source already, and a topic can have only one", source.Topic)
	}
	f := &source.Fields
	switch {
	case f.Command == "":
		return errors.New("fields.command is required: the path of a record's command, such as input.command")
	case len(source.Only) > maxConditions || slices.ContainsFunc(source.Only, func(c string) bool { return strings.Index(c, "=") < 1 }):
		return fmt.Errorf("only takes up to %d conditions such as type=tool_call", maxConditions)
	case source.Pipeline != "" && policy.Pipeline(tenant, source.Pipeline) == nil:
		return fmt.Errorf("there is no pipeline %q", events.Clip(source.Pipeline, events.MaxNameBytes))
	}
	paths := slices.DeleteFunc([]string{f.Command, f.EventID, f.Agent, f.Session, f.Cwd, f.Tool, f.Context, f.OccurredAt}, func(path string) bool { return path == "" })
	return cmp.Or(checkNames("fields", paths), checkNames("only", source.Only), checkSizes(sized{"agent", source.Agent, events.MaxNameBytes}))
}
