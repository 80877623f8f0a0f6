package hook

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
)

// maxEventBytes leaves room for a tool's result, which may be a picture.
const maxEventBytes = 64 << 20

// An event has the fields of all the hosts' input. Those whose type varies stay raw.
type event struct {
	Name           string         `json:"hook_event_name"`
	Session        string         `json:"session_id"`
	Cwd            string         `json:"cwd"`
	Tool           string         `json:"tool_name"`
	Input          jsontext.Value `json:"tool_input"`
	ToolUse        string         `json:"tool_use_id"`
	Turn           string         `json:"turn_id"`
	Timestamp      jsontext.Value `json:"timestamp"`
	PermissionMode string         `json:"permission_mode"`
	Response       jsontext.Value `json:"tool_response"`
	Result         jsontext.Value `json:"tool_result"`
	Error          jsontext.Value `json:"error"`

	// Cursor's.
	Conversation string   `json:"conversation_id"`
	Generation   string   `json:"generation_id"`
	Roots        []string `json:"workspace_roots"`
	Command      string   `json:"command"`
	FilePath     string   `json:"file_path"`

	// Copilot's, which names no event.
	CopilotSession string         `json:"sessionId"`
	CopilotTool    string         `json:"toolName"`
	CopilotInput   jsontext.Value `json:"toolArgs"`
	CopilotResult  jsontext.Value `json:"toolResult"`
}

func readEvent(in io.Reader) (*event, error) {
	text, err := io.ReadAll(io.LimitReader(events.Text(in), maxEventBytes+1))
	if err == nil && len(text) > maxEventBytes {
		err = fmt.Errorf("it is over %d bytes", maxEventBytes)
	}
	e := &event{}
	if err == nil {
		err = json.Unmarshal(text, e, events.LenientText)
	}
	if e.Input == nil {
		e.Input = e.CopilotInput
	}
	e.Session, e.Tool = cmp.Or(e.Conversation, e.Session, e.CopilotSession), cmp.Or(e.Tool, e.CopilotTool)
	return e, err
}

// sender returns the host that is really there. Cursor and Copilot also run the hooks in Claude Code's settings.
func (e *event) sender(named *Host) *Host {
	switch {
	case named != claude:
		return named
	case e.Conversation != "":
		return cursor
	case e.CopilotTool != "" || e.Timestamp != nil && e.ToolUse == "" && e.PermissionMode == "":
		return copilot
	}
	return claude
}

func (e *event) isAfter() bool {
	name := strings.ToLower(e.Name)
	return strings.HasPrefix(name, "post") || strings.HasPrefix(name, "after") || name == "" && (e.CopilotResult != nil || e.Error != nil)
}

func has(names, name string) bool { return slices.Contains(strings.Fields(names), name) }

const (
	shellTools = "Bash PowerShell Shell bash powershell shell run_shell_command shell_command exec_command"
	// inertTools only plan, talk or list, so what they say is not what the agent does. Any other tool is judged.
	inertTools = `Agent Task TodoWrite TaskCreate TaskUpdate TaskGet TaskList TaskOutput AskUserQuestion EnterPlanMode ExitPlanMode Skill ToolSearch
		SendMessage StructuredOutput WebSearch Glob LS update_plan spawn_agent request_user_input write_todos update_topic ask_user enter_plan_mode
		exit_plan_mode google_web_search web_search glob list_directory update_todo report_intent task`
)

// copilotTools has the names under which Copilot shows its tools to Claude Code's hooks.
var copilotTools = map[string]string{
	"view": "Read", "create": "Write", "edit": "Edit", "str_replace_editor": "Edit", "apply_patch": "Edit", "grep": "Grep", "rg": "Grep", "web_fetch": "WebFetch",
}

// action returns what is to be judged, or nil if the tool does nothing that could be.
func (e *event) action(host *Host) (*events.Action, error) {
	tool, input := e.Tool, decodeInput(e.Input)
	switch {
	case has("beforeShellExecution afterShellExecution", e.Name):
		tool, input = "Shell", map[string]any{"command": e.Command}
	case e.Name == "beforeReadFile":
		tool, input = "Read", map[string]any{"file_path": e.FilePath}
	case host == copilot:
		tool = cmp.Or(copilotTools[tool], tool)
	}
	if has(inertTools, tool) {
		return nil, nil
	}
	if tool == "" || input == nil {
		return nil, errors.New("it names no tool, or has no input for it")
	}
	action := &events.Action{Agent: new(host.Agent), Session: events.Optional(e.Session)}
	cwd := e.Cwd
	if cwd == "" && len(e.Roots) > 0 {
		cwd = e.Roots[0]
	}
	if fields, _ := input.(map[string]any); has(shellTools, tool) {
		text := func(name string) string { value, _ := fields[name].(string); return value }
		if action.Command = cmp.Or(text("command"), text("cmd")); strings.TrimSpace(action.Command) == "" {
			return nil, fmt.Errorf("the input of %s has no command", tool)
		}
		if dir := cmp.Or(text("working_directory"), text("workdir"), text("dir_path"), text("directory")); path.IsAbs(dir) {
			cwd = dir
		} else if dir != "" {
			cwd = path.Join(cwd, dir)
		}
	} else {
		action.Tool, action.Command = &tool, Describe(input)
	}
	action.Cwd = events.Optional(cwd)
	e.identify(host, action)
	return action, nil
}

// decodeInput takes a value, or a string that holds an object.
func decodeInput(raw jsontext.Value) (input any) {
	_ = json.Unmarshal(raw, &input, events.LenientText) // none is nil
	var object map[string]any
	if text, ok := input.(string); ok && json.Unmarshal([]byte(text), &object) == nil && object != nil {
		return object
	}
	return input
}

// identify names the call, so that its outcome finds it, and the event, so that a second hook for it is a retry.
func (e *event) identify(host *Host, action *events.Action) {
	content := digest(e.Session, events.Value(action.Tool), action.Command)
	// Not all of Cursor's events have an id, and none of Copilot's or Gemini's.
	if action.Call = &content; e.ToolUse != "" && host != cursor {
		action.Call = new(digest(e.Session, e.Turn, e.ToolUse))
	}
	occasion := cmp.Or(e.Generation, e.ToolUse, string(e.Timestamp))
	// Copilot gives one of its hooks the time in milliseconds, and another as text.
	if at, err := events.ParseTime(strings.Trim(occasion, `"`)); err == nil {
		occasion = strconv.FormatInt(at.UnixMilli(), 10)
	}
	if occasion != "" {
		action.EventID = new(digest(*action.Call, content, events.Value(action.Cwd), occasion))
	}
}

func digest(texts ...string) string {
	hash := sha256.New()
	for _, text := range texts {
		fmt.Fprintf(hash, "%d:%s", len(text), text)
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// maxWholeBytes is the most of a tool's input that is sent as it is.
const maxWholeBytes = 64 << 10

// bulkFields hold a file's content.
const bulkFields = "content contents file_text new_string old_string new_str old_str new_source edits data"

// Describe returns a tool's input as an action's command. In a large one, digests stand for files' content.
func Describe(input any) string {
	text := encode(input)
	if len(text) <= maxWholeBytes {
		return text
	}
	fields, ok := input.(map[string]any)
	if !ok {
		return outline(text)
	}
	fields = maps.Clone(fields)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if value, ok := fields[name].(string); has(bulkFields, name) {
			fields[name+"_digest"] = digest(encode(fields[name]))
			delete(fields, name)
		} else if ok {
			fields[name] = outline(value)
		}
	}
	return encode(fields)
}

func encode(input any) string {
	if text, ok := input.(string); ok {
		return text
	}
	text, _ := json.Marshal(input, json.Deterministic(true)) // it came from JSON
	return string(text)
}

// outline returns the headers of a patch, and any other text as it is.
func outline(text string) string {
	if !strings.HasPrefix(strings.TrimSpace(text), "*** Begin Patch") {
		return text
	}
	var headers strings.Builder
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "*** ") {
			headers.WriteString(strings.Replace(line, "*** Add File", "*** Update File", 1)) // whose content is not known
		}
	}
	return headers.String() + "\n" + digest(text)
}

// outcome leaves out the tool's output, which is the user's and may be private.
func (e *event) outcome(action *events.Action) *client.Outcome {
	outcome := &client.Outcome{Agent: *action.Agent, Session: e.Session, Call: *action.Call, Status: events.OutcomeCompleted}
	var response struct {
		Error   jsontext.Value `json:"error"`
		IsError bool           `json:"isError"`
	}
	_ = json.Unmarshal(e.Response, &response, events.LenientText) // it need not be an object
	isSet := func(value jsontext.Value) bool { return value != nil && value.Kind() != 'n' }
	if strings.HasSuffix(e.Name, "Failure") || isSet(e.Error) || isSet(response.Error) || response.IsError {
		outcome.Status = events.OutcomeFailed
	}
	for _, told := range []jsontext.Value{e.Error, e.Response, e.Result, e.CopilotResult} {
		const edge = 1024 // it is at one end of what may be a long output
		ends := string(told[:min(len(told), edge)]) + string(told[max(0, len(told)-edge):])
		if found := exitCode().FindStringSubmatch(ends); found != nil && action.Tool == nil {
			code, _ := strconv.Atoi(found[1] + found[2] + found[3]) // one of them is a number
			if outcome.ExitCode = &code; code != 0 {
				outcome.Status = events.OutcomeFailed
			}
		}
	}
	return outcome
}

// exitCode finds it in the JSON of Claude Code's error, and of Copilot's and Gemini's results.
var exitCode = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^"Exit code (\d{1,3})\b|with exit code (\d{1,3})>"|\\nExit Code: (\d{1,3})\\nProcess Group`)
})
