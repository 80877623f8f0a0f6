package e2e

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/internal/testenv"
)

// metric returns a series' value, or -1 if there is no such series.
func (s *server) metric(series string) float64 {
	s.t.Helper()
	for line := range strings.Lines(s.call("GET /metrics", "").want(200).text) {
		if text, ok := strings.CutPrefix(line, series+" "); ok {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			testenv.Must(s.t, err)
			return value
		}
	}
	return -1
}

func (s *server) awaitMetric(series string, want float64) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprint(series, " to be ", want), func() bool { return s.metric(series) == want })
}

func TestOperations(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "--allow-network", "127.0.0.0/8", "--embed-cpu", "0", "--partitions", "1", "--drain-delay", "1h")
	t.Run("metrics", func(t *testing.T) { countsAndStatus(s.in(t)) })
	t.Run("traces", func(t *testing.T) { traces(s.in(t)) })
	t.Run("deploy", func(t *testing.T) { deployNamesWhatExists(s.in(t)) })
	t.Run("completion", func(t *testing.T) {
		const script = `source <("$0" completion bash); COMP_WORDS=(sluice --data x replay ti); COMP_CWORD=4; _sluice "$0"; echo "[${COMPREPLY[*]}]"`
		execute(t, exec.Command("bash", "-c", script, binary), "").want(t, 0, "[timeline]")
		offline(t, "", "--version").want(t, 0, "sluice ", "go1.")
	})

	testenv.Must(t, s.Process.Signal(syscall.SIGTERM))
	testenv.Eventually(t, "readiness to fail", func() bool { return s.as("", "GET /readyz", "").status == 503 })
	s.evaluate("late", "ls").want(200, "verdict=allow")
	s.as("", "GET /healthz", "").want(200)
	s.run("", "status").want(t, 2, "not ready", "the server is stopping")
	s.Kill()
	s.run("", "status").want(t, 3)
}

func countsAndStatus(s *server) {
	s.as(s.key("permissions", []string{"metrics"}), "GET /metrics", "").want(200)
	failing := newReceiver(s.t, always(500))
	hook := s.call("POST /v1/webhooks", object("url", failing.URL, "events", []string{"evaluation.blocked"})).want(201).field("id")
	for range 2 {
		s.call("POST /v1/evaluate", object("agent", "a", "command", "rm -rf /"), "Idempotency-Key", "once").want(200)
	}
	s.call("POST /v1/evaluate", object("agent", "a", "command", "pwd"), "Idempotency-Key", "once").want(409)
	s.run(object("agent", "b", "command", "ls")+"\n"+object("agent", "c", "command", needsApproval), "produce", "--wait", "actions").want(s.t, 0)
	s.call("GET /v1/tasks/no-such-task", "").want(404)
	for series, want := range map[string]float64{
		`sluice_verdicts_total{stream="actions",verdict="allow"}`:             1,
		`sluice_verdicts_total{stream="actions",verdict="review"}`:            1,
		`sluice_verdicts_total{stream="actions",verdict="block"}`:             1,
		`sluice_rejections_total{stream="actions",code="conflict"}`:           1,
		`sluice_verdict_latency_seconds_count{stream="actions",door="kafka"}`: 2,
		`sluice_http_requests_total{route="GET /v1/tasks/{id}",code="404"}`:   1,
		`sluice_ready`: 1,
	} {
		if got := s.metric(series); got != want {
			s.t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	s.awaitMetric("sluice_webhook_backlog", 1)
	s.call("DELETE /v1/webhooks/"+hook, "").want(200)
	s.awaitMetric("sluice_webhook_backlog", 0)

	// A job that is listed under a wrong name or topic never catches up.
	s.wantSQL("SELECT count() FROM evaluations", "3")
	testenv.Eventually(s.t, "every job to catch up", func() bool {
		o := s.run("", "status")
		return strings.Contains(o.stdout, "lag      none") && (o.status == 0 || strings.Count(o.stdout, "problem") == strings.Count(o.stdout, "MiB left"))
	})
	response{t: s.t, status: 200, text: s.run("", "status", "--json").stdout}.want(200, "sql=up", "verdicts.block=1", "webhookBacklog=0")
}

func traces(s *server) {
	t, state := s.t, "vendor=x1"
	id := func(n int) string { return fmt.Sprintf("%032x", n) }
	parent := func(n int) string { return "00-" + id(n) + "-00f067aa0ba902b7-01" }
	hooked := newReceiver(t, atFirst(500))
	s.call("POST /v1/webhooks", object("url", hooked.URL, "events", []string{"evaluation.allowed"}, "agents", []string{"by-http", "by-kafka"})).want(201)

	ask := func(trace string) response {
		return s.call("POST /v1/evaluate", `{"agent":"by-http","command":"ls","event_id":"traced"}`, "traceparent", trace, "tracestate", state).want(200)
	}
	ask(parent(8)[:20])
	ask(parent(9)) // a retry has a span of its own
	s.call("POST /v1/evaluate", `{"agent":"by-http","command":"pwd"}`, "traceparent", parent(1), "tracestate", state).want(200)
	headers := []kgo.RecordHeader{{Key: "traceparent", Value: []byte(parent(2))}, {Key: "tracestate", Value: []byte(state)}}
	record := &kgo.Record{Topic: events.InTopic("default", "actions"), Value: []byte(`{"agent":"by-kafka","command":"ls","event_id":"k"}`), Headers: headers}
	testenv.Must(t, kafkaClient(t, s.Kafka).ProduceSync(testenv.Context(t), record).FirstErr())
	agent := s.agent(t, answers(okReply))
	agent.post(rpc("SendMessage", says("hello")), "traceparent", parent(3)).want(200)
	wantText(t, agent.got().Header.Get("traceparent"), parent(3))

	consume(t, s.Kafka, events.OutTopic("default"), func(r *kgo.Record) bool {
		if string(r.Key) == "k" {
			wantText(t, fmt.Sprint(r.Headers), fmt.Sprint(headers))
		}
		return string(r.Key) == "k"
	})
	told := map[string]string{}
	for _, request := range hooked.await(t, 3) {
		told[request.field("data.agent")+" "+request.field("data.command")] = request.header.Get("traceparent") + request.header.Get("tracestate")
	}
	wantText(t, fmt.Sprint(told), fmt.Sprint(map[string]string{"by-http ls": "", "by-http pwd": parent(1) + state, "by-kafka ls": parent(2) + state}))
	all := strings.Join([]string{id(1), id(2), id(3)}, "\n")
	s.wantSQL("SELECT * FROM (SELECT trace_id FROM evaluations UNION ALL SELECT trace_id FROM calls) WHERE trace_id != '' ORDER BY 1", all)
	s.wantSQL("SELECT JSONExtractString(record, 'trace', 'uid') AS id FROM ocsf WHERE id != '' ORDER BY id", all)
	s.wantValidOCSF()
}

func TestOverloadAndDraining(t *testing.T) {
	t.Parallel()
	judge := testenv.NewJudge(t)
	s := serve(t, t.TempDir(), append([]string{"--max-requests", "12", "--partitions", "1", "--judge-url", judge.URL, "--judge-model", "m", "--judge-concurrency", "16", "--judge-timeout", "2m", "--drain-timeout", "2m"}, withoutSQL...)...)
	other := s.call("POST /v1/tenants", `{"id":"other"}`).want(201).field("connection.apiKey")
	s.evaluate("a", "ls").want(200)
	s.awaitMetric(`sluice_lag_records{group="clickhouse.actions"}`, 1)
	s.run("", "status").want(t, 1, "degraded", "SQL is down")
	s.run("", "status", "--ready").want(t, 0, "degraded")

	const share = 9
	var held sync.WaitGroup
	for i := range share {
		held.Go(func() {
			s.call("POST /v1/evaluate", object("agent", fmt.Sprint(i), "command", fmt.Sprint("echo HANG ", i), "groundRules", "Never fly.")).want(200, "gate2.allowed=true")
		})
	}
	s.awaitMetric(`sluice_http_in_use{limit="requests"}`, share+1)
	testenv.Eventually(t, "the judge to be asked", func() bool { return len(judge.Calls("HANG")) == share })
	wantText(t, s.evaluate("a", "ls").want(429, "code=overloaded").header.Get("Retry-After"), "1")
	s.as(other, "POST /v1/evaluate", `{"command":"ls"}`).want(200)

	dial := func() net.Conn {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		testenv.Must(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	// sendFirst is a client that reads nothing until it has sent all that it is going to.
	sendFirst := func(key string, declared, sent int) *http.Response {
		conn := dial()
		_, err := fmt.Fprintf(conn, "POST /v1/evaluate HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", key, declared, make([]byte, sent))
		testenv.Must(t, err)
		answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
		testenv.Must(t, err)
		testenv.Must(t, answer.Body.Close())
		return answer
	}
	if large := sendFirst(s.APIKey, 300<<10, 300<<10); large.StatusCode != http.StatusTooManyRequests || large.Close { //nolint:bodyclose // it is closed
		t.Errorf("a large request got %+v", large)
	}

	// Silent connections, more than the limit, keep nobody out.
	var silent []net.Conn
	for range 40 {
		silent = append(silent, dial())
	}
	// Nor does a stranger that never sends the body that it announced.
	if refused := sendFirst("", 100, 0); refused.StatusCode != http.StatusUnauthorized || !refused.Close { //nolint:bodyclose // it is closed
		t.Errorf("the stranger got %+v", refused)
	}
	s.as(other, "POST /v1/evaluate", `{"command":"ls"}`).want(200)
	if shed := s.metric(`sluice_http_shed_total{limit="connections"}`); shed < 40+share-24 {
		t.Errorf("%v connections were closed", shed)
	}
	for _, conn := range silent {
		conn.Close()
	}

	stopped := make(chan error)
	go func() { stopped <- s.Stop() }()
	testenv.Eventually(t, "the listener to close", func() bool {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		return err != nil || conn.Close() != nil
	})
	judge.Release()
	held.Wait()
	testenv.Must(t, <-stopped)
}
