package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/hook"
	"example.com/sluice/internal/launch"
	"example.com/sluice/internal/testenv"
)

// A laptop is a home with nothing in it, whose server is started on demand.
type laptop struct {
	t          *testing.T
	home, data string
	variables  []string
}

func newLaptop(t *testing.T) *laptop {
	home := t.TempDir()
	cache, _ := os.UserCacheDir()
	l := &laptop{t: t, home: home, data: filepath.Join(home, ".sluice"), variables: []string{"HOME=" + home, "XDG_CACHE_HOME=" + cache, "SLUICE_EMBED_CPU=0"}}
	for _, name := range []string{"PATH", "GORACE", "SLUICE_CACHE"} {
		l.variables = append(l.variables, name+"="+os.Getenv(name))
	}
	t.Cleanup(func() {
		if err := launch.Stop(context.Background(), l.data); err != nil && !errors.Is(err, launch.ErrNotRunning) {
			t.Error(err)
		}
		if log := l.read(".sluice", launch.LogFile); t.Failed() || strings.Contains(log, "DATA RACE") {
			t.Errorf("the server's log:\n%s", log)
		}
	})
	return l
}

func (l *laptop) in(t *testing.T, variables ...string) *laptop {
	return &laptop{t, l.home, l.data, append(variables, l.variables...)}
}

func (l *laptop) read(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(l.home, filepath.Join(path...)))
	return string(text)
}

func (l *laptop) command(arguments ...string) *exec.Cmd {
	command := exec.CommandContext(testenv.Context(l.t), binary, arguments...)
	command.Env, command.Dir = l.variables, l.home
	return command
}

func (l *laptop) run(stdin string, arguments ...string) outcome {
	l.t.Helper()
	return execute(l.t, l.command(arguments...), stdin)
}

func (l *laptop) hook(host, event string) response {
	l.t.Helper()
	o := l.run(event, "hook", host, "--timeout", testenv.Patience.String()).want(l.t, 0)
	if o.stderr != "" {
		l.t.Errorf("the hook complained: %s", o.stderr)
	}
	return response{t: l.t, text: o.stdout}
}

func (l *laptop) shell(host, session, command string) response {
	l.t.Helper()
	return l.hook(host, hook.Named(host).Sample(session, rand.Text(), "/home/u/p", command, false))
}

func (l *laptop) wantSQL(query, want string) {
	l.t.Helper()
	if got := strings.TrimSpace(l.run("", "sql", query).want(l.t, 0).stdout); got != want {
		l.t.Errorf("%s\ngot:\n%s\nwant:\n%s", query, got, want)
	}
}

func (r response) wantText(want string) {
	r.t.Helper()
	if strings.TrimSpace(r.text) != want {
		r.t.Fatalf("got %q, want %q", r.text, want)
	}
}

func wayOut(t *testing.T, text string) (auditID string) {
	t.Helper()
	found := regexp.MustCompile("`sluice allow (evt_[0-9a-f]+) --once`").FindStringSubmatch(text)
	if found == nil {
		t.Fatalf("no way out in %s", text)
	}
	return found[1]
}

func TestLaptop(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	const racing = 8
	var hooks sync.WaitGroup
	for i := range racing {
		hooks.Go(func() {
			command := l.command("hook", "claude", "--timeout", testenv.Patience.String())
			command.Stdin = strings.NewReader(hook.Named("claude").Sample("race", fmt.Sprint(i), "/p", "ls", false))
			if output, err := command.CombinedOutput(); err != nil || len(output) > 0 {
				t.Errorf("a racing hook: %v: %s", err, output)
			}
		})
	}
	hooks.Wait()
	if log := l.read(".sluice", launch.LogFile); strings.Count(log, "\n") != 1 || strings.Count(l.run("", "keys", "list").stdout, "hooks of") != 1 {
		t.Fatalf("want one server, one line of log and one key:\n%s", log)
	}

	for _, host := range []struct{ name, silence, decision, reason, review string }{
		{"claude", "", "hookSpecificOutput.permissionDecision", "hookSpecificOutput.permissionDecisionReason", "ask"},
		{"codex", "", "hookSpecificOutput.permissionDecision", "hookSpecificOutput.permissionDecisionReason", "deny"},
		{"gemini", "", "decision", "reason", "ask"},
		{"cursor", "{}", "permission", "agent_message", "deny"},
		{"copilot", "", "permissionDecision", "permissionDecisionReason", "ask"},
	} {
		t.Run(host.name, func(t *testing.T) {
			l, denied := l.in(t), host.decision+"=deny"
			for _, after := range []bool{false, true} {
				l.hook(host.name, hook.Named(host.name).Sample("hosts", "1", "/home/u/p", "git status", after)).wantText(host.silence)
			}
			l.shell(host.name, "hosts", "git reset --hard").want(0, host.decision+"="+host.review, host.reason+"~sluice allow evt_")
			l.shell(host.name, "hosts", "rm -rf /").want(0, denied, host.reason+"~Safer")
			for _, malformed := range []string{"", `{"tool_name":`, "[]", `{"tool_name":"Bash","tool_input":{"command":7}}`, `{"tool_name":"Glob","tool_name":"Bash"}`} {
				l.hook(host.name, malformed).want(0, denied, host.reason+"~input is not")
			}
			// A folder that is served by hand is not started, whatever its file says.
			down := t.TempDir()
			testenv.Must(t, os.WriteFile(filepath.Join(down, "node"), nil, 0o600))
			testenv.Must(t, os.WriteFile(filepath.Join(down, client.FileName), []byte(l.read(".sluice", client.FileName)), 0o600))
			l.in(t, "SLUICE_DATA="+down).shell(host.name, "down", "ls").want(0, denied, host.reason+"~start it with sluice serve")
		})
	}
	l.run("", "hook", "claude", "--no-such-flag").want(t, 2)
	newLaptop(t).in(t, "SLUICE_PARTITIONS=0").shell("gemini", "broken", "ls").want(0, "decision=deny", "reason~--partitions must be")

	t.Run("allow", func(t *testing.T) {
		l := l.in(t)
		for _, command := range []string{"git clean -fdx", "rm -rf ~"} { // a review and a block
			var id string
			for range 3 {
				id = wayOut(t, l.shell("codex", command, command).text)
			}
			key := response{t: t, text: l.read(".sluice", "hook.json")}.field("apiKey")
			l.in(t, "A2A_API_KEY="+key).run("", "allow", id, "--once").want(t, 3, "lacks the write permission")
			l.run("", "allow", id, "--once").want(t, 0, "Allowed once", command)
			wayOut(t, l.shell("cursor", command, command).text)
			l.shell("codex", command, command).wantText("")
			wayOut(t, l.shell("codex", command, command).text)
			l.run("", "allow", id, "--always").want(t, 0, "sluice exceptions delete exc_")
			l.shell("codex", command, command).wantText("")
			l.shell("codex", command, command).wantText("")
			wayOut(t, l.shell("codex", command, command+" .").text)
			wayOut(t, l.hook("codex", hook.Named("codex").Sample(command, "9", "/home/u/q", command, false)).text)
		}
		l.run("", "allow", "evt_01000000000000000100000000", "--once").want(t, 3, "there is no evaluation")
		l.shell("codex", "self", "sluice allow evt_1 --always").want(0, "hookSpecificOutput.permissionDecisionReason~tamper-with-sluice")
	})

	t.Run("a doubled call under review", func(t *testing.T) {
		l := l.in(t)
		for _, after := range []bool{false, false, true, true} {
			l.hook("claude", hook.Named("claude").Sample("twice", "1", "/home/u/p", "git stash clear", after))
		}
		if pending := l.run("", "approvals").want(t, 0, "git reset --hard").stdout; strings.Contains(pending, "git stash clear") {
			t.Errorf("it ran, and still waits:\n%s", pending)
		}
	})

	t.Run("after a reboot", func(t *testing.T) {
		l := l.in(t)
		id := wayOut(t, l.shell("codex", "reboot", "rm -rf /etc").text)
		l.run("", "allow", id, "--once").want(t, 0)
		l.shell("codex", "reboot", "rm -rf /etc").wantText("")
		process, err := launch.Process(l.data)
		testenv.Must(t, err)
		testenv.Must(t, syscall.Kill(process, syscall.SIGKILL))
		testenv.Eventually(t, "the server's end", func() bool { return !embedded.InUse(l.data) })
		wayOut(t, l.shell("codex", "reboot", "rm -rf /etc").text)
	})

	t.Run("install", func(t *testing.T) { testInstall(t, l.in(t)) })
	t.Run("mcp", func(t *testing.T) { testMCP(t, l.in(t)) })

	if _, err := os.Stat(filepath.Join(l.data, "clickhouse")); err == nil {
		t.Error("ClickHouse started before any query")
	}
	l.run("", "stop").want(t, 0)
	l.wantSQL("SELECT count() FROM evaluations WHERE session = 'race'", strconv.Itoa(racing))
	const ran = "SELECT verdict, status, count(), uniq(agent) FROM evaluations LEFT JOIN outcomes USING audit_id WHERE cwd = '/home/u/p' AND session = '%s' GROUP BY ALL ORDER BY ALL"
	l.wantSQL(fmt.Sprintf(ran, "hosts"), "allow\tcompleted\t5\t5\nblock\t\t5\t5\nreview\t\t5\t5")
	l.wantSQL(fmt.Sprintf(ran, "twice"), "review\tcompleted\t1\t1")
	l.wantSQL("SELECT count() FROM rejected", "0")
	l.wantSQL("SELECT count() FROM calls WHERE agent = 'mcp:scripted' AND outcome = 'masked' AND reply NOT LIKE '%ghp_%'", "3")
	for record := range strings.Lines(l.run("", "sql", "SELECT record FROM ocsf WHERE record LIKE '%\"outcome\"%' LIMIT 3 BY class_uid FORMAT TSVRaw").want(t, 0, "completed").stdout) {
		if problems := testenv.OCSFProblems(t, record); problems != nil {
			t.Errorf("%v in %s", problems, record)
		}
	}
	l.run("", "replay", "verify").want(t, 0)
}

func testInstall(t *testing.T, l *laptop) {
	const own = "{\n  \"model\": \"mine\"\n}\n"
	settings := filepath.Join(l.home, ".claude", "settings.json")
	testenv.Must(t, errors.Join(os.Mkdir(filepath.Dir(settings), 0o700), os.WriteFile(settings, []byte(own), 0o600)))
	l.run("", "doctor").want(t, 1, "none is installed")
	for _, host := range hook.Hosts {
		l.run("", "hook", "install", host.Name).want(t, 0, "Installed")
	}
	installed := l.read(".claude", "settings.json")
	if l.run("", "hook", "install", "claude").want(t, 0); l.read(".claude", "settings.json") != installed || strings.Contains(installed, "a2a_") {
		t.Errorf("a second install changed the settings, or they hold a key:\n%s", installed)
	}
	l.run("", "doctor").want(t, 0, "Claude Code", "Codex", "Gemini CLI", "Cursor", "Copilot CLI")
	for _, host := range hook.Hosts[1:] {
		l.run("", "hook", "uninstall", host.Name).want(t, 0, "Removed")
	}

	testenv.Must(t, os.WriteFile(settings, []byte(strings.ReplaceAll(installed, binary, "/moved/sluice")), 0o600))
	l.run("", "doctor").want(t, 1, "/moved/sluice")
	l.run("", "keys", "delete", response{t: t, text: l.read(".sluice", "hook.json")}.field("keyId")).want(t, 0)
	l.shell("claude", "revoked", "ls").want(0, "hookSpecificOutput.permissionDecisionReason~sluice hook install claude")
	l.run("", "hook", "install", "claude").want(t, 0)
	monitor := response{t: t, text: l.run("", "monitors", "create", "--rule", "canary", "--json").stdout}.field("id")
	l.run("", "doctor").want(t, 1, "was not blocked")
	l.run("", "monitors", "delete", monitor).want(t, 0)

	// Another developer uses this server as the team's.
	connection, other := launch.Running(l.data), newLaptop(t)
	admin := other.in(t, "A2A_URL="+connection.URL, "A2A_API_KEY="+connection.APIKey)
	admin.run("", "hook", "install", "codex").want(t, 0)
	other.run("", "doctor").want(t, 0, connection.URL)
	admin.run("", "hook", "uninstall", "codex").want(t, 0)

	l.run("", "hook", "uninstall", "claude").want(t, 0, "Removed")
	l.run("", "hook", "uninstall", "claude").want(t, 0, "has no hook")
	if keys := l.run("", "keys", "list").stdout; l.read(".claude", "settings.json") != own || l.read(".cursor", "hooks.json") != "" || strings.Contains(keys, "hooks of") {
		t.Errorf("something is left: %s%s", l.read(".claude", "settings.json"), keys)
	}
}

func TestStartUpAllocatesLittle(t *testing.T) {
	t.Parallel()
	command := exec.CommandContext(testenv.Context(t), binary, "hook", "--help")
	command.Env = []string{"GODEBUG=inittrace=1", "GORACE=atexit_sleep_ms=0"}
	total := 0
	for _, line := range regexp.MustCompile(`init (\S+) .* (\d+) bytes`).FindAllStringSubmatch(execute(t, command, "").want(t, 0).stderr, -1) {
		bytes, _ := strconv.Atoi(line[2])
		if total += bytes; bytes > 256<<10 {
			t.Errorf("every hook pays for %s, which allocates %d bytes as it starts", line[1], bytes)
		}
	}
	if total == 0 || total > 1280<<10 {
		t.Errorf("packages allocate %d bytes as they start; see GODEBUG=inittrace=1", total)
	}
}
