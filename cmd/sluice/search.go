package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/terminal"
)

type searchCommand struct {
	outputFlags
	Attacks bool     `help:"Only commands that were not allowed."`
	K       int      `short:"k" default:"10" help:"How many results."`
	Query   []string `arg:"" help:"What to look for, such as privilege escalation."`
}

func (c *searchCommand) Run(ctx context.Context, g *globals) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	path := map[bool]string{false: "/v1/search/audit?", true: "/v1/search/attacks?"}[c.Attacks]
	var found client.SearchResults
	if err := api.Call(ctx, http.MethodGet, path+url.Values{"q": {strings.Join(c.Query, " ")}, "k": {strconv.Itoa(c.K)}}.Encode(), nil, &found); err != nil {
		return err
	}
	if c.JSON {
		return printJSON(found)
	}
	if found.Warning != "" {
		fmt.Fprintln(os.Stderr, "sluice: searched by words alone:", terminal.Line(found.Warning))
	}
	rows := [][]string{{"SCORE", "VERDICT", "AUDIT ID", "RULE", "COMMAND"}}
	for _, result := range found.Results {
		d := result.Document
		rows = append(rows, []string{fmt.Sprintf("%.2f", result.Score), d.Verdict, d.AuditID, d.Reason, d.Command})
	}
	return terminal.Table(os.Stdout, rows)
}
