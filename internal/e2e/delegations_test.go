package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
)

// A keyring is a folder of keys and chains, made with the CLI. Alice has read and write from the root, and gave Bob read.
type keyring struct {
	t      *testing.T
	folder string
	public map[string]string
}

func (k *keyring) path(name string) string { return filepath.Join(k.folder, name) }

// arguments splits a command line, in which @name is a file of the folder.
func (k *keyring) arguments(line string) []string {
	return strings.Fields(strings.ReplaceAll(line, "@", k.folder+"/"))
}

func (k *keyring) run(stdin, line string) outcome {
	k.t.Helper()
	return offline(k.t, stdin, k.arguments(line)...)
}

func (k *keyring) save(name, line string) {
	k.t.Helper()
	testenv.Must(k.t, os.WriteFile(k.path(name), []byte(k.run("", line).want(k.t, 0).stdout), 0o600))
}

func newKeyring(t *testing.T) *keyring {
	k := &keyring{t, t.TempDir(), map[string]string{}}
	for _, name := range []string{"root", "alice", "bob"} {
		k.public[name] = strings.TrimSpace(k.run("", "delegate keygen @"+name).want(t, 0).stdout)
	}
	k.save("alice.json", "delegate issue --key @root --id to-alice --scope write,read --ttl 1h --subject "+k.public["alice"])
	k.save("bob.json", "delegate issue --key @alice --chain @alice.json --id to-bob --scope read --subject "+k.public["bob"])
	return k
}

func TestDelegationOffline(t *testing.T) {
	t.Parallel()
	k := newKeyring(t)
	verify := "verify chain --json --trusted-root " + k.public["bob"] + " " + k.public["root"] + " "
	k.run("", verify+"@bob.json").want(t, 0, `{"verified":true,"hops":2,`)
	k.run("", verify+"--max-depth 0 @bob.json").want(t, 1, `{"verified":false,"code":"DELEGATION_DEPTH_EXCEEDED"`)
	k.run("", verify+"--at-time 99999999999 @bob.json").want(t, 1, ca2a.Expired)
	k.run("", "verify chain @bob.json").want(t, 1, ca2a.UntrustedRoot)
	k.run("\ufeff"+string(ca2atest.Must(os.ReadFile(k.path("bob.json"))))+"\r\n", verify+"-").want(t, 0)
	k.run("not JSON", verify+"-").want(t, 1, ca2a.InvalidCredential)
	offline(t, "", "delegate", "issue", "--key", k.path("root"), "--subject", k.public["bob"], "--scope", "read, write").want(t, 0, `"scope":["read","write"]`)
	k.run("", verify+"--max-age 5 @bob.json").want(t, 3, "--lineage")
	k.run("", "delegate keygen @root").want(t, 3, "exists")
	k.run("", "delegate issue --key @bob --chain @bob.json --scope write --subject "+k.public["bob"]).want(t, 3, ca2a.ScopeEscalation)

	k.run("", "delegate revoke --offline --key @bob --chain @bob.json").want(t, 3, "would not count")
	k.save("revoked.json", "delegate revoke --offline --key @root --chain @bob.json to-alice")
	k.run("", verify+"--revocations @revoked.json @bob.json").want(t, 1, ca2a.Revoked)

	const trace = "delegate trace --chain @bob.json --subject did:web:example.com --model p/m --image v1 --policy @bob.json --key "
	k.save("first.json", trace+"@alice")
	k.save("both.json", trace+"@bob --lineage @first.json")
	k.run("", verify+"--lineage @both.json @bob.json").want(t, 0, `"lineage":"authenticated"`)
	k.run("", verify+"--lineage @first.json @bob.json").want(t, 1, ca2a.ProvenanceLinkBroken)

	sealed := k.run("a\x00b", "delegate seal --to "+k.run("", "delegate keygen --channel @channel").stdout).want(t, 0).stdout
	k.run(sealed, "delegate open --key @channel").want(t, 0, "a\x00b")
	k.run(sealed, "delegate open --key @root").want(t, 3, "not an X25519 private key")
}

func (s *server) handshake(callee string) *ca2a.Offer {
	s.t.Helper()
	return ca2atest.Must(ca2a.ParseOffer([]byte(s.call("GET /v1/.well-known/ca2a/channel?nonce=n&callee="+callee, "").want(200).text)))
}

func TestDelegations(t *testing.T) {
	t.Parallel()
	data, k := t.TempDir(), newKeyring(t)
	flags := []string{"--embed-cpu", "0", "--allow-network", "127.0.0.0/8", "--snapshot-bytes", "20000"}
	s := serve(t, data, flags...)
	run := func(s *server, stdin, line string) outcome { s.t.Helper(); return s.run(stdin, k.arguments(line)...) }
	const asBob = "delegate present --key @bob --chain @bob.json --agent bob "
	s.call("POST /v1/tenants", `{"id":"other"}`).want(201)
	hooks := newReceiver(t, func(int) int { return http.StatusOK })
	s.call("POST /v1/webhooks", object("url", hooks.URL, "events", []string{"delegation.denied"})).want(201)

	run(s, "", asBob+"read").want(t, 1, ca2a.UntrustedRoot)
	hooks.await(t, 1)[0].want(200, "data.code="+ca2a.UntrustedRoot, "data.credential_id=to-bob", "data.assurance=none")
	run(s, "", "trusts create --name ops --allow read --key "+k.public["root"]).want(t, 0)
	s.call("POST /v1/trusts", object("key", k.public["root"])).want(409)
	s.call("POST /v1/trusts", object("key", ca2atest.Public("root"))).want(201)
	run(s, run(s, "", "policy export").want(t, 0, k.public["root"]).stdout, "policy apply --dry-run -").want(t, 0)

	first := response{text: run(s, "", "delegate present --json --key @alice --chain @alice.json --agent alice read").want(t, 0).stdout}
	line := run(s, "for the worker", asBob+"--print --callee worker --payload - --parent "+first.field("record_hash")+" read").want(t, 0).stdout
	worker := s.key("agent", "worker")
	second := s.as(worker, "POST /v1/delegations", line).want(200, "allowed=true", "payload=opened", "plaintext=Zm9yIHRoZSB3b3JrZXI=", "assurance=none")
	hop := second.field("audit_id")

	// A proof is good once, at either door and after a crash.
	racing, allowed := run(s, "", asBob+"--print read").stdout, atomic.Int32{}
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if s.call("POST /v1/delegations", racing).field("allowed") == "true" {
				allowed.Add(1)
			}
		})
	}
	if callers.Wait(); allowed.Load() != 1 {
		t.Errorf("allowed %d times", allowed.Load())
	}
	used, unused := run(s, "", asBob+"--print read").stdout, run(s, "", asBob+"--print read").stdout
	s.call("POST /v1/delegations", used).want(200, "allowed=true")
	s.Kill()
	s = serve(t, data, flags...)
	run(s, used+unused+"{}\n[]\n", "produce --wait delegations").want(t, 3, "block   read  [proof-replayed]\nallow   read\n", ca2a.TransportError, "line 4")

	t.Run("others' clients", func(t *testing.T) { delegatingClients(s.in(t), k) })

	t.Run("documents are verified", func(t *testing.T) {
		chain := string(ca2atest.Must(os.ReadFile(k.path("bob.json"))))
		s.in(t).call("POST /v1/delegations/verify", `{"chain":`+chain+`,"records":[`+first.field("record")+","+second.field("record")+`]}`).
			want(200, "verified=true", "records=structural_only", "revocation=not_revoked")
	})

	t.Run("one id with two bodies", func(t *testing.T) {
		s := s.in(t)
		k.save("twin.json", "delegate issue --key @alice --chain @alice.json --id to-bob --scope read,write --subject "+k.public["bob"])
		run(s, "", "delegate present --key @bob --chain @twin.json read").want(t, 1, "credential-conflict", hop)
		s.wantSQL("SELECT matched, enforced FROM findings WHERE rule = 'credential-conflict'", "to-bob\ttrue")
	})

	t.Run("an action carries its delegation", func(t *testing.T) {
		s := s.in(t)
		under := func(id string) string { return object("command", "git status", "agent", "worker", "delegation", id) }
		s.as(worker, "POST /v1/evaluate", under(hop)).want(200, "allowed=true")
		s.as(worker, "POST /v1/tasks", under(hop)).want(201)
		run(s, under(hop), "produce --wait actions").want(t, 0, "allow")
		s.call("POST /v1/evaluate", under(hop)).want(403, "error~bound")
		s.as(s.key("agent", "other"), "POST /v1/evaluate", under(hop)).want(403)
		run(s, strings.Replace(under(hop), "worker", "other", 1), "produce --wait actions").want(t, 3, "bound")
		denied := s.call("POST /v1/delegations", line).want(200, "allowed=false").field("audit_id")
		for _, id := range []string{denied, "nonsense", hop[:len(hop)-8] + "00000000"} {
			s.call("POST /v1/evaluate", under(id)).want(404)
		}
		s.call("POST /v1/evaluate", under(hop), "Sluice-Tenant", "other").want(404)
		s.wantSQL(`SELECT e.command, d.credential_ids, count() FROM evaluations e JOIN delegations d ON d.audit_id = e.delegation GROUP BY ALL`, "git status\t['to-alice','to-bob']\t3")

		s.wantSQL("SELECT DISTINCT delegation FROM tasks", hop)

		graph := s.call("GET /v1/delegations/graph?credential=to-alice", "").want(200, "nodes.0.label=ops", "nodes.1.status=valid", "nextCursor=null")
		graph.want(200, fmt.Sprintf(`edges~{"from":%q,"to":%q,"kind":"precedes"}`, first.field("audit_id"), hop), `edges~"authorizes"`)
		page := s.call("GET /v1/delegations/graph?limit=1", "").want(200, "nodes~"+denied)
		if next := s.call("GET /v1/delegations/graph?limit=1&cursor="+page.field("nextCursor"), "").want(200); strings.Contains(next.text, `"`+denied) {
			t.Errorf("the next page repeats a hop: %s", next.text)
		}
		s.call("GET /v1/delegations/graph?credentials=x", "").want(400)
		s.call("GET /v1/delegations/graph", "", "Sluice-Tenant", "other").want(200, "nodes=[]")
		run(s, "", "delegate show to-bob").want(t, 0, "root ops", "\n    credential to-bob", "\n        action git status")
	})

	t.Run("a hop that has left memory is found in the table", func(t *testing.T) {
		s := s.in(t)
		wide := ca2atest.Must(ca2a.Chain{}.Issue(ca2atest.Key("root"), ca2a.Credential{ID: "wide", Subject: ca2atest.Public("a"), Scope: []string{"read", strings.Repeat("é ", 20_000)}}))
		for i := range 50 {
			s.call("POST /v1/delegations", string(ca2atest.Message(ca2a.Request{Chain: wide, Capability: "read", RecordID: fmt.Sprint(i)}, "a", s.handshake("")))).want(200, "allowed=true")
		}
		s.call("POST /v1/evaluate", object("command", "ls", "delegation", first.field("audit_id"))).want(200)
		s.call("POST /v1/evaluate", object("command", "ls", "delegation", s.sql("SELECT audit_id FROM delegations WHERE NOT allowed ORDER BY time LIMIT 1"))).want(404)
	})

	t.Run("a revocation ends the whole subtree", func(t *testing.T) {
		s := s.in(t)
		id := response{text: run(s, "", "delegate revoke --json --key @root --chain @alice.json").want(t, 0).stdout}.field("id")
		run(s, "", asBob+"read").want(t, 1, ca2a.Revoked)
		s.as(worker, "POST /v1/evaluate", object("command", "ls", "delegation", hop)).want(403, "error~"+ca2a.Revoked)
		s.call("GET /v1/delegations/graph?hop="+hop, "").want(200, "nodes.2.label=to-bob", "nodes.2.status=revoked")
		s.call("DELETE /v1/revocations/"+id, "").want(409)
		k.run(s.call("GET /v1/delegations/revocations", "").text, "verify chain --revocations - --trusted-root "+k.public["root"]+" @bob.json").want(t, 1, ca2a.Revoked)
	})

	t.Run("calls through the gateway", func(t *testing.T) { delegatedCalls(s.in(t)) })

	s.wantValidOCSF()
	s.call("GET /v1/audit?type=delegations&code="+ca2a.Revoked, "").want(200, "events.#=1")
	s.run("", "replay", "verify").want(t, 0)
	s.run("", "verify", "log").want(t, 0)
}
