package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/testenv"
)

func TestEachTenantsSQLSeesItsOwnRows(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	acme := s.call("POST /v1/tenants", `{"id":"acme"}`).want(201)
	s.evaluate("ours", "ls").want(200)
	s.as(acme.field("connection.apiKey"), "POST /v1/evaluate", `{"agent":"theirs","command":"ls"}`).want(200)
	const agents = "SELECT arrayStringConcat(arraySort(groupArray(agent)), ' ') FROM evaluations"
	s.wantSQL(agents, "ours theirs")
	for key, want := range map[string]string{acme.field("connection.apiKey"): "theirs\n", s.key("permissions", []string{"read"}): "ours\n"} {
		if got := s.as(key, "POST /v1/sql", object("query", strings.Replace(agents, "FROM ", "FROM sluice.", 1))).want(200).text; got != want {
			t.Errorf("saw %q, want %q", got, want)
		}
	}
	request, err := http.NewRequestWithContext(testenv.Context(t), http.MethodPost, acme.field("connection.clickhouse.http"), strings.NewReader(agents))
	testenv.Must(t, err)
	request.SetBasicAuth(acme.field("connection.clickhouse.username"), acme.field("connection.clickhouse.password"))
	if got := send(t, http.DefaultClient, request); got.text != "theirs\n" {
		t.Errorf("the tenant's own login saw %q", got.text)
	}
	s.run("", "--tenant", "acme", "sql", agents).want(t, 0, "theirs\n")

	// Plans limit what a tenant has.
	s.run("", "plans", "create", "--id", "small", "--max-pipelines", "1", "--max-tasks-per-month", "6", "--no-gate2", "--no-audit").want(t, 0)
	s.run("", "tenants", "update", "acme", "--plan", "small").want(t, 0)
	as := func(request, body string) response { return s.as(acme.field("connection.apiKey"), request, body) }
	as("POST /v1/pipelines", `{"name":"a","firewallConfig":{"gate2Enabled":true}}`).want(403, "error~Gate 2")
	as("POST /v1/pipelines", `{"name":"a"}`).want(201)
	as("POST /v1/pipelines", `{"name":"b"}`).want(403, "error~plan small allows 1")
	as("POST /v1/evaluate", `{"command":"ls","groundRules":"r"}`).want(200, "verdict=review", "gate2.reason~does not include Gate 2")
	as("POST /v1/sql", object("query", agents)).want(403)
	for i := range 6 {
		as("POST /v1/tasks", object("command", "ls", "agent", fmt.Sprint(i))).want(201)
	}
	as("POST /v1/tasks", `{"command":"ls"}`).want(429, "error~6 tasks a month")
	as("GET /v1/usage", "").want(200, "plan=small", "usage.tasks=6", "limits.maxChannels=null", "limits.features.webhooks=true")
	s.call("GET /v1/usage", "").want(200, "plan=default", "usage.tasks=0")
	s.call("DELETE /v1/plans/small", "").want(409)

	// Failed logins are recorded and throttled, and lock nobody out.
	failures := 0
	for ; s.as("a2a_wrong", "GET /v1/usage", "").status == 401; failures++ {
	}
	if throttled := s.as("a2a_wrong", "GET /v1/usage", ""); failures < 100 || throttled.status == 429 && throttled.header.Get("Retry-After") == "" {
		t.Errorf("throttled after %d failures, with %v", failures, throttled.header)
	}
	s.call("GET /v1/usage", "").want(200)
	s.wantSQL("SELECT count() >= 100, any(address), any(route) FROM failed_logins", "1\t127.0.0.1\tGET /v1/usage")
	s.wantValidOCSF()
}

func TestKeysRotateWithAnOverlap(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), withoutSQL...)
	created := s.call("POST /v1/keys", `{}`).want(201)
	rotate := func(body string) string {
		return s.call("POST /v1/keys/"+created.field("id")+"/rotate", body).want(200, "id="+created.field("id")).field("key")
	}
	wantStatuses := func(want string, keys ...string) {
		t.Helper()
		var got []int
		for _, key := range keys {
			got = append(got, s.as(key, "POST /v1/evaluate", `{"command":"ls"}`).status)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
	first, second := created.field("key"), rotate("")
	wantStatuses("[200 200]", first, second)
	third := rotate(`{"overlapSeconds":0}`)
	wantStatuses("[401 401 200]", first, second, third)
	s.call("PATCH /v1/keys/"+created.field("id"), `{"expiresAt":"2020-01-01T00:00:00Z"}`).want(200)
	wantStatuses("[401]", third)
}

func TestTLSAndCORS(t *testing.T) {
	t.Parallel()
	// httptest has a certificate for 127.0.0.1.
	source := httptest.NewTLSServer(nil)
	source.Close()
	pair := source.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	testenv.Must(t, err)
	both := filepath.Join(t.TempDir(), "tls.pem")
	testenv.Must(t, os.WriteFile(both, slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), 0o600))
	s := serve(t, t.TempDir(), append(withoutSQL, "--tls-cert", both, "--tls-key", both, "--cors-origin", "https://app.example")...)
	if s.run("", "eval", "ls").want(t, 0); !strings.HasPrefix(s.URL, "https://") {
		t.Errorf("the URL is %s", s.URL)
	}
	for origin, want := range map[string]string{"https://app.example": "https://app.example", "https://evil.example": ""} {
		request, err := http.NewRequestWithContext(testenv.Context(t), http.MethodOptions, s.URL+"/v1/evaluate", nil)
		testenv.Must(t, err)
		request.Header = http.Header{"Origin": {origin}, "Access-Control-Request-Method": {"POST"}, "Access-Control-Request-Headers": {"authorization"}}
		if got := send(t, s.Client().HTTP, request).header.Get("Access-Control-Allow-Origin"); got != want {
			t.Errorf("%s was allowed as %q", origin, got)
		}
	}
}

func TestAgentFlags(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), append(withoutSQL, "--allow-network", "127.0.0.0/8")...)
	agents := func(line string) response {
		t.Helper()
		return response{t: t, text: s.run("", strings.Fields("agents "+line+" --json")...).want(t, 0).stdout}
	}
	s.call("POST /v1/authors", `{"name":"org","held":true}`).want(201)
	agents("create --name a --url "+idleURL(t)).want(0, "delegation=null", "lace=null")
	agents("update a --delegation-required --delegation-allow read,write --delegation-require-attestation any --delegation-allow-unread").
		want(0, "delegation.required=true", "delegation.allow.1=write", "delegation.requireAttestation=any", "delegation.allowUnread=true", "lace=null")
	agents("update a --no-delegation-required --lace-required --lace-shut-out --lace-author org --lace-wrap-requests").
		want(0, "delegation.required=false", "delegation.allow.#=2", "lace.required=true", "lace.shutOut=true", "lace.author=org", "lace.wrapRequests=true")
	agents("update a --unset lace --delegation-own-channel --delegation-require-attestation none").want(0, "lace=null", "delegation.ownChannel=true", "delegation.allow.#=2")
	s.run("", "agents", "update", "a", "--unset", "delegation", "--delegation-required").want(t, 3, "--unset")
	agents("update a --unset delegation").want(0, "delegation=null")
}

func TestPolicyFile(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), withoutSQL...)
	const file = `
pipelines:
  - name: prod
    firewallConfig:
      denylistPatterns: ['deploy\s+prod', 'true']
channels:
  - {name: bus, members: [a]}
exceptions:
  - {rule: git-clean, reason: "scratch: clones", expiresAt: 2099-01-01T00:00:00Z}
plans:
  - {id: small, maxChannels: 0, features: {webhooks: false}}
keys:
  - {name: agent, pipeline: prod}
`
	s.run(file, "policy", "apply", "-").want(t, 2, `create pipeline "prod"`, `+    - deploy\s+prod`, "give --yes")
	s.call("GET /v1/pipelines", "").want(200, "pipelines=[]")
	s.run(file, "policy", "apply", "--yes", "-").want(t, 0, "applied 5 changes", "a2a_", "whsec_")
	s.run("\uFEFF"+strings.ReplaceAll(file, "\n", "\r\n"), "policy", "apply", "--dry-run", "-").want(t, 0, "no changes")

	exported := s.run("", "policy", "export").want(t, 0, "webhooks: false", "maxChannels: 0").stdout
	if strings.Contains(exported, "whsec_") || strings.Contains(exported, "client.json") {
		t.Errorf("exported %s", exported)
	}
	other := serve(t, t.TempDir(), withoutSQL...)
	other.run(exported, "policy", "apply", "--yes", "-").want(t, 0)
	if copied := other.run("", "policy", "export").stdout; copied != exported {
		t.Errorf("exported\n%s\nand the copy is\n%s", exported, copied)
	}

	s.run("pipelines: [{name: prod}]\nchannels: []", "policy", "apply", "--yes", "-").want(t, 0, `-    - deploy\s+prod`, `delete channel "bus"`, "applied 2 changes")
	s.call("POST /v1/evaluate", `{"command":"deploy prod","pipeline":"prod"}`).want(200, "verdict=allow")
	s.call("GET /v1/exceptions", "").want(200, "exceptions.#=1")
	s.run("pipelines:\n  - name: a\n  - name: b\n    firewalConfig: {}\n", "policy", "apply", "--yes", "-").want(t, 3, `line 3: pipeline: unknown field "firewalConfig"`)
	s.run("pipline: []", "policy", "apply", "--yes", "-").want(t, 3, `"pipline"`)
}
