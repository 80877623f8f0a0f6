package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/internal/gateway"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/terminal"
	"example.com/sluice/replay"
)

type replayCommand struct {
	Verify   replayVerifyCommand   `cmd:"" help:"Decide every record again and compare. Exits 0 only if all are reproduced."`
	Diff     replayDiffCommand     `cmd:"" help:"Show what a policy, a rule pack or this Sluice would have done. Exits 1 if a verdict would differ, or 2 if that is unknown."`
	Timeline replayTimelineCommand `cmd:"" help:"Tell the story of an agent, a session, a task, a credential or an audit id."`
	Rebuild  replayRebuildCommand  `cmd:"" help:"Fill new ClickHouse tables from the log, and swap them in while traffic goes on."`
}

type replayVerifyCommand struct {
	JSON bool `name:"json" help:"Print the report as JSON."`
	rangeFlags
	sourceFlags
}

func (c *replayVerifyCommand) Run(ctx context.Context, g *globals) error {
	// There may be very many differences, so each is printed as it is found.
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	const opening = `{"differences":[`
	differences, before := 0, opening
	differs := func(d *replay.Difference) error {
		if differences++; !c.JSON {
			printDifference(out, d)
			return out.Flush()
		}
		fmt.Fprint(out, before)
		before = ","
		return json.MarshalWrite(out, d, events.LenientText)
	}
	var tallies []*replay.Tally
	err := c.replay(ctx, g, func(ctx context.Context, h *replay.History) (err error) {
		tallies, err = h.Verify(ctx, g.Tenant, c.within(), differs)
		return err
	}, nil)
	if err != nil {
		return err
	}
	if c.JSON {
		if differences == 0 {
			fmt.Fprint(out, opening)
		}
		streams, _ := json.Marshal(tallies, events.LenientText, json.Deterministic(true)) // it holds only plain values
		fmt.Fprintf(out, `],"streams":%s}`+"\n", streams)
	} else {
		printTallies(out, tallies)
	}
	if err := out.Flush(); err != nil || differences == 0 {
		return err
	}
	return exitStatus(1)
}

func printDifference(out io.Writer, d *replay.Difference) {
	fmt.Fprintln(out, "differs", d.AuditID, d.Time.UTC().Format(timeFormat))
	terminal.Field(out, "rules", d.RuleVersion)
	for _, field := range d.Fields {
		terminal.Field(out, "recorded", field.Path+" = "+string(field.Recorded))
		terminal.Field(out, "replayed", field.Path+" = "+string(field.Replayed))
	}
}

func printTallies(out io.Writer, tallies []*replay.Tally) {
	for _, tally := range tallies {
		fmt.Fprintf(out, "%s: %d of %d records reproduced\n", tally.Stream, tally.Reproduced, tally.Records)
		if tally.Expired > 0 {
			fmt.Fprintf(out, "%s: %d earlier ones have expired\n", tally.Stream, tally.Expired)
		}
		for _, version := range slices.Sorted(maps.Keys(tally.OtherRules)) {
			fmt.Fprintf(out, "%s: %d were made by rule version %s\n", tally.Stream, tally.OtherRules[version], terminal.Line(version))
		}
	}
}

type replayRebuildCommand struct {
	JSON bool `name:"json" help:"Print each table's rows as JSON."`
}

func (c *replayRebuildCommand) Run(ctx context.Context, g *globals) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	var last gateway.RebuildLine
	err = withProgress(ctx, func(ctx context.Context, progress *stream.Progress) error {
		response, err := api.Send(ctx, http.MethodPost, "/v1/rebuild", nil)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		for decoder := jsontext.NewDecoder(response.Body); last.Tables == nil; {
			before := last
			if err := json.UnmarshalDecode(decoder, &last); err != nil {
				return fmt.Errorf("the server stopped answering: %w", err)
			}
			if last.Error != "" {
				return errors.New(last.Error)
			}
			progress.Expect(last.Total - before.Total)
			progress.Add(last.Done - before.Done)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(last)
	}
	rows := [][]string{{"TABLE", "ROWS"}}
	for _, table := range slices.Sorted(maps.Keys(last.Tables)) {
		rows = append(rows, []string{table, fmt.Sprint(last.Tables[table])})
	}
	return terminal.Table(os.Stdout, rows)
}
