package stream

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/control"
)

// decidedBy returns records numbered from 1, each for the input of its number and by the build named for it.
func (n *node) decidedBy(count int, build func(seq int) string) []*kgo.Record {
	m, records := NewMachine(n.processor, 0), []*kgo.Record{nil}
	for seq := 1; seq <= count; seq++ {
		m.state.(*counter).name = build(seq)
		in := &input{Stamp: events.Stamp{Time: time.Unix(int64(seq), 0)}, Command: fmt.Sprint(seq)}
		v, value, _ := m.Decide(control.Policy{}, m.Link(in, 0, int64(seq)), in)
		hash := HashOf(value)
		m.Evolve(v, hash)
		records = append(records, &kgo.Record{Key: hash[:], Value: value})
	}
	return records
}

func (n *node) audit() (accepted int, found Leftovers) {
	found, err := audit(n.ctx, n.Log, n.processor.Stream, 0, Cursor{}, func(*Record[verdict]) error { accepted++; return nil })
	testenv.Must(n.t, err)
	return accepted, found
}

func TestAuditTellsLeftoversFromStrays(t *testing.T) {
	type records = []*kgo.Record
	n := newNode(t, testenv.EmbeddedBroker(t), 1)
	// A new build owned the partition for records 5 and 6. A stale owner ran on without it, and an early one began before it.
	newBuild := func(from, to int) func(int) string {
		return func(seq int) string { return map[bool]string{true: "new", false: "old"}[from <= seq && seq <= to] }
	}
	long := n.decidedBy(2*maxBatch+10, newBuild(5, 6))
	chain, stale, early := long[:9], n.decidedBy(8, newBuild(0, 0)), n.decidedBy(8, newBuild(3, 8))
	changed := func(r *kgo.Record, change func(*verdict)) records {
		v, err := events.Actions.Verdicts.Decode(r.Value)
		testenv.Must(t, err)
		change(v)
		value, err := events.Actions.Verdicts.Encode(v)
		testenv.Must(t, err)
		hash := HashOf(value)
		return records{{Key: hash[:], Value: value}}
	}
	allow := func(v *verdict) { v.Decision.Verdict = events.Allow }
	for _, c := range []struct {
		name     string
		log      []records
		harmless int64
		offset   int64
		problem  string
	}{
		{"duplicates", []records{chain[1:], chain[1:4], chain[8:]}, 4, 0, ""},
		{"another build's branch, and a copy of it", []records{chain[1:], stale[5:], stale[5:]}, 8, 0, ""},
		{"a branch that runs ahead of the chain", []records{chain[1:4], early[3:6], chain[4:], early[6:]}, 6, 0, ""},
		{"what followed a failed write", []records{chain[1:3], chain[4:6], chain[3:]}, 2, 0, ""},
		{"what followed another build's failed write", []records{chain[1:5], stale[6:7], chain[5:]}, 1, 0, ""},
		{"owners far behind", []records{long[1:], long[2*maxBatch+1:], stale[5:], long[maxBatch-5 : maxBatch+5]}, 24, 0, ""},

		{"another verdict", []records{chain[1:4], chain[1:2], changed(chain[2], allow), changed(chain[3], allow), chain[4:]}, 1, 4, "differs from record 2"},
		{"another verdict, far behind", []records{long[1:], changed(long[maxBatch+1], allow)}, 0, 2*maxBatch + 10, "differs from record 2049"},
		{"another predecessor", []records{chain[1:], changed(chain[8], func(v *verdict) { v.Link.Prev = nil })}, 0, 8, "differs from record 8"},
		{"the end of a branch alone", []records{chain[1:], stale[7:]}, 0, 8, "differs from record 7"},
		{"another command", []records{chain[1:], changed(stale[5], func(v *verdict) { v.Input.Command = "true" })}, 0, 8, "holds another"},
		{"another input's place", []records{chain[1:], changed(stale[5], func(v *verdict) { v.Link.SourceOffset = 6 })}, 0, 8, "holds another"},
		{"an input that never was", []records{chain[1:], changed(stale[5], func(v *verdict) { v.Link.SourceOffset = 99 })}, 0, 8, "no accepted record"},
		{"another number", []records{chain[1:], changed(stale[5], func(v *verdict) { v.Link.Seq = 4 })}, 0, 8, "not its number"},
		{"another policy", []records{chain[1:], changed(stale[5], func(v *verdict) { v.Link.PolicyVersion++ })}, 0, 8, "not its number"},
		{"another partition", []records{chain[1:], changed(stale[5], func(v *verdict) { v.Link.Partition = 1 })}, 0, 8, "partition 1"},
		{"no number", []records{changed(chain[2], func(v *verdict) { v.Link.Seq = -1 }), chain[1:]}, 0, 0, "no owner could have reached"},
		{"more than a batch ahead", []records{long[maxBatch+1 : maxBatch+2], chain[1:]}, 0, 0, "no owner could have reached"},
		{"ahead, and never caught up with", []records{chain[1:], long[10:11]}, 0, 8, "no accepted record"},
	} {
		t.Run(c.name, func(t *testing.T) {
			n.processor.Name = fmt.Sprint("test", lastStream.Add(1))
			_, err := EnsureStream(n.ctx, n.Log, n.processor, 1)
			testenv.Must(t, err)
			var written records
			for _, r := range slices.Concat(c.log...) {
				written = append(written, &kgo.Record{Topic: n.processor.VerdictTopic(), Key: r.Key, Value: r.Value})
			}
			n.put(written...)
			accepted, found := n.audit()
			stray := events.Value(found.Stray)
			if accepted < 8 || found.Harmless != c.harmless || stray.Offset != c.offset || (found.Stray == nil) != (c.problem == "") || !strings.Contains(stray.Problem, c.problem) {
				t.Errorf("%d accepted, %d harmless and the stray %+v", accepted, found.Harmless, found.Stray)
			}
		})
	}
}

func TestRealOwnersLeaveNoStrays(t *testing.T) {
	first := newNode(t, testenv.EmbeddedBroker(t), 1)
	nodes := []*node{first, first.peer("first"), first.peer("second")}
	var rivals, asked atomic.Int64
	var callers sync.WaitGroup
	var stops []func()
	for _, n := range nodes {
		stops = append(stops, n.own(func(err error) {
			if errors.Is(err, errRival) {
				rivals.Add(1)
			}
		}))
		for range 4 {
			callers.Go(func() {
				for rivals.Load() < 12 && n.ctx.Err() == nil {
					n.ask("", fmt.Sprint(asked.Add(1)))
				}
			})
		}
	}
	callers.Wait()
	for _, stop := range stops {
		stop()
	}
	if accepted, found := first.audit(); accepted != int(asked.Load()) || found.Harmless < 12 || found.Stray != nil {
		t.Errorf("%d of %d accepted, %d harmless and the stray %+v", accepted, asked.Load(), found.Harmless, found.Stray)
	}
}

func TestAnAuditorKeepsFewMarks(t *testing.T) {
	a := &auditor[input, verdict]{marks: []Cursor{{}}, stride: maxBatch}
	for seq := int64(maxBatch); seq < 10*maxMarks*maxBatch; seq += maxBatch {
		a.pass(&Record[verdict]{Seq: seq})
		if mark := a.marks[seq/a.stride]; len(a.marks) > maxMarks || mark.Seq != seq-seq%a.stride {
			t.Fatalf("at record %d, the nearest of %d marks is %d", seq, len(a.marks), mark.Seq)
		}
	}
}
