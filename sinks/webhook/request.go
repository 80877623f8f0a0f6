package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/deliveries"
)

// Timeout is how long a receiver has to answer.
const Timeout = 15 * time.Second

const secretPrefix = "whsec_"

// NewSecret returns a secret in the form of Standard Webhooks.
func NewSecret() string {
	key := make([]byte, 33) // so that its base64 needs no padding
	_, _ = rand.Read(key)
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

func post(ctx context.Context, client *http.Client, webhook *events.Webhook, secrets *control.WebhookSecrets, delivery *deliveries.Delivery) *events.Attempt {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	attempt := &events.Attempt{}
	request, err := newRequest(ctx, webhook, secrets, delivery, began)
	if err == nil {
		var response *http.Response
		if response, err = client.Do(request); err == nil {
			_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection can be used again
			_ = response.Body.Close()
			attempt.Status, attempt.RetryAfterSeconds = response.StatusCode, retryAfter(response.Header.Get("Retry-After"))
		}
	}
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err // without the URL, which may hold a secret
	}
	if err != nil {
		attempt.Error = strings.ToValidUTF8(events.Clip(err.Error(), 512), "")
	}
	attempt.Milliseconds = int(time.Since(began).Milliseconds())
	return attempt
}

func retryAfter(header string) int {
	seconds, _ := strconv.Atoi(header)
	if seconds == 0 && header != "" {
		at, _ := http.ParseTime(header)
		seconds = int(time.Until(at).Seconds())
	}
	return max(0, min(seconds, events.MaxSeconds))
}

func newRequest(ctx context.Context, webhook *events.Webhook, secrets *control.WebhookSecrets, delivery *deliveries.Delivery, now time.Time) (*http.Request, error) {
	body, err := json.Marshal(bodyOf(webhook.Format, secrets, delivery))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, secrets.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	timestamp := strconv.FormatInt(now.Unix(), 10)
	// The first header is keyed with the secret's text, and Standard Webhooks' with the bytes that it encodes.
	plain := func(secret string) string { return "sha256=" + hex.EncodeToString(sign([]byte(secret), "", body)) }
	standard := func(secret string) string {
		key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, secretPrefix)) // NewSecret made it
		return "v1," + base64.StdEncoding.EncodeToString(sign(key, delivery.ID+"."+timestamp+".", body))
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "User-Agent": {"Sluice"},
		"X-A2A-Event": {delivery.Notice.Event}, "X-A2A-Delivery": {delivery.ID}, "X-A2A-Signature": {plain(secrets.Secret)},
		"Webhook-Id": {delivery.ID}, "Webhook-Timestamp": {timestamp}, "Webhook-Signature": {standard(secrets.Secret)},
	}
	trace := events.Stamp{Traceparent: delivery.Traceparent, Tracestate: delivery.Tracestate}
	for name, value := range trace.TraceHeaders {
		request.Header.Set(name, value)
	}
	if until := webhook.PreviousExpiresAt; secrets.Previous != "" && until != nil && now.Before(*until) {
		request.Header["Webhook-Signature"][0] += " " + standard(secrets.Previous)
		request.Header["X-A2A-Signature-Previous"] = []string{plain(secrets.Previous)}
	}
	return request, nil
}

func sign(key []byte, prefix string, body []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(prefix))
	mac.Write(body)
	return mac.Sum(nil)
}

// slackText keeps an agent's words from becoming a mention or a link.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

var severities = map[string]string{
	"evaluation.blocked": "critical", "message.blocked": "error", "scope.violation": "error",
	"evaluation.review": "warning", "approval.pending": "warning", "task.failed": "warning", "task.aborted": "warning",
}

func bodyOf(format string, secrets *control.WebhookSecrets, delivery *deliveries.Delivery) any {
	notice := &delivery.Notice
	switch format {
	case control.FormatSlack:
		return map[string]any{"text": slackText.Replace(notice.Summary), "mrkdwn": false, "parse": "none", "unfurl_links": false, "unfurl_media": false}
	case control.FormatPagerDuty:
		severity, ok := severities[notice.Event]
		if !ok {
			severity = "info"
		}
		return map[string]any{"routing_key": secrets.RoutingKey, "event_action": "trigger", "dedup_key": delivery.ID, "payload": map[string]any{
			"summary": notice.Summary, "source": "sluice/" + delivery.Tenant, "severity": severity,
			"timestamp": notice.Time, "class": notice.Event, "custom_details": jsontext.Value(notice.Data),
		}}
	}
	return struct {
		Event     string         `json:"event"`
		Timestamp time.Time      `json:"timestamp"`
		Data      jsontext.Value `json:"data"`
	}{notice.Event, notice.Time, jsontext.Value(notice.Data)}
}
