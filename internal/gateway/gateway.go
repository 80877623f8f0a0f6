// Package gateway is Sluice's HTTP API, and the schema registry that it serves.
package gateway

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/cors"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/metrics"
	"example.com/sluice/internal/outbound"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
	"example.com/sluice/replay/trail"
	"example.com/sluice/schemas"
	"example.com/sluice/sinks/clickhouse"
	"example.com/sluice/sinks/search"
)

// AnswerTimeout is how long a caller waits for its verdict to be durable before it gets a 503.
const AnswerTimeout = 10 * time.Second

// A Gateway is what the handlers need of the rest of the node.
type Gateway struct {
	Logger      *slog.Logger
	Policies    *stream.Policies
	Admitter    *admit.Admitter
	Actions     *stream.Door[events.ActionInput, events.ActionVerdict]
	Messages    *stream.Door[events.MessageInput, events.MessageVerdict]
	Control     *stream.Door[events.PolicyChange, events.PolicyVerdict]
	Deliveries  *stream.Door[events.DeliveryInput, events.DeliveryVerdict]
	Calls       *stream.Door[events.CallInput, events.CallVerdict]
	Delegations *stream.Door[events.DelegationInput, events.DelegationVerdict]
	Blocks      *stream.Door[events.BlockInput, events.BlockVerdict]
	Trail       *trail.Trail
	Search      *search.Service
	// Tables is read for what is too old for the processors to hold.
	Tables *clickhouse.DB
	Node   Node
	// Outbound is the guard on addresses that are set through the API.
	Outbound outbound.Guard
	Proxy    *Proxy
	// Origins are those whose pages may call the API from a browser.
	Origins []string
	// Stopping ends long waits, so that they do not hold up a clean stop.
	Stopping context.Context
	Monitor  Monitor
	Metrics  metrics.Registry
	Load     Load

	logins logins
	counts sync.Map // tenant → taskCounts
	hops   hopCache
}

// Node is the part of the server that depends on where the log and ClickHouse run.
type Node interface {
	// Ready returns nil if verdicts can be given.
	Ready() error
	// Connection returns a tenant's addresses and logins, without an API key.
	Connection(tenant string) *client.Connection
	// Provision makes the topics and logins match the policy's tenants.
	Provision(ctx context.Context) error
	// Connect gives a tenant its topics and logins, if Provision left that until they were asked for.
	Connect(ctx context.Context, tenant string) error
	// Sync returns once all that a tenant had sent to a stream, or if that is empty to any, has a verdict, and if sql is set, its rows.
	Sync(ctx context.Context, tenant string, sql bool, stream string) error
	// Query runs read-only SQL on a tenant's rows, or on all if tenant is empty.
	Query(ctx context.Context, tenant, format, query string) (io.ReadCloser, error)
}

// A Route is a pattern of http.ServeMux, and the permissions of which it needs one. With none, it is public.
type Route struct {
	Pattern     string
	Permissions []string
	handle      func(*call) error
}

func route(pattern string, handle func(*call) error, permissions ...string) Route {
	return Route{pattern, permissions, handle}
}

// Routes lists the API.
func (g *Gateway) Routes() []Route {
	const evaluate, read, write, approve, admin = control.Evaluate, control.Read, control.Write, control.Approve, control.Admin
	routes := []Route{
		route("GET /healthz", func(c *call) error { return c.reply(http.StatusOK, status{"ok"}) }),
		route("GET /readyz", g.ready),
		route("GET /openapi.yaml", serveOpenAPI),

		route("POST /v1/evaluate", g.evaluate, evaluate),
		route("POST /v1/evaluate/{id}/judgement", g.selfJudge, evaluate),

		route("POST /v1/pipelines/{id}/tasks", g.submitTask, evaluate),
		route("GET /v1/pipelines/{id}/tasks", g.listTasks, read),
		route("POST /v1/tasks", g.submitTask, evaluate),
		route("GET /v1/tasks", g.listTasks, read),
		route("GET /v1/tasks/{id}", g.getTask, evaluate, read),
		route("POST /v1/tasks/{id}/report", g.reportTask, evaluate, write),
		route("POST /v1/tasks/{id}/abort", g.abortTask, evaluate, write),

		route("GET /v1/approvals", g.listApprovals, read, approve),
		route("GET /v1/approvals/{id}", g.getApproval, evaluate, read, approve),
		route("POST /v1/approvals/{id}/approve", g.decideApproval(events.StepApprove), approve),
		route("POST /v1/approvals/{id}/reject", g.decideApproval(events.StepReject), approve),

		route("POST /v1/workspaces/{id}/enforce", g.enforce, evaluate),
		route("POST /v1/workspaces/{id}/agents", g.addAgent, write),
		route("GET /v1/workspaces/{id}/agents", g.listAgents, read),
		route("GET /v1/workspaces/{id}/agents/{name}", g.getAgent, read),
		route("PATCH /v1/workspaces/{id}/agents/{name}", g.patchAgent, write),
		route("DELETE /v1/workspaces/{id}/agents/{name}", g.deleteAgent, write),

		route("POST /v1/channels/{id}/messages", g.sendMessage, evaluate),
		route("GET /v1/channels/{id}/messages", g.history, read),
		route("POST /v1/channels/{id}/rotate", g.rotateChannel, write),

		route("POST /v1/keys/{id}/rotate", g.rotateKey, admin),
		route("GET /v1/usage", g.usage, read),
		route("GET /v1/connection", g.connection, admin),
		route("POST /v1/sync", g.sync, read),

		route("POST /v1/webhooks/{id}/test", g.testWebhook, write),
		route("POST /v1/webhooks/{id}/rotate", g.rotateWebhook, write),
		route("GET /v1/webhooks/{id}/deliveries", g.listDeliveries, read),
		route("POST /v1/webhooks/{id}/redeliver", g.redeliver, write),

		route("POST /v1/sql", audited(g.sql), read),
		route("GET /v1/audit", audited(g.audit), read),
		route("GET /v1/audit/export", audited(g.exportAudit), read),
		route("GET /v1/audit/{id}/proof", audited(g.proveRecord), read),
		route("GET /v1/search/attacks", audited(g.search(true)), read),
		route("GET /v1/search/audit", audited(g.search(false)), read),
		route("GET /v1/checkpoints", g.checkpoints(false), read),
		route("POST /v1/checkpoints", g.checkpoints(true), read),
		route("GET /v1/checkpoints/{stream}/{partition}/consistency", g.proveGrowth, read),
	}
	routes = slices.Concat(routes, g.delegationRoutes(), g.blockRoutes(), g.forensicRoutes(), g.consoleRoutes(), g.hookRoutes(), g.monitorRoutes())
	for _, r := range slices.Concat(g.resources(), g.agentResources(), g.delegationResources(), g.blockResources()) {
		routes = append(routes, r.routes()...)
	}
	return routes
}

// Handler serves the API and, under /registry, the schema registry.
func (g *Gateway) Handler() http.Handler {
	mux := http.NewServeMux()
	allowed := map[string][]string{}
	for _, route := range g.Routes() {
		mux.HandleFunc(route.Pattern, g.serve(route))
		method, path, _ := strings.Cut(route.Pattern, " ")
		allowed[path] = append(allowed[path], method)
	}
	// The mux's own refusals are plain text.
	for path, methods := range allowed {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(methods, ", "))
			g.refuse(w, r, &client.APIError{Status: http.StatusMethodNotAllowed, Message: "use " + strings.Join(methods, " or ")})
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		g.refuse(w, r, events.Reject(events.CodeNotFound, "there is no such route"))
	})
	g.mountA2A(mux)
	g.mountConsole(mux)
	mux.Handle(RegistryPath+"/", http.StripPrefix(RegistryPath, g.registry()))
	if len(g.Origins) == 0 {
		return g.bounded(mux)
	}
	return cors.New(cors.Options{
		AllowedOrigins: g.Origins, AllowedMethods: []string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodDelete},
		AllowedHeaders: append([]string{"Authorization", "Idempotency-Key", client.TenantHeader}, requestHeaders...),
		ExposedHeaders: append([]string{auditHeader}, replyHeaders...),
	}).Handler(g.bounded(mux))
}

func serveOpenAPI(c *call) error {
	c.w.Header().Set("Content-Type", "application/yaml")
	_, _ = c.w.Write(schemas.OpenAPI) // a caller that has left needs no answer
	return nil
}

type status struct {
	Status string `json:"status"`
}

// Ready returns nil if callers should come to this node.
func (g *Gateway) Ready(ctx context.Context) error {
	if g.Load.Draining.Load() {
		return errors.New("the server is stopping")
	}
	err := g.Node.Ready()
	if err == nil {
		_, err = g.Policies.Fresh(ctx)
	}
	return err
}

func (g *Gateway) ready(c *call) error {
	if err := g.Ready(c.ctx); err != nil {
		return &client.APIError{Status: http.StatusServiceUnavailable, Message: "not ready", Reason: err.Error()}
	}
	return c.reply(http.StatusOK, status{"ready"})
}
