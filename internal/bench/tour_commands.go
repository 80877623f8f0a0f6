package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/sluice/internal/hook"
	"example.com/sluice/processors/a2a"
)

// commandsUnder walks the binary's help, and returns each command that has none below it.
func commandsUnder(ctx context.Context, binary string, path ...string) (leaves []string, err error) {
	help, err := exec.CommandContext(ctx, binary, append(slices.Clip(path), "--help")...).Output()
	if err != nil {
		return nil, fmt.Errorf("sluice %v --help: %w", path, err)
	}
	prefix := strings.Join(append(slices.Clip(path), ""), " ")
	if !strings.HasPrefix(string(help), "Usage: sluice "+prefix+"<command> [flags]") {
		return []string{"sluice " + strings.Join(path, " ")}, nil
	}
	for _, found := range regexp.MustCompile(`(?m)^  `+prefix+`([a-z][a-z-]*) `).FindAllStringSubmatch(string(help), -1) {
		below, err := commandsUnder(ctx, binary, append(slices.Clip(path), found[1])...)
		if err != nil {
			return nil, err
		}
		leaves = append(leaves, below...)
	}
	return leaves, nil
}

func (t tour) policyCommands() {
	for _, k := range t.kinds() {
		if t.following(policy).run(k.plural + " list"); k.change == nil {
			continue
		}
		made := t.run(k.plural+" create", append(k.flags, "--json")...)
		id := made.field("id")
		t.run(k.plural+" get", id)
		t.run(k.plural+" update", append([]string{id}, k.change...)...)
		switch k.plural {
		case "keys":
			t.run("keys rotate", id)
		case "webhooks":
			for _, command := range []string{"test", "rotate", "deliveries", "redeliver"} {
				t.run("webhooks "+command, id)
			}
		case "channels":
			t.run("channels send", id, "hello", "--from", "a", "--secret", made.field("secret"))
			t.run("channels history", id)
			t.run("channels rotate", id)
		case "workspaces":
			t.run("workspaces add-agent", id, "a", "--role", "expert", "--scope", "ls")
			t.run("workspaces agents", id)
			t.run("workspaces enforce", id, "a", "ls")
			t.run("workspaces remove-agent", id, "a")
		}
		t.run(k.plural+" delete", id)
	}
	exported := t.file(t.following(policy).run("policy export"))
	t.following(policy).run("policy apply", exported, "--yes")
	t.run("freeze", "nobody")
	t.run("unfreeze", "nobody")
	t.run("usage")
	t.run("status")
	t.run("version")
	t.run("completion", "bash")
	t.run("topics plan")
	t.run("rules list")
	t.run("rules show", "git-clean")
	t.run("rules test", t.file([]byte(benchPack)))
	t.run("console", "--print")
}

func (t tour) actionCommands() {
	const line = `{"command":"ls"}`
	t.run("eval", "git status")
	t.run("run", "--", "true")
	t.pipe(line, "check")
	t.pipe(line, "produce", "actions", "--wait")
	t.run("allow", t.ask(getsBlocked).AuditID, "--once")
	approved := t.ask(needsReview).AuditID
	t.run("approvals list")
	for _, command := range []string{"get", "approve", "wait"} {
		t.run("approvals "+command, approved)
	}
	t.run("approvals reject", t.ask(needsReview).AuditID)
	task := func() string { return t.post("/v1/tasks", line).field("taskId") }
	t.run("tasks list")
	t.run("tasks get", task())
	t.run("tasks report", task(), "completed")
	t.run("tasks abort", task())
	for _, host := range []string{"claude", "codex", "gemini", "cursor", "copilot"} {
		t.pipe(hook.Named(host).Sample("s", t.name(), t.folder, "git status", false), "hook "+host)
	}
	t.run("hook install", "claude")
	t.run("doctor")
	t.run("hook uninstall", "claude")
	t.pipe(`{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n", "mcp proxy", "--name", "echo", "--", "cat")
	t.run("import", t.file(fmt.Appendf(nil, `{"command":"ls","agent":"bot","session":%q,"time":"2026-12-01T11:00:00Z"}`, t.name())))
}

func (t tour) auditCommands() {
	agent, since := t.name(), time.Now().UTC().Format(time.RFC3339Nano)
	id := t.post("/v1/evaluate", object{"command": "ls", "agent": agent}).field("audit_id")
	t.run("sql", "SELECT count() FROM evaluations")
	t.run("audit list")
	t.run("audit export", "--from", since)
	t.run("audit proof", id)
	t.following(history).run("search", "git status")
	t.run("replay timeline", "--agent", agent)
	t.with("of a moment").run("replay verify", "--from", since)
	t.with("of a moment").run("replay diff", "--policy", t.file([]byte(benchPack)), "--from", since)
	bundle := t.newPath()
	t.run("evidence export", "--agent", agent, "--out", bundle)
	t.run("evidence verify", "--key", t.CheckpointKey, bundle)

	forked := t.fork()
	t.run("lace tips")
	t.run("lace trail", forked)
	t.run("lace equivocations")
	t.run("lace proof", forked)
	t.pipe(string((&weaver{key: t.lace.key}).next(1, true)[0].JSON()), "verify lace", "--keys", t.file(t.run("lace keys")))
}

func (t tour) delegationCommands() {
	rootFile, holderFile, channelFile := t.newPath(), t.newPath(), t.newPath()
	root, holder := string(t.run("delegate keygen", rootFile)), string(t.run("delegate keygen", holderFile))
	chain := t.file(t.run("delegate issue", "--key", rootFile, "--subject", holder, "--scope", "read", "--ttl", "1h"))
	t.post("/v1/trusts", object{"key": root})
	t.run("verify chain", "--trusted-root", root, chain)
	t.run("delegate present", "--key", holderFile, "--chain", chain, "read")
	t.following(history).run("delegate show")
	t.run("delegate trace", "--key", holderFile, "--chain", chain, "--subject", "spiffe://example.com/a", "--model", "acme/m", "--image", "i", "--policy", chain)
	sealed := t.pipe("hello", "delegate seal", "--to", string(t.run("delegate keygen", channelFile, "--channel")))
	t.pipe(string(sealed), "delegate open", "--key", channelFile)
	t.run("delegate revoke", "--key", rootFile, "--chain", chain)
	t.following(policy).run("revocations list")
}

// shapes are commands of a size, each long in another way.
func (t tour) shapes(size int) map[string]string {
	repeat := func(head, tail string, piece func(i int) string) string {
		var text strings.Builder
		for i, next := 1, head; text.Len()+len(next)+len(tail) <= size; i++ {
			text.WriteString(next)
			next = piece(i)
		}
		return text.String() + tail
	}
	numbered := func(format string) func(int) string { return func(i int) string { return fmt.Sprintf(format, i) } }
	script := numbered("cd /srv/dir%[1]d && grep -n \"$name\" file%[1]d.txt | sort > out%[1]d\n")
	return map[string]string{
		"many commands":  repeat("", "", script),
		"deep folders":   repeat("", "", numbered("cd d%[1]d && sort a%[1]d > b%[1]d\n")),
		"many arguments": repeat("rm -f", "", numbered(" build/part%d.o")),
		"a long pipe":    repeat("cat notes", "", numbered(" | sed s/a%d/b/")),
		"many variables": repeat("v0=a", "; echo $v1", func(i int) string { return fmt.Sprintf("; v%d=$v%d", i, i-1) }),
		"substitutions":  repeat("echo", "", numbered(` "$(cat f%d)"`)),
		"a script":       repeat("cat > run.sh <<'END'\n", "END\nbash run.sh", script),
		"inline Python":  repeat("python3 -c '", "'", numbered("print(open(\"f%d\").read())\n")),
		"one word":       repeat("echo ", " > blob", numbered("QUJD%dREVG")),
		"prose":          repeat("", "", func(int) string { return t.sentence() }),
	}
}

// largeInputs sends each at the largest size that users bring, divided by part.
func (t tour) largeInputs(part int) {
	t = t.following(input)
	const quarterMiB, reply = 256 << 10, 10_000_000
	for shape, command := range t.shapes(quarterMiB / part) {
		t.with(shape).post("/v1/evaluate", object{"command": command, "agent": t.name()})
	}
	t = t.with("a large one")
	command := t.shapes(quarterMiB / part)["many commands"]
	prose := func(size int) string {
		return strings.ToValidUTF8(strings.Repeat(t.agent.prose, 1+size/len(t.agent.prose))[:size], "")
	}
	line := `{"command":` + a2a.Quote(command) + "}"
	t.post("/v1/tasks", line)
	t.pipe(line, "check")
	t.pipe(line, "produce", "actions", "--wait")
	t.pipe(hook.Named("claude").Sample("s", t.name(), t.folder, command, false), "hook claude")
	t.post("/v1/channels/"+t.channel+"/messages", signed(t.message(prose(250_000/part))))
	t.post("/v1/blocks", object{"author": "held", "content": prose(250_000 / part)})
	t.post("/v1/mcp/results?server=s&guardrail=pii-filter", toolResult(prose(reply/part)))
	t.post("/v1/sql", object{"query": fmt.Sprintf("SELECT number FROM numbers(%d)", 1_000_000/part)})

	upstream, caller := mockAgent(prose(reply/part)), t.agent
	defer upstream.Close()
	name := t.name()
	caller.url = t.URL + "/a2a/" + name
	t.check(name, t.api.Call(t.ctx, "POST", "/v1/agents", object{"name": name, "url": upstream.URL, "guardrails": allGuardrails}, nil))
	t.time("an A2A reply", func() (time.Duration, error) { return 0, caller.send(t.ctx, t.number()) })
	t.time("an A2A stream's event", func() (time.Duration, error) { return 0, caller.openStream(t.ctx, t.number(), true) })

	pipelines := several(1000/part, func() object { return object{"name": t.name()} })
	file, err := json.Marshal(object{"pipelines": pipelines})
	t.check("a policy file", err)
	t.post("/v1/policy/plan", object{"policy": string(file)})
}
