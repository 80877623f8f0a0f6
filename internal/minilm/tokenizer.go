package minilm

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	maxTokens    = 256      // with the two that open and close a text
	maxWordRunes = 100      // a longer word is one unknown token
	maxTextBytes = 64 << 10 // bounds the work on a text that yields few tokens
)

// A vocabulary numbers the word pieces. Those that continue a word start with "##".
type vocabulary map[string]int

func newVocabulary(lines string) vocabulary {
	v := make(vocabulary, strings.Count(lines, "\n"))
	for line := range strings.Lines(lines) {
		v[strings.TrimSuffix(line, "\n")] = len(v)
	}
	return v
}

// tokenize is BERT's uncased WordPiece.
func (v vocabulary) tokenize(text string) []int {
	tokens := []int{v["[CLS]"]}
	for word := range words(text[:min(len(text), maxTextBytes)]) {
		if tokens = v.appendPieces(tokens, word); len(tokens) >= maxTokens-1 {
			tokens = tokens[:maxTokens-1]
			break
		}
	}
	return append(tokens, v["[SEP]"])
}

// appendPieces takes the longest piece each time. If any part has none, the whole word is unknown.
func (v vocabulary) appendPieces(tokens []int, word string) []int {
	if utf8.RuneCountInString(word) > maxWordRunes {
		return append(tokens, v["[UNK]"])
	}
	before := len(tokens)
	for prefix := ""; word != ""; prefix = "##" {
		piece := prefix + word
		token, known := v[piece]
		for !known {
			if piece = piece[:len(piece)-1]; len(piece) == len(prefix) {
				return append(tokens[:before], v["[UNK]"])
			}
			token, known = v[piece]
		}
		tokens, word = append(tokens, token), word[len(piece)-len(prefix):]
	}
	return tokens
}

// words yields a text's words in lower case, without accents or invisible
// characters. Each punctuation mark and each ideograph is a word.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		var word, decomposed []byte
		more := true
		emit := func(s string) { more = more && (s == "" || yield(s)) }
		endWord := func() { emit(string(word)); word = word[:0] }
		for at := 0; at < len(text) && more; {
			if marker := leadingMarker(text[at:]); marker != "" {
				endWord()
				emit(marker)
				at += len(marker)
				continue
			}
			_, size := utf8.DecodeRuneInString(text[at:])
			decomposed = norm.NFD.AppendString(decomposed[:0], text[at:at+size])
			at += size
			for _, r := range string(decomposed) {
				switch {
				case isDropped(r):
				case unicode.IsSpace(r):
					endWord()
				case isPunctuation(r) || isIdeograph(r):
					endWord()
					emit(string(r))
				default:
					word = utf8.AppendRune(word, unicode.ToLower(r))
				}
			}
		}
		endWord()
	}
}

// leadingMarker finds the model's own tokens, which the reference honours inside a text too.
func leadingMarker(text string) string {
	for _, marker := range [...]string{"[CLS]", "[SEP]", "[UNK]", "[PAD]", "[MASK]"} {
		if strings.HasPrefix(text, marker) {
			return marker
		}
	}
	return ""
}

func isDropped(r rune) bool {
	if r == '\t' || r == '\n' || r == '\r' {
		return false
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Mn)
}

func isPunctuation(r rune) bool {
	return unicode.IsPunct(r) || r < utf8.RuneSelf && unicode.IsSymbol(r)
}

// isIdeograph has the reference's blocks, which are fewer than unicode.Han's.
func isIdeograph(r rune) bool {
	for _, block := range [...][2]rune{
		{0x3400, 0x4DBF}, {0x4E00, 0x9FFF}, {0xF900, 0xFAFF}, {0x20000, 0x2A6DF},
		{0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F},
	} {
		if block[0] <= r && r <= block[1] {
			return true
		}
	}
	return false
}
