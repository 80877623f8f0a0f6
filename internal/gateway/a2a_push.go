package gateway

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/a2a"
	"example.com/sluice/processors/control"
)

const (
	pushTimeout = 30 * time.Second
	// pushPatience is how long the last word of a chunk waits for the next notification.
	pushPatience = time.Minute
	maxRelays    = 10_000
	maxPushURL   = 2048
)

var pushHeaders = []string{"Authorization", "Content-Type", "X-A2A-Notification-Token", "A2A-Notification-Token", "A2A-Version"}

// A pushTarget travels sealed in the URL that the agent is given, so any node can relay to it and none stores it.
type pushTarget struct {
	URL, Agent, KeyID, Dialect string
	Guardrails                 []string
}

func pushLabel() []byte { return []byte(pushPath) }

func (g *Gateway) relayURL() string { return g.Proxy.Origin + g.Proxy.Prefix + pushPath }

// relayPushes makes the request's push configurations name the gateway.
func (x *exchange) relayPushes() *a2a.Error {
	for _, configuration := range x.request.Pushes {
		place := configuration.Get("url")
		parsed, err := url.Parse(place.String())
		if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || len(place.String()) > maxPushURL {
			return a2a.InvalidParams.Because("a push notification's url must be http or https, and at most %d bytes", maxPushURL)
		}
		if err := x.Outbound.CheckURL(place.String()); err != nil {
			return a2a.InvalidParams.Because("a push notification's url: %v", err)
		}
		text, _ := json.Marshal(pushTarget{place.String(), x.agent.ID, events.Value(x.key).ID, x.record.Dialect, x.request.Guardrails}, events.LenientText)
		place.Replace(a2a.Quote(x.relayURL() + base64.RawURLEncoding.EncodeToString(x.Admitter.Vault.Seal(nil, nil, text, pushLabel()))))
		a2a.ExemptCredentials(configuration)
	}
	return nil
}

func (g *Gateway) openPush(sealed string) (target *pushTarget) {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(sealed)
	if err != nil {
		return nil
	}
	if text, err := g.Admitter.Vault.Open(nil, nil, raw, pushLabel()); err != nil || json.Unmarshal(text, &target) != nil {
		return nil
	}
	return target
}

// restorePushes shows a caller its own push configurations as it set them.
func (x *exchange) restorePushes(d *a2a.Document) {
	for _, configuration := range a2a.PushesIn(x.request.Operation, d) {
		place := configuration.Get("url")
		if target := x.openPush(strings.TrimPrefix(place.String(), x.relayURL())); target != nil && target.KeyID == events.Value(x.key).ID {
			place.Replace(a2a.Quote(target.URL))
			a2a.ExemptCredentials(configuration)
		}
	}
}

// relays has the push configurations whose next notification may continue the text of the last.
type relays struct {
	mu   sync.Mutex
	open map[string]*relay
}

type relay struct {
	mu     sync.Mutex
	stream a2a.Stream
	lapse  *time.Timer
}

// get also reports whether there is room to keep it.
func (r *relays) get(sealed string) (*relay, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open == nil {
		r.open = map[string]*relay{}
	}
	if r.open[sealed] == nil && len(r.open) >= maxRelays {
		return &relay{}, false
	}
	r.open[sealed] = cmp.Or(r.open[sealed], &relay{})
	return r.open[sealed], true
}

func (r *relays) drop(sealed string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.open, sealed)
}

func (g *Gateway) servePush(w http.ResponseWriter, r *http.Request) error {
	sealed := r.PathValue("sealed")
	if g.openPush(sealed) == nil {
		return errNoPush
	}
	text, refusal := readBody(r.Header, r.Body, r.ContentLength)
	var d *a2a.Document
	if refusal == nil {
		var err error
		if d, err = a2a.Parse(text); err != nil {
			refusal = a2a.ErrorOf(err)
		}
	}
	if err := g.push(r, sealed, d, refusal); err != nil {
		return err
	}
	return writeJSON(w, "application/json", http.StatusOK, status{"delivered"})
}

var errNoPush = events.Reject(events.CodeNotFound, "there is no such push configuration")

// push guards, records and delivers one notification. Without one, it delivers the text that is still held.
func (g *Gateway) push(r *http.Request, sealed string, d *a2a.Document, refusal *a2a.Error) error {
	target := g.openPush(sealed)
	x := &exchange{Gateway: g, r: r, policy: g.Policies.Latest()}
	if x.agent = x.policy.AgentNamed(target.Agent); x.agent != nil {
		x.key = x.policy.Get(control.Keys, x.agent.Tenant, target.KeyID)
	}
	if x.agent == nil || target.KeyID != "" && (x.key == nil || !control.MayCall(x.key.Key, x.agent.ID)) {
		g.Proxy.relays.drop(sealed)
		return errNoPush
	}
	x.identify()
	x.record.Method, x.record.Dialect = a2a.Push, target.Dialect
	var ready []string
	if refusal = cmp.Or(x.chooseGuardrails(target.Guardrails), refusal); refusal == nil {
		relay, kept := g.Proxy.relays.get(sealed)
		relay.mu.Lock()
		defer relay.mu.Unlock()
		if ready = x.guardPush(relay, sealed, d, kept); d == nil && len(ready) == 0 && !x.outbound.Blocked() {
			return nil
		}
		// The notification is this call's request, and the receiver's answer goes no further.
		x.record.Reading, x.outbound = x.outbound.Reading(), x.inbound
	}
	if refusal = x.begin(refusal); refusal == nil {
		refusal = x.end(x.deliver(target.URL, ready))
	}
	if refusal != nil {
		return &client.APIError{Status: refusal.Status, Message: refusal.Message}
	}
	return nil
}

func (x *exchange) guardPush(relay *relay, sealed string, d *a2a.Document, kept bool) (ready []string) {
	s := &relay.stream
	if s.Guard = x.outbound; relay.lapse != nil {
		relay.lapse.Stop()
	}
	if d != nil {
		s.Add(nil, d)
		s.Release()
	}
	if d == nil || !kept {
		s.End()
	}
	for text, ok := s.Next(); ok; text, ok = s.Next() {
		ready = append(ready, text)
	}
	if s.Blocked() || !s.IsOpen() {
		*s = a2a.Stream{}
		x.Proxy.relays.drop(sealed)
		return ready
	}
	later := x.r.Clone(context.Background())
	relay.lapse = time.AfterFunc(pushPatience, func() { _ = x.push(later, sealed, nil, nil) }) // the outcome is recorded
	return ready
}

func (x *exchange) deliver(place string, notifications []string) *a2a.Error {
	ctx, cancel := context.WithTimeout(x.r.Context(), pushTimeout)
	defer cancel()
	for _, text := range notifications {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, place, strings.NewReader(text))
		if err != nil {
			return a2a.Unreachable.Because("the receiver's URL is not valid")
		}
		copyHeaders(request.Header, x.r.Header, pushHeaders)
		request.Header.Set(auditHeader, x.id)
		response, err := x.Proxy.Client.Do(request)
		if err != nil {
			return a2a.Unreachable.Because("the receiver could not be reached")
		}
		response.Body.Close()
		if x.reply.Status = response.StatusCode; response.StatusCode/100 != 2 {
			return a2a.Unreachable.Because("the receiver answered with status %d", response.StatusCode)
		}
	}
	return nil
}
