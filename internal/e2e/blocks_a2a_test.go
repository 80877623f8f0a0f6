package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
)

// laceOverA2A uses an agent that says what it was told to, and keeps what it heard.
func laceOverA2A(s *server) {
	t := s.t
	var heard, says atomic.Value
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		heard.Store(string(body))
		reply := `{"jsonrpc":"2.0","id":1,"result":{"task":{"id":"t1","status":{"state":"TASK_STATE_COMPLETED"},"artifacts":[{"artifactId":"a1","parts":[` + says.Load().(string) + `]}]}}}`
		if strings.Contains(string(body), "Streaming") {
			w.Header().Set("Content-Type", "text/event-stream")
			reply = "data: " + reply + "\n\n"
		}
		fmt.Fprint(w, reply)
	}))
	defer agent.Close()
	s.call("POST /v1/agents", object("name", "seller", "url", agent.URL)).want(201)
	configure := func(lace string) { s.call("PATCH /v1/agents/seller", `{"lace":`+lace+`}`).want(200) }
	caller := s.key("agent", "buyer", "agents", []string{"seller"})
	call := func(method, parts string) response {
		heard.Store("")
		return s.as(caller, "POST /a2a/seller", `{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":{"message":{"messageId":"m","role":"ROLE_USER","parts":[`+parts+`]}}}`)
	}
	send := func(parts string) response { return call("SendMessage", parts) }
	text := func(text string) string { return object("text", text) }
	refused := func(parts, why string) {
		t.Helper()
		if got := send(parts); !strings.Contains(got.field("error.message"), why) || heard.Load() != "" {
			t.Errorf("want it refused for %s, got %s; the agent heard %s", why, got.text, heard.Load())
		}
	}
	const answer = "result.task.artifacts.0.parts.0.text"

	says.Store(text("sold"))
	s.author("client")
	order, stranger := signBlock(t, "client", `{"tons":1.0}`), signBlock(t, "stranger", `1`)
	if send(`{"data":`+order.text+`}`).want(200, answer+"=sold"); !strings.Contains(heard.Load().(string), order.text) {
		t.Errorf("the agent heard %s", heard.Load())
	}
	send(text(stranger.text)).want(200, answer+"=sold")
	refused(text(strings.Replace(order.text, "1.0", "9.0", 1)), "hash_mismatch")
	leak := signBlock(t, "client", `"ghp_`+strings.Repeat("Tr5", 12)+`"`, order.hash)
	refused(text(strings.Replace(leak.text, "ghp_", `\u0067hp_`, 1)), "secrets")

	s.call("PATCH /v1/agents/seller", `{"lace":{"author":"client"}}`).want(400, "error~does not hold")
	for _, name := range []string{"seller", "buyer"} {
		s.call("POST /v1/authors", object("name", name, "held", true)).want(201)
	}
	configure(`{"required":true,"shutOut":true,"author":"seller"}`)
	refused(text("unsigned"), "envelope-required")
	refused(text(order.text)+","+text("and this"), "envelope-required")
	refused(text(stranger.text), "unknown_author")
	wrapped := func(envelope string) response {
		s.receive(signedBlock{text: envelope}, "allowed=true", "status=duplicate")
		return response{t: t, text: envelope}
	}
	first := wrapped(send(text(order.text)).want(200).field(answer)).want(0, "author=seller", `content=[{"text":"sold"}]`, `parents=["`+order.hash+`"]`)
	early := signBlock(t, "client", `"early"`, leak.hash, strings.Repeat("0", 64))
	wrapped(send(text(early.text)).want(200).field(answer)).want(0, `parents=["`+first.field("block_hash")+`"]`)
	refused(text(signBlock(t, "client", `{"tons":2.0}`).text), "equivocator")

	configure(`{"wrapRequests":true}`)
	reply := wrapped(send(text("buy")).want(200).field(answer))
	request := wrapped(response{text: heard.Load().(string)}.field("params.message.parts.0.text")).want(0, "author=buyer", `content=[{"text":"buy"}]`)
	reply.want(0, "parents.0="+request.field("block_hash"))

	// An agent that signs for itself is checked, and not wrapped again.
	s.author("own")
	own := signBlock(t, "own", `"mine"`)
	says.Store(text(own.text))
	send(text("buy")).want(200, answer+"="+own.text)
	says.Store(text(strings.Replace(own.text, "mine", "altered", 1)))
	for _, method := range []string{"SendMessage", "SendStreamingMessage"} {
		if got := call(method, text("buy")).text; !strings.Contains(got, "hash_mismatch") || strings.Contains(got, "altered") {
			t.Errorf("%s: got %s", method, got)
		}
	}
}
