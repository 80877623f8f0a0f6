package e2e

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/testenv/apachekafka"
)

// lockedBrokers need TLS and a login, and allow only what their ACLs do.
type lockedBrokers struct {
	authority *testenv.Authority
	admin     *kadm.Client
	// address takes SASL. On Apache Kafka, mutual takes a client certificate, and open has no login.
	address, mutual, open string
	copies                int
}

var mechanisms = map[string]string{"sluice": client.ScramSHA512, "auditor": client.Plain, "tenant.default": client.ScramSHA256}

func passwordOf(username string) string { return "secret-of-" + username }

// lockBrokers starts Apache Kafka if SLUICE_TEST_APACHE_KAFKA is set, and otherwise franz-go's broker, which is much quicker.
func lockBrokers(t *testing.T) *lockedBrokers {
	b := &lockedBrokers{authority: testenv.NewAuthority(t), copies: 3}
	if os.Getenv("SLUICE_TEST_APACHE_KAFKA") != "" {
		kafka, err := apachekafka.StartSecured(t.Context(), t.TempDir(), b.authority.Issue("broker"), b.authority.File, map[string]string{"auditor": passwordOf("auditor")})
		testenv.Must(t, err)
		t.Cleanup(kafka.Stop)
		b.address, b.mutual, b.open, b.copies = kafka.SASL, kafka.Mutual, kafka.Addr(), 1
		b.admin = kadm.NewClient(kafkaClient(t, &client.Kafka{Brokers: []string{b.open}}))
		for name, mechanism := range map[string]kadm.ScramMechanism{"sluice": kadm.ScramSha512, "tenant.default": kadm.ScramSha256} {
			made, err := b.admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: name, Mechanism: mechanism, Iterations: 4096, Password: passwordOf(name)}})
			testenv.Must(t, errors.Join(err, made.Error()))
		}
		return b
	}
	options := []kfake.Opt{
		kfake.TLS(b.authority.Server(tls.VerifyClientCertIfGiven)), kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser(client.Plain, "admin", passwordOf("admin")),
		kfake.GroupMinSessionTimeout(0),
	}
	for name, mechanism := range mechanisms {
		options = append(options, kfake.User(mechanism, name, passwordOf(name)))
	}
	cluster, err := kfake.NewCluster(options...)
	testenv.Must(t, err)
	t.Cleanup(cluster.Close)
	b.address = cluster.ListenAddrs()[0]
	b.admin = kadm.NewClient(b.client(t, "admin", client.Plain))
	return b
}

func (b *lockedBrokers) client(t *testing.T, username, mechanism string, options ...kgo.Opt) *kgo.Client {
	login, err := client.Kafka{Brokers: []string{b.address}, Mechanism: mechanism}.As(client.Login{Username: username, Password: passwordOf(username), CA: b.authority.File})
	testenv.Must(t, err)
	return kafkaClient(t, login, options...)
}

// follow carries out a plan: with Kafka's own tools if they are on PATH and can be used, and otherwise from its JSON.
func (b *lockedBrokers) follow(t *testing.T, flags ...string) {
	arguments := append([]string{"topics", "plan", "--replication-factor", fmt.Sprint(b.copies)}, flags...)
	if _, err := exec.LookPath("kafka-topics.sh"); err == nil && b.open != "" {
		execute(t, exec.Command("sh", "-s", "--", "--bootstrap-server", b.open), offline(t, "", arguments...).want(t, 0).stdout).want(t, 0)
		return
	}
	var plan stream.Plan
	testenv.Must(t, json.Unmarshal([]byte(offline(t, "", append(arguments, "--json")...).want(t, 0).stdout), &plan))
	for _, topic := range plan.Topics {
		settings := map[string]*string{}
		for name, value := range topic.Config {
			settings[name] = &value
		}
		_, err := b.admin.CreateTopic(t.Context(), topic.Partitions, topic.ReplicationFactor, settings, topic.Name)
		testenv.Must(t, err)
	}
	for _, acl := range plan.ACLs {
		pattern, err := kmsg.ParseACLResourcePatternType(acl.PatternType)
		testenv.Must(t, err)
		rule := kadm.NewACLs().Allow(acl.Principal).AllowHosts("*").ResourcePatternType(pattern)
		map[string]func(...string) *kadm.ACLBuilder{"topic": rule.Topics, "group": rule.Groups}[acl.ResourceType](acl.Name)
		for _, name := range acl.Operations {
			operation, err := kmsg.ParseACLOperation(name)
			testenv.Must(t, err)
			made, err := b.admin.CreateACLs(t.Context(), rule.Operations(operation))
			testenv.Must(t, err)
			testenv.Must(t, made[0].Err)
		}
	}
}

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "saved")
	testenv.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// runAs runs a command with a Kafka login in its variables.
func (s *server) runAs(username, stdin string, arguments ...string) outcome {
	s.t.Helper()
	command := s.Command(testenv.Context(s.t), arguments...)
	command.Env = append(command.Env, "SLUICE_KAFKA_MECHANISM="+mechanisms[username], "SLUICE_KAFKA_USERNAME="+username, "SLUICE_KAFKA_PASSWORD="+passwordOf(username))
	return execute(s.t, command, stdin)
}

func refusedStart(t *testing.T, flags ...string) outcome {
	t.Helper()
	return offline(t, "", append([]string{"serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0"}, flags...)...)
}

func TestAClusterNeedsOnlyItsPlan(t *testing.T) {
	t.Parallel()
	b := lockBrokers(t)
	shared := []string{"--master-key-file", saved(t, strings.Repeat("key", 12)), "--kafka-ca", b.authority.File, "--embed-cpu", "0", "--snapshot-bytes", "1", "--allow-network", "127.0.0.1/32"}
	login := []string{
		"--brokers", b.address, "--kafka-mechanism", "scram-sha-512", "--kafka-username", "sluice", "--kafka-password-file", saved(t, "\uFEFF"+passwordOf("sluice")+"\r\n"),
	}
	flags := func(prefix, roles string, more ...string) []string {
		return slices.Concat(shared, login, []string{"--topic-prefix", prefix, "--roles", roles}, more)
	}
	b.follow(t, "--topic-prefix", "blue", "--partitions", "2", "--expiring", "acme")

	refusedStart(t, flags("green", "gateway")...).want(t, 3, "green.sluice.replies", "green.sluice.verdicts.actions", "sluice topics plan")
	if b.open != "" { // franz-go's broker gives no refusal, and the node then takes long to give up
		refusedStart(t, flags("blue", "gateway", "--kafka-password-file", saved(t, "wrong"))...).want(t, 3, "reach the brokers", "password")
	}
	refusedStart(t, flags("blue", "gateway", "--kafka-ca", testenv.NewAuthority(t).File)...).want(t, 3, "certificate", "SLUICE_KAFKA_CA")

	processing := flags("blue", "processors", "--retention", "1d")
	if b.mutual != "" {
		pair := b.authority.Issue("sluice")
		processing = append(slices.Clone(shared), "--topic-prefix", "blue", "--roles", "processors", "--retention", "1d", "--brokers", b.mutual, "--kafka-cert", pair, "--kafka-key", pair)
	}
	writer, reader := testenv.ClickHouse(t)
	processors, gateway := serve(t, t.TempDir(), processing...), serve(t, t.TempDir(), flags("blue", "gateway", "--clickhouse", writer, "--clickhouse-reader", reader)...)
	processors.call("GET /readyz", "").want(200)
	processors.evaluate("a", "ls").want(421, "error~gateway role")
	receiver := newReceiver(t, always(200))
	gateway.call("POST /v1/webhooks", object("url", receiver.URL, "events", []string{"evaluation.blocked"})).want(201)
	gateway.evaluate("a", "rm -rf /").want(200, "verdict=block")

	const lines = `{"command":"ls"}` + "\n" + `{"command":"rm -rf /"}`
	gateway.run(lines, "produce", "actions").want(t, 3, "SLUICE_KAFKA_USERNAME")
	gateway.runAs("tenant.default", lines, "produce", "actions", "--wait").want(t, 0, "allow", "block", "blue.sluice.in.default.actions")
	gateway.runAs("auditor", "", "replay", "verify").want(t, 0, "actions: 3 of 3")
	gateway.runAs("auditor", "", "verify", "log", "--no-sql").want(t, 0, " 0 faults")
	gateway.runAs("tenant.default", "", "replay", "verify").want(t, 3, "AUTHORIZATION_FAILED")
	forged := b.client(t, "tenant.default", client.ScramSHA256).ProduceSync(t.Context(), &kgo.Record{Topic: "blue.sluice.in.acme.actions"}).FirstErr()
	if !errors.Is(forged, kerr.TopicAuthorizationFailed) {
		t.Errorf("one tenant wrote another's topic: %v", forged)
	}
	gateway.as("", "GET /registry/subjects/blue.sluice.in.acme.actions-value/versions/latest", "").want(200, "schema~Action")

	// A tenant that is not in the plan has HTTP.
	created := gateway.call("POST /v1/tenants", object("id", "late")).want(201)
	gateway.call("POST /v1/sync", "", client.TenantHeader, "late").want(200)
	written, err := os.ReadFile(filepath.Join(gateway.Data, client.FileName))
	testenv.Must(t, err)
	for _, shown := range []string{created.text, gateway.call("GET /v1/connection", "").text, string(written), gateway.log.String()} {
		if strings.Contains(shown, passwordOf("sluice")) || strings.Contains(shown, "PRIVATE KEY") {
			t.Errorf("a secret is in %s", shown)
		}
	}

	// The sinks catch up when they come.
	sinks := serve(t, t.TempDir(), flags("blue", "sinks", "--clickhouse", writer)...)
	gateway.wantSQL("SELECT count() FROM evaluations", "3")
	receiver.await(t, 2)
	gateway.run("", "replay", "rebuild").want(t, 0, "evaluations")
	auditor := b.client(t, "auditor", client.Plain, kgo.ConsumeTopics("blue.sluice.ocsf"), kgo.ConsumerGroup("blue.sluice-auditor.siem"))
	testenv.Must(t, auditor.PollFetches(testenv.Context(t)).Err())
	testenv.Must(t, processors.Stop())
	for _, node := range []*server{processors, gateway, sinks} {
		if strings.Contains(node.log.String(), "AUTHORIZATION_FAILED") {
			t.Error("the plan lacks a right")
		}
	}
	sinks.Kill()
	gateway.Kill()

	t.Run("start-up names all that is wrong", func(t *testing.T) {
		alter := func(topic, name, value string) {
			altered, err := b.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: name, Value: &value}}, "blue.sluice."+topic)
			testenv.Must(t, err)
			testenv.Must(t, altered[0].Err)
		}
		alter("verdicts.calls", "retention.ms", "604800000")
		alter("verdicts.blocks", "retention.ms", "604800000")
		alter("in.acme.actions", "message.timestamp.type", "CreateTime")
		alter("work.calls", "max.message.bytes", "65536")
		grown, err := b.admin.CreatePartitions(t.Context(), 1, "blue.sluice.work.messages", "blue.sluice.verdicts.actions", "blue.sluice.work.actions", "blue.sluice.snapshots.actions")
		testenv.Must(t, errors.Join(err, grown.Error()))
		_, err = b.admin.DeleteTopic(t.Context(), "blue.sluice.out.acme")
		testenv.Must(t, err)
		refusedStart(t, flags("blue", "gateway", "--replication-factor", "4")...).want(t, 3,
			"blue.sluice.verdicts.blocks, blue.sluice.verdicts.calls: retention.ms=604800000", "set it to -1",
			"blue.sluice.in.acme.actions: message.timestamp.type=CreateTime", "blue.sluice.work.calls: max.message.bytes=65536",
			"blue.sluice.work.messages: 3 partitions, but blue.sluice.verdicts.messages needs 2", "blue.sluice.verdicts.actions: 3 partitions, but there were 2",
			"blue.sluice.out.acme: missing", fmt.Sprintf("replication factor %d, under 4", b.copies))
	})
}

func TestInstallationsShareBrokersAndALogMovesBetweenPrefixes(t *testing.T) {
	t.Parallel()
	authority := testenv.NewAuthority(t)
	cluster, err := kfake.NewCluster(kfake.TLS(authority.Server(tls.RequireAndVerifyClientCert)))
	testenv.Must(t, err)
	t.Cleanup(cluster.Close)
	pair := authority.Issue("sluice")
	trusting := []string{"--brokers", cluster.ListenAddrs()[0], "--kafka-ca", authority.File, "--master-key-file", saved(t, strings.Repeat("key", 12))}
	brokers := append(slices.Clone(trusting), "--kafka-cert", pair, "--kafka-key", pair)
	node := func(more ...string) *server {
		return serve(t, t.TempDir(), slices.Concat(brokers, []string{"--roles", "gateway,processors", "--partitions", "1"}, more)...)
	}
	certified := func(s *server, stdin string, arguments ...string) outcome {
		command := s.Command(testenv.Context(t), arguments...)
		command.Env = append(command.Env, "SLUICE_KAFKA_CERT="+pair, "SLUICE_KAFKA_KEY="+pair)
		return execute(t, command, stdin)
	}
	refusedStart(t, trusting...).want(t, 3, "client certificate")

	plain, archive := node(), filepath.Join(t.TempDir(), "log.zip")
	plain.run("", "sql", "SELECT 1").want(t, 3, "sinks role")
	certified(plain, `{"command":"ls"}`, "produce", "actions", "--wait").want(t, 0, "allow")
	certified(plain, "", "log", "export", archive).want(t, 0)
	offline(t, "", slices.Concat([]string{"log", "import", "--data", t.TempDir(), "--topic-prefix", "copy", archive}, brokers)...).want(t, 0)
	copied := node("--topic-prefix", "copy")
	certified(copied, `{"command":"pwd"}`+"\n"+`{"command":"id"}`, "produce", "actions", "--wait").want(t, 0, "allow")
	certified(plain, "", "replay", "verify").want(t, 0, "actions: 1 of 1")
	certified(copied, "", "replay", "verify").want(t, 0, "actions: 3 of 3")

	login, err := copied.Kafka.As(client.Login{Cert: pair, Key: pair})
	testenv.Must(t, err)
	admin := kadm.NewClient(kafkaClient(t, login))
	topics, err := admin.ListTopics(t.Context(), "copy.sluice.work.actions")
	testenv.Must(t, err)
	settings, err := admin.DescribeTopicConfigs(t.Context(), topics.Names()...)
	testenv.Must(t, err)
	twoInSync := slices.ContainsFunc(settings[0].Configs, func(c kadm.Config) bool { return c.Key == "min.insync.replicas" && c.MaybeValue() == "2" })
	if replicas := topics["copy.sluice.work.actions"].Partitions[0].Replicas; len(replicas) != 3 || !twoInSync {
		t.Errorf("on three brokers a new topic has replicas %v, and settings %v", replicas, settings)
	}
}
