package gateway

import (
	"context"
	"net/http"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/metrics"
	"example.com/sluice/processors/control"
)

// A Monitor watches the whole node.
type Monitor interface {
	Status(ctx context.Context) *client.Status
	// Scrape returns all metrics, in Prometheus's text format.
	Scrape(ctx context.Context) []byte
}

func (g *Gateway) monitorRoutes() []Route {
	// The figures cover all tenants.
	forOperator := func(handle func(*call) error) func(*call) error {
		return func(c *call) error {
			if c.key.Tenant != events.DefaultTenant {
				return events.Reject(events.CodeForbidden, "only the %s tenant's keys can watch the server", events.DefaultTenant)
			}
			return handle(c)
		}
	}
	return []Route{
		route("GET /v1/status", forOperator(func(c *call) error { return c.reply(http.StatusOK, g.Monitor.Status(c.ctx)) }), control.Metrics),
		route("GET /metrics", forOperator(func(c *call) error {
			c.w.Header().Set("Content-Type", metrics.ContentType)
			_, _ = c.w.Write(g.Monitor.Scrape(c.ctx)) // a caller that has left needs no answer
			return nil
		}), control.Metrics),
	}
}
