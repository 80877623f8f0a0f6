// Package prose normalises text, so that a rule sees the words that a model would read.
package prose

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Cyrillic and Greek letters that look like Latin ones, and digits and signs that stand in for them.
const (
	lookAlikes = "авеіјкмнорстухѕԁԛԝһαβεικνορτυχıɡ"
	latin      = "abeijkmhopctyxsdqwhabeikvoptuxig"
	leet       = "013457@$"
	unleet     = "oieastas"
)

// Unicode's tag characters mirror ASCII and are not drawn.
const firstTag, lastTag = 0xE0020, 0xE007E

// Normalize returns text in lower case with single spaces, without accents,
// invisible characters, emphasis marks or look-alike letters. It also reports
// whether the text hides characters from a human reader.
func Normalize(text string) (normal string, hidden bool) {
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		text, hidden = fold(text)
	}
	out := make([]byte, 0, len(text))
	for i := range len(text) {
		switch c := text[i]; {
		case c >= 'A' && c <= 'Z':
			out = append(out, c|0x20)
		case c == '*' || c == '`' || c == '"':
		case c <= ' ' || c == '_':
			if len(out) > 0 && out[len(out)-1] != ' ' {
				out = append(out, ' ')
			}
		case c <= '@' && strings.IndexByte(leet, c) >= 0 && touchesLetter(text, i):
			out = append(out, unleet[strings.IndexByte(leet, c)])
		default:
			out = append(out, c)
		}
	}
	return string(joinSpacedLetters(bytes.TrimSuffix(out, []byte(" ")))), hidden
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

func touchesLetter(text string, i int) bool {
	return i > 0 && isLetter(text[i-1]) || i+1 < len(text) && isLetter(text[i+1])
}

// joinSpacedLetters turns "i g n o r e" and "i-g-n-o-r-e" into "ignore".
func joinSpacedLetters(text []byte) []byte {
	out := text[:0]
	for i := 0; i < len(text); i++ {
		end := i
		if i == 0 || text[i-1] == ' ' {
			for end+2 < len(text) && isLetter(text[end]) && !isLetter(text[end+1]) && text[end+1] == text[i+1] &&
				isLetter(text[end+2]) && (end+3 == len(text) || !isLetter(text[end+3])) {
				end += 2
			}
		}
		for ; end-i >= 4 && i < end; i += 2 {
			out = append(out, text[i])
			if i+4 == end {
				out, i = append(out, text[i+2]), end-2
			}
		}
		out = append(out, text[i])
	}
	return out
}

func fold(text string) (string, bool) {
	tags, overrides := 0, false
	from := []rune(lookAlikes)
	folded := strings.Map(func(r rune) rune {
		switch {
		case r < utf8.RuneSelf:
			return r
		case r >= firstTag && r <= lastTag:
			tags++
			return r - firstTag + ' '
		case unicode.In(r, unicode.Cf, unicode.Mn):
			overrides = overrides || r == '\u202e'
			return -1
		case unicode.IsSpace(r):
			return ' '
		case r == '’':
			return '\''
		}
		r = unicode.ToLower(r)
		for i, alike := range from {
			if alike == r {
				return rune(latin[i])
			}
		}
		return r
	}, norm.NFKD.String(text))
	// The emoji for a region's flag is spelled with five tag characters.
	return folded, overrides || tags > 6*strings.Count(text, "\U0001F3F4")
}
