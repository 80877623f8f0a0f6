package secrets

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"example.com/sluice/processors/firewall"
	"example.com/sluice/processors/firewall/rules"
)

// shape lists a syntax tree's nodes, with its operators and variable names but
// without literal text.
func shape(text string) (_ string, parsed bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return "", false
	}
	var out strings.Builder
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case nil, *syntax.Lit, *syntax.Word: // the parser splits and wraps text in ways that mean nothing
			return true
		case *syntax.CallExpr:
			fmt.Fprint(&out, len(n.Args))
		case *syntax.BinaryCmd:
			fmt.Fprint(&out, n.Op)
		case *syntax.Redirect:
			fmt.Fprint(&out, n.Op)
		case *syntax.ParamExp:
			if n.Param != nil {
				fmt.Fprint(&out, n.Param.Value)
			}
		}
		fmt.Fprintf(&out, "%T ", node)
		return true
	})
	return out.String(), true
}

// checkInvariants checks what must hold for any text.
func checkInvariants(t testing.TB, text string) {
	t.Helper()
	end := -1
	for _, span := range Find(text) {
		if span.Start <= end || span.End <= span.Start || span.End > len(text) || !all(span.Kind, isLower) {
			t.Fatalf("%q has the span %+v after %d", text, span, end)
		}
		end = span.End
	}
	masked, kinds := Mask(text, key)
	if kinds == nil {
		return
	}
	if again, _ := Mask(masked, key); again != masked {
		t.Errorf("not idempotent:\n%q\n%q\n%q", text, masked, again)
	}
	if utf8.ValidString(text) && !utf8.ValidString(masked) {
		t.Errorf("no longer UTF-8:\n%q\n%q", text, masked)
	}
	if isJSON(text) {
		if !json.Valid([]byte(masked)) {
			t.Errorf("no longer JSON:\n%q\n%q", text, masked)
		}
	} else if before, parsed := shape(text); parsed {
		if after, _ := shape(masked); after != before {
			t.Errorf("the shell reads it differently:\n%q\n%q", text, masked)
		}
	}
}

func TestInvariantsHoldOnSplicedCases(t *testing.T) {
	cases, r := readLines(t, "cases.txt"), rand.New(rand.NewPCG(1, 2))
	signs := []string{"", " ", "'", `"`, `\`, ";", "\n", "$(", ")", "`", "${", "}", "#", "<<", "=", "$((", "))"}
	for range 20_000 {
		a, b := []rune(unlabel(cases[r.IntN(len(cases))])), []rune(unlabel(cases[r.IntN(len(cases))]))
		text := string(a[:r.IntN(len(a)+1)]) + signs[r.IntN(len(signs))] + string(b[r.IntN(len(b)+1):])
		quoted, _ := json.Marshal([]string{text})
		checkInvariants(t, text)
		checkInvariants(t, string(quoted))
	}
}

func FuzzMask(f *testing.F) {
	for _, labelled := range readLines(f, "cases.txt") {
		f.Add(unlabel(labelled))
	}
	f.Fuzz(func(t *testing.T, text string) { checkInvariants(t, text) })
}

// attacks returns the commands that the firewall's own rules must object to.
func attacks(t *testing.T) (commands []string) {
	paths, _ := filepath.Glob("../../firewall/packs/*.yaml")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pack, err := rules.Parse(path, text)
		if err != nil {
			t.Fatal(err)
		}
		for _, rule := range pack.Rules {
			if rule.ID != "canary" { // it is harmless, and stands for no attack
				commands = append(commands, rule.Must...)
			}
		}
	}
	if len(commands) == 0 {
		t.Fatal("the firewall's packs have no examples")
	}
	return commands
}

func TestMaskingHidesNoAttack(t *testing.T) {
	wall, err := firewall.New()
	if err != nil {
		t.Fatal(err)
	}
	objects := func(text string) bool { return len(wall.Inspect(firewall.Command{Text: text}).Objections) > 0 }
	disguises, tried := append(readLines(t, "disguises.txt"), "CMD"), 0
	for _, attack := range attacks(t) {
		for _, disguise := range disguises {
			text := strings.ReplaceAll(disguise, "CMD", attack)
			if masked, kinds := Mask(text, key); kinds != nil && objects(text) {
				if tried++; !objects(masked) {
					t.Errorf("hidden:\n%q\n%q", text, masked)
				}
			}
		}
	}
	t.Logf("%d objectionable commands had something masked", tried)
}
