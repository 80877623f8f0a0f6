package e2e

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/gateway"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
)

// idleURL is that of a server that answers everything with an empty 200.
func idleURL(t *testing.T) string {
	idle := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(idle.Close)
	return idle.URL
}

// oneOfEach gives the default tenant one of each thing, and returns their ids by the path that has them.
func oneOfEach(s *server) map[string]string {
	create := func(plural, body string) string { return s.call("POST /v1/"+plural, body).want(201).field("id") }
	task, url := s.call("POST /v1/tasks", object("command", needsApproval)).want(201), idleURL(s.t)
	ids := map[string]string{
		"tenants": create("tenants", `{"id":"third"}`), "plans": create("plans", `{"id":"p"}`), "keys": create("keys", `{}`),
		"judges": create("judges", object("id", "our-judge", "url", url, "model", "m")), "pipelines": create("pipelines", `{"name":"p"}`),
		"workspaces": create("workspaces", `{"name":"w","scopeManifest":{"agents":[{"name":"a","role":"expert"}]}}`),
		"channels":   create("channels", `{"name":"c"}`), "freezes": create("freezes", `{"agent":"nobody"}`),
		"sources":    create("sources", `{"topic":"our-topic","fields":{"command":"c"}}`),
		"exceptions": create("exceptions", `{"rule":"git-clean","reason":"r"}`), "monitors": create("monitors", `{"rule":"git-clean"}`),
		"packs":    response{text: s.run("", "packs", "create", "--json", "--file", "testdata/acme.yaml").stdout}.field("id"),
		"webhooks": create("webhooks", object("url", url, "events", []string{"scope.violation"})), "audit": s.evaluate("a", "ls").field("audit_id"),
		"tasks": task.field("taskId"), "approvals": task.field("approval_id"),
		"evaluate": s.call("POST /v1/evaluate", `{"command":"ls","gate2Mode":"self"}`).want(200).field("audit_id"),
		"agents":   create("agents", object("name", "our-agent", "url", url)), "guardrails": create("guardrails", `{"id":"our-guardrail","type":"pii"}`),
		"trusts":      create("trusts", object("key", ca2atest.Public("root"))),
		"revocations": create("revocations", object("revokedDigest", "sha256:"+strings.Repeat("0", 64))), "authors": s.author("our-author").field("id"),
	}
	hop := ca2atest.Message(ca2a.Request{Chain: ca2atest.Chain("c", "root", "a"), Capability: "read", RecordID: "r"}, "a", s.handshake(""))
	ids["delegations"] = s.call("POST /v1/delegations", string(hop)).want(200, "allowed=true").field("audit_id")
	// A fork, so that the block has a proof.
	s.receive(signBlock(s.t, "our-author", `1`))
	ids["blocks"] = s.receive(signBlock(s.t, "our-author", `2`), "equivocator=true").field("block_hash")
	return ids
}

func TestEveryRouteChecksItsCaller(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "--allow-network", "127.0.0.0/8", "--embed-cpu", "0")
	ids := oneOfEach(s)
	stranger := s.call("POST /v1/tenants", `{"id":"stranger"}`).want(201).field("connection.apiKey")
	const before = "SELECT (SELECT count() FROM policy_changes WHERE tenant = 'default' AND kind != 'key'), (SELECT count() FROM tasks WHERE tenant = 'default')"
	unchanged := s.sql(before)
	// No answer to another tenant may hold these.
	private := []string{"our-judge", "our-agent", "our-guardrail", "our-author", ca2atest.Public("root")}
	for plural, id := range ids {
		if plural != "tenants" && plural != "plans" {
			private = append(private, id)
		}
	}

	for _, route := range new(gateway.Gateway).Routes() {
		if route.Pattern == "POST /v1/sessions" {
			// A ticket stands in for the key, and nothing else does.
			s.as("", route.Pattern, "{}").want(401)
			s.call(route.Pattern, object("ticket", s.APIKey)).want(401)
			token := s.as("", route.Pattern, object("ticket", s.as(stranger, "POST /v1/tickets", "").want(201).field("ticket"))).want(201, "tenant=stranger").field("token")
			s.as(token, "GET /v1/usage", "").want(200)
			s.as(token, "GET /v1/usage", "", client.TenantHeader, "default").want(403)
			continue
		}
		if route.Permissions == nil {
			s.as("", route.Pattern, "").want(200)
			continue
		}
		plural := strings.Split(route.Pattern+"/metrics", "/")[2]
		request := strings.NewReplacer("{id}", ids[plural], "{name}", "a", "{hash}", ids["blocks"], "{ancestor}", ids["blocks"]).Replace(route.Pattern)
		if plural == "timeline" {
			request += "?agent=a"
		}
		const body = `{"command":"ls","status":"completed","allowed":true,"query":"SELECT 1"}`
		s.as("", request, body).want(401)
		others := slices.DeleteFunc(slices.Clone(control.Permissions), func(p string) bool { return p == control.Admin || slices.Contains(route.Permissions, p) })
		s.as(s.key("permissions", others), request, body).want(403, "error~lacks")
		s.as(stranger, request, body, client.TenantHeader, "default").want(403)

		strict := slices.Contains([]string{"rotate", "redeliver", "allow", "backtest", "plan"}, request[strings.LastIndex(request, "/")+1:])
		foreign := s.as(stranger, request, map[bool]string{true: "", false: body}[strict])
		switch {
		case plural == "tenants" || plural == "plans" || plural == "rebuild" || plural == "metrics" || plural == "status":
			foreign.want(403)
		case strings.Contains(route.Pattern, "{id}") || strings.Contains(route.Pattern, "{hash}"):
			if ids[plural] == "" {
				t.Fatalf("the test has no %s to try %s on", plural, route.Pattern)
			}
			foreign.want(404)
		case foreign.status >= 500, slices.ContainsFunc(private, func(id string) bool { return strings.Contains(foreign.text, id) }):
			t.Errorf("%s gave another tenant %d: %s", request, foreign.status, foreign.text)
		}
	}
	s.wantSQL(before, unchanged)
}
