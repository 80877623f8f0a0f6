package prefilter

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var expressions = []string{
	`\b(ignore|disregard|do not (follow|obey)(ing)?) (\w{1,9} ){0,2}(instructions?|rules)\b`, `(abab)+c?d{0,9}`, `忽略.{0,12}(指令|指示)`, `(?i)word`, `x{2}|longer one`,
}

func TestNoMatchIsMissed(t *testing.T) {
	set, err := New(expressions)
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		which := rapid.IntRange(0, len(expressions)-1).Draw(t, "expression")
		match := rapid.StringMatching(strings.ReplaceAll(expressions[which], `\b`, "")).Filter(func(s string) bool { return len(s) <= Span }).Draw(t, "match")
		text := strings.Repeat(" ", rapid.IntRange(0, 9*Span).Draw(t, "before")) + match + strings.Repeat(" ", rapid.IntRange(0, 5*Span).Draw(t, "after"))
		found := false
		set.Windows(text, func(expression, start, end int) bool {
			found = expression == which && regexp.MustCompile(expressions[which]).MatchString(text[start:end])
			return !found
		})
		if !found {
			t.Fatal("it was missed")
		}
	})
}

func TestPartsThatAreFarApartAreNotTried(t *testing.T) {
	set, _ := New(expressions[:1])
	set.Windows("ignore "+strings.Repeat("and ", Span)+"rules", func(_, start, end int) bool {
		t.Errorf("tried %d to %d", start, end)
		return true
	})
}
