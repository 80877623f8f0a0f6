package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"

	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/terminal"
	"example.com/sluice/replay"
)

type replayCommand struct {
	Verify replayVerifyCommand `cmd:"" help:"Decide every record again and compare. Exits 0 only if all are reproduced."`
}

type replayVerifyCommand struct {
	JSON bool `name:"json" help:"Print the report as JSON."`
}

// openLog connects as the auditor, once what has been produced so far is decided.
func (g *globals) openLog(ctx context.Context) (*stream.Log, error) {
	api, err := g.client()
	if err != nil {
		return nil, err
	}
	connection, err := api.Connection(ctx)
	if err != nil {
		return nil, err
	}
	if connection.Auditor == nil {
		return nil, errors.New("only the default tenant's admins can read the whole log")
	}
	if err := api.Call(ctx, http.MethodPost, "/v1/sync", nil, nil); err != nil {
		fmt.Fprintln(os.Stderr, "sluice: some events have no verdict yet:", terminal.Line(err.Error()))
	}
	return stream.Open(stream.Config{Client: connection.Auditor.Options(), Logger: slog.New(slog.DiscardHandler)})
}

func (c *replayVerifyCommand) Run(ctx context.Context, g *globals) error {
	log, err := g.openLog(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	var progress func(int64)
	if terminal.Is(os.Stderr) {
		progress = func(records int64) { fmt.Fprintf(os.Stderr, "%d records\r", records) }
	}
	report, err := replay.Verify(ctx, log, progress)
	if err != nil {
		return err
	}
	if c.JSON {
		err = printJSON(report)
	} else {
		printReport(report)
	}
	if err == nil && !report.OK() {
		return exitStatus(1)
	}
	return err
}

func printReport(report *replay.Report) {
	for _, d := range report.Differences {
		fmt.Println("differs", d.AuditID)
		terminal.Field(os.Stdout, "rules", d.RuleVersion)
		terminal.Field(os.Stdout, "recorded", string(d.Recorded))
		terminal.Field(os.Stdout, "replayed", string(d.Replayed))
	}
	for _, tally := range report.Streams {
		fmt.Printf("%s: %d of %d records reproduced\n", tally.Stream, tally.Reproduced, tally.Records)
		for version, count := range tally.OtherRules {
			fmt.Printf("%s: %d were made by rule version %s\n", tally.Stream, count, terminal.Line(version))
		}
	}
}
