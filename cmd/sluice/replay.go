package main

import (
	"context"
	"fmt"
	"os"

	"example.com/sluice/internal/terminal"
	"example.com/sluice/internal/verify"
	"example.com/sluice/replay"
)

type replayCommand struct {
	Verify replayVerifyCommand `cmd:"" help:"Decide every record again and compare. Exits 0 only if all are reproduced."`
}

type replayVerifyCommand struct {
	JSON bool `name:"json" help:"Print the report as JSON."`
}

func (c *replayVerifyCommand) Run(ctx context.Context, g *globals) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	log, _, err := verify.OpenLog(ctx, api, note)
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
