package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/launch"
	"example.com/sluice/internal/testenv"
)

var binary string

// TestMain builds the binary, with the race detector if the tests have it.
func TestMain(m *testing.M) {
	embedded.RunEngineIfChild()
	folder, err := os.MkdirTemp("", "sluice-e2e")
	if err == nil {
		binary = filepath.Join(folder, "sluice")
		info, _ := debug.ReadBuildInfo()
		race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
		build := exec.Command("go", "build", fmt.Sprint("-race=", race), "-o", binary, "example.com/sluice/cmd/sluice")
		build.Stderr = os.Stderr
		err = errors.Join(build.Run(), os.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0"), os.Unsetenv("A2A_URL"))
	}
	status := 1
	if err != nil {
		fmt.Println(err)
	} else {
		status = m.Run()
	}
	_ = os.RemoveAll(folder)
	os.Exit(status)
}

type server struct {
	*launch.Server
	t   *testing.T
	log *testenv.Buffer
}

func serve(t *testing.T, data string, flags ...string) *server {
	t.Helper()
	log := &testenv.Buffer{}
	started, err := launch.Serve(testenv.Context(t), binary, data, log, flags...)
	if err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	t.Cleanup(func() {
		started.Kill()
		if t.Failed() || strings.Contains(log.String(), "DATA RACE") {
			t.Errorf("the server's log:\n%s", log)
		}
	})
	return &server{started, t, log}
}

// in returns the server for use in a subtest.
func (s *server) in(t *testing.T) *server { return &server{s.Server, t, s.log} }

type outcome struct {
	stdout, stderr string
	status         int
}

func execute(t *testing.T, command *exec.Cmd, stdin string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func (o outcome) want(t *testing.T, status int, texts ...string) outcome {
	t.Helper()
	if o.status != status {
		t.Fatalf("exit status %d, want %d\n%s%s", o.status, status, o.stdout, o.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(o.stdout+o.stderr, text) {
			t.Fatalf("no %q in\n%s%s", text, o.stdout, o.stderr)
		}
	}
	return o
}

// offline runs a command that needs no server.
func offline(t *testing.T, stdin string, arguments ...string) outcome {
	t.Helper()
	return execute(t, exec.CommandContext(testenv.Context(t), binary, arguments...), stdin)
}

func (s *server) run(stdin string, arguments ...string) outcome {
	s.t.Helper()
	return execute(s.t, s.Command(testenv.Context(s.t), arguments...), stdin)
}

// sql waits for the tables to catch up, however long that takes.
func (s *server) sql(query string) (result string) {
	s.t.Helper()
	testenv.Eventually(s.t, "the tables", func() bool {
		o := s.run("", "sql", query).want(s.t, 0)
		result = strings.TrimSpace(o.stdout)
		return !strings.Contains(o.stderr, "catching up")
	})
	return result
}

func (s *server) wantSQL(query, want string) {
	s.t.Helper()
	if got := s.sql(query); got != want {
		s.t.Errorf("%s\ngot:\n%s\nwant:\n%s", query, got, want)
	}
}

func (s *server) wantValidOCSF() {
	s.t.Helper()
	// The corpus's own records are checked where it is produced, and a few of each kind stand for the rest.
	const sample = "SELECT record FROM ocsf ORDER BY log_seq DESC LIMIT 200 BY class_uid, log_stream, log_partition FORMAT TSVRaw"
	for record := range strings.Lines(s.sql(sample)) {
		if problems := testenv.OCSFProblems(s.t, record); problems != nil {
			s.t.Fatalf("%v in %s", problems, record)
		}
	}
}

type response struct {
	t      *testing.T
	status int
	header http.Header
	text   string
}

// as makes a request with a key. The request is a method and a path, and headers are names and values.
func (s *server) as(key, request, body string, headers ...string) response {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(testenv.Context(s.t), method, s.URL+path, strings.NewReader(body))
	testenv.Must(s.t, err)
	if key != "" {
		r.Header.Set("Authorization", "Bearer "+key)
	}
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	return send(s.t, http.DefaultClient, r)
}

func send(t *testing.T, with *http.Client, request *http.Request) response {
	t.Helper()
	got, err := with.Do(request)
	testenv.Must(t, err)
	defer got.Body.Close()
	text, err := io.ReadAll(got.Body)
	testenv.Must(t, err)
	return response{t, got.StatusCode, got.Header, string(text)}
}

func (s *server) call(request, body string, headers ...string) response {
	s.t.Helper()
	return s.as(s.APIKey, request, body, headers...)
}

// field returns the value at a dotted path: a string as it is, and anything else as JSON.
func (r response) field(path string) string {
	value := json.RawMessage(r.text)
	for name := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var array []json.RawMessage
		if json.Unmarshal(value, &array) == nil {
			object = map[string]json.RawMessage{"#": json.RawMessage(fmt.Sprint(len(array)))}
			for i, item := range array {
				object[fmt.Sprint(i)] = item
			}
		} else {
			_ = json.Unmarshal(value, &object)
		}
		if value = object[name]; value == nil {
			return "(absent)"
		}
	}
	text := string(value)
	_ = json.Unmarshal(value, &text)
	return text
}

// want checks the status, and fields given as path=value, or as path~part of the value.
func (r response) want(status int, fields ...string) response {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("status %d, want %d: %.2000s", r.status, status, r.text)
	}
	for _, field := range fields {
		at := strings.IndexAny(field, "=~")
		got, want := r.field(field[:at]), field[at+1:]
		if field[at] == '=' && got != want || !strings.Contains(got, want) {
			r.t.Fatalf("want %s, got %s in %.2000s", field, got, r.text)
		}
	}
	return r
}

func object(pairs ...any) string {
	fields := map[string]any{}
	for pair := range slices.Chunk(pairs, 2) {
		fields[pair[0].(string)] = pair[1]
	}
	text, _ := json.Marshal(fields)
	return string(text)
}

func (s *server) evaluate(agent, command string) response {
	s.t.Helper()
	return s.call("POST /v1/evaluate", object("agent", agent, "command", command))
}

func kafkaClient(t *testing.T, login *client.Kafka, options ...kgo.Opt) *kgo.Client {
	c, err := kgo.NewClient(append(login.Options(), options...)...)
	testenv.Must(t, err)
	t.Cleanup(c.Close)
	return c
}

// consume reads a topic from its start until each says that it has seen enough.
func consume(t *testing.T, login *client.Kafka, topic string, each func(*kgo.Record) (enough bool)) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	for consumer := kafkaClient(t, login, kgo.ConsumeTopics(topic)); ; {
		fetches := consumer.PollFetches(ctx)
		testenv.Must(t, fetches.Err())
		for record := range fetches.RecordsAll() {
			if each(record) {
				return
			}
		}
	}
}
