// Package prose normalises text, so that a rule sees the words that a model would read.
package prose

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"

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
	out, n := make([]byte, len(text)+8), 0
	afterSpace := uint8(1)
	for i := 0; i < len(text); {
		if word, ok := simple(text[i:], afterSpace); ok {
			binary.LittleEndian.PutUint64(out[n:], word)
			i, n, afterSpace = i+8, n+8, kinds[word>>56]>>1
			continue
		}
		for end := min(i+8, len(text)); i < end; i++ {
			c := plain[text[i]]
			if c == dropped {
				continue
			} else if c == standIn {
				if c = text[i]; touchesLetter(text, i) {
					c = unleet[strings.IndexByte(leet, c)]
				}
			}
			isSpace := kinds[c] >> 1
			out[n], n, afterSpace = c, n+int(1&^(isSpace&afterSpace)), isSpace
		}
	}
	out = joinSpacedLetters(bytes.TrimSuffix(out[:n], []byte(" ")))
	return unsafe.String(unsafe.SliceData(out), len(out)), hidden // nothing else has the bytes
}

const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

// within sets the high bit of each of eight bytes that is in a range of ASCII.
func within(word uint64, from, to byte) uint64 {
	low := word &^ highBits
	return (low + lowBits*uint64(0x80-from)) &^ (low + lowBits*uint64(0x7f-to)) &^ word & highBits
}

// simple normalises the next eight bytes at once, if they are only letters, single spaces and common punctuation.
func simple(text string, afterSpace uint8) (word uint64, ok bool) {
	if len(text) < 8 {
		return 0, false
	}
	word = binary.LittleEndian.Uint64([]byte(text[:8]))
	lower := word | lowBits*0x20
	spaces := within(word, ' ', ' ')
	return lower, spaces|within(lower, 'a', 'z')|within(word, ',', '/') == highBits && spaces&(spaces<<8|uint64(afterSpace)<<7) == 0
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
	for data := []byte(text); len(data) >= 32; data, n = data[32:], n+32 {
		order := binary.LittleEndian
		if (order.Uint64(data)|order.Uint64(data[8:])|order.Uint64(data[16:])|order.Uint64(data[24:]))&highBits != 0 {
			break
		}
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
		if next := nextSpaced(text, i); len(out) == i {
			out, i = text[:next], next
		} else {
			out, i = append(out, text[i:next]...), next
		}
		if i == len(text) {
			break
		}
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

// nextSpaced skips text in which no letter, sign, letter, sign and letter come in a row.
func nextSpaced(text []byte, i int) int {
	for ; i+12 <= len(text); i += 8 {
		letters, later := within(binary.LittleEndian.Uint64(text[i:]), 'a', 'z'), within(binary.LittleEndian.Uint64(text[i+4:]), 'a', 'z')
		at := func(ahead int) uint64 { return letters>>(8*ahead) | later<<(32-8*ahead) }
		if found := letters &^ at(1) & at(2) &^ at(3) & later; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	return i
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
