package e2e

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
	"example.com/sluice/processors/delegation/evidence/evidencetest"
)

// An attestedAgent keeps its last call, and has a cA2A channel of its own that a TPM vouches for.
type attestedAgent struct {
	*httptest.Server
	callee   *ca2a.Callee
	software atomic.Value
	last     atomic.Pointer[response]
}

func newAttestedAgent(t *testing.T, tpm *evidencetest.TPM) *attestedAgent {
	a := &attestedAgent{callee: &ca2a.Callee{Key: ca2atest.Must(ca2a.NewChannelKey(rand.Reader)), Secret: []byte("secret")}}
	a.software.Store("v1")
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/agent-card.json", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"name":"agent","url":"http://%s/","capabilities":{"extensions":[{"uri":"urn:other"}]}}`, r.Host)
	})
	mux.HandleFunc("GET /.well-known/ca2a/channel", func(w http.ResponseWriter, r *http.Request) {
		offer := a.callee.Offer(r.FormValue("nonce"), time.Now().Unix(), [16]byte{})
		tpm.Attest(&offer.Report, a.software.Load().(string))
		_ = json.MarshalWrite(w, offer)
	})
	mux.HandleFunc("POST /", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		a.last.Store(&response{t, http.StatusOK, r.Header, string(body)})
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{"kind":"message","role":"agent","messageId":"a","parts":[{"kind":"text","text":"done"}]}}`)
	})
	a.Server = httptest.NewServer(mux)
	t.Cleanup(a.Close)
	return a
}

// delegatedCalls runs under TestDelegations' server.
func delegatedCalls(s *server) {
	t, tpm := s.t, evidencetest.NewTPM(evidencetest.NewKey())
	agent := newAttestedAgent(t, tpm)
	chain := ca2atest.Must(ca2atest.Chain("g", "gateway", "a").Issue(ca2atest.Key("a"), ca2a.Credential{
		ID: "cred-uz7nw74hyozogxm3hh6y", Subject: ca2atest.Public("b"), Scope: []string{"read"}, NotAfter: new(int64(4_155_552_671)),
	}))
	s.call("POST /v1/trusts", object("key", chain[0].Issuer, "tpmRoots", string(tpm.Root))).want(201)
	s.call("POST /v1/guardrails", `{"id":"pii","type":"pii"}`).want(201)
	s.call("POST /v1/agents", object("name", "helper", "url", agent.URL, "guardrails", []string{"pii"})).want(201)
	configure := func(settings string) { s.call("PATCH /v1/agents/helper", `{"delegation":`+settings+`}`).want(200) }

	// build returns a call with a hop. Unless software is empty, the caller attests to it.
	build := func(payload, software string, sealTo ...string) string {
		offer := ca2atest.Must(ca2a.ParseOffer([]byte(s.call("GET /a2a/helper/.well-known/ca2a/channel?nonce=n", "").want(200).text)))
		request, key := &ca2a.Request{Chain: chain, Capability: "read", RecordID: "rec-" + strings.ToLower(rand.Text())}, ca2atest.Must(ca2a.NewChannelKey(rand.Reader))
		if request.ParentRecordHash = new(ca2atest.Public("any hash")); payload != "" {
			request.Sealed = ca2atest.Must(ca2a.Seal(rand.Reader, append(sealTo, offer.ChannelKey)[0], []byte(payload), nil))
		}
		if public := ca2a.ChannelPublicKey(key); software != "" {
			request.Offer = &ca2a.Offer{ChannelKey: public, Report: ca2a.Report{PublicKey: public, Nonce: offer.Challenge, Role: ca2a.RoleCaller}}
			tpm.Attest(&request.Offer.Report, software)
		}
		testenv.Must(t, request.Prove(ca2atest.Key("b"), offer, key))
		return callWith(string(ca2atest.Must(json.Marshal(ca2atest.Must(request.Metadata())))))
	}
	passes := func(body string, headers ...string) response {
		t.Helper()
		return s.call("POST /a2a/helper", body, headers...).want(200, "result.parts.0.text=done")
	}
	refused := func(body, reason string) {
		t.Helper()
		agent.last.Store(nil)
		if s.call("POST /a2a/helper", body).want(200, "error.data.reason="+reason); agent.last.Load() != nil {
			t.Fatal("the agent got a call that was refused")
		}
	}

	s.as("", "GET /a2a/helper/.well-known/agent-card.json", "").want(200, "capabilities.extensions.#=2", "capabilities.extensions.1.uri="+ca2a.URI, "capabilities.extensions.1.required=false")
	s.as("", "GET /a2a/helper/.well-known/ca2a/channel?nonce=n", "").want(401)
	if passes(callWith("{}"), client.DelegationHeader, "forged"); agent.last.Load().header.Get(client.DelegationHeader) != "" {
		t.Error("a plain call reached the agent with a delegation")
	}
	refused(callWith(`{"`+ca2a.KeyRecordID+`":null}`), ca2a.TransportError)

	refused(callWith(`{"sluice/payload":{"text":"forged"}}`), "INVALID_PARAMS")

	body := strings.Replace(build("", "v1"), `"depth":1`, `"depth":1.0`, 1)
	answer, got := passes(body, ca2a.ExtensionsHeader, "urn:other, "+ca2a.URI), agent.last.Load()
	hop := got.header.Get(client.DelegationHeader)
	if got.text != body || answer.header.Get(ca2a.ExtensionsHeader) != ca2a.URI || answer.header.Get(client.DelegationHeader) != hop {
		t.Errorf("the agent got %s, and the caller %v", got.text, answer.header)
	}
	s.as(s.key("agent", "helper"), "POST /v1/evaluate", object("command", "ls", "delegation", hop)).want(200)
	refused(body, ca2a.HolderProofInvalid)
	refused(strings.Replace(build("", ""), `"challenge"`, `"note":"SSN 536-22-1234","challenge"`, 1), "BLOCKED")

	token := "ghp_" + strings.Repeat("Ab1", 12)
	passes(build("use "+token, ""))
	agent.last.Load().want(200, "params.message.metadata.sluice/payload.text~use __MASKED_")

	elsewhere := ca2a.ChannelPublicKey(agent.callee.Key)
	refused(build("secret", "", elsewhere), ca2a.SealedChannelError)
	configure(`{"required":true,"allowUnread":true}`)
	unread := passes(build("secret", "", elsewhere)).header.Get(client.DelegationHeader)
	refused(callWith("{}"), ca2a.TransportError)
	s.as("", "GET /a2a/helper/.well-known/agent-card.json", "").want(200, "capabilities.extensions.1.required=true")

	configure(object("callerMeasurements", []string{evidencetest.Measurement("v1")}))
	passes(build("", "v1"))
	refused(build("", "v2"), ca2a.AttestationFailed)
	refused(build("", ""), ca2a.AttestationFailed)

	configure(object("callerMeasurements", []string{}, "ownChannel", true, "measurement", evidencetest.Measurement("v1")))
	body = build("for the agent alone", "")
	passes(body)
	request := ca2atest.Must(ca2atest.Must(ca2a.MetadataOf([]byte(agent.last.Load().text))).Request())
	if found := agent.callee.Examine(request, time.Now().Unix()); string(found.Plaintext) != "for the agent alone" {
		t.Errorf("the agent found %+v", found)
	}
	refused(body, ca2a.HolderProofInvalid)
	agent.software.Store("v2")
	refused(build("", ""), ca2a.AttestationFailed)

	s.wantSQL("SELECT d.assurance, d.payload, c.unread, d.record_hash = '"+got.header.Get(client.RecordHashHeader)+"' FROM calls c JOIN delegations d ON d.audit_id = c.delegation "+
		"WHERE d.audit_id IN ('"+hop+"', '"+unread+"') ORDER BY d.log_seq", "hardware\t\t[]\t1\nnone\tunread\t['sealed']\t0")
}

func callWith(metadata string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":{"role":"user","messageId":"m","parts":[{"kind":"text","text":"hi"}],"metadata":` + metadata + `}}}`
}
