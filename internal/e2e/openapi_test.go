package e2e

import (
	"crypto/ecdh"
	"crypto/rand"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"example.com/sluice/internal/gateway"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
	"example.com/sluice/schemas"
)

// A description is the OpenAPI file, or an object in it.
type description map[string]any

func readOpenAPI(t *testing.T) description {
	var file map[string]any
	testenv.Must(t, yaml.Unmarshal(schemas.OpenAPI, &file))
	return file
}

// at returns the object at a path, or nil.
func (d description) at(path ...string) description {
	for _, name := range path {
		d, _ = d[name].(map[string]any)
	}
	return d
}

// routes maps each operation's pattern to the permissions of which it needs one.
func (d description) routes() map[string][]string {
	routes := map[string][]string{}
	for path := range d.at("paths") {
		for method := range d.at("paths", path) {
			if method == "parameters" {
				continue
			}
			var permissions []string
			for _, way := range d.at("paths", path, method)["security"].([]any) {
				key, needed := way.(map[string]any)["key"].([]any)
				if !needed {
					break
				}
				permissions = append(permissions, key[0].(string))
			}
			routes[strings.ToUpper(method)+" "+path] = permissions
		}
	}
	return routes
}

func TestOpenAPIHasEveryRoute(t *testing.T) {
	t.Parallel()
	served := map[string][]string{}
	for _, route := range new(gateway.Gateway).Routes() {
		served[route.Pattern] = route.Permissions
	}
	// The registry has a mux of its own, and a mux can't list its patterns.
	source, err := os.ReadFile("../gateway/registry.go")
	testenv.Must(t, err)
	for _, found := range regexp.MustCompile(`"([A-Z]+ )(/\S*)":`).FindAllStringSubmatch(string(source), -1) {
		served[found[1]+gateway.RegistryPath+found[2]] = nil
	}
	if diff := cmp.Diff(served, readOpenAPI(t).routes()); diff != "" {
		t.Errorf("routes and permissions (-served +described):\n%s", diff)
	}
}

// In YAML's flow style, a comma in an unquoted text ends it, and makes the rest a key without a value.
func TestOpenAPIHasNoCutTextOrDanglingName(t *testing.T) {
	t.Parallel()
	file, operations := readOpenAPI(t), map[any]bool{}
	var walk func(place string, value any)
	walk = func(place string, value any) {
		switch value := value.(type) {
		case nil:
			t.Errorf("%s has no value", place)
		case []any:
			for _, item := range value {
				walk(place, item)
			}
		case map[string]any:
			if ref, ok := value["$ref"].(string); ok && file.at(strings.Split(ref, "/")[1:]...) == nil {
				t.Errorf("%s refers to %s, which is missing", place, ref)
			}
			if id := value["operationId"]; id != nil && operations[id] {
				t.Errorf("two operations are named %s", id)
			}
			operations[value["operationId"]] = true
			for name, child := range value {
				walk(place+" "+name, child)
			}
		}
	}
	walk("", map[string]any(file))
}

// forbidUndescribed makes a field that the file leaves out an error. The file itself leaves room for new ones.
func forbidUndescribed(value any, isSchema bool) {
	node, _ := value.(map[string]any)
	for name, child := range node {
		if properties, ok := child.(map[string]any); ok && name == "properties" {
			for _, property := range properties {
				forbidUndescribed(property, true)
			}
		} else {
			forbidUndescribed(child, name == "schema" || name == "items")
		}
	}
	if isSchema && (node["$ref"] != nil || node["properties"] != nil || node["oneOf"] != nil) {
		node["unevaluatedProperties"] = false
	}
}

// A describedAPI checks each request and answer against the OpenAPI file.
type describedAPI struct {
	*server
	file     description
	compiler *jsonschema.Compiler
	mux      *http.ServeMux
	untried  map[string][]string
}

const openAPIURL = "urn:sluice:openapi"

func describe(s *server) *describedAPI {
	file := readOpenAPI(s.t)
	forbidUndescribed(map[string]any(file), false)
	api := &describedAPI{s, file, jsonschema.NewCompiler(), http.NewServeMux(), file.routes()}
	api.compiler.AssertFormat()
	testenv.Must(s.t, api.compiler.AddResource(openAPIURL, map[string]any(file)))
	for pattern := range api.untried {
		api.mux.Handle(pattern, http.NotFoundHandler())
	}
	return api
}

// try makes a request that must get a status. The body of one that succeeds must be as described too.
func (a *describedAPI) try(status int, request, body string) response {
	a.t.Helper()
	got := a.call(request, body).want(status)
	method, target, _ := strings.Cut(request, " ")
	_, pattern := a.mux.Handler(httptest.NewRequestWithContext(a.t.Context(), method, target, nil))
	_, path, _ := strings.Cut(pattern, " ")
	operation, answer := []string{"paths", path, strings.ToLower(method)}, "default"
	// A refusal counts as a try only where the file lists it, for a route that never succeeds.
	if status < http.StatusBadRequest || a.file.at(operation...).at("responses", strconv.Itoa(status)) != nil {
		delete(a.untried, pattern)
		answer = strconv.Itoa(status)
		for mediaType := range a.file.at(operation...).at("requestBody", "content") {
			a.validate(request, body, append(operation, "requestBody", "content", mediaType, "schema"))
		}
	}
	place := slices.Concat(operation, []string{"responses", answer})
	if ref, ok := a.file.at(place...)["$ref"].(string); ok {
		place = strings.Split(ref, "/")[1:]
	}
	mediaType, _, _ := mime.ParseMediaType(got.header.Get("Content-Type"))
	if place = append(place, "content", mediaType, "schema"); a.file.at(place...) == nil {
		a.t.Errorf("%s: %d as %s is not described", request, status, mediaType)
	} else if mediaType == "application/json" || strings.HasSuffix(mediaType, "+json") {
		a.validate(request, got.text, place)
	}
	return got
}

func (a *describedAPI) validate(request, text string, place []string) {
	a.t.Helper()
	location := openAPIURL + "#"
	for _, name := range place {
		location += "/" + url.PathEscape(strings.ReplaceAll(name, "/", "~1"))
	}
	schema, err := a.compiler.Compile(location)
	testenv.Must(a.t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		a.t.Errorf("%s: %v\nin %.2000s", request, err, text)
	}
}

func TestOpenAPIDescribesEveryAnswer(t *testing.T) {
	t.Parallel()
	receiver := idleURL(t)
	api := describe(serve(t, t.TempDir(), "--allow-network", "127.0.0.0/8", "--embed-cpu", "0"))
	get := func(path string) response { t.Helper(); return api.try(200, "GET "+path, "") }
	post := func(path, body string) response { t.Helper(); return api.try(200, "POST "+path, body) }
	create := func(path, body string) response { t.Helper(); return api.try(201, "POST "+path, body) }

	pack, err := os.ReadFile("testdata/acme.yaml")
	testenv.Must(t, err)
	paths := map[string]string{}
	for plural, body := range map[string]string{
		"tenants": `{"id":"other"}`, "plans": `{"id":"p","maxChannels":1}`, "keys": `{"permissions":["read"]}`,
		"judges":     object("id", "j", "url", receiver, "model", "m", "apiKey", "k"),
		"webhooks":   object("name", "w", "url", receiver, "events", []string{"evaluation.blocked"}),
		"pipelines":  `{"name":"p","firewallConfig":{"denylistPatterns":["forbidden"]}}`,
		"workspaces": `{"name":"w"}`, "channels": `{"name":"c","members":["a"]}`, "packs": object("id", "acme", "source", string(pack)),
		"exceptions": `{"rule":"git-clean","reason":"r","agent":"nobody"}`, "monitors": `{"rule":"git-clean","agent":"nobody"}`, "freezes": `{"agent":"nobody"}`,
		"sources":    `{"topic":"theirs","fields":{"command":"c"},"only":["type=call"]}`,
		"agents":     object("name", "helper", "url", receiver, "upstreamToken", "t", "guardrails", []string{"pii-filter:monitor"}),
		"guardrails": `{"id":"g","type":"pii","entities":["card"],"action":"mask"}`, "trusts": object("key", ca2atest.Public("root")),
	} {
		paths[plural] = "/v1/" + plural + "/" + create("/v1/"+plural, body).field("id")
		get("/v1/" + plural + "?limit=1")
		get(paths[plural])
		api.try(200, "PATCH "+paths[plural], "{}")
	}
	for _, plural := range []string{"keys", "webhooks"} {
		post(paths[plural]+"/rotate", `{"overlapSeconds":1}`)
	}

	post("/v1/evaluate", `{"command":"ls","agent":"a","eventId":"e","context":{"why":"look"}}`)
	blocked := post("/v1/evaluate", `{"command":"rm -rf /","agent":"b"}`).want(200, "verdict=block").field("audit_id")
	post("/v1/evaluate/"+post("/v1/evaluate", `{"command":"ls","gate2Mode":"self"}`).field("audit_id")+"/judgement", `{"allowed":true}`)
	for _, decision := range []string{"approve", "reject"} {
		asker := api.key("agent", decision)
		approval := "/v1/approvals/" + api.as(asker, "POST /v1/evaluate", object("command", needsApproval)).want(200).field("approval_id")
		get("/v1/approvals")
		get(approval)
		post(approval+"/"+decision, `{"reason":"r"}`)
	}
	task := "/v1/tasks/" + create("/v1/tasks", `{"command":"ls"}`).field("taskId")
	post(task+"/report", `{"status":"completed","exitCode":0,"output":"done"}`)
	post("/v1/tasks/"+create(paths["pipelines"]+"/tasks", object("command", needsApproval)).field("taskId")+"/abort", `{"reason":"r"}`)

	agents := paths["workspaces"] + "/agents"
	create(agents, `{"name":"a","role":"expert","scope":["ls"]}`)
	api.try(200, "PATCH "+agents+"/a", `{"role":"architect"}`)
	post(paths["workspaces"]+"/enforce", `{"command":"ls","agent":"a"}`)
	post(paths["workspaces"]+"/enforce", `{"command":"ls","agent":"stranger"}`)

	secret := post(paths["channels"]+"/rotate", `{"member":"a"}`).field("memberSecrets.a")
	const payload = `{"from":"a","content":"hello","n":1}`
	create(paths["channels"]+"/messages", envelope(secret, payload))
	api.try(401, "POST "+paths["channels"]+"/messages", envelope("wrong", payload))

	post(paths["webhooks"]+"/test", "")
	post(paths["webhooks"]+"/redeliver", "{}")
	api.try(200, "PATCH "+paths["agents"], `{"delegation":{"allow":["read"]},"lace":{"required":true}}`)
	tryDelegationRoutes(api)
	tryBlockRoutes(api)
	tryHookRoutes(api)
	post("/v1/sync?sql=true", "")
	post("/v1/backtest", `{"policy":"pipelines: []\npacks: []\nexceptions: []\nkeys: [{name: k}]","examples":1}`)
	post("/v1/rebuild", "")
	post("/v1/policy/plan", `{"policy":"pipelines: [{name: q}]"}`)
	create("/v1/sessions", object("ticket", create("/v1/tickets", "").field("ticket")))
	post("/v1/sql", `{"query":"SELECT 1"}`)
	checkpoint := post("/v1/checkpoints", "")

	subject := "/registry/subjects/sluice.in.default.actions-value"
	registered := get(subject + "/versions/latest")
	post(subject, object("schema", registered.field("schema")))
	post(subject+"/versions", object("schema", registered.field("schema")))

	for _, path := range []string{
		"/healthz", "/readyz", "/openapi.yaml", "/metrics", "/v1/status", "/v1/usage", "/v1/connection", task, "/v1/tasks", paths["pipelines"] + "/tasks",
		agents, agents + "/a", paths["channels"] + "/messages", paths["webhooks"] + "/deliveries",
		"/v1/audit?limit=2", "/v1/audit?type=policy_changes", "/v1/audit/export", "/v1/audit/export?format=json", "/v1/audit/export?format=csv",
		"/v1/search/audit?q=ls", "/v1/search/attacks?q=rm", "/v1/audit/" + blocked + "/proof", "/v1/checkpoints",
		fmt.Sprintf("/v1/checkpoints/%s/%s/consistency?from=1", checkpoint.field("checkpoints.0.stream"), checkpoint.field("checkpoints.0.partition")),
		"/v1/audit?type=calls&outcome=masked", "/v1/audit?type=delegations&capability=read", "/v1/audit?type=blocks&status=added",
		"/v1/timeline?agent=b&limit=1", "/v1/timeline?agent=hooked", "/v1/timeline/moment?agent=b", "/v1/verdicts", "/v1/verdicts/summary", "/v1/lag", "/v1/policy",
		"/registry/subjects", subject + "/versions", subject + "/versions/1/schema", "/registry/schemas/types", "/registry/config",
		"/registry/schemas/ids/" + registered.field("id"), "/registry/schemas/guids/" + registered.field("guid"),
	} {
		get(path)
	}
	api.try(400, "POST /v1/evaluate", "{}")
	api.try(404, "GET /v1/tasks/none", "")
	api.try(404, "GET /registry/schemas/ids/0", "")

	api.try(200, "DELETE "+agents+"/a", "")
	for _, path := range paths {
		api.try(200, "DELETE "+path, "")
	}
	if len(api.untried) > 0 {
		t.Errorf("the test has no call of %q", slices.Sorted(maps.Keys(api.untried)))
	}
}

// tryDelegationRoutes needs a trust in the key named root.
func tryDelegationRoutes(api *describedAPI) {
	chain := ca2atest.Chain("c", "root", "a", "b")
	offer := ca2atest.Must(ca2a.ParseOffer([]byte(api.try(200, "GET /v1/.well-known/ca2a/channel?nonce=n", "").text)))
	hop := func(id, capability string) string {
		return string(ca2atest.Message(ca2a.Request{Chain: chain, Capability: capability, RecordID: id}, "b", offer))
	}
	allowed := api.try(200, "POST /v1/delegations", hop("1", "read")).want(200, "allowed=true").field("audit_id")
	api.try(200, "POST /v1/delegations", hop("2", "delete")).want(200, "allowed=false")
	api.try(200, "POST /v1/evaluate", object("command", "ls", "delegation", allowed))
	api.try(200, "POST /v1/delegations/verify", `{"chain":`+string(ca2atest.Must(json.Marshal(chain)))+`}`).want(200, "verified=true")
	caller := ca2atest.Must(ecdh.X25519().GenerateKey(rand.Reader))
	for capability, status := range map[string]int{"read": 200, "delete": 403} {
		api.try(status, "POST /v1/ca2a/task", hop("3", capability))
		envelope := ca2a.NewEnvelope(caller, offer.ChannelKey, [32]byte{}, []byte(hop("4", capability)))
		api.try(status, "POST /v1/ca2a/task/authenticated", string(ca2atest.Must(json.Marshal(envelope))))
	}
	revocation := "/v1/revocations/" + api.try(201, "POST /v1/revocations", object("revokedDigest", "sha256:"+strings.Repeat("0", 64))).field("id")
	for _, path := range []string{"/v1/revocations", revocation, "/v1/delegations/revocations", "/v1/delegations/graph"} {
		api.try(200, "GET "+path, "")
	}
	api.try(409, "PATCH "+revocation, "{}")
	api.try(409, "DELETE "+revocation, "")
}

func tryHookRoutes(api *describedAPI) {
	api.try(200, "GET /v1/caller", "")
	api.try(200, "POST /v1/evaluate", `{"command":"ls","agent":"hooked","session":"s","call":"c"}`)
	api.try(200, "POST /v1/outcomes", `{"agent":"hooked","session":"s","call":"c","status":"failed","exitCode":1}`).want(200, "audit_id~evt_")
	stopped := api.try(200, "POST /v1/evaluate", `{"command":"rm -rf /","agent":"hooked","cwd":"/srv"}`).field("audit_id")
	api.try(200, "POST /v1/evaluate/"+stopped+"/allow", `{"reason":"r"}`).want(200, "exceptions.0~_")
	api.try(200, "POST /v1/mcp/results?server=s&guardrail=pii-filter", `{"content":[{"type":"text","text":"SSN `+ssn+`"}]}`).want(200, "masked~[SSN]")
}
