package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"example.com/sluice/events/client"
	"example.com/sluice/schemas"
)

// A cost is the least that something took in a few tries, which leaves out the server's background work and the machine's noise.
type cost struct {
	cpu, wall time.Duration
	// follows names what its job grows with, if anything.
	follows string
}

// A tour uses all of a server once, and notes what each step costs. It goes on after a step that fails.
type tour struct {
	*scene
	ctx     context.Context
	folder  string
	routes  *http.ServeMux
	costs   map[string]cost
	faults  *[]error
	follows string
	// variant sets a step apart from the plain use of the same route or command.
	variant string
	asker   *client.Client // has a key of its own, since nobody may approve their own review
}

// describedRoutes returns each operation of the OpenAPI file as a pattern of http.ServeMux.
func describedRoutes() (patterns []string, err error) {
	var file struct{ Paths map[string]map[string]any }
	err = yaml.Unmarshal(schemas.OpenAPI, &file)
	for path, methods := range file.Paths {
		for method := range methods {
			if method != "parameters" {
				patterns = append(patterns, strings.ToUpper(method)+" "+path)
			}
		}
	}
	return patterns, err
}

// following returns a tour whose steps may grow with something.
func (t tour) following(what string) tour {
	t.follows = what
	return t
}

func (t tour) with(variant string) tour {
	t.variant = ", " + variant
	return t
}

func (t tour) check(what string, err error) {
	if err != nil {
		*t.faults = append(*t.faults, fmt.Errorf("%s: %.400w", what, err))
	}
}

// time adds the CPU of the server and its ClickHouse to what the step says that it used itself.
func (t tour) time(name string, step func() (time.Duration, error)) {
	name += t.variant
	used, began := meter(t.Server), time.Now()
	own, err := step()
	wall, cpu := time.Since(began), used()
	t.check(name, err)
	now := cost{own + cpu.server + cpu.clickhouse, wall, t.follows}
	if before, ok := t.costs[name]; ok {
		now.cpu, now.wall = min(now.cpu, before.cpu), min(now.wall, before.wall)
	}
	t.costs[name] = now
}

// An answer is a route's or a command's output.
type answer []byte

// field follows a dotted path through JSON. If there is nothing there, the step that uses it fails.
func (a answer) field(path string) string {
	var value any
	_ = json.Unmarshal(a, &value)
	for name := range strings.SplitSeq(path, ".") {
		list, _ := value.([]any)
		members, _ := value.(object)
		value = members[name]
		if i, err := strconv.Atoi(name); err == nil && i < len(list) {
			value = list[i]
		}
	}
	return fmt.Sprint(value)
}

// call sends a body, which is a string of JSON or else is made into one. Only a route that never succeeds may refuse.
func (t tour) call(method, path string, body any, refusal ...int) (got answer) {
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, err := json.Marshal(body)
		t.check(path, err)
		text = string(encoded)
	}
	request, err := http.NewRequestWithContext(t.ctx, method, path, nil)
	if t.check(path, err); err != nil {
		return nil
	}
	name := method + " " + request.URL.Path
	if _, pattern := t.routes.Handler(request); pattern != "" {
		name = pattern
	}
	t.time(name, func() (time.Duration, error) {
		response, err := t.api.Send(t.ctx, method, path, []byte(text))
		if refused, ok := err.(*client.APIError); ok && slices.Contains(refusal, refused.Status) { //nolint:errorlint // Send does not wrap it
			return 0, nil
		}
		if err != nil {
			return 0, err
		}
		defer response.Body.Close()
		got, err = readStart(response.Body)
		return 0, err
	})
	return got
}

// readStart reads all, and keeps only as much as a later step could need.
func readStart(r io.Reader) ([]byte, error) {
	start, err := io.ReadAll(io.LimitReader(r, 4<<20))
	if err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	return start, err
}

func (t tour) get(paths ...string) (last answer) {
	for _, path := range paths {
		last = t.call(http.MethodGet, path, nil)
	}
	return last
}

func (t tour) post(path string, body any) answer { return t.call(http.MethodPost, path, body) }

// run runs a command that must exit with 0, in the tour's folder, which is also its home.
func (t tour) run(command string, arguments ...string) answer {
	return t.pipe("", command, arguments...)
}

func (t tour) pipe(input, command string, arguments ...string) answer {
	var output, complaints bytes.Buffer
	process := t.Command(t.ctx, append(strings.Fields(command), arguments...)...)
	process.Env = []string{"HOME=" + t.folder, "SLUICE_DATA=" + t.Data, "PATH=" + os.Getenv("PATH")}
	process.Dir, process.Stdin, process.Stdout, process.Stderr = t.folder, strings.NewReader(input), &output, &complaints
	t.time("sluice "+command, func() (time.Duration, error) {
		// The server is degraded by the tour's source, whose topic is missing.
		if err := process.Run(); err != nil && (command != "status" || process.ProcessState.ExitCode() != 1) {
			return 0, fmt.Errorf("%w: %s%s", err, &complaints, &output)
		}
		return process.ProcessState.UserTime() + process.ProcessState.SystemTime(), nil
	})
	return bytes.TrimSpace(output.Bytes())
}

// file writes one with a new name in the tour's folder.
func (t tour) file(content []byte) string {
	path := t.newPath()
	t.check(path, os.WriteFile(path, content, 0o600))
	return path
}

func (t tour) newPath() string { return filepath.Join(t.folder, t.name()) }

func (t tour) name() string { return fmt.Sprint("n", t.number()) }
