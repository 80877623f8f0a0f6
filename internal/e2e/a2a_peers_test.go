package e2e

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"

	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/a2a"
)

// a2aPeerFaults has a case for each kind of fault that other gateways have had.
func a2aPeerFaults(t *testing.T, s *server) {
	masking := guardedBy("pii-filter")
	t.Run("a card of 1.0", func(t *testing.T) {
		u := s.agent(t, answers(`{"supportedInterfaces":[{"url":"$U/rpc","protocolBinding":"JSONRPC"}]}`))
		u.card().want(200, "supportedInterfaces.0.url="+s.URL+u.path+"/rpc", "securitySchemes.sluice.httpAuthSecurityScheme.scheme=Bearer", "url=(absent)")
		for _, path := range []string{"/rpc", ""} {
			u.call("POST "+u.path+path, sourceCall).want(200)
			wantText(t, u.got().URL.Path, "/rpc")
		}
	})
	t.Run("every URL of a card", func(t *testing.T) {
		u := s.agent(t, answers(`{"url":"$U/grpc","preferredTransport":"GRPC","documentationUrl":"$U/docs","provider":{"url":"$U"},
			"additionalInterfaces":[{"url":"$U/rest","transport":"HTTP+JSON"}],"securitySchemes":{"own":{"tokenUrl":"$U/token"}},
			"supported_interfaces":[{"url":"$U","protocol_binding":"JSONRPC"},{"url":"localhost:50051","protocolBinding":"GRPC"}]}`))
		card := u.card().want(200, "url="+s.URL+u.path+"/rest", "preferredTransport=HTTP+JSON", "supportedInterfaces.#=1")
		wantNo(t, card.text, u.mock.Listener.Addr().String(), "GRPC")
	})
	t.Run("a card that names the gateway", func(t *testing.T) {
		var u *upstream
		u = s.agent(t, func(w http.ResponseWriter, r heard) { answers(`{"name":"x","url":"`+s.URL+u.path+`/rpc"}`)(w, r) })
		first := u.card().want(200, "url="+s.URL+u.path+"/rpc").text
		again := s.agent(t, func(w http.ResponseWriter, r heard) {
			answers(strings.ReplaceAll(first, u.path, fmt.Sprint("/a2a/agent-", agentCount.Load())))(w, r)
		})
		wantText(t, again.card().text, strings.ReplaceAll(first, u.path, again.path))
	})
	t.Run("a signed card", func(t *testing.T) { a2aSignedCard(t, s) })
	t.Run("version headers", func(t *testing.T) {
		u := s.agent(t, func(w http.ResponseWriter, r heard) {
			w.Header().Set("A2A-Extensions", r.Header.Get("A2A-Version")+r.Header.Get("A2A-Extensions")+r.Header.Get("X-A2A-Extensions"))
			answers(okReply)(w, r)
		})
		got := u.post(rpc("SendMessage", says("hi")), "A2A-Version", "1.0", "A2A-Extensions", " urn:a", "X-A2A-Extensions", "urn:b")
		wantText(t, got.header.Get("A2A-Extensions"), "1.0urn:aurn:b")
	})
	t.Run("a value cut over chunks", func(t *testing.T) {
		const text = "write to contact@example.org today"
		at := make(chan int, 1)
		u := s.agent(t, func(w http.ResponseWriter, _ heard) {
			cut := <-at
			emit(w, chunk(text[:cut], false), chunk(text[cut:], true))
		}, masking...)
		for cut := range len(text) {
			at <- cut
			_, joined := u.streamed()
			wantText(t, joined, "write to [EMAIL] today")
		}
	})
	t.Run("every way to read a task", func(t *testing.T) {
		u := s.agent(t, func(w http.ResponseWriter, r heard) {
			task := `{"id":"t","artifacts":[{"artifactId":"a","parts":[{"text":"` + ssn + `"}]}]}`
			if asked := strings.ToLower(r.body + r.URL.Path); strings.Contains(asked, "stream") || strings.Contains(asked, "subscribe") {
				emit(w, result(`{"task":`+task+`}`))
				return
			}
			answers(result(task))(w, r)
		}, guardedBy("block-ssn")...)
		var all []response
		for _, method := range strings.Fields("message/send message/stream tasks/resubscribe tasks/get SendMessage SendStreamingMessage SubscribeToTask GetTask") {
			all = append(all, u.post(rpc(method, `{"id":"t"}`)))
		}
		for _, base := range []string{" " + u.path + "/v1", " " + u.path} {
			for _, route := range []string{"POST /message:send", "POST /message:stream", "POST /tasks/t:subscribe", "GET /tasks/t"} {
				all = append(all, u.call(strings.Replace(route, " ", base, 1), ""))
			}
		}
		for _, answer := range all {
			if wantNo(t, answer.text, ssn); !strings.Contains(answer.text, "Blocked by block-ssn") {
				t.Errorf("got %s", answer.text)
			}
		}
		u.wantSQL("SELECT outcome, count(), uniqExact(dialect) FROM calls WHERE agent = '"+u.name+"' GROUP BY outcome", "blocked\t16\t4")
	})
	t.Run("events are not buffered, and hold-back is bounded", func(t *testing.T) {
		arrived := make(chan bool)
		u := s.agent(t, func(w http.ResponseWriter, _ heard) {
			emit(w, result(`{"statusUpdate":{"taskId":"t","status":{"state":"TASK_STATE_WORKING","message":{"parts":[{"text":"Working"}]}}}}`))
			for i := range 50 {
				if i == 0 || i == 5 {
					<-arrived
				}
				emit(w, chunk(" It is clean.", i > 0))
			}
		}, masking...)
		defer close(arrived)
		opened, next := u.open() //nolint:bodyclose // the test's end does
		next().want(200, "result.statusUpdate.status.message.parts.0.text=Working")
		wantText(t, opened.Header.Get("X-Accel-Buffering"), "no")
		text := ""
		for _, sentences := range []int{5, 50} {
			arrived <- true
			for len(text) < len(" It is clean.")*(sentences-1)+len(" It is ") {
				text += next().want(200, "result.artifactUpdate.taskId=t").field("result.artifactUpdate.artifact.parts.0.text")
			}
		}
		wantText(t, strings.TrimSuffix(text, "clean."), strings.Repeat(" It is clean.", 49)+" It is ")
	})
	t.Run("large events", func(t *testing.T) {
		large := strings.Repeat("word ", 2<<20/5)
		all, text := s.agent(t, func(w http.ResponseWriter, _ heard) {
			emit(w, chunk(large, false), chunk("end ", true), strings.Repeat(" ", a2a.MaxBytes))
		}).streamed()
		wantText(t, text, large+"end ")
		all[2].want(200, "error.code=-32006", "error.message~over the limit")
	})
	t.Run("data over several lines", func(t *testing.T) {
		_, text := s.agent(t, func(w http.ResponseWriter, _ heard) {
			emit(w)
			_, _ = io.WriteString(w, "data: "+strings.Replace(chunk(ssn, false), ",", ",\r\ndata: ", 2)+"\r\n\r\n")
		}, masking...).streamed()
		wantText(t, text, "[SSN]")
	})
	t.Run("ids", func(t *testing.T) {
		u := s.agent(t, answers(okReply), guardedBy("block-ssn")...)
		for _, id := range []string{`0`, `"7"`, `18446744073709551615`, `1.0`, `"\u0037"`} {
			if text := u.post(`{"id":`+id+`,"method":"SendMessage","params":`+says(ssn)+`}`).want(200, "error.code=-31001").text; !strings.Contains(text, `"id":`+id+`,`) {
				t.Errorf("id %s: %s", id, text)
			}
		}
	})
	echo := s.agent(t, func(w http.ResponseWriter, r heard) { answers(r.body)(w, r) }, masking...)
	const later, numbers = `"x-later":{"a":[]}, `, `{"data":{"n":9007199254740995,"p":1.10}}`
	for name, test := range map[string][2]string{
		"numbers":                  {`"parts":[` + numbers + `,{"text":"` + ssn + `"}]`, `"parts":[` + numbers + `,{"text":"[SSN]"}]`},
		"unknown fields":           {later + `"parts":[{` + later + `"text":"` + ssn + `"}]`, later + `"parts":[{` + later + `"text":"[SSN]"}]`},
		"look-alikes":              {`"parts":[{"text":"built at 1798761600, release 2.14.0.3, api_key=YOUR_KEY_HERE, 9fceb02d0ae598e95dc970b74767f19372d61af8"}]`},
		"numbers that pass Luhn":   {`"parts":[{"text":"ts 1798761600004 id 41111111-1111-1111-a3f0-5d2c9e7b8a10"}]`},
		"a card number":            {`"parts":[{"text":"4111 1111 1111 1111"}]`, `"parts":[{"text":"[CARD]"}]`},
		"another dialect's fields": {`"parts":[{"kind":"data","text":"` + ssn + `"}],"content":"` + ssn + `"`, `"parts":[{"kind":"data","text":"[SSN]"}],"content":"[SSN]"`},
		"adjacent parts":           {`"parts":[{"text":"SSN 219-0"},{"text":"9-9999"}]`, `"parts":[{"text":"SSN [SSN]"},{"text":""}]`},
	} {
		t.Run(name, func(t *testing.T) {
			call := func(message string) string { return `{` + later + rpc("SendMessage", `{"message":{`+message+`}}`)[1:] }
			if test[1] == "" {
				test[1] = test[0]
			}
			wantText(t, s.in(t).call("POST "+echo.path, call(test[0])).text, call(test[1]))
			wantText(t, echo.got().body, call(test[1]))
		})
	}
}

func a2aSignedCard(t *testing.T, s *server) {
	public, private, _ := ed25519.GenerateKey(nil)
	der, _ := x509.MarshalPKIXPublicKey(public)
	pinned := []any{"cardKeys", []string{string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))}}
	signed := func(name string) func(http.ResponseWriter, heard) {
		return func(w http.ResponseWriter, r heard) {
			card := `{"name":"x","supportedInterfaces":[{"url":"http://` + r.Host + `","protocolBinding":"JSONRPC"}]}`
			signer, _ := a2acrypto.NewSigner(a2acrypto.SignerConfig{PrivateKey: private, KeyID: "k"})
			signature, _ := signer.Sign(r.Context(), []byte(card))
			card = strings.Replace(card, `"name":"x"`, object("name", name, "signatures", []any{signature})[1:], 1)
			if card = strings.Replace(card, `]},"supported`, `],"supported`, 1); r.Method == http.MethodPost {
				card = result(card)
			}
			answers(card)(w, r)
		}
	}
	s.agent(t, signed("x")).card().want(200, "signatures=(absent)")
	s.agent(t, signed("changed"), pinned...).card().want(502, "error.message~no signature that verifies")
	u, keys := s.agent(t, signed("x"), pinned...), s.URL+"/.well-known/jwks.json"
	for _, card := range []string{u.card().want(200).text, u.post(rpc("GetExtendedAgentCard", `{}`)).field("result")} {
		var read struct{ Signatures []*sdk.AgentCardSignature }
		testenv.Must(t, json.Unmarshal([]byte(card), &read))
		verifier := a2acrypto.NewVerifier(a2acrypto.VerifierConfig{KeyResolver: a2acrypto.NewJWKSKeyResolver(nil, []string{keys})})
		testenv.Must(t, verifier.Verify(t.Context(), []byte(card), read.Signatures[0]))
		wantNo(t, card, u.mock.URL)
	}
	pythonClient(t, "verify", s.URL+u.path, keys).want(t, 0, "verified")
}
