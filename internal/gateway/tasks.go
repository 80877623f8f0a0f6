package gateway

import (
	"context"
	"net/http"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/tasks"
	"example.com/sluice/sinks/clickhouse"
)

func taskOf(open events.OpenCase) *client.Task {
	c, action := open.Case, open.Action
	task := &client.Task{
		ID: c.Decision.TaskID, Status: tasks.Status(c.TaskState, &c.Decision), State: c.TaskState, Pipeline: action.Pipeline,
		Agent: action.Agent, Command: action.Command, AuditID: c.Decision.AuditID, ExitCode: c.ExitCode, Output: c.Note,
		CreatedAt: action.Stamp.Time, UpdatedAt: c.Updated,
	}
	if c.TaskState == tasks.Validating || c.TaskState == tasks.Executing {
		task.Deadline = &c.Deadline
	}
	if c.Awaiting == events.AwaitJudge {
		task.Status = tasks.Status(tasks.Pending, nil)
		return task
	}
	answer := c.Decision.Answer()
	task.Verdict, task.Reason, task.ApprovalID, task.Objections = answer.Verdict, answer.Reason, answer.ApprovalID, answer.Objections
	task.FirewallResult = answer.Gates
	return task
}

// pipelineInPath returns the pipeline's id, or "" on a route that has none.
func (c *call) pipelineInPath() (string, error) {
	if c.r.PathValue("id") == "" {
		return "", nil
	}
	pipeline, err := c.find(control.Pipelines)
	return events.Value(pipeline).ID, err
}

func (g *Gateway) submitTask(c *call) error {
	pipeline, err := c.pipelineInPath()
	if err != nil {
		return err
	}
	action, err := c.readAction()
	if err != nil {
		return err
	}
	if action.Task = new(true); pipeline != "" {
		action.Pipeline = &pipeline
	}
	input, err := g.Admitter.Action(c.policy, c.stamp(), action)
	if err != nil {
		return err
	}
	if err := g.CountTasks(c.ctx, c.policy, input, 0); err != nil {
		return err
	}
	verdict, err := g.ask(c, input)
	if err != nil {
		return err
	}
	judged, err := g.awaitJudge(c, verdict.Case)
	if err != nil {
		return err
	}
	return c.reply(http.StatusCreated, taskOf(events.OpenCase{Case: judged, Action: input}))
}

func (g *Gateway) getTask(c *call) error {
	task, err := g.findTask(c, control.Read)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, taskOf(*task))
}

// findTask returns the path's task if it is the caller's own, or the caller has a permission.
func (g *Gateway) findTask(c *call, permission string) (*events.OpenCase, error) {
	id := c.r.PathValue("id")
	notFound := events.Reject(events.CodeNotFound, "there is no task %q", events.Clip(id, events.MaxNameBytes))
	if _, ok := events.PartitionOfID(id); !ok || !strings.HasPrefix(id, "tsk_") {
		return nil, notFound
	}
	held := false
	visible := func(open *events.OpenCase) bool {
		held = true
		return open.Action.Task && (c.can(permission) || c.owns(open.Action))
	}
	open, err := g.watchCase(c, events.CaseID(id), visible, func(awaiting string) bool { return awaiting != "" })
	if open == nil && err == nil && !held { // it may have closed long ago
		err = g.fromTables(c, events.Actions.Name, func(ctx context.Context) error {
			closed, err := g.Tables.Tasks(ctx, clickhouse.TaskFilter{Tenant: c.tenant, ID: id, Limit: 1})
			if len(closed) > 0 && visible(&closed[0]) {
				open = &closed[0]
			}
			return err
		})
	}
	if open == nil && err == nil {
		return nil, notFound
	}
	return open, err
}

func (g *Gateway) listTasks(c *call) error {
	limit, cursor, err := c.page()
	if err != nil {
		return err
	}
	parameters := c.r.URL.Query()
	filter := clickhouse.TaskFilter{Tenant: c.tenant, Agent: parameters.Get("agent"), Status: parameters.Get("status"), Before: cursor, Limit: limit + 1}
	if filter.Pipeline, err = c.pipelineInPath(); err != nil {
		return err
	}
	return g.fromTables(c, events.Actions.Name, func(ctx context.Context) error {
		found, err := g.Tables.Tasks(ctx, filter)
		if err != nil {
			return err
		}
		page, next := pageOf(found, limit, events.OpenCase.Cursor, taskOf)
		return replyPage(c, "tasks", page, next)
	})
}

func (g *Gateway) reportTask(c *call) error {
	var report events.Report
	if err := c.read(&report); err != nil {
		return err
	}
	return g.report(c, &report)
}

func (g *Gateway) abortTask(c *call) error {
	var request struct{ Reason *string }
	if err := c.read(&request); err != nil {
		return err
	}
	return g.report(c, &events.Report{Status: "aborted", Output: request.Reason})
}

func (g *Gateway) report(c *call, report *events.Report) error {
	report.TaskID = c.r.PathValue("id")
	input, err := g.Admitter.Report(c.stamp(), report)
	if err != nil {
		return err
	}
	input.Step.Privileged = c.can(control.Write)
	verdict, err := g.ask(c, input)
	if err == nil && !verdict.Retry {
		return c.reply(http.StatusOK, taskOf(events.OpenCase{Case: verdict.Case, Action: verdict.Subject}))
	}
	if err != nil && events.AsRejection(err, "").Code != events.CodeNotFound {
		return err
	}
	// It is a retry, or the processor no longer holds the task.
	task, notFound := g.findTask(c, control.Write)
	if notFound != nil {
		return notFound
	}
	if err != nil {
		return events.Reject(events.CodeConflict, "can't %s: it is %s", input.Step.Operation, task.Case.TaskState)
	}
	return c.reply(http.StatusOK, taskOf(*task))
}
