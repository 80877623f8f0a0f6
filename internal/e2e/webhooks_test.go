package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"example.com/sluice/internal/testenv"
)

// A receiver keeps the requests that it accepted, by delivery id.
type receiver struct {
	*httptest.Server
	mu       sync.Mutex
	attempts map[string]int
	accepted map[string]response
}

func newReceiver(t *testing.T, status func(attempt int) int) *receiver {
	r := &receiver{attempts: map[string]int{}, accepted: map[string]response{}}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		id := request.Header.Get("X-A2A-Delivery")
		r.attempts[id]++
		answer := status(r.attempts[id])
		if err == nil && answer == http.StatusOK {
			r.accepted[id] = response{t: t, status: answer, header: request.Header, text: string(body)}
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(answer)
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) await(t *testing.T, count int) (all []response) {
	t.Helper()
	for ctx := testenv.Context(t); len(all) < count; time.Sleep(10 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("%d of %d deliveries arrived", len(all), count)
		}
		r.mu.Lock()
		all = all[:0]
		for _, request := range r.accepted {
			all = append(all, request)
		}
		r.mu.Unlock()
	}
	return all
}

func always(status int) func(int) int { return func(int) int { return status } }

func atFirst(status int) func(int) int {
	return func(attempt int) int {
		if attempt == 1 {
			return status
		}
		return http.StatusOK
	}
}

func wantSigned(t *testing.T, request response, secret string) {
	t.Helper()
	verifier, err := standard.NewWebhook(secret)
	testenv.Must(t, err)
	testenv.Must(t, verifier.Verify([]byte(request.text), request.header))
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(request.text))
	if want := fmt.Sprintf("sha256=%x", mac.Sum(nil)); request.header.Get("X-A2A-Signature") != want && request.header.Get("X-A2A-Signature-Previous") != want {
		t.Errorf("want %s in %v", want, request.header)
	}
}

func TestWebhooksSurviveFailuresAndACrash(t *testing.T) {
	t.Parallel()
	data, flags := t.TempDir(), append([]string{"--allow-network", "127.0.0.0/8"}, withoutSQL...)
	s := serve(t, data, flags...)
	s.evaluate("early", "rm -rf /").want(200)
	const count = 200
	flaky := newReceiver(t, atFirst(503))
	dead := newReceiver(t, always(500))
	hook := func(url string) response {
		return s.call("POST /v1/webhooks", object("url", url, "events", []string{"evaluation.blocked"})).want(201)
	}
	hook(dead.URL)
	secret := hook(flaky.URL).field("secret")
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, "%s\n%s\n", object("agent", fmt.Sprint("a", i), "command", "rm -rf /"), object("agent", "quiet", "command", "ls"))
	}
	s.run(lines.String(), "produce", "actions").want(t, 0)
	flaky.await(t, 1)
	s.Kill()
	serve(t, data, flags...)
	agents := map[string]bool{}
	for _, request := range flaky.await(t, count) {
		wantSigned(t, request.want(200, "event=evaluation.blocked"), secret)
		agents[request.field("data.agent")] = true
	}
	if len(agents) != count || agents["early"] {
		t.Errorf("the deliveries were about %d agents: %v", len(agents), agents)
	}
}

func TestWebhookFormatsRotationAndDeadLetters(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "--allow-network", "127.0.0.0/8")
	hook := func(r *receiver, fields ...any) (path, secret string) {
		created := s.call("POST /v1/webhooks", object(append(fields, "url", r.URL, "events", []string{"evaluation.*"}, "agents", []string{"<!here>"})...)).want(201)
		return "/v1/webhooks/" + created.field("id"), created.field("secret")
	}
	slack, pager, plain := newReceiver(t, always(200)), newReceiver(t, always(200)), newReceiver(t, always(200))
	gone := newReceiver(t, atFirst(410))
	hook(slack, "format", "slack")
	hook(pager, "format", "pagerduty", "routingKey", "R1")
	path, oldSecret := hook(plain)
	gonePath, _ := hook(gone)
	newSecret := s.call("POST "+path+"/rotate", "").want(200).field("secret")
	s.evaluate("filtered out", "rm -rf /").want(200)
	id := s.evaluate("<!here>", "rm -rf /").want(200).field("audit_id")

	slack.await(t, 1)[0].want(200, "text~&lt;!here&gt;")
	pager.await(t, 1)[0].want(200, "routing_key=R1", "payload.severity=critical")
	request := plain.await(t, 1)[0].want(200, "data.audit_id="+id)
	wantSigned(t, request, oldSecret)
	wantSigned(t, request, newSecret)

	var letter response
	for ctx := testenv.Context(t); ctx.Err() == nil && !strings.Contains(letter.text, `"dead"`); {
		letter = s.call("GET "+gonePath+"/deliveries?status=dead", "").want(200)
	}
	s.call("POST "+gonePath+"/redeliver", "{}").want(200, "queued=1")
	if got := gone.await(t, 1)[0].header.Get("Webhook-Id"); got != letter.field("deliveries.0.id") {
		t.Errorf("%s was sent again as %s", letter.text, got)
	}

	s.call("POST "+path+"/test", "").want(200, "status=delivered")
	moved := newReceiver(t, atFirst(307))
	movedPath, _ := hook(moved)
	s.call("POST "+movedPath+"/test", "").want(200, "status=dead")
	s.run("", "replay", "verify").want(t, 0)
}

// heard returns the agents of all the requests so far, once Sluice has no more to make.
func (r *receiver) heard(s *server, last string) (agents []string) {
	testenv.Eventually(s.t, "the last delivery", func() bool {
		return slices.ContainsFunc(r.await(s.t, 1), func(request response) bool { return request.field("data.agent") == last })
	})
	testenv.Eventually(s.t, "empty queues", func() bool {
		return s.sql("SELECT count() FROM (SELECT 1 FROM deliveries GROUP BY delivery_id HAVING argMax(status, log_seq) != 'delivered')") == "0"
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, request := range r.accepted {
		agents = append(agents, slices.Repeat([]string{request.field("data.agent")}, r.attempts[id])...)
	}
	slices.Sort(agents)
	return agents
}

func TestWebhooksHearOnlyWhatTheyAskedFor(t *testing.T) {
	t.Parallel()
	writer, reader := testenv.ClickHouse(t)
	// With one partition, whatever is queued before an event is sent no later than it.
	flags := []string{"--allow-network", "127.0.0.0/8", "--partitions", "1", "--embed-cpu", "0", "--clickhouse", writer, "--clickhouse-reader", reader}
	s := serve(t, t.TempDir(), flags...)
	deploy := s.call("POST /v1/pipelines", `{"name":"deploy"}`).want(201).field("id")
	s.call("POST /v1/pipelines", `{"name":"other"}`).want(201)
	hooks := []struct {
		filter []any
		want   string
		*receiver
	}{
		{filter: nil, want: "deploy-allowed deploy-delete deploy-reset other-delete plain-delete plain-reset"},
		{filter: []any{"pipelines", []string{"deploy"}}, want: "deploy-allowed deploy-delete deploy-reset"},
		{filter: []any{"pipelines", []string{deploy, "other"}}, want: "deploy-allowed deploy-delete deploy-reset other-delete"},
		{filter: []any{"rules", []string{"delete-system"}}, want: "deploy-delete other-delete plain-delete"},
		{filter: []any{"rules", []string{"delete-system"}, "pipelines", []string{"deploy"}}, want: "deploy-delete"},
	}
	for i := range hooks {
		hooks[i].receiver = newReceiver(t, always(200))
		s.call("POST /v1/webhooks", object(append(hooks[i].filter, "url", hooks[i].URL, "events", []string{"evaluation.*"})...)).want(201)
	}
	commands := map[string]string{"allowed": "ls", "delete": "rm -rf /", "reset": needsApproval}
	ask := func(agent string) {
		parts := strings.Split(agent, "-")
		fields := []any{"agent", agent, "command", commands[parts[1]]}
		if parts[0] != "plain" {
			fields = append(fields, "pipeline", parts[0])
		}
		s.call("POST /v1/evaluate", object(fields...)).want(200)
	}
	for agent := range strings.FieldsSeq(hooks[0].want) {
		ask(agent)
	}
	var marks []string
	// wantNoMore ends with an event that passes every filter.
	wantNoMore := func(t *testing.T) {
		mark := fmt.Sprint("deploy-delete-", len(marks))
		marks = append(marks, mark)
		ask(mark)
		for _, hook := range hooks {
			want := slices.Sorted(slices.Values(append(strings.Fields(hook.want), marks...)))
			if got := hook.heard(s.in(t), mark); !slices.Equal(got, want) {
				t.Errorf("the webhook with %v heard of %v, want %v", hook.filter, got, want)
			}
		}
	}
	t.Run("filters", wantNoMore)
	t.Run("a replay sends nothing", func(t *testing.T) {
		s.in(t).run("", "replay", "verify").want(t, 0, "actions: 7 of 7 records")
		wantNoMore(t)
	})
	t.Run("a rebuild sends nothing", func(t *testing.T) {
		s.in(t).run("", "replay", "rebuild").want(t, 0)
		wantNoMore(t)
	})
	t.Run("a refill sends nothing", func(t *testing.T) {
		options, err := clickhouse.ParseDSN(writer)
		testenv.Must(t, err)
		db, err := clickhouse.Open(options)
		testenv.Must(t, err)
		defer db.Close()
		testenv.Must(t, s.Stop())
		testenv.Must(t, db.Exec(testenv.Context(t), "DROP DATABASE sluice SYNC"))
		s = serve(t, s.Data, flags...)
		s.wantSQL("SELECT (SELECT count() FROM evaluations), countIf(status = 'delivered') FROM deliveries", "9\t32")
		wantNoMore(t)
	})
}
