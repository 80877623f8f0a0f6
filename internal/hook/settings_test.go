package hook

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/sluice/internal/testenv"
)

type failer interface {
	Fatalf(format string, args ...any)
}

// edited returns a file with the hook added, or else removed, or "" if the file is refused.
func edited(text string, host *Host, add bool) string {
	s, err := parseSettings([]byte(text))
	if err == nil && add {
		err = s.add(host, func(bool) string { return "'/opt/my bin/gate' hook " + host.Name + installedFlags + "/data" })
	} else if err == nil {
		s.remove(host, true)
	}
	if err != nil {
		return ""
	}
	return string(s.text())
}

func checkInstall(t failer, text string, host *Host) (removed string) {
	once := edited(text, host, true)
	s, err := parseSettings([]byte(once))
	if err != nil || s.installed(host, host.before) == "" || s.installed(host, host.after[0]) == "" {
		t.Fatalf("no hook (%v) in\n%s", err, once)
	}
	if twice := edited(once, host, true); strings.Count(twice, installedFlags) != 1+len(host.after) || json.Valid([]byte(text)) && twice != once {
		t.Fatalf("a second install changed\n%s\nto\n%s", once, twice)
	}
	removed = edited(once, host, false)
	if removed == "" || edited(removed, host, false) == "" || json.Valid([]byte(text)) && !json.Valid([]byte("["+once+","+removed+"]")) {
		t.Fatalf("no longer valid:\n%s\n%s", once, removed)
	}
	return removed
}

func TestUninstallRestoresTheFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		host := rapid.SampledFrom(Hosts).Draw(t, "host")
		own := map[string]any{"type": "command", "command": "lint <&> é"}
		hooks := rapid.SampledFrom([]any{nil, map[string]any{"Stop": []any{own}}, map[string]any{host.before: []any{map[string]any{"hooks": []any{own}}, own}}}).Draw(t, "hooks")
		file := map[string]any{"version": 1, "a": json.Number("12345678901234567890.0"), "z": rapid.SliceOfN(rapid.String(), 0, 2).Draw(t, "z")}
		if hooks != nil {
			file["hooks"] = hooks
		}
		raw, _ := json.MarshalIndent(file, "", rapid.SampledFrom([]string{"  ", "\t", "    "}).Draw(t, "indent"))
		text := string(raw) + "\n"
		if rapid.Bool().Draw(t, "comments") {
			text = "// mine\n" + strings.ReplaceAll(strings.ReplaceAll(text, "\"command\"\n", "\"command\" // why\n"), "]\n", "] // end\n")
		}
		if rapid.Bool().Draw(t, "windows") {
			text = "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")
		}
		if removed := checkInstall(t, text, host); removed != text {
			t.Fatalf("got\n%q\nwant\n%q", removed, text)
		}
	})
}

func TestAHookBesideOursStays(t *testing.T) {
	const text = `{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"command":"sluice hook claude"},{"command":"other hook claude"}]}]}}`
	if got, want := edited(text, claude, false), strings.Replace(text, `{"command":"sluice hook claude"},`, "", 1); got != want {
		t.Errorf("got %s", got)
	}
	for _, bad := range []string{`[]`, `{"a":`, `{"hooks":[]}`, `{"hooks":{"PreToolUse":{}}}`, "\xff\xfe{\x00}\x00"} {
		if got := edited(bad, claude, true); got != "" {
			t.Errorf("%q became %s", bad, got)
		}
	}
}

func TestSavingKeepsLinkAndMode(t *testing.T) {
	target, link := filepath.Join(t.TempDir(), "real.json"), filepath.Join(t.TempDir(), "settings.json")
	testenv.Must(t, os.WriteFile(target, nil, 0o640))
	testenv.Must(t, os.Chmod(target, 0o640))
	testenv.Must(t, os.Symlink(target, link))
	s, err := readSettings(link)
	testenv.Must(t, err)
	testenv.Must(t, s.save(link))
	if info, err := os.Stat(target); err != nil || info.Mode() != 0o640 || info.Size() == 0 {
		t.Errorf("the linked file is %v, %v", info, err)
	}
}

func FuzzSettings(f *testing.F) {
	for _, text := range []string{"", "{}", `{"a":1,}`, "{//x\n}", `{"hooks":{"PreToolUse":[/*a*/{"command":"sluice hook claude"},/*b*/]}}`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if edited(text, claude, true) != "" {
			checkInstall(t, text, claude)
		}
	})
}
