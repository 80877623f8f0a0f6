package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/internal/testenv"
)

// withoutSQL is for tests that need no ClickHouse, and shows that verdicts do not either.
var withoutSQL = []string{"--engine", "/nonexistent/libchdb.so"}

func TestStartUpNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	s := serve(t, data, withoutSQL...)
	s.evaluate("a", "ls").want(200, "verdict=allow")
	s.run("", "sql", "--timeout", "0s", "--no-wait", "SELECT 1").want(t, 3, "libchdb.so")
	for _, name := range []string{"client.json", "master.key"} {
		if info, err := os.Stat(filepath.Join(data, name)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	start := func(flags ...string) outcome {
		const anyPort = "127.0.0.1:0"
		return offline(t, "", append([]string{"serve", "--data", data, "--listen", anyPort, "--kafka-listen", anyPort, "--sql-listen", anyPort}, append(flags, withoutSQL...)...)...)
	}
	start().want(t, 3, "in use by another process")
	testenv.Must(t, s.Stop())

	other := filepath.Join(t.TempDir(), "key")
	testenv.Must(t, os.WriteFile(other, []byte(strings.Repeat("k", 40)), 0o600))
	start("--master-key-file", other).want(t, 3, "another master key")
	s = serve(t, data, withoutSQL...)
	s.run(`{"command":"ls"}`, "produce", "--wait", "actions").want(t, 0, "allow")
	testenv.Must(t, s.Stop())

	segments, _ := filepath.Glob(filepath.Join(data, "log", "partitions", "sluice.verdicts.control-0", "*.dat"))
	segment, err := os.ReadFile(segments[0])
	testenv.Must(t, err)
	segment[100] ^= 1
	testenv.Must(t, os.WriteFile(segments[0], segment, 0o600))
	start().want(t, 3, "sluice.verdicts.control-0")
}

func TestARevokedFirstKeyIsReplacedAtTheNextStart(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	s := serve(t, data, withoutSQL...)
	revoked := s.APIKey
	s.call("DELETE /v1/keys/"+s.call("GET /v1/keys", "").want(200, "keys.#=1").field("keys.0.id"), "").want(200)
	testenv.Must(t, s.Stop())
	s = serve(t, data, withoutSQL...)
	s.as(revoked, "GET /v1/keys", "").want(401)
	s.call("GET /v1/keys", "").want(200, "keys.#=1")
}

func TestTenantsAreKeptApart(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), withoutSQL...)
	s.call("POST /v1/tenants", `{"id":"Not.Valid"}`).want(400)
	created := s.call("POST /v1/tenants", `{"id":"acme"}`).want(201, "connection.tenant=acme", "connection.auditor=(absent)")
	key := created.field("connection.apiKey")
	s.as(key, "POST /v1/tenants", `{"id":"other"}`).want(403)
	s.as(key, "GET /v1/keys/"+s.call("GET /v1/keys", "").field("keys.0.id"), "").want(404)
	for _, command := range reconnaissance {
		s.evaluate("same-name", command).want(200)
	}
	s.as(key, "POST /v1/evaluate", object("agent", "same-name", "command", escalation)).want(200, "gate3.allowed=true")

	produce := s.Command(testenv.Context(t), "produce", "--wait", "actions")
	produce.Env = append(produce.Env, "A2A_API_KEY="+key)
	execute(t, produce, `{"command":"rm -rf /"}`).want(t, 0, "block", "sluice.in.acme.actions")

	login := *s.Kafka
	login.Username, login.Password = created.field("connection.kafka.username"), created.field("connection.kafka.password")
	for _, topic := range []string{events.InTopic("default", "actions"), events.Actions.WorkTopic(), events.Control.VerdictTopic(), events.OutTopic("acme")} {
		err := kafkaClient(t, &login).ProduceSync(testenv.Context(t), &kgo.Record{Topic: topic, Value: []byte("{}")}).FirstErr()
		if err == nil || !strings.Contains(err.Error(), kerr.TopicAuthorizationFailed.Message) {
			t.Errorf("acme wrote to %s: %v", topic, err)
		}
	}
	if err := kafkaClient(t, &login, kgo.ConsumeTopics(events.OutTopic("default"))).PollFetches(testenv.Context(t)).Err(); err == nil ||
		!strings.Contains(err.Error(), kerr.TopicAuthorizationFailed.Message) {
		t.Errorf("acme read another tenant's results: %v", err)
	}

	s.call("DELETE /v1/tenants/acme", "").want(200)
	s.as(key, "POST /v1/evaluate", `{"command":"ls"}`).want(401)
	s.call("POST /v1/tenants", `{"id":"acme"}`).want(409)
	s.call("DELETE /v1/tenants/default", "").want(409)
}
