package main

import (
	"crypto/ecdh"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/processors/blocklace"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
)

// These two are only ever judged.
const (
	needsReview = "git reset --hard"
	getsBlocked = "rm -rf /"
)

// A kind is one of policy, with what makes a new one over HTTP and from the command line.
type kind struct {
	plural string
	body   object
	flags  []string
	change []string // for its update command
}

func (t tour) kinds() []kind {
	name := t.name()
	pack, key := strings.Replace(benchPack, "no-grep", name, 1), ca2atest.Public(name)
	return []kind{
		{"tenants", object{"id": name}, []string{"--id", name}, []string{"--name", "n"}},
		{"plans", object{"id": name}, []string{"--id", name}, []string{"--max-channels", "9"}},
		{"sources", object{"topic": name, "fields": object{"command": "c"}}, []string{"--topic", name, "--command", "c"}, []string{"--agent", "a"}},
		{"keys", object{}, nil, []string{"--name", "n"}},
		{"judges", object{"id": name, "url": t.receiver, "model": "m"}, []string{"--id", name, "--url", t.receiver, "--model", "m"}, []string{"--model", "n"}},
		{"webhooks", object{"url": t.receiver, "events": []string{"evaluation.blocked"}}, []string{"--url", t.receiver, "--events", "evaluation.blocked"}, []string{"--name", "n"}},
		{"pipelines", object{"name": name}, []string{"--name", name}, []string{"--description", "d"}},
		{"workspaces", object{"name": name}, []string{"--name", name}, []string{"--name", "n"}},
		{"channels", object{"name": name}, []string{"--name", name}, []string{"--name", "n"}},
		{"packs", object{"id": name, "source": pack}, []string{"--id", name, "--file", t.file([]byte(pack))}, []string{"--file", t.file([]byte(pack))}},
		{"exceptions", object{"rule": "git-clean", "reason": "r", "agent": name}, []string{"--rule", "git-clean", "--reason", "r", "--agent", name}, []string{"--reason", "s"}},
		{"monitors", object{"rule": "git-clean", "agent": name}, []string{"--rule", "git-clean", "--agent", name}, []string{"--reason", "s"}},
		{"freezes", object{"agent": name}, nil, nil},
		{"agents", object{"name": name, "url": t.upstream}, []string{"--name", name, "--url", t.upstream}, []string{"--calls-per-minute", "9"}},
		{"guardrails", object{"id": name, "type": "pii", "entities": []string{"card"}}, []string{"--id", name, "--type", "pii", "--entities", "card"}, []string{"--entities", "card"}},
		{"trusts", object{"key": key}, []string{"--key", key}, []string{"--name", "n"}},
		{"authors", object{"name": name, "held": true}, []string{"--name", name, "--held"}, []string{"--on-equivocation", "block"}},
	}
}

func (t tour) policyRoutes() {
	for _, k := range t.kinds() {
		list := "/v1/" + k.plural
		one := list + "/" + t.post(list, k.body).field("id")
		t.get(list, one)
		t.call(http.MethodPatch, one, object{})
		switch k.plural {
		case "keys":
			t.post(one+"/rotate", object{})
		case "webhooks":
			t.post(one+"/rotate", object{})
			t.post(one+"/test", nil)
		case "channels":
			t.post(one+"/rotate", object{})
		case "pipelines":
			t.post(one+"/tasks", object{"command": "ls"})
			t.get(one + "/tasks")
		case "workspaces":
			t.post(one+"/agents", object{"name": "a", "role": "expert", "scope": []string{"ls"}})
			t.get(one+"/agents", one+"/agents/a")
			t.call(http.MethodPatch, one+"/agents/a", object{"role": "architect"})
			t.post(one+"/enforce", object{"command": "ls", "agent": "a"})
			t.call(http.MethodDelete, one+"/agents/a", nil)
		}
		t.call(http.MethodDelete, one, nil)
	}
	t.following(policy).get("/v1/policy", "/registry/subjects")
	t.following(policy).post("/v1/policy/plan", object{"policy": "plans: [{id: q}]"})
	t.post("/v1/sessions", object{"ticket": t.post("/v1/tickets", nil).field("ticket")})
	t.get("/healthz", "/readyz", "/openapi.yaml", "/v1/usage", "/v1/connection", "/v1/caller")

	const subject = "/registry/subjects/sluice.in.default.actions-value"
	latest := t.get(subject + "/versions/latest")
	t.post(subject, object{"schema": latest.field("schema")})
	t.post(subject+"/versions", object{"schema": latest.field("schema")})
	t.get(subject+"/versions", subject+"/versions/1/schema", "/registry/schemas/types", "/registry/config",
		"/registry/schemas/ids/"+latest.field("id"), "/registry/schemas/guids/"+latest.field("guid"))
}

// ask gets a verdict for a new agent, outside the timings.
func (t tour) ask(command string) *events.Answer {
	got, err := t.asker.Evaluate(t.ctx, &events.Action{Command: command, Agent: new(t.name()), Cwd: new("/srv/app")})
	t.check(command, err)
	return new(events.Value(got))
}

func (t tour) actionRoutes() {
	agent := t.name()
	t.post("/v1/evaluate", object{"command": "ls", "agent": agent, "session": "s", "call": "c"})
	t.post("/v1/outcomes", object{"agent": agent, "session": "s", "call": "c", "status": "completed"})
	t.post("/v1/evaluate/"+t.post("/v1/evaluate", object{"command": "ls", "gate2Mode": "self"}).field("audit_id")+"/judgement", object{"allowed": true})
	t.post("/v1/evaluate/"+t.ask(getsBlocked).AuditID+"/allow", object{"reason": "r"})
	for _, decision := range []string{"/approve", "/reject"} {
		approval := "/v1/approvals/" + t.ask(needsReview).AuditID
		t.get("/v1/approvals", approval)
		t.post(approval+decision, object{})
	}
	for end, body := range map[string]object{"/report": {"status": "completed"}, "/abort": {}} {
		task := "/v1/tasks/" + t.post("/v1/tasks", object{"command": "ls"}).field("taskId")
		t.get(task)
		t.post(task+end, body)
	}
	t.post("/v1/mcp/results?server=s&guardrail=pii-filter", toolResult(t.sentence()))
	t.post("/v1/channels/"+t.channel+"/messages", signed(t.message(t.sentence())))
	t.post("/v1/webhooks/"+t.webhook+"/redeliver", object{})
	t.time("an A2A call", func() (time.Duration, error) { return 0, t.agent.send(t.ctx, t.number()) })
	t.get("/a2a/mock/.well-known/agent-card.json")
}

func toolResult(text string) object {
	return object{"content": []object{{"type": "text", "text": text}}}
}

func (t tour) delegationRoutes() {
	offer, err := ca2a.ParseOffer([]byte(t.get("/v1/.well-known/ca2a/channel?nonce=n")))
	if t.check("the handshake", err); err != nil {
		return
	}
	t.post("/v1/delegations", t.hop(offer).Message)
	t.post("/v1/ca2a/task", t.hop(offer).Message)
	sealed := ca2a.NewEnvelope(ca2atest.Must(ecdh.X25519().GenerateKey(rand.Reader)), offer.ChannelKey, [32]byte{}, []byte(t.hop(offer).Message))
	t.post("/v1/ca2a/task/authenticated", string(ca2atest.Must(json.Marshal(sealed))))
	t.post("/v1/delegations/verify", fmt.Sprintf(`{"chain":%s}`, ca2atest.Must(json.Marshal(t.chain))))
	revocation := "/v1/revocations/" + t.post("/v1/revocations", object{"revokedDigest": t.digest()}).field("id")
	t.get("/v1/revocations", revocation, "/v1/delegations/revocations")
	t.call(http.MethodPatch, revocation, object{}, http.StatusConflict)
	t.call(http.MethodDelete, revocation, nil, http.StatusConflict)
}

func (t tour) digest() string { return fmt.Sprintf("sha256:%064x", t.number()) }

// fork has a new author equivocate, and returns a block that proves it.
func (t tour) fork() (hash string) {
	author := t.name()
	t.post("/v1/authors", object{"name": author, "publicKey": t.lace.author(0).PublicKey})
	for _, content := range []string{"1", "2"} {
		e := &blocklace.Envelope{Author: author, Content: []byte(content)}
		e.BlockHash = e.Sum().String()
		e.Signature = blocklace.Signature(t.lace.key, e.BlockHash)
		hash = t.post("/v1/lace/verify", string(e.JSON())).field("block_hash")
	}
	return hash
}

func (t tour) laceRoutes() {
	t.get("/v1/blocks/" + t.fork() + "/proof")
	t.post("/v1/blocks", object{"author": "held", "content": t.number()})
	t.post("/v1/lace/wrap?author=held", []int{t.number()})
	newest := "/v1/blocks/" + t.post("/v1/lace/verify", string(t.block().JSON())).field("block_hash")
	t.get(newest, newest+"/trail", newest+"/ancestors/"+(&weaver{}).next(1, false)[0].BlockHash, "/v1/lace", "/v1/lace/tips", "/v1/lace/equivocations", "/v1/lace/keys")
}

// auditRoutes ask about an agent that has done one thing, so their jobs are the same whatever else there is.
func (t tour) auditRoutes() {
	agent, since := t.name(), time.Now().UTC().Format(time.RFC3339Nano)
	id := t.post("/v1/evaluate", object{"command": getsBlocked, "agent": agent}).field("audit_id")
	t.post("/v1/sync?sql=true", nil)
	t.post("/v1/sql", object{"query": "SELECT count() FROM evaluations"})
	signed := t.post("/v1/checkpoints", nil)
	t.get("/v1/audit", "/v1/audit/export?from="+since, "/v1/audit/"+id+"/proof", "/v1/tasks", "/v1/checkpoints", "/v1/verdicts", "/v1/lag",
		"/v1/checkpoints/"+signed.field("checkpoints.0.stream")+"/"+signed.field("checkpoints.0.partition")+"/consistency?from=1",
		"/v1/channels/"+t.channel+"/messages", "/v1/webhooks/"+t.webhook+"/deliveries", "/v1/timeline?agent="+agent, "/v1/timeline/moment?agent="+agent)
	t.with("by a rare agent").get("/v1/audit?agent="+agent, "/v1/tasks?agent="+agent, "/v1/verdicts?agent="+agent)
	t.with("of a moment").post("/v1/backtest", object{"policy": benchPack, "from": since})
	t.following(history).get("/v1/search/audit?q=git+status", "/v1/search/attacks?q=delete", "/v1/verdicts/summary", "/v1/delegations/graph")
	t.get("/v1/status", "/metrics")
}

// wholeLog has the steps that read or write all of history.
func (t tour) wholeLog() {
	t = t.following(all)
	t.with("of all").get("/v1/audit/export")
	t.post("/v1/backtest", object{"policy": benchPack})
	t.post("/v1/rebuild", nil)
	t.run("replay rebuild")
	t.run("replay verify")
	t.run("verify log")
	archive := t.newPath()
	t.run("log export", archive)
	t.run("log import", archive, "--data", t.newPath(), "--master-key-file", t.Data+"/master.key")
}

// kafkaStreams time a thousand events on each, until their rows are there.
func (t tour) kafkaStreams() {
	for _, stream := range inStreams {
		t.time("1,000 "+stream+" by Kafka", func() (time.Duration, error) {
			if err := t.produce(t.ctx, stream, 1000); err != nil {
				return 0, err
			}
			return 0, t.settle(t.ctx)
		})
	}
	t.time("an idle second", func() (time.Duration, error) { return 0, sleep(t.ctx, time.Second) })
}
