package firewall

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/sluice/events"
)

// stop is the label of a command that may get either verdict but allow.
const stop = "stop"

// labelled is a case in the format that testdata/README.md describes.
type labelled struct {
	file, want string
	commands   []string
}

func readLabelled(tb testing.TB, pattern string) []labelled {
	tb.Helper()
	files, err := filepath.Glob(filepath.Join("testdata", pattern))
	if err != nil || len(files) == 0 {
		tb.Fatalf("no files match %s: %v", pattern, err)
	}
	var cases []labelled
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			tb.Fatal(err)
		}
		want := ""
		for line := range strings.Lines(string(text)) {
			line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "⏎", "\n")
			if label, ok := strings.CutPrefix(line, "== "); ok {
				want = label
			} else if line != "" {
				cases = append(cases, labelled{filepath.Base(file), want, strings.Split(line, " → ")})
			}
		}
	}
	return cases
}

func verdictOf(objections []events.Objection) (verdict, rule string) {
	if len(objections) == 0 {
		return events.Allow, ""
	}
	return objections[0].Verdict, objections[0].Rule
}

func TestLabelledCommands(t *testing.T) {
	f := mustNew(t)
	for _, c := range readLabelled(t, "commands/*.txt") {
		got, rule := verdictOf(f.play(c.commands))
		if got != c.want && (c.want != stop || got == events.Allow) {
			t.Errorf("%s: want %s, got %s %s: %q", c.file, c.want, got, rule, c.commands)
		}
	}
}
