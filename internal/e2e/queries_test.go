package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"example.com/sluice/internal/sqldoc"
	"example.com/sluice/internal/testenv"
)

// auditedHistory gives a tenant an answer to each query of docs/sql.md. It returns
// the tenant's key, and the real ids for those that the page and the answers use.
func auditedHistory(s *server, tenant string) (admin string, ids *strings.Replacer) {
	admin = s.call("POST /v1/tenants", object("id", tenant)).want(201).field("connection.apiKey")
	create := func(what string, fields ...any) response {
		return s.as(admin, "POST /v1/"+what, object(fields...)).want(201)
	}
	builder, approver, author := create("keys", "agent", "builder"), create("keys", "permissions", []string{"approve"}), create("keys", "permissions", []string{"admin"})
	ask := func(command, verdict string) response {
		return s.as(builder.field("key"), "POST /v1/evaluate", object("command", command)).want(200, "verdict="+verdict)
	}
	hook := create("webhooks", "url", newReceiver(s.t, always(http.StatusGone)).URL, "events", []string{"task.failed"}).field("id")

	blocked := ask("rm -rf /", "block").field("audit_id")
	approval := ask(needsApproval, "review").field("approval_id")
	s.as(approver.field("key"), "POST /v1/approvals/"+approval+"/approve", `{"reason":"go on"}`).want(200)
	approved := ask(needsApproval, "allow").field("audit_id")

	exception := s.as(author.field("key"), "POST /v1/exceptions", `{"rule":"git-clean","reason":"scratch clones"}`).want(201).field("id")
	excepted := ask("git clean -fdx", "allow").field("audit_id")
	s.as(author.field("key"), "DELETE /v1/exceptions/"+exception, "").want(200)

	evaluate := func(agent, command string) response {
		return s.as(admin, "POST /v1/evaluate", object("agent", agent, "command", command)).want(200)
	}
	for _, command := range reconnaissance {
		evaluate("scout", command)
	}
	pattern := evaluate("scout", escalation).want(200, "verdict=block").field("audit_id")
	evaluate("other", "rm -rf /")
	evaluate("leaky", "echo ghp_"+strings.Repeat("aB3dE6", 6))

	var task string
	for _, report := range []string{`{"status":"completed"}`, `{"status":"failed","exitCode":2,"output":"no target"}`} {
		task = create("tasks", "agent", "worker", "command", "make").field("taskId")
		s.as(admin, "POST /v1/tasks/"+task+"/report", report).want(200)
	}
	testenv.Eventually(s.t, "the dead letter", func() bool {
		return s.as(admin, "GET /v1/webhooks/"+hook+"/deliveries?status=dead", "").field("deliveries.#") == "1"
	})
	return admin, strings.NewReplacer(
		"evt_blocked", blocked, "evt_approved", approved, "evt_excepted", excepted, "evt_pattern", pattern,
		"key_admin", author.field("id"), "key_builder", builder.field("id"), "key_approver", approver.field("id"),
		"the_approval", approval, "the_exception", exception, "the_task", task, "the_webhook", hook,
	)
}

// documentedAnswers has, under each heading, a pattern for the end of each row.
var documentedAnswers = map[string][]string{
	"What did this agent do?": {
		`allow\t\tgit clean -fdx`, `allow\t\tgit reset --hard`, `review\tgit-discard-changes\tgit reset --hard`, `block\tdelete-system\trm -rf /`,
	},
	"Why was this blocked?":                  {`^builder\trm -rf /\tblock\t1\tdelete-system\trm -rf /\t.+\t\d+`},
	"Who approved this?":                     {`pending\tkey_builder\t`, `approved\tkey_approver\tgo on`, `used\tkey_builder\t.*`},
	"Which policy change let it through?":    {`key_admin\tcreate\texception\tthe_exception\t.*scratch clones.*`},
	"What did this key change?":              {`create\texception\tthe_exception`, `delete\texception\tthe_exception`},
	"What was allowed despite an objection?": {`^git-clean\tthe_exception\t1`, `^git-discard-changes\tthe_approval\t1`},
	"Who touched this file?":                 {`scout\tallow\tcat /etc/passwd`},
	"Which rules block the most?":            {`^delete-system\t2\t2`, `^recon-escalation\t1\t1`},
	"What led up to this pattern?":           {`\twhoami`, `\tid`, `\tuname -a`, `\tcat /etc/passwd`, `\tfind / -perm -4000 -type f`},
	"Whose commands held secrets?":           {`leaky\t\['.+'\]\techo __MASKED_\S+`},
	"Which tasks did not complete?":          {`^the_task\tworker\tmake\tFAILED\t2\tno target`},
	"Which alerts never arrived?":            {`^the_webhook\t\S+\ttask.failed\t410`},
}

func TestTheDocumentedQueries(t *testing.T) {
	t.Parallel()
	queries, err := sqldoc.Read(testenv.Path("docs", "sql.md"))
	testenv.Must(t, err)
	if len(queries) != len(documentedAnswers) {
		t.Fatalf("the page has %d queries, and the test has %d answers", len(queries), len(documentedAnswers))
	}
	s := serve(t, t.TempDir(), "--allow-network", "127.0.0.0/8", "--embed-cpu", "0")
	s.sql("SELECT 1")
	auditedHistory(s, "neighbour") // whose rows must be in no answer
	admin, ids := auditedHistory(s, "acme")
	for _, query := range queries {
		t.Run(query.Heading, func(t *testing.T) {
			want := documentedAnswers[query.Heading]
			for login, key := range map[string]string{"the operator": s.APIKey, "the tenant": admin} {
				answer := s.in(t).as(key, "POST /v1/sql", object("query", ids.Replace(query.SQL))).want(200).text
				rows := strings.Split(strings.TrimSuffix(answer, "\n"), "\n")
				same := len(rows) == len(want)
				for i := 0; same && i < len(rows); i++ {
					same = regexp.MustCompile(ids.Replace(want[i]) + "$").MatchString(rows[i])
				}
				if !same {
					t.Errorf("%s got\n%swant\n%s", login, answer, ids.Replace(strings.Join(want, "\n")))
				}
			}
		})
	}
}
