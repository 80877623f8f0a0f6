package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

var (
	admin = Login{"admin", "admin-password"}
	acme  = Login{"acme", "acme-password"} // writes "in"; reads "out" in groups named acme.*
)

func brokerConfig(dir string) BrokerConfig {
	return BrokerConfig{Dir: dir, Listen: "127.0.0.1:0", Admin: admin}
}

func brokerVictim(dir string) (string, error) {
	b, err := StartBroker(brokerConfig(dir))
	if err != nil {
		return "", err
	}
	return b.Addr(), nil
}

func startBroker(t testing.TB, dir string) *Broker {
	t.Helper()
	b, err := StartBroker(brokerConfig(dir))
	check(t, err)
	t.Cleanup(b.Close)
	return b
}

func provisionedBroker(t testing.TB) *Broker {
	b := startBroker(t, t.TempDir())
	provision(t, b.Addr())
	return b
}

func connect(t testing.TB, addr string, as Login, opts ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(addr), kgo.ProducerLinger(0), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.SASL(scram.Auth{User: as.Username, Pass: as.Password}.AsSha256Mechanism()),
	}, opts...)...))
	t.Cleanup(client.Close)
	return client
}

// provision does what the server does at every start.
func provision(t testing.TB, addr string) {
	t.Helper()
	ctx, client := testContext(t), connect(t, addr, admin)
	defer client.Close()
	adm := kadm.NewClient(client)
	for name, configs := range map[string]map[string]*string{
		"in":   {"message.timestamp.type": new("LogAppendTime")},
		"out":  {"retention.ms": new("3600000")},
		"work": {"segment.bytes": new("200")}, // three small batches to a file
	} {
		if _, err := adm.CreateTopic(ctx, 1, 1, configs, name); !errors.Is(err, kerr.TopicAlreadyExists) {
			check(t, err)
		}
	}
	check(t, must(adm.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{
		{User: acme.Username, Password: acme.Password, Mechanism: kadm.ScramSha256, Iterations: 4096},
	})).Error())
	for _, acl := range []*kadm.ACLBuilder{
		kadm.NewACLs().Topics("in").Operations(kadm.OpWrite).ResourcePatternType(kadm.ACLPatternLiteral),
		kadm.NewACLs().Topics("out").Operations(kadm.OpRead).ResourcePatternType(kadm.ACLPatternLiteral),
		kadm.NewACLs().Groups("acme.").Operations(kadm.OpRead).ResourcePatternType(kadm.ACLPatternPrefixed),
	} {
		for _, result := range must(adm.CreateACLs(ctx, acl.Allow("User:acme").AllowHosts())) {
			check(t, result.Err)
		}
	}
}

// put writes each value as a batch of its own, and returns the last offset.
func put(t testing.TB, client *kgo.Client, topic string, values ...string) (offset int64) {
	t.Helper()
	for _, value := range values {
		record, err := client.ProduceSync(testContext(t), &kgo.Record{Topic: topic, Value: []byte(value)}).First()
		check(t, err)
		offset = record.Offset
	}
	return offset
}

func poll(t testing.TB, client *kgo.Client, n int) (records []*kgo.Record) {
	t.Helper()
	for ctx := testContext(t); len(records) < n; {
		fetches := client.PollFetches(ctx)
		check(t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

// readAll returns a topic's start offset and the values from there on.
func readAll(t testing.TB, addr, topic string) (start int64, values []string) {
	t.Helper()
	client := connect(t, addr, admin, kgo.ConsumeTopics(topic))
	defer client.Close()
	ctx, adm := testContext(t), kadm.NewClient(client)
	start = must(adm.ListStartOffsets(ctx, topic))[topic][0].Offset
	end := must(adm.ListEndOffsets(ctx, topic))[topic][0].Offset
	for _, record := range poll(t, client, int(end-start)) {
		values = append(values, string(record.Value))
	}
	return start, values
}

func wantLog(t testing.TB, addr, topic string, start int64, values ...string) {
	t.Helper()
	if gotStart, got := readAll(t, addr, topic); gotStart != start || !slices.Equal(got, values) {
		t.Fatalf("%s holds %q from offset %d, want %q from %d", topic, got, gotStart, values, start)
	}
}

func TestFolderHasOneOwner(t *testing.T) {
	dir := t.TempDir()
	_, kill := startVictim(t, "broker", dir)
	_, err := StartBroker(brokerConfig(dir))
	wantError(t, err, dir, "in use")
	kill()
	startBroker(t, dir).Close()
	must(LockFolder(dir))()
}

func TestTenantStaysWithinItsACLs(t *testing.T) {
	b, ctx := provisionedBroker(t), testContext(t)
	put(t, connect(t, b.Addr(), admin), "out", "verdict")
	client := connect(t, b.Addr(), acme, kgo.ConsumeTopics("out"), kgo.ConsumerGroup("acme.app"), kgo.AllowAutoTopicCreation())
	put(t, client, "in", "event")
	check(t, client.CommitRecords(ctx, poll(t, client, 1)...))

	for name, err := range map[string]error{
		"write out":     client.ProduceSync(ctx, &kgo.Record{Topic: "out"}).FirstErr(),
		"write work":    client.ProduceSync(ctx, &kgo.Record{Topic: "work"}).FirstErr(),
		"read in":       connect(t, b.Addr(), acme, kgo.ConsumeTopics("in")).PollFetches(ctx).Err(),
		"another group": connect(t, b.Addr(), acme, kgo.ConsumeTopics("out"), kgo.ConsumerGroup("sluice")).PollFetches(ctx).Err(),
	} {
		if !errors.Is(err, kerr.TopicAuthorizationFailed) && !errors.Is(err, kerr.GroupAuthorizationFailed) {
			t.Errorf("%s: got %v, want an authorization error", name, err)
		}
	}
}

func TestTopicsAreNotCreatedByUse(t *testing.T) {
	client := connect(t, provisionedBroker(t).Addr(), admin, kgo.AllowAutoTopicCreation(), kgo.UnknownTopicRetries(0))
	if err := client.ProduceSync(testContext(t), &kgo.Record{Topic: "new"}).FirstErr(); !errors.Is(err, kerr.UnknownTopicOrPartition) {
		t.Fatalf("got %v, want an unknown topic", err)
	}
}

func TestAppendTimeReplacesTheProducersTime(t *testing.T) {
	b, ctx := provisionedBroker(t), testContext(t)
	claimed, before := time.UnixMilli(1e12), time.Now().Truncate(time.Millisecond)
	value := strings.Repeat("event ", 100)
	for _, codec := range codecs {
		check(t, connect(t, b.Addr(), acme, kgo.ProducerBatchCompression(codec)).ProduceSync(ctx,
			&kgo.Record{Topic: "in", Value: []byte(value), Timestamp: claimed},
			&kgo.Record{Topic: "in", Value: []byte(value), Timestamp: claimed.AddDate(90, 0, 0)},
		).FirstErr())
	}
	client := connect(t, b.Addr(), admin, kgo.ConsumeTopics("in", "work"))
	check(t, client.ProduceSync(ctx,
		&kgo.Record{Topic: "in", Value: []byte(value), Timestamp: claimed},
		&kgo.Record{Topic: "work", Value: []byte(value), Timestamp: claimed},
	).FirstErr())
	for _, r := range poll(t, client, 2*len(codecs)+2) {
		appended := r.Attrs.TimestampType() == 1 && !r.Timestamp.Before(before) && !r.Timestamp.After(time.Now())
		if string(r.Value) != value || r.Topic == "in" && !appended || r.Topic == "work" && !r.Timestamp.Equal(claimed) {
			t.Errorf("%s offset %d has time %v and %d bytes", r.Topic, r.Offset, r.Timestamp, len(r.Value))
		}
	}
}

func TestProduceWithoutAcks(t *testing.T) {
	b := provisionedBroker(t)
	put(t, connect(t, b.Addr(), acme, kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite()), "in", "a", "b", "c")
	poll(t, connect(t, b.Addr(), admin, kgo.ConsumeTopics("in")), 3)
	wantLog(t, b.Addr(), "in", 0, "a", "b", "c")
}

func TestAdminPasswordFollowsTheConfig(t *testing.T) {
	dir := t.TempDir()
	startBroker(t, dir).Close()
	cfg := brokerConfig(dir)
	cfg.Admin.Password = "changed"
	b := must(StartBroker(cfg))
	defer b.Close()
	check(t, connect(t, b.Addr(), cfg.Admin).Ping(testContext(t)))
	if err := connect(t, b.Addr(), admin).Ping(testContext(t)); !errors.Is(err, kerr.SaslAuthenticationFailed) {
		t.Fatalf("the old password gave %v", err)
	}
}

func TestWildcardListenerAdvertisesAnAddressThatWorks(t *testing.T) {
	cfg := brokerConfig(t.TempDir())
	cfg.Listen = "0.0.0.0:0"
	b := must(StartBroker(cfg))
	defer b.Close()
	advertised := must(kadm.NewClient(connect(t, b.Addr(), admin)).ListBrokers(testContext(t)))[0]
	if got := net.JoinHostPort(advertised.Host, fmt.Sprint(advertised.Port)); got != b.Addr() || advertised.Host != "127.0.0.1" {
		t.Fatalf("advertised %s, listening at %s", got, b.Addr())
	}
}

func TestKcat(t *testing.T) {
	needProgram(t, "kcat")
	b := provisionedBroker(t)
	kcat := func(input string, args ...string) (string, error) {
		cmd := exec.CommandContext(testContext(t), "kcat", append([]string{
			"-b", b.Addr(), "-X", "security.protocol=SASL_PLAINTEXT", "-X", "sasl.mechanism=" + Mechanism,
			"-X", "sasl.username=" + acme.Username, "-X", "sasl.password=" + acme.Password,
		}, args...)...)
		cmd.Stdin = strings.NewReader(input)
		out, err := cmd.CombinedOutput()
		if err != nil {
			err = fmt.Errorf("%w: %s", err, out)
		}
		return string(out), err
	}
	var sent []string
	for _, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		sent = append(sent, strings.Repeat(codec, 100))
		must(kcat(sent[len(sent)-1]+"\n", "-P", "-t", "in", "-z", codec, "-H", "source=kcat", "-X", "enable.idempotence=true"))
	}
	wantLog(t, b.Addr(), "in", 0, sent...)

	put(t, connect(t, b.Addr(), admin), "out", "verdict")
	if out := must(kcat("", "-q", "-G", "acme.kcat", "-X", "auto.offset.reset=earliest", "-c", "1", "out")); out != "verdict\n" {
		t.Errorf("kcat read %q", out)
	}
	_, err := kcat("forged\n", "-P", "-t", "out")
	wantError(t, err, "authorization failed")
}

// Each round writes and commits until the kill, and the next must find all that
// was acknowledged, with the users, ACLs and topic ids as they were.
func TestBrokerSurvivesKill(t *testing.T) {
	dir, ctx := t.TempDir(), testContext(t)
	acked := map[int64]string{}
	var topicID kadm.TopicID
	for round := range 6 {
		addr, kill := startVictim(t, "broker", dir)
		if round%2 == 0 { // it must be both harmless and needless to repeat
			provision(t, addr)
		}
		member := connect(t, addr, admin, kgo.ConsumeTopics("in"), kgo.ConsumerGroup("sluice"), kgo.InstanceID("node"), kgo.DisableAutoCommit())
		adm := kadm.NewClient(member)
		id := must(adm.ListTopics(ctx, "in"))["in"].ID
		if round > 0 {
			commit, _ := must(adm.FetchOffsets(ctx, "sluice")).Lookup("in", 0)
			if id != topicID || commit.Metadata == "" || commit.At != int64(round) {
				t.Fatalf("round %d: topic id %v (was %v), commit %+v", round, id, topicID, commit)
			}
		}
		topicID = id
		_, values := readAll(t, addr, "in")
		for offset, value := range acked {
			if offset >= int64(len(values)) || values[offset] != value {
				t.Fatalf("round %d: offset %d lost %q", round, offset, value)
			}
		}
		if len(slices.Compact(slices.Sorted(slices.Values(values)))) != len(values) {
			t.Fatalf("round %d: a record was stored twice", round)
		}

		producer := connect(t, addr, acme, kgo.ProducerBatchMaxBytes(1024))
		put(t, producer, "in", fmt.Sprint("first of ", round))
		check(t, member.CommitRecords(ctx, poll(t, member, 1)[0]))
		acks := make(chan *kgo.Record, 20_000)
		for i := range cap(acks) {
			producer.Produce(ctx, &kgo.Record{Topic: "in", Value: []byte(strconv.Itoa(round*cap(acks) + i))}, func(r *kgo.Record, err error) {
				if err == nil {
					acks <- r
				}
			})
		}
		for n := 0; n < 300 || len(acks) > 0; n++ {
			select {
			case r := <-acks:
				acked[r.Offset] = string(r.Value)
			case <-ctx.Done():
				t.Fatal(context.Cause(ctx))
			}
			if n == 299 {
				kill()
			}
		}
		producer.Close()
		member.Close()
	}
}
