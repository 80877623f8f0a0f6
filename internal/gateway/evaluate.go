package gateway

import (
	"context"
	"net/http"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/judging"
)

// readAction reads the body as an action. Whether it is a task or a report is the route's to say.
func (c *call) readAction() (*events.Action, error) {
	body, err := c.body()
	if err != nil {
		return nil, err
	}
	action, err := events.ParseAction(body)
	if err != nil {
		return nil, err
	}
	action.Task, action.Report = nil, nil
	action.EventID, err = c.eventID(action.EventID)
	return action, err
}

// ask returns an input's verdict, or its rejection as an error.
func (g *Gateway) ask(c *call, input *events.ActionInput) (*events.ActionVerdict, error) {
	if err := g.CheckDelegation(c.ctx, c.policy, input); err != nil {
		return nil, err
	}
	verdict, err := g.Actions.Answer(c.ctx, input)
	if err != nil {
		return nil, err
	}
	c.markRetry(verdict.Retry)
	return verdict, nil
}

func (c *call) markRetry(retry bool) {
	if retry {
		c.w.Header().Set("Idempotent-Replayed", "true")
	}
}

func (g *Gateway) evaluate(c *call) error {
	action, err := c.readAction()
	if err != nil {
		return err
	}
	input, err := g.Admitter.Action(c.policy, c.stamp(), action)
	if err != nil {
		return err
	}
	verdict, err := g.ask(c, input)
	if err != nil {
		return err
	}
	decision := verdict.Decision
	if decision == nil {
		judged, err := g.awaitJudge(c, verdict.Case)
		if err != nil {
			return err
		}
		decision = &judged.Decision
	}
	answer := decision.Answer()
	answer.EventID = input.Stamp.EventID
	return c.reply(http.StatusOK, answer)
}

// awaitJudge returns a case once it no longer waits for the judge.
func (g *Gateway) awaitJudge(c *call, pending *events.Case) (*events.Case, error) {
	if pending.Awaiting != events.AwaitJudge {
		return pending, nil
	}
	// Unlike a long wait, this goes on while the node drains.
	ctx, cancel := context.WithTimeout(c.r.Context(), time.Until(pending.Deadline)+AnswerTimeout)
	defer cancel()
	open, err := g.queryCase(ctx, c, pending.ID, events.AwaitJudge)
	if err == nil && open == nil {
		err = errForgotten
	}
	return events.Value(open).Case, err
}

// queryCase returns nil if the tenant has no such case open or lately closed.
func (g *Gateway) queryCase(ctx context.Context, c *call, id, while string) (*events.OpenCase, error) {
	if _, ok := events.PartitionOfID(id); !ok {
		return nil, nil
	}
	query := events.Query{Kind: events.QueryCase, Tenant: c.tenant, ID: id, While: while}
	answer, err := g.Actions.Query(ctx, admit.CasePartition(id, g.Actions.Partitions()), query)
	if err != nil || len(answer.Cases) == 0 {
		return nil, err
	}
	return &answer.Cases[0], nil
}

// watchCase returns a case that the caller may see, or nil. With ?wait=SECONDS, it first waits up to
// so long for the case to move on, if it is in a state that waitsOn picks.
func (g *Gateway) watchCase(c *call, id string, visible func(*events.OpenCase) bool, waitsOn func(awaiting string) bool) (*events.OpenCase, error) {
	seconds, err := c.number("wait", 0, 0, maxWait)
	if err != nil {
		return nil, err
	}
	open, err := g.queryCase(c.ctx, c, id, "")
	if err != nil || open == nil || !visible(open) {
		return nil, err
	}
	if seconds == 0 || !waitsOn(open.Case.Awaiting) {
		return open, nil
	}
	ctx, cancel := g.longWait(c, time.Duration(seconds)*time.Second)
	defer cancel()
	moved, err := g.queryCase(ctx, c, id, open.Case.Awaiting)
	if moved == nil && ctx.Err() != nil {
		return open, nil
	}
	return moved, err
}

// owns reports whether an action is the caller's own: sent with its key, or by the agent that its key is bound to.
func (c *call) owns(action *events.ActionInput) bool {
	return action.Stamp.KeyID == c.key.ID || c.key.Key.Agent != "" && c.key.Key.Agent == action.Agent
}

func (g *Gateway) step(c *call, step *events.Step) (*events.ActionVerdict, error) {
	input, err := g.Admitter.Step(c.stamp(), step)
	if err != nil {
		return nil, err
	}
	return g.ask(c, input)
}

// selfJudge takes the opinion of the caller's own model, as {verdict, reason} or {allowed, reason}.
func (g *Gateway) selfJudge(c *call) error {
	var opinion struct {
		Verdict, Reason string
		Allowed         *bool
	}
	if err := c.read(&opinion); err != nil {
		return err
	}
	if opinion.Allowed != nil && !*opinion.Allowed && opinion.Verdict != events.Review {
		opinion.Verdict = events.Block
	} else if opinion.Allowed != nil && opinion.Verdict == "" {
		opinion.Verdict = events.Allow
	}
	judgement, err := judging.Of(opinion.Verdict, g.Admitter.Mask(opinion.Reason))
	if err != nil {
		return events.Reject(events.CodeInvalid, "give verdict as allow, review or block, or allowed as true or false")
	}
	judgement.Judge = events.ModeSelf
	verdict, err := g.step(c, &events.Step{Operation: events.StepSelfJudge, ID: events.CaseID(c.r.PathValue("id")), Judgement: judgement})
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, verdict.Case.Decision.Answer())
}
