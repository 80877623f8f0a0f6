package gateway

import (
	"cmp"
	"net/http"

	"example.com/sluice/events"
	"example.com/sluice/internal/gateway/console"
	"example.com/sluice/processors/control"
)

// consoleRoutes are those that the console needs beside the rest. They are as public as any other.
func (g *Gateway) consoleRoutes() []Route {
	tickets := &tickets{Gateway: g}
	return []Route{
		route("POST /v1/tickets", tickets.issue, control.Read, control.Approve),
		route("POST /v1/sessions", tickets.redeem),
		route("GET /v1/verdicts", audited(g.listVerdicts), control.Read),
		route("GET /v1/verdicts/summary", audited(g.summarizeVerdicts), control.Read),
		route("GET /v1/lag", g.lag, control.Read),
		route("GET /v1/policy", exportPolicy, control.Read),
		route("POST /v1/policy/plan", planPolicy, control.Read),
	}
}

func (g *Gateway) mountConsole(mux *http.ServeMux) {
	mux.Handle("GET /{$}", http.RedirectHandler(console.Path, http.StatusFound))
	mux.HandleFunc("GET "+console.Path+"{file...}", func(w http.ResponseWriter, r *http.Request) {
		if !console.Serve(w, r, cmp.Or(r.PathValue("file"), "index.html")) {
			g.refuse(w, r, events.Reject(events.CodeNotFound, "the console has no such file"))
		}
	})
}
