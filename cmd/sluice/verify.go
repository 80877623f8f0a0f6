package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/terminal"
	"example.com/sluice/internal/verify"
	"example.com/sluice/replay/trail"
)

type verifyCommand struct {
	Log verifyLogCommand `cmd:"" help:"Check the log and the tables against signed checkpoints. Exits 1 if anything was changed."`
	delegationChecks
	blockChecks
}

type verifyLogCommand struct {
	outputFlags
	Key        string   `placeholder:"KEY" help:"The public key, as it was when you first saw it. The default is the server's word for it."`
	Checkpoint []string `placeholder:"PATH" sep:"none" help:"Checkpoints that were kept elsewhere: a file or a folder. Those in the data folder are read too."`
	ClickHouse string   `name:"clickhouse" placeholder:"URL" xor:"sql" help:"Check the tables on this server, if it is not the embedded one."`
	NoSQL      bool     `name:"no-sql" xor:"sql" help:"Check only the log."`
	sourceFlags
}

func (c *verifyLogCommand) check(ctx context.Context, g *globals) (*trail.Report, error) {
	if c.File != "" {
		archive, err := openArchive(c.File)
		if err != nil {
			return nil, err
		}
		defer archive.Close()
		v := &trail.Verification{Log: archive.log, PublicKey: cmp.Or(c.Key, archive.manifest.PublicKey)}
		if v.Witnessed, err = trail.ReadFiles(v.PublicKey, c.Checkpoint...); err != nil {
			return nil, err
		}
		return v.Run(ctx)
	}
	api, err := g.client()
	if err != nil {
		return nil, err
	}
	options := verify.Options{PublicKey: c.Key, Checkpoints: c.Checkpoint, ClickHouse: c.ClickHouse, NoSQL: c.NoSQL, Note: note}
	if dir, err := client.DataDir(g.Data); err == nil {
		if local, err := client.ReadConnection(dir); err == nil && local.CheckpointDir != "" && local.Client().URL == api.URL {
			options.Checkpoints = append(options.Checkpoints, local.CheckpointDir)
		}
	}
	return verify.Log(ctx, api, options)
}

func (c *verifyLogCommand) Run(ctx context.Context, g *globals) error {
	report, err := c.check(ctx, g)
	if err != nil {
		return err
	}
	if c.JSON {
		err = printJSON(report)
	} else {
		for _, fault := range report.Faults {
			fmt.Println("FAULT", terminal.Line(fault.String()))
		}
		if report.Expired > 0 {
			fmt.Printf("%d records up to %s have expired behind signed snapshots\n", report.Expired, report.ExpiredThrough.UTC().Format(timeFormat))
		}
		if report.Outdated > 0 {
			fmt.Printf("%d checkpoints from outside the log cover only expired records, and were not checked\n", report.Outdated)
		}
		fmt.Printf("%d records, %d not yet signed; %d harmless leftovers; %d checkpoints in the log and %d from outside it; %d faults\n",
			report.Records, report.Unsigned, report.Leftovers, report.Checkpoints, report.Witnessed, len(report.Faults))
	}
	if err == nil && len(report.Faults) > 0 {
		return exitStatus(1)
	}
	return err
}

// note tells the user of something that does not stop the command.
func note(what string, err error) {
	fmt.Fprintf(os.Stderr, "sluice: %s: %s\n", what, terminal.Line(err.Error()))
}
