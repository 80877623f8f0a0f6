// Package gateway is Sluice's HTTP API, and the schema registry that it serves.
package gateway

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
)

// AnswerTimeout is how long a caller waits for its verdict to be durable before it gets a 503.
const AnswerTimeout = 10 * time.Second

// A Gateway is what the handlers need of the rest of the node.
type Gateway struct {
	Logger   *slog.Logger
	Policies *stream.Policies
	Admitter *admit.Admitter
	Actions  *stream.Door[events.ActionInput, events.ActionVerdict]
	Control  *stream.Door[events.PolicyChange, events.PolicyVerdict]
	Node     Node
}

// Node is the part of the server that depends on where the log and ClickHouse run.
type Node interface {
	// Ready returns nil if verdicts can be given.
	Ready() error
	// Connection returns a tenant's addresses and logins, without an API key.
	Connection(tenant string) *client.Connection
	// Provision makes the topics and logins match the policy's tenants.
	Provision(ctx context.Context) error
	// Sync returns once all that a tenant had sent has a verdict, and if sql is set, its rows.
	Sync(ctx context.Context, tenant string, sql bool) error
	// Query runs read-only SQL as a tenant.
	Query(ctx context.Context, tenant, format, query string) (io.ReadCloser, error)
}

// Public marks a Route that needs no key.
const Public = "public"

// A Route is a pattern of http.ServeMux, and the permission that it needs.
type Route struct {
	Pattern, Permission string
	handle              func(*call) error
}

// Routes lists the API.
func (g *Gateway) Routes() []Route {
	routes := []Route{
		{"GET /healthz", Public, func(c *call) error { return c.reply(http.StatusOK, status{"ok"}) }},
		{"GET /readyz", Public, g.ready},
		{"POST /v1/evaluate", control.Evaluate, g.evaluate},
		{"POST /v1/sync", control.Read, g.sync},
		{"POST /v1/sql", control.Read, g.sql},
		{"GET /v1/connection", control.Admin, func(c *call) error { return c.reply(http.StatusOK, g.Node.Connection(c.tenant())) }},
	}
	for _, r := range g.resources() {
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
	mux.Handle(RegistryPath+"/", http.StripPrefix(RegistryPath, g.registry()))
	return mux
}

// A call is one request, with its caller once that is known.
type call struct {
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context // ends at AnswerTimeout; what streams uses the request's own
	policy control.Policy
	key    *control.Entry
}

func (g *Gateway) serve(route Route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), AnswerTimeout)
		defer cancel()
		c := &call{w: w, r: r, ctx: ctx}
		var err error
		if route.Permission != Public {
			err = g.authorize(c, route.Permission)
		}
		if err == nil {
			err = route.handle(c)
		}
		if err != nil {
			g.refuse(w, r, err)
		}
	}
}

func (g *Gateway) authorize(c *call, permission string) (err error) {
	token := tokenOf(c.r)
	if token == "" {
		return &client.APIError{Status: http.StatusUnauthorized, Message: "send an API key as Authorization: Bearer KEY"}
	}
	if c.policy, err = g.Policies.Fresh(c.ctx); err != nil {
		return err
	}
	if c.key, err = c.policy.Authenticate(token, time.Now()); err != nil {
		return &client.APIError{Status: http.StatusUnauthorized, Message: err.Error()}
	}
	if !control.Permits(c.key.Key, permission) {
		return events.Reject(events.CodeForbidden, "the API key lacks the %s permission", permission)
	}
	return nil
}

// tokenOf also takes the key as a Basic password, which is all that some registry clients can send.
func tokenOf(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	_, password, _ := r.BasicAuth()
	return password
}

func (c *call) tenant() string { return c.key.Tenant }

func (c *call) stamp() events.Stamp {
	return events.Stamp{Tenant: c.key.Tenant, KeyID: c.key.ID, Time: stream.Now(), PolicyVersion: c.policy.Version}
}

func (c *call) body() ([]byte, error) {
	tooLarge := func() error {
		return events.Reject(events.CodeTooLarge, "the body is over the limit of %d bytes", events.MaxJSONBytes)
	}
	if c.r.ContentLength > events.MaxJSONBytes {
		return nil, tooLarge()
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, events.MaxJSONBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge()
	}
	if err != nil {
		return nil, events.Reject(events.CodeMalformed, "read the body: %v", err)
	}
	return body, nil
}

func (c *call) reply(status int, value any) error {
	return writeJSON(c.w, "application/json", status, value)
}

func writeJSON(w http.ResponseWriter, mediaType string, status int, value any) error {
	text, err := json.Marshal(value, events.LenientText)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(append(text, '\n')) // a caller that has left needs no answer
	return nil
}

type status struct {
	Status string `json:"status"`
}

func (g *Gateway) ready(c *call) error {
	err := g.Node.Ready()
	if err == nil {
		_, err = g.Policies.Fresh(c.ctx)
	}
	if err != nil {
		return &client.APIError{Status: http.StatusServiceUnavailable, Message: "not ready", Reason: err.Error()}
	}
	return c.reply(http.StatusOK, status{"ready"})
}
