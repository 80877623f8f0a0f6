package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/sluice/events"
)

func workspaces(s *server) {
	id := response{text: s.run("", "workspaces", "create", "--json", "--name", "ops").want(s.t, 0).stdout}.field("id")
	path := "/v1/workspaces/" + id
	var adding sync.WaitGroup
	for i := range 8 {
		adding.Go(func() { s.call("POST "+path+"/agents", object("name", fmt.Sprint("a", i), "role", "observer")) })
	}
	adding.Wait()
	s.call("GET "+path+"/agents", "").want(200, "agents.#=8")
	s.call("POST "+path+"/agents", `{"name":"a0","role":"expert"}`).want(409)
	s.call("POST "+path+"/agents", `{"name":"b","role":"boss"}`).want(400, "error~role")
	s.call("PATCH "+path+"/agents/a0", `{"role":"expert","scope":["git.*"]}`).want(200, "name=a0")
	s.call("DELETE "+path+"/agents/a7", "").want(200)
	s.call("GET "+path+"/agents/a7", "").want(404)

	s.run("", "workspaces", "enforce", id, "a0", "git status").want(s.t, 0, "permitted")
	s.run("", "workspaces", "enforce", id, "a1", "git status").want(s.t, 1, "observer")
	s.call("POST "+path+"/enforce", `{"agent":"a7","command":"git status"}`).want(200, "allowed=false", "agent=null")
	s.wantSQL("SELECT agent, allowed FROM scope_checks WHERE workspace = '"+id+"' ORDER BY agent", "a0\ttrue\na1\tfalse\na7\tfalse")

	bound := s.key("agent", "a0", "workspace", id)
	s.as(bound, "POST /v1/evaluate", `{"command":"git log"}`).want(200, "verdict=allow", "scope.allowed=true")
	s.as(bound, "POST /v1/evaluate", `{"command":"git log $(id)"}`).want(200, "verdict=block", `scope.reason~"id" not permitted`)
	s.as(bound, "POST /v1/evaluate", object("command", needsApproval)).want(200, "verdict=review", "scope.allowed=true")
}

func channels(s *server) {
	created := s.call("POST /v1/channels", `{"name":"bus"}`).want(201, "secret~whsec_")
	id, secret := created.field("id"), created.field("secret")
	path := "/v1/channels/" + id
	s.call("GET "+path, "").want(200, "secret=(absent)")
	post := func(payload, signed string, ts any, headers ...string) response {
		sig := events.Signature(secret, fmt.Sprint(ts), signed)
		return s.call("POST "+path+"/messages", `{"payload": `+payload+`, `+object("ts", ts, "sig", sig)[1:], headers...)
	}
	now := time.Now().Unix()
	const spaced, compact = `{ "from": "a", "content": "caf\u00e9 <b>", "n": 1.0 }`, `{"from":"a","content":"caf\u00e9 <b>","n":1.0}`
	first := post(spaced, spaced, now, "Idempotency-Key", "m1").want(201, "content=café <b>", "hmacVerified=true", `extra={"n":1.0}`)
	post(spaced, spaced, now, "Idempotency-Key", "m1").want(201, "message_id="+first.field("message_id"))
	post(spaced, compact, strconv.FormatInt(now, 10)).want(409)
	post(spaced, compact, now+1).want(201)
	post(spaced, `{"from":"a"}`, now+2).want(401, "error~Invalid signature")
	post(spaced, spaced, now+2).want(201) // the forgery did not use the envelope up
	post(spaced, spaced, now+400).want(401, "error~expired")
	post(`{"from":"a"}`, `{"from":"a"}`, now).want(400)
	escaped := `{"from":"a","content":"x","note":"\u0067hp_` + strings.Repeat("Tr5", 12) + `"}`
	post(escaped, escaped, now).want(403, "reason~sensitive")
	s.as(s.key("agent", "b"), "POST "+path+"/messages", envelope(secret, compact)).want(403, "error~bound to agent b")

	// More than the processor keeps at hand, so that the oldest pages come from ClickHouse.
	var lines []string
	for i := range 60 {
		message := events.SignMessage(id, object("from", "bulk", "content", fmt.Sprint(i, strings.Repeat(" x", 100_000))), secret, time.Now())
		lines = append(lines, object("channel", id, "payload", message.Payload, "ts", message.Ts, "sig", message.Sig))
	}
	s.run(strings.Join(lines, "\n"), "produce", "--wait", "messages").want(s.t, 0, "produced 60")
	s.run("", "channels", "send", id, "--secret", secret, "--from", "cli", "last").want(s.t, 0)
	var senders []string
	for cursor := ""; cursor != "null"; {
		page := s.call("GET "+path+"/messages?limit=7&cursor="+cursor, "").want(200)
		for _, message := range strings.Split(page.text, `"from":"`)[1:] {
			senders = append(senders, message[:strings.IndexByte(message, '"')])
		}
		cursor = page.field("nextCursor")
	}
	if got, want := strings.Join(senders, " "), "cli "+strings.Repeat("bulk ", 60)+"a a a"; got != want {
		s.t.Errorf("history is %s", got)
	}

	s.call("POST "+path+"/rotate", "").want(200, "secret~whsec_")
	post(spaced, spaced, now+3).want(401)
	if strings.Contains(s.sql("SELECT * FROM policy_changes"), secret) {
		s.t.Error("a channel's secret was stored in clear")
	}
}
