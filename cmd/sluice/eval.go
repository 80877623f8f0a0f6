package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/terminal"
)

// actionFlags describe an action, apart from its command.
type actionFlags struct {
	Agent       string `help:"Who is asking."`
	Session     string `help:"The agent's session, within which Gate 3 looks for patterns."`
	Context     string `help:"Free text about the command."`
	Pipeline    string `help:"Add this pipeline's checks."`
	Workspace   string `help:"Check the agent's scope in this workspace."`
	GroundRules string `placeholder:"TEXT" help:"Rules for Gate 2's judge."`
}

func (f *actionFlags) action(cwd string) events.Action {
	here, _ := os.Getwd() // the firewall does without
	return events.Action{
		Agent: events.Optional(f.Agent), Session: events.Optional(f.Session), Cwd: events.Optional(cmp.Or(cwd, here)), Context: events.Optional(f.Context),
		Pipeline: events.Optional(f.Pipeline), Workspace: events.Optional(f.Workspace), GroundRules: events.Optional(f.GroundRules),
	}
}

type evalCommand struct {
	outputFlags
	actionFlags
	Cwd     string        `placeholder:"DIR" help:"Where the command would run. The default is this folder."`
	Timeout time.Duration `default:"45s" help:"How long to wait for a verdict."`
	Command []string      `arg:"" help:"The command, which is judged and never run. Give - to read it from standard input."`
}

func (c *evalCommand) Run(ctx context.Context, g *globals) error {
	command := strings.Join(c.Command, " ")
	if command == "-" {
		text, err := io.ReadAll(io.LimitReader(events.Text(os.Stdin), events.MaxCommandBytes+1))
		if err != nil {
			return err
		}
		command = string(text)
	}
	action := c.action(c.Cwd)
	action.Command = command
	if err := action.Check(); err != nil {
		return err
	}
	api, err := g.client()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	answer, err := api.Evaluate(ctx, &action)
	if err != nil {
		return err
	}
	if c.JSON {
		err = printJSON(answer)
	} else {
		err = terminal.Verdict(os.Stdout, answer, answer.AuditID)
		terminal.Objections(os.Stdout, answer.Objections)
		terminal.Field(os.Stdout, "approval", answer.ApprovalID)
	}
	return cmp.Or(err, statusOf(answer))
}

func statusOf(answer *events.Answer) error {
	switch {
	case answer.Allowed:
		return nil
	case answer.Verdict == events.Review:
		return exitStatus(2)
	}
	return exitStatus(1)
}
