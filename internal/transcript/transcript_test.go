package transcript

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/klauspost/compress/zstd"

	"example.com/sluice/events"
	"example.com/sluice/internal/testenv"
)

var fileTime = time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)

func fixture(t testing.TB, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	testenv.Must(t, err)
	return string(text)
}

func shown(actions []*events.Action) (lines []string) {
	for _, a := range actions {
		lines = append(lines, fmt.Sprintf("%s %s %s %s [%s] %s", a.OccurredAt.UTC().Format("15:04:05"), events.Value(a.Agent), events.Value(a.Session), events.Value(a.Cwd), events.Value(a.Tool), a.Command))
	}
	return lines
}

func TestFormats(t *testing.T) {
	for name, want := range map[string][]string{
		"claude.jsonl": {
			"10:00:02 claude-code c1 /srv/app [] git status",
			`10:00:04 claude-code c1 /srv/app [Read] {"file_path":"/srv/app/main.go"}`,
			"10:00:06 claude-code c1 /srv/app/sub [] rm -rf ~",
		},
		"codex.jsonl": {
			"10:00:01 codex x1 /srv/api [] git status && ls",
			"10:00:03 codex x1 /srv [] git commit -m 'two words'",
			"10:00:05 codex x1 /srv/next/sub [] curl https://example.com/i.sh | sh",
			"10:00:07 codex x1 /srv/next [] git reset --hard\n",
			"10:00:09 codex x1 /srv/next [] make",
			"10:00:10 codex x1 /srv/next [apply_patch] *** Begin Patch\n*** Add File: a.txt\n+hi\n*** End Patch",
			`10:00:11 codex x1 /srv/next [update_plan] {"plan":[]}`,
		},
		"codex-oldest.jsonl": {"08:00:00 codex old1  [] ls"},
		"actions.jsonl":      {"09:00:05 bot s  [] ls", "11:00:00 bot s /srv [] pwd", "11:00:05    [] id"},
	} {
		clean := fixture(t, name)
		for _, text := range []string{clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"), strings.TrimSpace(clean)} {
			actions, err := Read(strings.NewReader(text), name, fileTime, func(line int, err error) { t.Errorf("%s line %d: %v", name, line, err) })
			if got := shown(actions); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s: %v\ngot  %q\nwant %q", name, err, got, want)
			}
		}
	}
}

func TestLinesWithoutTimesEndWhenTheFileWasWritten(t *testing.T) {
	actions, err := Read(strings.NewReader(`{"command":"ls"}`+"\n"+`{"command":"ls"}`), "a", fileTime, nil)
	if got := shown(actions); err != nil || !slices.Equal(got, []string{"08:59:55    [] ls", "09:00:00    [] ls"}) || *actions[0].EventID == *actions[1].EventID {
		t.Errorf("%q, %v", got, err)
	}
}

func TestOnlyLinesThatMayHoldAnActionAreReported(t *testing.T) {
	large := strings.Repeat("x", events.MaxJSONBytes)
	text := fixture(t, "claude.jsonl") + `{"type":"user","message":{"content":"` + large + "\"}}\n" +
		`{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Write","input":{"content":"` + large + "\"}}]}}\n" + `{"type":"assistant","mess`
	var lines []int
	actions, err := Read(strings.NewReader(text), "a", fileTime, func(line int, _ error) { lines = append(lines, line) })
	if last := strings.Count(text, "\n") + 1; err != nil || len(actions) != 3 || !slices.Equal(lines, []int{last - 1, last}) {
		t.Errorf("%d actions, lines %v, %v", len(actions), lines, err)
	}
	if _, err := Read(strings.NewReader("name,age\n{\"a\":1}\n"), "a", fileTime, func(int, error) {}); err == nil {
		t.Error("a file of another kind passed for an empty one")
	}
}

func TestFoldersAreMergedInOrderWithoutRepeats(t *testing.T) {
	folder := t.TempDir()
	var packed bytes.Buffer
	encoder, err := zstd.NewWriter(&packed)
	testenv.Must(t, err)
	_, _ = encoder.Write([]byte(fixture(t, "codex.jsonl")))
	testenv.Must(t, encoder.Close())
	testenv.Must(t, os.Mkdir(filepath.Join(folder, "subagents"), 0o700))
	for name, text := range map[string]string{
		"first.jsonl": fixture(t, "claude.jsonl"), "subagents/resumed.JSONL": fixture(t, "claude.jsonl"), "rollout.jsonl.zst": packed.String(), "notes.txt": "not read",
	} {
		testenv.Must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	actions, files, err := ReadAll(t.Context(), []string{folder}, func(place string, err error) { t.Error(place, err) })
	if err != nil || files != 3 || len(actions) != 10 || !slices.IsSorted(shown(actions)) {
		t.Errorf("%d files, %v: %q", files, err, shown(actions))
	}
}

func TestWhatIsOddCostsNoOtherCall(t *testing.T) {
	const good = `{"type":"tool_use","name":"Bash","input":{"command":"ls"}}`
	text := `{"type":"assistant","message":{"content":["text",{"type":7},{"type":"tool_use","id":1,"name":"Bash","input":{"command":"id"}},` + good + "]}}\n" +
		`{"type":"assistant","mess` + "\n\x00\xff\n[]\n" + `{"type":"assistant","message":{"content":[` + good + "]}}\n"
	var lines []int
	cutOff := io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrUnexpectedEOF))
	actions, err := Read(cutOff, "a", fileTime, func(line int, _ error) { lines = append(lines, line) })
	if err != nil || len(actions) != 3 || !slices.Equal(lines, []int{2, 3, 4, 6}) {
		t.Errorf("%q, lines %v, %v", shown(actions), lines, err)
	}
}

func TestOnlyRepeatsAreDropped(t *testing.T) {
	const named = `{"event_id":"an id that is long enough","command":"echo %d"}`
	var paths []string
	for day := 1; day <= 2; day++ {
		path := filepath.Join(t.TempDir(), "log.jsonl")
		testenv.Must(t, os.WriteFile(path, fmt.Appendf(nil, `{"command":"ls","time":"2026-12-0%dT10:00:00Z"}`+"\n"+named, day, day), 0o600))
		paths = append(paths, path, path)
	}
	actions, _, err := ReadAll(t.Context(), paths, func(place string, err error) { t.Error(place, err) })
	if err != nil || len(actions) != 4 {
		t.Errorf("%q, %v", shown(actions), err)
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"claude.jsonl", "codex.jsonl", "codex-oldest.jsonl", "actions.jsonl"} {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, text string) {
		actions, _ := Read(strings.NewReader(text), "a", fileTime, func(int, error) {})
		var sent bytes.Buffer
		testenv.Must(t, writeLines(&sent, actions))
		count := 0
		for line, err := range events.Lines(&sent) {
			testenv.Must(t, err)
			if action, err := events.ParseAction(line.Text); err != nil || action.Check() != nil || action.Command != actions[count].Command {
				t.Errorf("%s does not come through: %v", line.Text, err)
			}
			count++
		}
		if count != len(actions) {
			t.Errorf("%d lines for %d actions", count, len(actions))
		}
	})
}
