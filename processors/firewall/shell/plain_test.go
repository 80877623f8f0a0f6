package shell

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"mvdan.cc/sh/v3/syntax"
)

// comparePlain fails if the plain parser accepts text and the full parser reads it differently.
func comparePlain(t *testing.T, text string) (accepted bool) {
	t.Helper()
	got, ok := new(plainParser).parse(text)
	if !ok || !utf8.ValidString(text) {
		return false
	}
	want, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		t.Fatalf("%q was accepted, but: %v", text, err)
	}
	if diff := cmp.Diff(want.Stmts, got, cmpopts.IgnoreTypes(syntax.Pos{}), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%q:\n%s", text, diff)
	}
	in := interp{state: state{frame: frame{script: text}}}
	for i := range got {
		if got, want := in.textOf(got[i]), in.textOf(want.Stmts[i]); got != want {
			t.Fatalf("%q: statement %d spans %q, want %q", text, i, got, want)
		}
	}
	return true
}

func TestPlainParserAgreesWithTheFullOne(t *testing.T) {
	pieces := []string{
		"ls", "a", "-x", "2", "1", "*.go", "~/a", "a=b", "if", "time", "export", "in", `'a b'`, `"a\|b"`, `""`, `''`, `"é"`, `"a\\"`, "$a", "#", `\;`, `\\`, `\ `, "{}", "!", "?",
		" ", " ", " ", " ", " ", " ", " a", " a", "|", "||", "&&", ";", "&", ">", ">>", "2>&1", ">&", "<", "@", "+",
	}
	rng, accepted := rand.New(rand.NewPCG(3, 4)), 0
	for range 12_000 {
		text := []string{"", "cmd", "cmd", "X=1"}[rng.IntN(4)]
		for range 1 + rng.IntN(8) {
			text += pieces[rng.IntN(len(pieces))]
		}
		if comparePlain(t, text) {
			accepted++
		}
	}
	if accepted < 1000 {
		t.Errorf("only %d texts were plain", accepted)
	}
}

func FuzzPlainParser(f *testing.F) {
	f.Add(`cd a && grep -n "x\|y" 'b c' 2>&1 | tail -5 >> log; ls || true`)
	f.Fuzz(func(t *testing.T, text string) { comparePlain(t, text) })
}
