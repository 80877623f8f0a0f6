package secrets

import (
	"strings"

	"example.com/sluice/processors/guardrails/ascii"
)

// named reads what follows a secret's name at text[start:end].
func (s *scanner) named(start, end int, kind string) {
	text, name := s.text, s.text[start:end]
	if ascii.At(text, start-1) == '{' && ascii.At(text, start-2) == '$' { // only the default of ${NAME:-default} is a literal
		if ascii.At(text, end) == ':' && oneOf(ascii.At(text, end+1), "-=") {
			s.assigned(name, kind, s.value(end+2))
		}
		return
	}
	i, closing := end, quoteAt(text[end:])
	if i += len(closing); closing != "" && ascii.At(text, i) == ']' {
		i++
	}
	gap := i
	i = ascii.Skip(text, i, isBlank)
	separator := text[i:ascii.Skip(text, i, func(c byte) bool { return c == ':' || c == '=' || c == '>' })]
	after := i + len(separator)
	next := ascii.Skip(text, after, isBlank)
	tight := i == gap && next == after

	switch {
	case separator == ">" && tight && ascii.At(text, start-1) == '<': // XML
		if v := s.slice(next, bareEnd(text, next)); strings.HasPrefix(text[v.end:], "</") {
			s.field(kind, v)
		}
	case separator == "" || strings.HasPrefix(separator, ">"):
		s.mentioned(start, end, kind)
	case !listed(separator, "= : := =>"):
	case kind == kindAuth:
		s.authorization(next)
	case kind == kindCookie:
		s.cookies(s.headerValue(next))
	case separator == "=" && i == gap && next > after: // an empty value, and then a command
	case closing != "" || ascii.At(text, start-1) == '$':
		if v := s.value(next); v.quote != "" || tight && separator == "=" && closing != "" {
			s.field(kind, v)
		}
	case separator == "=" && tight:
		s.assigned(name, kind, s.wholeString(start, s.value(next)))
	case tight && name == "pass": // openssl's pass:secret
		s.propose(s.value(next), kind)
	default:
		s.described(start, name, kind, s.value(next))
	}
}

// assigned judges the value in NAME=value.
func (s *scanner) assigned(name, kind string, v value) {
	if v.quote == "" && has(name, isLower) && s.isCode(v) && (ascii.At(s.text, v.end) > ' ' || strings.Contains(v.text, "[") || strings.HasSuffix(v.text, "."+name)) {
		return
	}
	if kind == kindKey && !has(name, isLower) && len(v.text) >= 32 && all(v.text, isHex) {
		kind = kindSecret // under other names it would be a hash
	}
	if has(name, isLower) || kind == kindKey {
		s.field(kind, v)
	} else {
		s.propose(v, kind)
	}
}

// field judges a value whose name is only good evidence, not proof.
func (s *scanner) field(kind string, v value) {
	if fitsKind(kind, v.text) {
		s.propose(v, kind)
	}
}

func fitsKind(kind, text string) bool {
	switch kind {
	case kindKey:
		return looksRandom(text) && !has(text, isBlank) && !all(text, func(c byte) bool { return isHex(c) || c == '-' })
	case kindPassword:
		return len(text) > 2 || !all(text, ascii.IsDigit)
	default:
		return len(text) >= 6 && !has(text, isBlank)
	}
}

// described judges a value after "name: " or "name = ", where a bare word is
// more often prose, a type or a variable.
func (s *scanner) described(start int, name, kind string, v value) {
	if v.quote == "" {
		ownLine := startsLine(s.text, start) && oneOf(ascii.At(s.text, ascii.Skip(s.text, v.end, isBlank)), "\r\n#\"'\\")
		if s.isCode(v) || !ownLine && !looksLikePassword(v.text) || isTypeName(v.text) || strings.EqualFold(name, "pass") && !looksLikePassword(v.text) {
			return
		}
	}
	s.field(kind, v)
}

// mentioned judges what follows a name with no separator.
func (s *scanner) mentioned(start, end int, kind string) {
	text, name := s.text, s.text[start:end]
	i := ascii.Skip(text, end, isBlank)
	if rest := strings.TrimLeft(text[end:min(end+80, len(text))], " \r\n"); strings.HasPrefix(rest, "value: ") && wordBefore(text, start) == "" {
		i = strings.Index(text[end:], "value: ") + end + len("value: ") // Kubernetes: name: DB_PASSWORD, then value: …
		s.field(kind, s.value(i))
		return
	}
	isCall := ascii.At(text, end) == '(' && name == "PASSWORD"
	if isCall {
		i++
	}
	if i == end {
		return
	}
	stated := hasPrefixFold(text[i:], "is ") || hasPrefixFold(text[i:], "is: ")
	if stated {
		i = ascii.Skip(text, i+len("is "), isBlank)
	}
	v := s.value(i)
	isPassword := strings.EqualFold(name, "password")
	switch {
	case isPassword && v.quote != "" && (s.sql || name == "PASSWORD" || stated),
		isPassword && s.client.name == "mysql" && v.quote != "",
		kind == kindPassword && looksLikePassword(v.text) && (stated || isPassword && wordBefore(text, start) != "grep" || name == "requirepass"),
		listed(wordBefore(text, start), "set env setenv") && kind != kindKey && looksLikePassword(v.text),
		kind != kindKey && fitsKind(kindKey, v.text):
		s.propose(v, kind)
	}
}

// wholeString widens the value in 'NAME=a&b' to the closing quote.
func (s *scanner) wholeString(nameStart int, v value) value {
	quote := s.openQuote()
	if v.quote != "" || quote == "" || ascii.At(s.text, nameStart-1) != quote[0] {
		return v
	}
	end := v.end
	for c := ascii.At(s.text, end); oneOf(c, operators) && !startsPair(s.text[end+1:]) && end-v.start < longValue; c = ascii.At(s.text, end) {
		end = bareEnd(s.text, end+1)
	}
	if ascii.At(s.text, end) == quote[0] {
		v = s.long(s.slice(v.start, end))
		v.quote = quote
	}
	return v
}

// isCode recognises a call, an index or a variable in a program's source.
func (s *scanner) isCode(v value) bool {
	next := ascii.At(s.text, v.end)
	head := v.text[:ascii.Skip(v.text, 0, func(c byte) bool { return isName(c) || c == '.' || c == ':' })]
	switch {
	case has(head, ascii.IsDigit):
		return false
	case head != v.text:
		return ascii.At(v.text, len(head)) == '[' || next == '(' || strings.Contains(head, "::")
	default:
		return oneOf(next, "(<)") || next == ',' && ascii.At(s.text, v.end+1) <= ' ' || strings.ContainsAny(head, ".:") || strings.Contains(head, "_") && kindOfName(head) != ""
	}
}

func isTypeName(text string) bool {
	return len(text) > 1 && isUpper(text[0]) && all(text, ascii.IsLetter) && (kindOfName(text) != "" || endsIn(text, "str") || endsIn(text, "string"))
}

// looksLikePassword tells a password from a word of a sentence or a command.
func looksLikePassword(text string) bool {
	return len(text) >= 6 && has(text, ascii.IsLetter) && !has(text, isBlank) &&
		(has(text, ascii.IsDigit) || strings.ContainsAny(strings.TrimRight(text, "!"), "!@#%^") || len(text) >= 20 && all(text, ascii.IsLetter) && has(text[1:], isUpper))
}

// startsLine reports whether only a key's path, indentation or a list's dash is
// between position i and the start of a line or a string.
func startsLine(text string, i int) bool {
	limit := i - longValue
	for i > limit && isDotted(ascii.At(text, i-1)) {
		i--
	}
	for i > limit && oneOf(ascii.At(text, i-1), " \t-") {
		i--
	}
	c := ascii.At(text, i-1)
	return c == '\n' && ascii.At(text, i-2) != '\\' || isQuote(c) && !isBlank(ascii.At(text, i)) || c == 'n' && ascii.At(text, i-2) == '\\'
}
