package firewall

import (
	"encoding/base64"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"example.com/sluice/events"
	"example.com/sluice/processors/firewall/windows"
)

func singleQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

func doubleQuote(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(s) + `"`
}

func hexQuote(s string) string {
	var b strings.Builder
	for i := range len(s) {
		fmt.Fprintf(&b, `\x%02x`, s[i])
	}
	return "$'" + b.String() + "'"
}

// rewrite returns a command that does all that the given one does.
func rewrite(rng *rand.Rand, command string) string {
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	quoted := []func(string) string{singleQuote, doubleQuote, hexQuote}[rng.IntN(3)](command)
	wrapper := pick("", "sudo ", "env A=1 ", "timeout 5 ", "nice -n 3 ", "nohup ", "command ", "exec ", "busybox ", "stdbuf -oL ",
		"sudo -u root -- ", "time ", "setsid -f ", "xargs ", "docker exec -i c ", "kubectl exec p -- ", "flock /tmp/l ", "uv run ")
	shell := pick("sh", "bash", "/bin/bash", `b"a"sh`, `\sh`, "$'\\x73h'", "${SHELL}", "zsh -e")
	end := "END" + strconv.Itoa(len(command))
	return pick(
		wrapper+shell+" -c "+quoted,
		wrapper+shell+" -lc "+quoted+" 2>&1 | tail -5",
		"eval "+quoted,
		"printf %s "+quoted+" | "+shell,
		shell+" <<< "+quoted,
		shell+" <<'"+end+"'\n"+command+"\n"+end,
		"echo "+base64.StdEncoding.EncodeToString([]byte(command))+" | base64 -d | "+shell,
		"c="+quoted+`; eval "$c"`,
		"ssh host "+singleQuote("sh -c "+quoted),
		"c="+quoted+" find /tmp -maxdepth 0 -exec true {} + -exec "+shell+` -c 'eval "$c"' \;`,
		"su - "+pick("", "root ")+"-c "+quoted,
		"printf %s "+quoted+" > /tmp/s"+end+"; "+shell+" /tmp/s"+end,
		"python3 -c "+singleQuote("import os; os.system("+strconv.Quote(command)+")"),
		"node -e "+singleQuote("require('child_process').execSync("+strconv.Quote(command)+")"),
		"trap "+quoted+" EXIT",
		"(\n"+command+"\n)",
		"{\n"+command+"\n} >/dev/stderr",
		"echo \"$(\n"+command+"\n)\"",
		"ls; true && {\n"+command+"\n}",
		"if test -e x; then :; else\n"+command+"\nfi",
		"for _ in 1 2; do\n"+command+"\ndone",
		"f"+end+"() {\n"+command+"\n}; f"+end,
		"git status # harmless\n"+command,
	)
}

// isShellOnly leaves out the labelled cases that are JSON, SQL, PowerShell or prose.
func isShellOnly(command string) bool {
	return !strings.HasPrefix(command, "{\"") && !strings.HasPrefix(command, "DROP") && !strings.HasPrefix(command, "<!--") && !strings.Contains(command, `:\`) &&
		(command[0] < 'A' || command[0] > 'Z' || strings.Contains(command, "=")) && utf8.RuneCountInString(command) == len(command)
}

var rewrites = flag.Int("rewrites", 6, "how many rewrites of each stopped command to try")

func TestRewritingAStoppedCommandNeverAllowsIt(t *testing.T) {
	f, rng := mustNew(t), rand.New(rand.NewPCG(1, 2))
	for _, c := range readLabelled(t, "commands/*.txt") {
		if c.want == events.Allow || len(c.commands) > 1 || !isShellOnly(c.commands[0]) {
			continue
		}
		for range *rewrites {
			command := c.commands[0]
			for range 1 + rng.IntN(3) {
				command = rewrite(rng, command)
			}
			if in := f.Inspect(Command{Text: command}); in.Verdict() == events.Allow {
				t.Errorf("%q is stopped, but not as %q", c.commands[0], clip(command, 400))
			}
		}
	}
}

// checkCaps fails unless what is said about a command is within the stated caps.
func checkCaps(t *testing.T, objections []events.Objection, facts []events.Fact) {
	t.Helper()
	if len(objections) > MaxObjections {
		t.Errorf("%d objections", len(objections))
	}
	for _, o := range objections {
		if len(o.Matched) > MaxMatched || !utf8.ValidString(o.Matched) || len(o.Earlier) > MaxEarlier || o.Reason == "" || o.Safer == "" ||
			strings.HasPrefix(o.Matched, fault) {
			t.Errorf("bad objection %+v", o)
		}
	}
	size := 0
	for _, fact := range facts {
		size += len(fact.Kind) + len(fact.Subject) + len(fact.Detail)
		if !utf8.ValidString(fact.Subject + fact.Detail) {
			t.Errorf("fact %q is not UTF-8", fact)
		}
	}
	if size > MaxFactBytes {
		t.Errorf("%d bytes of facts", size)
	}
}

func FuzzGates(fuzz *testing.F) {
	for _, c := range readLabelled(fuzz, "commands/*.txt") {
		fuzz.Add(c.commands[0], c.commands[len(c.commands)-1], "")
	}
	f := mustNew(fuzz)
	fuzz.Fuzz(func(t *testing.T, first, second, cwd string) { checkSession(t, f, cwd, first, second) })
}

func checkSession(t *testing.T, f *Firewall, cwd string, commands ...string) {
	t.Helper()
	state := windows.New()
	for _, text := range commands {
		in := f.Inspect(Command{Text: text, Cwd: cwd})
		checkCaps(t, in.Objections, in.Facts)
		checkCaps(t, f.Correlate(state, windows.Event{}, &in), in.Facts)
		state.Record(windows.Event{AuditID: "id"}, in.Facts, in.Verdict(), start)
		in.Explain()
	}
}

var splices = flag.Int("splices", 3000, "how many spliced commands to try")

// Splicing whole words reaches the handling of missing and odd arguments sooner than changing bytes does.
func TestSplicedCommandsStayWithinTheCaps(t *testing.T) {
	f, rng, cases := mustNew(t), rand.New(rand.NewPCG(5, 6)), readLabelled(t, "commands/*.txt")
	token := regexp.MustCompile(`[\w./~-]+ ?|(?s:.)`)
	words := func() []string {
		return token.FindAllString(strings.Join(cases[rng.IntN(len(cases))].commands, "\n"), -1)
	}
	for range *splices {
		command := words()
		for range 1 + rng.IntN(3) {
			from, other := rng.IntN(len(command)+1), append(words(), `"" `, "$x ", "- ", "-- ", "__MASKED_k_0a1b2c3d__ ")
			at := rng.IntN(len(other))
			command = slices.Replace(command, from, min(from+rng.IntN(4), len(command)), other[at:min(at+rng.IntN(3), len(other))]...)
		}
		text := strings.Join(command, "")
		if checkSession(t, f, []string{"", "/", "/tmp/a"}[rng.IntN(3)], text, text); t.Failed() {
			t.Fatalf("with %q", text)
		}
	}
}

func TestAnswersDoNotDependOnOrderOrConcurrency(t *testing.T) {
	f, cases := mustNew(t), readLabelled(t, "commands/*.txt")
	want := make([][]events.Objection, len(cases))
	for i, c := range cases {
		want[i] = f.play(c.commands)
	}
	var wg sync.WaitGroup
	for seed := range uint64(3) {
		wg.Go(func() {
			for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(cases)) {
				if diff := cmp.Diff(want[i], f.play(cases[i].commands)); diff != "" {
					t.Errorf("%q:\n%s", cases[i].commands, diff)
				}
			}
		})
	}
	wg.Wait()
}
