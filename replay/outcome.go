package replay

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/sluice/events"
)

// What a backtest can say in place of a verdict.
const (
	// Unknown rests on a judgement that was never made, or on text that the log does not hold.
	Unknown = "unknown"
	// Refused is an error, such as for a pipeline that is not there.
	Refused = "refused"
)

// An Outcome is what a backtest found.
type Outcome struct {
	Tenant string `json:"tenant,omitempty"`
	Range
	// Changes are those that applying the file would make to the policy as it is now.
	Changes []string `json:"changes"`
	// Compared counts the verdicts in the range. The next five count those that differ, by what they would be.
	Compared int64 `json:"compared"`
	Blocked  int64 `json:"newly_blocked"`
	Reviewed int64 `json:"newly_reviewed"`
	Allowed  int64 `json:"newly_allowed"`
	Refused  int64 `json:"newly_refused"`
	Unknown  int64 `json:"unknown"`
	// KnockOn counts those that differ because an earlier verdict in their Gate 3 pattern does.
	KnockOn int64    `json:"knock_on"`
	Groups  []*Group `json:"groups"`
}

// A Group is the verdicts that would change in one way through one rule: the one that would object, or no longer would.
type Group struct {
	change
	Reason  string `json:"reason"`
	Count   int64  `json:"count"`
	KnockOn int64  `json:"knock_on"`
	// Agents has those with the most, and OtherAgents counts the verdicts of the rest.
	Agents      []AgentCount `json:"agents"`
	OtherAgents int64        `json:"other_agents"`
	// Examples are the earliest, with knock-on effects first.
	Examples []*Example `json:"examples"`

	agents map[string]int64
}

type change struct {
	Was  string `json:"was"`
	Now  string `json:"now"`
	Gate int    `json:"gate"`
	Rule string `json:"rule"`
}

// An AgentCount is one agent's share of a Group.
type AgentCount struct {
	Agent string `json:"agent"`
	Count int64  `json:"count"`
}

// An Example is one verdict that would change.
type Example struct {
	AuditID string    `json:"audit_id"`
	Stream  string    `json:"stream"`
	Time    time.Time `json:"time"`
	Tenant  string    `json:"tenant"`
	Agent   string    `json:"agent"`
	Session string    `json:"session,omitempty"`
	Text    string    `json:"text"`
	Matched string    `json:"matched,omitempty"`
	// Earlier are the events of a Gate 3 pattern, and Because those of them whose verdicts change too.
	Earlier []string `json:"earlier,omitempty"`
	Because []string `json:"because,omitempty"`
}

// Caps on an Outcome.
const (
	MaxExamples      = 100
	maxListedAgents  = 20
	maxCountedAgents = 100_000 // in one partition, for all groups together
)

type tally struct {
	examples int
	compared int64
	groups   map[change]*Group
	agents   int
}

func newTally(examples int) *tally {
	return &tally{examples: min(max(examples, 0), MaxExamples), groups: map[change]*Group{}}
}

func (t *tally) group(key change, reason string) *Group {
	if t.groups[key] == nil {
		t.groups[key] = &Group{change: key, Reason: reason, agents: map[string]int64{}}
	}
	return t.groups[key]
}

func (t *tally) add(was, now string, cause events.Objection, because []string, record *sighting) {
	g, e := t.group(change{was, now, cause.Gate, cause.Rule}, cause.Reason), record.outline()
	if g.Count++; len(because) > 0 {
		g.KnockOn++
	}
	if g.agents[e.Agent] > 0 {
		g.agents[e.Agent]++
	} else if t.agents < maxCountedAgents {
		g.agents[e.Agent], t.agents = 1, t.agents+1
	}
	if example := (&Example{e.AuditID, e.Stream, e.Time, e.Tenant, e.Agent, e.Session, "", cause.Matched, cause.Earlier, because}); t.keep(g, example) {
		example.Text = record.event().Text
	}
}

func (t *tally) keep(g *Group, example *Example) (kept bool) {
	place, _ := slices.BinarySearchFunc(g.Examples, example, func(a, b *Example) int {
		return cmp.Or(min(len(b.Because), 1)-min(len(a.Because), 1), a.Time.Compare(b.Time), cmp.Compare(a.AuditID, b.AuditID))
	})
	g.Examples = slices.Insert(g.Examples, place, example)
	g.Examples = g.Examples[:min(len(g.Examples), t.examples)]
	return place < t.examples
}

func (t *tally) merge(other *tally) {
	t.compared += other.compared
	for key, theirs := range other.groups {
		g := t.group(key, theirs.Reason)
		g.Reason, g.Count, g.KnockOn = min(g.Reason, theirs.Reason), g.Count+theirs.Count, g.KnockOn+theirs.KnockOn
		for agent, count := range theirs.agents {
			g.agents[agent] += count
		}
		for _, example := range theirs.Examples {
			t.keep(g, example)
		}
	}
}

func (t *tally) outcome() *Outcome {
	o := &Outcome{Compared: t.compared, Groups: slices.Collect(maps.Values(t.groups))}
	order := []string{events.Block, Refused, events.Review, events.Allow, Unknown}
	counts := []*int64{&o.Blocked, &o.Refused, &o.Reviewed, &o.Allowed, &o.Unknown}
	for _, g := range o.Groups {
		*counts[max(slices.Index(order, g.Now), 0)] += g.Count
		o.KnockOn += g.KnockOn
		for agent, count := range g.agents {
			g.Agents = append(g.Agents, AgentCount{agent, count})
		}
		slices.SortFunc(g.Agents, func(a, b AgentCount) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Agent, b.Agent)) })
		g.Agents, g.OtherAgents = g.Agents[:min(len(g.Agents), maxListedAgents)], g.Count
		for _, listed := range g.Agents {
			g.OtherAgents -= listed.Count
		}
	}
	slices.SortFunc(o.Groups, func(a, b *Group) int {
		return cmp.Or(slices.Index(order, a.Now)-slices.Index(order, b.Now), cmp.Compare(b.Count, a.Count), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Was, b.Was), a.Gate-b.Gate)
	})
	return o
}
