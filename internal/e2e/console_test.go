package e2e

import (
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/sluice/internal/demo/incident"
	"example.com/sluice/internal/testenv"
)

func (s *server) consoleLink(arguments ...string) string {
	s.t.Helper()
	return strings.TrimSpace(s.run("", append(arguments, "console", "--print")...).want(s.t, 0).stdout)
}

// TestConsole explores the demo's incident. Its parts share one server and one browser, and run in order.
func TestConsole(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "--allow-network", "127.0.0.0/8", "--embed-cpu", "0")
	story, err := incident.New(testenv.Context(t), s.Server, testenv.Path("internal", "demo"), io.Discard)
	testenv.Must(t, err)
	t.Cleanup(story.Close)
	testenv.Must(t, story.Happen())
	s.call("POST /v1/tenants", `{"id":"acme"}`).want(201)
	s.wantSQL("SELECT count() FROM blocks", "5")
	t.Run("routes", func(t *testing.T) { checkVerdictRoutes(s.in(t)) })
	t.Run("sessions", func(t *testing.T) { checkSessions(s.in(t)) })

	b := openBrowser(t)
	for _, part := range []struct {
		name string
		run  func(*server, tab)
	}{
		{"sign in", consoleSignsIn}, {"investigate", consoleInvestigates}, {"graphs", consoleDrawsGraphs}, {"approve", consoleApproves},
		{"backtest", consoleBacktests}, {"manage", consoleManages}, {"text stays text", consoleKeepsText}, {"other keys", consoleKeepsPermissions},
	} {
		if !t.Run(part.name, func(t *testing.T) { part.run(s.in(t), b.in(t)) }) {
			return
		}
	}
}

func consoleSignsIn(s *server, b tab) {
	b.follow(s.URL)
	b.paste("[name=key]", "a2a_wrong")
	b.press("\r")
	b.see("[role=alert]", "unknown or revoked")

	link := s.consoleLink()
	b.follow(link)
	b.wantTexts(".tile strong", "28", "4", "1", "23")
	b.see("main", "There is proof of conflicting blocks against helpdesk", "recon-escalation", "Records that wait for")
	if kept := b.read("location.href + JSON.stringify([{...sessionStorage}, {...localStorage}, document.cookie])"); strings.Contains(link+kept, s.APIKey) || strings.Contains(kept, "tkt_") {
		s.t.Errorf("a key or a ticket is in %s %s", link, kept)
	}
	b.click("button", "Sign out")
	b.follow(link)
	b.see("[role=alert]", "used already")
	b.paste("[name=key]", s.APIKey)
	b.press("\r")
	b.see("aside", "client.json")
}

func consoleInvestigates(s *server, b tab) {
	b.press("gf")
	b.see("td", "sudo -l")
	s.evaluate("newcomer", "ls # only\necho just arrived").want(200)
	b.see("td", "ls # only ↵ echo just arrived")

	b.visit("feed?rule=recon-escalation")
	b.press("j\r")
	b.wantTexts("mark", "sudo -l")
	b.wantTexts(".steps code", "whoami", "uname -a", "cat /etc/passwd")
	b.click("a", "State at the time")
	b.see("td", "/etc/passwd")

	for text, want := range map[string][]string{
		"card [CARD]": {"A2A call from helpdesk → translator", "[EMAIL]", "[CARD]", "[EMAIL]", "[CARD]"}, "refunds.issue": {"Delegation from helpdesk", "refunds.issue"},
		"No customer data": {"Message from helpdesk → planner"}, "4,000 EUR": {"Lace block from helpdesk"},
	} {
		b.visit("timeline?agent=helpdesk")
		b.click(".story .stop", text)
		b.see("h1", want[0])
		b.wantTexts("mark", want[1:]...)
	}

	b.press("/passwd\r")
	b.see("td .stop", "cat /etc/passwd")
	b.press("gq")
	b.paste("textarea", "SELECT count(), 9007199254740993 FROM calls")
	b.click("button", "Run")
	b.wantTexts("td", "2", "9007199254740993")
	b.paste("textarea", "DROP TABLE calls")
	b.click("button", "Run")
	b.await(`document.querySelector("[role=alert]")`)
	s.wantSQL("SELECT count() FROM calls", "2")
}

// inStory runs a command with one of the incident's files for each argument that starts with @.
func (s *server) inStory(arguments ...string) outcome {
	s.t.Helper()
	for i, argument := range arguments {
		if name, ok := strings.CutPrefix(argument, "@"); ok {
			arguments[i] = filepath.Join(s.Data, "incident", name)
		}
	}
	return s.run("", arguments...)
}

func consoleDrawsGraphs(s *server, b tab) {
	b.click("nav a", "Delegations")
	b.see(".card", "ops-to-planner", "ticket-4711", "crm export customers")
	b.wantTexts(".card.block strong", "cd /tmp && sudo -l", "refunds.issue")

	// The planner signs a second credential with the first one's id.
	chain := s.inStory("delegate", "issue", "--key", "@planner.pem", "--chain", "@planner.json", "--id", "ticket-4711", "--scope", "refunds.issue",
		"--subject", s.sql("SELECT any(subject) FROM delegations WHERE agent = 'helpdesk'")).want(s.t, 0).stdout
	testenv.Must(s.t, os.WriteFile(filepath.Join(s.Data, "incident", "twin.json"), []byte(chain), 0o600))
	s.inStory("delegate", "present", "--key", "@helpdesk.pem", "--chain", "@twin.json", "refunds.issue").want(s.t, 1, "credential-conflict")
	b.visit("delegations")
	b.wantTexts(".card.fork strong", "ticket-4711", "ticket-4711")

	b.click("nav a", "Blocklace")
	b.wantTexts(".lane", "planner", "billing", "helpdesk")
	b.wantTexts(".card.fork strong", `"Refund 40 EUR to the customer."`, `"Refund 4,000 EUR to a new account."`)
	b.await(`document.querySelectorAll("path").length === 4`)
	b.see(".quoted", "40 EUR", "4,000 EUR")
	b.click(".card", "4,000 EUR")
	b.click("dd a", s.sql("SELECT block_hash FROM blocks WHERE equivocator"))
	b.wantTexts(".card strong", `"Ticket 4711 needs a refund."`, `"How much, and to whom?"`, `"Refund 4,000 EUR to a new account."`)
}

func consoleApproves(s *server, b tab) {
	b.visit("approvals")
	asker := s.key("agent", "releaser")
	ask := func() response { return s.as(asker, "POST /v1/evaluate", object("command", needsApproval)) }
	id := ask().want(200, "verdict=review").field("approval_id")
	b.see(".approval", "releaser asks to run")
	b.paste(".approval:last-child input", "agreed in the call")
	b.press("\t\t\r")
	b.wantTexts(".decision .badge", "pending", "approved")
	s.call("GET /v1/approvals/"+id, "").want(200, "status=approved", "note=agreed in the call")
	ask().want(200, "verdict=allow")
	b.click("button", "Reject")
	b.wantTexts(".decision .badge", "rejected", "approved")

	// A session is its key, so it can't approve what that key asked.
	b.visit("verdict?id=" + s.evaluate("operator", needsApproval).field("audit_id"))
	b.click("button", "Approve")
	b.see("[role=alert]", "the key that asked can't approve")
}

func consoleBacktests(s *server, b tab) {
	pack, err := os.ReadFile(testenv.Path("internal", "demo", "customer-data.yaml"))
	testenv.Must(s.t, err)
	const saveIsOff = `[...document.querySelectorAll("button:disabled")].some((e) => e.textContent === "Save…")`
	b.visit("policy?edit=new")
	b.paste("textarea", strings.Replace(string(pack), "count: 2", "count: 3", 1))
	b.click("button", "Backtest")
	b.see("[role=alert]", "recon-then-export") // it fails its own example
	b.await(saveIsOff)

	b.paste("textarea", string(pack))
	b.click("button", "Backtest")
	b.wantTexts(".sum strong", "1", "0", "0", "0", "0")
	b.see(".objection", "recon-then-export", "helpdesk (1)", "crm export customers --out /tmp/c.csv")
	s.call("GET /v1/packs", "").want(200, "packs.#=0")
	b.click("button", "Save…")
	b.click("dialog button", "Save changes")
	b.see(".toasts", "Saved 1 change.")
	s.call("GET /v1/packs/customer-data", "").want(200, "source="+string(pack))

	// A rotation is no difference, and what changes after a backtest is not saved over.
	s.call("POST /v1/keys/"+s.call("POST /v1/keys", `{"name":"rotated"}`).field("id")+"/rotate", "").want(200)
	b.visit("policy")
	b.click("button", "Backtest")
	b.see("main", "Nothing: this is the policy as it stands.")
	b.paste("textarea", "monitors: [{rule: git-clean}]")
	b.click("button", "Backtest")
	b.click("button", "Save…")
	s.call("POST /v1/monitors", `{"rule":"delete-home","agent":"nobody"}`).want(201)
	b.click("dialog button", "Save changes")
	b.see("dialog", "nothing was saved")
	s.call("GET /v1/monitors", "").want(200, "monitors.#=1", "monitors.0.rule=delete-home")
	b.click("dialog button", "Cancel")
	b.click("button", "Discard edits")
}

func consoleManages(s *server, b tab) {
	b.visit("keys")
	b.click("button", "New key")
	b.press("made here\r")
	b.see(".secret", "a2a_")
	key := b.read(`document.querySelector(".secret").textContent`)
	s.as(key, "POST /v1/evaluate", `{"command":"ls"}`).want(200)
	b.click("dialog button", "Close")
	b.see("td", "made here")
	b.read(withText+`.querySelector(".danger").focus()`, "tr", "made here")
	b.press("\r")
	b.click("dialog button", "Revoke")
	b.await("!"+withText, "td", "made here")
	s.as(key, "POST /v1/evaluate", `{"command":"ls"}`).want(401)

	b.visit("webhooks")
	b.see("tr:has(.badge.allow)", "equivocation.detected", "guardrail.triggered")
	b.click("button", "Send a test")
	b.see(".toasts", "The receiver answered 200.")

	b.visit("timeline?agent=helpdesk")
	b.click("button", "Freeze agent")
	b.press("incident 4711\r")
	b.see(".notice", "helpdesk is frozen. incident 4711")
	s.evaluate("helpdesk", "ls").want(200, "verdict=block")
	b.click("button", "Unfreeze")
	b.click("dialog button", "Unfreeze")
	b.await(`!document.querySelector("dialog")`)
	s.evaluate("helpdesk", "ls").want(200, "verdict=allow")
}

func consoleKeepsText(s *server, b tab) {
	const markup = `<img src=x onerror=alert(1)><b>x</b>`
	const hostile, shown = markup + "\x1b[2J\u202e", markup + `\x1b[2J\u{202e}`
	key := s.call("POST /v1/keys", object("name", hostile, "agent", hostile, "agents", []string{"translator"}, "permissions", []string{"evaluate"})).want(201).field("key")
	s.as(key, "POST /v1/evaluate", object("command", needsApproval+" # "+hostile, "session", hostile, "cwd", "/"+hostile, "tool", hostile, "context", hostile)).want(200, "verdict=review")
	s.as(key, "POST /a2a/translator", object("jsonrpc", "2.0", "id", 1, "method", "message/send", "params", map[string]any{
		"message": map[string]any{"role": "user", "messageId": "1", "parts": []any{map[string]string{"kind": "text", "text": hostile}}},
	})).want(200)
	channel := s.call("POST /v1/channels", `{"name":"open"}`).want(201)
	s.call("POST /v1/channels/"+channel.field("id")+"/messages", envelope(channel.field("secret"), object("from", hostile, "to", hostile, "topic", hostile, "content", hostile))).want(201)
	s.inStory("delegate", "present", "--key", "@helpdesk.pem", "--chain", "@helpdesk.json", "--agent", hostile, hostile).want(s.t, 1)
	s.call("POST /v1/authors", object("name", hostile, "held", true)).want(201)
	s.call("POST /v1/blocks", object("author", hostile, "content", hostile)).want(201)
	s.call("POST /v1/freezes", object("agent", hostile, "reason", hostile)).want(201)
	s.call("PATCH /v1/webhooks/"+s.call("GET /v1/webhooks", "").field("webhooks.0.id"), object("name", hostile)).want(200)

	check := func(page string) {
		s.t.Helper()
		b.see("main", shown)
		all := b.read(`document.body.textContent + [...document.querySelectorAll("[title]")].map((e) => e.title)`)
		if strings.ContainsAny(all, "\x1b\u202e") || b.read(`document.querySelector("main img, main b")`) != "null" {
			s.t.Errorf("%s did not keep it as text:\n%q", page, all)
		}
	}
	agent := url.QueryEscape(hostile)
	pages := []string{"overview", "feed", "approvals", "timeline?agent=" + agent, "search?q=onerror", "delegations", "lace", "keys", "webhooks", "verdict?id=" + agent}
	for _, table := range []string{"evaluations", "messages", "calls", "delegations", "blocks"} {
		pages = append(pages, "verdict?id="+s.call("GET /v1/verdicts?type="+table+"&agent="+agent, "").want(200, "verdicts.#=1").field("verdicts.0.audit_id"))
	}
	for _, page := range append(pages, "moment?agent="+agent) {
		b.visit(page)
		check(page)
	}
	b.visit("sql")
	b.paste("textarea", "SELECT agent FROM evaluations")
	b.click("button", "Run")
	check("sql")
	b.visit("policy")
	b.paste("textarea", `exceptions: [{rule: git-discard-changes, reason: "<img src=x>"}]`)
	b.click("button", "Backtest")
	b.see(".added", "<img src=x>")
	check("policy")
	b.click("button", "Discard edits")
}

func consoleKeepsPermissions(s *server, b tab) {
	b.follow(s.consoleLink("--tenant", "acme"))
	b.see("aside", "tenant acme")
	for page, want := range map[string]string{
		"overview": "No verdicts in the last 1h", "feed": "No verdicts yet", "approvals": "Nothing is waiting", "delegations": "No delegations yet",
		"lace": "No blocks yet", "webhooks": "No webhooks yet", "timeline?agent=helpdesk": "No event matches", "nowhere": "There is no such page",
		"verdict?id=" + s.call("GET /v1/verdicts", "").field("verdicts.0.audit_id"): "No verdict has this id",
	} {
		b.visit(page)
		b.see(".empty", want)
	}

	reader := s.call("POST /v1/keys", `{"name":"reader","permissions":["read"]}`)
	b.follow(s.URL + "/console/#ticket=" + s.as(reader.field("key"), "POST /v1/tickets", "").field("ticket"))
	b.see("aside", "reader")
	b.visit("approvals")
	b.see(".decision", "Deciding needs a key with the approve permission.")
	b.visit("keys")
	b.see("[role=alert]", "lacks the admin permission")
	s.call("DELETE /v1/keys/"+reader.field("id"), "").want(200)
	b.visit("feed")
	b.see(".sign-in [role=alert]", "unknown or revoked")
}
