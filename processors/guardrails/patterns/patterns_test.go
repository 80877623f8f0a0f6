package patterns

import (
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/sluice/events"
)

func never() bool { return false }

// Skipping a pattern for want of its needles must never change the answer.
func TestNeedlesNeverHideAMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	pick := func(most int, parts ...string) (text string) {
		for range 1 + random.IntN(most) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	skipped, matched := 0, 0
	for range 20_000 {
		source := pick(7, "a", "Ab", "k", "s", "ſ", "|", "(", ")", "(?:", "(?!", "(?=", "(?<!", "?", "*", "+", "{0}", "{2}", ".", `\s`, `\b`, "[ab]", "^", `\1`, `\x41`)
		set, err := Compile([]string{source})
		if err != nil {
			continue
		}
		for range 5 {
			text := pick(6, "a", "A", "b", "B", "K", "\u212a", "S", " ")
			want, _ := set[0].re.MatchString(text)
			if got := len(set.Deny([]string{text}, never)) > 0; got != want {
				t.Fatalf("/%s/ on %q: got %v, want %v", source, text, got, want)
			}
			if want {
				matched++
			} else if !set[0].mayMatch(newSubject(text)) {
				skipped++
			}
		}
	}
	if skipped < 1000 || matched < 1000 {
		t.Errorf("only %d were skipped and %d matched", skipped, matched)
	}
}

func TestRedact(t *testing.T) {
	set, err := Compile([]string{`rule-\d+`, `x*`, `(a+)+$`})
	if err != nil {
		t.Fatal(err)
	}
	if got, overrun := set.Redact("é RULE-1, ☃ rule-22!", never); got != "é [REDACTED], ☃ [REDACTED]!" || overrun != nil {
		t.Errorf("got %q, %v", got, overrun)
	}
	if got, overrun := set.Redact("rule-1 "+strings.Repeat("a", 60)+"!", never); got != Redacted || overrun.Verdict != events.Review {
		t.Errorf("out of time, got %q, %v", got, overrun)
	}
}
