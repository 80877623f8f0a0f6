package gateway

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/sinks/clickhouse"
)

// catchUpBriefly is for those who watch: under a backlog they are better off with what the tables have.
func (g *Gateway) catchUpBriefly(c *call) error {
	ctx, cancel := context.WithTimeout(c.ctx, 3*time.Second)
	defer cancel()
	err := g.Node.Sync(ctx, c.tenant, true, "")
	if errors.Is(err, context.DeadlineExceeded) {
		c.w.Header().Set(BehindHeader, "true")
		return nil
	}
	return err
}

func (g *Gateway) listVerdicts(c *call) error {
	limit, cursor, err := c.page()
	if err != nil {
		return err
	}
	query, err := c.auditQuery("limit", "cursor")
	if err == nil {
		err = g.catchUpBriefly(c)
	}
	if err != nil {
		return err
	}
	found, err := g.Tables.Verdicts(c.r.Context(), query, cursor, limit+1)
	if err != nil {
		return err
	}
	page, next := pageOf(found, limit, clickhouse.Verdict.Cursor, func(v clickhouse.Verdict) clickhouse.Verdict { return v })
	return replyPage(c, "verdicts", page, next)
}

func (g *Gateway) summarizeVerdicts(c *call) error {
	query, err := c.auditQuery()
	if err == nil {
		err = g.catchUpBriefly(c)
	}
	if err != nil {
		return err
	}
	summary, err := g.Tables.Summarize(c.r.Context(), query, time.Now())
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, summary)
}

// A streamLag counts the records that wait at each stage. Only the first is the tenant's own: the others are shared.
type streamLag struct {
	Stream    string `json:"stream"`
	Admission int64  `json:"admission"`
	Decision  int64  `json:"decision"`
	Tables    int64  `json:"tables"`
}

func (g *Gateway) lag(c *call) error {
	produced := []string{events.Actions.Name, events.Messages.Name, events.Delegations.Name, events.Blocks.Name}
	var lags []streamLag
	var failure error
	behind := func(job, topic string) int64 {
		records, err := g.Trail.Log.Behind(c.ctx, job, topic)
		failure = errors.Join(failure, err)
		return records
	}
	for _, chain := range stream.Chains {
		name := chain.Name
		lag := streamLag{Stream: name, Decision: behind(stream.DecideJob(name), events.Stream[any, any]{Name: name}.WorkTopic()), Tables: behind(clickhouse.Job(name), chain.Topic)}
		if slices.Contains(produced, name) {
			lag.Admission = behind(stream.ForwardJob(name), events.InTopic(c.tenant, name))
		}
		if failure != nil {
			return failure
		}
		lags = append(lags, lag)
	}
	return c.reply(http.StatusOK, map[string]any{"streams": lags})
}
