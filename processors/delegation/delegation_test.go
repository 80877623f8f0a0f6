package delegation_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/sluice/events"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/control/controltest"
	"example.com/sluice/processors/delegation"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
	"example.com/sluice/processors/snapshot/snapshottest"
)

// A partition admits, decides and folds hops.
type partition struct {
	*controltest.Store
	admitter *admit.Admitter
	state    *delegation.State
	link     events.Link
	now      time.Time
}

func newPartition(t *testing.T) *partition {
	p := &partition{Store: controltest.New(t), admitter: &admit.Admitter{Key: []byte("key")}, state: delegation.New(), now: controltest.Now}
	p.Create(control.Trusts, "tr_root", `{"key":"`+ca2atest.Public("root")+`","allow":["read","api_key:rotate"]}`)
	return p
}

func (p *partition) offer(callee string) *ca2a.Offer {
	return ca2atest.Must(p.admitter.Callee(events.DefaultTenant, callee)).Offer("", p.now.Unix(), [16]byte{})
}

func (p *partition) stamp() events.Stamp {
	return events.Stamp{Tenant: events.DefaultTenant, Time: p.now}
}

func (p *partition) hop(chain ca2a.Chain, holder, recordID string) *events.Hop {
	return &events.Hop{Message: string(ca2atest.Message(ca2a.Request{Chain: chain, Capability: "read", RecordID: recordID}, holder, p.offer("")))}
}

func (p *partition) admit(hop *events.Hop) *events.DelegationInput {
	return p.admitter.HopRecord(p.Latest(), p.stamp(), fmt.Appendf(nil, `{"message":%s,"callee":%q,"event_id":%q}`, hop.Message, events.Value(hop.Callee), events.Value(hop.EventID)))
}

func (p *partition) decide(in *events.DelegationInput) *events.DelegationVerdict {
	if p.link.Seq++; in.Stamp.Time.After(p.link.Clock) {
		p.link.Clock = in.Stamp.Time
	}
	v := p.state.Decide(p.Latest(), p.link, in)
	p.state.Evolve(v)
	return v
}

func (p *partition) restart() {
	p.state = snapshottest.Copy(p.state, delegation.New())
}

func outcome(v *events.DelegationVerdict) string {
	if v.Rejection != nil {
		return v.Rejection.Code
	}
	return cmp.Or(v.Decision.Ruling().Rule, events.Allow)
}

func (p *partition) want(t *testing.T, hop *events.Hop, want string) *events.DelegationVerdict {
	t.Helper()
	v := p.decide(p.admit(hop))
	if outcome(v) != want {
		t.Fatalf("got %+v %+v, want %s", v.Decision, v.Rejection, want)
	}
	return v
}

var chain = ca2atest.Chain("c", "root", "a", "b")

func TestReplaysAndConflictsMatchAnOracle(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		p, used, bodies := newPartition(t), map[string]bool{}, map[string]string{}
		var sent []*events.Hop
		var about [][2]string
		for range rapid.IntRange(1, 12).Draw(r, "steps") {
			if rapid.IntRange(0, 3).Draw(r, "restart") == 0 {
				p.restart()
			}
			n := rapid.IntRange(0, len(sent)).Draw(r, "hop")
			if n == len(sent) {
				id, holder := rapid.SampledFrom([]string{"x", "y"}).Draw(r, "id"), rapid.SampledFrom([]string{"a", "b"}).Draw(r, "holder")
				sent, about = append(sent, p.hop(ca2atest.Chain(id, "root", holder), holder, fmt.Sprint(n))), append(about, [2]string{id, holder})
			}
			id, holder, want := about[n][0], about[n][1], events.Allow
			if bodies[id] = cmp.Or(bodies[id], holder); used[sent[n].Message] {
				want = delegation.RuleReplay
			} else if bodies[id] != holder {
				want = delegation.RuleConflict
			}
			used[sent[n].Message] = true
			if v := p.decide(p.admit(sent[n])); outcome(v) != want || (v.Record != "") != (want == events.Allow) {
				r.Fatalf("got %s with record %q, want %s", outcome(v), v.Record, want)
			}
		}
	})
}

func TestAReplayCannotHide(t *testing.T) {
	p := newPartition(t)
	hop := p.hop(chain, "b", "r")
	backlogged := p.admit(hop)
	first := p.want(t, hop, events.Allow)

	signature := ca2atest.Must(ca2atest.Must(ca2a.MetadataOf([]byte(hop.Message))).Request()).Proof.Signature
	respelt := p.want(t, &events.Hop{Message: strings.Replace(hop.Message, signature, strings.ToUpper(signature), 1)}, delegation.RuleReplay)
	if earlier := respelt.Decision.Ruling().Earlier; len(earlier) != 1 || earlier[0] != first.Decision.AuditID {
		t.Errorf("names %v", earlier)
	}
	p.want(t, &events.Hop{Message: hop.Message, Callee: new("another")}, ca2a.HolderProofInvalid)

	p.now = p.now.Add(2 * time.Hour)
	p.want(t, hop, ca2a.HolderProofInvalid)
	p.want(t, p.hop(chain, "b", "r"), events.Allow)
	p.restart()
	if v := p.decide(backlogged); outcome(v) != delegation.RuleReplay {
		t.Errorf("a forgotten proof got %s", outcome(v))
	}
}

func TestARetryGetsTheFirstVerdict(t *testing.T) {
	p := newPartition(t)
	hop := p.hop(chain, "b", "r")
	hop.EventID = new("e1")
	first := p.want(t, hop, events.Allow)
	p.now = p.now.Add(10 * time.Minute)
	p.restart()
	if again := p.want(t, hop, events.Allow); !again.Retry || again.Decision.AuditID != first.Decision.AuditID || again.Record != first.Record {
		t.Errorf("got %+v", again)
	}
	other := p.hop(chain, "b", "other")
	other.EventID = hop.EventID
	p.want(t, other, events.CodeConflict)
}

func TestNobodyCanSpoilAnothersCredential(t *testing.T) {
	p := newPartition(t)
	forged := ca2atest.Chain("c", "root", "a", "thief")
	forged[1].Signature = chain[1].Signature
	if v := p.want(t, p.hop(forged, "thief", "r"), ca2a.InvalidCredential); len(delegation.Genuine(&v.Input)) != 1 {
		t.Errorf("filed under %v", delegation.Genuine(&v.Input))
	}
	sibling := ca2atest.Must(ca2atest.Chain("s", "root", "s").Issue(ca2atest.Key("s"), ca2a.Credential{ID: "c1", Subject: ca2atest.Public("s"), Scope: []string{"read"}}))
	p.want(t, p.hop(sibling, "s", "r"), events.Allow)
	for i, want := range []int{1, 0} {
		if v := p.want(t, p.hop(chain, "b", fmt.Sprint(i)), events.Allow); len(v.Decision.Objections) != want {
			t.Errorf("use %d: %+v", i, v.Decision.Objections)
		}
	}

	revoke := func(id, by string) {
		s := ca2a.Revoke(ca2atest.Key(by), chain[0].Digest(), 0)
		p.Create(control.Revocations, id, fmt.Sprintf(`{"type":%q,"revoked_digest":%q,"revoker":%q,"issued_at":0,"signature":%q}`, s.Type, s.Digest, s.Revoker, s.Signature))
	}
	revoke("rv_1", "a")
	p.want(t, p.hop(chain, "b", "before"), events.Allow)
	revoke("rv_2", "root")
	p.want(t, p.hop(chain, "b", "after"), ca2a.Revoked)
	p.want(t, p.hop(sibling, "s", "after"), events.Allow)
	if p.Try(control.Delete, control.Revocations, "rv_2", `{}`) == nil || p.Try(control.Create, control.Revocations, "rv_3", `{"revoker":"`+ca2atest.Public("root")+`","revoked_digest":"`+chain[1].Digest()+`"}`) == nil {
		t.Error("a revocation was undone or forged")
	}
}

func TestNoHopFollowsADenial(t *testing.T) {
	p := newPartition(t)
	ask := func(capability string, parent *string) *events.Hop {
		return &events.Hop{Message: string(ca2atest.Message(ca2a.Request{Chain: chain, Capability: capability, RecordID: "r", ParentRecordHash: parent}, "b", p.offer("")))}
	}
	denial := p.want(t, ask("write", nil), ca2a.ScopeNotPermitted)
	p.want(t, ask("read", &denial.RecordHash), delegation.RuleDeniedParent)
	p.want(t, ask("read", new("made elsewhere")), events.Allow)
}

func TestSecretsAreRefusedAndPlainNamesAreNot(t *testing.T) {
	p := newPartition(t)
	for capability, want := range map[string]string{"api_key:rotate": events.Allow, "ghp_" + strings.Repeat("a", 36): events.CodeInvalid, "token=8f14e45fceea167a": events.CodeInvalid} {
		granted := ca2atest.Must(ca2a.Chain{}.Issue(ca2atest.Key("root"), ca2a.Credential{ID: want, Subject: ca2atest.Public("a"), Scope: []string{capability}}))
		v := p.want(t, &events.Hop{Message: string(ca2atest.Message(ca2a.Request{Chain: granted, Capability: capability, RecordID: "r"}, "a", p.offer("")))}, want)
		if stored := string(ca2atest.Must(events.Delegations.Verdicts.Encode(v))); strings.Contains(stored, capability) != (want == events.Allow) {
			t.Errorf("%s: stored %q", capability, stored)
		}
	}
}

func TestACalleesOwnPolicy(t *testing.T) {
	measurement := "sha256:" + strings.Repeat("0", 64)
	for settings, want := range map[string]string{
		`"allowUnread":true`:         events.Allow,
		`"required":true`:            ca2a.SealedChannelError,
		`"allow":[]`:                 ca2a.ScopeNotPermitted,
		`"requireAttestation":"any"`: ca2a.AttestationFailed,
		`"callerMeasurements":["` + measurement + `"]`:                             ca2a.AttestationFailed,
		`"allowUnread":true,"ownChannel":true,"measurement":"` + measurement + `"`: ca2a.AttestationFailed,
	} {
		p := newPartition(t)
		p.Create(control.Agents, "worker", `{"name":"worker","url":"https://agent.example","delegation":{`+settings+`}}`)
		message := ca2atest.Message(ca2a.Request{Chain: chain, Capability: "read", RecordID: "r", Sealed: []byte("for another key")}, "b", p.offer("worker"))
		if v := p.want(t, &events.Hop{Message: string(message), Callee: new("worker")}, want); v.Input.Payload != ca2a.PayloadUnread {
			t.Errorf("%s: the payload is %s", settings, v.Input.Payload)
		}
	}
}

func TestAnActionsDelegationExpiresWithItsChain(t *testing.T) {
	p := newPartition(t)
	brief := ca2atest.Must(chain.Issue(ca2atest.Key("b"), ca2a.Credential{ID: "brief", Subject: ca2atest.Public("c"), Scope: []string{"read"}, NotAfter: new(p.now.Unix())}))
	hop := &p.want(t, p.hop(brief, "c", "r"), events.Allow).Input
	testenv.Must(t, delegation.Authorizes(p.Latest(), hop, &events.ActionInput{Stamp: p.stamp(), Agent: hop.Agent}))
	p.now = p.now.Add(time.Second)
	if err := delegation.Authorizes(p.Latest(), hop, &events.ActionInput{Stamp: p.stamp(), Agent: hop.Agent}); err == nil || !strings.Contains(err.Error(), ca2a.Expired) {
		t.Errorf("got %v", err)
	}
}
