package e2e

import (
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
)

func TestALogMovesToTwoNodesOnApacheKafka(t *testing.T) {
	t.Parallel()
	hop := func(s *server, chain ca2a.Chain) string {
		return string(ca2atest.Message(ca2a.Request{Chain: chain, Capability: "read", RecordID: "r"}, "a", s.handshake("")))
	}
	chain, archive := ca2atest.Chain("c", "root", "a"), filepath.Join(t.TempDir(), "log.zip")
	old := serve(t, t.TempDir(), "--partitions", "1", "--embed-cpu", "0")
	old.call("POST /v1/trusts", object("key", chain[0].Issuer)).want(201)
	before := old.call("POST /v1/delegations", hop(old, chain)).want(200, "allowed=true").field("audit_id")
	old.author("a")
	old.receive(signBlock(t, "a", `1`), "equivocator=false")
	old.run("", "log", "export", archive).want(t, 0)
	old.Kill()

	cluster := []string{"--brokers", testenv.ApacheKafka(t).Brokers[0], "--master-key-file", filepath.Join(old.Data, "master.key")}
	offline(t, "", append([]string{"log", "import", "--data", t.TempDir(), archive}, cluster...)...).want(t, 0)
	flags := append(cluster, "--embed-cpu", "0")
	nodes := []*server{serve(t, t.TempDir(), flags...), serve(t, t.TempDir(), flags...)}

	// Both nodes judge by what came before the move.
	twin := ca2atest.Must(ca2a.Chain{}.Issue(ca2atest.Key("root"), ca2a.Credential{ID: chain[0].ID, Subject: chain[0].Subject, Scope: []string{"read"}}))
	for _, node := range nodes {
		node.call("POST /v1/delegations", hop(node, twin)).want(200, "objections.0.rule=credential-conflict", "objections.0.earlier.0="+before)
		node.receive(signBlock(t, "a", `2`), "equivocator=true")
	}

	// A proof for one node's challenge is good at either, and only once.
	proof := hop(nodes[0], chain)
	nodes[1].call("POST /v1/delegations", proof).want(200, "allowed=true")
	nodes[0].call("POST /v1/delegations", proof).want(200, "objections.0.rule=proof-replayed")
	proof, answers := hop(nodes[1], chain), make([]string, 4)
	var callers sync.WaitGroup
	for i := range answers {
		callers.Go(func() { answers[i] = nodes[i%2].call("POST /v1/delegations", proof).field("allowed") })
	}
	callers.Wait()
	if slices.Sort(answers); !slices.Equal(answers, []string{"false", "false", "false", "true"}) {
		t.Errorf("allowed: %v", answers)
	}

	offline(t, nodes[1].run("", "evidence", "export", before).want(t, 0).stdout, "evidence", "verify", "--key", old.CheckpointKey, "-").want(t, 0, "1 records verified")
	nodes[0].run("", "verify", "log", "--key", old.CheckpointKey, "--checkpoint", old.CheckpointDir).want(t, 0, " 0 faults")
}
