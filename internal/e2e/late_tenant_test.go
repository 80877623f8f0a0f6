package e2e

import (
	"testing"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/testenv"
)

func TestALateTenantGetsItsLoginsWhenItAsks(t *testing.T) {
	t.Parallel()
	data, flags := t.TempDir(), []string{"--eager-tenants", "1", "--embed-cpu", "0", "--on-demand"}
	s := serve(t, data, flags...)
	key := s.call("POST /v1/tenants", `{"id":"late"}`).want(201, "connection.kafka=(absent)", "connection.clickhouse=(absent)").field("connection.apiKey")
	s.as(key, "POST /v1/evaluate", `{"command":"ls"}`).want(200)
	s.as(key, "POST /v1/sync", "").want(200)
	s.as(key, "GET /v1/lag", "").want(200)
	connection, err := client.New(s.URL, key).Connection(testenv.Context(t))
	testenv.Must(t, err)
	testenv.Must(t, s.Stop())

	s = serve(t, data, flags...)
	connection.Kafka.Brokers = s.Kafka.Brokers
	producer, err := client.NewProducer(connection)
	testenv.Must(t, err)
	defer producer.Close()
	_, err = producer.Produce(testenv.Context(t), &events.Action{Command: "pwd"})
	testenv.Must(t, err)
	s.call("POST /v1/tenants", `{"id":"later"}`).want(201)
	s.as(key, "POST /v1/sync", "").want(200)
	s.wantSQL("SELECT count() FROM evaluations", "2")
	for tenant, rows := range map[string]string{"late": "2", "later": "0"} {
		s.run("", "--tenant", tenant, "sql", "SELECT count() FROM evaluations").want(t, 0, rows+"\n")
	}
}
