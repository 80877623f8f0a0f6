// Package pii finds e-mail addresses, phone numbers, payment cards, IBANs and US Social Security numbers. It does
// not find names or postal addresses. Its time is linear in the length of the text.
package pii

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/sluice/processors/guardrails/ascii"
)

// The kinds of personal data.
const (
	Email = "email"
	Phone = "phone"
	Card  = "card"
	IBAN  = "iban"
	SSN   = "ssn"
)

// Kinds lists them all.
var Kinds = []string{Email, Phone, Card, IBAN, SSN}

// A Span is one value, at text[Start:End].
type Span struct {
	Start, End int
	Kind       string
}

// Find returns the values in a text, in order and without overlap. Name is that of the field which holds it, if any.
func Find(name, text string) []Span {
	spans, disguised := scan(name, text)
	if !disguised {
		return spans
	}
	plain, places := undisguise(text)
	spans, _ = scan(name, plain)
	for i := range spans {
		last := int(places[spans[i].End-1])
		_, size := utf8.DecodeRuneInString(text[last:])
		spans[i].Start, spans[i].End = int(places[spans[i].Start]), last+size
	}
	return spans
}

// notable marks the bytes that every value, or every disguise, has one of.
var notable = func() (table [256]bool) {
	for _, c := range []byte("0123456789@\xc2\xe2\xef") {
		table[c] = true
	}
	return table
}()

func scan(name, text string) (spans []Span, disguised bool) {
	done := 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		if !notable[c] {
			continue
		}
		var span Span
		switch {
		case c >= utf8.RuneSelf:
			r, _ := utf8.DecodeRuneInString(text[i:])
			disguised = disguised || plainly(r) != r
		case c == '@':
			span = email(text, i)
		default:
			if span = iban(text, i-2); span.Kind == "" {
				span = number(name, text, i)
			}
			i = ascii.Skip(text, i, ascii.IsDigit) - 1
		}
		if span.Kind == "" {
			continue
		}
		for len(spans) > 0 && span.Start <= spans[len(spans)-1].Start { // a number was the start of an address
			spans, done = spans[:len(spans)-1], 0
		}
		span.Start = max(span.Start, done)
		spans, done, i = append(spans, span), span.End, span.End-1
	}
	return spans, disguised
}

// plainly returns the ASCII character that one looks like, or -1 if it is not drawn.
func plainly(r rune) rune {
	switch {
	case r >= '！' && r <= '～' && (r == '＠' || r == '＋' || r == '－' || r == '．' || unicode.IsDigit(r) || unicode.IsLetter(r)):
		return r - '！' + '!'
	case r >= '‐' && r <= '–', r == '−':
		return '-'
	case r == '\u00a0', r >= '\u2000' && r <= '\u200a', r == '\u202f':
		return ' '
	case r == '\u00ad', r >= '\u200b' && r <= '\u200f', r == '\u2060', r == '\ufeff':
		return -1
	}
	return r
}

// undisguise also returns where in the text the character of each byte starts.
func undisguise(text string) (string, []int32) {
	plain, places := make([]byte, 0, len(text)), make([]int32, 0, len(text))
	for i, r := range text {
		if r = plainly(r); r >= 0 {
			plain = utf8.AppendRune(plain, r)
		}
		for len(places) < len(plain) {
			places = append(places, int32(i))
		}
	}
	return string(plain), places
}

// introduced reports whether the field's name, or one of the few words before i, starts with one of some words.
func introduced(name, text string, i int, words ...string) bool {
	const reach = 40
	before := strings.ToLower(name + " " + text[max(0, i-reach):i])
	for _, word := range words {
		if n := strings.LastIndex(before, word); n >= 0 && (n < len(name) || !ascii.IsLetter(ascii.At(before, n-1))) {
			return true
		}
	}
	return false
}
