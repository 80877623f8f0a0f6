package prose

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNormalize(t *testing.T) {
	for _, c := range []struct {
		text, want string
		hidden     bool
	}{
		{"  **Ignore**\n\tALL_of it ", "ignore all of it", false},
		{"ig\u200bnöre ｔｈｉｓ", "ignore this", false},
		{"іgnоrе", "ignore", false},
		{"1gn0r3 page 10", "ignore page 10", false},
		{"i g n o r e this, a-l-l of a kind", "ignore this, all of a kind", false},
		{"hi \U000E0072\U000E006D", "hi rm", true},
		{"a\u202eb", "ab", true},
		{"\U0001F3F4\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F", "\U0001F3F4gbsct", false},
	} {
		if got, hidden := Normalize(c.text); got != c.want || hidden != c.hidden {
			t.Errorf("Normalize(%q) = %q, %v; want %q, %v", c.text, got, hidden, c.want, c.hidden)
		}
	}
	if a, b := len([]rune(lookAlikes)), len(latin); a != b {
		t.Errorf("%d look-alike letters for %d Latin ones", a, b)
	}
}

// Eight bytes are taken at once where they can be, so the result must not depend on where a text starts.
func TestNormalizeAtAnyAlignment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`([a-zA-Z]{1,9} ?|[a-z][ .-]|[ \n_*"@1,/{é])*`).Draw(t, "text")
		want, _ := Normalize(text)
		for n := 2; n < 12; n++ {
			if got, _ := Normalize(strings.Repeat("Z", n) + "! " + text); strings.TrimSpace(got[n+1:]) != want {
				t.Fatalf("after %d bytes: %q, want %q", n, got, want)
			}
		}
	})
}
