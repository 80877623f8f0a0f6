// Package hook puts Sluice in the way of coding agents' tool calls: it speaks each host's hook protocol, and edits its settings.
package hook

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// A Host is a coding agent that runs hooks.
type Host struct {
	// Name is what users type, and Agent what its calls are recorded under.
	Name, Title, Agent string
	// Note is what the user must still do once the hook is installed.
	Note string

	// folder is under the home or a project, unless variable names another for the user's settings.
	folder, variable, file string
	projectFile            string
	// before is the event of a tool call, and after are those of its end.
	before string
	after  []string
	// entry returns what is listed under an event to run a command.
	entry     func(command string, gates bool) any
	versioned bool

	// asks reports whether the host is sure to put a review to a person.
	asks   func(*event) bool
	object func(decision, reason string) any
	// silence is the answer that has no opinion. No host is ever told "allow", which can skip its own prompt.
	silence string
}

// hostSeconds is the time-out that hosts are given. The hook's own is shorter, since a host that times out goes ahead.
const hostSeconds = 30

type handler struct {
	Type       string `json:"type,omitempty"`
	Command    string `json:"command,omitempty"`
	Bash       string `json:"bash,omitempty"`
	Timeout    int    `json:"timeout,omitzero"`
	TimeoutSec int    `json:"timeoutSec,omitzero"`
	FailClosed bool   `json:"failClosed,omitzero"`
}

// grouped is Claude Code's shape, which others have taken up.
func grouped(matcher string, timeout int) func(string, bool) any {
	return func(command string, _ bool) any {
		return struct {
			Matcher string    `json:"matcher"`
			Hooks   []handler `json:"hooks"`
		}{matcher, []handler{{Type: "command", Command: command, Timeout: timeout}}}
	}
}

func permission(decision, reason string) map[string]string {
	return map[string]string{"permissionDecision": decision, "permissionDecisionReason": reason}
}

func claudeObjection(decision, reason string) any {
	output := permission(decision, reason)
	output["hookEventName"] = "PreToolUse"
	return map[string]any{"hookSpecificOutput": output}
}

func never(*event) bool  { return false }
func always(*event) bool { return true }

var (
	claude = &Host{
		Name: "claude", Title: "Claude Code", Agent: "claude-code",
		folder: ".claude", variable: "CLAUDE_CONFIG_DIR", file: "settings.json", projectFile: ".claude/settings.local.json",
		before: "PreToolUse", after: []string{"PostToolUse", "PostToolUseFailure"}, entry: grouped("*", hostSeconds),
		// In these modes nobody may be there, and some versions take "ask" for a yes.
		asks:   func(e *event) bool { return e.PermissionMode != "bypassPermissions" && e.PermissionMode != "dontAsk" },
		object: claudeObjection,
	}
	codex = &Host{
		Name: "codex", Title: "Codex", Agent: "codex", Note: "Codex runs a hook only once you trust it: start codex, and do that in /hooks.",
		folder: ".codex", variable: "CODEX_HOME", file: "hooks.json", projectFile: ".codex/hooks.json",
		before: "PreToolUse", after: []string{"PostToolUse"}, entry: grouped("*", hostSeconds),
		asks: never, object: claudeObjection, // "ask" counts as a failed hook, and the call goes ahead
	}
	gemini = &Host{
		Name: "gemini", Title: "Gemini CLI", Agent: "gemini",
		folder: ".gemini", variable: "GEMINI_CLI_HOME", file: "settings.json", projectFile: ".gemini/settings.json",
		before: "BeforeTool", after: []string{"AfterTool"}, entry: grouped("*", hostSeconds*1000),
		asks: geminiAsks,
		object: func(decision, reason string) any {
			return map[string]string{"decision": decision, "reason": reason, "systemMessage": reason}
		},
	}
	cursor = &Host{
		Name: "cursor", Title: "Cursor", Agent: "cursor",
		folder: ".cursor", file: "hooks.json", projectFile: ".cursor/hooks.json", versioned: true,
		before: "preToolUse", after: []string{"postToolUse", "postToolUseFailure"},
		entry: func(command string, gates bool) any {
			return handler{Command: command, Timeout: hostSeconds, FailClosed: gates}
		},
		asks: never, silence: "{}\n", // "ask" runs under --yolo, and no output counts as a failure
		object: func(decision, reason string) any {
			return map[string]string{"permission": decision, "user_message": reason, "agent_message": reason}
		},
	}
	copilot = &Host{
		Name: "copilot", Title: "Copilot CLI", Agent: "copilot",
		folder: ".copilot", variable: "COPILOT_HOME", file: "hooks/sluice.json", projectFile: ".github/hooks/sluice.json", versioned: true,
		before: "preToolUse", after: []string{"postToolUse", "postToolUseFailure"},
		entry: func(command string, _ bool) any {
			return handler{Type: "command", Bash: command, TimeoutSec: hostSeconds}
		},
		asks: always, object: func(decision, reason string) any { return permission(decision, reason) },
	}

	// Hosts lists them all.
	Hosts = []*Host{claude, codex, gemini, cursor, copilot}
)

// Named returns a host, or nil.
func Named(name string) *Host {
	if i := slices.IndexFunc(Hosts, func(h *Host) bool { return h.Name == name }); i >= 0 {
		return Hosts[i]
	}
	return nil
}

// Settings returns the path of the file that holds the user's hooks, or those of the project in this folder.
func (h *Host) Settings(project bool) (string, error) {
	if project {
		return filepath.Abs(h.projectFile)
	}
	chosen := os.Getenv(h.variable)
	if chosen != "" && h != gemini { // whose variable stands for the home
		return filepath.Abs(filepath.Join(chosen, h.file))
	}
	home, err := os.UserHomeDir()
	return filepath.Join(cmp.Or(chosen, home), h.folder, h.file), err
}
