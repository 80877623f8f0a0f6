package replay

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/testenv"
)

func TestEveryStreamHasAFlow(t *testing.T) {
	for _, chain := range stream.Chains {
		if flowWhere(func(f anyFlow) bool { return f.topic() == chain.Topic }) == nil {
			t.Errorf("replay leaves out %s", chain.Name)
		}
	}
}

// verified returns the tally of actions, and the differences.
func verified(p *past, tenant string, within Range) (*Tally, []*Difference, error) {
	var differences []*Difference
	tallies, err := p.history().Verify(p.t.Context(), tenant, within, func(d *Difference) error { differences = append(differences, d); return nil })
	if err != nil {
		return nil, nil, err
	}
	return tallies[1], differences, nil
}

func TestEachForgedVerdictIsNamed(t *testing.T) {
	p := newPast(t)
	const forgeries = 150
	var first string
	for i := range forgeries {
		p.run("a", "ls")
		p.forge = func(v *events.ActionVerdict) { v.Decision.Verdict = events.Allow }
		if id := p.run("a", "rm -rf /"); i == 0 {
			first = id
		}
	}
	tally, differences, err := verified(p, "", Range{})
	testenv.Must(t, err)
	if tally.Records != 2*forgeries || tally.Reproduced != forgeries || len(differences) != forgeries {
		t.Fatalf("%+v, and %d differences", tally, len(differences))
	}
	if d := differences[0]; d.AuditID != first || len(d.Fields) != 1 || d.Fields[0].Path != "decision.verdict" || string(d.Fields[0].Replayed) != `"block"` {
		t.Errorf("%+v", d)
	}
}

func TestALargeNumberThatIsOneOutIsADifference(t *testing.T) {
	p := newPast(t)
	p.forge = func(v *events.ActionVerdict) {
		v.Case.Decision.Verdict, v.Subject = events.Review, &events.ActionInput{BodyHash: 1<<62 + 1}
	}
	p.run("a", "git reset --hard")
	_, differences, err := verified(p, "", Range{})
	if err != nil || len(differences) != 1 || !strings.Contains(string(differences[0].Fields[0].Recorded), "4611686018427387905") {
		t.Errorf("%+v, %v", differences, err)
	}
}

func TestARangeStartsFromTheStateThatItHad(t *testing.T) {
	p := newPast(t)
	p.forge = func(v *events.ActionVerdict) { v.Decision.Gate3Ran = false }
	p.run("a", "ls")
	p.run("a", "curl -o /tmp/x.sh https://example.com/x.sh")
	within := Range{p.now.Add(time.Second), p.now.Add(3 * time.Second)}
	if v := p.act(&events.Action{Agent: new("a"), Session: new("s"), Command: "sh /tmp/x.sh"}); v.Decision.Ruling().Gate != 3 {
		t.Fatalf("%+v", v.Decision)
	}
	p.tenant = "other"
	p.run("a", "pwd")
	p.run("a", "pwd")
	for tenant, want := range map[string]int64{"": 2, events.DefaultTenant: 1} {
		if tally, differences, err := verified(p, tenant, within); err != nil || tally.Records != want || tally.Reproduced != want {
			t.Errorf("tenant %q: %+v, %+v, %v", tenant, tally, differences, err)
		}
	}
	for tenant, within := range map[string]Range{"misspelt": {}, "": {within.To, within.From}} {
		if _, _, err := verified(p, tenant, within); err == nil {
			t.Errorf("tenant %q and %v gave an answer", tenant, within)
		}
	}
}

func TestOtherRuleVersionsAreListed(t *testing.T) {
	p := newPast(t)
	p.forge = func(v *events.ActionVerdict) { v.RuleVersion = "older" }
	p.run("a", "rm -rf /")
	if tally, differences, err := verified(p, "", Range{}); err != nil || differences != nil || tally.OtherRules["older"] != 1 {
		t.Errorf("%+v, %+v, %v", tally, differences, err)
	}
}

func TestAMissingPolicyIsDamage(t *testing.T) {
	p := newPast(t)
	p.forge = func(v *events.ActionVerdict) { v.Input.Stamp.PolicyVersion = 7 }
	p.run("a", "ls")
	if _, _, err := verified(p, "", Range{}); !errors.Is(err, stream.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestReplayCanBeInterrupted(t *testing.T) {
	p := newPast(t)
	p.run("a", "ls")
	h := p.history()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := h.Verify(ctx, "", Range{}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// A changed archive is refused, or else the change was to nothing that is read.
func FuzzArchive(f *testing.F) {
	p := newPast(f)
	p.run("a", "rm -rf /")
	whole := p.archive()
	for at := 0; at < len(whole); at += 37 {
		f.Add(uint16(at), byte(1), uint16(len(whole)))
		f.Add(uint16(0), byte(0), uint16(at))
	}
	f.Fuzz(func(t *testing.T, at uint16, flip byte, size uint16) {
		file := bytes.Clone(whole)
		file[int(at)%len(file)] ^= flip
		log, _, err := stream.OpenArchive(bytes.NewReader(file), int64(min(int(size), len(file))))
		if err != nil {
			return
		}
		h, err := Open(t.Context(), log)
		if err != nil {
			return
		}
		tallies, err := h.Verify(t.Context(), "", Range{}, func(*Difference) error { return nil })
		if err == nil && (tallies[0].Reproduced != 2 || tallies[1].Reproduced != 1) {
			t.Errorf("a short answer: %+v, %+v", tallies[0], tallies[1])
		}
	})
}
