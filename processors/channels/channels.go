// Package channels is the processor of the messages stream: it decides which messages a channel delivers.
package channels

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/firewall"
)

// The rules of a channel's own objections.
const (
	RuleSignature = "signature"
	RuleRepeat    = "repeated-envelope"
	RuleSize      = "message-size"
	RuleTopic     = "topic"
	RuleSensitive = "sensitive-data"
)

// Decide returns the verdict on an input. It changes nothing.
func (s *State) Decide(policy control.Policy, at events.Link, in *events.MessageInput) *events.MessageVerdict {
	v := &events.MessageVerdict{Link: at, Input: *in, RuleVersion: firewall.Version, Rejection: in.Stamp.Rejection}
	switch first := s.retries.Find(&in.Stamp, in.Channel, at.Clock); {
	case v.Rejection != nil:
	case in.Judgement != nil:
		s.judged(policy, v)
	case first != nil:
		if v.Rejection = first.Conflict(&in.Stamp, in.EnvelopeHash); v.Rejection == nil && in.SignatureFault == "" {
			s.repeat(v, first.AuditID(events.Messages.Code, at.Partition), first.Decision, first.Pending)
		} else if v.Rejection == nil {
			v.Rejection = events.Reject(events.CodeForbidden, "HMAC verification failed: %s", in.SignatureFault)
		}
	default:
		s.evaluate(policy, v)
	}
	if v.Evaluated() && v.Decision.Allowed() {
		v.Number = s.channels[keyOf(v.Message())].Delivered + 1
	}
	return v
}

func (s *State) repeat(v *events.MessageVerdict, id string, first *events.Decision, pending bool) {
	v.Retry = true
	if pending {
		v.Pending = id
		return
	}
	v.Decision = cmp.Or(first, &events.Decision{AuditID: id, Verdict: events.Allow})
}

func (s *State) evaluate(policy control.Policy, v *events.MessageVerdict) {
	in, tenant := &v.Input, v.Input.Stamp.Tenant
	channel := policy.Get(control.Channels, tenant, in.Channel)
	if channel == nil {
		v.Rejection = control.NotFound(control.Channels, in.Channel)
		return
	}
	if s.envelopes.counts[tenant] >= maxEnvelopes {
		v.Rejection = events.Reject(events.CodeLimit, "too many messages have been sent in the last %v", envelopeMemory)
		return
	}
	rules := &channel.Channel.Policy
	decision := &events.Decision{AuditID: events.Messages.AuditID(&v.Link)}
	decision.Raise(s.objections(policy, rules, in)...)
	v.Decision = decision
	if rules.GroundRules == "" || !decision.Allowed() {
		return
	}
	if failure := policy.Unjudged(tenant, s.hearings.Used(tenant)); failure != nil {
		decision.Judged(failure, in.Content, "")
		return
	}
	v.Decision, v.Pending = nil, decision.AuditID
	v.Question = &events.Question{Judge: rules.Judge, Rules: rules.GroundRules}
	v.Deadline = new(policy.JudgeDeadline(tenant, v.Question, v.Link.Clock))
}

func (s *State) objections(policy control.Policy, rules *events.ChannelPolicy, in *events.MessageInput) (objections []events.Objection) {
	object := func(rule, matched, safer, format string, args ...any) {
		objections = append(objections, events.Objection{Rule: rule, Verdict: events.Block, Matched: matched, Reason: fmt.Sprintf(format, args...), Safer: safer})
	}
	if in.SignatureFault != "" {
		object(RuleSignature, in.From, "Sign ts, a colon and the payload with the sender's secret, and send it at once.", "%s", in.SignatureFault)
		return objections
	}
	if s.envelopes.seen[in.EnvelopeHash] {
		object(RuleRepeat, in.From, "Sign each message afresh, or give a retry the same event id.", "Envelope already used")
		return objections
	}
	if frozen := policy.Frozen(in.Stamp.Tenant, in.From); frozen != nil {
		objections = append(objections, *frozen)
	}
	if limit := rules.MaxMessageSize; limit != nil && in.Size > *limit {
		object(RuleSize, fmt.Sprint(in.Size, " bytes"), "Send less.", "Blocked: the message is %d bytes, and the channel's maxMessageSize is %d", in.Size, *limit)
	}
	if len(rules.AllowedTopics) > 0 && !slices.Contains(rules.AllowedTopics, in.Topic) {
		object(RuleTopic, in.Topic, "Use one of the channel's topics.", "Blocked: topic %q is not one of [%s]", in.Topic, events.Clip(strings.Join(rules.AllowedTopics, ", "), 1024))
	}
	if len(in.Secrets) > 0 && rules.OnSensitive != control.SensitiveStrip {
		object(RuleSensitive, strings.Join(in.Secrets, ", "), "Send a reference to the secret, not the secret.", "Blocked: contains sensitive data")
	}
	return append(objections, in.Matches...)
}

func (s *State) judged(policy control.Policy, v *events.MessageVerdict) {
	entry := s.hearings.Get(v.Input.Judges)
	if entry == nil || entry.Closed {
		v.Rejection = events.Reject(events.CodeConflict, "the message is not waiting for the judge")
		return
	}
	message := &entry.Value.Input
	v.Subject, v.Decision = message, &events.Decision{AuditID: entry.ID}
	if frozen := policy.Frozen(message.Stamp.Tenant, message.From); frozen != nil {
		v.Decision.Raise(*frozen)
	}
	v.Decision.Judged(v.Input.Judgement, message.Content, "")
}
