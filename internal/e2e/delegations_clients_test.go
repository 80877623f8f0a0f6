package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"

	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
)

// delegatingClients sends hops and envelopes with the official SDKs, which reorder members and hold every number as a float.
func delegatingClients(s *server, k *keyring) {
	t := s.t
	s.call("POST /v1/authors", object("name", "records", "held", true)).want(201)
	u := s.agent(t, func(w http.ResponseWriter, r heard) {
		r.Body = io.NopCloser(strings.NewReader(r.body))
		sdkAgent("http://"+r.Host).ServeHTTP(w, r.Request)
	}, "delegation", map[string]any{"required": true}, "lace", map[string]any{"required": true, "author": "records"})

	t.Run("Go", func(t *testing.T) {
		s := s.in(t)
		s.author("client")
		card, err := agentcard.DefaultResolver.Resolve(t.Context(), s.URL+u.path+"/.well-known/agent-card.json")
		testenv.Must(t, err)
		keys := a2aclient.NewInMemoryCredentialsStore()
		keys.Set("session", "sluice", a2aclient.AuthCredential(s.APIKey))
		ctx := a2aclient.AttachSessionID(testenv.Context(t), "session")
		chain := ca2atest.Must(ca2a.Chain{}.Issue(ca2atest.Key("root"), ca2a.Credential{ID: "sdk", Subject: ca2atest.Public("a"), Scope: []string{"read"}, NotAfter: new(int64(1<<53 - 1))}))
		order := signBlock(t, "client", `{"tons":1,"price":2.5}`)
		var data any
		testenv.Must(t, json.Unmarshal([]byte(order.text), &data))
		for _, binding := range []sdk.TransportProtocol{sdk.TransportProtocolJSONRPC, sdk.TransportProtocolHTTPJSON} {
			c, err := a2aclient.NewFromCard(ctx, card, a2aclient.WithCallInterceptors(&a2aclient.AuthInterceptor{Service: keys}),
				a2aclient.WithConfig(a2aclient.Config{PreferredTransports: []sdk.TransportProtocol{binding}}))
			testenv.Must(t, err)
			request := &sdk.SendMessageRequest{Message: sdk.NewMessage(sdk.MessageRoleUser, sdk.NewDataPart(data))}
			refused := func(why string) {
				t.Helper()
				if _, err := c.SendMessage(ctx, request); err == nil || !strings.Contains(err.Error(), why) {
					t.Errorf("%s: want it refused for %q, got %v", binding, why, err)
				}
			}
			refused("a delegation is required")
			hop := ca2atest.Message(ca2a.Request{Chain: chain, Capability: "read", RecordID: "r"}, "a", s.handshake(u.name))
			testenv.Must(t, json.Unmarshal(hop, &struct{ Metadata any }{&request.Message.Metadata}))
			sent, err := c.SendMessage(ctx, request)
			testenv.Must(t, err)
			s.receive(signedBlock{text: sent.(*sdk.Task).Artifacts[0].Parts[0].Text()}, "allowed=true", "status=duplicate", "author=records")
			refused("has been used")
		}
	})

	t.Run("Python", func(t *testing.T) {
		s.in(t).call("POST /v1/authors", object("name", "bob", "publicKey", k.public["bob"])).want(201)
		python := testenv.Tool(t, testenv.Path(".tools", "python", "bin", "python"))
		caller := exec.CommandContext(testenv.Context(t), python, "testdata/ca2a_caller.py", s.URL+"/v1", s.URL+u.path, s.APIKey, k.path("bob.json"), k.path("bob"))
		execute(t, caller, "").want(t, 0, "read software-only\nread software-only\nSCOPE_NOT_PERMITTED\nSCOPE_NOT_PERMITTED\nJSONRPC once\nHTTP+JSON once\n")
	})
}
