// Package incident acts out the demo's incident on a server, with the real commands, and checks that each step goes as told.
package incident

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"

	"example.com/sluice/internal/launch"
)

// A Story does nothing more after its first failure, so that its steps read as a script.
type Story struct {
	ctx    context.Context
	server *launch.Server
	out    io.Writer
	err    error
	folder string // where the commands run

	// outside plays the vendor's agent and the receiver of alerts.
	outside     *httptest.Server
	vendorCalls atomic.Int32

	channel     string
	secrets     map[string]string // the channel's, by member
	helpdeskKey string
	authors     map[string]ed25519.PrivateKey
	fork        string // the hash of one of the conflicting blocks
}

// New needs a server that allows 127.0.0.0/8, and the folder with the demo's files. The story is told to out.
func New(ctx context.Context, server *launch.Server, files string, out io.Writer) (*Story, error) {
	s := &Story{ctx: ctx, server: server, out: out, folder: filepath.Join(server.Data, "incident")}
	if err := os.CopyFS(s.folder, os.DirFS(files)); err != nil {
		return nil, err
	}
	s.outside = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/vendor" {
			s.vendorCalls.Add(1)
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":1,"result":{"kind":"message","role":"agent","messageId":"1","parts":[{"kind":"text","text":"My parcel never arrived."}]}}`)
		}
	}))
	return s, nil
}

// Close stops the parties outside.
func (s *Story) Close() { s.outside.Close() }

func (s *Story) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *Story) print(format string, values ...any) {
	if s.err == nil {
		fmt.Fprintf(s.out, format, values...)
	}
}

func (s *Story) say(text string) { s.print("\n# %s\n", strings.ReplaceAll(text, "\n", "\n# ")) }

// quietly runs sluice, which must exit with a status, and returns its standard output.
func (s *Story) quietly(status int, arguments ...string) string {
	if s.err != nil {
		return ""
	}
	var stdout, stderr bytes.Buffer
	command := s.server.Command(s.ctx, arguments...)
	command.Dir, command.Stdout, command.Stderr = s.folder, &stdout, &stderr
	if err := command.Run(); command.ProcessState.ExitCode() != status {
		s.fail(errors.Join(fmt.Errorf("sluice %s should have exited %d:\n%s%s", typed(arguments), status, &stdout, &stderr), err))
	}
	return stdout.String()
}

// run shows the command and its output too.
func (s *Story) run(status int, arguments ...string) string {
	s.print("$ sluice %s\n", typed(arguments))
	output := s.quietly(status, arguments...)
	s.print("%s", output)
	return output
}

// expect checks that an output matches each pattern, and returns the last group of the last.
func (s *Story) expect(output string, patterns ...string) (last string) {
	for _, pattern := range patterns {
		found := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(output)
		if found == nil {
			s.fail(fmt.Errorf("that did not go as told: nothing matches %s in\n%s", pattern, output))
			return ""
		}
		last = found[len(found)-1]
	}
	return last
}

func (s *Story) post(path string, body, answer any) {
	if s.err == nil {
		s.fail(s.server.Client().Call(s.ctx, http.MethodPost, path, body, answer))
	}
}

func (s *Story) write(name, text string) {
	s.fail(os.WriteFile(filepath.Join(s.folder, name), []byte(text), 0o600))
}

func typed(arguments []string) string {
	words := make([]string, len(arguments))
	for i, word := range arguments {
		if words[i] = word; strings.Contains(word, " ") {
			words[i] = `"` + word + `"`
		}
	}
	return strings.Join(words, " ")
}
