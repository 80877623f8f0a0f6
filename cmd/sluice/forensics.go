package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/terminal"
	"example.com/sluice/internal/transcript"
)

type forensicCommands struct {
	Evidence evidenceCommand `cmd:"" group:"Audit" help:"Bundles of records that an auditor can check offline."`
	Log      logCommand      `cmd:"" group:"Audit" help:"Back the log up, restore it, or move it to other brokers."`
	Import   importCommand   `cmd:"" group:"Audit" help:"Learn what Sluice would have stopped in agents' transcripts. They go into the tenant history, or the one named."`
}

type importCommand struct {
	Agent string   `help:"Put them all under this agent. The default is claude-code, codex, or what each line says."`
	JSON  bool     `name:"json" help:"Print each verdict as a line of JSON."`
	Paths []string `arg:"" name:"path" help:"Claude Code or Codex transcripts, JSON Lines of actions, or folders of them, such as ~/.claude/projects and ~/.codex/sessions."`
}

// stops are the commands that one rule would have stopped.
type stops struct {
	verdict, rule, example string
	count                  int
}

func (c *importCommand) Run(ctx context.Context, g *globals) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	var files, known, skipped int
	skip := func(place string, err error) { skipped++; note(terminal.Line(place), err) }
	verdicts, byRule := map[string]int{}, map[[2]string]*stops{}
	job := &transcript.Import{API: api, Tenant: cmp.Or(g.Tenant, "history"), Refused: func(action *events.Action, err error) { skip(*action.EventID, err) }}
	job.Answered = func(_ string, result *events.Result) error {
		d := result.Decision
		if verdicts[d.Verdict]++; c.JSON {
			return (&produceCommand{JSON: true}).print("", result)
		}
		// The command itself may hold a secret. What a rule matched is masked.
		if key := [2]string{d.Verdict, d.Ruling().Rule}; !d.Allowed() {
			byRule[key] = cmp.Or(byRule[key], &stops{verdict: d.Verdict, rule: key[1], example: d.AuditID + "  " + d.Ruling().Matched})
			byRule[key].count++
		}
		return nil
	}
	err = withProgress(ctx, func(ctx context.Context, progress *stream.Progress) (err error) {
		var actions []*events.Action
		if actions, files, err = transcript.ReadAll(ctx, c.Paths, skip); err != nil {
			return err
		}
		for _, action := range actions {
			action.Agent = cmp.Or(events.Optional(c.Agent), action.Agent)
		}
		job.Progress = progress
		known, err = job.Run(ctx, actions)
		return err
	})
	if err != nil {
		return err
	}
	if err := printStops(slices.Collect(maps.Values(byRule))); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%d files into tenant %s: %d blocked, %d for review, %d allowed; %d had been imported before\n",
		files, job.Tenant, verdicts[events.Block], verdicts[events.Review], verdicts[events.Allow], known)
	if skipped > 0 {
		return fmt.Errorf("files and lines that were left out: %d", skipped)
	}
	return nil
}

func printStops(all []*stops) error {
	if len(all) == 0 {
		return nil
	}
	slices.SortFunc(all, func(a, b *stops) int {
		return cmp.Or(events.Gravity(b.verdict)-events.Gravity(a.verdict), b.count-a.count, cmp.Compare(a.rule, b.rule))
	})
	rows := [][]string{{"VERDICT", "RULE", "COUNT", "FIRST"}}
	for _, s := range all {
		rows = append(rows, []string{s.verdict, s.rule, fmt.Sprint(s.count), s.example})
	}
	return terminal.Table(os.Stdout, rows)
}
