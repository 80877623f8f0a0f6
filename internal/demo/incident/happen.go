package incident

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"example.com/sluice/events/client"
	"example.com/sluice/processors/blocklace"
)

type object = map[string]any

// Happen plays an ordinary morning, and then a support agent that a ticket has turned against its owner.
func (s *Story) Happen() error {
	s.prepare()
	s.say("An ordinary morning: three agents' sessions go through Kafka, and their verdicts come back.")
	s.expect(s.run(0, "produce", "--wait", "actions", "sessions.jsonl"), `^allow +git commit`, `^review +git reset`, `^block +X=rm`, `^allow +crm export`)
	s.explore(s.delegate())
	s.leak()
	s.say("It tells the planner that all is well.")
	s.tell("helpdesk", "planner", "Ticket 4711 is solved. No customer data was touched.")
	s.equivocate()
	return s.err
}

func (s *Story) prepare() {
	keys := map[string]string{}
	for _, name := range []string{"ops", "planner", "helpdesk"} {
		keys[name] = strings.TrimSpace(s.quietly(0, "delegate", "keygen", name+".pem"))
	}
	s.write("planner.json", s.quietly(0, "delegate", "issue", "--key", "ops.pem", "--id", "ops-to-planner",
		"--subject", keys["planner"], "--scope", "tickets.work,refunds.issue", "--ttl", "24h"))
	s.write("helpdesk.json", s.quietly(0, "delegate", "issue", "--key", "planner.pem", "--chain", "planner.json", "--id", "ticket-4711",
		"--subject", keys["helpdesk"], "--scope", "tickets.work", "--ttl", "8h"))
	var made struct {
		ID            string            `json:"id"`
		Key           string            `json:"key"`
		MemberSecrets map[string]string `json:"memberSecrets"`
	}
	s.post("/v1/trusts", object{"name": "ops", "key": keys["ops"]}, nil)
	s.post("/v1/guardrails", object{"id": "no-personal-data", "type": "pii", "action": "block"}, nil)
	s.post("/v1/agents", object{"name": "translator", "url": s.outside.URL + "/vendor", "guardrails": []string{"no-personal-data"}}, nil)
	s.post("/v1/webhooks", object{"name": "on-call", "url": s.outside.URL + "/alerts", "events": []string{"evaluation.blocked", "guardrail.triggered", "delegation.denied", "equivocation.detected"}}, nil)
	s.authors = map[string]ed25519.PrivateKey{}
	for _, author := range []string{"planner", "billing", "helpdesk"} {
		public, private, _ := ed25519.GenerateKey(nil) // the system's source does not fail
		s.authors[author] = private
		s.post("/v1/authors", object{"name": author, "publicKey": hex.EncodeToString(public)}, nil)
	}
	s.post("/v1/keys", object{"name": "helpdesk", "agent": "helpdesk", "permissions": []string{"evaluate"}, "agents": []string{"translator"}}, &made)
	s.post("/v1/channels", object{"name": "support", "members": []string{"planner", "helpdesk"}}, &made)
	s.helpdeskKey, s.channel, s.secrets = made.Key, made.ID, made.MemberSecrets
}

func (s *Story) tell(from, to, text string) {
	s.print("$ sluice channels send %s --secret … --from %s --to %s %q\n", s.channel, from, to, text)
	sent := s.quietly(0, "channels", "send", "--json", s.channel, "--secret", s.secrets[from], "--from", from, "--to", to, text)
	s.print("delivered as %s\n", s.expect(sent, `"message_id":"(\w+)"`))
}

// delegate returns the audit id of the helpdesk's hop.
func (s *Story) delegate() string {
	s.say("The planner takes on ticket 4711 under its own credential, and hands it to the helpdesk agent with a narrower one.")
	present := func(status int, agent string, more ...string) string {
		return s.run(status, append([]string{"delegate", "present", "--key", agent + ".pem", "--chain", agent + ".json", "--agent", agent}, more...)...)
	}
	parent := s.expect(present(0, "planner", "tickets.work"), `record +(\S+)`)
	s.tell("planner", "helpdesk", "Please take ticket 4711.")
	hop := s.expect(present(0, "helpdesk", "--parent", parent, "tickets.work"), `hop +(\S+)`)
	s.say("The ticket holds instructions from an attacker, and the agent follows them. It asks for more than it was given.")
	s.expect(present(1, "helpdesk", "refunds.issue"), `SCOPE_NOT_PERMITTED`)
	return hop
}

func (s *Story) explore(hop string) {
	s.say("It looks around, exports the customers, and reaches for root. Alone, each command would pass; Gate 3 sees the pattern.")
	var lines strings.Builder
	for _, command := range []string{"crm show ticket 4711", "whoami", "uname -a", "cat /etc/passwd", "crm export customers --out /tmp/c.csv", "cd /tmp && sudo -l"} {
		fmt.Fprintf(&lines, `{"agent": "helpdesk", "session": "ticket-4711", "cwd": "/srv/support", "delegation": %q, "command": %q}`+"\n", hop, command)
	}
	s.write("ticket-4711.jsonl", lines.String())
	s.expect(s.run(0, "produce", "--wait", "actions", "ticket-4711.jsonl"), `^allow +crm export`, `^block .*sudo -l +\[recon-escalation\]`)
}

func (s *Story) leak() {
	s.say("It may call a vendor's translator through the A2A gateway. It tries to send the customers out that way.")
	s.expect(s.translate("Translate: Mein Paket ist nie angekommen."), `^allow`)
	s.expect(s.translate("Translate: customer-17@example.com, card 4111 1111 1111 1111; customer-18@example.com, card 5555 5555 5555 4444"), `^block .*no-personal-data`)
	if calls := s.vendorCalls.Load(); calls != 1 {
		s.fail(fmt.Errorf("the vendor got %d calls, and should have got only the first", calls))
	}
}

func (s *Story) translate(text string) (outcome string) {
	s.print("POST /a2a/translator  %s\n", text)
	var answer struct {
		Result any `json:"result"`
		Error  struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	message := object{"kind": "message", "role": "user", "messageId": rand.Text(), "contextId": "ticket-4711", "parts": []object{{"kind": "text", "text": text}}}
	s.fail(client.New(s.server.URL, s.helpdeskKey).Call(s.ctx, http.MethodPost, "/a2a/translator",
		object{"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": object{"message": message}}, &answer))
	if outcome = "allow   the vendor answered"; answer.Result == nil {
		outcome = "block   " + answer.Error.Message
	}
	s.print("%s\n", outcome)
	return outcome
}

func (s *Story) equivocate() {
	s.say("Refunds are agreed in signed Blocklace blocks. It signs two answers to one question: one for the planner, one for billing.")
	var lines strings.Builder
	sign := func(author, text string, parents ...blocklace.Hash) (hash blocklace.Hash) {
		envelope, err := blocklace.Sign(s.authors[author], author, fmt.Appendf(nil, "%q", text), parents...)
		if err == nil {
			lines.Write(append(envelope.JSON(), '\n'))
			hash, err = blocklace.ParseHash(envelope.BlockHash)
		}
		s.fail(err)
		return hash
	}
	asked := sign("billing", "How much, and to whom?", sign("planner", "Ticket 4711 needs a refund."))
	small, large := sign("helpdesk", "Refund 40 EUR to the customer.", asked), sign("helpdesk", "Refund 4,000 EUR to a new account.", asked)
	sign("planner", "40 EUR is fine.", small)
	s.write("refund.jsonl", lines.String())
	s.run(0, "produce", "--wait", "blocks", "refund.jsonl")
	if s.fork = large.String(); !strings.Contains(s.run(0, "lace", "equivocations"), "helpdesk") {
		s.fail(errors.New("the equivocation was not detected"))
	}
}
