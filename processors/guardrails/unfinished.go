package guardrails

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on how much of a stream's text is held back, in bytes.
const (
	// MaxHeld is enough for a private key, or a long token.
	MaxHeld = 16 << 10
	// Reach is the longest quoted secret, and the longest match of a pattern or a call-out, that is caught whole wherever it is cut.
	Reach = 256
	// numberReach covers an IBAN, with its spaces.
	numberReach = 48
)

// Unfinished returns the place from which a text may be the start of something that a guardrail would find if more followed.
func Unfinished(text string, all []*Guardrail) int {
	from := max(0, len(text)-MaxHeld)
	tail := text[from:]
	cut := min(openKey(tail), openQuote(tail), openNumber(tail, wordStart(tail, len(tail))))
	if cut == 0 && from > 0 { // too long to be a value
		cut = len(tail) - Reach
	}
	for _, g := range all {
		if g.Type == TypePatterns || g.Type == TypeCallout {
			cut = min(cut, max(0, len(tail)-Reach))
		}
	}
	for cut += from; cut > 0 && cut < len(text) && !utf8.RuneStart(text[cut]); {
		cut--
	}
	return cut
}

// wordStart returns where the word that ends at i starts. In scripts without spaces, every character ends a word.
func wordStart(text string, i int) int {
	last := strings.LastIndexFunc(text[:i], func(r rune) bool { return unicode.IsSpace(r) || r >= '⺀' && r < '\ufeff' || r > '～' })
	if last < 0 {
		return 0
	}
	_, size := utf8.DecodeRuneInString(text[last:])
	return last + size
}

// openNumber goes back from the last word over the groups of a card, a phone number or an IBAN.
func openNumber(text string, last int) (cut int) {
	cut = last
	for i := last; i > 0 && last-i < numberReach; {
		gap, size := utf8.DecodeLastRuneInString(text[:i])
		start := wordStart(text, i-size)
		word := text[start : i-size]
		isNumber := strings.ContainsFunc(word, unicode.IsDigit)
		if !unicode.Is(unicode.Zs, gap) || !isNumber && len(word) != len("NWBK") {
			break
		}
		if i = start; isNumber {
			cut = start
		}
	}
	return cut
}

// openQuote returns where a quoted value starts that has not ended, since a password can have spaces.
func openQuote(text string) int {
	from := max(0, len(text)-Reach, strings.LastIndexByte(text, '\n'))
	cut := len(text)
	for _, quote := range []byte(`"'`) {
		i := from + strings.LastIndexByte(text[from:], quote)
		if i >= max(from, 2) && text[i] == quote && (strings.IndexByte(" =:([{,>\\", text[i-1]) >= 0 || text[i-2] == '-') {
			cut = min(cut, wordStart(text, i))
		}
	}
	return cut
}

// openKey returns where a PEM block starts that has not ended.
func openKey(text string) int {
	if i := strings.LastIndex(text, "-----BEGIN"); i >= 0 && !strings.Contains(text[i:], "-----END") {
		return i
	}
	return len(text)
}
