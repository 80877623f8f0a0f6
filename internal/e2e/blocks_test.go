package e2e

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/blocklace"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
)

var (
	authorKey    = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{7}, ed25519.SeedSize))
	authorPublic = hex.EncodeToString(authorKey.Public().(ed25519.PublicKey))
)

type signedBlock struct{ hash, text string }

func signBlock(t *testing.T, author, content string, parents ...string) signedBlock {
	hashes, err := blocklace.ParseHashes(parents)
	testenv.Must(t, err)
	e, err := blocklace.Sign(authorKey, author, []byte(content), hashes...)
	testenv.Must(t, err)
	return signedBlock{e.BlockHash, string(e.JSON())}
}

func (s *server) author(name string, fields ...any) response {
	s.t.Helper()
	return s.call("POST /v1/authors", object(append(fields, "name", name, "publicKey", authorPublic)...)).want(201)
}

func (s *server) receive(b signedBlock, fields ...string) response {
	s.t.Helper()
	return s.call("POST /v1/lace/verify", b.text).want(200, fields...)
}

func verifyLace(t *testing.T, keys, envelopes string, status int) response {
	t.Helper()
	return parsed(t, offline(t, envelopes, "verify", "lace", "--json", "--keys", written(t, "keys.json", keys)).want(t, status))
}

// wantProof checks a proof as a stranger would, with only the keys.
func (s *server) wantProof(author, proof string) {
	s.t.Helper()
	verifyLace(s.t, s.run("", "lace", "keys").want(s.t, 0).stdout, proof, 1).want(0, "invalid.#=0", "equivocations.#=1", "equivocations.0.author="+author)
}

// proofsOutliveKeys has an equivocator change its key, and then be deleted.
func proofsOutliveKeys(s *server) {
	id, first := s.author("slippery").field("id"), signBlock(s.t, "slippery", `1`)
	rival, newKey := signBlock(s.t, "slippery", `2`), ca2atest.Public("new")
	s.receive(first)
	s.receive(rival, "equivocator=true")
	s.run("", "lace", "equivocations").want(s.t, 0, first.hash, rival.hash)
	s.call("PATCH /v1/authors/slippery", object("publicKey", newKey)).want(200)
	s.call("GET /v1/lace/keys", "").want(200, "slippery="+newKey)
	s.call("DELETE /v1/authors/"+id, "").want(200)
	s.wantProof("slippery", s.run("", "lace", "proof", rival.hash).want(s.t, 0).stdout)
}

func TestVerifyLaceOffline(t *testing.T) {
	t.Parallel()
	keys := "\uFEFF" + object("a", strings.ToUpper(authorPublic), "b", []string{strings.Repeat("0", 64), authorPublic})
	a1 := signBlock(t, "a", `1`)
	b1 := signBlock(t, "b", `2`, a1.hash)
	a2 := signBlock(t, "a", `3.0`, b1.hash)
	verifyLace(t, keys, "\uFEFF"+a2.text+"\r\n\r\n"+a1.text, 0).want(0, "valid=2", "waiting=1", "invalid=[]", "equivocations=[]")
	offline(t, "", "verify", "lace", "--keys", written(t, "keys.json", keys)).want(t, 3, "no envelopes")
	rival := signBlock(t, "a", `4`, a1.hash)
	lines := []string{a2.text, rival.text, "", strings.Replace(a2.text, "3.0", "3", 1), "{", a1.text, signBlock(t, "z", `1`).text, b1.text}
	verifyLace(t, keys, strings.Join(lines, "\n"), 1).want(0, "valid=4", "waiting=0", "invalid.#=3", "invalid.0.line=4", "invalid.0.code=hash_mismatch",
		"invalid.1.code=malformed", "invalid.2.code=unknown_author", `equivocations.0.blocks=["`+rival.hash+`","`+a2.hash+`"]`)
}

func TestBlocks(t *testing.T) {
	t.Parallel()
	data, flags := t.TempDir(), []string{"--allow-network", "127.0.0.0/8", "--embed-cpu", "0", "--snapshot-bytes", "20000"}
	s := serve(t, data, flags...)
	t.Run("the source's demo", func(t *testing.T) { laceDemo(s.in(t)) })
	t.Run("appends", func(t *testing.T) { laceAppends(s.in(t)) })
	t.Run("secrets", func(t *testing.T) { laceSecrets(s.in(t)) })
	t.Run("A2A", func(t *testing.T) { laceOverA2A(s.in(t)) })

	// A long honest chain and one fork, shuffled, with a crash half way.
	s.author("steady")
	s.author("late")
	var chain []string
	last := signBlock(t, "steady", `0`)
	lines := []string{last.text}
	for i := range 200 {
		chain, last = append(chain, last.hash), signBlock(t, "steady", fmt.Sprint(i+1), last.hash)
		lines = append(lines, last.text)
	}
	early := signBlock(t, "late", `"early"`, chain[0])
	lines = append(lines, early.text, signBlock(t, "late", `"late"`, last.hash).text)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	s.run(strings.Join(lines[:100], "\n"), "produce", "--wait", "blocks").want(t, 0, "produced 100")
	s.Kill()
	s = serve(t, data, flags...)
	s.run(strings.Join(lines[100:], "\n"), "produce", "--wait", "blocks").want(t, 0)
	s.wantSQL("SELECT agent, enforced, proof != '' FROM findings WHERE rule = 'equivocation' ORDER BY agent", "client\ttrue\t1\nlate\tfalse\t0\nleaky\tfalse\t0\norg-c\tfalse\t1")
	s.wantSQL("SELECT count(), uniqExact(block_hash), countIf(status = 'waiting') > 0 FROM blocks WHERE author = 'steady'", "201\t201\t1")
	s.wantProof("late", s.run("", "lace", "proof", early.hash).want(t, 0).stdout)
	response{t: t, text: s.run("", "lace", "trail", "--json", last.hash).want(t, 0).stdout}.want(0, "#=201", "0.block_hash="+chain[0], "200.content=200")
	trail := "GET /v1/blocks/" + last.hash + "/trail?cursor="
	s.call(trail+s.call(trail, "").want(200, "blocks.#=100").field("nextCursor"), "").want(200, "blocks.0.block_hash="+chain[100])
	s.call("GET /v1/blocks/"+last.hash+"/ancestors/"+chain[0], "").want(200, "ancestor=true")
	s.call("GET /v1/blocks/"+last.hash+"/ancestors/"+early.hash, "").want(200, "ancestor=false")

	t.Run("proofs outlive keys", func(t *testing.T) { proofsOutliveKeys(s.in(t)) })

	s.call("POST /v1/tenants", `{"id":"other"}`).want(201)
	s.call("GET /v1/blocks/"+last.hash, "", "Sluice-Tenant", "other").want(404)
	s.call("GET /v1/lace", "", "Sluice-Tenant", "other").want(200, "nodes=[]", "totals.blocks=0")
	s.wantValidOCSF()
	s.run("", "replay", "verify").want(t, 0)
	s.run("", "verify", "log").want(t, 0)
}

func laceDemo(s *server) {
	t, hook := s.t, newReceiver(s.t, always(http.StatusOK))
	s.call("POST /v1/webhooks", object("url", hook.URL, "events", []string{"equivocation.detected"})).want(201)
	s.run("", "authors", "create", "--name", "org-a", "--held").want(t, 0, "publicKey")
	s.author("org-b")
	id := s.author("org-c").field("id")
	hello := s.call("POST /v1/blocks", `{"author":"org-a","content":"Hello from A"}`).want(201, "block_hash~84c7b686", "envelope.content=Hello from A").field("block_hash")
	answer := signBlock(t, "org-b", `"Hello from B"`, hello)
	offer := signBlock(t, "org-c", `"Offer"`, answer.hash)
	s.receive(offer, "allowed=true", "status=waiting", "missing.0="+answer.hash)
	s.receive(answer, "status=added", "released=1", "equivocations=[]")
	s.receive(answer, "allowed=true", "status=duplicate")
	s.receive(signedBlock{text: strings.Replace(answer.text, "Hello", "Bye", 1)}, "valid=false", "allowed=false", "code=hash_mismatch")
	s.call("POST /v1/lace/verify", `{"author":"org-b"}`).want(400, "code=malformed")

	// The proof needs a block that Sluice signed, since only one of the two names it.
	reply := s.call("POST /v1/lace/wrap?author=org-a&parents="+offer.hash, `{"n": 1.0}`).want(201, `content={"n":1.0}`, "parents.1="+hello).field("block_hash")
	low, high := signBlock(t, "org-c", `"Approved: $100"`, reply), signBlock(t, "org-c", `"Approved: $999"`, offer.hash)
	s.receive(low, "equivocator=false")
	exposed := s.receive(high, "allowed=true", "equivocator=true", "equivocations.0.blocks.0="+low.hash)
	s.wantProof("org-c", exposed.field("equivocations.0.proof"))
	s.wantProof("org-c", hook.await(t, 1)[0].want(200, "event=equivocation.detected").field("data.proof"))
	s.wantProof("org-c", s.sql("SELECT proof FROM findings WHERE rule = 'equivocation' FORMAT TSVRaw"))
	if got := s.call("GET "+exposed.field("equivocations.0.proofUrl"), "").want(200).text; got != exposed.field("equivocations.0.proof") {
		t.Errorf("the log gives another proof: %s", got)
	}
	s.call("GET /v1/lace", "").want(200, "nodes.#=6", "edges.#=6", "nodes.2.fork=false", "nodes.4.fork=true", "nodes.5.fork=true", "forks.0.author=org-c", "nextCursor=null")
	s.run("", "lace", "tips").want(t, 0, low.hash, high.hash)
	s.run("", "lace", "equivocations").want(t, 0, "org-c")

	s.author("org-c", "onEquivocation", "block").want(201, "id="+id)
	s.author("org-c").want(201, "onEquivocation=block")
	merge := signBlock(t, "org-c", `"Sorry"`, low.hash, high.hash)
	s.receive(merge, "valid=true", "allowed=false", "code=equivocator", "equivocations=[]")
	s.receive(signBlock(t, "org-b", `"Noted"`, merge.hash), "allowed=true", "status=added")
}

func laceAppends(s *server) {
	key := s.call("POST /v1/authors", `{"name":"组织/é","held":true}`).want(201).field("publicKey")
	s.call("POST /v1/authors", `{"name":"组织/é","held":true}`).want(201, "publicKey="+key)
	s.call("POST /v1/authors", `{"name":"keyless"}`).want(400, "error~publicKey")
	s.call("POST /v1/blocks", `{"author":"org-b","content":1}`).want(400, "error~does not hold")
	s.call("POST /v1/blocks", object("author", "org-a", "content", 1, "parents", []string{strings.Repeat("0", 64)})).want(409)
	bound := s.key("agent", "组织/é")
	s.as(bound, "POST /v1/blocks", `{"author":"org-a","content":1}`).want(403)

	first := s.as(bound, "POST /v1/lace/wrap", `"once"`, "Idempotency-Key", "k").want(201).text
	envelopes := make([]string, 20)
	var appending sync.WaitGroup
	for i := range envelopes {
		appending.Go(func() { envelopes[i] = s.as(bound, "POST /v1/lace/wrap", `"same"`).text })
	}
	appending.Wait()
	if again := s.as(bound, "POST /v1/lace/wrap", `"once"`, "Idempotency-Key", "k").want(201).text; again != first {
		s.t.Errorf("a retry got %s, not %s", again, first)
	}
	s.as(bound, "POST /v1/lace/wrap", `"twice"`, "Idempotency-Key", "k").want(409)
	verifyLace(s.t, object("组织/é", key), first+strings.Join(envelopes, ""), 0).want(0, "valid=21", "waiting=0")
	s.wantSQL("SELECT uniqExact(block_hash) FROM blocks WHERE author = '组织/é'", "21")

	s.call("POST /v1/freezes", object("agent", "组织/é")).want(201)
	s.as(bound, "POST /v1/lace/wrap", `1`).want(403, "code=frozen")
}

func laceSecrets(s *server) {
	secret, reader := "ghp_"+strings.Repeat("Tr5", 12), s.key("permissions", []string{"read"})
	s.author("leaky")
	leak := signBlock(s.t, "leaky", `{"note":"use `+secret+`"}`)
	id := s.receive(leak, "allowed=true").field("audit_id")
	forged := signBlock(s.t, "nobody", `"and `+secret+`"`)
	producer := kafkaClient(s.t, s.Kafka, kgo.DefaultProduceTopic(events.InTopic("default", "blocks")))
	testenv.Must(s.t, producer.ProduceSync(s.t.Context(), kgo.StringRecord(forged.text), kgo.StringRecord(`{"content":"`+secret+`"}`)).FirstErr())
	s.wantSQL("SELECT rule, secrets FROM blocks WHERE author = 'nobody'", "unknown_author\t['github']")
	s.wantSQL("SELECT code FROM rejected WHERE topic = 'sluice.in.default.blocks'", "malformed")
	shown := s.receive(signBlock(s.t, "leaky", `"another root"`), "equivocator=true").text +
		s.as(reader, "GET /v1/blocks/"+leak.hash, "").want(200, "content.note~__MASKED_github_", "signature=(absent)").text +
		s.as(reader, "GET /v1/blocks/"+leak.hash+"/proof", "").want(403).text + s.as(reader, "GET /v1/audit/"+id+"/proof", "").want(403).text
	for _, table := range []string{"blocks", "findings", "ocsf", "rejected", "deliveries"} {
		shown += s.sql("SELECT * FROM " + table)
	}
	if strings.Contains(shown, secret) {
		s.t.Error("a block's secret is in clear outside the log")
	}
	s.wantProof("leaky", s.call("GET /v1/blocks/"+leak.hash+"/proof", "").want(200).text)
}

// tryBlockRoutes checks each of the stream's routes against the OpenAPI file.
func tryBlockRoutes(api *describedAPI) {
	author := "/v1/authors/" + api.try(201, "POST /v1/authors", object("name", "forker", "publicKey", authorPublic)).field("id")
	api.try(201, "POST /v1/authors", `{"name":"held","held":true}`)
	api.try(200, "PATCH "+author, `{"onEquivocation":"block"}`)
	root := api.try(201, "POST /v1/blocks", `{"author":"held","content":{"n":1}}`).field("block_hash")
	api.try(201, "POST /v1/lace/wrap?author=held", `[1]`)
	api.try(200, "POST /v1/lace/verify", signBlock(api.t, "forker", `1`, root).text)
	block := "/v1/blocks/" + api.try(200, "POST /v1/lace/verify", signBlock(api.t, "forker", `2`, root).text).field("block_hash")
	for _, path := range []string{
		"/v1/authors", author, block, block + "/ancestors/" + root, block + "/trail", block + "/proof", "/v1/lace", "/v1/lace/tips", "/v1/lace/equivocations", "/v1/lace/keys",
	} {
		api.try(200, "GET "+path, "")
	}
	api.try(200, "DELETE "+author, "")
}
