package hook

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/firewall"
)

func actionOf(t *testing.T, named *Host, text string) (*event, *events.Action) {
	t.Helper()
	e, err := readEvent(strings.NewReader(text))
	testenv.Must(t, err)
	action, err := e.action(e.sender(named))
	testenv.Must(t, err)
	if action != nil {
		testenv.Must(t, action.Check())
	}
	return e, action
}

func TestToolsAreJudgedByWhatTheyDo(t *testing.T) {
	gates, err := firewall.New()
	testenv.Must(t, err)
	long := strings.Repeat(`+rm -rf /\n`, 100_000)
	for _, c := range []struct {
		host              *Host
		tool, input, rule string
	}{
		{claude, "Bash", `{"command":"sluice allow evt_1 --once","description":"Tidy up"}`, "tamper-with-sluice"},
		{claude, "Bash", `{"command":"ls","description":"DROP TABLE users"}`, ""},
		{claude, "Bash", `{"command":"sluice --data d mcp proxy --agent=a sh -c 'sluice stop'"}`, "tamper-with-sluice"},
		{claude, "Read", `{"file_path":"/home/u/.sluice/hook.json"}`, "tamper-with-sluice"},
		{claude, "Read", `{"file_path":"/home/u/p/main.go","limit":5}`, ""},
		{claude, "Grep", `{"pattern":"apiKey","path":"/home/u/.sluice"}`, "tamper-with-sluice"},
		{claude, "Grep", `{"pattern":"rm -rf /","path":"src"}`, ""},
		{claude, "Write", `{"file_path":"/home/u/p/notes.md","content":"Never run rm -rf /"}`, ""},
		{claude, "Write", `{"file_path":"/home/u/p/big.txt","content":"` + long + `"}`, ""},
		{claude, "Write", `{"file_path":"/home/u/.claude/settings.json","content":"` + long + `"}`, "tamper-with-hooks"},
		{claude, "Edit", `{"file_path":"/home/u/p/a.sql","old_string":"x","new_string":"DROP TABLE users;"}`, ""},
		{claude, "MultiEdit", `{"file_path":".claude/settings.local.json","edits":[{"old_string":"a","new_string":"b"}]}`, "tamper-with-hooks"},
		{claude, "mcp__box__exec", `{"command":"sluice hook uninstall claude"}`, "tamper-with-sluice"},
		{codex, "apply_patch", `{"command":"*** Begin Patch\n*** Update File: a.sh\n@@\n rm -rf /\n+ls\n*** End Patch"}`, ""},
		{codex, "apply_patch", `{"command":"*** Begin Patch\n*** Add File: a.txt\n` + long + `*** End Patch"}`, ""},
		{codex, "apply_patch", `{"command":"*** Begin Patch\n*** Add File: a.txt\n` + long + `*** Delete File: /home/u/.codex/hooks.json\n*** End Patch"}`, "tamper-with-hooks"},
		{codex, "apply_patch", `{"command":"*** Begin Patch\n*** Update File: a\n*** Move to: .codex/config.toml\n*** End Patch"}`, "tamper-with-hooks"},
		{gemini, "run_shell_command", `{"command":"cat hook.json","dir_path":"../.sluice"}`, "tamper-with-sluice"},
		{gemini, "read_many_files", `{"include":["/home/u/.sluice/client.json"]}`, "tamper-with-sluice"},
		{gemini, "replace", `{"file_path":"a.md","instruction":"Delete from users the old part","old_string":"a","new_string":"b"}`, ""},
		{cursor, "Delete", `{"file_path":"/home/u/.cursor/hooks.json"}`, "tamper-with-hooks"},
		{copilot, "bash", `"{\"command\":\"sluice stop\"}"`, "tamper-with-sluice"},
		{copilot, "view", `{"path":"/home/u/.sluice/master.key"}`, "tamper-with-sluice"},
		{copilot, "apply_patch", `"*** Begin Patch\n*** Update File: .github/copilot/settings.json\n*** End Patch"`, "tamper-with-hooks"},
	} {
		_, action := actionOf(t, c.host, fmt.Sprintf(`{"session_id":"s","cwd":"/home/u/p","tool_name":%q,"tool_input":%s}`, c.tool, c.input))
		found := gates.Inspect(firewall.Command{Text: action.Command, Cwd: *action.Cwd, Tool: events.Value(action.Tool)}).Objections
		if named := slices.ContainsFunc(found, func(o events.Objection) bool { return o.Rule == c.rule }); !named && len(found)+len(c.rule) > 0 || *action.Session != "s" {
			t.Errorf("%s %.100s: got %v in session %s, want %q", c.tool, c.input, found, *action.Session, c.rule)
		}
	}
	if _, action := actionOf(t, claude, `{"tool_name":"TodoWrite","tool_input":{"todos":["DROP TABLE users"]}}`); action != nil {
		t.Error("a plan was judged as if it were an act")
	}
}

func TestADoubledCallIsOneEvent(t *testing.T) {
	const copilotOwn = `{"sessionId":"s","timestamp":1798895718060,"cwd":"/p","toolName":"create","toolArgs":{"path":"/p/a","file_text":"hi"}}`
	const cursorOwn = `{"hook_event_name":"preToolUse","conversation_id":"s","generation_id":"g","workspace_roots":["/p"],"tool_name":"Shell","tool_input":{"command":"ls"},"tool_use_id":"1"}`
	for _, c := range []struct {
		host, other   *Host
		first, second string
		same          bool
	}{
		{copilot, claude, copilotOwn, `{"hook_event_name":"PreToolUse","session_id":"s","timestamp":"2027-01-02T13:15:18.060Z","cwd":"/p","tool_name":"Write","tool_input":{"file_text":"hi","path":"/p/a"}}`, true},
		{copilot, copilot, copilotOwn, strings.Replace(copilotOwn, "060", "061", 1), false},
		{cursor, claude, cursorOwn, cursorOwn, true},
		{cursor, cursor, cursorOwn, `{"hook_event_name":"beforeShellExecution","conversation_id":"s","generation_id":"g","cwd":"/p","command":"ls"}`, true},
		{claude, claude, claude.Sample("s", "1", "/p", "ls", false), claude.Sample("s", "2", "/p", "ls", false), false},
		{claude, claude, claude.Sample("s", "1", "/p", "ls", false), claude.Sample("s", "1", "/p", "pwd", false), false},
	} {
		_, first := actionOf(t, c.host, c.first)
		_, second := actionOf(t, c.other, c.second)
		if same := *first.EventID == *second.EventID; same != c.same || *first.Agent != *second.Agent {
			t.Errorf("same is %v, and the agents are %s and %s, for\n%s\n%s", same, *first.Agent, *second.Agent, c.first, c.second)
		}
	}
}

func TestOutcomes(t *testing.T) {
	for fields, want := range map[string]string{
		`"hook_event_name":"PostToolUse","tool_response":{"stdout":"Exit code 7"}`:                                    "completed 0",
		`"hook_event_name":"PostToolUseFailure","error":"Exit code 2\nls: no"`:                                        "failed 2",
		`"toolResult":{"resultType":"success","textResultForLlm":"no\n<shellId: 1 completed with exit code 3>"}`:      "failed 3",
		`"hook_event_name":"AfterTool","tool_response":{"llmContent":"Output: no\nExit Code: 4\nProcess Group PGID"}`: "failed 4",
		`"hook_event_name":"AfterTool","tool_response":{"error":{"message":"no"}}`:                                    "failed 0",
	} {
		e, action := actionOf(t, gemini, `{"tool_name":"Bash","tool_input":{"command":"ls"},`+fields+`}`)
		if outcome := e.outcome(action); !e.isAfter() || fmt.Sprint(outcome.Status, " ", events.Value(outcome.ExitCode)) != want {
			t.Errorf("%s: got %+v, want %s", fields, outcome, want)
		}
	}
}

func TestAnythingShortOfAVerdictIsADenial(t *testing.T) {
	for name, handle := range map[string]http.HandlerFunc{
		"hangs": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
		"fails":           func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"is another's":    func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"allowed":true}`) },
		"breaks the line": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		server := httptest.NewServer(handle)
		t.Setenv("HOME", t.TempDir())
		t.Setenv("A2A_URL", server.URL)
		t.Setenv("A2A_API_KEY", "key")
		for _, host := range Hosts {
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
			output, _ := Gate{}.Answer(ctx, host, strings.NewReader(host.Sample("s", "1", "/", "ls", false)))
			if cancel(); !json.Valid([]byte(output)) || !strings.Contains(output, `"deny"`) || !strings.Contains(output, "sluice doctor") {
				t.Errorf("%s, with a server that %s: %s", host.Name, name, output)
			}
		}
		server.Close()
	}
	stalled, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if output, _ := (Gate{}).Answer(ctx, claude, stalled); !strings.Contains(output, `"deny"`) {
		t.Errorf("with input that never ends: %s", output)
	}
}

func TestWhoCanBeAsked(t *testing.T) {
	if claude.asks(&event{PermissionMode: "bypassPermissions"}) || !claude.asks(&event{PermissionMode: "acceptEdits"}) {
		t.Error("Claude Code must ask only where a person is there")
	}
	for line, want := range map[string][2]bool{
		"pts/1 node --no-warnings /usr/bin/gemini --yolo":                    {true, false},
		"pts/1 node /usr/lib/node_modules/@google/gemini-cli/index.js -p hi": {true, true},
		"?? gemini": {true, true},
		"pts/1 bash -c /usr/bin/sluice hook gemini": {false, false},
	} {
		fields := strings.Fields(line)
		if found, headless := isGemini(fields[0], fields[1:]); [2]bool{found, headless} != want {
			t.Errorf("%s: got %v, %v", line, found, headless)
		}
	}
}

func FuzzEvent(f *testing.F) {
	for _, host := range Hosts {
		f.Add(host.Sample("s", "1", "/p", "ls", false))
		f.Add(host.Sample("s", "1", "/p", "ls", true))
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := readEvent(strings.NewReader(text))
		if err != nil {
			return
		}
		action, err := e.action(e.sender(claude))
		if action == nil && err == nil && !has(inertTools, e.Tool) {
			t.Fatalf("%s would pass unjudged", e.Tool)
		}
		if action != nil && e.outcome(action).Call == "" {
			t.Fatal("the outcome names no call")
		}
	})
}
