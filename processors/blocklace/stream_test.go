package blocklace_test

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/sluice/events"
	"example.com/sluice/internal/verify"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/blocklace"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/control/controltest"
	"example.com/sluice/processors/snapshot/snapshottest"
)

var key = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

type partition struct {
	*blocklace.State
	policy control.Policy
	at     events.Link
}

func newPolicy(t *testing.T) control.Policy {
	store := controltest.New(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		store.Create(control.Authors, "au_"+name, fmt.Sprintf(`{"name":%q,"publicKey":"%x"}`, name, key.Public()))
	}
	return store.Latest()
}

func newPartition(policy control.Policy) *partition {
	return &partition{blocklace.NewState(), policy, events.Link{Clock: controltest.Now, SourceGeneration: 7}}
}

func (p *partition) admit(e *blocklace.Envelope) *events.BlockInput {
	return (&admit.Admitter{}).EnvelopeRecord(p.policy, events.Stamp{Tenant: events.DefaultTenant}, e.JSON())
}

func (p *partition) send(in *events.BlockInput) *events.BlockVerdict {
	p.at.Seq++
	v := p.Decide(p.policy, p.at, in)
	p.Evolve(v)
	return v
}

func (p *partition) ask(kind, hash string, from, limit int) *events.BlockAnswer {
	answer, _ := p.Answer(&events.Query{Kind: kind, Tenant: events.DefaultTenant, ID: hash, Limit: limit, Block: &events.BlockQuery{From: from}})
	return answer.Block
}

func sign(author string, content any, parents ...*blocklace.Envelope) *blocklace.Envelope {
	var hashes []blocklace.Hash
	for _, parent := range parents {
		hashes = append(hashes, parent.Sum())
	}
	return must(blocklace.Sign(key, author, fmt.Appendf(nil, "%#v", content), hashes...))
}

func TestVerdictsNameTheOraclesEquivocatorsAcrossRestarts(t *testing.T) {
	policy, public := newPolicy(t), []ed25519.PublicKey{key.Public().(ed25519.PublicKey)}
	keys := verify.LaceKeys{"a": public, "b": public, "c": public, "d": public}
	rapid.Check(t, func(t *rapid.T) {
		m, steady, restarted := blocklace.DrawModel(t, 16), newPartition(policy), newPartition(policy)
		var envelopes []*blocklace.Envelope
		for i, author := range m.Authors {
			var parents []*blocklace.Envelope
			for _, parent := range m.Parents[i] {
				parents = append(parents, envelopes[parent])
			}
			envelopes = append(envelopes, sign(author, i, parents...))
		}
		var accused []string
		for _, i := range m.Deliveries(t) {
			if rapid.IntRange(0, 4).Draw(t, "restart") == 0 {
				restarted.State = snapshottest.Copy(restarted.State, blocklace.NewState())
			}
			in := steady.admit(envelopes[i])
			v := restarted.send(in)
			if !bytes.Equal(must(events.Blocks.Verdicts.Encode(v)), must(events.Blocks.Verdicts.Encode(steady.send(in)))) || !v.Decision.Allowed() {
				t.Fatalf("after a restart: %+v", v)
			}
			for _, e := range v.Equivocations {
				accused = append(accused, e.Author)
				report := must(verify.Lace(keys, strings.NewReader(e.Proof)))
				if len(report.Invalid) > 0 || !slices.ContainsFunc(report.Equivocations, func(found verify.Equivocation) bool { return found.Author == e.Author }) {
					t.Fatalf("%+v from the proof %s", report, e.Proof)
				}
			}
		}
		if slices.Sort(accused); !slices.Equal(accused, m.Equivocators()) {
			t.Fatalf("accused %v, want %v", accused, m.Equivocators())
		}
	})
}

func TestAWaitEnds(t *testing.T) {
	p, parent := newPartition(newPolicy(t)), sign("a", 1)
	child := sign("a", 2, parent)
	p.send(p.admit(child))
	p.at.Clock = p.at.Clock.Add(blocklace.MaxWait + time.Hour)
	p.send(p.admit(sign("b", 1)))
	if released, status := p.send(p.admit(parent)).Released, p.send(p.admit(child)).Status; released != 0 || status != events.BlockAdded {
		t.Errorf("released %d, and sent again it is %s", released, status)
	}
}

func TestPages(t *testing.T) {
	p, root := newPartition(newPolicy(t)), sign("a", 0)
	left, right := sign("b", "left", root), sign("b", "right", root)
	further := sign("b", "further", left)
	merge := sign("b", "merge", right, further)
	names := map[string]string{}
	for _, e := range []*blocklace.Envelope{root, left, right, further, merge, sign("c", "tip"), sign("d", "orphan", sign("d", "absent"))} {
		names[e.BlockHash] = strings.Trim(string(e.Content), `"`)
		p.send(p.admit(e))
	}
	for _, c := range []struct {
		kind, hash string
		limit      int
		want       string
	}{
		{events.QueryTrail, merge.BlockHash, 2, "0 right! / left! further / merge /"},
		{events.QueryProof, right.BlockHash, 1, "left! / right! /"},
		{events.QueryTips, "", 1, "merge / tip /"},
		{events.QueryGraph, "", 4, "right! further! merge tip orphan / 0 left! /"},
	} {
		var got []string
		for from, more := 0, true; more; {
			page := p.ask(c.kind, c.hash, from, c.limit)
			for _, b := range page.Blocks {
				got = append(got, names[b.Hash]+map[bool]string{true: "!"}[b.Fork])
			}
			got, from, more = append(got, "/"), page.Next, page.Next > 0
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", c.kind, got, c.want)
		}
	}
}
