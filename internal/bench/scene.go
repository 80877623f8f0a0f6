package main

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/launch"
	"example.com/sluice/processors/a2a"
	"example.com/sluice/processors/blocklace"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
)

// A scene is a server with all that its streams need, and makes valid events for each. It is safe for concurrent use.
type scene struct {
	*launch.Server
	*bench
	flags    []string
	api      *client.Client
	producer *client.Producer
	agent    a2aCaller
	// These two are the addresses of a webhook receiver and an A2A agent.
	receiver, upstream       string
	channel, secret, webhook string
	chain                    ca2a.Chain
	delivered                atomic.Int64

	mu      sync.Mutex
	lace    weaver
	offer   *ca2a.Offer
	offered time.Time
}

// withScene's webhook hears of every evaluation that is not allowed.
func (b *bench) withScene(ctx context.Context, measure func(*scene) error, flags ...string) error {
	prose, err := cleanProse()
	if err != nil {
		return err
	}
	s := &scene{bench: b, chain: ca2atest.Chain("c", "root", "a", "b"), lace: weaver{key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}}
	upstream := mockAgent(prose[:1024])
	defer upstream.Close()
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		s.delivered.Add(1)
	}))
	defer receiver.Close()
	s.receiver, s.upstream = receiver.URL, upstream.URL
	s.flags = append(flags, "--allow-network", "127.0.0.0/8")
	return b.withServer(ctx, func(server *launch.Server) (err error) {
		s.Server, s.api = server, keepAlive(server)
		s.agent = a2aCaller{s.api.HTTP, server.URL + "/a2a/mock", server.APIKey, prose}
		var channel, webhook struct {
			ID     string `json:"id"`
			Secret string `json:"secret"`
		}
		create := func(plural string, in, out any) {
			err = errors.Join(err, s.api.Call(ctx, http.MethodPost, "/v1/"+plural, in, out))
		}
		create("channels", object{"name": "team", "policy": object{"maxMessageSize": events.MaxPayloadBytes}}, &channel)
		create("webhooks", object{"url": s.receiver, "events": []string{"evaluation.blocked", "evaluation.review"}}, &webhook)
		create("agents", events.Agent{Name: "mock", URL: s.upstream, Guardrails: allGuardrails}, nil)
		create("trusts", events.Trust{Key: s.chain[0].Issuer}, nil)
		create("authors", object{"name": "held", "held": true}, nil)
		for i := range laceAuthors {
			create("authors", s.lace.author(i), nil)
		}
		s.channel, s.secret, s.webhook = channel.ID, channel.Secret, webhook.ID
		if err == nil {
			s.producer, err = client.NewProducer(server.Connection)
		}
		if err != nil {
			return err
		}
		defer s.producer.Close()
		return measure(s)
	}, s.flags...)
}

// start puts a new server in the place of one that has stopped, on the same ports.
func (s *scene) start(ctx context.Context) error {
	next, err := s.serve(ctx, s.Data, append(s.flags, "--listen", strings.TrimPrefix(s.URL, "http://"), "--kafka-listen", s.Kafka.Brokers[0])...)
	if err != nil {
		return err
	}
	*s.Server = *next
	return awaitSQL(ctx, s.Server)
}

type object = map[string]any

// number returns one that no other call has had.
func (s *scene) number() int { return int(s.calls.Add(1)) }

func (s *scene) action() *events.Action { return s.corpus.action(s.number()) }

func (s *scene) message(content string) *events.Message {
	n := s.number()
	payload := fmt.Sprintf(`{"from":"agent-%d","content":%s,"n":%d}`, n%100, a2a.Quote(content), n)
	return events.SignMessage(s.channel, payload, s.secret, time.Now())
}

// signed is a message as the HTTP API takes it.
func signed(m *events.Message) string {
	return fmt.Sprintf(`{"payload":%s,"ts":%q,"sig":%q}`, m.Payload, m.Ts, m.Sig)
}

func (s *scene) sentence() string {
	at := s.number() * 37 % (len(s.agent.prose) - 200)
	return events.Clip(s.agent.prose[at:], 200)
}

// challenge asks for a new one well before the last has run out.
func (s *scene) challenge(ctx context.Context) (*ca2a.Offer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.offered) > 10*time.Second {
		text, err := s.api.Handshake(ctx, "")
		if err != nil {
			return nil, err
		}
		s.offer, s.offered = ca2atest.Must(ca2a.ParseOffer(text)), time.Now()
	}
	return s.offer, nil
}

func (s *scene) hop(offer *ca2a.Offer) *events.Hop {
	return &events.Hop{Message: string(ca2atest.Message(ca2a.Request{Chain: s.chain, Capability: "read", RecordID: strconv.Itoa(s.number())}, "b", offer))}
}

func (s *scene) block() *blocklace.Envelope {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lace.next(1, true)[0]
}

func several[T any](count int, one func() T) []T {
	all := make([]T, count)
	for i := range all {
		all[i] = one()
	}
	return all
}

var inStreams = []string{"actions", "messages", "delegations", "blocks"}

// produce writes some events to a stream's in topic.
func (s *scene) produce(ctx context.Context, stream string, count int) (err error) {
	switch stream {
	case "actions":
		_, err = s.producer.Produce(ctx, several(count, s.action)...)
	case "messages":
		_, err = s.producer.Send(ctx, several(count, func() *events.Message { return s.message(s.sentence()) })...)
	case "blocks":
		_, err = s.producer.SendEnvelopes(ctx, several(count, func() *events.Envelope { return s.block().Event() })...)
	case "delegations":
		var offer *ca2a.Offer
		if offer, err = s.challenge(ctx); err == nil {
			_, err = s.producer.SendHops(ctx, several(count, func() *events.Hop { return s.hop(offer) })...)
		}
	}
	return err
}

func isBusy(err error) bool {
	refusal, ok := errors.AsType[*client.APIError](err)
	return ok && refusal.Status == http.StatusServiceUnavailable
}

// settle returns once all that was sent has its rows, and fails if any of it was rejected.
func (s *scene) settle(ctx context.Context) error {
	err := await(ctx, "tables that have caught up", 1, func() (int, error) {
		err := s.api.Call(ctx, http.MethodPost, "/v1/sync?sql=true", nil, nil)
		if isBusy(err) {
			return 0, nil
		}
		return 1, err
	})
	if err != nil {
		return err
	}
	rejected, err := askClickHouse(ctx, s.Server, "SELECT topic, code, any(cause), count() FROM rejected GROUP BY ALL")
	if err == nil && rejected != "" {
		err = fmt.Errorf("events were rejected: %s", rejected)
	}
	return err
}
