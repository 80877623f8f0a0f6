package stream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/control"
)

func TestOnBothBrokers(t *testing.T) {
	for broker, start := range map[string]func(testing.TB) *client.Kafka{"embedded": testenv.EmbeddedBroker, "apache": testenv.ApacheKafka} {
		t.Run(broker, func(t *testing.T) {
			login := start(t)
			for name, test := range map[string]func(*testing.T, *client.Kafka){
				"the chain drops duplicates, rivals and orphans": chainRule,
				"damage halts a reader":                          damage,
				"a stale owner runs against a new one":           staleOwner,
				"partitions move between nodes":                  rebalance,
				"a snapshot spares the fold":                     snapshots,
				"a bad input never stops a partition":            badInputs,
				"forwarding is exactly once":                     forwarding,
				"a follower resumes where it was":                following,
				"a follower beside the owner misses nothing":     fedFollowing,
				"decided records are trimmed after an hour":      trimming,
				"unsafe topics stop start-up":                    topicChecks,
			} {
				t.Run(name, func(t *testing.T) { test(t, login) })
			}
		})
	}
}

// next returns the record that would follow a machine's last, and folds it.
func next(m *Machine[input, verdict], command string) *kgo.Record {
	in := &input{Command: command}
	v, value, _ := m.Decide(control.Policy{}, m.Link(in, 0, 0), in)
	hash := HashOf(value)
	m.Evolve(v, hash)
	return &kgo.Record{Topic: m.processor.VerdictTopic(), Key: hash[:], Value: value}
}

func chainRule(t *testing.T, login *client.Kafka) {
	n := newNode(t, login, 1)
	random := rand.New(rand.NewPCG(1, 1))
	chain := NewMachine(n.processor, 0)
	var written []*kgo.Record
	var want []string
	for i := range 300 {
		fork := *chain
		fork.state = n.processor.New()
		if random.IntN(4) == 0 { // a write failed, and the next did not
			lost := fork
			next(&lost, "lost")
			written = append(written, next(&lost, "orphan"))
		}
		want = append(want, fmt.Sprint(i))
		written = append(written, next(chain, want[i]))
		for range random.IntN(3) {
			written = append(written, next(&fork, "rival"))
		}
		if earlier := written[random.IntN(len(written))]; random.IntN(3) == 0 {
			written = append(written, &kgo.Record{Topic: earlier.Topic, Key: earlier.Key, Value: earlier.Value})
		}
	}
	n.put(written...)
	from := Cursor{}
	for _, skip := range []int{0, 100} {
		records, err := n.read(0, from)
		testenv.Must(t, err)
		var got []string
		for _, record := range records {
			got = append(got, record.Verdict.Input.Command)
		}
		if !slices.Equal(got, want[skip:]) {
			t.Fatalf("after record %d, accepted %v", skip, got)
		}
		from = records[99].Cursor()
	}
}

func damage(t *testing.T, login *client.Kafka) {
	n := newNode(t, login, 1)
	chain := NewMachine(n.processor, 0)
	first, second, changed := next(chain, "first"), next(chain, "second"), next(chain, "third")
	changed.Value = bytes.Replace(changed.Value, []byte("third"), []byte("other"), 1)
	n.put(first, second, changed, next(chain, "fourth"))

	wantDamage := func(from Cursor, accepted int, cause string) {
		t.Helper()
		records, err := n.read(0, from)
		if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), cause) || len(records) != accepted {
			t.Errorf("got %d records and %v; want %d and damage %q", len(records), err, accepted, cause)
		}
	}
	wantDamage(Cursor{}, 2, "offset 2: the record does not match its hash")
	wantDamage(Cursor{Offset: 1, Seq: 2, Hash: first.Key}, 0, "not the one seen there before")
	wantDamage(Cursor{Offset: 9, Seq: 9, Hash: first.Key}, 0, "now ends at offset 4")

	n.start(n.runner().Start())
	testenv.Eventually(t, "the owner to halt", func() bool { return errors.Is(n.Ready(), ErrDamaged) })

	testenv.Must(t, n.deleteBefore(n.ctx, offsets{first.Topic: {0: 1}}))
	wantDamage(Cursor{}, 0, "it has been trimmed")
}

func staleOwner(t *testing.T, login *client.Kafka) {
	stale := newNode(t, login, 1)
	fresh := stale.peer("second")
	var rivals atomic.Int64
	for _, n := range []*node{stale, fresh} {
		n.own(func(err error) {
			if errors.Is(err, errRival) {
				rivals.Add(1)
			}
		})
	}
	var answers sync.Map
	var callers sync.WaitGroup
	for caller, n := range []*node{stale, fresh, stale, fresh} {
		callers.Go(func() {
			for i := 0; (i < 50 || rivals.Load() < 5) && n.ctx.Err() == nil; i++ {
				command := fmt.Sprint(caller, "/", i)
				answers.Store(command, n.ask("", command))
			}
		})
	}
	callers.Wait()
	history, asked := stale.history(), 0
	for command, answer := range answers.Range {
		asked++
		got, accepted := answer.(*verdict), history[command.(string)]
		if accepted == nil || got.RuleVersion != accepted.RuleVersion || got.Link.Seq != accepted.Link.Seq {
			t.Fatalf("%s was answered with %+v, but the log accepted %+v", command, got, accepted)
		}
	}
	if len(history) != asked {
		t.Errorf("%d inputs have %d verdicts", asked, len(history))
	}
}

func rebalance(t *testing.T, login *client.Kafka) {
	first := newNode(t, login, 4)
	second := first.peer("second")
	asked := 0
	askUntilDecidedBy := func(n *node, owner string) {
		for n.ctx.Err() == nil {
			if asked++; n.ask(fmt.Sprint(asked%16), fmt.Sprint(asked)).RuleVersion == owner {
				return
			}
		}
	}
	stopFirst := first.start(first.runner().Start())
	askUntilDecidedBy(second, "first")
	second.start(second.runner().Start())
	askUntilDecidedBy(first, "second")
	stopFirst()
	for range 16 {
		askUntilDecidedBy(first, "second")
	}
	if history := first.history(); len(history) != asked {
		t.Errorf("%d inputs have %d verdicts", asked, len(history))
	}
}

func snapshots(t *testing.T, login *client.Kafka) {
	n := newNode(t, login, 1)
	asked := 0
	restart := func(times int) (folded int64) {
		n.folded.Store(0)
		stop := n.own(func(err error) { t.Error(err) })
		for range times {
			asked++
			n.ask("", fmt.Sprint(asked))
		}
		stop()
		return n.folded.Load()
	}
	restart(10)
	n.put(&kgo.Record{Topic: n.processor.SnapshotTopic(), Key: []byte("torn"), Value: []byte("half a snapshot")})
	if folded := restart(1); folded != 1 {
		t.Errorf("folded %d records after a snapshot, want 1", folded)
	}
	n.processor.SnapshotVersion = "2"
	if folded := restart(1); folded != 12 {
		t.Errorf("folded %d records with another version's snapshot, want all 12", folded)
	}
	if history := n.history(); len(history) != 12 {
		t.Errorf("12 inputs have %d verdicts", len(history))
	}
}

func badInputs(t *testing.T, login *client.Kafka) {
	n := newNode(t, login, 1)
	n.own(func(err error) { t.Error(err) })
	for command, cause := range map[string]string{"panic": "a bug", "swell": "the limit is"} {
		if v := n.ask("", command); v.Decision != nil || !strings.Contains(events.Value(v.Rejection).Cause, cause) {
			t.Errorf("%s gave %+v and %+v", command, v.Decision, v.Rejection)
		}
	}
	n.put(&kgo.Record{Topic: n.processor.WorkTopic(), Value: []byte("garbage"), Timestamp: time.Now().Add(30 * time.Minute)})
	if v := n.ask("", "next"); v.Link.Seq != 4 || v.Decision == nil || v.Link.Clock.After(time.Now()) {
		t.Errorf("after three bad inputs: %+v", v)
	}
}

// forward starts a forwarder whose in topic has three partitions, and returns a function that produces to it.
func (n *node) forward() (produce func(commands ...string), start func() (stop func())) {
	topic := events.InTopic("acme", n.processor.Name)
	_, err := n.ensure(n.ctx, inbound, 3, topic)
	testenv.Must(n.t, err)
	produce = func(commands ...string) {
		var records []*kgo.Record
		for i, command := range commands {
			records = append(records, &kgo.Record{Topic: topic, Partition: int32(i % 3), Value: []byte(command), Timestamp: time.Unix(1, 0)})
		}
		n.put(records...)
	}
	return produce, func() func() {
		return n.start((&Forwarder[input, verdict]{
			Log: n.Log, Processor: n.processor, Partitions: int32(len(n.door.queues)), Policies: n.policies,
			Admit: func(_ control.Policy, stamp events.Stamp, value []byte) *input {
				return &input{Stamp: stamp, Agent: string(value), Command: string(value)}
			},
		}).Run)
	}
}

func (n *node) awaitDecided() {
	testenv.Must(n.t, n.Await(n.ctx, ForwardJob(n.processor.Name), events.InTopic("acme", n.processor.Name)))
	testenv.Must(n.t, n.Await(n.ctx, DecideJob(n.processor.Name), n.processor.WorkTopic()))
}

func numbers(from, to int) (texts []string) {
	for i := from; i < to; i++ {
		texts = append(texts, fmt.Sprint(i))
	}
	return texts
}

func forwarding(t *testing.T, login *client.Kafka) {
	n := newNode(t, login, 2)
	began := Now()
	produce, startForwarder := n.forward()
	n.start(n.runner().Start())
	produce(numbers(0, 500)...)
	stop := startForwarder()
	n.awaitDecided()
	stop()

	// The next forwarder has lost its place, and sends everything again.
	_, err := n.admin.DeleteGroup(n.ctx, GroupPrefix+ForwardJob(n.processor.Name))
	testenv.Must(t, err)
	produce(numbers(500, 600)...)
	startForwarder()
	n.awaitDecided()
	history := n.history()
	if len(history) != 600 {
		t.Errorf("600 records have %d verdicts", len(history))
	}
	if stamp := history["7"].Input.Stamp; stamp.Tenant != "acme" || stamp.Time.Before(began) || stamp.Origin.Partition != 1 || stamp.Origin.Offset != 2 {
		t.Errorf("stamp %+v from %+v", stamp, stamp.Origin)
	}
}

func following(t *testing.T, login *client.Kafka) {
	n := newNode(t, login, 1)
	chain := NewMachine(n.processor, 0)
	var got []string
	follow := func(commands ...string) {
		for _, command := range commands {
			n.put(next(chain, command))
		}
		failed := false
		job := "follow." + n.processor.Name
		stop := n.start(func(ctx context.Context) error {
			return Follow(ctx, n.Log, n.processor.Stream, Follower[verdict]{Job: job, Open: func(context.Context, int32, *Position) (Handler[verdict], error) {
				var batch []string
				add := func(_ context.Context, records []Record[verdict]) error {
					for _, record := range records {
						batch = append(batch, record.Verdict.Input.Command)
					}
					return nil
				}
				return Handler[verdict]{add, func(context.Context) error {
					if !failed {
						failed = true
						return errors.New("the receiver is down")
					}
					got, batch = append(got, batch...), nil
					return nil
				}}, nil
			}})
		})
		testenv.Must(t, n.Await(n.ctx, job, n.processor.VerdictTopic()))
		stop()
	}
	follow("a", "b")
	follow("c")
	if !slices.Equal(got, []string{"a", "b", "c"}) {
		t.Errorf("handled %v", got)
	}
}

func trimming(t *testing.T, login *client.Kafka) {
	n := newNode(t, login, 1)
	produce, startForwarder := n.forward()
	in, work := events.InTopic("acme", n.processor.Name), n.processor.WorkTopic()
	trimmer := &Trimmer{Log: n.Log, Stream: n.processor.Name, WorkTopic: work, Path: filepath.Join(t.TempDir(), "marks")}
	now := time.Now()
	step := func(after time.Duration, wantIn, wantWork int64) {
		t.Helper()
		now = now.Add(after)
		testenv.Must(t, trimmer.Step(n.ctx, now))
		starts, err := listed(n.admin.ListStartOffsets(n.ctx, in, work))
		if err != nil || starts[in][0] != wantIn || starts[work][0] != wantWork {
			t.Fatalf("topics start at %v (%v), want %d and %d", starts, err, wantIn, wantWork)
		}
	}
	produce(numbers(0, 6)...)
	startForwarder()
	testenv.Must(t, n.Await(n.ctx, ForwardJob(n.processor.Name), in))
	step(0, 0, 0)
	step(5*time.Hour, 0, 0) // forwarded long ago, but not decided

	stop := n.start(n.runner().Start())
	n.awaitDecided()
	step(0, 0, 0)
	produce(numbers(6, 9)...)
	n.awaitDecided()
	step(KeepDecided-time.Second, 0, 0)
	step(time.Second, 2, 6)
	step(KeepDecided, 3, 9)

	stop()
	n.start(n.runner().Start())
	produce("9")
	n.awaitDecided()
	if history := n.history(); len(history) != 10 {
		t.Errorf("10 records have %d verdicts", len(history))
	}
}

func topicChecks(t *testing.T, login *client.Kafka) {
	n := newNode(t, login, 2)
	wantRefusal := func(cause string) {
		t.Helper()
		testenv.Eventually(t, cause, func() bool {
			_, err := EnsureStream(n.ctx, n.Log, n.processor, 2)
			return err != nil && strings.Contains(err.Error(), cause)
		})
	}
	if partitions, err := EnsureStream(n.ctx, n.Log, n.processor, 7); partitions != 2 || err != nil {
		t.Errorf("a stream of 2 partitions reopened with %d: %v", partitions, err)
	}
	_, err := n.admin.CreatePartitions(n.ctx, 1, n.processor.WorkTopic())
	testenv.Must(t, err)
	wantRefusal("partition count must never change")
	_, err = n.admin.DeleteTopic(n.ctx, n.processor.VerdictTopic())
	testenv.Must(t, err)
	wantRefusal("is gone")
}

func TestNoAnswerUntilTheVerdictIsWritten(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	testenv.Must(t, err)
	t.Cleanup(cluster.Close)
	n := newNode(t, &client.Kafka{Brokers: cluster.ListenAddrs()}, 1)
	verdicts, err := n.describe(n.ctx, n.processor.VerdictTopic())
	testenv.Must(t, err)
	var refused, failures atomic.Int64
	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		topic := request.(*kmsg.ProduceRequest).Topics[0]
		if topic.TopicID != verdicts.ID || refused.Add(1) > 3 {
			return nil, nil, false
		}
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.InvalidRecord.Code}}}}
		return response, nil, true
	})
	n.own(func(error) { failures.Add(1) })
	if v := n.ask("", "once"); failures.Load() != 3 || v.Link.Seq != 1 || len(n.history()) != 1 {
		t.Errorf("answered with record %d after %d failed writes", v.Link.Seq, failures.Load())
	}
}

func TestAPolicyThatCannotBeConfirmedIsRefused(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	testenv.Must(t, err)
	n := newNode(t, &client.Kafka{Brokers: cluster.ListenAddrs()}, 1)
	_, err = n.policies.Fresh(n.ctx)
	testenv.Must(t, err)
	if _, err := n.policies.At(n.ctx, 1); !errors.Is(err, ErrDamaged) {
		t.Errorf("a version that is not in the log: %v", err)
	}
	cluster.Close()
	testenv.Eventually(t, "a refusal", func() bool {
		ctx, cancel := context.WithTimeout(n.ctx, 50*time.Millisecond)
		defer cancel()
		_, err := n.policies.Fresh(ctx)
		return err != nil
	})
}

// Forwarders lose writes, start again and overlap. Each record must still be decided once, in order.
func TestForwardedRecordsSurviveLossAndRepeats(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 2))
		m := NewMachine(Actions, 0)
		var decided []int64
		for acknowledged := int64(0); acknowledged < 40; {
			from := max(0, acknowledged-random.Int64N(5))
			to, after, whole := min(40, acknowledged+1+random.Int64N(8)), int64(-1), true
			for offset := from; offset < to; offset, after = offset+1, offset {
				in := &input{Stamp: events.Stamp{Origin: &events.Origin{Topic: "in", Offset: offset, After: after}}}
				if random.IntN(8) == 0 {
					whole = false
				} else if m.due(in) {
					decided = append(decided, offset)
					m.Evolve(&verdict{Input: *in}, Hash{})
				}
			}
			if whole {
				acknowledged = to
			}
		}
		if len(decided) != 40 || !slices.IsSorted(decided) {
			t.Fatalf("seed %d: decided %v", seed, decided)
		}
		if !m.due(&input{Stamp: events.Stamp{Origin: &events.Origin{Topic: "in", Generation: 1, After: -1}}}) {
			t.Fatal("the first record of a topic that was made again counts as a repeat")
		}
	}
}
