package prose

import "testing"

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
