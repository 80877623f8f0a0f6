package main

import (
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/firewall"
)

// harmless has the commands that a guarded agent may run: they change no policy, log or table beyond recording what they ask.
var harmless = []string{
	"* list", "* get", "rules *", "verify *", "evidence *", "audit *", "lace *",
	"serve", "eval", "run", "check", "sql", "search", "usage", "doctor", "mcp proxy", "topics plan", "status", "version", "completion",
	"hook claude", "hook codex", "hook gemini", "hook cursor", "hook copilot",
	"approvals wait", "replay verify", "replay diff", "replay timeline", "policy export", "policy diff",
	"workspaces agents", "workspaces enforce", "channels send", "channels history", "webhooks deliveries",
	"delegate keygen", "delegate issue", "delegate present", "delegate show", "delegate trace", "delegate seal", "delegate open",
}

func TestEveryCommandIsBlockedForAgentsOrHarmless(t *testing.T) {
	gates, err := firewall.New()
	testenv.Must(t, err)
	for _, leaf := range newParser(&commands{}).Model.Leaves(false) {
		name := leaf.Path()
		first, last, _ := strings.Cut(name, " ")
		isHarmless := slices.Contains(harmless, name) || slices.Contains(harmless, first+" *") || slices.Contains(harmless, "* "+last)
		for _, command := range []string{"sluice " + name + " x", "/usr/local/bin/sluice --data /srv/gate --tenant=t " + name + " x"} {
			objections := gates.Inspect(firewall.Command{Text: command, Cwd: "/home/u/p"}).Objections
			if blocked := len(objections) > 0 && objections[0].Rule == "tamper-with-sluice"; blocked == isHarmless {
				t.Errorf("%s: blocked is %v, and harmless %v; add it to packs/sluice.yaml or to the list here, but not to both", command, blocked, isHarmless)
			}
		}
	}
}

func TestAHookBuildsASmallModel(t *testing.T) {
	allocations := testing.AllocsPerRun(1, func() {
		cli, _ := grammar("hook")
		_, err := newParser(cli).Parse([]string{"hook", "claude", "--timeout", "25s", "--data", "/data"})
		testenv.Must(t, err)
	})
	if allocations > 3000 {
		t.Errorf("reading a hook's arguments takes %.0f allocations", allocations)
	}
}
