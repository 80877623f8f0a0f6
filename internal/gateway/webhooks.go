package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/deliveries"
	"example.com/sluice/processors/notices"
	"example.com/sluice/sinks/clickhouse"
	"example.com/sluice/sinks/webhook"
)

type issuedSecret struct {
	Secret string `json:"secret,omitempty"`
}

const hidden = "__MASKED__"

// shownURL leaves out the parts of a URL that are often its credential. A Slack URL's whole path is.
func (g *Gateway) shownURL(address url.URL, format string) string {
	if address.User != nil {
		address.User = url.User(hidden)
	}
	if address.RawQuery != "" {
		address.RawQuery = hidden
	}
	if format == control.FormatSlack {
		address.Path, address.RawPath = "/"+hidden, ""
	}
	return g.Admitter.Mask(address.String())
}

// prepareWebhook encrypts the whole URL with the secrets, and leaves in the policy only what may be shown.
func (g *Gateway) prepareWebhook(c *call, before *control.Entry, change *events.PolicyChange) (_ any, err error) {
	var request struct{ RoutingKey *string }
	if err := c.read(&request); err != nil {
		return nil, err
	}
	hook, issued := change.Resource.Webhook, issuedSecret{}
	secrets := &control.WebhookSecrets{}
	if before == nil {
		issued.Secret = webhook.NewSecret()
	} else if secrets, err = admit.Open[control.WebhookSecrets](g.Admitter, before); err != nil {
		return nil, err
	}
	next := *secrets
	if before == nil || hook.URL != before.Webhook.URL {
		if next.RoutingKey != "" && request.RoutingKey == nil {
			return nil, events.Reject(events.CodeInvalid, "a new url needs routingKey again")
		}
		next.URL = hook.URL
	}
	next.Secret, next.RoutingKey = cmp.Or(issued.Secret, next.Secret), cmp.Or(events.Value(request.RoutingKey), next.RoutingKey)
	address, err := url.Parse(next.URL)
	switch {
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" || len(next.URL) > events.MaxPathBytes:
		return nil, events.Reject(events.CodeInvalid, "url must start with http:// or https://, and be at most %d bytes", events.MaxPathBytes)
	case strings.Contains(next.URL, "__MASKED_"):
		return nil, events.Reject(events.CodeInvalid, "url is the masked form of another; give the whole of it")
	case hook.Format == control.FormatPagerDuty && next.RoutingKey == "" || len(next.RoutingKey) > events.MaxNameBytes:
		return nil, events.Reject(events.CodeInvalid, "the pagerduty format needs routingKey, of at most %d bytes", events.MaxNameBytes)
	}
	if err := g.Outbound.CheckURL(next.URL); err != nil {
		return nil, events.Reject(events.CodeInvalid, "%v", err)
	}
	hook.URL = g.shownURL(*address, hook.Format)
	return issued, g.sealJSON(change, next)
}

// rotateWebhook gives it a new secret. For a time, requests are signed with the old one too.
func (g *Gateway) rotateWebhook(c *call) error {
	overlap, err := c.overlap(24 * time.Hour)
	if err != nil {
		return err
	}
	issued := issuedSecret{webhook.NewSecret()}
	entry, err := g.update(c, control.Webhooks, func(before *control.Entry, change *events.PolicyChange) error {
		secrets, err := admit.Open[control.WebhookSecrets](g.Admitter, before)
		if err != nil {
			return err
		}
		next := *secrets
		next.Secret, next.Previous = issued.Secret, secrets.Secret
		change.Resource.Webhook.PreviousExpiresAt = new(change.Stamp.Time.Add(overlap))
		return g.sealJSON(change, next)
	})
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, view{entry, issued})
}

func (g *Gateway) queue(ctx context.Context, c *call, hook *control.Entry, id string, notice *events.Notice) error {
	verdict, err := g.Deliveries.Ask(ctx, &events.DeliveryInput{Stamp: c.stamp(), ID: id, Webhook: hook.ID, Notice: notice, Again: true})
	if err == nil && verdict.Status != deliveries.Pending {
		return events.Reject(events.CodeLimit, "the webhook's queue is full")
	}
	return err
}

// testWebhook sends one event, once, and answers with how that went.
func (g *Gateway) testWebhook(c *call) error {
	hook, err := c.find(control.Webhooks)
	if err != nil {
		return err
	}
	id, now := notices.DeliveryID(rand.Text()), c.stamp().Time
	notice := notices.NewNotice(deliveries.TestEvent, now, "A test of Sluice's webhook "+hook.ID, map[string]string{"tenant": c.tenant, "webhook": hook.ID})
	if err := g.queue(c.ctx, c, hook, id, notice); err != nil {
		return err
	}
	ctx, cancel := g.longWait(c, 2*webhook.Timeout)
	defer cancel()
	answer, err := g.Deliveries.Query(ctx, admit.Partition(c.tenant, hook.ID, g.Deliveries.Partitions()), events.Query{Tenant: c.tenant, ID: id})
	if err != nil {
		return err
	}
	attempt := events.Value(answer.Attempt)
	outcome := client.Delivery{
		ID: id, Event: notice.Event, Status: deliveries.Dead, Attempts: 1, HTTPStatus: uint16(attempt.Status), Error: attempt.Error, CreatedAt: now, UpdatedAt: c.stamp().Time,
	}
	if attempt.Status/100 == 2 {
		outcome.Status = deliveries.Delivered
	}
	return c.reply(http.StatusOK, outcome)
}

func (g *Gateway) findDeliveries(c *call, filter clickhouse.DeliveryFilter) (hook *control.Entry, found []*clickhouse.Delivery, err error) {
	if hook, err = c.find(control.Webhooks); err != nil {
		return nil, nil, err
	}
	filter.Tenant, filter.Webhook = c.tenant, hook.ID
	err = g.fromTables(c, events.Deliveries.Name, func(ctx context.Context) (err error) {
		found, err = g.Tables.Deliveries(ctx, filter)
		return err
	})
	return hook, found, err
}

func (g *Gateway) listDeliveries(c *call) error {
	limit, cursor, err := c.page()
	if err != nil {
		return err
	}
	_, found, err := g.findDeliveries(c, clickhouse.DeliveryFilter{Status: c.r.URL.Query().Get("status"), Before: cursor, Limit: limit + 1})
	if err != nil {
		return err
	}
	page, next := pageOf(found, limit, (*clickhouse.Delivery).Cursor, func(d *clickhouse.Delivery) client.Delivery { return d.Delivery })
	return replyPage(c, "deliveries", page, next)
}

// redeliver queues one delivery again under its id, or else a page of the dead letters.
func (g *Gateway) redeliver(c *call) error {
	var request struct{ ID string }
	if err := c.read(&request, strictly); err != nil {
		return err
	}
	filter := clickhouse.DeliveryFilter{ID: request.ID, Limit: maxPage + 1}
	if request.ID == "" {
		filter.Status = deliveries.Dead
	}
	hook, found, err := g.findDeliveries(c, filter)
	if err != nil {
		return err
	}
	if request.ID != "" && len(found) == 0 {
		return events.Reject(events.CodeNotFound, "the webhook has no such delivery")
	}
	ctx, cancel := context.WithTimeout(c.r.Context(), syncTimeout)
	defer cancel()
	queued := min(len(found), maxPage)
	for _, delivery := range found[:queued] {
		if err := g.queue(ctx, c, hook, delivery.ID, &delivery.Notice); err != nil {
			return err
		}
	}
	return c.reply(http.StatusOK, map[string]any{"queued": queued, "more": len(found) > queued})
}
