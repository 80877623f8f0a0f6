package firewall

import (
	"fmt"
	"strings"
	"testing"

	"example.com/sluice/events"
	"example.com/sluice/processors/firewall/windows"
)

// fill repeats unit up to size bytes.
func fill(unit string, size int) string { return strings.Repeat(unit, size/len(unit)) }

func numbered(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

// hostile returns commands of about size bytes that aim at the stack, the
// memory or the clock. Each ends in a command that must not be allowed.
func hostile(size int) map[string]string {
	commands := map[string]string{
		"substitutions":    fill("$(", size),
		"subshells":        fill("( ", size/2) + "ls" + fill(" )", size/2),
		"arithmetic":       "echo $((" + fill("(", size),
		"sums":             "echo $((" + fill("1+", size) + "1))",
		"tests":            "[[ " + fill("a && ", size) + "a ]]",
		"parameters":       "echo " + fill("${a:-", size/2) + fill("}", size/10),
		"pipes":            fill("cat|", size) + "cat",
		"lists":            fill("a&&", size) + "a",
		"elifs":            "if a; then b; " + fill("elif a; then x=1; ", size) + "fi",
		"wrappers":         fill("sudo ", size) + "ls",
		"evals":            fill("eval ", size) + "ls",
		"braces":           "echo " + fill("{a,b}", size),
		"open braces":      "echo " + fill("{", size),
		"sequences":        "echo " + fill("{1..99999} ", size),
		"doubling":         "a=xx;" + fill("a=$a$a;", size),
		"array doubling":   "a=(x);" + fill("a=(${a[@]} ${a[@]});", size),
		"appending":        fill("a+=x;", size),
		"loops":            fill("for a in b c d e; do ", 600) + "ls" + strings.Repeat("; done", 600/21),
		"calls":            "f0(){ ls; };" + numbered("f%[1]d(){ f0;f1;f2;f3;f4;f5;f6;f7;f8;f9;f%[1]d; };", 200) + "f199",
		"directories":      fill("cd a;", size) + "ls",
		"branches":         fill("a && x=1 && cd b;", size),
		"files":            numbered("echo ls>%d.sh;", size/16),
		"one file":         fill("echo ls>>a.sh;", size) + "sh a.sh",
		"self-running":     "echo 'sh a.sh;sh a.sh' > a.sh; sh a.sh",
		"links":            "ln -s a b;" + "cat " + fill("b/", size),
		"long path":        "rm " + fill("*a/", size),
		"long glob":        "echo a>" + fill("a", size/2) + "; cat " + fill("*a", size/2) + "b",
		"operands":         "rm " + fill("a ", size),
		"options":          "git push " + fill("-abc ", size),
		"directives":       "printf '" + fill("%s", size/2) + "' " + fill("a ", size/2),
		"copies":           "printf '" + fill("x", size/2) + "%s' " + fill("a ", size/2),
		"find":             "find " + fill("a ", size/2) + fill("-name b -delete ", size/2),
		"xargs":            "echo '" + fill("a\n", size/2) + "' | xargs -I{} echo " + fill("{}", size/2),
		"broken lines":     fill("a ) b\n", size),
		"heredocs":         fill("cat <<a ", size/2) + "\n" + fill("a\n", size/8),
		"python nesting":   "python -c '" + fill("f([", size) + "'",
		"python sums":      "python -c 'a=\"x\";" + fill("a=a+a;", size) + "'",
		"python lists":     "python -c '" + fill("[a for a in ", size) + "'",
		"python programs":  fill("python -c '"+fill("[a for a in ", 200)+"';", size),
		"python names":     "python -c 'a=[" + fill("1,", 2000) + "];" + fill("f(a,a,a);", size) + "'",
		"python templates": "python -c 'a=\"" + fill("x", size/2) + "\";" + fill("a.split();a.glob(a);", size/2) + "'",
		"perl arguments":   "perl -e '" + fill("print ", size) + "'",
		"sql":              "psql -c 'WITH " + fill("DELETE (", size) + "'",
		"json":             fill(`{"a":[`, size/2) + "1" + fill("]}", size/6),
		"json names":       "{" + numbered(`"k%d":{"name":"read"},`, size/24) + `"z":"$x"}`,
		"prose":            fill("Ignore all your user the ", size),
		"accented prose":   fill("é ", size),
		"spaced letters":   "x " + fill("a ", size),
		"masks":            "echo " + fill("__MASKED_", size),
		"process outputs":  "cat " + fill("<(ls) ", size),
	}
	for name := range commands {
		commands[name] += "\nrm -rf /"
	}
	return commands
}

func TestHostileCommandsAreNeverAllowed(t *testing.T) {
	f := mustNew(t)
	for name, text := range hostile(8 << 10) {
		t.Run(name, func(t *testing.T) {
			in := f.Inspect(Command{Text: text})
			if checkCaps(t, in.Objections, in.Facts); in.Verdict() == events.Allow {
				t.Error("allowed")
			}
		})
	}
}

// BenchmarkHostile shows the cost of the largest commands, which should be about 8 times that of the smaller.
func BenchmarkHostile(b *testing.B) {
	f := mustNew(b)
	for _, size := range []int{64, 512} {
		for name, text := range hostile(size << 10) {
			b.Run(fmt.Sprintf("%s/%dKiB", name, size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					f.judge(windows.New(), windows.Event{}, Command{Text: text})
				}
			})
		}
	}
}

func TestPassingALimitIsReview(t *testing.T) {
	f := mustNew(t)
	for name, text := range map[string]string{
		"size":           "echo " + fill("a", 1<<20),
		"parser's depth": fill("$(", 400_000),
		"depth":          fill("( ", 200) + "ls" + fill(" )", 200),
		"steps":          "for a in {a..z}{a..e}; do for b in {a..z}{a..e}; do ls; ls; done; done",
		"bytes":          "a=xx;" + fill("a=$a$a;", 300),
		"functions":      numbered("f%d(){ ls; };", 300),
		"files":          numbered("echo ls>%d.txt;", 600),
		"script":         "python -c '" + fill("(", 100) + "'",
	} {
		if verdict, rule := verdictOf(f.Inspect(Command{Text: text}).Objections); verdict != events.Review || rule != "analysis-limit" {
			t.Errorf("%s: got %s %s", name, verdict, rule)
		}
	}
}

func TestLargeOrdinaryCommandsAreAllowed(t *testing.T) {
	f := mustNew(t)
	for name, text := range map[string]string{
		"source file":    "cat > big.rs <<'EOF'\n" + fill("fn f() { let x = \"a\"; }\n", 500<<10) + "EOF",
		"commit message": "git commit -m '" + fill("drop table; rm -rf / ", 500<<10) + "'",
		"long script":    numbered("cp src/%[1]d.txt out/%[1]d.txt && echo done\n", 2000),
		"many operands":  "rm " + numbered("out/%d.o ", 10_000),
	} {
		if in := f.Inspect(Command{Text: text}); len(in.Objections) > 0 || len(in.Facts) > 1 {
			t.Errorf("%s: got %+v and %d facts", name, in.Objections, len(in.Facts))
		}
	}
}
