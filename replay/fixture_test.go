package replay

import (
	"bytes"
	"testing"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/actions"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
)

const partitions = 2

var start = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

// A past is a log that a test writes through the real admission and processors, on a clock of its own.
type past struct {
	t        testing.TB
	now      time.Time
	tenant   string
	store    *control.Store
	admitter *admit.Admitter
	machines map[[2]any]any
	records  []stream.Message
	// forge, if set, changes the next verdict on an action before it is written.
	forge func(*events.ActionVerdict)
}

func newPast(t testing.TB) *past {
	p := &past{t: t, now: start, tenant: events.DefaultTenant, store: control.NewStore(), admitter: &admit.Admitter{Key: []byte("k"), Now: time.Now}, machines: map[[2]any]any{}}
	for _, tenant := range []string{events.DefaultTenant, "other"} {
		p.change(control.Create, control.Tenants, tenant, events.Resource{Tenant: &events.Tenant{}})
	}
	return p
}

// stamp takes a second.
func (p *past) stamp() events.Stamp {
	p.now = p.now.Add(time.Second)
	return events.Stamp{Tenant: p.tenant, Time: p.now, PolicyVersion: p.store.Latest().Version}
}

func put[I, V any](p *past, processor *stream.Processor[I, V], in *I) *V {
	var partition int32
	if processor.Partition != nil {
		partition = processor.Partition(in, partitions)
	}
	key := [2]any{processor.Name, partition}
	if p.machines[key] == nil {
		p.machines[key] = stream.NewMachine(processor, partition)
	}
	machine := p.machines[key].(*stream.Machine[I, V])
	verdict, _, err := machine.Decide(p.store.Latest(), machine.Link(in, 7, int64(len(p.records))), in)
	testenv.Must(p.t, err)
	if action, ok := any(verdict).(*events.ActionVerdict); ok && p.forge != nil {
		p.forge(action)
		p.forge = nil
	}
	value, err := processor.Verdicts.Encode(verdict)
	testenv.Must(p.t, err)
	hash := stream.HashOf(value)
	machine.Evolve(verdict, hash)
	p.records = append(p.records, stream.Message{Topic: processor.VerdictTopic(), Partition: partition, Key: hash[:], Value: value})
	return verdict
}

func (p *past) change(operation string, kind *control.Kind, id string, resource events.Resource) {
	change := &events.PolicyChange{Stamp: p.stamp(), Operation: operation, Kind: kind.Name, ID: id, Resource: resource}
	change.BaseVersion = events.Value(p.store.Latest().Get(kind, p.tenant, id)).Version
	verdict := put(p, stream.Control, change)
	if verdict.Rejection != nil {
		p.t.Fatal(verdict.Rejection)
	}
	p.store.Evolve(verdict)
}

func (p *past) act(action *events.Action) *events.ActionVerdict {
	in, err := p.admitter.Action(p.store.Latest(), p.stamp(), action)
	testenv.Must(p.t, err)
	return put(p, stream.Actions, in)
}

// run returns the audit id of an agent's command.
func (p *past) run(agent, command string) string {
	return p.act(&events.Action{Agent: &agent, Session: new("s"), Command: command}).CaseID()
}

func (p *past) judge(id, verdict string) {
	put(p, stream.Actions, actions.Judged(p.stamp(), id, &events.Judgement{Verdict: verdict, Judge: "model"}))
}

// checkpoint follows the last action, which is its partition's nth. The signer's clock is off by skew.
func (p *past) checkpoint(n int64, skew time.Duration) {
	last := p.records[len(p.records)-1]
	head := events.TreeHead{Log: "log", Stream: "actions", Partition: last.Partition, Size: n, Root: last.Key, Time: p.now.Add(skew), LastOffset: n - 1, LastHash: last.Key}
	value, err := events.CheckpointCodec.Encode(&events.Checkpoint{Note: head.Text()})
	testenv.Must(p.t, err)
	p.records = append(p.records, stream.Message{Topic: events.CheckpointsTopic, Value: value})
}

func (p *past) archive() []byte {
	topics := map[string]int{events.CheckpointsTopic: 1}
	for _, chain := range stream.Chains {
		topics[chain.Topic] = partitions
	}
	topics[events.Control.VerdictTopic()] = 1
	var file bytes.Buffer
	w := stream.NewArchiveWriter(&file, "", topics)
	for _, record := range p.records {
		testenv.Must(p.t, w.Add(record))
	}
	testenv.Must(p.t, w.Close())
	return file.Bytes()
}

func (p *past) history() *History {
	file := p.archive()
	log, _, err := stream.OpenArchive(bytes.NewReader(file), int64(len(file)))
	testenv.Must(p.t, err)
	h, err := Open(p.t.Context(), log)
	testenv.Must(p.t, err)
	return h
}
