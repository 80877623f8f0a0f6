package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/gateway"
	"example.com/sluice/internal/terminal"
)

type sqlCommand struct {
	Format  string        `placeholder:"F" help:"One of ClickHouse's output formats. The default is PrettyCompact on a terminal, else TabSeparated."`
	NoWait  bool          `help:"Do not wait for the tables to catch up with the log."`
	Timeout time.Duration `default:"10m" help:"How long to wait for ClickHouse to start."`
	Query   string        `arg:"" help:"The query. Give - to read it from standard input."`
}

func (c *sqlCommand) Run(ctx context.Context, g *globals) (err error) {
	if c.Query == "-" {
		if c.Query, err = readText("-"); err != nil {
			return err
		}
	}
	if c.Format == "" && terminal.Is(os.Stdout) {
		c.Format = "PrettyCompact"
	}
	api, err := g.client()
	if err != nil {
		return err
	}
	response, err := c.send(ctx, api)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(os.Stdout, terminal.FilterFor(os.Stdout, response.Body)); err != nil {
		return err
	}
	if failure := response.Trailer.Get(gateway.ErrorTrailer); failure != "" {
		return errors.New(failure)
	}
	if response.Header.Get(gateway.BehindHeader) != "" {
		fmt.Fprintln(os.Stderr, "sluice: the tables are still catching up with the log")
	}
	return nil
}

// send tries again while ClickHouse is being fetched or started.
func (c *sqlCommand) send(ctx context.Context, api *client.Client) (*http.Response, error) {
	body, err := json.Marshal(map[string]any{"query": c.Query, "format": c.Format, "noWait": c.NoWait})
	if err != nil {
		return nil, err
	}
	for deadline, said := time.Now().Add(c.Timeout), ""; ; time.Sleep(200 * time.Millisecond) {
		response, err := api.Send(ctx, http.MethodPost, "/v1/sql", body)
		refusal, _ := errors.AsType[*client.APIError](err)
		if refusal == nil || refusal.Status != http.StatusServiceUnavailable || time.Now().After(deadline) {
			return response, err
		}
		if refusal.Reason != said {
			said = refusal.Reason
			fmt.Fprintln(os.Stderr, "sluice: waiting:", terminal.Line(said))
		}
	}
}
