package replay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/admit"
	"example.com/sluice/replay/trail"
)

// An aging is a past on a real broker, with one agent's partition under retention.
type aging struct {
	*past
	ctx       context.Context
	log       *stream.Log
	admin     *kadm.Client
	trail     *trail.Trail
	partition int32
	// ids and times are by sequence number.
	ids   []string
	times []time.Time
}

// A download at record 299 is run at record 301, so Gate 3 needs what the base remembers.
const agingRecords, download = 600, 299

func newAging(t *testing.T) *aging {
	a := &aging{past: newPast(t), ctx: testenv.Context(t), ids: []string{""}, times: []time.Time{{}}}
	a.partition = admit.Partition(a.tenant, "a", partitions)
	for seq := 1; seq <= agingRecords; seq++ {
		command := map[int]string{download: "curl -o /tmp/x.sh https://example.com/x.sh", download + 2: "bash /tmp/x.sh"}[seq]
		if command == "" {
			command = fmt.Sprint("echo ", seq)
		}
		a.ids, a.times = append(a.ids, a.run("a", command)), append(a.times, a.now)
		if seq%100 == 50 { // written again, after a record that a cut may end at
			a.records = append(a.records, a.records[len(a.records)-1])
		}
	}
	login := testenv.EmbeddedBroker(t)
	a.log = connect(t, login)
	testenv.Must(t, a.log.Import(a.ctx, opened(t, a.archive()), func(string) []string { return []string{"done"} }, nil))
	client, err := kgo.NewClient(login.Options()...)
	testenv.Must(t, err)
	t.Cleanup(client.Close)
	a.admin, a.trail = kadm.NewClient(client), trailOf(t, a.log, "the log's own")
	return a
}

func trailOf(t *testing.T, log *stream.Log, seed string) *trail.Trail {
	keep := func(*trail.Checkpoint) error { return nil }
	made, err := trail.New(&trail.Trail{Log: log, Policies: stream.NewPolicies(log), Logger: testenv.Logger(t), Keep: keep}, fmt.Appendf(nil, "%32s", seed))
	testenv.Must(t, err)
	return made
}

func (a *aging) expire(last int, followers ...string) error {
	r := &stream.Retainer[events.ActionInput, events.ActionVerdict]{Log: a.log, Processor: stream.Actions, Followers: followers, Seal: a.trail.Seal}
	return r.Expire(a.ctx, a.times[last].Add(time.Millisecond))
}

func (a *aging) deleteBefore(topic string, offset int64) {
	limits := kadm.Offsets{}
	limits.AddOffset(topic, a.partition, offset, -1)
	_, err := a.admin.DeleteRecords(a.ctx, limits)
	testenv.Must(a.t, err)
}

func (a *aging) verify(log *stream.Log, witnessed ...*trail.Checkpoint) *trail.Report {
	report, err := (&trail.Verification{Log: log, PublicKey: a.trail.PublicKey(), Witnessed: witnessed}).Run(a.ctx)
	testenv.Must(a.t, err)
	return report
}

// wantKept checks all that must work on a log whose records up to last have expired.
func (a *aging) wantKept(log *stream.Log, last int, witnessed []*trail.Checkpoint) {
	a.t.Helper()
	if r := a.verify(log, witnessed...); len(r.Faults) > 0 || r.Expired != int64(last) || r.Records != int64(2+agingRecords-last) || r.Unsigned > 0 {
		a.t.Fatalf("after %d: verify log gave %+v, %v", last, r, r.Faults)
	}
	h, err := Open(a.ctx, log)
	testenv.Must(a.t, err)
	tallies, err := h.Verify(a.ctx, "", Range{}, func(d *Difference) error { return fmt.Errorf("it differs in %s", d.Fields[0].Path) })
	if err != nil || tallies[1].Reproduced != int64(agingRecords-last) || tallies[1].Expired != int64(last) {
		a.t.Fatalf("after %d: replay gave %+v, %v", last, tallies[1], err)
	}
	if outcome, err := h.Diff(a.ctx, &Backtest{}); err != nil || outcome.Compared != int64(agingRecords-last) || len(outcome.Groups) > 0 {
		a.t.Fatalf("after %d: the backtest gave %+v, %v", last, outcome, err)
	}
	if story, err := h.Timeline(a.ctx, Story{Tenant: a.tenant, Agent: "a", Limit: agingRecords}); err != nil || len(story.Events) != agingRecords-last {
		a.t.Fatalf("after %d: the timeline gave %v", last, err)
	}
	_, byID := h.Timeline(a.ctx, Story{Tenant: a.tenant, ID: a.ids[last], Limit: 1})
	_, byRange := h.Verify(a.ctx, "", Range{From: a.times[last]}, nil)
	_, byMoment := h.Moment(a.ctx, Instant{Tenant: a.tenant, Agent: "a", Time: a.times[last].Add(-time.Second)})
	for _, err := range []error{byID, byRange, byMoment} {
		if err == nil || errors.Is(err, stream.ErrDamaged) || !strings.Contains(err.Error(), "retention has removed") {
			a.t.Fatalf("after %d: what has expired gave %v", last, err)
		}
	}
}

func TestWhatRetentionLeavesIsProvedAndReplayed(t *testing.T) {
	t.Parallel()
	a := newAging(t)
	witnessed, err := a.trail.Checkpoints(a.ctx, true)
	testenv.Must(t, err)
	if got := told(t, a.history(), Story{ID: a.ids[download+2], Limit: 5}); len(got) != 2 {
		t.Fatalf("the run does not name its download: %q", got)
	}
	// Within the first tile, at its end, between the two steps of a pattern, just before a leftover, and everything.
	for _, last := range []int{1, stream.TileSize, download + 1, 550, agingRecords} {
		testenv.Must(t, a.expire(last, "done"))
		a.wantKept(a.log, last, witnessed)

		restarted := trailOf(t, a.log, "the log's own")
		testenv.Must(t, restarted.Resume(a.ctx, witnessed))
		if _, err := restarted.Prove(a.ctx, "actions", a.partition, int64(last)); !stream.IsExpired(err) {
			t.Fatalf("the proof of expired record %d gave %v", last, err)
		}
		if last < agingRecords {
			proof, err := restarted.Prove(a.ctx, "actions", a.partition, int64(last+1))
			testenv.Must(t, err)
			testenv.Must(t, tlog.CheckRecord(proof.Hashes, agingRecords, tlog.Hash(witnessed[1].Root), int64(last), tlog.Hash(stream.HashOf(proof.Record.Value))))
		}
		_, _, err = restarted.ProveGrowth(a.ctx, "actions", a.partition, int64(last), 0)
		testenv.Must(t, err)

		if last == download+1 || last == agingRecords {
			var file bytes.Buffer
			testenv.Must(t, a.log.Export(a.ctx, &file, a.trail.PublicKey(), nil))
			a.wantKept(opened(t, file.Bytes()), last, witnessed)
			moved := connect(t, testenv.EmbeddedBroker(t))
			testenv.Must(t, moved.Import(a.ctx, opened(t, file.Bytes()), func(string) []string { return nil }, nil))
			a.wantKept(moved, last, witnessed)
		}
	}
	bases := 0
	_, err = a.log.Scan(a.ctx, stream.BaseTopic("actions"), a.partition, 0, func(*kgo.Record) error { bases++; return nil })
	if err != nil || bases != 2 {
		t.Errorf("the older bases were not removed: %d records, %v", bases, err)
	}
}

func TestRetentionWaitsForFollowersAndHidesNoDamage(t *testing.T) {
	t.Parallel()
	a, topic := newAging(t), events.Actions.VerdictTopic()
	testenv.Must(t, a.expire(400, "done", "not begun"))
	if report := a.verify(a.log); report.Expired != 0 {
		t.Fatalf("%d records expired before a follower had them", report.Expired)
	}
	passed := kadm.Offsets{}
	passed.AddOffset(topic, a.partition, 20, -1)
	testenv.Must(t, a.admin.CommitAllOffsets(a.ctx, stream.GroupPrefix+"slow", passed))
	testenv.Must(t, a.expire(400, "slow", "done"))
	if report := a.verify(a.log); report.Expired != 20 || len(report.Faults) > 0 {
		t.Fatalf("a follower has had 20 records, and verify log gave %+v", report)
	}

	wantFault := func(text string) {
		t.Helper()
		if faults := a.verify(a.log).Faults; len(faults) != 1 || !strings.Contains(faults[0].Problem, text) {
			t.Fatalf("want a fault with %q, got %v", text, faults)
		}
		if _, _, err := stream.FirstMachine(a.ctx, a.log, stream.Actions, a.partition); !errors.Is(err, stream.ErrDamaged) {
			t.Fatalf("an owner would get %v", err)
		}
	}
	a.deleteBefore(stream.BaseTopic("actions"), 1)
	wantFault("is not the one that was signed")
	a.deleteBefore(topic, 21)
	wantFault("no signed snapshot")

	cut := stream.Cut{Stream: "actions", Partition: a.partition, Cursor: stream.Cursor{Offset: 20, Seq: 21, Hash: a.records[22].Key}}
	forged, err := trailOf(t, a.log, "another").Sign(cut.Text())
	testenv.Must(t, err)
	testenv.Must(t, a.log.Write(a.ctx, stream.Message{Topic: stream.BaseTopic("actions"), Partition: a.partition, Key: []byte("21/00/note"), Value: []byte(forged)}))
	wantFault("no signed snapshot")
	if err := a.expire(400, "done"); !errors.Is(err, stream.ErrDamaged) {
		t.Errorf("retention on a damaged log gave %v", err)
	}
}
