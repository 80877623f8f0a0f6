package control

import (
	"cmp"
	"errors"
	"fmt"

	"example.com/sluice/events"
	"example.com/sluice/processors/guardrails/patterns"
)

// Channels carry signed messages. An entry's secret is its ChannelSecrets, as JSON, encrypted.
var Channels = &Kind{Name: "channel", Prefix: "ch_", Limit: 100_000, Spec: func(r *events.Resource) any { return made(&r.Channel) }}

// ChannelSecrets are what senders sign with. If a channel lists members, the shared secret is not accepted.
type ChannelSecrets struct {
	Shared  string            `json:"secret,omitempty"`
	Members map[string]string `json:"memberSecrets,omitempty"`
}

// What a channel can do with a message that holds a secret.
const (
	SensitiveBlock = "block"
	SensitiveStrip = "strip"
)

// MaxMembers caps a channel's members, and its topics.
const MaxMembers = 1000

// ChannelPatterns are a channel's two sets of patterns.
type ChannelPatterns struct{ Deny, Redact patterns.Set }

func init() {
	register(Channels, func(k *Kind) {
		k.check = checkChannel
		k.quota = func(plan *events.Plan) *int { return plan.MaxChannels }
		k.compile = func(e *Entry) (any, error) { return compileChannel(&e.Channel.Policy) }
	})
}

// PatternsOf returns a channel's patterns.
func PatternsOf(channel *Entry) (ChannelPatterns, error) { return compiledAs[ChannelPatterns](channel) }

func compileChannel(policy *events.ChannelPolicy) (compiled ChannelPatterns, err error) {
	if compiled.Deny, err = patterns.Compile(policy.DenylistPatterns); err != nil {
		return compiled, fmt.Errorf("denylistPatterns: %w", err)
	}
	if compiled.Redact, err = patterns.Compile(policy.RedactPatterns); err != nil {
		return compiled, fmt.Errorf("redactPatterns: %w", err)
	}
	return compiled, nil
}

func checkChannel(policy Policy, change *events.PolicyChange) error {
	channel := change.Resource.Channel
	rules := &channel.Policy
	if size := rules.MaxMessageSize; size != nil && (*size < 1 || *size > events.MaxPayloadBytes) {
		return fmt.Errorf("maxMessageSize must be from 1 to %d", events.MaxPayloadBytes)
	}
	if rules.OnSensitive != "" && rules.OnSensitive != SensitiveBlock && rules.OnSensitive != SensitiveStrip {
		return errors.New("onSensitive must be block or strip")
	}
	_, err := compileChannel(rules)
	return cmp.Or(
		checkTitle(channel.Name, channel.Description), checkNames("members", channel.Members), checkNames("allowedTopics", rules.AllowedTopics),
		err, checkGate2(policy, change.Stamp.Tenant, rules.GroundRules != "", rules.Judge, rules.GroundRules),
	)
}

func checkNames(field string, names []string) error {
	if len(names) > MaxMembers {
		return fmt.Errorf("%s can have %d names", field, MaxMembers)
	}
	for _, name := range names {
		if name == "" || len(name) > events.MaxNameBytes {
			return fmt.Errorf("each of %s must be 1 to %d bytes", field, events.MaxNameBytes)
		}
	}
	return nil
}

// SecretLabel ties an encrypted secret to its resource, so that it can't be copied to another.
func SecretLabel(tenant, id string) []byte { return []byte(tenant + "/" + id) }
