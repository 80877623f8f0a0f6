// Package prose normalises text, so that a rule sees the words that a model would read.
package prose

import (
	"bytes"
	"encoding/binary"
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
	if asciiPrefix(text) < len(text) {
		text, hidden = fold(text)
	}
	// No branch depends on where words end, which no processor can foresee.
	out, n := make([]byte, len(text)+1), 0
	afterSpace, letters, spaced := uint8(1), uint8(0), false
	for i := range len(text) {
		c := plain[text[i]]
		if c == dropped {
			continue
		} else if c == standIn {
			if c = text[i]; touchesLetter(text, i) {
				c = unleet[strings.IndexByte(leet, c)]
			}
		}
		kind := kinds[c]
		isSpace := kind >> 1
		kept := 1 &^ (isSpace & afterSpace)
		out[n], n, afterSpace = c, n+int(kept), isSpace
		if letters = letters<<kept | kind&1; letters&0x3f == 0b010101 {
			spaced = true
		}
	}
	if out = bytes.TrimSuffix(out[:n], []byte(" ")); spaced {
		out = joinSpacedLetters(out)
	}
	return string(out), hidden
}

// Values of plain that are no character.
const dropped, standIn = 0, 1

// plain has each byte's normal form. Of those, kinds has 1 for a letter and 2 for the space.
var plain, kinds = func() (plain, kinds [256]byte) {
	for i := range plain {
		switch c := byte(i); {
		case isLetter(c):
			plain[c], kinds[c] = c|0x20, 1
		case c == '*' || c == '`' || c == '"':
			plain[c] = dropped
		case c <= ' ' || c == '_':
			plain[c], kinds[' '] = ' ', 2
		case strings.IndexByte(leet, c) >= 0:
			plain[c] = standIn
		default:
			plain[c] = c
		}
	}
	return plain, kinds
}()

func asciiPrefix(text string) (n int) {
	for n+8 <= len(text) && binary.LittleEndian.Uint64([]byte(text[n:n+8]))&0x8080808080808080 == 0 {
		n += 8
	}
	for n < len(text) && text[n] < utf8.RuneSelf {
		n++
	}
	return n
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
	simplify := func(r rune) rune {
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
	}
	var folded strings.Builder
	folded.Grow(len(text))
	for rest := text; rest != ""; {
		start := asciiPrefix(rest)
		end := start
		for end < len(rest) && rest[end] >= utf8.RuneSelf {
			end++
		}
		folded.WriteString(rest[:start])
		folded.WriteString(strings.Map(simplify, norm.NFKD.String(rest[start:end])))
		rest = rest[end:]
	}
	// The emoji for a region's flag is spelled with five tag characters.
	return folded.String(), overrides || tags > 6*strings.Count(text, "\U0001F3F4")
}
