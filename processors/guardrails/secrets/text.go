package secrets

import (
	"strings"

	"example.com/sluice/processors/guardrails/ascii"
)

// operators can start another command or a redirection, if a shell sees them.
const operators = ";&|<>()`"

func isLower(c byte) bool  { return c-'a' < 26 }
func isUpper(c byte) bool  { return c-'A' < 26 }
func isName(c byte) bool   { return ascii.IsAlnum(c) || c == '_' }
func isWord(c byte) bool   { return wordBytes[c] }
func isDotted(c byte) bool { return isWord(c) || c == '.' }
func isBase64(c byte) bool { return ascii.IsAlnum(c) || c == '+' || c == '/' || c == '=' }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }
func isQuote(c byte) bool  { return c == '"' || c == '\'' }
func isHex(c byte) bool    { return ascii.IsDigit(c) || (c|0x20)-'a' < 6 }

var wordBytes = func() (table [256]bool) {
	for c := range table {
		table[c] = isName(byte(c)) || c == '-'
	}
	return table
}()

func oneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

func all(text string, class func(byte) bool) bool { return ascii.Skip(text, 0, class) == len(text) }

func has(text string, class func(byte) bool) bool {
	return !all(text, func(c byte) bool { return !class(c) })
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

// listed reports whether word, in any case, is in a lower-case list of words
// that spaces separate.
func listed(word, list string) bool {
	if word == "" || len(word) > len(list) {
		return false
	}
	first := word[0]
	if isUpper(first) {
		first |= 0x20
	}
	for i := 0; ; i++ {
		n := strings.IndexByte(list[i:], first)
		if n < 0 {
			return false
		}
		if i += n; ascii.At(list, i-1) <= ' ' && ascii.At(list, i+len(word)) <= ' ' && hasPrefixFold(list[i:], word) {
			return !has(word, isBlank)
		}
	}
}

// looksRandom tells generated text from words: it has a digit, and it keeps
// changing between digits, small letters and capitals.
func looksRandom(text string) bool {
	changes := 0
	for i := 1; i < len(text); i++ {
		a, b := text[i-1], text[i]
		if ascii.IsAlnum(a) && ascii.IsAlnum(b) && (ascii.IsDigit(a) != ascii.IsDigit(b) || isLower(a) != isLower(b)) {
			changes++
		}
	}
	return len(text) >= 16 && 4*changes >= len(text) && has(text, ascii.IsDigit)
}
