package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/blocklace"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
)

// callerPatience is short, so that callers often give up on a request that is still to be decided, and send it again.
const callerPatience = 3 * time.Second

// doors has every way in.
var doors = []string{
	"actions over HTTP", "messages over HTTP", "calls over HTTP", "delegations over HTTP", "blocks over HTTP", "control over HTTP",
	"actions through Kafka", "messages through Kafka", "delegations through Kafka", "blocks through Kafka",
}

// A sender is called again and again, with about so long a pause.
type sender struct {
	pause time.Duration
	send  func(context.Context, *rand.Rand)
}

func (l *load) senders() []sender {
	const usual = 400 * time.Millisecond
	weaver := &author{name: "caller"}
	all := []sender{
		{usual, l.sendMessage}, {usual, l.callAgent}, {usual, l.presentHop}, {2 * usual, l.changePolicy},
		{usual, func(ctx context.Context, _ *rand.Rand) {
			e := l.newEvent("blocks", events.Allow)
			_ = l.ask(ctx, e, "/v1/lace/verify", weaver.next(e.label).JSON())
		}},
		{10 * usual, func(ctx context.Context, _ *rand.Rand) { _ = l.handshake(ctx) }},
		{producerPause, newProducer(l).send},
	}
	return append(all, slices.Repeat([]sender{{usual / 2, l.evaluate}}, 4)...)
}

func (l *load) newEvent(stream, want string) *event {
	return &event{stream: stream, label: fmt.Sprint("e", l.labels.Add(1)), want: want}
}

func marshal(value any) []byte { return ca2atest.Must(json.Marshal(value)) }

// post sends a request to any node. An error means that it had no answer, and may or may not be decided.
func (l *load) post(ctx context.Context, e *event, path string, body []byte, patience time.Duration) (answer, error) {
	n := &l.cluster.nodes[rand.IntN(size)]
	for e.straddle && n == l.avoid.Load() {
		n = &l.cluster.nodes[rand.IntN(size)]
	}
	server := n.server.Load()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request := ca2atest.Must(http.NewRequestWithContext(ctx, http.MethodPost, server.URL+path, bytes.NewReader(body)))
	request.GetBody = nil // or net/http would make attempts of its own
	request.Header = http.Header{"Authorization": {"Bearer " + server.APIKey}, "Content-Type": {"application/json"}, "Idempotency-Key": {e.label}}
	e.attempts++
	response, err := l.http.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError {
		return answer{}, errors.Join(err, fmt.Errorf("%s: %.300s", response.Status, text))
	}
	var reply struct {
		AuditID     string `json:"audit_id"`
		MessageID   string `json:"message_id"`
		ID, Verdict string
		Allowed     *bool
		Error       any
	}
	if json.Unmarshal(text, &reply) != nil || response.StatusCode >= http.StatusBadRequest {
		l.book.contradict("%s was refused with %s: %.300s", e.label, response.Status, text)
		return answer{rejected: true}, nil
	}
	if reply.Error != nil { // JSON-RPC's
		return answer{}, fmt.Errorf("%.300s", text)
	}
	if reply.Allowed != nil && !*reply.Allowed {
		reply.Verdict = cmp.Or(reply.Verdict, events.Block)
	}
	return answer{auditID: cmp.Or(reply.AuditID, reply.MessageID, response.Header.Get(auditHeader), reply.ID), verdict: cmp.Or(reply.Verdict, events.Allow)}, nil
}

// ask sends an event until it has an answer, under the same id.
func (l *load) ask(ctx context.Context, e *event, path string, body []byte) error {
	defer l.book.add(e)
	return until(ctx, "an answer", func(ctx context.Context) error {
		told, err := l.post(ctx, e, path, body, callerPatience*time.Duration(1+e.attempts/3)) // on a slow machine, it must not fail for ever
		if err == nil {
			e.told = &told
		}
		return err
	})
}

// askOnce is for routes that take no id for retries.
func (l *load) askOnce(ctx context.Context, e *event, path string, body []byte) {
	if told, err := l.post(ctx, e, path, body, 3*callerPatience); err == nil {
		e.told = &told
	}
	l.book.add(e)
}

// command returns one that is blocked now and then.
func (l *load) command(random *rand.Rand) (*event, *events.Action) {
	e := l.newEvent("actions", events.Allow)
	action := &events.Action{Command: "git log --grep " + e.label, EventID: &e.label, Agent: new(fmt.Sprint("agent-", random.IntN(500)))}
	if random.IntN(40) == 0 {
		e.want, action.Command = events.Block, "rm -rf /"
	}
	return e, action
}

func (l *load) evaluate(ctx context.Context, random *rand.Rand) {
	e, action := l.command(random)
	_ = l.ask(ctx, e, "/v1/evaluate", marshal(action))
}

// A pattern is a session that surveys the machine and then reaches for privilege. Only Gate 3's memory blocks its last step.
type pattern struct {
	agent string
	steps []*event
}

const (
	patternRule  = "recon-escalation"
	patternSteps = 3
)

func (l *load) nextStep(p *pattern) (*event, *events.Action) {
	e := l.newEvent("actions", events.Allow)
	p.agent = cmp.Or(p.agent, "intruder-"+e.label)
	command := [patternSteps]string{"whoami", "id", "sudo -l"}[len(p.steps)]
	if len(p.steps) == patternSteps-1 {
		e.want, e.earlier = events.Block, p.steps
	}
	p.steps = append(p.steps, e)
	return e, &events.Action{Command: command, EventID: &e.label, Agent: &p.agent}
}

func (l *load) askStep(ctx context.Context, p *pattern) error {
	e, action := l.nextStep(p)
	e.straddle = true
	return l.ask(ctx, e, "/v1/evaluate", marshal(action))
}

// beginPatterns returns a pattern that lacks only its last step for each of some partitions.
func (l *load) beginPatterns(ctx context.Context, partitions []int32) (patterns []*pattern, err error) {
	for wanted := slices.Clone(partitions); len(wanted) > 0; {
		p := &pattern{}
		if err := l.askStep(ctx, p); err != nil {
			return nil, err
		}
		partition, _ := events.PartitionOfID(p.steps[0].told.auditID)
		if at := slices.Index(wanted, partition); at >= 0 {
			if err := l.askStep(ctx, p); err != nil {
				return nil, err
			}
			patterns, wanted = append(patterns, p), slices.Delete(wanted, at, at+1)
		}
	}
	return patterns, nil
}

func (l *load) endPatterns(ctx context.Context, patterns []*pattern) (err error) {
	for _, p := range patterns {
		err = errors.Join(err, l.askStep(ctx, p))
	}
	return err
}

func (l *load) message(random *rand.Rand) (*event, *events.Message) {
	e, to := l.newEvent("messages", events.Allow), l.channels[random.IntN(len(l.channels))]
	message := events.SignMessage(to.ID, fmt.Sprintf(`{"from":"a","content":%q}`, e.label), to.Secret, time.Now())
	message.EventID = &e.label
	return e, message
}

func (l *load) sendMessage(ctx context.Context, random *rand.Rand) {
	e, message := l.message(random)
	_ = l.ask(ctx, e, "/v1/channels/"+message.Channel+"/messages", marshal(message))
}

func (l *load) callAgent(ctx context.Context, _ *rand.Rand) {
	const call = `{"jsonrpc":"2.0","id":"1","method":"message/send","params":{"message":{"kind":"message","messageId":%q,"role":"user","parts":[{"kind":"text","text":%[1]q}]}}}`
	e := l.newEvent("calls", "") // its connection to the agent may be cut
	l.askOnce(ctx, e, "/a2a/echo", fmt.Appendf(nil, call, e.label))
}

func (l *load) changePolicy(ctx context.Context, _ *rand.Rand) {
	e := l.newEvent("control", events.Allow)
	l.askOnce(ctx, e, "/v1/pipelines", marshal(map[string]string{"name": e.label}))
}

func (l *load) handshake(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callerPatience)
	defer cancel()
	text, err := l.cluster.nodes[rand.IntN(size)].server.Load().Client().Handshake(ctx, "")
	if err != nil {
		return err
	}
	offer, err := ca2a.ParseOffer(text)
	if err == nil {
		l.offer.Store(offer)
	}
	return err
}

func (l *load) hop() (*event, *events.Hop) {
	e := l.newEvent("delegations", "") // its challenge may run out while the nodes are away
	message := ca2atest.Message(ca2a.Request{Chain: l.chain, Capability: "read", RecordID: e.label}, "holder", l.offer.Load())
	return e, &events.Hop{Message: string(message), EventID: &e.label}
}

func (l *load) presentHop(ctx context.Context, _ *rand.Rand) {
	e, hop := l.hop()
	_ = l.ask(ctx, e, "/v1/delegations", marshal(hop))
}

// An author is honest: each of its blocks names the one before.
type author struct {
	name string
	last []blocklace.Hash
}

func (a *author) next(label string) *blocklace.Envelope {
	block := ca2atest.Must(blocklace.Sign(ca2atest.Key(a.name), a.name, marshal(label), a.last...))
	a.last = []blocklace.Hash{block.Sum()}
	return block
}
