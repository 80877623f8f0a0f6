package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/task"
	"example.com/sluice/internal/terminal"
)

// Otherwise sluice run exits as its command did.
const (
	exitRunFailed  = 125
	exitRunRefused = 126
)

type runCommand struct {
	actionFlags
	Timeout *int     `name:"timeout-seconds" placeholder:"N" help:"Stop the command if it runs for longer."`
	Command []string `arg:"" passthrough:"partial" help:"A program and its arguments, or one line for bash."`
}

func (c *runCommand) Run(ctx context.Context, g *globals) error {
	if c.Command[0] == "--" {
		c.Command = c.Command[1:]
	}
	exitCode, err := c.run(ctx, g)
	if err != nil {
		fmt.Fprintln(os.Stderr, "sluice:", terminal.Line(err.Error()))
		if exitCode = exitRunFailed; errors.Is(err, task.ErrRefused) {
			exitCode = exitRunRefused
		}
	}
	return exitStatus(exitCode)
}

func (c *runCommand) run(ctx context.Context, g *globals) (int, error) {
	api, err := g.client()
	if err != nil || len(c.Command) == 0 {
		return 0, errors.Join(err, errors.New("nothing was run"))
	}
	run := task.Run{API: api, Action: c.action(""), Arguments: c.Command, Waiting: func(t *client.Task) {
		fmt.Fprintln(os.Stderr, "sluice: this needs approval. With another key, run: sluice approvals approve", t.ApprovalID)
		terminal.Objections(os.Stderr, t.Objections)
	}}
	run.Action.TimeoutSeconds = c.Timeout
	return run.Do(untilSignal(ctx))
}
