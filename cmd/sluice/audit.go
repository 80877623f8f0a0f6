package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"

	"example.com/sluice/internal/terminal"
)

type auditCommand struct {
	List   auditListCommand   `cmd:"" default:"withargs" help:"List events, newest first."`
	Export auditExportCommand `cmd:"" help:"Write all that match to standard output, oldest first."`
	Proof  auditProofCommand  `cmd:"" help:"Print the proof that a record is in the signed log."`
}

type auditFilters struct {
	Type    string            `help:"One of evaluations, the default, messages, scope_checks, policy_changes, rejected and failed_logins."`
	From    string            `placeholder:"TIME" help:"From this time on, in RFC 3339."`
	To      string            `placeholder:"TIME" help:"Before this time."`
	Agent   string            `help:"Only this agent's."`
	Verdict string            `help:"Only allow, review or block."`
	Words   string            `help:"Only those whose text has all these words."`
	Where   map[string]string `placeholder:"NAME=VALUE" mapsep:"none" help:"Any other filter, such as rule=git-clean."`
}

func (f *auditFilters) query() url.Values {
	query := url.Values{"type": {f.Type}, "from": {f.From}, "to": {f.To}, "agent": {f.Agent}, "verdict": {f.Verdict}, "q": {f.Words}}
	for name, value := range f.Where {
		query.Set(name, value)
	}
	return query
}

type auditListCommand struct {
	pageFlags
	auditFilters
}

func (c *auditListCommand) Run(ctx context.Context, g *globals) error {
	return c.list(ctx, g, "/v1/audit?"+c.query().Encode(), "events",
		"audit_id", "time", "agent", "sender", "author", "caller", "address", "verdict", "outcome", "rule", "operation", "kind", "id", "cause", "command", "content")
}

type auditExportCommand struct {
	auditFilters
	Format string `default:"ndjson" enum:"csv,json,ndjson,ocsf" help:"csv, json, ndjson or ocsf."`
}

func (c *auditExportCommand) Run(ctx context.Context, g *globals) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	response, err := api.Send(ctx, http.MethodGet, "/v1/audit/export?format="+c.Format+"&"+c.query().Encode(), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(os.Stdout, terminal.FilterFor(os.Stdout, response.Body)); err != nil {
		return fmt.Errorf("the export is not complete: %w", err)
	}
	return nil
}

type auditProofCommand struct {
	ID string `arg:"" help:"An audit id."`
}

func (c *auditProofCommand) Run(ctx context.Context, g *globals) error {
	return (&outputFlags{JSON: true}).show(ctx, g, http.MethodGet, pathOf("audit", c.ID, "proof"), nil)
}
