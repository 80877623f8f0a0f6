package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/terminal"
	"example.com/sluice/replay"
)

type replayDiffCommand struct {
	Policy      string   `placeholder:"FILE" help:"A policy file or a rule pack. Without one, the policy as it stood is tried with this Sluice's rules."`
	ChangesOnly bool     `help:"Try only what applying the file would change, and leave the rest as it stood at each moment."`
	Examples    int      `default:"3" help:"Examples for each rule, up to 100."`
	FailOn      []string `default:"block,review,allow,refused,unknown" enum:"block,review,allow,refused,unknown,none" placeholder:"VERDICT" help:"Exit 1 only for changes to these: block, review, allow, refused, unknown or none."`
	JSON        bool     `name:"json" help:"Print the report as JSON."`
	rangeFlags
	sourceFlags
}

func (c *replayDiffCommand) Run(ctx context.Context, g *globals) (err error) {
	request := &replay.Backtest{Tenant: g.Tenant, Range: c.within(), ChangesOnly: c.ChangesOnly, Admin: true, Examples: c.Examples}
	if c.Policy != "" {
		if request.Policy, err = readText(c.Policy); err != nil {
			return err
		}
		if strings.TrimSpace(request.Policy) == "" {
			return fmt.Errorf("%s is empty", c.Policy)
		}
		request.Tenant, request.Name = g.tenant(), packName(c.Policy)
	}
	var outcome *replay.Outcome
	err = c.replay(ctx, g, func(ctx context.Context, h *replay.History) (err error) {
		outcome, err = h.Diff(ctx, request)
		return err
	}, func(ctx context.Context, api *client.Client) error {
		return api.Call(ctx, http.MethodPost, "/v1/backtest", map[string]any{
			"policy": request.Policy, "name": request.Name, "from": c.From.text(), "to": c.To.text(), "changesOnly": c.ChangesOnly, "examples": c.Examples,
		}, &outcome)
	})
	if err != nil {
		return err
	}
	if !c.JSON {
		printOutcome(outcome)
	} else if err := printJSON(outcome); err != nil {
		return err
	}
	return c.status(outcome)
}

func (c *replayDiffCommand) status(o *replay.Outcome) (status error) {
	counts := map[string]int64{events.Block: o.Blocked, events.Review: o.Reviewed, events.Allow: o.Allowed, replay.Refused: o.Refused}
	for _, verdict := range c.FailOn {
		if counts[verdict] > 0 {
			return exitStatus(1)
		}
		if verdict == replay.Unknown && o.Unknown > 0 {
			status = exitStatus(2)
		}
	}
	return status
}

func printOutcome(o *replay.Outcome) {
	for _, change := range o.Changes {
		fmt.Println("trying:", terminal.Line(change))
	}
	for _, group := range o.Groups {
		fmt.Printf("\n%s -> %s  %d  [%s]\n", group.Was, group.Now, group.Count, terminal.Line(group.Rule))
		terminal.Field(os.Stdout, "why", group.Reason)
		var agents []string
		others := group.Count
		for _, agent := range group.Agents[:min(len(group.Agents), 5)] {
			agents, others = append(agents, fmt.Sprintf("%s (%d)", agent.Agent, agent.Count)), others-agent.Count
		}
		if others > 0 {
			agents = append(agents, fmt.Sprintf("others (%d)", others))
		}
		terminal.Field(os.Stdout, "agents", strings.Join(agents, ", "))
		if group.KnockOn > 0 {
			terminal.Field(os.Stdout, "knock-on", fmt.Sprintf("%d, through Gate 3", group.KnockOn))
		}
		for _, e := range group.Examples {
			terminal.Field(os.Stdout, "example", fmt.Sprintf("%s  %s  %s  %s", e.AuditID, e.Time.Format(timeFormat), e.Agent, terminal.Clip(e.Text, 120)))
			terminal.Field(os.Stdout, "  after", strings.Join(e.Because, ", "))
		}
	}
	if len(o.Groups)+len(o.Changes) > 0 {
		fmt.Println()
	}
	fmt.Printf("%d verdicts compared: %d newly blocked, %d newly for review, %d newly allowed, %d newly refused, %d unknown; %d are knock-on effects\n",
		o.Compared, o.Blocked, o.Reviewed, o.Allowed, o.Refused, o.Unknown, o.KnockOn)
}
