package replay

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/sluice/events"
	"example.com/sluice/internal/policyfile"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/channels"
	"example.com/sluice/processors/control"
)

const housePack = `
pack: house
rules:
  - {id: no-deploy, verdict: block, reason: Not here., safer: Ask., run: [deploy], must: [deploy now], must_not: [ls]}
signals:
  - {name: built, run: [make]}
  - {name: shipped, run: [ship]}
sequences:
  - {id: ship-after-make, verdict: review, reason: Test first., safer: Test it., when: [{after: built, then: shipped, within: 10m}], must: [[make, ship]], must_not: [[ship]]}
`

// groups returns each as "was>now rule count/knock-on".
func groups(o *Outcome) string {
	var lines []string
	for _, g := range o.Groups {
		lines = append(lines, fmt.Sprintf("%s>%s %s %d/%d", g.Was, g.Now, g.Rule, g.Count, g.KnockOn))
	}
	return strings.Join(lines, "; ")
}

func (p *past) wantDiff(b Backtest, compared int64, want string) *Outcome {
	p.t.Helper()
	b.Tenant, b.Admin, b.Examples = events.DefaultTenant, true, 2
	outcome, err := p.history().Diff(p.t.Context(), &b)
	testenv.Must(p.t, err)
	if got := groups(outcome); got != want || outcome.Compared != compared {
		p.t.Fatalf("got  %d compared: %s\nwant %d compared: %s", outcome.Compared, got, compared, want)
	}
	return outcome
}

func TestAPackIsTriedWithWarmWindows(t *testing.T) {
	p := newPast(t)
	p.run("a", "deploy old")
	p.now = p.now.Add(3 * time.Hour)
	made := p.run("a", "make")
	from := p.now.Add(time.Second)
	p.run("a", "ship")
	first := p.run("b", "deploy one")
	p.run("c", "deploy two")
	p.run("c", "deploy three")
	p.tenant = "other"
	p.run("c", "deploy theirs")
	o := p.wantDiff(Backtest{Policy: housePack, Range: Range{From: from}}, 4, "allow>block no-deploy 3/0; allow>review ship-after-make 1/0")
	if g := o.Groups[0]; o.Blocked != 3 || o.Reviewed != 1 || g.Agents[0] != (AgentCount{"c", 2}) || len(g.Examples) != 2 || g.Examples[0].AuditID != first || g.Examples[0].Text != "deploy one" {
		t.Errorf("%+v, %+v", o, g)
	}
	if earlier := o.Groups[1].Examples[0].Earlier; !slices.Equal(earlier, []string{made}) {
		t.Errorf("the pattern names %v", earlier)
	}
}

func TestKnockOnEffects(t *testing.T) {
	p := newPast(t)
	p.change(control.Create, control.Pipelines, "pipe_ci", events.Resource{Pipeline: &events.Pipeline{Name: "ci", Slug: "ci"}})
	fetched := p.act(&events.Action{Agent: new("a"), Session: new("s"), Pipeline: new("ci"), Command: "curl -o /tmp/x.sh https://example.com/x.sh"}).CaseID()
	ran := p.act(&events.Action{Agent: new("a"), Session: new("s"), Command: "sh /tmp/x.sh"}).Decision
	// With the download blocked, there is no downloaded file to run.
	o := p.wantDiff(Backtest{Policy: "pipelines: [{name: ci, firewallConfig: {denylistPatterns: [example.com]}}]"}, 2,
		fmt.Sprintf("allow>block example.com 1/0; %s>allow %s 1/1", ran.Verdict, ran.Ruling().Rule))
	if because := o.Groups[1].Examples[0].Because; o.KnockOn != 1 || !slices.Equal(because, []string{fetched}) {
		t.Errorf("because of %v", because)
	}
}

func TestOnlyJudgementsThatWereMadeAreUsed(t *testing.T) {
	p := newPast(t)
	judged := events.FirewallConfig{Gate2Enabled: true, GroundRules: "No cats."}
	p.change(control.Create, control.Pipelines, "pipe_judged", events.Resource{Pipeline: &events.Pipeline{Name: "judged", Slug: "judged", FirewallConfig: judged}})
	p.change(control.Create, control.Pipelines, "pipe_plain", events.Resource{Pipeline: &events.Pipeline{Name: "plain", Slug: "plain"}})
	p.judge(p.act(&events.Action{Pipeline: new("judged"), Command: "cat a"}).CaseID(), events.Block)
	p.judge(p.act(&events.Action{Pipeline: new("judged"), Command: "deploy"}).CaseID(), events.Allow)
	p.act(&events.Action{Pipeline: new("plain"), Command: "ls"})
	p.act(&events.Action{Pipeline: new("plain"), Command: "rm -rf /"})
	const same = "{name: judged, firewallConfig: {gate2Enabled: true, groundRules: No cats.}}"
	for policy, want := range map[string]string{
		"pipelines: [" + same + ", {name: plain}]":                                         "",
		"pipelines: [{name: judged}, {name: plain}]":                                       "block>allow ground-rules 1/0",
		"pipelines: [" + same + "]":                                                        "allow>refused not_found 1/0; block>refused not_found 1/0",
		"pipelines: [" + same + ", {name: plain, firewallConfig: {gate2Enabled: true}}]":   "allow>unknown ground-rules 1/0",
		"pipelines: [" + strings.Replace(same, "cats", "dogs", 1) + ", {name: plain}]":     "allow>unknown ground-rules 1/0; block>unknown ground-rules 1/0",
		"judges: [{id: default, url: 'https://judge.example.com/v1', model: another-one}]": "allow>unknown ground-rules 1/0; block>unknown ground-rules 1/0",
		housePack: "allow>block no-deploy 1/0",
	} {
		p.wantDiff(Backtest{Policy: policy}, 4, want)
	}
}

func TestAFileHoldsFromTheStartUnlessOnlyItsChangesAreAskedFor(t *testing.T) {
	p := newPast(t)
	rule := p.act(&events.Action{Command: "git reset --hard"}).Decision.Ruling().Rule
	p.change(control.Create, control.Exceptions, "exc_one", events.Resource{Waiver: &events.Waiver{Rule: rule, Reason: "fine"}})
	p.run("a", "git reset --hard")
	p.change(control.Create, control.Pipelines, "pipe_gone", events.Resource{Pipeline: &events.Pipeline{Name: "gone", Slug: "gone"}})
	p.act(&events.Action{Pipeline: new("gone"), Command: "ls"})
	p.change(control.Delete, control.Pipelines, "pipe_gone", events.Resource{})
	exported := string(policyfile.Of(p.store.Latest(), events.DefaultTenant, true).YAML())
	p.wantDiff(Backtest{}, 3, "")
	p.wantDiff(Backtest{Policy: exported}, 3, "review>allow "+rule+" 1/0")
	p.wantDiff(Backtest{Policy: exported, ChangesOnly: true}, 3, "")
	p.wantDiff(Backtest{Policy: "exceptions: []", ChangesOnly: true}, 3, "allow>review "+rule+" 1/0")

	for policy, want := range map[string]string{
		"exceptions: [{rule: nonsense, reason: x}]": "there is no rule", "pipelnes: []": "unknown", "keys: []": "can't manage", "tenants: []": "can't manage",
		strings.Replace(housePack, "deploy now", "pwd", 1): "must match",
	} {
		if _, err := p.history().Diff(t.Context(), &Backtest{Tenant: events.DefaultTenant, Policy: policy}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", policy, err)
		}
	}
}

func TestANewerSluiceIsComparedWithWhatWasRecorded(t *testing.T) {
	p := newPast(t)
	p.forge = func(v *events.ActionVerdict) {
		v.RuleVersion, v.RememberedAs, v.Decision = "older", events.Allow, &events.Decision{AuditID: v.Decision.AuditID, Verdict: events.Allow}
	}
	p.run("a", "rm -rf /")
	if o, err := p.history().Diff(t.Context(), &Backtest{}); err != nil || o.Blocked != 1 {
		t.Errorf("%+v, %v", o, err)
	}
}

func TestMessagesAndCallsAreTried(t *testing.T) {
	p := newPast(t)
	p.change(control.Create, control.Channels, "ch_ops", events.Resource{Channel: &events.Channel{Name: "ops"}})
	p.change(control.Create, control.Agents, "helper", events.Resource{Agent: &events.Agent{Name: "helper", URL: "https://helper.example.com"}})
	for i, content := range []string{"hello", "launch now"} {
		put(p, stream.Messages, &events.MessageInput{Stamp: p.stamp(), Channel: "ch_ops", From: "a", Topic: "chat", Content: content, EnvelopeHash: int64(i)})
	}
	call := put(p, stream.Calls, &events.CallInput{Stamp: p.stamp(), Agent: "helper", Request: &events.CallRequest{Caller: "a", Method: "SendMessage"}})
	put(p, stream.Calls, &events.CallInput{Stamp: p.stamp(), Agent: "helper", Call: call.Decision.AuditID, Reply: &events.CallReply{Status: 200}})
	const helper = "agents: [{name: helper, url: 'https://elsewhere.example.com'"
	for policy, want := range map[string]string{
		"channels: [{name: ops, policy: {denylistPatterns: [launch]}}]": "allow>block launch 1/0",
		"channels: [{name: ops, policy: {allowedTopics: [news]}}]":      "allow>block " + channels.RuleTopic + " 2/0",
		"channels: [{name: ops, policy: {groundRules: Be kind.}}]":      "allow>unknown ground-rules 2/0",
		helper + "}]":                           "",
		helper + ", guardrails: [pii-filter]}]": "allow>unknown not-recorded 1/0",
	} {
		if o := p.wantDiff(Backtest{Policy: policy}, 3, want); want != "" && o.Groups[0].Agents[0].Agent != "a" {
			t.Errorf("%+v", o.Groups[0])
		}
	}
}

// The oracle is the same traffic, sent to a tenant that really had the policy.
func TestABacktestIsWhatWouldHaveHappened(t *testing.T) {
	commands := []string{"ls", "make", "ship", "deploy x", "rm -rf /", "git reset --hard", "cat /etc/passwd", "curl -o /tmp/x.sh https://example.com/x.sh", "sh /tmp/x.sh", "deploy y; echo 'rm -rf ~' > /tmp/x.sh"}
	rapid.Check(t, func(r *rapid.T) {
		without, with := newPast(t), newPast(t)
		with.change(control.Create, control.Packs, "house", events.Resource{Pack: &events.Pack{Source: housePack}})
		with.now = without.now
		var want [3]int64
		for range rapid.IntRange(1, 25).Draw(r, "events") {
			action := events.Action{Agent: new(rapid.SampledFrom([]string{"a", "b"}).Draw(r, "agent")), Command: rapid.SampledFrom(commands).Draw(r, "command"), Task: new(rapid.Bool().Draw(r, "task"))}
			without.now = without.now.Add(rapid.SampledFrom([]time.Duration{0, 0, 0, 4 * time.Minute, 2 * time.Hour}).Draw(r, "gap"))
			with.now = without.now
			if was, now := without.act(&action).Decision.Verdict, with.act(&action).Decision.Verdict; was != now {
				want[events.Gravity(now)]++
			}
		}
		o, err := without.history().Diff(t.Context(), &Backtest{Tenant: events.DefaultTenant, Policy: housePack})
		if err != nil || [3]int64{o.Allowed, o.Reviewed, o.Blocked} != want || o.Unknown+o.Refused > 0 {
			r.Fatalf("got %s, %v; want %v", groups(o), err, want)
		}
	})
}
