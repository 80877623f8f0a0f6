package secrets

import (
	"slices"
	"strings"
)

// narrow cuts proposed spans down to what is safe to replace.
//
// Letters, digits and a few signs mean nothing to a shell at any depth. Other
// characters are replaced only where a parser shows that they are quoted and
// nothing suggests that the string will be run. Elsewhere they stay, between
// masked parts, and a part that does get run is a marker, which is reviewed.
// Text that reads as code is not masked at all.
//
// inJSON says that the text is a string in a JSON document, whose double quotes
// would surround it if the document were run.
func narrow(text string, proposed []Span, inJSON bool) []Span {
	if len(proposed) == 0 {
		return nil
	}
	shell := parseShell(text)
	var spans []Span
	for _, span := range proposed {
		secret := text[span.Start:span.End]
		leaf := shell.leafAt(span.Start)
		quoted := leaf.quoted && span.End <= leaf.end
		ownWord := quoted && leaf.endsWord && span.End == leaf.end
		code := codeStart(secret)
		switch {
		case quoted && !strings.ContainsAny(secret, operators+" \t\\\"'") && (!shell.mayRun(span) || !strings.Contains(secret, "$")),
			ownWord && !shell.mayRun(span) && (code < 0 || !inJSON && !strings.Contains(secret, " -")),
			quoted && !shell.mayRun(span) && code < 0 && !strings.ContainsAny(secret, ";`\\\"'"):
			spans = append(spans, span)
		default:
			if code >= 0 {
				span.End = span.Start + code
			}
			spans = shell.appendParts(spans, span)
		}
	}
	return keepHeredocs(text, merge(spans))
}

// codeStart returns where the first word or substitution of text that reads as
// shell code ends or begins, and -1 for other text.
func codeStart(text string) int {
	i := substitutionStart(text)
	if has(text, isBlank) && (i >= 0 || strings.ContainsAny(text, operators) || strings.Contains(text, " -") || strings.Contains(text, " /")) {
		return strings.IndexAny(text, operators+" \t")
	}
	return i
}

func substitutionStart(text string) int {
	i := strings.Index(text, "$(")
	if tick := strings.IndexByte(text, '`'); strings.Count(text, "`") > 1 && (i < 0 || tick < i) {
		return tick
	}
	return i
}

func isInert(c byte) bool { return isWord(c) || c >= 0x80 || oneOf(c, "+/=.:@%^!#") }

// appendParts appends the runs of inert characters in a span.
func (sh *shell) appendParts(spans []Span, span Span) []Span {
	text := sh.text[:span.End]
	for i := span.Start; i < len(text); {
		leaf := sh.leafAt(i)
		switch c, next := text[i], at(text, i+1); {
		case c == '$' && next == '{':
			i = skip(text, i, func(c byte) bool { return c != '}' })
		case c == '$' && (isLetter(next) || next == '_'):
			i = skip(text, i+1, isName)
		case c == '\\' && next == 'u':
			i += len(`\u0000`)
		case c == '\\' || c == '$' && !isQuote(next):
			i += 2
		case leaf.end == 0 && (c <= ' ' || oneOf(c, operators)):
			return spans // the shell's word ends here
		case leaf.end == 0 || !isInert(c) || c == '#' && oneOf(at(text, i-1), operators+" \t\n"):
			i++
		default:
			end := skip(text[:min(leaf.end, len(text))], i, isInert)
			part := text[i:end]
			isArgument := i > span.Start && isBlank(text[i-1]) && value{text: part}.isInnocent()
			if (has(part, isAlnum) || len(part) > 2) && !isArgument {
				spans = append(spans, Span{i, end, span.Kind})
			}
			i = end
		}
	}
	return spans
}

// keepHeredocs drops the spans that could be part of a here-document's
// delimiter. With one end of it changed, the document would swallow the commands
// after it. It goes by the text, so that it also holds inside quoted scripts.
func keepHeredocs(text string, spans []Span) []Span {
	const maxDelimiters = 4096 // bytes; to search more for every span would take quadratic time
	delimiters := ""
	for rest, found := text, true; len(delimiters) <= maxDelimiters; {
		if _, rest, found = strings.Cut(rest, "<<"); !found {
			return slices.DeleteFunc(spans, func(span Span) bool { return strings.Contains(delimiters, text[span.Start:span.End]) })
		}
		word, n := delimiterAt(rest)
		if rest = rest[n:]; !strings.Contains(delimiters, word) {
			delimiters += word + "\n"
		}
	}
	return slices.DeleteFunc(spans, func(span Span) bool { return !isWholeToken(text, span) })
}

// isWholeToken reports whether a span is masked the same way wherever it stands.
func isWholeToken(text string, span Span) bool {
	alone := scanner{text: text[span.Start:span.End]}
	alone.scan()
	return len(alone.found) == 1 && alone.found[0].End-alone.found[0].Start == len(alone.text)
}

// delimiterAt reads the word after "<<", without its quotes.
func delimiterAt(text string) (word string, length int) {
	var (
		out   []byte
		quote byte
	)
	i := skip(text, 0, func(c byte) bool { return isBlank(c) || c == '-' })
	for ; i < len(text) && text[i] != '\n'; i++ {
		switch c := text[i]; {
		case c == '\\' && !isQuote(at(text, i+1)):
			if i++; at(text, i) != '\n' {
				out = append(out, text[i])
			}
		case c == '\\':
		case c == quote:
			quote = 0
		case quote == 0 && isQuote(c):
			quote = c
		case quote == 0 && (isBlank(c) || oneOf(c, operators)):
			return string(out), i
		default:
			out = append(out, c)
		}
	}
	return string(out), min(i, len(text))
}
