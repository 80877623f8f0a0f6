package main

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
)

// subscribed has the events that webhooks are made for, one each, so that their queues spread over the partitions.
var subscribed = []string{"evaluation.blocked", "message.delivered", "call.completed", "delegation.allowed", "policy.changed"}

// A load is the world outside the cluster: callers and producers on every stream, an A2A agent and a webhook receiver.
type load struct {
	cluster         *cluster
	book            *book
	seed            uint64
	kafka           *kgo.Client
	receiver, agent *httptest.Server
	http            *http.Client

	secrets  sync.Map // of the webhooks, by event
	channels []channel
	chain    ca2a.Chain
	offer    atomic.Pointer[ca2a.Offer]

	labels, allowed, perRound atomic.Int64
	avoid                     atomic.Pointer[node]
}

type channel struct{ ID, Secret string }

func newLoad(ctx context.Context, c *cluster, seed uint64) (l *load, err error) {
	l = &load{cluster: c, book: newBook(), seed: seed, chain: ca2atest.Chain("c", "root", "holder"), http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}}
	l.kafka, err = c.client(kgo.ConsumeTopics(events.OutTopic(events.DefaultTenant)), kgo.UnknownTopicRetries(-1))
	if err != nil {
		return nil, err
	}
	l.receiver, l.agent = httptest.NewServer(http.HandlerFunc(l.receive)), httptest.NewServer(http.HandlerFunc(l.serveAgent))
	go l.readResults()
	if err := l.setUp(ctx); err != nil {
		l.close()
		return nil, fmt.Errorf("set up the policy: %w", err)
	}
	return l, nil
}

func (l *load) setUp(ctx context.Context) (err error) {
	api := l.cluster.nodes[0].server.Load().Client()
	create := func(kind string, resource any) (made channel) {
		var reply map[string]any
		err = errors.Join(err, api.Call(ctx, http.MethodPost, "/v1/"+kind, resource, &reply))
		return channel{fmt.Sprint(reply["id"]), fmt.Sprint(reply["secret"])}
	}
	// While partitions are still moving, a change could be made and yet get no answer.
	if _, err := l.cluster.awaitOwners(ctx, "every node to own a partition", func(owners map[string][]int32) bool { return len(owners) == size }); err != nil {
		return err
	}
	for i := range 6 {
		l.channels = append(l.channels, create("channels", events.Channel{Name: fmt.Sprint("channel-", i)}))
	}
	create("agents", events.Agent{Name: "echo", URL: l.agent.URL})
	create("trusts", events.Trust{Key: l.chain[0].Issuer})
	for _, author := range []string{"caller", "producer"} {
		create("authors", events.Author{Name: author, PublicKey: ca2atest.Public(author)})
	}
	for _, event := range subscribed {
		l.secrets.Store(event, create("webhooks", events.Webhook{URL: l.receiver.URL, Events: []string{event}}).Secret)
	}
	sleep(ctx, time.Second) // a change holds on every node within that
	return errors.Join(err, until(ctx, "a challenge", l.handshake))
}

func (l *load) close() {
	l.kafka.Close()
	l.receiver.Close()
	l.agent.Close()
}

// run starts the callers. The function that it returns waits for those in progress.
func (l *load) run(ctx context.Context, perRound int) (stop func()) {
	l.perRound.Store(int64(perRound))
	l.allowed.Store(int64(perRound) / 2)
	sending, cancel := context.WithCancel(ctx)
	var senders sync.WaitGroup
	for i, s := range l.senders() {
		senders.Go(func() {
			for random := rand.New(rand.NewPCG(l.seed, uint64(i+1))); sleep(sending, s.pause/2+upTo(random, s.pause)); {
				s.send(sending, random)
			}
		})
	}
	return func() { cancel(); senders.Wait() }
}

// allowMore lets the producers send another round's events, so that the events are spread over the faults.
func (l *load) allowMore() { l.allowed.Add(l.perRound.Load()) }

// awaitAnswers returns once every stream has answered again, through each of its doors.
func (l *load) awaitAnswers(ctx context.Context) error {
	var before map[string]int
	l.book.locked(func() { before = maps.Clone(l.book.answered) })
	return until(ctx, "answers", func(context.Context) (err error) {
		l.book.locked(func() {
			for _, door := range doors {
				if l.book.answered[door] == before[door] {
					err = errors.Join(err, errors.New("none from "+door))
				}
			}
		})
		return err
	})
}

func (l *load) readResults() {
	for {
		fetches := l.kafka.PollFetches(context.Background())
		if fetches.IsClientClosed() {
			return
		}
		for record := range fetches.RecordsAll() {
			result, err := events.ResultCodec.Decode(record.Value)
			if err != nil {
				l.book.contradict("the result at offset %d can't be read: %v", record.Offset, err)
				continue
			}
			l.book.addResult(place{result.Stream, result.Offset}, answerOf(result.Decision, result.Rejection))
		}
	}
}

func answerOf(decision *events.Decision, rejection *events.Rejection) answer {
	return answer{events.Value(decision).AuditID, events.Value(decision).Verdict, rejection != nil}
}

// receive refuses one request in fifty, so that some deliveries are always waiting for their next attempt.
func (l *load) receive(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || rand.IntN(50) == 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	var got struct {
		Event string
		Data  struct {
			AuditID   string `json:"audit_id"`
			MessageID string `json:"message_id"`
		}
	}
	err = json.Unmarshal(body, &got)
	secret, _ := l.secrets.Load(got.Event)
	mac := hmac.New(sha256.New, fmt.Append(nil, secret))
	if mac.Write(body); err != nil || r.Header.Get("X-A2A-Signature") != fmt.Sprintf("sha256=%x", mac.Sum(nil)) {
		l.book.contradict("a webhook is not signed: %.200s", body)
		return
	}
	l.book.addNotice(notice{got.Event, got.Data.AuditID + got.Data.MessageID}, r.Header.Get("Webhook-Id"))
}

const auditHeader = "Sluice-Audit-Id"

func (l *load) serveAgent(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if r.Method == http.MethodGet {
		fmt.Fprintf(w, `{"name":"echo","description":"","version":"1","protocolVersion":"0.3.0","url":"http://%s","capabilities":{},"skills":[],`+
			`"defaultInputModes":["text"],"defaultOutputModes":["text"]}`, r.Host)
		return
	}
	l.book.locked(func() { l.book.reached[r.Header.Get(auditHeader)] = true })
	_, _ = io.Copy(w, strings.NewReader(`{"jsonrpc":"2.0","id":"1","result":{"kind":"message","messageId":"m","role":"agent","parts":[{"kind":"text","text":"done"}]}}`))
}
