package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/launch"
	"example.com/sluice/internal/sqldoc"
)

// pageValues turns those of docs/sql.md into ones that the history has.
var pageValues = strings.NewReplacer("'acme'", "'default'", "'builder'", "'agent-7'", "evt_blocked", "evt_5000000",
	"evt_approved", "evt_5000001", "evt_pattern", "evt_5000100", "evt_excepted", "evt_5000200", "key_admin", "key_7")

// timedPaths has searches that match by meaning alone, by a rule's description, and by common and rare words.
var timedPaths = []string{
	"/v1/search/attacks?q=credential+access", "/v1/search/audit?q=credential+access", "/v1/search/attacks?q=privilege+escalation",
	"/v1/search/attacks?q=git+status", "/v1/search/audit?q=git+status", "/v1/search/audit?q=etc+shadow",
	"/v1/audit", "/v1/audit?agent=agent-7", "/v1/audit?agent=rare", "/v1/audit?verdict=block", "/v1/audit?q=git+status",
}

// queries times the documented queries, the searches and export, over HTTP.
func (b *bench) queries(ctx context.Context) error {
	documented, err := sqldoc.Read("docs/sql.md")
	if err != nil {
		return err
	}
	return b.withHistory(ctx, func(writer, reader string) error {
		return b.withServer(ctx, func(server *launch.Server) error {
			var slowestQuery, slowestPath float64
			for _, query := range documented {
				body, _ := json.Marshal(map[string]string{"query": pageValues.Replace(query.SQL)})
				if err := timeRequest(ctx, server, &slowestQuery, query.Heading, http.MethodPost, "/v1/sql", body); err != nil {
					return err
				}
			}
			for _, path := range timedPaths {
				if err := timeRequest(ctx, server, &slowestPath, "GET "+path, http.MethodGet, path, nil); err != nil {
					return err
				}
			}
			b.atMost("the slowest documented query, on 10 million evaluations", "%.0f ms", slowestQuery, 200)
			b.atMost("the slowest search or page of /v1/audit, on the same", "%.0f ms", slowestPath, 200)
			var peaks []float64
			for _, share := range []time.Duration{100, 10} {
				began := time.Now()
				size, err := fetch(ctx, server.Client(), http.MethodGet, "/v1/audit/export?from="+began.Add(-historySpan/share).UTC().Format(time.RFC3339), nil)
				if err != nil {
					return err
				}
				report("GET /v1/audit/export", "%d MB in %.1f s; the server's peak memory is %.0f MB", size>>20, time.Since(began).Seconds(), processOf(server).peak())
				peaks = append(peaks, processOf(server).peak())
			}
			b.versus("export, peak memory", "%.0f MB", peaks[1], "a tenth as much", peaks[0], sameMemory)
			return nil
		}, "--clickhouse", writer, "--clickhouse-reader", reader)
	})
}

func fetch(ctx context.Context, api *client.Client, method, path string, body []byte) (size int64, err error) {
	response, err := api.Send(ctx, method, path, body)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return io.Copy(io.Discard, response.Body)
}

func timeRequest(ctx context.Context, server *launch.Server, slowest *float64, what, method, path string, body []byte) error {
	median, err := medianOf(7, func() error {
		size, err := fetch(ctx, server.Client(), method, path, body)
		if err == nil && size == 0 {
			return fmt.Errorf("%s: the history has no answer to time", what)
		}
		return err
	})
	if err != nil {
		return err
	}
	report("  "+what, "%.0f ms", median)
	*slowest = max(*slowest, median)
	return nil
}
