package events

import (
	"cmp"
	"fmt"
	"slices"
)

// The verdicts.
const (
	Allow  = "allow"
	Review = "review"
	Block  = "block"
)

// The values of an action's gate2Mode.
const (
	ModeAPI  = "api"
	ModeSelf = "self"
	ModeSkip = "skip"
)

// The rules of objections that do not come from a pack or a pattern.
const (
	RuleFrozen      = "frozen"
	RuleScope       = "scope"
	RuleBudget      = "pattern-budget"
	RuleJudge       = "ground-rules"
	RuleJudgeFailed = "judge-unavailable"
	RuleSelfJudge   = "self-judgement"
)

// Gravity orders verdicts. Anything that is not allow or review counts as a block.
func Gravity(verdict string) int {
	switch verdict {
	case Allow:
		return 0
	case Review:
		return 1
	}
	return 2
}

// Allowed reports whether the agent may go on. No decision means no.
func (d *Decision) Allowed() bool { return d != nil && d.Verdict == Allow }

// Ruling returns the objection that settled the verdict, or the zero value if it is allow.
func (d *Decision) Ruling() Objection {
	if d.Allowed() || len(d.Objections) == 0 {
		return Objection{}
	}
	return d.Objections[0]
}

// Raise adds objections, and sets the verdict to that of the gravest one that nothing lifts.
func (d *Decision) Raise(objections ...Objection) {
	d.Verdict = Allow
	if len(d.Objections)+len(objections) == 0 {
		return
	}
	// The old slice may belong to an earlier record.
	d.Objections = slices.Concat(d.Objections, objections)
	slices.SortStableFunc(d.Objections, func(a, b Objection) int { return cmp.Compare(b.weight(), a.weight()) })
	if gravest := d.Objections[0]; gravest.weight() > 0 {
		d.Verdict = gravest.Verdict
	}
}

func (o Objection) weight() int {
	if o.Waiver != "" {
		return 0
	}
	return Gravity(o.Verdict)
}

// Judged records Gate 2's opinion. A waiver lifts its objection, but never a failure to give one.
func (d *Decision) Judged(judgement *Judgement, matched, waiver string) {
	d.Gate2 = judgement
	objection := Objection{Gate: 2, Rule: RuleJudge, Verdict: judgement.Verdict, Matched: Clip(matched, 256), Reason: judgement.Reason}
	switch {
	case judgement.Failed:
		objection.Rule, objection.Verdict, objection.Safer = RuleJudgeFailed, Review, "Try again, or ask a person to approve it."
	case judgement.Verdict == Allow:
		d.Raise()
		return
	default:
		objection.Safer, objection.Waiver = "Find a way that keeps to the ground rules.", waiver
	}
	d.Raise(objection)
}

// Summary names the rule, the part that matched, why, and a safer way.
func (o Objection) Summary() string {
	return fmt.Sprintf("%s matched %q. %s Safer: %s", o.Rule, o.Matched, o.Reason, o.Safer)
}

// Size estimates the memory that a decision holds.
func (d *Decision) Size() int {
	size := 128 + len(d.Prompt) + len(Value(d.Gate2).Reason)
	for _, o := range d.Objections {
		size += 160 + len(o.Rule) + len(o.Matched) + len(o.Reason) + len(o.Safer) + 48*len(o.Earlier)
	}
	return size
}

// JudgeFailed returns the judgement that stands in for one that could not be had.
func JudgeFailed(format string, args ...any) *Judgement {
	return &Judgement{Verdict: Review, Failed: true, Reason: fmt.Sprintf(format, args...)}
}

// JudgeLate is the judgement on a question whose deadline passed.
func JudgeLate() *Judgement { return JudgeFailed("The judge did not answer in time.") }
