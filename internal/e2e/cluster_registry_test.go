package e2e

import (
	"crypto/tls"
	"encoding/base64"
	wire "encoding/binary"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"example.com/sluice/events"
	"example.com/sluice/internal/testenv"
)

func TestAnOutsideRegistry(t *testing.T) {
	t.Parallel()
	const password = "the-registry's-password"
	registry := srfake.New(srfake.WithAuth("Basic " + base64.StdEncoding.EncodeToString([]byte("sluice:"+password))))
	t.Cleanup(registry.Close)
	behind, err := url.Parse(registry.URL())
	testenv.Must(t, err)
	var outage, refusals atomic.Int64 // the status of every answer, or 0
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status := outage.Load(); status != 0 {
			refusals.Add(1)
			http.Error(w, "out of order", int(status))
			return
		}
		httputil.NewSingleHostReverseProxy(behind).ServeHTTP(w, r)
	}))
	authority := testenv.NewAuthority(t)
	front.TLS = authority.Server(tls.NoClientCert)
	front.StartTLS()
	t.Cleanup(front.Close)
	api, err := sr.NewClient(sr.URLs(registry.URL()), sr.BasicAuth("sluice", password))
	testenv.Must(t, err)

	// The first ids are also those of Sluice's own schemas.
	const in, out = "blue.sluice.in.default.actions", "blue.sluice.out.default"
	register := func(subject, fields string) sr.SubjectSchema {
		made, err := api.CreateSchema(t.Context(), subject, sr.Schema{Schema: `{"type":"record","name":"` + subject + `","fields":[` + fields + `]}`})
		testenv.Must(t, err)
		return made
	}
	const fields = `{"name":"event_id","type":"string"},{"name":"command","type":"string"}`
	mine, later, named := register("Mine", fields), register("Later", fields), register("Named", fields)
	unrelated := register("Order", `{"name":"total","type":"long"}`)

	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "calls"))
	testenv.Must(t, err)
	t.Cleanup(broker.Close)
	s := serve(t, t.TempDir(), "--brokers", broker.ListenAddrs()[0], "--topic-prefix", "blue", "--roles", "gateway,processors", "--partitions", "1", "--schema-registry", front.URL,
		"--schema-registry-ca", authority.File, "--schema-registry-username", "sluice", "--schema-registry-password-file", saved(t, password+"\n"))
	producer := kafkaClient(t, s.Kafka)
	produce := func(id int, eventID string, headers ...kgo.RecordHeader) {
		value, err := avro.Marshal(avro.MustParse(mine.Schema.Schema), map[string]any{"event_id": eventID, "command": "rm -rf /"})
		testenv.Must(t, err)
		if headers == nil {
			value = append(wire.BigEndian.AppendUint32([]byte{0}, uint32(id)), value...)
		}
		testenv.Must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: in, Value: value, Headers: headers}).FirstErr())
	}
	// result reads as an outside consumer does, with nothing of Sluice's.
	result := func(topic string, offset int64, want string) {
		t.Helper()
		consume(t, s.Kafka, out, func(record *kgo.Record) bool {
			schema, err := api.SchemaByID(t.Context(), int(wire.BigEndian.Uint32(record.Value[1:])))
			testenv.Must(t, err)
			parsed, err := events.ParseSchema(schema.Schema)
			testenv.Must(t, err)
			var got map[string]any
			testenv.Must(t, avro.Unmarshal(parsed, record.Value[5:], &got))
			text := object("result", got)
			wanted := got["offset"] == offset && strings.Contains(text, `"topic":"calls"`) == (topic != in)
			if wanted && !strings.Contains(text, want) {
				t.Errorf("no %s in %s", want, text)
			}
			return wanted
		})
	}
	guid, err := hex.DecodeString("01" + strings.ReplaceAll(named.GUID, "-", ""))
	testenv.Must(t, err)
	produce(mine.ID, "own schema")
	produce(0, "named in a header", kgo.RecordHeader{Key: events.SchemaHeader, Value: guid})
	produce(unrelated.ID, "another event's schema")
	produce(4040, "no schema")
	for offset, want := range []string{`"block"`, `"block"`, "can't be read as Action", "has no id 4040"} {
		result(in, int64(offset), want)
	}

	// What is known goes on, and the rest waits, even if a proxy says that nothing is there.
	outage.Store(http.StatusServiceUnavailable)
	produce(mine.ID, "during the outage")
	result(in, 4, `"block"`)
	produce(later.ID, "new during the outage")
	for _, status := range []int64{http.StatusServiceUnavailable, http.StatusNotFound, http.StatusForbidden, http.StatusUnauthorized} {
		outage.Store(status)
		before := refusals.Load()
		testenv.Eventually(t, "more tries", func() bool { return refusals.Load() >= before+2 })
	}
	s.evaluate("a", "ls").want(200, "allowed=true")
	outage.Store(0)
	result(in, 5, `"block"`)

	command := s.Command(testenv.Context(t), "produce", "actions", "--wait")
	command.Env = append(command.Env, "SLUICE_SCHEMA_REGISTRY_USERNAME=sluice", "SLUICE_SCHEMA_REGISTRY_PASSWORD="+password)
	execute(t, command, `{"command":"pwd"}`).want(t, 0, "allow")
	s.run(`{"command":"pwd"}`, "produce", "actions").want(t, 3, "answered 401")
	s.call("GET /registry/subjects/"+in+"-value/versions/latest", "").want(403, "message~--schema-registry")
	testenv.Eventually(t, "the out topic's subject", func() bool {
		_, err := api.SchemaByVersion(t.Context(), out+"-value", -1)
		return err == nil
	})

	// An existing topic's schema is in no other registry.
	call := register("Call", `{"name":"kind","type":"string"},{"name":"text","type":"string"}`)
	for _, kind := range []string{"heartbeat", "call"} {
		value, err := avro.Marshal(avro.MustParse(call.Schema.Schema), map[string]any{"kind": kind, "text": "rm -rf /"})
		testenv.Must(t, err)
		value = append(wire.BigEndian.AppendUint32([]byte{0}, uint32(call.ID)), value...)
		testenv.Must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "calls", Value: value}).FirstErr())
	}
	s.call("POST /v1/sources", object("topic", "calls", "only", []string{"kind=call"}, "fields", map[string]string{"command": "text"})).want(201)
	result("calls", 1, `"block"`)

	outage.Store(http.StatusServiceUnavailable)
	s.run("", "replay", "verify").want(t, 0, "actions: 9 of 9")
	if shown := s.log.String() + s.call("GET /v1/connection", "").text; strings.Contains(shown, password) {
		t.Errorf("the password is in %s", shown)
	}
}
