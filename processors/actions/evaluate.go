package actions

import (
	"cmp"
	"slices"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/firewall"
	"example.com/sluice/processors/firewall/windows"
	"example.com/sluice/processors/judging"
	"example.com/sluice/processors/tasks"
)

// evaluate decides a new action. Gate 3 runs now even if the judge is still to speak, so that
// windows see actions in their order and no pattern can slip by in the wait.
func (t *turn) evaluate() *events.Rejection {
	in, v := t.in, t.verdict
	decision := &events.Decision{AuditID: events.Actions.AuditID(&v.Link), Verdict: events.Allow}
	pipeline, rejection := t.checkPolicy(decision)
	if rejection != nil || in.ScopeOnly {
		v.Decision = decision
		return rejection
	}
	if rejection := cmp.Or(t.checkRoom(), t.runGates(decision)); rejection != nil {
		return rejection
	}
	question, self := t.question(&pipeline.FirewallConfig)
	if t.useApproval(decision, question) || decision.Verdict == events.Block && !decision.Gate3Ran {
		question = nil
	}
	t.spend(decision)
	v.RememberedAs = decision.Verdict
	if question == nil && !in.Task && decision.Verdict != events.Review {
		v.Decision = decision
		return nil
	}

	c := t.open(decision)
	c.Question = question
	if question == nil {
		t.conclude(c)
	} else if self {
		t.askCaller(c)
	} else if failure := t.policy.Unjudged(in.Stamp.Tenant, t.cases.Used(account(in, events.AwaitJudge))); failure != nil {
		t.judged(c, failure)
	} else {
		c.Awaiting, c.Deadline = events.AwaitJudge, t.policy.JudgeDeadline(in.Stamp.Tenant, question, v.Link.Clock)
	}
	return nil
}

// checkPolicy raises the objections that come before any gate, and returns the action's pipeline, which may be empty.
func (t *turn) checkPolicy(decision *events.Decision) (*events.Pipeline, *events.Rejection) {
	in, tenant := t.in, t.in.Stamp.Tenant
	if frozen := t.policy.Frozen(tenant, in.Agent); frozen != nil {
		decision.Raise(*frozen)
	}
	if in.Workspace != "" {
		workspace := t.policy.Get(control.Workspaces, tenant, in.Workspace)
		if workspace == nil {
			return nil, control.NotFound(control.Workspaces, in.Workspace)
		}
		manifest, err := control.Manifest(workspace)
		if err != nil {
			return nil, events.AsRejection(err, events.CodeInternal)
		}
		var objection *events.Objection
		if decision.Role, objection = manifest.Check(in); objection != nil {
			objection.Waiver = t.policy.MonitoredKey(&in.Stamp)
			decision.Raise(*objection)
		}
	}
	pipeline := t.pipeline(in)
	if pipeline == nil {
		return nil, control.NotFound(control.Pipelines, in.Pipeline)
	}
	return pipeline, nil
}

var noPipeline events.Pipeline

// pipeline returns nil if the action names one that has been deleted.
func (t *turn) pipeline(in *events.ActionInput) *events.Pipeline {
	if in.Pipeline == "" {
		return &noPipeline
	}
	if entry := t.policy.Get(control.Pipelines, in.Stamp.Tenant, in.Pipeline); entry != nil {
		return entry.Pipeline
	}
	return nil
}

// pipelineWaiver returns whatever lifts the objections that an action's pipeline adds.
func (t *turn) pipelineWaiver(in *events.ActionInput) string {
	if events.Value(t.pipeline(in)).FirewallConfig.Mode == control.Monitor {
		return in.Pipeline
	}
	return t.policy.MonitoredKey(&in.Stamp)
}

// checkRoom refuses a task that is past the tenant's quota, or its share of the partition's memory.
func (t *turn) checkRoom() *events.Rejection {
	if !t.in.Task {
		return nil
	}
	tenant := t.in.Stamp.Tenant
	id, plan := t.policy.Plan(tenant)
	if quota := plan.MaxTasksPerMonth; quota != nil && t.tasks[monthOf(tenant, t.verdict.Link.Clock)]+t.in.TasksElsewhere >= *quota {
		return events.Reject(events.CodeLimit, "plan %s allows %d tasks a month", id, *quota)
	}
	if t.cases.Used(account(t.in, events.AwaitOutcome)) > maxTaskBytes {
		return events.Reject(events.CodeLimit, "too many tasks are open; report or abort some")
	}
	return nil
}

// CommandOf returns what Gate 1 sees of an input.
func CommandOf(in *events.ActionInput) firewall.Command {
	return firewall.Command{Text: in.Command, Cwd: in.Cwd, Tool: in.Tool}
}

// runGates runs Gate 1, and unless the action is blocked by then, Gate 3.
func (t *turn) runGates(decision *events.Decision) *events.Rejection {
	in := t.in
	gates, err := t.policy.Firewall(in.Stamp.Tenant)
	if err != nil {
		return events.AsRejection(err, events.CodeInternal)
	}
	raise := func(objections []events.Objection) {
		for _, objection := range objections {
			objection.Waiver = t.policy.UnspentWaiver(objection.Rule, in, t.spent)
			t.liftProbing(decision.Objections, &objection)
			decision.Raise(objection)
		}
	}
	// A pipeline's own pattern comes first among equals, so that its author sees it named.
	for _, match := range in.Matches {
		if match.Rule != events.RuleBudget {
			match.Waiver = t.pipelineWaiver(in)
		}
		decision.Raise(match)
	}
	inspection := gates.Inspect(CommandOf(in))
	raise(inspection.Objections)
	raise(in.Hidden)
	if decision.Verdict != events.Block {
		decision.Gate3Ran = true
		raise(gates.Correlate(t.windows, windowEvent(in, decision.AuditID), &inspection))
	}
	t.verdict.Facts = inspection.Facts
	return nil
}

func windowEvent(in *events.ActionInput, auditID string) windows.Event {
	event := windows.Event{Tenant: in.Stamp.Tenant, Agent: in.Agent, Session: in.Session, AuditID: auditID, Time: in.Stamp.Time}
	if in.History && in.OccurredAt != nil {
		event.Time = *in.OccurredAt
	}
	return event
}

// question returns what Gate 2 is to be asked, or nil, and whether the caller's own model is to answer.
func (t *turn) question(config *events.FirewallConfig) (question *events.Question, self bool) {
	mode := t.in.Gate2Mode
	if !config.Gate2Enabled && (mode == events.ModeSkip || mode == "" && t.in.GroundRules == "") {
		return nil, false
	}
	question = &events.Question{Judge: config.Judge, Rules: config.GroundRules, CallerRules: t.in.GroundRules}
	if question.Rules == "" && (config.Gate2Enabled || question.CallerRules == "") {
		question.Rules = judging.DefaultRules
	}
	return question, mode == events.ModeSelf && !config.Gate2Enabled
}

// askCaller answers review, with a prompt for the caller's own model.
func (t *turn) askCaller(c *events.Case) {
	if c.Decision.Verdict == events.Block {
		t.conclude(c)
		return
	}
	rules := strings.TrimSpace(c.Question.Rules + "\n" + c.Question.CallerRules)
	evidence := judging.Evidence(t.in)
	if len(evidence) > judging.MaxEvidenceBytes || t.cases.Used(account(t.in, events.AwaitSelfJudge)) > maxReviewBytes {
		t.judged(c, events.JudgeFailed("The action is too long to judge, or too many are waiting."))
		return
	}
	c.Decision.Prompt = judging.Instructions(rules) + "\n\n" + evidence
	c.Decision.Raise(events.Objection{
		Gate: 2, Rule: events.RuleSelfJudge, Verdict: events.Review, Matched: events.Clip(t.in.Command, 256),
		Reason: "The caller's own model is to judge this.", Safer: "Put the prompt to it, and post its answer to /v1/evaluate/" + c.ID + "/judgement.",
	})
	c.Awaiting, c.Deadline = events.AwaitSelfJudge, c.Updated.Add(t.policy.ApprovalTime(t.in.Stamp.Tenant))
	t.verdict.Decision = new(c.Decision)
}

// useApproval lifts the reviews that a person has approved for this very action, and uses the approval
// up. It does neither if anything else now stands in the way, or if the judge would be asked something new.
func (t *turn) useApproval(decision *events.Decision, question *events.Question) bool {
	if len(t.approved) == 0 || decision.Verdict == events.Block {
		return false
	}
	clock := t.verdict.Link.Clock
	for _, id := range t.approved[string(t.in.CommandHash)] {
		open := t.cases.Get(id).Value
		if open.Action.Stamp.KeyID != t.in.Stamp.KeyID {
			continue // another key could claim the agent's name
		}
		approval := *open.Case
		lifted := *decision
		lifted.Gate2 = approval.Decision.Gate2
		lifted.Raise(slices.DeleteFunc(slices.Clone(approval.Decision.Objections), func(o events.Objection) bool { return o.Gate != 2 })...)
		lift(&lifted, &approval)
		needed := decision.Verdict == events.Review || question != nil
		if needed && lifted.Allowed() && clock.Before(approval.Deadline) && events.Value(question) == events.Value(approval.Question) {
			approval.Approval, approval.Awaiting, approval.Updated = events.ApprovalUsed, "", clock
			*decision, t.verdict.Used = lifted, &approval
			return true
		}
	}
	return false
}

// lift waives the objections that an approval covers: the reviews that its approver saw.
func lift(decision *events.Decision, approval *events.Case) {
	objections := slices.Clone(decision.Objections)
	for i, o := range objections {
		seen := slices.ContainsFunc(approval.Decision.Objections, func(seen events.Objection) bool { return seen.Rule == o.Rule })
		if seen && o.Verdict == events.Review && o.Waiver == "" {
			objections[i].Waiver = approval.ID
		}
	}
	decision.Objections = nil
	decision.Raise(objections...)
}

// open starts a case for the action being decided.
func (t *turn) open(decision *events.Decision) *events.Case {
	clock := t.verdict.Link.Clock
	c := &events.Case{ID: decision.AuditID, Deadline: clock, Updated: clock, Decision: *decision}
	t.verdict.Case = c
	if t.in.Task || t.in.Call != "" {
		c.Facts = t.verdict.Facts
	}
	if t.in.Task {
		c.Decision.TaskID = events.TaskID(c.ID)
		t.move(c, tasks.Pending, tasks.Validating)
	}
	return c
}
