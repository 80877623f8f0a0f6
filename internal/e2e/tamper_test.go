package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/testenv"
)

// eightVerdicts fills the one partition of a new server. The id of record n is at n.
func eightVerdicts(s *server) (ids []string) {
	ids = []string{""}
	for n := 1; n <= 8; n++ {
		ids = append(ids, s.evaluate("a", fmt.Sprint("echo ", n)).want(200).field("audit_id"))
	}
	return ids
}

func wantFault(t *testing.T, o outcome, place string, seq int, more ...string) {
	t.Helper()
	response{t: t, text: o.want(t, 1).stdout}.want(0, append(more, "faults.#=1", "faults.0.place="+place, fmt.Sprint("faults.0.seq=", seq))...)
}

func TestVerifyLogNamesTheFirstTamperedRow(t *testing.T) {
	t.Parallel()
	writer, reader := testenv.ClickHouse(t)
	s := serve(t, t.TempDir(), "--partitions", "1", "--embed-cpu", "0", "--clickhouse", writer, "--clickhouse-reader", reader)
	ids := eightVerdicts(s)
	s.wantSQL("SELECT count() FROM evaluations", "8")
	s.run("", "verify", "log", "--clickhouse", writer).want(t, 0, " 0 faults")

	options, err := clickhouse.ParseDSN(writer + "/sluice?mutations_sync=1&async_insert=0")
	testenv.Must(t, err)
	db, err := clickhouse.Open(options)
	testenv.Must(t, err)
	defer db.Close()
	// The damage adds up, and each is earlier in the log than the last, so it is the one to be named.
	for _, c := range []struct {
		statement, table string
		seq              int
		problem          string
	}{
		{"ALTER TABLE evaluations UPDATE command = 'true' WHERE log_seq = 7", "evaluations", 7, `changed: command is "true", and the log says "echo 7"`},
		{"ALTER TABLE evaluations DELETE WHERE log_seq = 6", "evaluations", 6, "removed"},
		{"INSERT INTO evaluations SELECT * REPLACE ('evt_forged' AS audit_id) FROM evaluations WHERE log_seq = 5", "evaluations", 5, `inserted, with audit_id "evt_forged"`},
		{"INSERT INTO evaluations SELECT * FROM evaluations WHERE log_seq = 4", "evaluations", 4, "inserted"},
		{"ALTER TABLE ocsf UPDATE record = '{}' WHERE log_stream = 'actions' AND log_seq = 3", "ocsf", 3, "changed: record"},
		{"ALTER TABLE evaluations DELETE WHERE log_seq = 1", "evaluations", 1, "removed"},
	} {
		testenv.Must(t, db.Exec(testenv.Context(t), c.statement))
		wantFault(t, s.run("", "verify", "log", "--json", "--clickhouse", writer), "table "+c.table, c.seq, "faults.0.audit_id="+ids[c.seq], "faults.0.problem~"+c.problem)
	}
	s.run("", "verify", "log", "--no-sql").want(t, 0, " 0 faults")
}

// A logCopy has the records of each topic that sluice verify log reads.
type logCopy map[string][]*kgo.Record

func copyLog(t *testing.T, login *client.Kafka) logCopy {
	log, err := stream.Open(stream.Config{Client: login.Options(), Logger: testenv.Logger(t)})
	testenv.Must(t, err)
	defer log.Close()
	topics := logCopy{events.CheckpointsTopic: nil}
	for _, chain := range stream.Chains {
		topics[chain.Topic] = nil
	}
	for topic := range topics {
		_, err := log.Scan(testenv.Context(t), topic, 0, 0, func(r *kgo.Record) error {
			topics[topic] = append(topics[topic], &kgo.Record{Topic: topic, Key: r.Key, Value: r.Value})
			return nil
		})
		testenv.Must(t, err)
	}
	return topics
}

// verify puts the copy on a broker of its own, behind an API that says all is well, and checks it from there.
func (topics logCopy) verify(t *testing.T, flags ...string) outcome {
	login := testenv.EmbeddedBroker(t)
	producer := kafkaClient(t, login)
	for topic, records := range topics {
		_, err := kadm.NewClient(producer).CreateTopic(testenv.Context(t), 1, 1, nil, topic)
		testenv.Must(t, err)
		testenv.Must(t, producer.ProduceSync(testenv.Context(t), records...).FirstErr())
	}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(client.Connection{Auditor: login})
	}))
	defer api.Close()
	data := t.TempDir()
	testenv.Must(t, os.WriteFile(filepath.Join(data, client.FileName), []byte(object("url", api.URL, "apiKey", "any")), 0o600))
	return offline(t, "", append([]string{"verify", "log", "--data", data, "--json", "--no-sql"}, flags...)...)
}

// forged returns a record with another command, and the hash to match.
func forged(t *testing.T, record *kgo.Record) *kgo.Record {
	return rewritten(t, record, func(v *events.ActionVerdict) { v.Input.Command = "true" })
}

func rewritten(t *testing.T, record *kgo.Record, change func(*events.ActionVerdict)) *kgo.Record {
	verdict, err := events.Actions.Verdicts.Decode(record.Value)
	testenv.Must(t, err)
	change(verdict)
	value, err := events.Actions.Verdicts.Encode(verdict)
	testenv.Must(t, err)
	hash := stream.HashOf(value)
	return &kgo.Record{Topic: record.Topic, Key: hash[:], Value: value}
}

// relinked mends the chain of hashes, so that only a checkpoint can tell.
func relinked(t *testing.T, records []*kgo.Record) []*kgo.Record {
	for i := 1; i < len(records); i++ {
		records[i] = rewritten(t, records[i], func(v *events.ActionVerdict) { v.Link.Seq, v.Link.Prev = int64(i+1), records[i-1].Key })
	}
	return records
}

func TestVerifyLogNamesTheFirstTamperedRecord(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), append([]string{"--partitions", "1"}, withoutSQL...)...)
	ids, topic := eightVerdicts(s), events.Actions.VerdictTopic()
	witnessed := filepath.Join(t.TempDir(), "checkpoints.json")
	testenv.Must(t, os.WriteFile(witnessed, []byte(s.call("POST /v1/checkpoints", "").want(200).text), 0o600))
	flags := []string{"--key", s.CheckpointKey, "--checkpoint", witnessed}
	untouched := copyLog(t, s.Auditor)
	relinked(t, untouched[topic]) // which must change nothing by itself
	untouched.verify(t, flags...).want(t, 0)

	type records = []*kgo.Record
	for _, c := range []struct {
		name    string
		tamper  func(records) records
		seq     int
		problem string
	}{
		{"changed", func(r records) records { r[3].Value = forged(t, r[3]).Value; return r }, 4, "does not match its hash"},
		{"changed and hashed again", func(r records) records { r[3] = forged(t, r[3]); return r }, 4, "changed"},
		{"two changed and relinked", func(r records) records { r[2], r[5] = forged(t, r[2]), forged(t, r[5]); return relinked(t, r) }, 3, "changed"},
		{"removed", func(r records) records { return slices.Delete(r, 4, 5) }, 5, "removed"},
		{"removed and relinked", func(r records) records { return relinked(t, slices.Delete(r, 4, 5)) }, 5, "removed"},
		{"the last removed", func(r records) records { return r[:7] }, 8, "removed"},
		{"inserted", func(r records) records { return slices.Insert(r, 1, forged(t, r[1])) }, 2, "offset 1 was inserted"},
		{"inserted and relinked", func(r records) records { return relinked(t, slices.Insert(r, 5, forged(t, r[4]))) }, 6, "offset 5 was inserted"},
	} {
		topics := copyLog(t, s.Auditor)
		topics[topic] = c.tamper(topics[topic])
		t.Run(c.name, func(t *testing.T) {
			wantFault(t, topics.verify(t, flags...), topic, c.seq, "faults.0.audit_id="+ids[c.seq], "faults.0.problem~"+c.problem)
		})
	}

	t.Run("beside the chain", func(t *testing.T) {
		topics := copyLog(t, s.Auditor)
		chain := topics[topic]
		rival := rewritten(t, chain[2], func(v *events.ActionVerdict) { v.RuleVersion = "0" })
		duplicate := rewritten(t, chain[3], func(*events.ActionVerdict) {})
		topics[topic] = slices.Insert(chain, 5, rival, duplicate)
		response{t: t, text: topics.verify(t, flags...).want(t, 0).stdout}.want(0, "leftovers=2")

		// A stray stays on the topic for ever, so it must not hide what is done later.
		topics = copyLog(t, s.Auditor)
		chain = topics[topic]
		topics[topic] = slices.Insert(chain[:7], 5, forged(t, chain[2]), forged(t, chain[3]))
		response{t: t, text: topics.verify(t, flags...).want(t, 1).stdout}.want(0, "leftovers=0", "faults.#=2",
			"faults.0.place="+topic, "faults.0.offset=5", "faults.0.problem~inserted after record 5", "faults.1.seq=8")
	})
	t.Run("with the checkpoints removed too", func(t *testing.T) {
		topics := copyLog(t, s.Auditor)
		topics[topic][3] = forged(t, topics[topic][3])
		topics[topic], topics[events.CheckpointsTopic] = relinked(t, topics[topic]), nil
		wantFault(t, topics.verify(t, flags...), topic, 1, "faults.0.problem~this or a later record, up to 8")
	})
}
