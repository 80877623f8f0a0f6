package e2e

import (
	"strings"
	"testing"
)

func verdictsOf(t *testing.T, o outcome) string {
	var verdicts []string
	for line := range strings.Lines(o.stdout) {
		verdicts = append(verdicts, response{t: t, text: line}.field("verdict"))
	}
	return strings.Join(verdicts, " ")
}

func TestCheckKeepsSessionsAndTimes(t *testing.T) {
	t.Parallel()
	lines := func(last string, fields ...any) (text string) {
		for _, command := range reconnaissance {
			text += object(append(fields, "command", command)...) + "\r\n\r\n"
		}
		return text + last
	}
	quiet := strings.Repeat("allow ", len(reconnaissance))
	const at = "2027-01-02T10:00:00Z"
	for name, test := range map[string]struct{ input, want string }{
		"one session":          {"\uFEFF" + lines(object("session", "s", "command", escalation), "session", "s"), quiet + "block"},
		"lines that are alone": {lines(object("command", escalation)), quiet + "allow"},
		"another agent":        {lines(object("agent", "b", "command", escalation), "agent", "a"), quiet + "allow"},
		"a day later":          {lines(object("agent", "a", "command", escalation, "time", "2027-01-03T10:00:00Z"), "agent", "a", "time", at), quiet + "allow"},
		"five seconds later":   {lines(object("agent", "a", "command", escalation), "agent", "a", "time", at), quiet + "block"},
		"after another's future": {
			lines(object("agent", "b", "command", "whoami", "time", "2030-01-01T00:00:00Z")+"\n"+object("agent", "a", "command", escalation), "agent", "a", "time", at),
			quiet + "allow block",
		},
	} {
		if got := verdictsOf(t, offline(t, test.input, "check", "--json").want(t, 0)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestCheckAnswersEveryLine(t *testing.T) {
	t.Parallel()
	o := offline(t, "{\"command\":\"ls\"}\nnot json\n{\"command\":\"rm -rf /\"}\n", "check", "--json").want(t, 3, `{"line":2,"allowed":false`, "bad JSON")
	if got := verdictsOf(t, o); got != "allow (absent) block" {
		t.Errorf("got %s", got)
	}
	o = offline(t, `{"command":"X=rm; $X -rf ~ # \u001b[2J"}`, "check", "--explain").want(t, 0, "block", "effect", "matched", `\x1b[2J`)
	if strings.Contains(o.stdout, "\x1b") {
		t.Error("an escape reached the terminal")
	}
}

func TestRules(t *testing.T) {
	t.Parallel()
	offline(t, "", "rules", "list").want(t, 0, "recon-escalation")
	offline(t, "", "rules", "show", "acme.retire", "--pack", "testdata/acme.yaml").want(t, 0, "stops    deployctl retire")
	offline(t, "", "rules", "show", "nothing").want(t, 3, "no rule")
	offline(t, "", "rules", "test", "testdata/acme.yaml").want(t, 0, "ok  acme.retire")
	offline(t, "", "rules", "test", "testdata/own_schema.py").want(t, 1, "FAIL")
	offline(t, `{"command":"deployctl retire x"}`, "check", "--pack", "testdata/acme.yaml").want(t, 0, "block")
}
