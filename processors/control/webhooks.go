package control

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"example.com/sluice/events"
)

// Webhooks receive events. An entry's secret is its WebhookSecrets, as JSON, encrypted.
var Webhooks = &Kind{Name: "webhook", Prefix: "wh_", Limit: 50, Spec: func(r *events.Resource) any { return made(&r.Webhook) }}

// WebhookSecrets are what a delivery needs, and the log must not show.
type WebhookSecrets struct {
	URL        string `json:"url"`
	Secret     string `json:"secret"`
	Previous   string `json:"previous,omitempty"`
	RoutingKey string `json:"routingKey,omitempty"`
}

// The formats of a webhook.
const (
	FormatJSON      = "json"
	FormatSlack     = "slack"
	FormatPagerDuty = "pagerduty"
)

// EventCheckpoint belongs to no one tenant: any may witness the log.
const EventCheckpoint = "checkpoint.signed"

// Events lists those that a webhook can ask for.
var Events = []string{
	"evaluation.allowed", "evaluation.review", "evaluation.blocked",
	"task.pending", "task.validating", "task.approved", "task.executing", "task.completed", "task.failed", "task.aborted",
	"approval.pending", "approval.approved", "approval.rejected", "approval.expired", "approval.used", "approval.withdrawn",
	"scope.violation", "message.delivered", "message.blocked", "policy.changed", EventCheckpoint,
	"call.completed", "call.blocked", "call.failed", "guardrail.triggered",
	"delegation.allowed", "delegation.denied", "equivocation.detected",
}

func init() {
	register(Webhooks, func(k *Kind) {
		k.check = checkWebhook
		k.labels = func(e *Entry) (labels []string) {
			for _, event := range Events {
				if !e.Webhook.Disabled && slices.ContainsFunc(e.Webhook.Events, func(pattern string) bool { return names(pattern, event) }) {
					labels = append(labels, webhookLabel(e.Tenant, event))
				}
			}
			return labels
		}
	})
}

func webhookLabel(tenant, event string) string {
	if event == EventCheckpoint {
		return event
	}
	return tenant + "/" + event
}

// names reports whether a pattern such as task.* covers an event.
func names(pattern, event string) bool {
	family, _, _ := strings.Cut(event, ".")
	return pattern == "*" || strings.EqualFold(pattern, event) || strings.EqualFold(pattern, family+".*")
}

// HasWebhooks is a quick test that spares most tenants any further work.
func (p Policy) HasWebhooks(tenant string) bool { return p.LastChange(Webhooks, tenant) > 0 }

// Subscribers yields the webhooks that want one of a tenant's events. Imported history sends none.
func (p Policy) Subscribers(tenant, event string) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for webhook := range p.labelled(Webhooks, webhookLabel(tenant, event)) {
			settings := p.Tenant(webhook.Tenant)
			if _, plan := p.Plan(webhook.Tenant); settings != nil && !settings.History && On(plan.Features.Webhooks) && !yield(webhook) {
				return
			}
		}
	}
}

func checkWebhook(policy Policy, change *events.PolicyChange) error {
	webhook, tenant := change.Resource.Webhook, change.Stamp.Tenant
	if id, plan := policy.Plan(tenant); !On(plan.Features.Webhooks) {
		return events.Reject(events.CodeForbidden, "plan %s does not include webhooks", id)
	}
	if !slices.Contains([]string{"", FormatJSON, FormatSlack, FormatPagerDuty}, webhook.Format) {
		return errors.New("format must be json, slack or pagerduty")
	}
	if len(webhook.Events) == 0 {
		return errors.New("events is required, such as [\"evaluation.blocked\"]")
	}
	for _, pattern := range webhook.Events {
		if !slices.ContainsFunc(Events, func(event string) bool { return names(pattern, event) }) {
			return fmt.Errorf("there is no event %q; choose from %s", events.Clip(pattern, events.MaxNameBytes), strings.Join(Events, ", "))
		}
	}
	for _, name := range webhook.Pipelines {
		if policy.Pipeline(tenant, name) == nil && !policy.Existed(Pipelines, tenant, name) {
			return fmt.Errorf("there is no pipeline %q", events.Clip(name, events.MaxNameBytes))
		}
	}
	return cmp.Or(
		checkSizes(sized{"name", webhook.Name, events.MaxNameBytes}), checkNames("events", webhook.Events),
		checkNames("agents", webhook.Agents), checkNames("pipelines", webhook.Pipelines), checkNames("rules", webhook.Rules),
	)
}
