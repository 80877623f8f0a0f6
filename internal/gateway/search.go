package gateway

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/sinks/clickhouse"
	"example.com/sluice/sinks/search"
)

func (g *Gateway) search(attacks bool) func(*call) error {
	return func(c *call) error {
		k, err := c.number("k", 10, 1, 100)
		if err != nil {
			return err
		}
		query := c.r.URL.Query().Get("q")
		if strings.TrimSpace(query) == "" || len(query) > events.MaxPathBytes {
			return events.Reject(events.CodeInvalid, "q is required, and can be %d bytes", events.MaxPathBytes)
		}
		// Search is for finding, so it does not wait out a backlog.
		ctx, cancel := context.WithTimeout(c.ctx, 3*time.Second)
		err = g.Node.Sync(ctx, c.tenant, true, events.Actions.Name)
		if cancel(); err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		found, err := g.Search.Search(c.r.Context(), clickhouse.Search{Tenant: c.tenant, Attacks: attacks, K: k}, g.Admitter.Mask(query))
		if err != nil {
			return err
		}
		answer := client.SearchResults{Results: []client.SearchResult{}, Semantic: found.Unavailable == "", Warning: found.Unavailable}
		for _, hit := range found.Hits {
			answer.Results = append(answer.Results, resultOf(hit, attacks))
		}
		return c.reply(http.StatusOK, answer)
	}
}

func resultOf(hit search.Hit, attacks bool) client.SearchResult {
	result := client.SearchResult{Key: "a2a:audit:" + hit.AuditID, Score: math.Round(hit.Score*1e4) / 1e4, Match: hit.Match}
	result.Document = client.SearchDocument{
		Text: hit.Command, Command: hit.Command, Allowed: hit.Allowed, Verdict: hit.Verdict, Reason: hit.Rule, Agent: hit.Agent, AuditID: hit.AuditID, Time: hit.Time,
	}
	if attacks {
		result.Key = "a2a:attacks:" + hit.AuditID
	}
	if hit.Gate > 0 {
		result.Document.Gate = fmt.Sprint("gate", hit.Gate)
	}
	return result
}
