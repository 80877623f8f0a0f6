package replay

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/firewall/windows"
)

// A Backtest asks what this Sluice would have done, under another policy or under the one that there was.
type Backtest struct {
	// Tenant may be empty, for all, only if Policy is.
	Tenant string
	Range
	// Policy is the YAML of a policy file or a rule pack. Name is that of a pack that has none itself.
	Policy, Name string
	// ChangesOnly leaves alone whatever the file has as the policy now does.
	ChangesOnly bool
	// Admin lets the file have the sections that only an admin can read.
	Admin bool
	// Examples is how many to give for each group.
	Examples int
}

type backtest struct {
	*History
	*Backtest
	candidate *candidate
	admitter  *admit.Admitter
}

// Diff runs a backtest. Verdicts that differ are folded as they would have been, so their effects on later ones show too.
func (h *History) Diff(ctx context.Context, request *Backtest) (*Outcome, error) {
	if err := cmp.Or(h.checkRange(request.Tenant, request.Range), h.checkTenant(request.Tenant)); err != nil {
		return nil, err
	}
	policy, titles, err := h.candidate(request)
	if err != nil {
		return nil, err
	}
	b := &backtest{h, request, policy, &admit.Admitter{Key: []byte("backtest"), Now: time.Now}}
	deciding := slices.DeleteFunc(slices.Clone(flows), func(f anyFlow) bool { return !f.decides() })
	var mu sync.Mutex
	total := newTally(request.Examples)
	err = h.each(ctx, h.parts(deciding...), func(ctx context.Context, p part) error {
		counted, err := p.flow.backtest(ctx, b, p)
		mu.Lock()
		defer mu.Unlock()
		total.merge(counted)
		return err
	})
	if err != nil {
		return nil, err
	}
	outcome := total.outcome()
	outcome.Tenant, outcome.Range, outcome.Changes = request.Tenant, request.Range, titles
	return outcome, nil
}

// A trial is the backtest of one partition.
type trial[I, V any] struct {
	*flow[I, V]
	b      *backtest
	state  stream.State[I, V]
	keeper stream.Keeper[I, V] // or nil

	// warm is set from the first record that is decided again. Those before it are folded as they were recorded.
	warm  bool
	swept time.Time
	// waiting has the events that on either side have no final answer yet, by audit id.
	waiting map[string]*comparison
	changed recent
	tally   *tally
}

// A comparison is one event's two answers.
type comparison struct {
	was, now *events.Decision
	// unknown is set if the new answer rests on something that was never asked or recorded.
	unknown bool
	inRange bool
	record  *sighting
}

func (f *flow[I, V]) backtest(ctx context.Context, b *backtest, p part) (*tally, error) {
	machine, err := f.first(ctx, b.History, &p)
	if err != nil {
		return newTally(b.Examples), err
	}
	t := &trial[I, V]{flow: f, b: b, state: machine.State(), waiting: map[string]*comparison{}, tally: newTally(b.Examples)}
	t.keeper, _ = t.state.(stream.Keeper[I, V])
	return t.tally, f.walk(ctx, b.History, p, t.step)
}

func (t *trial[I, V]) step(record *stream.Record[V]) error {
	recorded := record.Verdict
	link, input, _ := t.Parts(recorded)
	stamp, inRange := t.Stamp(input), t.b.has(t.when(recorded))
	// A pack's new patterns need facts that were never recorded, so deciding starts a whole window early.
	t.warm = t.warm || inRange || !link.Clock.Before(t.b.From.Add(-windows.Retention))
	if !t.warm || !t.covers(stamp.Tenant) {
		t.state.Evolve(recorded)
		return nil
	}
	before, err := t.b.policy(link.PolicyVersion)
	if err != nil {
		return err
	}
	policy, c := t.b.candidate.at(link.PolicyVersion), comparison{inRange: inRange, record: t.sighting(record)}
	if t.again != nil && t.b.Policy != "" && stamp.Rejection == nil {
		admitted := t.again(t.b.admitter, t.admittedUnder(stamp), t.b.candidate.at(min(stamp.PolicyVersion, link.PolicyVersion)), input)
		input, c.unknown = cmp.Or(admitted, input), admitted == nil
	}
	replayed := t.decide(policy, link, input)
	if t.question != nil && replayed != nil {
		replayed = t.hear(before, policy, link, recorded, replayed, &c)
	}
	c.was, c.now = t.answer(recorded, link), t.answer(replayed, link)
	if t.running != nil && t.running(recorded) {
		if !t.follows(input) {
			t.waiting[t.AuditID(link)] = &comparison{inRange: inRange, unknown: c.unknown}
		}
		if c.was = nil; replayed == nil || t.running(replayed) {
			c.now = nil
		}
	}
	t.settle(link, c)
	t.expire(policy, link)
	return nil
}

func (t *trial[I, V]) covers(tenant string) bool { return t.b.Tenant == "" || t.b.Tenant == tenant }

func (t *trial[I, V]) admittedUnder(stamp *events.Stamp) control.Policy {
	policy, _ := t.b.store.At(stamp.PolicyVersion) // no later than the one that it was decided under
	return policy
}

// decide returns nil for an input that would have had no record.
func (t *trial[I, V]) decide(policy control.Policy, at *events.Link, input *I) *V {
	if t.keeper != nil && t.keeper.Moot(input) {
		return nil
	}
	verdict := t.state.Decide(policy, *at, input)
	t.state.Evolve(verdict)
	return verdict
}

// hear lets a recorded judgement stand only if the same judge would be asked the same thing. Otherwise it
// goes on as if the judge had allowed the event, and returns that verdict in place of the one that waits.
func (t *trial[I, V]) hear(before, policy control.Policy, link *events.Link, recorded, replayed *V, c *comparison) *V {
	was, wasPending := t.question(recorded)
	now, pending := t.question(replayed)
	if was == nil && now == nil {
		return replayed
	}
	stamp := *t.stampOf(recorded)
	judge := func(policy control.Policy, question *events.Question) [2]string {
		judge := events.Value(events.Value(policy.Judge(stamp.Tenant, question)).Judge)
		return [2]string{judge.URL, judge.Model}
	}
	same := was != nil && now != nil && *was == *now && judge(before, was) == judge(policy, now)
	if judgement := events.Value(t.decision(replayed)).Gate2; judgement != nil && !judgement.Failed && !same {
		c.unknown = true // the caller's own model answered another question
	}
	if !wasPending && !pending {
		return replayed
	}
	id, unasked := t.AuditID(link), pending && (!wasPending || !same)
	t.waiting[id] = &comparison{inRange: c.inRange, unknown: c.unknown || unasked}
	if !unasked {
		return replayed
	}
	stamp.EventID, stamp.Origin = "", nil
	return t.decide(policy, link, t.judged(stamp, id, &events.Judgement{Verdict: events.Allow}))
}

// answer returns the new decision that a verdict gives, or nil. An input that the processor refuses gets one of Refused.
func (t *trial[I, V]) answer(v *V, link *events.Link) *events.Decision {
	if v == nil || t.isRetry(v) {
		return nil
	}
	_, input, rejection := t.Parts(v)
	if rejection == nil {
		return t.decision(v)
	}
	if t.follows != nil && t.follows(input) {
		return nil
	}
	return &events.Decision{AuditID: t.AuditID(link), Verdict: Refused, Objections: []events.Objection{{Rule: rejection.Code, Reason: rejection.Cause}}}
}

// settle compares two answers once it has both. Those to an event that went to the judge may come in different records.
func (t *trial[I, V]) settle(link *events.Link, c comparison) {
	if c.was != nil && c.now != nil && c.was.AuditID == c.now.AuditID && t.waiting[c.was.AuditID] == nil {
		t.compare(link, &c)
		return
	}
	for _, answer := range []*events.Decision{c.was, c.now} {
		waiting := t.waiting[events.Value(answer).AuditID]
		if waiting == nil {
			continue
		}
		if answer == c.was {
			waiting.was, waiting.record = answer, c.record
		} else {
			waiting.now = answer
		}
		if waiting.was != nil && waiting.now != nil {
			delete(t.waiting, answer.AuditID)
			t.compare(link, waiting)
		}
	}
}

func (t *trial[I, V]) compare(link *events.Link, c *comparison) {
	was, now := c.was.Verdict, c.now.Verdict
	// Nothing that a judge could say lifts another gate's block.
	if c.unknown && (now != events.Block || c.now.Ruling().Gate == 2 || t.question == nil) {
		now = Unknown
	}
	if was != now && now != Unknown {
		t.changed.add(c.was.AuditID, link.Clock)
	}
	if !c.inRange || was == Refused && now == Refused {
		return
	}
	if t.tally.compared++; was == now {
		return
	}
	cause := c.now.Ruling()
	if now == Unknown {
		cause = events.Objection{Gate: 2, Rule: events.RuleJudge, Reason: "The judge was never asked this."}
		if t.question == nil {
			cause = events.Objection{Rule: "not-recorded", Reason: "The log does not hold what this policy would have checked."}
		}
	} else if events.Gravity(now) < events.Gravity(was) {
		cause = c.was.Ruling()
	}
	t.tally.add(was, now, cause, slices.DeleteFunc(slices.Clone(cause.Earlier), func(id string) bool { return !t.changed.has(id) }), c.record)
}

// grace leaves a deadline to its recorded input, if it has one.
const grace = time.Minute

// expire ends the work that only this side has open, as the partition's owner would have.
func (t *trial[I, V]) expire(policy control.Policy, link *events.Link) {
	if t.keeper == nil || link.Clock.Sub(t.swept) < grace {
		return
	}
	t.swept = link.Clock
	inputs, _ := t.keeper.Overdue(events.Stamp{Time: link.Clock.Add(-grace)}, 1<<20)
	for _, input := range inputs {
		if t.covers(t.Stamp(input).Tenant) {
			t.settle(link, comparison{now: t.answer(t.decide(policy, link, input), link)})
		}
	}
}

// recent holds the ids of changed verdicts for as long as a window could name them, up to a cap.
type recent struct {
	newer, older map[string]bool
	since        time.Time
}

func (r *recent) add(id string, clock time.Time) {
	const maxIDs = 100_000
	if r.newer == nil || len(r.newer) >= maxIDs || clock.Sub(r.since) > windows.Retention {
		r.newer, r.older, r.since = map[string]bool{}, r.newer, clock
	}
	r.newer[id] = true
}

func (r *recent) has(id string) bool { return r.newer[id] || r.older[id] }
