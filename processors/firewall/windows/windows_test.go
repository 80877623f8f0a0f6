package windows

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/snapshot/snapshottest"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func fact(kind, subject string) []events.Fact { return []events.Fact{{Kind: kind, Subject: subject}} }

func has(memories []Memory, kind string) bool {
	return slices.ContainsFunc(memories, func(m Memory) bool { return m.Kind == kind })
}

func TestAMillionIdleSessionsLeaveNothing(t *testing.T) {
	s, recon := New(), fact("recon", "id")
	for i := range 1_000_000 {
		s.Record(Event{Session: strconv.Itoa(i), Time: start}, recon, events.Allow, start)
	}
	if s.Len() != MaxWindows {
		t.Errorf("%d windows, want the cap of %d", s.Len(), MaxWindows)
	}
	s.Record(Event{}, nil, events.Allow, start.Add(Retention+time.Second))
	if s.Len() != 0 || s.bytes != 0 || !bytes.Equal(snapshottest.Save(s), snapshottest.Save(New())) {
		t.Errorf("%d windows and %d bytes are left", s.Len(), s.bytes)
	}
}

func TestEvictionGoesByTheClockAlone(t *testing.T) {
	s, backlog := New(), Event{Session: "old", Time: start.Add(-24 * time.Hour)}
	s.Record(backlog, fact("recon", "id"), events.Allow, start)
	s.Record(Event{Time: start.Add(24 * time.Hour)}, nil, events.Allow, start.Add(Retention))
	if got := s.Session(backlog); len(got) != 1 || !got[0].Within(time.Minute, backlog.Time.Add(-time.Minute)) || got[0].Within(time.Minute, start) {
		t.Errorf("got %+v", got)
	}
}

func TestAFloodDoesNotFlushAnotherKind(t *testing.T) {
	s, e := New(), Event{Time: start}
	s.Record(e, fact("recon", "id"), events.Allow, start)
	for i := range 3 * MaxFactsPerKind {
		s.Record(e, fact("deletion", strconv.Itoa(i)), events.Allow, start)
	}
	if got := s.Session(e); len(got) != MaxFactsPerKind+1 || !has(got, "recon") || has(got, Overflow) {
		t.Errorf("got %d memories", len(got))
	}
	for i := range 100 {
		s.Record(e, []events.Fact{{Kind: File, Subject: strconv.Itoa(i), Detail: strings.Repeat("x", 8<<10)}}, events.Allow, start)
	}
	if got := s.Session(e); !has(got, "recon") || !has(got, Overflow) || s.bytes > 2*MaxWindowBytes {
		t.Errorf("got %d memories in %d bytes", len(got), s.bytes)
	}
}

func TestVerdictDecidesWhatAFileMayHold(t *testing.T) {
	for verdict, want := range map[string][]string{events.Allow: {"new"}, events.Review: {"old", "new"}, events.Block: {"old"}} {
		s := New()
		s.Record(Event{AuditID: "old"}, fact(File, "/a"), events.Allow, start)
		s.Record(Event{AuditID: "new"}, fact(File, "/a"), verdict, start)
		var got []string
		for _, m := range s.Agent(Event{Session: "another"}) {
			got = append(got, m.AuditID)
		}
		if !slices.Equal(got, want) || has(s.Session(Event{}), Blocked) != (verdict == events.Block) {
			t.Errorf("%s: got %q, want %q", verdict, got, want)
		}
	}
}

func TestARestoredStateBehavesAsTheOriginal(t *testing.T) {
	for seed := range uint64(10) {
		rng := rand.New(rand.NewPCG(seed, 5))
		original, restored, clock := New(), New(), start
		pick := func(n int) string { return strconv.Itoa(rng.IntN(n)) }
		for i := range 1500 {
			clock = clock.Add(time.Duration(rng.IntN(int(seed)*20+1)) * time.Second)
			e := Event{Tenant: pick(2), Agent: pick(2), Session: pick(int(seed) + 1), AuditID: strconv.Itoa(i), Time: clock.Add(-time.Duration(rng.IntN(9999)) * time.Second)}
			facts := []events.Fact{{Kind: []string{"a", "b", File}[rng.IntN(3)], Subject: pick(400), Detail: strings.Repeat("x", rng.IntN(2)*3000)}}
			facts = facts[:min(rng.IntN(5), 1)]
			verdict := []string{events.Allow, events.Review, events.Block}[rng.IntN(3)]
			original.Record(e, facts, verdict, clock)
			restored.Record(e, facts, verdict, clock)
			if rng.IntN(150) == 0 {
				restored = snapshottest.Copy(restored, New())
			}
			if original.Len() != restored.Len() || original.bytes != restored.bytes || !slices.Equal(original.Session(e), restored.Session(e)) {
				t.Fatalf("seed %d: the states differ after event %d", seed, i)
			}
		}
		if !bytes.Equal(snapshottest.Save(original), snapshottest.Save(restored)) {
			t.Errorf("seed %d: the snapshots differ", seed)
		}
	}
}
