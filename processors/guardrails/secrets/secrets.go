// Package secrets finds credentials in shell commands, prose and JSON, and
// replaces them with markers. Commands are judged after they are masked, so it
// works in two steps: a scanner proposes spans, and narrow cuts each one down to
// the characters that cannot be part of an attack.
package secrets

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"
	"strings"
)

const markerPrefix = "__MASKED_"

// Span is a secret, or one part of it, at text[Start:End].
type Span struct {
	Start, End int
	Kind       string // lower-case letters and digits, such as "password" or "github"
}

// Find returns the secrets that are safe to replace, in order and without overlap.
// Its time is linear in the length of the text.
func Find(text string) []Span {
	s := scanner{text: text}
	s.scan()
	if s.suspicious && isJSON(text) {
		return findInJSON(text, 1)
	}
	return narrow(text, s.found, false)
}

// Mask replaces each secret with __MASKED_<kind>_<id>__, where id is the start
// of the secret's HMAC-SHA256 under key, and returns the kinds, sorted and each
// once. If there is none it returns text and nil. Masked text masks to itself.
func Mask(text string, key []byte) (masked string, kinds []string) {
	// A secret can contain what looks like a program's name or a quote, and so
	// change how the text after it is read. Another pass finds what that hid.
	const maxPasses = 4
	for range maxPasses {
		spans := Find(text)
		if len(spans) == 0 {
			break
		}
		text = replace(text, spans, key)
		for _, span := range spans {
			kinds = append(kinds, span.Kind)
		}
	}
	slices.Sort(kinds)
	return text, slices.Compact(kinds)
}

func replace(text string, spans []Span, key []byte) string {
	var out strings.Builder
	done := 0
	for _, span := range spans {
		out.WriteString(text[done:span.Start])
		out.WriteString(Marker(span.Kind, text[span.Start:span.End], key))
		done = span.End
	}
	out.WriteString(text[done:])
	return out.String()
}

// Marker returns what Mask puts in place of a secret.
func Marker(kind, secret string, key []byte) string {
	mac := hmac.New(sha256.New, key)
	_, _ = io.WriteString(mac, secret) // a hash takes every write
	return markerPrefix + kind + "_" + hex.EncodeToString(mac.Sum(nil)[:4]) + "__"
}

// merge joins spans that overlap or touch. Of two that are the same, the later
// one names the kind: a token's format says more than the name before it.
func merge(spans []Span) []Span {
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	merged := spans[:0]
	for _, span := range spans {
		last := len(merged) - 1
		switch {
		case last < 0 || span.Start > merged[last].End:
			merged = append(merged, span)
		case span.Start == merged[last].Start && span.End == merged[last].End:
			merged[last] = span
		default:
			merged[last].End = max(merged[last].End, span.End)
		}
	}
	return merged
}
