package secrets

import (
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/sluice/processors/guardrails/ascii"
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
		code := codeStart(text[span.Start:span.End])
		if shell.isData(span, code >= 0, inJSON) {
			spans = append(spans, span)
			continue
		}
		if code >= 0 {
			span.End = span.Start + code
		}
		spans = shell.appendParts(spans, span)
	}
	return keepHeredocs(text, merge(spans))
}

// isData reports whether a span can be replaced whole, punctuation and all. The
// more that it could do if it were run, the more proof is needed that it is not.
func (sh *shell) isData(span Span, readsAsCode, inJSON bool) bool {
	secret, leaf := sh.text[span.Start:span.End], sh.leafAt(span.Start)
	nested := strings.ContainsAny(secret, "\\\"'`")
	switch {
	case !leaf.quoted || span.End > leaf.end:
		return false
	case !nested && !strings.ContainsAny(secret, operators+" \t$"):
		return true
	case sh.mayRun(span):
		return false
	case leaf.endsWord && span.End == leaf.end: // a variable with flags in it needs no runner
		return !readsAsCode || !inJSON && !strings.Contains(secret, " -")
	case nested:
		return false
	case leaf.endsWord && isJSONValue(sh.text, span):
		return !inJSON || substitutionStart(secret) < 0
	default: // the string may be a statement, for a database say
		return !readsAsCode && (leaf.endsWord && leaf.compact || !strings.Contains(secret, ";"))
	}
}

func isJSONValue(text string, span Span) bool {
	before := text[:span.Start]
	return ascii.At(text, span.End) == '"' && (strings.HasSuffix(before, `":"`) || strings.HasSuffix(before, `": "`))
}

// codeStart returns where text begins to read as shell code, or -1.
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
		switch c, next := text[i], ascii.At(text, i+1); {
		case c == '$' && next == '{':
			i = ascii.Skip(text, i, func(c byte) bool { return c != '}' })
		case c == '$' && (ascii.IsDigit(next) || next == '$'):
			i += 2
		case c == '$':
			// A marker straight after the name would lengthen it.
			i = ascii.Skip(text, ascii.Skip(text, i+1, isName), func(c byte) bool { return isInert(c) && !isName(c) })
		case c == '\\':
			i = escapeEnd(text, i+1)
		case leaf.end == 0 && (c <= ' ' || oneOf(c, operators)):
			return spans // the shell's word ends here
		case leaf.end == 0 || !isInert(c) || c == '#' && oneOf(ascii.At(text, i-1), operators+" \t\n"):
			i++
		default:
			end := ascii.Skip(text[:min(leaf.end, len(text))], i, isInert)
			part := text[i:end]
			if i > span.Start && isBlank(text[i-1]) && has(part, ascii.IsAlnum) && (value{text: part}).isInnocent() {
				return spans // a verb, a flag or a path: this is a command
			}
			if has(part, ascii.IsAlnum) || len(part) > 2 {
				spans = append(spans, Span{i, end, span.Kind})
			}
			i = end
		}
	}
	return spans
}

// escapeEnd returns the end of the escape whose backslash is before i. One such
// as \x3b can stand for an operator.
func escapeEnd(text string, i int) int {
	digits := 0
	switch c := ascii.At(text, i); {
	case c == 'x':
		digits = 2
	case ascii.IsDigit(c):
		digits = 3
	case c == 'u':
		digits = 4
	case c == 'U':
		digits = 8
	}
	_, size := utf8.DecodeRuneInString(text[i:])
	return ascii.Skip(text[:min(i+size+digits, len(text))], i+size, isHex)
}

// keepHeredocs drops the spans that could be part of a here-document's
// delimiter. With one end of it changed, the document would swallow the commands
// after it. It goes by the text, so that it also holds inside quoted scripts.
func keepHeredocs(text string, spans []Span) []Span {
	const maxDelimiters = 4096 // bytes; to search more for every span would take quadratic time
	delimiters := ""
	for rest := text; len(delimiters) <= maxDelimiters; {
		_, after, found := strings.Cut(rest, "<<")
		if !found {
			return slices.DeleteFunc(spans, func(span Span) bool { return strings.Contains(delimiters, text[span.Start:span.End]) })
		}
		word, n := delimiterAt(after)
		if rest = after[n:]; !strings.Contains(delimiters, word) {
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
	start := ascii.Skip(text, 0, func(c byte) bool { return isBlank(c) || c == '-' })
	i := start
	for ; i < len(text) && text[i] != '\n'; i++ {
		switch c := text[i]; {
		case c == '\\' && !isQuote(ascii.At(text, i+1)):
			if i++; ascii.At(text, i) != '\n' {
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
	if quote != 0 { // the "<<" was inside a string, and the first quote closed it
		return text[start:ascii.Skip(text, start, func(c byte) bool { return !isQuote(c) })], min(i, len(text))
	}
	return string(out), min(i, len(text))
}
