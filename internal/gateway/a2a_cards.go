package gateway

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/a2a"
)

// A card needs no key, so it is kept for a while: callers must not be able to flood the agent. A failure is kept too.
const (
	cardLife        = 5 * time.Second
	cardFailureLife = time.Second
	cardTimeout     = 5 * time.Second
	maxCardBytes    = 1 << 20
)

type cachedCard struct {
	fetching sync.Mutex
	last     atomic.Pointer[fetchedCard]
}

type fetchedCard struct {
	version    int64 // of the agent
	until      time.Time
	text       []byte
	interfaces []a2a.Interface
	err        error
}

// card returns the agent's card as the gateway serves it. Unless fresh is set, it may be old, or nil.
func (x *exchange) card(fresh bool) *fetchedCard {
	entry, ok := x.Proxy.cards.Load(x.public)
	if !ok {
		entry, _ = x.Proxy.cards.LoadOrStore(x.public, &cachedCard{})
	}
	cached := entry.(*cachedCard)
	if fresh {
		cached.fetching.Lock()
		defer cached.fetching.Unlock()
	}
	last := cached.last.Load()
	if last != nil && last.version != x.agent.Version {
		last = nil
	}
	if !fresh || last != nil && time.Now().Before(last.until) {
		return last
	}
	next := &fetchedCard{version: x.agent.Version}
	next.text, next.interfaces, next.err = x.fetchCard()
	if next.until = time.Now().Add(cardLife); next.err != nil {
		next.until, next.interfaces = time.Now().Add(cardFailureLife), events.Value(last).interfaces
	}
	cached.last.Store(next)
	return next
}

// interfaces returns those that are known. It asks the agent only if told to, and none of them is at the request's path.
func (x *exchange) interfaces(ask bool) []a2a.Interface {
	known := events.Value(x.card(false)).interfaces
	if !ask || slices.ContainsFunc(known, func(i a2a.Interface) bool { return i.Path != "" && strings.HasPrefix(x.path+"/", i.Path+"/") }) {
		return known
	}
	return x.card(true).interfaces
}

func (x *exchange) serveCard() error {
	card := x.card(true)
	if card.err != nil {
		return &client.APIError{Status: http.StatusBadGateway, Message: "the agent's card is not served: " + card.err.Error()}
	}
	header := x.w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Cache-Control", fmt.Sprint("max-age=", cardLife.Seconds()))
	header.Set("ETag", fmt.Sprintf(`"%.16x"`, sha256.Sum256(card.text)))
	http.ServeContent(x.w, x.r, "", time.Time{}, bytes.NewReader(card.text))
	return nil
}

// serveStatus is about the agent, which is up if it answers at all.
func (x *exchange) serveStatus() error {
	code, state := http.StatusOK, "ok"
	if errors.Is(x.card(true).err, errNoAnswer) {
		code, state = http.StatusBadGateway, "unreachable"
	}
	return writeJSON(x.w, "application/json", code, map[string]string{"name": x.agent.ID, "status": state})
}

var errNoAnswer = errors.New("the agent could not be reached")

func (x *exchange) fetchCard() ([]byte, []a2a.Interface, error) {
	d, err := x.downloadCard()
	if err != nil {
		return nil, nil, err
	}
	text, interfaces, err := x.rewriteCard(d.Root())
	if err == nil {
		d, err = a2a.Parse(text)
	}
	if err != nil {
		return nil, nil, err
	}
	// All callers share the card, so none adds guardrails to it.
	reader := &exchange{Gateway: x.Gateway, r: x.r, policy: x.policy, agent: x.agent}
	if refusal := reader.chooseGuardrails(nil); refusal != nil {
		return nil, nil, refusal
	}
	if reader.outbound.Check(d); reader.outbound.Blocked() {
		return nil, nil, errors.New("a guardrail blocked it")
	}
	text, err = x.signCard(d.Text())
	return text, interfaces, err
}

// downloadCard looks under the agent's URL, and then at its host's root.
func (x *exchange) downloadCard() (*a2a.Document, error) {
	places := []string{x.agent.Agent.CardURL}
	if places[0] == "" {
		places = nil
		for _, base := range slices.Compact([]string{strings.TrimSuffix(x.upstream.Path, "/"), ""}) {
			for _, path := range cardPaths {
				places = append(places, x.upstream.ResolveReference(&url.URL{Path: base + path}).String())
			}
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), cardTimeout)
	defer cancel()
	for _, place := range places {
		request, err := x.newRequest(ctx, http.MethodGet, place, "")
		if err != nil {
			return nil, err
		}
		response, err := x.Proxy.Client.Do(request)
		if err != nil {
			x.Logger.Warn("an agent's card could not be fetched", "agent", x.agent.ID, "error", err)
			return nil, errNoAnswer
		}
		text, refusal := readBody(response.Header, http.MaxBytesReader(nil, response.Body, maxCardBytes), 0)
		if response.Body.Close(); response.StatusCode != http.StatusOK {
			continue
		} else if refusal != nil || len(text) > maxCardBytes {
			return nil, fmt.Errorf("it could not be read, or is over %d bytes", maxCardBytes)
		}
		return a2a.Parse(text)
	}
	return nil, errors.New("the agent has none at a well-known path; set cardUrl")
}

// rewriteCard also notes whether the card's own signature held, and so whether the gateway is to sign it.
func (x *exchange) rewriteCard(v a2a.Value) ([]byte, []a2a.Interface, error) {
	card, err := a2a.ParseCard(v)
	if err != nil {
		return nil, nil, err
	}
	if x.cardVerified, err = x.verifyCard(card, v.Get("signatures").Raw()); err != nil {
		return nil, nil, err
	}
	interfaces, err := card.Rewrite(a2a.Mount{Upstream: x.upstream, Public: x.public})
	if err != nil {
		return nil, nil, err
	}
	x.declareDelegation(card)
	text, err := json.Marshal(card)
	return text, interfaces, err
}

func (x *exchange) rewriteExtendedCard(d *a2a.Document) (*a2a.Document, error) {
	if x.reply.Status != http.StatusOK || d.Root().Get("error").Exists() {
		return d, nil
	}
	text, _, err := x.rewriteCard(a2a.Payload(d))
	if err != nil {
		return nil, err
	}
	a2a.Payload(d).Replace(string(text))
	return a2a.Parse([]byte(d.Text()))
}

func (x *exchange) signExtendedCard(guarded *a2a.Document) (string, *a2a.Error) {
	d, err := a2a.Parse([]byte(guarded.Text()))
	var text []byte
	if err == nil {
		text, err = x.signCard(a2a.Payload(d).Raw())
	}
	if err != nil {
		return "", a2a.InvalidReply.Because("the agent's card was refused: %v", err)
	}
	a2a.Payload(d).Replace(string(text))
	return d.Text(), nil
}
