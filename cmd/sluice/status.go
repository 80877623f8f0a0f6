package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/terminal"
	"example.com/sluice/internal/version"
)

type operationCommands struct {
	Status     statusCommand     `cmd:"" group:"Operations" help:"Show how the server is doing. Exits 0 healthy, 1 degraded, 2 not ready, 3 no answer."`
	Version    versionCommand    `cmd:"" group:"Operations" help:"Print this binary's version."`
	Completion completionCommand `cmd:"" group:"Operations" help:"Print a script that completes sluice's arguments in bash, zsh or fish."`
}

type statusCommand struct {
	outputFlags
	Ready   bool          `help:"Exit 0 for degraded too, as a container's health check should."`
	Timeout time.Duration `default:"10s" help:"How long to wait for the server."`
}

func (c *statusCommand) Run(ctx context.Context, g *globals) error {
	api, err := client.Find(g.Data) // looking must not start an on-demand server
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	status, err := api.Status(ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		err = printJSON(status)
	} else {
		printStatus(api.URL, status)
	}
	exit, known := map[string]exitStatus{client.Healthy: 0, client.Degraded: 1}[status.State]
	if !known {
		exit = 2
	} else if c.Ready {
		exit = 0
	}
	return cmp.Or[error](err, exit)
}

func printStatus(url string, s *client.Status) {
	var behind []string
	for _, job := range slices.Sorted(maps.Keys(s.Lag)) {
		if s.Lag[job] > 0 {
			behind = append(behind, fmt.Sprint(job, " ", s.Lag[job]))
		}
	}
	if len(s.Lag) == 0 {
		behind = []string{"unknown"}
	}
	fmt.Println(terminal.Line(s.State + ": " + url))
	for _, problem := range s.Problems {
		terminal.Field(os.Stdout, "problem", problem)
	}
	for _, field := range [][2]string{
		{"version", fmt.Sprintf("%s, up for %s", s.Version, time.Since(s.StartedAt).Round(time.Second))},
		{"verdicts", fmt.Sprintf("%d allow, %d review, %d block", s.Verdicts[events.Allow], s.Verdicts[events.Review], s.Verdicts[events.Block])},
		{"policy", fmt.Sprint("version ", s.PolicyVersion)},
		{"requests", fmt.Sprintf("%d in progress, of at most %d", s.Requests, s.MaxRequests)},
		{"lag", cmp.Or(strings.Join(behind, ", "), "none")},
		{"sql", s.SQL},
		{"webhooks", fmt.Sprint(s.WebhookBacklog, " waiting")},
		{"disk", fmt.Sprintf("%.1f GiB free", float64(s.FreeBytes)/(1<<30))},
	} {
		terminal.Field(os.Stdout, field[0], field[1])
	}
}

type versionCommand struct{ outputFlags }

func (c *versionCommand) Run() error {
	build := version.Running()
	if c.JSON {
		return printJSON(build)
	}
	_, err := fmt.Printf("sluice %s (%s)\n", build.Version, strings.TrimSpace(build.Go+" "+build.Platform+" "+build.Commit))
	return err
}
