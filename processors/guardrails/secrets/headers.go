package secrets

import (
	"strings"

	"example.com/sluice/processors/guardrails/ascii"
)

// headerValue reads to the end of a line or of a string.
func (s *scanner) headerValue(i int) value {
	if quoteAt(s.text[i:]) != "" {
		return s.value(i)
	}
	return s.long(s.slice(i, ascii.Skip(s.text, i, func(c byte) bool { return c >= ' ' && c != '\\' && !isQuote(c) })))
}

// authorization reads "Scheme credentials", or credentials alone.
func (s *scanner) authorization(i int) {
	i += len(quoteAt(s.text[i:]))
	end := ascii.Skip(s.text, i, isWord)
	if ascii.At(s.text, end) == ' ' && listed(s.text[i:end], "basic bearer token bot digest negotiate ntlm apikey key oauth ssws splunk") {
		// Outside quotes this may be a sentence, or a decoy before an argument.
		if v := s.value(ascii.Skip(s.text, end, isBlank)); s.quote != 0 || !all(v.text, isLower) {
			s.propose(v, kindAuth)
		}
	} else if v := s.value(i); looksLikePassword(v.text) {
		s.propose(v, kindAuth)
	}
}

// cookies proposes the values in "name=value; name=value".
func (s *scanner) cookies(v value) {
	if !startsPair(v.text) && looksRandom(v.text) && !has(v.text, isBlank) {
		s.propose(v, kindCookie)
	}
	for startsPair(v.text) {
		name, _, _ := strings.Cut(v.text, "=")
		v = v.from(len(name) + 1)
		cookie := v.upTo(bareEnd(v.text, 0))
		if !listed(name, "path domain expires max-age samesite") {
			s.propose(cookie, kindCookie)
		}
		if v = v.from(len(cookie.text)); ascii.At(v.text, 0) != ';' {
			return
		}
		v = v.from(ascii.Skip(v.text, 1, isBlank))
	}
}
