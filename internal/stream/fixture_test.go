package stream

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/snapshot"
)

type (
	input   = events.ActionInput
	verdict = events.ActionVerdict
)

// counter is a processor whose every verdict depends on all before it: it holds their number.
type counter struct {
	name   string
	count  int
	folded *atomic.Int64
}

func (c *counter) Decide(_ control.Policy, at events.Link, in *input) *verdict {
	v := &verdict{Link: at, Input: *in, RuleVersion: c.name, Rejection: in.Stamp.Rejection}
	switch in.Command {
	case "panic":
		panic("a bug")
	case "swell":
		v.Input.Context = strings.Repeat("x", events.MaxRecordBytes)
	}
	if v.Rejection == nil {
		v.Decision = &events.Decision{AuditID: strconv.Itoa(c.count), Verdict: events.Review}
	}
	return v
}

func (c *counter) Evolve(*verdict)         { c.count++; c.folded.Add(1) }
func (c *counter) Save(w *snapshot.Writer) { w.Put(c.count) }
func (c *counter) Load(r *snapshot.Reader) { r.Get(&c.count) }

var lastStream atomic.Int64

// A node is one process's view of a stream of the test's own.
type node struct {
	*Log
	t         *testing.T
	ctx       context.Context
	login     *client.Kafka
	processor *Processor[input, verdict]
	policies  *Policies
	replies   *Replies
	door      *Door[input, verdict]
	folded    atomic.Int64
}

func newNode(t *testing.T, login *client.Kafka, partitions int32) *node {
	return joinStream(t, login, fmt.Sprint("test", lastStream.Add(1)), partitions, "first")
}

// peer is another node on the same stream, whose verdicts differ from this one's.
func (n *node) peer(name string) *node {
	return joinStream(n.t, n.login, n.processor.Name, int32(len(n.door.queues)), name)
}

func joinStream(t *testing.T, login *client.Kafka, stream string, partitions int32, name string) *node {
	log, err := Open(Config{Client: login.Options(), Node: name, SessionTimeout: 3 * time.Second, Logger: testenv.Logger(t)})
	testenv.Must(t, err)
	t.Cleanup(log.Close)
	n := &node{Log: log, t: t, ctx: testenv.Context(t), login: login, policies: NewPolicies(log)}
	n.processor = &Processor[input, verdict]{
		Stream: events.Actions, SnapshotVersion: "1", Partition: Actions.Partition,
		New: func() State[input, verdict] { return &counter{name: name, folded: &n.folded} },
	}
	n.processor.Name = stream
	_, err = log.EnsureShared(n.ctx, 1)
	testenv.Must(t, err)
	_, err = EnsureStream(n.ctx, log, Control, 1)
	testenv.Must(t, err)
	_, err = EnsureStream(n.ctx, log, n.processor, partitions)
	testenv.Must(t, err)
	n.replies, err = OpenReplies(n.ctx, log)
	testenv.Must(t, err)
	n.door = NewDoor(log, n.processor, partitions, n.replies)
	n.start(n.policies.Run)
	n.start(n.replies.Run)
	n.start(n.door.Run)
	return n
}

func (n *node) start(job func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = job(ctx) })
	stop = func() { cancel(); running.Wait() }
	n.t.Cleanup(stop)
	return stop
}

func (n *node) runner() *Runner[input, verdict] {
	return &Runner[input, verdict]{Log: n.Log, Processor: n.processor, Policies: n.policies, Replies: n.replies, SnapshotBytes: 1 << 30}
}

// own decides partition 0 without asking the group, as an owner does that has not heard that it lost it.
func (n *node) own(failed func(error)) (stop func()) {
	return n.start(func(ctx context.Context) error {
		for ctx.Err() == nil {
			o := &owner[input, verdict]{Runner: n.runner()}
			if err := o.run(ctx, func() {}, func(int64) {}); err != nil && ctx.Err() == nil {
				failed(err)
			}
		}
		return nil
	})
}

func (n *node) ask(agent, command string) *verdict {
	v, err := n.door.Ask(n.ctx, &input{Stamp: events.Stamp{Time: Now()}, Agent: agent, Command: command})
	if err != nil {
		n.t.Errorf("ask %s: %v", command, err)
		return &verdict{}
	}
	return v
}

func (n *node) put(records ...*kgo.Record) {
	n.t.Helper()
	testenv.Must(n.t, n.bulk.write(n.ctx, records...))
}

func (n *node) read(partition int32, from Cursor) (records []Record[verdict], err error) {
	reader, err := NewReader(n.ctx, n.Log, n.processor.Stream, partition, from)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	err = reader.Drain(n.ctx, func(r *Record[verdict]) error {
		records = append(records, *r)
		return nil
	})
	return records, err
}

// history returns each command's one verdict, having checked that each partition's are a true fold.
func (n *node) history() map[string]*verdict {
	n.t.Helper()
	byCommand := map[string]*verdict{}
	for partition := range int32(len(n.door.queues)) {
		records, err := n.read(partition, Cursor{})
		testenv.Must(n.t, err)
		for i, record := range records {
			v := record.Verdict
			if v.Decision == nil {
				continue
			}
			if v.Decision.AuditID != strconv.Itoa(i) || byCommand[v.Input.Command] != nil {
				n.t.Fatalf("record %d (%s) was decided after %s others, or twice", i, v.Input.Command, v.Decision.AuditID)
			}
			byCommand[v.Input.Command] = v
		}
	}
	return byCommand
}
