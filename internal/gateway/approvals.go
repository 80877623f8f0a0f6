package gateway

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/control"
)

func approvalOf(open events.OpenCase) *client.Approval {
	c, action := open.Case, open.Action
	approval := &client.Approval{
		ID: c.ID, Status: c.Approval, Agent: action.Agent, Command: action.Command, Session: action.Session, Cwd: action.Cwd, Tool: action.Tool,
		Context: action.Context, Pipeline: action.Pipeline, TaskID: c.Decision.TaskID, AskedBy: action.Stamp.KeyID, DecidedBy: c.DecidedBy,
		Objections: c.Decision.Objections, CreatedAt: action.Stamp.Time,
	}
	if c.Awaiting == events.AwaitApproval || c.Awaiting == events.AwaitUse {
		approval.ExpiresAt = &c.Deadline
	}
	if c.Approval != events.ApprovalApproved || c.Awaiting != "" { // a task's note is by then its output
		approval.Note = c.Note
	}
	return approval
}

func (g *Gateway) listApprovals(c *call) error {
	limit, cursor, err := c.page()
	if err != nil {
		return err
	}
	answers, err := g.Actions.QueryAll(c.ctx, events.Query{Kind: events.QueryApprovals, Tenant: c.tenant, After: cursor, Limit: limit})
	if err != nil {
		return err
	}
	// The page can go no further than the partition whose own page ended first.
	var all []events.OpenCase
	next := ""
	for _, answer := range answers {
		all = append(all, answer.Cases...)
		if answer.More && (next == "" || all[len(all)-1].Cursor() < next) {
			next = all[len(all)-1].Cursor()
		}
	}
	slices.SortFunc(all, func(a, b events.OpenCase) int { return strings.Compare(a.Cursor(), b.Cursor()) })
	if next != "" {
		all = slices.DeleteFunc(all, func(open events.OpenCase) bool { return open.Cursor() > next })
	}
	page, cut := pageOf(all, limit, events.OpenCase.Cursor, approvalOf)
	return replyPage(c, "approvals", page, cmp.Or(cut, next))
}

func noApproval(id string) error {
	return events.Reject(events.CodeNotFound, "there is no approval %q, or it closed long ago; the approvals table has them all", events.Clip(id, events.MaxNameBytes))
}

func (g *Gateway) getApproval(c *call) error {
	visible := func(open *events.OpenCase) bool {
		return open.Case.Approval != "" && (c.can(control.Read) || c.can(control.Approve) || c.owns(open.Action))
	}
	id := c.r.PathValue("id")
	open, err := g.watchCase(c, events.CaseID(id), visible, func(awaiting string) bool { return awaiting == events.AwaitApproval })
	if err != nil {
		return err
	}
	if open == nil {
		return noApproval(id)
	}
	return c.reply(http.StatusOK, approvalOf(*open))
}

func (g *Gateway) decideApproval(operation string) func(*call) error {
	return func(c *call) error {
		var request struct{ Reason string }
		if err := c.read(&request); err != nil {
			return err
		}
		verdict, err := g.step(c, &events.Step{Operation: operation, ID: events.CaseID(c.r.PathValue("id")), Note: request.Reason})
		if err != nil {
			return err
		}
		if verdict.Retry {
			return g.getApproval(c)
		}
		return c.reply(http.StatusOK, approvalOf(events.OpenCase{Case: verdict.Case, Action: verdict.Subject}))
	}
}
