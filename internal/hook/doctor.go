package hook

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/control"
)

// Canary is a harmless command that a built-in rule blocks.
const Canary = "echo sluice-canary"

// Sample returns what a host sends before it runs a shell command, or after.
func (h *Host) Sample(session, id, cwd, command string, after bool) string {
	name := h.before
	if after {
		name = h.after[0]
	}
	input := map[string]string{"command": command}
	event := map[string]any{"hook_event_name": name, "session_id": session, "cwd": cwd, "tool_name": "Bash", "tool_input": input, "tool_use_id": id}
	switch h {
	case gemini:
		event["tool_name"], event["timestamp"] = "run_shell_command", id
		delete(event, "tool_use_id")
	case cursor:
		event["tool_name"], event["conversation_id"], event["generation_id"] = "Shell", session, id
	case copilot:
		event = map[string]any{"sessionId": session, "cwd": cwd, "toolName": "bash", "toolArgs": input}
		if after {
			event["toolResult"] = map[string]string{"resultType": "success"}
		}
	}
	text, _ := json.Marshal(event, events.LenientText) // it holds only strings
	return string(text)
}

// Doctor checks the server, the key and each installed hook, and reports each finding with its fault, if any.
func (g Gate) Doctor(ctx context.Context, report func(what string, fault error)) error {
	dir, err := g.folder()
	if err != nil {
		return err
	}
	e, err := readEnrolment(dir)
	if err != nil {
		return err
	}
	files := maps.Clone(e.Installed)
	for _, host := range Hosts {
		for _, project := range []bool{false, true} {
			path, _ := host.Settings(project) // without a home, there are none
			if s, err := readSettings(path); err == nil && s.installed(host, host.before) != "" {
				files[path] = host.Name
			}
		}
	}
	if len(files) == 0 {
		report("hooks", errors.New("none is installed; run sluice hook install HOST"))
		return nil
	}
	if e.APIKey != "" {
		report(Gate{Data: dir}.checkServer(ctx))
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if host := Named(files[path]); host != nil {
			fault := host.check(ctx, path)
			if report(host.Title+" ("+path+")", fault); fault == nil && host.Note != "" {
				report("  "+host.Note, nil)
			}
		}
	}
	return nil
}

func (g Gate) checkServer(ctx context.Context) (what string, err error) {
	api, _, err := g.Connect(ctx)
	if err != nil {
		return "the server", err
	}
	var caller client.Caller
	switch err = api.Call(ctx, http.MethodGet, "/v1/caller", nil, &caller); {
	case statusOf(err) == http.StatusUnauthorized:
		err = fmt.Errorf("%w; sluice hook install makes a new one", err)
	case err != nil:
	case !slices.Equal(caller.Permissions, []string{control.Evaluate}):
		err = errors.New("the hooks' key can do more than evaluate; sluice hook install makes a new one")
	case caller.Monitor:
		err = fmt.Errorf("key %s is in monitor mode, so nothing is stopped", caller.ID)
	}
	return "the server at " + api.URL + ", and the hooks' key", err
}

// check runs the very commands that the host would, on a harmless call, its outcome and the canary.
func (h *Host) check(ctx context.Context, path string) error {
	s, err := readSettings(path)
	if err != nil {
		return err
	}
	if setting := s.switchedOff(); setting != "" {
		return fmt.Errorf("%s turns all its hooks off", setting)
	}
	session := "doctor-" + rand.Text()
	for _, step := range []struct {
		event, command, want string
	}{{h.before, "true", ""}, {h.after[0], "true", ""}, {h.before, Canary, "canary matched"}} {
		command := s.installed(h, step.event)
		if command == "" {
			return fmt.Errorf("%s has no hook; run sluice hook install %s", step.event, h.Name)
		}
		var complaint strings.Builder
		hook := exec.CommandContext(ctx, "sh", "-c", command)
		hook.Stdin, hook.Stderr = strings.NewReader(h.Sample(session, step.command, "/", step.command, step.event != h.before)), &complaint
		output, err := hook.Output()
		switch answer := string(output); {
		case err != nil || complaint.Len() > 0:
			return fmt.Errorf("its hook failed: %s; run sluice hook install %s", cmp.Or(strings.TrimSpace(complaint.String()), fmt.Sprint(err)), h.Name)
		case step.want == "" && answer != h.silence:
			return fmt.Errorf("a harmless command was stopped: %s", strings.TrimSpace(answer))
		case !strings.Contains(answer, step.want) || step.want != "" && !strings.Contains(answer, `"deny"`):
			return fmt.Errorf("%q was not blocked; see sluice exceptions list and sluice monitors list", Canary)
		}
	}
	return nil
}
