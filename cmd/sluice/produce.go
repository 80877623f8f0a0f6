package main

import (
	"context"
	"fmt"
	"os"

	"example.com/sluice/events"
	"example.com/sluice/internal/produce"
	"example.com/sluice/internal/terminal"
)

type produceCommand struct {
	Wait   bool   `help:"Wait for each event's verdict, and print it."`
	JSON   bool   `name:"json" help:"Wait, and print the verdicts as JSON Lines."`
	Stream string `arg:"" enum:"actions,messages,delegations,blocks" help:"The stream: actions, messages, delegations or blocks."`
	File   string `arg:"" optional:"" help:"JSON Lines of events. The default is standard input."`
}

func (c *produceCommand) Run(ctx context.Context, g *globals) error {
	in, err := open(c.File)
	if err != nil {
		return err
	}
	defer in.Close()
	api, err := g.client()
	if err != nil {
		return err
	}
	connection, err := api.Connection(ctx)
	if err != nil {
		return err
	}
	job := produce.Job{Skipped: func(line int, err error) {
		fmt.Fprintf(os.Stderr, "line %d: %s\n", line, terminal.Line(err.Error()))
	}}
	if c.Wait || c.JSON {
		job.Answered = c.print
	}
	produced, failed, err := job.Run(ctx, connection, c.Stream, in)
	fmt.Fprintf(os.Stderr, "produced %d events to %s\n", produced, connection.Topic(events.InTopic(connection.Tenant, c.Stream)))
	if err == nil && failed > 0 {
		err = fmt.Errorf("lines that were refused: %d", failed)
	}
	return err
}

func (c *produceCommand) print(text string, result *events.Result) error {
	answer := result.Decision.Answer()
	answer.EventID = result.EventID
	if c.JSON {
		return printJSON(answer)
	}
	return terminal.Verdict(os.Stdout, answer, text)
}
