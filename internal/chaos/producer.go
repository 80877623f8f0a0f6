package main

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
)

const (
	producerPause = 200 * time.Millisecond
	// batchesPerRound is how many a round's events are spread over, which takes about as long as its faults.
	batchesPerRound = 150
	// leastBatch keeps every stream moving when the producer is ahead of the faults, or of the nodes.
	leastBatch = 4
	// maxLead is how many events may lack a result. A longer backlog would be decided after the faults, not during them.
	maxLead = 20_000
	// patternSpan is how long a produced pattern waits for its last step.
	patternSpan = 10 * time.Second
)

// A producer writes to every in topic. Kafka's client is idempotent and never gives up, so each event is there once.
type producer struct {
	*load
	weaver   author
	produced int
	// unfinished has patterns that lack their last step, oldest first, and begun when each was.
	unfinished []*pattern
	begun      []time.Time

	events  []*event
	records []*kgo.Record
}

func newProducer(l *load) *producer { return &producer{load: l, weaver: author{name: "producer"}} }

func (p *producer) put(e *event, value []byte, err error) {
	p.events = append(p.events, e)
	p.records = append(p.records, &kgo.Record{Topic: events.InTopic(events.DefaultTenant, e.stream), Value: ca2atest.Must(value, err)})
}

func (p *producer) putAction(e *event, action *events.Action) {
	value, err := events.ActionCodec.Encode(action)
	p.put(e, value, err)
}

func (p *producer) batchSize() int {
	var results int
	p.book.locked(func() { results = len(p.book.results) })
	room := min(int(p.allowed.Load())-p.book.count(), maxLead-(p.produced-results))
	return max(leastBatch, min(room, int(p.perRound.Load())/batchesPerRound))
}

func (p *producer) send(ctx context.Context, random *rand.Rand) {
	p.events, p.records = nil, nil
	for i := range p.batchSize() {
		switch i % 100 {
		case 1:
			e, message := p.message(random)
			p.put(e, marshal(message), nil)
		case 2:
			e, hop := p.hop()
			p.put(e, marshal(hop), nil)
		case 3:
			e := p.newEvent("blocks", events.Allow)
			p.put(e, p.weaver.next(e.label).JSON(), nil)
		default:
			p.putAction(p.command(random))
		}
	}
	p.addOddities(random)

	// The last batch too must be known to be there or not.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if err := p.kafka.ProduceSync(ctx, p.records...).FirstErr(); err != nil {
		p.book.contradict("Kafka did not take a batch: %v", err)
		return
	}
	for i, e := range p.events {
		e.produced, e.offset = true, p.records[i].Offset
		p.book.add(e)
	}
	p.produced += len(p.events)
}

// addOddities adds a record that can't be read, a task that nobody reports on, and steps of patterns.
func (p *producer) addOddities(random *rand.Rand) {
	p.put(p.newEvent("actions", wantRejected), []byte("neither Avro nor JSON"), nil)

	e, action := p.command(random)
	e.task, action.Task, action.TimeoutSeconds = e.want == events.Allow, new(true), new(1+random.IntN(5))
	p.putAction(e, action)

	begun := &pattern{}
	for range patternSteps - 1 {
		p.putAction(p.nextStep(begun))
	}
	p.unfinished, p.begun = append(p.unfinished, begun), append(p.begun, time.Now())
	for time.Since(p.begun[0]) > patternSpan {
		p.putAction(p.nextStep(p.unfinished[0]))
		p.unfinished, p.begun = p.unfinished[1:], p.begun[1:]
	}
}
