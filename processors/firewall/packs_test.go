package firewall

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/rules.md, and record a new Version")

func mustNew(tb testing.TB) *Firewall {
	tb.Helper()
	f, err := New()
	if err != nil {
		tb.Fatal(err)
	}
	return f
}

func TestBuiltInPacksPassTheirOwnExamples(t *testing.T) {
	f := mustNew(t)
	for _, pack := range f.packs {
		if err := f.check(pack); err != nil {
			t.Errorf("pack %s:\n%v", pack.Name, err)
		}
	}
}

// versions has one line for each Version: its name, and the hash of its packs.
const versions = "testdata/versions.txt"

func TestChangedPacksHaveANewVersion(t *testing.T) {
	hash := sha256.New()
	files, _ := fs.Glob(packFiles, "packs/*")
	for _, name := range files {
		text, _ := packFiles.ReadFile(name)
		hash.Write(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
	}
	line := fmt.Sprintf("%s %x", Version, hash.Sum(nil))
	text, err := os.ReadFile(versions)
	if err != nil {
		t.Fatal(err)
	}
	switch known := "\n" + string(text); {
	case strings.Contains(known, "\n"+line):
	case strings.Contains(known, "\n"+Version+" "):
		t.Errorf("the packs have changed since version %s: raise Version, then run go test -update", Version)
	case *update:
		if err := os.WriteFile(versions, append(text, line+"\n"...), 0o644); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("version %s is not in %s: run go test -update", Version, versions)
	}
}

func TestRuleReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/rules.md"
	want := reference(mustNew(t))
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || strings.ReplaceAll(string(got), "\r\n", "\n") != want {
		t.Errorf("%s is out of date (%v): run go test ./processors/firewall -update", path, err)
	}
}

func reference(f *Firewall) string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Rules\n\nThe built-in rules of version %s, generated from `processors/firewall/packs` by\n"+
		"`go test ./processors/firewall -update`. [firewall.md](firewall.md) says how they are applied.\n"+
		"In the examples, → separates the commands of a session and ⏎ is a line break.\n\n| Pack | Covers |\n|---|---|\n", Version)
	for _, pack := range f.packs {
		fmt.Fprintf(&b, "| [%[1]s](#%[1]s) | %s |\n", pack.Name, pack.About)
	}
	visible := strings.NewReplacer("\n", "⏎", "\U000E0072", "<U+E0072>", "\U000E006D", "<U+E006D>")
	for _, pack := range f.packs {
		fmt.Fprintf(&b, "\n## %s\n", pack.Name)
		for _, rule := range pack.Info() {
			fmt.Fprintf(&b, "\n### %s\n\nGate %d, `%s`. %s\n\nSafer: %s\n\n```text\n", rule.ID, rule.Gate, rule.Verdict, rule.Reason, rule.Safer)
			for _, example := range rule.Must {
				fmt.Fprintf(&b, "matches   %s\n", visible.Replace(example))
			}
			for _, example := range rule.MustNot {
				fmt.Fprintf(&b, "does not  %s\n", visible.Replace(example))
			}
			b.WriteString("```\n")
		}
	}
	return b.String()
}

// BenchmarkBuiltIn shows what the first call of New costs.
func BenchmarkBuiltIn(b *testing.B) {
	for b.Loop() {
		if _, err := compileBuiltIn(); err != nil {
			b.Fatal(err)
		}
	}
}
