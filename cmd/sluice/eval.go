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

type evalCommand struct {
	JSON    bool          `name:"json" help:"Print the API's answer."`
	Agent   string        `help:"Who is asking."`
	Session string        `help:"The agent's session, within which Gate 3 looks for patterns."`
	Cwd     string        `placeholder:"DIR" help:"Where the command would run. The default is this folder."`
	Context string        `help:"Free text about the command."`
	Timeout time.Duration `default:"15s" help:"How long to wait for a verdict."`
	Command []string      `arg:"" help:"The command, which is judged and never run. Give - to read it from standard input."`
}

func (c *evalCommand) Run(ctx context.Context, g *globals) error {
	command := strings.Join(c.Command, " ")
	if command == "-" {
		text, err := io.ReadAll(io.LimitReader(os.Stdin, events.MaxCommandBytes+1))
		if err != nil {
			return err
		}
		command = string(text)
	}
	here, _ := os.Getwd() // the firewall does without
	action := &events.Action{
		Command: command, Agent: optional(c.Agent), Session: optional(c.Session), Cwd: optional(cmp.Or(c.Cwd, here)), Context: optional(c.Context),
	}
	if err := action.Check(); err != nil {
		return err
	}
	api, err := g.client()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	answer, err := api.Evaluate(ctx, action)
	if err != nil {
		return err
	}
	if c.JSON {
		err = printJSON(answer)
	} else {
		err = terminal.Verdict(os.Stdout, answer, answer.AuditID)
		terminal.Objections(os.Stdout, answer.Objections)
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
