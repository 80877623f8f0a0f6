package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/sluice/internal/testenv"
)

// Rules of the test's own object to echo, so that a broken guard can run nothing harmful.
const echoPack = `
about: Harmless commands that stand in for harmful ones.
rules:
  - {id: echo-block, verdict: block, reason: It stands for a catastrophe., safer: Say less., run: [echo stop], must: [echo stop], must_not: [echo go]}
  - {id: echo-review, verdict: review, reason: It stands for a risk., safer: Say less., run: [echo ask], must: [echo ask], must_not: [echo go]}
`

func pythonGuard(t *testing.T) []string {
	return []string{testenv.Tool(t, "python3"), testenv.Path("docs", "examples", "guard.py")}
}

// typeScriptGuard has tsc strip the types if Node.js is too old to do so.
func typeScriptGuard(t *testing.T) []string {
	node, examples, ctx := testenv.Tool(t, "node"), testenv.Path("docs", "examples"), testenv.Context(t)
	if execute(t, exec.CommandContext(ctx, node, "-e", "process.exit(process.features.typescript ? 0 : 1)"), "").status == 0 {
		return []string{node, filepath.Join(examples, "guard.ts")}
	}
	tsc := testenv.Tool(t, testenv.Path(".tools", "node", "node_modules", ".bin", "tsc"))
	folder, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Must(t, err)
	execute(t, exec.CommandContext(ctx, tsc, "--project", examples, "--outDir", folder), "").want(t, 0)
	testenv.Must(t, os.Rename(filepath.Join(folder, "guard.js"), filepath.Join(folder, "guard.mjs")))
	return []string{node, filepath.Join(folder, "guard.mjs")}
}

func TestExampleGuards(t *testing.T) {
	t.Parallel()
	for language, program := range map[string]func(*testing.T) []string{"python": pythonGuard, "typescript": typeScriptGuard} {
		t.Run(language, func(t *testing.T) { testGuard(t, program(t)) })
	}
}

func testGuard(t *testing.T, program []string) {
	s := serve(t, t.TempDir(), withoutSQL...)
	s.call("POST /v1/packs", object("id", "echo", "source", echoPack)).want(201)
	key := s.key("agent", "guarded")

	// start returns the guard's standard error so far, and a function that waits for its end.
	start := func(url, key, line string) (*testenv.Buffer, func() outcome) {
		var stdout, stderr testenv.Buffer
		command := exec.CommandContext(testenv.Context(t), program[0], program[1], line)
		command.Env = append(os.Environ(), "A2A_URL="+url, "A2A_API_KEY="+key, "no_proxy=*")
		command.Dir, command.Stdout, command.Stderr = t.TempDir(), &stdout, &stderr
		testenv.Must(t, command.Start())
		return &stderr, func() outcome {
			_ = command.Wait() // the status says how it ended
			return outcome{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
		}
	}
	run := func(url, key, line string) outcome {
		_, wait := start(url, key, line)
		return wait()
	}
	reviewed := func(meanwhile func(approval string)) outcome {
		stderr, wait := start(s.URL, key, "echo ask")
		var id string
		testenv.Eventually(t, "the guard to wait", func() bool {
			id = regexp.MustCompile(`evt_\S+\n`).FindString(stderr.String())
			return id != "" || strings.Contains(stderr.String(), "not run")
		})
		meanwhile("/v1/approvals/" + strings.TrimSpace(id))
		return wait()
	}
	want := func(o outcome, status int, stdout string, texts ...string) {
		t.Helper()
		if o.want(t, status, texts...); o.stdout != stdout {
			t.Errorf("the command printed %q, want %q", o.stdout, stdout)
		}
	}

	want(run(s.URL, key, `echo "héllo ${!A2A_API*}."; exit 7`), 7, "héllo .\n")
	want(run(s.URL, key, "echo stop"), 126, "", "echo-block")
	want(run(s.URL, "a2a_wrong", "echo go"), 126, "", "no verdict", "401")

	var approved string
	want(reviewed(func(approval string) {
		approved = approval
		s.call("POST "+approval+"/approve", "").want(200)
	}), 0, "ask\n")
	s.call("GET "+approved, "").want(200, "status=used")
	want(reviewed(func(approval string) { s.call("POST "+approval+"/reject", "").want(200) }), 126, "", "rejected")
	s.call("PATCH /v1/tenants/default", `{"approvalSeconds":1}`).want(200)
	want(run(s.URL, key, "echo ask"), 126, "", "expired")
	s.call("PATCH /v1/tenants/default", `{"approvalSeconds":3600}`).want(200)
	want(reviewed(func(string) { s.Kill() }), 126, "", "no verdict")

	for body, status := range map[string]int{"<html>": 200, "{}": 200, "null": 200, `{"verdict":"review"}`: 200, `{"verdict":"allow"}`: 503} {
		broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}))
		t.Cleanup(broken.Close)
		want(run(broken.URL, key, "echo go"), 126, "", "no verdict")
	}
}
