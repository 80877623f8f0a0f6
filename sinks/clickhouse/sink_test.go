package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/control"
)

func TestMain(m *testing.M) {
	embedded.RunEngineIfChild()
	os.Exit(m.Run())
}

type record = stream.Record[events.ActionVerdict]

// chain returns verdicts an hour apart, so that a few thousand span several months.
func chain(t *testing.T, count int, command string) (records []record) {
	machine := stream.NewMachine(stream.Actions, 0)
	for i := range count {
		in := &events.ActionInput{Stamp: events.Stamp{Tenant: "t", Time: time.Date(2027, 1, 20, i, 0, 0, 0, time.UTC)}, Command: command}
		if i%100 == 99 {
			in.Stamp.Rejection = events.Reject(events.CodeMalformed, "garbage")
		}
		verdict, value, err := machine.Decide(control.NewStore().Latest(), machine.Link(in, 0, int64(i)), in)
		testenv.Must(t, err)
		hash := stream.HashOf(value)
		machine.Evolve(verdict, hash)
		records = append(records, record{Verdict: verdict, Value: value, Hash: hash, Offset: int64(i), Seq: int64(i + 1)})
	}
	return records
}

func open(t *testing.T, address string) *DB {
	db, err := Open(address)
	testenv.Must(t, err)
	t.Cleanup(db.Close)
	return db
}

func (db *DB) counted(table string) string {
	var all, distinct uint64
	if err := db.conn.QueryRow(context.Background(), "SELECT count(), uniqExact(log_seq) FROM "+table).Scan(&all, &distinct); err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d rows of %d records", all, distinct)
}

func wantRows(t *testing.T, db *DB, table string, count int) {
	t.Helper()
	if got, want := db.counted(table), fmt.Sprintf("%d rows of %[1]d records", count); got != want {
		t.Fatalf("%s has %s, want %s", table, got, want)
	}
}

func evaluationsWriter(db *DB) func(context.Context, []record) error {
	b := newBatch(db, events.Actions, 0, "", []Table[events.ActionVerdict]{evaluations()})
	return func(ctx context.Context, records []record) error {
		return errors.Join(b.add(ctx, records), b.flush(ctx))
	}
}

func TestRivalWritersInsertEachRowOnce(t *testing.T) {
	address, _ := testenv.ClickHouse(t)
	db, ctx := open(t, address), testenv.Context(t)
	testenv.Must(t, db.migrate(ctx))
	records := chain(t, 1500, "ls")
	var rivals sync.WaitGroup
	write := func(seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := evaluationsWriter(db)
		for rest := records; len(rest) > 0; {
			size := min(len(rest), 1+random.IntN(200))
			if err := w(ctx, rest[:size]); err != nil {
				t.Error(err)
			}
			rest = rest[size:]
		}
	}
	for seed := range uint64(3) {
		rivals.Go(func() { write(seed) })
	}
	rivals.Wait()
	wantRows(t, db, "evaluations", 1485)

	// ClickHouse still remembers the tokens of rows that have been deleted.
	testenv.Must(t, db.conn.Exec(ctx, "DELETE FROM evaluations WHERE 1"))
	write(0)
	wantRows(t, db, "evaluations", 1485)
}

// logOf returns a new log that holds some records, and a function that adds more.
func logOf(t *testing.T, logged io.Writer) (*stream.Log, func([]record)) {
	login, ctx := testenv.EmbeddedBroker(t), testenv.Context(t)
	log, err := stream.Open(stream.Config{Client: login.Options(), Node: "node", Logger: testenv.LoggerTo(logged)})
	testenv.Must(t, err)
	t.Cleanup(log.Close)
	_, err = stream.EnsureStream(ctx, log, stream.Actions, 1)
	testenv.Must(t, err)
	producer, err := kgo.NewClient(login.Options()...)
	testenv.Must(t, err)
	t.Cleanup(producer.Close)
	return log, func(records []record) {
		var raw []*kgo.Record
		for _, r := range records {
			raw = append(raw, &kgo.Record{Topic: events.Actions.VerdictTopic(), Key: r.Hash[:], Value: r.Value})
		}
		testenv.Must(t, producer.ProduceSync(ctx, raw...).FirstErr())
	}
}

func run(t *testing.T, db *DB, log *stream.Log, until func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var sink sync.WaitGroup
	sink.Go(func() { _ = Run(ctx, db, log, events.Actions, ActionTables()) })
	defer sink.Wait()
	defer cancel()
	until()
}

func TestTablesAreACacheOfTheLog(t *testing.T) {
	address, readerAddress := testenv.ClickHouse(t)
	db, ctx := open(t, address), testenv.Context(t)
	log, add := logOf(t, t.Output())
	records := chain(t, 1000, "ls")
	catchUp := func(from, to int) {
		t.Helper()
		add(records[from:to])
		run(t, db, log, func() { testenv.Must(t, log.Await(ctx, Job("actions"), events.Actions.VerdictTopic())) })
		wantRows(t, db, "evaluations", to-to/100)
		wantRows(t, db, "rejected", to/100)
		wantRows(t, db, "ocsf", to)
	}
	catchUp(0, 400)
	catchUp(400, 600)
	testenv.Must(t, db.conn.Exec(ctx, "TRUNCATE TABLE rejected"))
	catchUp(600, 800)
	testenv.Must(t, db.conn.Exec(ctx, "DROP DATABASE sluice SYNC"))
	catchUp(800, 1000)

	reader := open(t, readerAddress)
	result, err := reader.Query(ctx, "CSV", "SELECT command, count(), '?' FROM evaluations GROUP BY command")
	testenv.Must(t, err)
	defer result.Close()
	if text, err := io.ReadAll(result); string(text) != "\"ls\",990,\"?\"\n" {
		t.Errorf("got %q, %v", text, err)
	}
	_, err = reader.Query(ctx, "CSV", "SELECT nonsense FROM evaluations")
	if refusal, ok := errors.AsType[*QueryError](err); !ok || !strings.Contains(refusal.Message, "nonsense") {
		t.Errorf("a bad query gave %v", err)
	}

	var logged testenv.Buffer
	other, addToOther := logOf(t, &logged)
	addToOther(chain(t, 1200, "pwd"))
	run(t, db, other, func() {
		testenv.Eventually(t, "a warning", func() bool { return strings.Contains(logged.String(), "use an empty database") })
	})
	wantRows(t, db, "evaluations", 990)

	testenv.Must(t, db.conn.Exec(ctx, "INSERT INTO migrations (version) SELECT 999"))
	if err := db.migrate(ctx); err == nil || !strings.Contains(err.Error(), "run a newer one") {
		t.Errorf("a newer database gave %v", err)
	}
}
