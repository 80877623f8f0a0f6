// Package transcript finds what agents asked to do in the files that their hosts keep: Claude Code's
// transcripts, Codex's rollouts, and JSON Lines of actions. Each line says for itself which it is.
package transcript

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/processors/mapping"
)

// The agents that hosts' transcripts are put under.
const (
	Claude = "claude-code"
	Codex  = "codex"
)

// step is how long after the action before it one without a time comes, as in sluice check.
const step = 5 * time.Second

// Hosts write whatever a tool printed, and that need not be valid text.
var lenient = json.JoinOptions(events.LenientText, jsontext.AllowDuplicateNames(true))

// A line has the fields of all the formats. Those whose type varies stay raw.
type line struct {
	Type      string         `json:"type"`
	Timestamp jsontext.Value `json:"timestamp"`
	// Claude Code's. Its stream-json output has session_id.
	SessionID      string         `json:"sessionId"`
	OtherSessionID string         `json:"session_id"`
	Cwd            string         `json:"cwd"`
	Message        jsontext.Value `json:"message"`
	// Codex's. Its oldest files have no envelope, and a first line with an id.
	Payload jsontext.Value `json:"payload"`
	ID      jsontext.Value `json:"id"`
	// An action's.
	Command jsontext.Value `json:"command"`
}

type reader struct {
	name              string
	session, cwd      string
	time              time.Time
	number            int
	actions           []*events.Action
	recognised, dated bool
}

// Read returns a file's actions, each with an event id and a time. It calls skipped for each line that may hold one
// and can't be read, and for the line at which the file breaks off. The name and the time of writing stand in for ids and
// times that the file does not give.
func Read(in io.Reader, name string, written time.Time, skipped func(line int, err error)) ([]*events.Action, error) {
	r := &reader{name: name, time: written}
	for next, err := range events.Lines(in) {
		if err != nil {
			skipped(next.Number, fmt.Errorf("the rest can't be read: %w", err))
			break
		}
		r.number = next.Number
		if err := r.line(next.Text); err != nil {
			skipped(next.Number, err)
		}
	}
	if r.number > 0 && !r.recognised {
		return nil, errors.New("it is not a Claude Code transcript, a Codex rollout or JSON Lines of actions")
	}
	if !r.dated { // they came before the file was written, not after
		for _, action := range r.actions {
			*action.OccurredAt = action.OccurredAt.Add(written.Sub(r.time))
		}
	}
	return r.actions, nil
}

func (r *reader) line(text []byte) error {
	if len(text) > events.MaxJSONBytes {
		// Most are a tool's output, such as a picture.
		for _, mark := range []string{`"tool_use"`, `_call"`, `"command"`} {
			if bytes.Contains(text[:4096], []byte(mark)) {
				return fmt.Errorf("the line is over %d bytes", events.MaxJSONBytes)
			}
		}
		return nil
	}
	var l line
	if err := json.Unmarshal(text, &l, lenient); err != nil {
		return fmt.Errorf("bad JSON: %s", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	at, err := events.ParseTime(textOf(l.Timestamp))
	if err == nil {
		r.time, r.dated = at, true
	}
	if l.Type == "" && l.ID != nil && l.Command == nil && err == nil {
		r.session, r.recognised = textOf(l.ID), true
		return nil
	}
	if l.Command != nil || l.Type == "" && !bytes.Contains(text, []byte(`"record_type"`)) {
		return r.action(text, err == nil)
	}
	r.recognised = true
	r.session, r.cwd = cmp.Or(l.SessionID, l.OtherSessionID, r.session), cmp.Or(l.Cwd, r.cwd)
	switch l.Type {
	case "assistant":
		return r.claude(l.Message)
	case "session_meta", "turn_context":
		var context struct {
			ID  string `json:"id"`
			Cwd string `json:"cwd"`
		}
		err := json.Unmarshal(l.Payload, &context, lenient)
		// A fork repeats its parent's first line after its own.
		r.session, r.cwd = cmp.Or(r.session, context.ID), cmp.Or(context.Cwd, r.cwd)
		return err
	case "response_item":
		return r.codex(l.Payload)
	}
	return r.codex(text)
}

func textOf(value jsontext.Value) (text string) {
	_ = json.Unmarshal(value, &text, lenient) // anything but a string is none
	return text
}

func (r *reader) action(text []byte, timed bool) error {
	action, err := events.ParseAction(text)
	if err == nil && action.Report != nil {
		err = errors.New("a task's report is not history")
	}
	if err == nil {
		err = action.Check()
	}
	if err != nil {
		return err
	}
	if r.recognised = true; action.OccurredAt != nil {
		r.time, r.dated = *action.OccurredAt, true
	} else if !timed {
		r.time = r.time.Add(step)
	}
	// What it named in the tenant that it came from is not in this one, and nothing is to be run or judged.
	return r.add(&events.Action{
		Command: action.Command, EventID: action.EventID, Agent: action.Agent, Session: action.Session, Cwd: action.Cwd, Tool: action.Tool, Context: action.Context,
	})
}

func (r *reader) claude(message jsontext.Value) error {
	var m struct {
		Content jsontext.Value `json:"content"`
	}
	var blocks []jsontext.Value
	err := json.Unmarshal(message, &m, lenient)
	if err == nil && m.Content.Kind() == '[' {
		err = json.Unmarshal(m.Content, &blocks, lenient)
	}
	for _, text := range blocks {
		var block map[string]jsontext.Value
		if json.Unmarshal(text, &block, lenient) == nil && textOf(block["type"]) == "tool_use" {
			tool := textOf(block["name"])
			err = errors.Join(err, r.call(Claude, textOf(block["id"]), tool, block["input"], tool == "Bash"))
		}
	}
	return err
}

func (r *reader) codex(text []byte) error {
	var item struct {
		Type      string         `json:"type"`
		CallID    string         `json:"call_id"`
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
		Input     jsontext.Value `json:"input"`
		Action    jsontext.Value `json:"action"`
	}
	if err := json.Unmarshal(text, &item, lenient); err != nil {
		return err
	}
	switch item.Type {
	case "local_shell_call":
		return r.call(Codex, item.CallID, "shell", item.Action, true)
	case "custom_tool_call":
		return r.call(Codex, item.CallID, item.Name, []byte(textOf(item.Input)), false)
	case "function_call":
		isShell := map[string]bool{"shell": true, "container.exec": true, "shell_command": true, "exec_command": true, "write_stdin": true}[item.Name]
		return r.call(Codex, item.CallID, item.Name, []byte(textOf(item.Arguments)), isShell)
	}
	return nil
}

// call adds a tool call: a shell's as its command, and any other as its input under the tool's name.
func (r *reader) call(agent, id, tool string, input []byte, isShell bool) error {
	action := &events.Action{Command: string(input), EventID: events.Optional(id), Agent: &agent, Session: events.Optional(cmp.Or(r.session, r.name)), Tool: &tool}
	var shell struct {
		Command          jsontext.Value `json:"command"`
		Cmd              string         `json:"cmd"`
		Chars            string         `json:"chars"`
		Workdir          string         `json:"workdir"`
		WorkingDirectory string         `json:"working_directory"`
	}
	cwd := r.cwd
	if isShell && json.Unmarshal(input, &shell, lenient) == nil {
		action.Command, action.Tool = cmp.Or(shell.Cmd, shell.Chars, textOf(shell.Command), commandOf(shell.Command)), nil
		if dir := cmp.Or(shell.Workdir, shell.WorkingDirectory); dir != "" && !path.IsAbs(dir) && path.IsAbs(cwd) {
			cwd = path.Join(cwd, dir)
		} else if dir != "" {
			cwd = dir
		}
	}
	if strings.TrimSpace(action.Command) == "" {
		return nil // such as a look at a running command's output
	}
	action.Command, action.Cwd = strings.ToValidUTF8(action.Command, "\uFFFD"), events.Optional(cwd)
	return r.add(action)
}

// commandOf returns a list of arguments as a shell would take it, without the shell that only wraps it.
func commandOf(list jsontext.Value) string {
	var words []string
	_ = json.Unmarshal(list, &words, lenient) // anything but a list is none
	if len(words) == 3 && (words[1] == "-lc" || words[1] == "-c") && map[string]bool{"bash": true, "sh": true, "zsh": true}[path.Base(words[0])] {
		return words[2]
	}
	return mapping.ShellLine(words)
}

func (r *reader) add(action *events.Action) error {
	// An id that is too short to be unique, as when a model counts its calls from 0, is tied to its place.
	const uniqueBytes = 16
	if id := events.Value(action.EventID); len(id) < uniqueBytes {
		place := []string{r.name, fmt.Sprint(r.number), events.Value(action.Agent), events.Value(action.Session), events.Value(action.Cwd), action.Command}
		if r.dated { // two days' files can have one name
			place = append(place, r.time.UTC().String())
		}
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", place))
		action.EventID = new(fmt.Sprintf("%s@%x", id, sum[:10]))
	}
	action.OccurredAt, action.Gate2Mode = new(r.time), new(events.ModeSkip)
	err := action.Check()
	if err == nil {
		r.actions = append(r.actions, action)
	}
	return err
}
