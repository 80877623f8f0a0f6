package actions

import (
	"cmp"
	"slices"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/tasks"
)

// move takes a task through some states.
func (t *turn) move(c *events.Case, states ...string) {
	for _, state := range states {
		if !tasks.Legal(c.TaskState, state) {
			panic("a task can't go from " + c.TaskState + " to " + state) // the input is then rejected
		}
		c.TaskState = state
	}
	t.verdict.TaskStates = append(t.verdict.TaskStates, states...)
}

// judged concludes a case with Gate 2's opinion.
func (t *turn) judged(c *events.Case, judgement *events.Judgement) {
	action := t.verdict.Action()
	waiver := t.policy.MonitoredKey(&action.Stamp)
	if judgement.OnPipelineRules {
		waiver = t.pipelineWaiver(action)
	}
	before := c.Decision.Verdict
	c.Decision.Judged(judgement, action.Command, waiver)
	if t.in.Step != nil {
		// A freeze may have come during the wait.
		if frozen := t.policy.Frozen(action.Stamp.Tenant, action.Agent); frozen != nil {
			c.Decision.Raise(*frozen)
		}
		if c.Decision.Verdict == events.Block && before != events.Block {
			t.verdict.RememberedAs = events.Block
		}
	}
	t.conclude(c)
}

// conclude gives a case's decision as the answer, and moves the case on as its verdict demands.
func (t *turn) conclude(c *events.Case) {
	action := t.verdict.Action()
	c.Awaiting = ""
	switch verdict := c.Decision.Verdict; {
	case verdict == events.Review && !action.History && t.cases.Used(account(action, events.AwaitApproval)) <= maxReviewBytes:
		c.Awaiting, c.Deadline = events.AwaitApproval, c.Updated.Add(t.policy.ApprovalTime(action.Stamp.Tenant))
		c.Decision.ApprovalID = c.ID
		t.setApproval(c, events.ApprovalPending)
	case !action.Task:
	case verdict == events.Allow:
		t.start(c)
	default:
		t.move(c, tasks.Failed)
	}
	t.verdict.Decision = new(c.Decision)
}

func (t *turn) start(c *events.Case) {
	action := t.verdict.Action()
	pipeline := events.Value(t.pipeline(action))
	c.Awaiting, c.Deadline, c.Facts = events.AwaitOutcome, c.Updated.Add(control.TaskTime(&pipeline, action.TimeoutSeconds)), nil
	t.move(c, tasks.Approved, tasks.Executing)
}

func (t *turn) setApproval(c *events.Case, state string) {
	c.Approval, t.verdict.ApprovalChanged = state, true
}

// end closes a case that did not run its course. Any approval that is still good ends in the given state.
func (t *turn) end(c *events.Case, approval, taskState string) {
	if c.Awaiting == events.AwaitApproval || c.Awaiting == events.AwaitUse {
		t.setApproval(c, approval)
	}
	if c.Awaiting = ""; c.TaskState != "" {
		t.move(c, taskState)
	}
}

// needs lists what a case must be awaiting for each step.
var needs = map[string][]string{
	events.StepJudge:     {events.AwaitJudge},
	events.StepSelfJudge: {events.AwaitSelfJudge},
	events.StepApprove:   {events.AwaitApproval},
	events.StepReject:    {events.AwaitApproval, events.AwaitUse},
	events.StepComplete:  {events.AwaitOutcome},
	events.StepFail:      {events.AwaitOutcome},
	events.StepAbort:     {events.AwaitJudge, events.AwaitSelfJudge, events.AwaitApproval, events.AwaitOutcome},
	events.StepExpire:    {events.AwaitJudge, events.AwaitSelfJudge, events.AwaitApproval, events.AwaitUse, events.AwaitOutcome},
}

// step moves an open case on.
func (t *turn) step() *events.Rejection {
	step, v := t.in.Step, t.verdict
	entry := t.cases.Get(step.ID)
	if entry == nil || entry.Value.Action.Stamp.Tenant != t.in.Stamp.Tenant {
		return events.Reject(events.CodeNotFound, "nothing is open under that id")
	}
	c := new(*entry.Value.Case)
	v.Case, v.Subject = c, entry.Value.Action
	if rejection := cmp.Or(t.checkActor(c), t.checkState(c)); rejection != nil {
		return rejection
	}
	c.Updated, c.Note, c.ExitCode = v.Link.Clock, step.Note, step.ExitCode
	switch step.Operation {
	case events.StepJudge:
		t.judged(c, step.Judgement)
	case events.StepSelfJudge:
		// The first answer was a verdict of its own, so this is another.
		c.Decision.AuditID, c.Decision.Prompt = events.Actions.AuditID(&v.Link), ""
		c.Decision.Objections = slices.DeleteFunc(slices.Clone(c.Decision.Objections), func(o events.Objection) bool { return o.Rule == events.RuleSelfJudge })
		t.judged(c, step.Judgement)
	case events.StepApprove:
		t.approve(c)
	case events.StepReject:
		c.DecidedBy = t.in.Stamp.KeyID
		t.end(c, events.ApprovalRejected, tasks.Failed)
	case events.StepComplete:
		t.end(c, "", tasks.Completed)
	case events.StepFail:
		t.end(c, "", tasks.Failed)
	case events.StepAbort:
		t.abort(c)
	case events.StepExpire:
		t.expire(c)
	}
	return nil
}

func (t *turn) checkActor(c *events.Case) *events.Rejection {
	step, action, actor := t.in.Step, t.verdict.Subject, t.in.Stamp.KeyID
	boundToAsker := t.policy.KeyOf(&t.in.Stamp).Agent == action.Agent
	own := actor == action.Stamp.KeyID
	switch step.Operation {
	case events.StepApprove:
		if own || boundToAsker {
			return events.Reject(events.CodeForbidden, "the key that asked can't approve, nor can another of its agent's; use a second key that has the approve permission")
		}
		if frozen := t.policy.Frozen(action.Stamp.Tenant, action.Agent); frozen != nil {
			return events.Reject(events.CodeConflict, "%s", frozen.Reason)
		}
	case events.StepSelfJudge:
		if !own {
			return events.Reject(events.CodeNotFound, "nothing is open under that id")
		}
	case events.StepComplete, events.StepFail, events.StepAbort:
		if c.TaskState == "" || !own && !boundToAsker && !step.Privileged {
			return events.Reject(events.CodeNotFound, "nothing is open under that id")
		}
	}
	return nil
}

func (t *turn) checkState(c *events.Case) *events.Rejection {
	operation := t.in.Step.Operation
	if !slices.Contains(needs[operation], c.Awaiting) {
		return events.Reject(events.CodeConflict, "can't %s: it is %s", operation, cmp.Or(c.TaskState, c.Approval, "not waiting for that"))
	}
	if operation != events.StepExpire && operation != events.StepJudge && !t.verdict.Link.Clock.Before(c.Deadline) {
		return events.Reject(events.CodeConflict, "can't %s: its deadline has passed", operation)
	}
	return nil
}

// approve starts a task at once. Any other action must be asked again, which uses the approval up.
func (t *turn) approve(c *events.Case) {
	action := t.verdict.Subject
	c.DecidedBy = t.in.Stamp.KeyID
	t.setApproval(c, events.ApprovalApproved)
	if !action.Task {
		c.Awaiting, c.Deadline = events.AwaitUse, c.Updated.Add(t.policy.ApprovalTime(action.Stamp.Tenant))
		return
	}
	lift(&c.Decision, c)
	t.verdict.Facts, t.verdict.RememberedAs = c.Facts, events.Allow
	t.start(c)
}

func (t *turn) expire(c *events.Case) {
	if c.Awaiting == events.AwaitJudge {
		t.judged(c, events.JudgeLate())
		return
	}
	c.Note = "The deadline passed."
	t.end(c, events.ApprovalExpired, tasks.Aborted)
}

func (t *turn) abort(c *events.Case) {
	if c.Awaiting == events.AwaitJudge { // it has had no verdict yet, and must get one
		c.Decision.Judged(events.JudgeFailed("The task was aborted before the judge answered."), t.verdict.Subject.Command, "")
		t.verdict.Decision = new(c.Decision)
	}
	t.end(c, events.ApprovalWithdrawn, tasks.Aborted)
}
