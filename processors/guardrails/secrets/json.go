package secrets

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/sluice/processors/guardrails/ascii"
)

// maxJSONDepth limits how often a string that holds JSON is opened in turn.
const maxJSONDepth = 4

func isJSON(text string) bool {
	return oneOf(ascii.At(text, ascii.Skip(text, 0, func(c byte) bool { return c <= ' ' })), "{[") && json.Valid([]byte(text))
}

// findInJSON decodes each string of a valid document and searches it as a text
// of its own, in the light of the key or the list item before it.
func findInJSON(text string, depth int) []Span {
	var (
		spans    []Span
		key      string // of the value that comes next
		previous string // the last string that was not a key
		program  client // named earlier in the same list
	)
	for i := 0; i < len(text); i++ {
		if text[i] != '"' {
			if oneOf(text[i], "]}") {
				previous, program = "", client{}
			}
			if oneOf(text[i], ",{") {
				key = ""
			}
			continue
		}
		start := i + 1
		i = closingQuote(text, start, `"`)
		decoded, positions := unescape(text[start:i])
		isKey := ascii.At(text, ascii.Skip(text, i+1, func(c byte) bool { return c <= ' ' })) == ':'

		s := scanner{text: decoded}
		switch {
		case isKey:
		case key == "value": // {"name": "DB_PASSWORD", "value": …}
			s.jsonField(kindOfName(previous))
		case key != "":
			s.jsonField(kindOfName(key))
		default:
			s.client = program
			s.jsonArgument(previous)
		}
		found := s.wholeValues()
		if depth < maxJSONDepth && isJSON(decoded) {
			found = append(found, findInJSON(decoded, depth+1)...)
		} else {
			s.scan()
			found = append(found, narrow(decoded, s.found, true)...)
		}
		for _, span := range merge(found) {
			if positions != nil {
				span.Start, span.End = positions[span.Start], positions[span.End]
			}
			spans = append(spans, Span{start + span.Start, start + span.End, span.Kind})
		}

		if isKey {
			key = decoded
		} else if previous = decoded; !has(decoded, isBlank) {
			program = s.client
		}
	}
	return spans
}

// FindInField is Find for text that goes on masked, and so has no attack to keep in view: each secret is found
// whole. Name is that of the JSON field which holds the text, and may say that all of it is a secret.
func FindInField(name, text string) []Span {
	s := scanner{text: text}
	s.jsonField(kindOfName(name))
	named := len(s.found)
	if s.scan(); s.suspicious && isJSON(text) {
		s.found = append(s.found[:named], findInJSON(text, 1)...)
	}
	return merge(s.found)
}

// jsonField reads the whole text as the value of a field of that kind.
func (s *scanner) jsonField(kind string) {
	v := value{end: len(s.text), text: s.text, quote: `'`}
	switch kind {
	case "":
	case kindAuth:
		s.quote = '"'
		s.authorization(0)
		s.quote = 0
	case kindCookie:
		s.cookies(v)
	default:
		s.field(kind, v)
	}
}

// jsonArgument reads the whole text as the list item after flag.
func (s *scanner) jsonArgument(flag string) {
	v := value{end: len(s.text), text: s.text, quote: `'`}
	switch c := s.client; {
	case ascii.At(flag, 0) != '-' || ascii.At(s.text, 0) == '-':
	case len(flag) == 2 && oneOf(flag[1], c.password) && !c.attached:
		s.password(v)
	case len(flag) == 2 && oneOf(flag[1], c.login), flag == "--user" && c.login != "":
		s.login(v)
	case kindOfFlag(flag) != "":
		s.flagValue(flag, kindOfFlag(flag), v)
	}
}

// wholeValues takes the spans proposed so far. They are data, not commands, so
// only a substitution stays: a shell would run that inside the string's quotes.
func (s *scanner) wholeValues() (spans []Span) {
	for _, span := range s.found {
		if i := substitutionStart(s.text[span.Start:span.End]); i >= 0 {
			span.End = span.Start + i
		}
		if span.End > span.Start {
			spans = append(spans, span)
		}
	}
	s.found = nil
	return spans
}

// unescape decodes the inside of a valid JSON string. positions gives, for each
// decoded byte and for the end, the place in raw; it is nil if they are the same.
func unescape(raw string) (decoded string, positions []int) {
	if !strings.Contains(raw, `\`) {
		return raw, nil
	}
	out := make([]byte, 0, len(raw))
	for i := 0; i < len(raw); {
		from := i
		switch {
		case raw[i] != '\\':
			out, i = append(out, raw[i]), i+1
		case raw[i+1] == 'u':
			code, _ := strconv.ParseUint(raw[i+2:i+6], 16, 16) // the document is valid
			out, i = utf8.AppendRune(out, rune(code)), i+6
		default:
			out, i = append(out, "\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, raw[i+1])]), i+2
		}
		for len(positions) < len(out) {
			positions = append(positions, from)
		}
	}
	return string(out), append(positions, len(raw))
}
