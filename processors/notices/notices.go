// Package notices turns verdicts into the events that webhooks are told of, and picks the webhooks.
package notices

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/tasks"
)

// maxTextBytes keeps a body within what receivers expect. The audit trail has the whole text.
const maxTextBytes = 8 << 10

// An occurrence is one event, with what filters look at.
type occurrence struct {
	// source tells it from every other event of its name.
	event, source         string
	agent, pipeline, rule string
	// describe is called only if a webhook wants it.
	describe func() (summary string, data any)
}

// deliveries returns an input for each webhook that wants an occurrence. The policy is the one
// that the verdict was made under, so a webhook is never told of what came before it.
func deliveries(policy control.Policy, tenant string, at time.Time, occurrences ...occurrence) (inputs []*events.DeliveryInput) {
	for _, o := range occurrences {
		var notice *events.Notice
		for webhook := range policy.Subscribers(tenant, o.event) {
			if !passes(policy, webhook, o) {
				continue
			}
			if notice == nil {
				summary, data := o.describe()
				notice = NewNotice(o.event, at, summary, data)
			}
			inputs = append(inputs, &events.DeliveryInput{
				Stamp: events.Stamp{Tenant: webhook.Tenant, Time: at, PolicyVersion: policy.Version},
				ID:    DeliveryID(webhook.Tenant, webhook.ID, o.event, o.source), Webhook: webhook.ID, Notice: notice,
			})
		}
	}
	return inputs
}

func passes(policy control.Policy, entry *control.Entry, o occurrence) bool {
	webhook := entry.Webhook
	isPipeline := func(name string) bool { return events.Value(policy.Pipeline(entry.Tenant, name)).ID == o.pipeline }
	return (len(webhook.Agents) == 0 || slices.Contains(webhook.Agents, o.agent)) && (len(webhook.Rules) == 0 || slices.Contains(webhook.Rules, o.rule)) &&
		(len(webhook.Pipelines) == 0 || o.pipeline != "" && slices.ContainsFunc(webhook.Pipelines, isPipeline))
}

// NewNotice returns a notice whose data is a JSON object.
func NewNotice(event string, at time.Time, summary string, data any) *events.Notice {
	text, _ := json.Marshal(data, events.LenientText, json.Deterministic(true)) // it holds only plain values
	return &events.Notice{Event: event, Time: at, Summary: events.Clip(summary, 1000), Data: string(text)}
}

// DeliveryID returns a UUID that is the same whenever the same parts are given.
func DeliveryID(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80 // version 8
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// about is what every event about an action says of it.
type about struct {
	Tenant    string `json:"tenant"`
	Agent     string `json:"agent"`
	Session   string `json:"session,omitempty"`
	Command   string `json:"command"`
	Truncated bool   `json:"truncated,omitzero"`
	Cwd       string `json:"cwd,omitempty"`
	Pipeline  string `json:"pipeline,omitempty"`
	Workspace string `json:"workspace,omitempty"`
}

var evaluationEvents = map[string]string{events.Allow: "evaluation.allowed", events.Review: "evaluation.review", events.Block: "evaluation.blocked"}

// OfAction returns the deliveries that a verdict calls for.
func OfAction(policy control.Policy, v *events.ActionVerdict) []*events.DeliveryInput {
	in := v.Action()
	if v.Rejection != nil || v.Retry || in.FailedLogin != nil || !policy.HasWebhooks(in.Stamp.Tenant) {
		return nil
	}
	subject := about{
		in.Stamp.Tenant, in.Agent, in.Session, events.Clip(in.Command, maxTextBytes), len(in.Command) > maxTextBytes, in.Cwd, in.Pipeline, in.Workspace,
	}
	var all []occurrence
	add := func(event string, decision *events.Decision, data func() any) {
		all = append(all, occurrence{event, events.Actions.AuditID(&v.Link), in.Agent, in.Pipeline, decision.Ruling().Rule, func() (string, any) {
			return strings.TrimSpace(fmt.Sprintf("%s: %s: %s\n%s", event, in.Agent, events.Clip(in.Command, 300), decision.Ruling().Reason)), data()
		}})
	}
	if d := v.Decision; d != nil {
		answer := func() any {
			return struct {
				about
				*events.Answer
			}{subject, d.Answer()}
		}
		if v.Evaluated() {
			add(evaluationEvents[d.Verdict], d, answer)
		}
		if slices.ContainsFunc(d.Objections, func(o events.Objection) bool { return o.Gate == 0 && o.Rule == events.RuleScope && o.Waiver == "" }) {
			add("scope.violation", d, answer)
		}
	}
	ofCase := func(c *events.Case, state, status string) func() any {
		return func() any {
			return struct {
				about
				AuditID    string `json:"audit_id"`
				TaskID     string `json:"taskId,omitempty"`
				ApprovalID string `json:"approval_id,omitempty"`
				State      string `json:"state,omitempty"`
				Status     string `json:"status"`
				Actor      string `json:"actor,omitempty"`
				ExitCode   *int   `json:"exitCode,omitzero"`
				Note       string `json:"note,omitempty"`
			}{subject, c.Decision.AuditID, c.Decision.TaskID, c.Decision.ApprovalID, state, status, v.Input.Stamp.KeyID, c.ExitCode, events.Clip(c.Note, maxTextBytes)}
		}
	}
	for _, state := range v.TaskStates {
		add("task."+strings.ToLower(state), &v.Case.Decision, ofCase(v.Case, state, tasks.Status(state, &v.Case.Decision)))
	}
	for _, c := range v.Approvals() {
		add("approval."+c.Approval, &c.Decision, ofCase(c, "", c.Approval))
	}
	return deliveries(policy, in.Stamp.Tenant, v.Input.Stamp.Time, all...)
}

// OfMessage returns the deliveries that a verdict on a channel message calls for.
func OfMessage(policy control.Policy, v *events.MessageVerdict) []*events.DeliveryInput {
	in := v.Message()
	if !v.Evaluated() || !policy.HasWebhooks(in.Stamp.Tenant) {
		return nil
	}
	event, ruling := "message.blocked", v.Decision.Ruling()
	if v.Decision.Allowed() {
		event = "message.delivered"
	}
	return deliveries(policy, in.Stamp.Tenant, in.Stamp.Time, occurrence{event, v.Decision.AuditID, in.From, "", ruling.Rule, func() (string, any) {
		return strings.TrimSpace(fmt.Sprintf("%s: %s on %s\n%s", event, in.From, in.Channel, ruling.Reason)), map[string]any{
			"tenant": in.Stamp.Tenant, "message_id": v.Decision.AuditID, "channel": in.Channel, "from": in.From, "to": in.To, "topic": in.Topic,
			"content": events.Clip(in.Content, maxTextBytes), "truncated": len(in.Content) > maxTextBytes,
			"hmacVerified": in.SignatureFault == "", "allowed": v.Decision.Allowed(), "rule": ruling.Rule, "reason": ruling.Reason,
		}
	}})
}

// OfPolicy returns the deliveries that a policy change calls for. The policy is the one from before it.
func OfPolicy(policy control.Policy, v *events.PolicyVerdict) []*events.DeliveryInput {
	change, id := &v.Input, events.Control.AuditID(&v.Link)
	if v.Rejection != nil {
		return nil
	}
	return deliveries(policy, change.Stamp.Tenant, change.Stamp.Time, occurrence{event: "policy.changed", source: id, describe: func() (string, any) {
		actor := cmp.Or(change.Stamp.KeyID, change.Operator)
		data := map[string]any{
			"tenant": change.Stamp.Tenant, "audit_id": id, "version": v.Link.Seq, "operation": change.Operation, "kind": change.Kind, "id": change.ID, "actor": actor,
		}
		if spec := control.SpecJSON(change); spec != "" && len(spec) <= maxTextBytes {
			data["resource"] = jsontext.Value(spec)
		}
		return fmt.Sprintf("policy.changed: %s %s %s, by %s", change.Operation, change.Kind, change.ID, cmp.Or(actor, "Sluice")), data
	}})
}

// OfCheckpoint returns the deliveries of a signed checkpoint.
func OfCheckpoint(policy control.Policy, origin string, size int64, at time.Time, note string) []*events.DeliveryInput {
	return deliveries(policy, "", at, occurrence{event: control.EventCheckpoint, source: fmt.Sprint(origin, "/", size), describe: func() (string, any) {
		return fmt.Sprintf("%s: %s at %d records", control.EventCheckpoint, origin, size), map[string]any{"origin": origin, "size": size, "note": note}
	}})
}
