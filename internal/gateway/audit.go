package gateway

import (
	"bufio"
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/sinks/clickhouse"
	"example.com/sluice/sinks/export"
)

// audited wraps the routes that a plan can leave out.
func audited(handle func(*call) error) func(*call) error {
	return func(c *call) error {
		if id, plan := c.policy.Plan(c.tenant); !control.On(plan.Features.OcsfAudit) {
			return events.Reject(events.CodeForbidden, "plan %s does not include the audit trail", id)
		}
		return handle(c)
	}
}

// auditQuery takes every parameter but the route's own for a filter, so that a misspelt one can't widen the answer.
func (c *call) auditQuery(own ...string) (clickhouse.AuditQuery, error) {
	q := clickhouse.AuditQuery{Tenant: c.tenant, Filters: map[string]string{}}
	for name, values := range c.r.URL.Query() {
		switch value := values[0]; {
		case len(values) > 1:
			return q, events.Reject(events.CodeInvalid, "%.64q is given twice", name)
		case value == "" || slices.Contains(own, name):
		case name == "type":
			q.Type = value
		case name == "q":
			q.Words = value
		case name == "from" || name == "to":
			at, err := events.ParseTime(value)
			if err != nil {
				return q, events.Reject(events.CodeInvalid, "%s: %v", name, err)
			}
			*map[string]**time.Time{"from": &q.From, "to": &q.To}[name] = &at
		default:
			q.Filters[name] = value
		}
	}
	return q, nil
}

func (g *Gateway) audit(c *call) error {
	limit, cursor, err := c.page()
	if err != nil {
		return err
	}
	query, err := c.auditQuery("limit", "cursor")
	if err != nil {
		return err
	}
	const maxPageBytes = 8 << 20
	page, last, next, size := []jsontext.Value{}, "", "", 0
	err = g.fromTables(c, "", func(ctx context.Context) error {
		return g.Tables.AuditPage(ctx, query, cursor, limit+1, func(row *clickhouse.Row) error {
			if len(page) == limit || size > maxPageBytes {
				next = last
				return nil
			}
			object, err := export.Object(nil, row)
			page, last, size = append(page, object), row.Cursor(), size+len(object)
			return err
		})
	})
	if err != nil {
		return err
	}
	return replyPage(c, "events", page, next)
}

func (g *Gateway) exportAudit(c *call) error {
	name := strings.ToLower(cmp.Or(c.r.URL.Query().Get("format"), "ndjson"))
	format, ok := export.Formats[name]
	if !ok {
		return events.Reject(events.CodeInvalid, "format must be csv, json, ndjson or ocsf")
	}
	query, err := c.auditQuery("format")
	if err != nil {
		return err
	}
	if err := g.fromTables(c, "", func(context.Context) error { return nil }); err != nil {
		return err
	}
	out := bufio.NewWriterSize(c.w, 64<<10)
	writer, begun := format.New(out), false
	err = g.Tables.Export(c.r.Context(), query, name == "ocsf", func(names []string) error {
		begun = true
		c.w.Header().Set("Content-Type", format.MediaType)
		c.w.Header().Set("X-Content-Type-Options", "nosniff")
		c.w.Header().Set("Content-Disposition", `attachment; filename="sluice-audit.`+format.Extension+`"`)
		return writer.Begin(names)
	}, writer.Row)
	if err == nil {
		err = cmp.Or(writer.End(), out.Flush())
	}
	if err != nil && begun {
		g.Logger.Warn("an export was cut short", "error", err)
		panic(http.ErrAbortHandler) // breaks the connection, so that no client takes a part for the whole
	}
	return err
}
