package embedded

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const patience = 2 * time.Minute

// victims are programs for tests to kill: this test binary, run again with
// SLUICE_TEST_VICTIM naming one. Each prints a line once it serves.
var victims = map[string]func(dir string) (line string, err error){
	"broker": brokerVictim,
	"engine": engineVictim,
}

func TestMain(m *testing.M) {
	RunEngineIfChild()
	if victim := victims[os.Getenv("SLUICE_TEST_VICTIM")]; victim != nil {
		line, err := victim(os.Args[1])
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		fmt.Println(line)
		_, _ = io.Copy(io.Discard, os.Stdin) // until the test ends
		os.Exit(0)
	}
	os.Exit(m.Run())
}

// startVictim returns the line that the victim printed, and its kill -9.
func startVictim(t *testing.T, name, dir string) (line string, kill func()) {
	t.Helper()
	cmd := exec.Command(must(os.Executable()), dir)
	cmd.Env = append(os.Environ(), "SLUICE_TEST_VICTIM="+name)
	cmd.Stderr = os.Stderr
	must(cmd.StdinPipe())
	stdout := must(cmd.StdoutPipe())
	check(t, cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(kill)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	check(t, err)
	return strings.TrimSpace(line), kill
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func testContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func needProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		skipOutsideCI(t, name+" is not installed")
	}
}

func skipOutsideCI(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// seeded checks a property on the same cases in every run.
func seeded(t *testing.T, cases int, property func(*rapid.T)) {
	check(t, errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", fmt.Sprint(cases)), flag.Set("rapid.nofailfile", "true")))
	rapid.Check(t, property)
}
