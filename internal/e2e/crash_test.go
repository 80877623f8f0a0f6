package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/testenv"
)

// A ledger has what a server promised: each command that it answered or acknowledged. No
// command has an event id, so the memory of retries can't hide a duplicate.
type ledger struct {
	sent     atomic.Int64
	answers  sync.Map // command → audit id
	offsets  sync.Map // command → offset on the in topic
	promises [2]atomic.Int64
}

func (l *ledger) next() *events.Action {
	n := l.sent.Add(1)
	command := []string{"echo", "whoami #", "id #", "cat /etc/passwd #", "sudo -l #", "rm -rf / #", "ls"}[n%7]
	return &events.Action{Agent: new(fmt.Sprint("agent-", n%13)), Command: fmt.Sprint(command, " ", n)}
}

// load sends through both doors until stop is called.
func (l *ledger) load(s *server) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var senders sync.WaitGroup
	for range 4 {
		senders.Go(func() {
			for ctx.Err() == nil {
				action := l.next()
				if answer, err := s.Client().Evaluate(ctx, action); err == nil {
					l.answers.Store(action.Command, answer.AuditID)
					l.promises[0].Add(1)
				}
			}
		})
	}
	producer := kafkaClient(s.t, s.Kafka, kgo.DefaultProduceTopic(events.InTopic("default", "actions")))
	senders.Go(func() {
		for ctx.Err() == nil {
			var records []*kgo.Record
			for range 8 {
				action := l.next()
				records = append(records, &kgo.Record{Key: []byte(action.Command), Value: []byte(object("agent", action.Agent, "command", action.Command))})
			}
			for _, result := range producer.ProduceSync(context.Background(), records...) {
				if result.Err == nil {
					l.offsets.Store(string(result.Record.Key), result.Record.Offset)
					l.promises[1].Add(1)
				}
			}
			time.Sleep(80 * time.Millisecond) // a pace that the server can keep under the race detector
		}
	})
	return func() { cancel(); producer.Close(); senders.Wait() }
}

func (l *ledger) awaitMore(t *testing.T) {
	t.Helper()
	http, kafka := l.promises[0].Load(), l.promises[1].Load()
	testenv.Eventually(t, "more answers", func() bool { return l.promises[0].Load() > http+20 && l.promises[1].Load() > kafka+20 })
}

// audit checks that each promise has exactly one verdict and one row, and that nothing has two.
func (l *ledger) audit(s *server) {
	t, ctx := s.t, testenv.Context(s.t)
	rows := map[string]string{}
	for line := range strings.Lines(s.sql("SELECT command, audit_id FROM evaluations")) {
		command, id, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if rows[command] != "" {
			t.Fatalf("%s has two rows", command)
		}
		rows[command] = id
	}
	s.wantSQL("SELECT count() FROM ocsf WHERE class_uid = 6003", fmt.Sprint(len(rows)))

	log, err := stream.Open(stream.Config{Client: s.Auditor.Options()})
	testenv.Must(t, err)
	defer log.Close()
	verdicts := 0
	for partition := range int32(4) {
		reader, err := stream.NewReader(ctx, log, events.Actions, partition, stream.Cursor{})
		testenv.Must(t, err)
		testenv.Must(t, reader.Drain(ctx, func(r *stream.Record[events.ActionVerdict]) error {
			if verdicts++; rows[r.Verdict.Input.Command] != r.Verdict.Decision.AuditID {
				return fmt.Errorf("the verdict on %s is not the one in its row", r.Verdict.Input.Command)
			}
			return nil
		}))
		reader.Close()
	}
	if verdicts != len(rows) {
		t.Errorf("%d verdicts have %d rows", verdicts, len(rows))
	}
	for command, id := range l.answers.Range {
		if rows[command.(string)] != id {
			t.Fatalf("%s was answered as %s, but its row is %q", command, id, rows[command.(string)])
		}
	}
	awaited := map[int64]string{}
	for command, offset := range l.offsets.Range {
		if awaited[offset.(int64)] = rows[command.(string)]; rows[command.(string)] == "" {
			t.Fatalf("%s was acknowledged, but has no row", command)
		}
	}
	consume(t, s.Kafka, events.OutTopic("default"), func(record *kgo.Record) bool {
		result, err := events.ResultCodec.Decode(record.Value)
		testenv.Must(t, err)
		if awaited[result.Offset] == result.Decision.AuditID {
			delete(awaited, result.Offset)
		}
		return len(awaited) == 0
	})
	s.run("", "replay", "verify").want(t, 0, fmt.Sprintf("actions: %d of %[1]d records", verdicts))
	t.Log(s.run("", "verify", "log", "--no-sql").want(t, 0, " 0 faults").stdout)
	t.Logf("%d answered, %d acknowledged, %d verdicts", l.promises[0].Load(), l.promises[1].Load(), verdicts)
}

func TestKill9UnderLoad(t *testing.T) {
	t.Parallel()
	data, random := t.TempDir(), rand.New(rand.NewPCG(9, 9))
	flags := []string{"--snapshot-bytes", "40000", "--embed-cpu", "0"}
	var l ledger
	for round := range 20 {
		s := serve(t, data, flags...)
		stop := l.load(s)
		l.awaitMore(t)
		if round%2 == 1 { // so that the sink is at work too
			s.run("", "sql", "--no-wait", "SELECT 1").want(t, 0)
		}
		time.Sleep(time.Duration(random.IntN(1200)) * time.Millisecond) // where in the work the kill lands
		s.Kill()
		stop()
	}
	l.audit(serve(t, data, flags...))
}

func TestVerdictsGoOnWhileClickHouseIsStopped(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "--embed-cpu", "0")
	s.sql("SELECT 1")
	var l ledger
	stop := l.load(s)
	l.awaitMore(t)
	child, err := exec.Command("pgrep", "-P", fmt.Sprint(s.Process.Pid)).Output()
	testenv.Must(t, err)
	engine, err := strconv.Atoi(strings.TrimSpace(string(child)))
	testenv.Must(t, err)
	testenv.Must(t, syscall.Kill(engine, syscall.SIGSTOP))
	t.Cleanup(func() { _ = syscall.Kill(engine, syscall.SIGCONT) })
	stop()
	// Past the sink's timeout, so that inserts it has given up on may still land.
	for range 13 {
		stop = l.load(s)
		l.awaitMore(t)
		stop()
		time.Sleep(5 * time.Second)
	}
	testenv.Must(t, syscall.Kill(engine, syscall.SIGCONT))
	l.audit(s)
}

// A node that is frozen past its session wakes with batches in hand, believing that it still owns its partitions.
func TestAFrozenNodeWakesBesideItsSuccessor(t *testing.T) {
	t.Parallel()
	writer, reader := testenv.ClickHouse(t)
	flags := []string{"--brokers", testenv.ApacheKafka(t).Brokers[0], "--session-timeout", "3s", "--embed-cpu", "0", "--clickhouse", writer, "--clickhouse-reader", reader}
	frozen := serve(t, t.TempDir(), flags...)
	successor := serve(t, t.TempDir(), append(flags, "--master-key-file", frozen.Data+"/master.key")...)
	var l ledger
	stops := []func(){l.load(frozen), l.load(successor)}
	for range 2 {
		l.awaitMore(t)
		testenv.Must(t, frozen.Process.Signal(syscall.SIGSTOP))
		for agent := range 13 { // they cover every partition
			testenv.Eventually(t, "a takeover", func() bool {
				return successor.evaluate(fmt.Sprint("agent-", agent), fmt.Sprint("echo probe ", l.sent.Add(1))).status == 200
			})
		}
		l.awaitMore(t)
		testenv.Must(t, frozen.Process.Signal(syscall.SIGCONT))
		testenv.Eventually(t, "the frozen node to answer", func() bool { return frozen.evaluate("woken", fmt.Sprint("echo woken ", l.sent.Add(1))).status == 200 })
	}
	l.awaitMore(t)
	for _, stop := range stops {
		stop()
	}
	testenv.Must(t, frozen.Stop())
	l.audit(successor)
}
