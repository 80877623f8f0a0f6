package main

import (
	"context"
	"net/http"
	"net/url"
)

type tasksCommand struct {
	List   tasksListCommand  `cmd:"" help:"List tasks, newest first."`
	Get    getCommand        `cmd:"" help:"Show one."`
	Report taskReportCommand `cmd:"" help:"Report how one ended."`
	Abort  taskAbortCommand  `cmd:"" help:"Abort one."`
}

type tasksListCommand struct {
	pageFlags
	Pipeline string `help:"Only this pipeline's."`
	Agent    string `help:"Only this agent's."`
	Status   string `help:"Only those with this status or state."`
}

func (c *tasksListCommand) Run(ctx context.Context, g *globals) error {
	path := "/v1/tasks"
	if c.Pipeline != "" {
		path = pathOf("pipelines", c.Pipeline, "tasks")
	}
	filter := url.Values{"agent": {c.Agent}, "status": {c.Status}}
	return c.list(ctx, g, path+"?"+filter.Encode(), "tasks", "taskId", "status", "agent", "exitCode", "createdAt", "command")
}

type taskReportCommand struct {
	getCommand
	Status   string  `arg:"" enum:"completed,failed" help:"completed or failed."`
	ExitCode *int    `help:"The command's exit code."`
	Output   *string `help:"Its output or error."`
}

func (c *taskReportCommand) Run(ctx context.Context, g *globals) error {
	return c.show(ctx, g, http.MethodPost, pathOf("tasks", c.Resource, "report"), map[string]any{"status": c.Status, "exitCode": c.ExitCode, "output": c.Output})
}

type reasonedCommand struct {
	getCommand
	Reason string `help:"Why, for the record."`
}

type taskAbortCommand struct{ reasonedCommand }

func (c *taskAbortCommand) Run(ctx context.Context, g *globals) error {
	return c.show(ctx, g, http.MethodPost, pathOf("tasks", c.Resource, "abort"), map[string]string{"reason": c.Reason})
}
