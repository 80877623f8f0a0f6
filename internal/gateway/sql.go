package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/sinks/clickhouse"
)

// Headers and trailers of POST /v1/sql.
const (
	// BehindHeader is set if the tables had not caught up with the log in time.
	BehindHeader = "Sluice-Behind"
	// ErrorTrailer is set if the query failed after its first rows were sent.
	ErrorTrailer = "Sluice-Error"
)

// syncTimeout bounds the wait for a backlog.
const syncTimeout = 30 * time.Second

func (g *Gateway) sync(c *call) error {
	ctx, cancel := context.WithTimeout(c.r.Context(), syncTimeout)
	defer cancel()
	if err := g.Node.Sync(ctx, c.tenant, c.r.URL.Query().Get("sql") == "true", ""); err != nil {
		return err
	}
	return c.reply(http.StatusOK, status{"ok"})
}

// fromTables runs a read once a stream's tables, or all, hold all that was answered before the call.
func (g *Gateway) fromTables(c *call, stream string, read func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(c.r.Context(), syncTimeout)
	defer cancel()
	if err := g.Node.Sync(ctx, c.tenant, true, stream); err != nil {
		return err
	}
	return read(ctx)
}

func (g *Gateway) sql(c *call) error {
	var request struct {
		Query, Format string
		// NoWait skips the wait for the tables to hold all that was sent before the query.
		NoWait bool
	}
	if err := c.read(&request); err != nil {
		return err
	}
	if strings.TrimSpace(request.Query) == "" {
		return events.Reject(events.CodeInvalid, "query is required")
	}
	if !request.NoWait {
		ctx, cancel := context.WithTimeout(c.r.Context(), syncTimeout)
		err := g.Node.Sync(ctx, c.tenant, true, "")
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			c.w.Header().Set(BehindHeader, "true")
		} else if err != nil {
			return err
		}
	}
	visible := c.tenant
	if c.isOperator() && c.tenant == events.DefaultTenant {
		visible = ""
	}
	result, err := g.Node.Query(c.r.Context(), visible, cmp.Or(request.Format, "TabSeparated"), request.Query)
	if refusal, ok := errors.AsType[*clickhouse.QueryError](err); ok {
		return events.Reject(events.CodeInvalid, "%v", refusal)
	}
	if err != nil {
		return err
	}
	defer result.Close()
	c.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	c.w.Header().Set("X-Content-Type-Options", "nosniff")
	c.w.Header().Set("Trailer", ErrorTrailer)
	if _, err := io.Copy(c.w, result); err != nil {
		c.w.Header().Set(ErrorTrailer, err.Error())
	}
	return nil
}
