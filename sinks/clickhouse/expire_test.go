package clickhouse

import (
	"bytes"
	"context"
	"strings"
	"testing"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/testenv"
)

func TestExpiredRowsStayAwayAndTheRestStayExact(t *testing.T) {
	address, _ := testenv.ClickHouse(t)
	db, ctx := open(t, address), testenv.Context(t)
	log, add := logOf(t, t.Output())
	records := chain(t, 400, "ls") // every hundredth is rejected
	sign, public := testenv.Signer(t)
	log.Trust(public)
	after := func(seq int) time.Time { return records[seq-1].Verdict.Link.Clock.Add(time.Second) }
	catchUp := func() { testenv.Must(t, open(t, address).CatchUp(ctx, log, "actions")) }
	wantDifference := func(problem string) {
		t.Helper()
		cut, err := log.Cut(ctx, "actions", 0, stream.Cursor{})
		testenv.Must(t, err)
		compare, err := db.Compare(ctx, "actions", 0, Span{Cut: cut, Due: 400, PublicKey: public})
		testenv.Must(t, err)
		for _, r := range records[cut.Seq:] {
			_, err := compare(ctx, &stream.Entry{Verdict: r.Verdict, Hash: r.Hash, Offset: r.Offset, Seq: r.Seq})
			testenv.Must(t, err)
		}
		found, err := compare(ctx, nil)
		if got := events.Value(found).Problem; err != nil || !strings.Contains(got, problem) || problem == "" && found != nil {
			t.Fatalf("want %q, got %+v, %v", problem, found, err)
		}
	}

	add(records[:150])
	run(t, db, log, func() {
		catchUp()
		texts, err := db.NewTexts(ctx, 0, true, 0, 1)
		testenv.Must(t, err)
		gone := *texts[0]
		gone.Hash, gone.Command = 1, "never again"
		vector := make([]float32, 384)
		vector[0] = 1
		testenv.Must(t, db.AddEmbeddings(ctx, append(texts, &gone), [][]float32{vector, vector}))

		testenv.Must(t, db.Expire(ctx, after(120), sign)) // the last row of rejected goes too
		wantRows(t, db, "evaluations", 30)
		found, err := db.Nearest(ctx, Search{Tenant: "t", K: 5}, vector)
		if err != nil || len(found) != 1 || found[0].AuditID != events.Actions.AuditID(&records[149].Verdict.Link) {
			t.Fatalf("a text that came again should be under its newest evaluation, and the other gone: %+v, %v", found, err)
		}
		add(records[150:250])
		catchUp()
		wantRows(t, db, "rejected", 1)
	})
	testenv.Must(t, db.Expire(ctx, after(210), sign))
	add(records[250:])
	run(t, db, log, catchUp)
	wantRows(t, db, "evaluations", 188)
	wantRows(t, db, "rejected", 2)
	wantDifference("")

	// The log now keeps less than the tables, and a rebuild must not lose the rest.
	retainer := &stream.Retainer[events.ActionInput, events.ActionVerdict]{
		Log: log, Processor: stream.Actions, Followers: []string{Job("actions")},
		Seal: func(_ context.Context, cut *stream.Cut) (string, error) { return sign(cut.Text()) },
	}
	testenv.Must(t, retainer.Expire(ctx, after(330)))
	if cut, err := log.Cut(ctx, "actions", 0, stream.Cursor{}); err != nil || !bytes.Equal(cut.Hash, records[329].Hash[:]) {
		t.Fatalf("the cut is %+v, %v", cut, err)
	}
	_, err := db.Rebuild(ctx, nil)
	testenv.Must(t, err)
	wantRows(t, db, "evaluations", 188)
	wantDifference("")

	forge, _ := testenv.Signer(t)
	testenv.Must(t, db.Expire(ctx, after(340), forge))
	wantDifference("its row was removed")
	testenv.Must(t, db.conn.Exec(ctx, "INSERT INTO rejected (log_stream, log_seq, log_time) SELECT 'actions', 5, '2030-01-01'"))
	wantDifference("newer than the expired record")

	testenv.Must(t, db.conn.Exec(ctx, "DROP DATABASE sluice SYNC"))
	run(t, db, log, catchUp)
	wantRows(t, db, "evaluations", 69)
}
