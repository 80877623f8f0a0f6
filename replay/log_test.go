package replay

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
)

func opened(t *testing.T, file []byte) *stream.Log {
	log, _, err := stream.OpenArchive(bytes.NewReader(file), int64(len(file)))
	testenv.Must(t, err)
	return log
}

func connect(t *testing.T, login *client.Kafka) *stream.Log {
	log, err := stream.Open(stream.Config{Client: login.Options(), Logger: testenv.Logger(t)})
	testenv.Must(t, err)
	t.Cleanup(log.Close)
	return log
}

func TestAnImportThatWasCutShortIsFinishedAndNeverServed(t *testing.T) {
	p, other := newPast(t), newPast(t)
	other.run("a", "pwd")
	p.run("a", "ls")
	p.records = append(p.records, p.records[len(p.records)-1]) // written twice, so offsets run ahead of the chain
	p.run("a", "id")
	log, ctx := connect(t, testenv.EmbeddedBroker(t)), testenv.Context(t)
	cut, cancel := context.WithCancel(ctx)
	defer cancel()
	err := log.Import(cut, opened(t, p.archive()), func(topic string) []string {
		if topic == events.Actions.VerdictTopic() {
			cancel()
		}
		return nil
	}, nil)
	if _, refusal := log.EnsureShared(ctx, 1); !errors.Is(err, context.Canceled) || refusal == nil || !strings.Contains(refusal.Error(), "has not finished") {
		t.Fatalf("the import gave %v, and a start %v", err, refusal)
	}
	none := func(string) []string { return nil }
	if err := log.Import(ctx, opened(t, other.archive()), none, nil); err == nil || !strings.Contains(err.Error(), "another log") {
		t.Fatalf("another log gave %v", err)
	}
	testenv.Must(t, log.Import(ctx, opened(t, p.archive()), none, nil))
	_, err = log.EnsureShared(ctx, 1)
	testenv.Must(t, err)

	var again bytes.Buffer
	testenv.Must(t, log.Export(ctx, &again, "", nil))
	var values, want [][]byte
	for _, record := range p.records[2:] {
		want = append(want, record.Value)
	}
	_, err = opened(t, again.Bytes()).Scan(ctx, events.Actions.VerdictTopic(), p.records[2].Partition, 0, func(raw *kgo.Record) error {
		values = append(values, raw.Value)
		return nil
	})
	if err != nil || !slices.EqualFunc(values, want, bytes.Equal) {
		t.Errorf("%d of %d records came through, %v", len(values), len(want), err)
	}
}

func TestARangeThatIsGoneIsAnError(t *testing.T) {
	p, login, ctx := newPast(t), testenv.EmbeddedBroker(t), testenv.Context(t)
	p.run("a", "ls")
	p.run("a", "pwd")
	partition := admit.Partition(p.tenant, "a", partitions)
	p.checkpoint(2, -time.Minute)
	third := p.run("a", "id")
	log := connect(t, login)
	testenv.Must(t, log.Import(ctx, opened(t, p.archive()), func(string) []string { return nil }, nil))
	h, err := Open(ctx, log)
	testenv.Must(t, err)
	sinceSecond, sinceThird := Story{Tenant: p.tenant, Agent: "a", Limit: 10, Range: Range{From: p.now.Add(-time.Second)}}, Story{Agent: "a", Limit: 10, Range: Range{From: p.now}}
	if got := told(t, h, sinceSecond); len(got) != 2 {
		t.Errorf("got %q", got)
	}

	admin, err := kgo.NewClient(login.Options()...)
	testenv.Must(t, err)
	defer admin.Close()
	trimmed := kadm.Offsets{}
	trimmed.AddOffset(events.Actions.VerdictTopic(), partition, 1, -1)
	_, err = kadm.NewClient(admin).DeleteRecords(ctx, trimmed)
	testenv.Must(t, err)
	_, verifying := h.Verify(ctx, "", Range{}, nil)
	_, trying := h.Diff(ctx, &Backtest{})
	_, telling := h.Timeline(ctx, sinceSecond)
	for what, err := range map[string]error{"verify": verifying, "diff": trying, "timeline": telling, "export": log.Export(ctx, io.Discard, "", nil)} {
		if !errors.Is(err, stream.ErrDamaged) {
			t.Errorf("%s gave %v", what, err)
		}
	}
	for _, story := range []Story{sinceThird, {ID: third, Limit: 10}} {
		if got := told(t, h, story); !slices.Equal(got, []string{"evaluate id"}) {
			t.Errorf("what the log still holds of %+v: %q", story, got)
		}
	}
}

func TestAnIDsStoryReachesBackPastACheckpoint(t *testing.T) {
	const fetch, run = "curl -o /tmp/x.sh https://example.com/x.sh", "sh /tmp/x.sh"
	p := newPast(t)
	p.run("a", fetch)
	p.checkpoint(1, 0)
	p.now = p.now.Add(time.Minute)
	ran := p.run("a", run)
	if got := told(t, p.history(), Story{ID: ran, Limit: 10}); !slices.Equal(got, []string{"evaluate " + fetch, "evaluate " + run}) {
		t.Errorf("got %q", got)
	}
}

func TestAnOpenerGoesOnAndLeavesEarlierHistoriesAlone(t *testing.T) {
	p := newPast(t)
	opener := &Opener{Log: opened(t, p.archive())}
	before, err := opener.Open(t.Context())
	testenv.Must(t, err)
	p.change(control.Create, control.Tenants, "later", events.Resource{Tenant: &events.Tenant{}})
	opener.Log = opened(t, p.archive())
	for range 2 {
		after, err := opener.Open(t.Context())
		testenv.Must(t, err)
		if len(after.changes) != len(before.changes)+1 || after.checkTenant("later") != nil || before.checkTenant("later") == nil {
			t.Errorf("%d changes, then %d", len(before.changes), len(after.changes))
		}
		opener.forget()
	}
}
