package secrets

import (
	"maps"
	"slices"
	"strings"

	"example.com/sluice/processors/guardrails/ascii"
)

// longValue bounds how much text is read twice. A value longer than this is
// taken for a secret as it is, and no name inside it is looked at.
const longValue = 512

// scanner walks a text once, word by word, and proposes spans. It knows shell
// syntax only roughly, as it must also work inside quotes and on prose; what is
// safe to replace is decided later.
type scanner struct {
	text       string
	found      []Span
	suspicious bool // something may be a secret once JSON escapes are decoded
	readTo     int  // the end of the last long value

	quote       byte   // the quote that seems to be open
	client      client // the program whose flags are being read
	clientQuote byte
	echo, piped int  // where the arguments of an echo start: in this command, and in the one piped into it
	sql         bool // a statement about users has been seen
}

func (s *scanner) scan() {
	text := s.text
	for i := 0; i < len(text); {
		c := text[i]
		if !isWord(c) {
			if i++; c != ' ' {
				i = s.punctuation(c, i)
			}
			continue
		}
		start := i
		for i++; i < len(text) && isWord(text[i]); {
			i++
		}
		next := ascii.At(text, i)
		if (mayMatter(text[start:i]) || next == '=') && start >= s.readTo {
			s.word(start, i)
		}
		if i-start >= shortestToken || next == '.' {
			i = max(i, s.token(start, i))
		} else if next == ' ' {
			i++
		}
	}
}

// keywords are the words that keyword and program look for, beside clients' names.
const keywords = "echo printf bearer identified user role login auth set"

// sketch tells most words apart, in any case, without reading all of them.
func sketch(word string) uint {
	return (uint(word[0]|0x20)*961 + uint(word[len(word)-1]|0x20)*31 + uint(len(word))*2053) % uint(len(known))
}

// known marks the sketches of keywords and of clients' names, and endings the last three letters of whatever kindOfName knows.
var known, endings [1 << 13]bool

func init() {
	for _, word := range append(strings.Fields(keywords), slices.Collect(maps.Keys(clientsByName))...) {
		known[sketch(word)] = true
	}
	for word := range strings.FieldsSeq(nameEndings) {
		endings[ending(word)] = true
	}
}

func ending(word string) uint {
	n := len(word)
	return (uint(word[max(0, n-3)]&31)<<8 ^ uint(word[max(0, n-2)]&31)<<4 ^ uint(word[n-1]&31)) % uint(len(endings))
}

// mayMatter is false for most words of prose. It does not hold for a word before "=", whose ending can be anything.
func mayMatter(word string) bool {
	n := len(word)
	return word[0] == '-' || known[sketch(word)] || endings[ending(word)] || n > 2 && word[n-2]|0x20 == 'p' && word[n-1]|0x20 == 'w'
}

// punctuation handles c, the byte before next, and returns where to go on.
func (s *scanner) punctuation(c byte, next int) int {
	following := ascii.At(s.text, next)
	switch c {
	case '\\':
		s.suspicious = s.suspicious || following == 'u' || following == '/'
		if !isWord(following) || oneOf(following, "nrt") {
			return next + 1
		}
	case '%': // a token may follow an escape in a URL
		if ascii.IsDigit(following) && isHex(ascii.At(s.text, next+1)) {
			return next + 2
		}
	case '"', '\'':
		switch s.quote {
		case 0:
			s.quote = c
		case c:
			s.quote = 0
		}
	case ':':
		if following == '/' && ascii.At(s.text, next+1) == '/' && next >= s.readTo {
			s.url(next + 2)
		}
	case '<':
		if s.client.readsSecret && strings.HasPrefix(s.text[next:], "<<") {
			s.stdin(next + 2)
		}
	case ';', '&', '|', '\n':
		if s.quote == s.clientQuote || s.clientQuote != 0 && s.quote == 0 {
			s.client, s.piped = client{}, 0
			if c == '|' && following != '|' {
				s.piped = s.echo
			}
			s.echo = 0
		}
	}
	return next
}

func (s *scanner) word(start, end int) {
	word := s.text[start:end]
	if word[0] == '-' {
		s.flag(start, end)
		return
	}
	kind := kindOfName(word)
	if kind == "" && ascii.At(s.text, end) == '=' {
		kind = kindOfVariant(word)
	}
	if kind != "" {
		s.suspicious = true
		s.named(start, end, kind)
	}
	if next := ascii.At(s.text, end); next <= ' ' || next == '\\' || isQuote(next) {
		s.keyword(start, end)
	}
}

func (s *scanner) keyword(start, end int) {
	switch word := s.text[start:end]; word {
	case "echo", "printf":
		s.echo, s.clientQuote = end, s.quote
	case "Bearer", "bearer":
		s.suspicious = true
		if v := s.value(ascii.Skip(s.text, end, isBlank)); v.start > end && len(v.text) >= 8 && has(v.text, ascii.IsDigit) {
			s.propose(v, "bearer")
		}
	case "IDENTIFIED", "identified":
		s.suspicious = true
		s.identifiedBy(end)
	case "USER", "user", "ROLE", "role":
		s.sql = s.sql || ascii.At(s.text, end) == ' ' && listed(wordBefore(s.text, start), "create alter")
	default:
		s.program(start, end)
	}
}

// identifiedBy reads SQL's IDENTIFIED [WITH plugin] BY password.
func (s *scanner) identifiedBy(i int) {
	for range 3 {
		start := ascii.Skip(s.text, i, isBlank)
		if i = ascii.Skip(s.text, start, isWord); strings.EqualFold(s.text[start:i], "by") {
			// Oracle needs no quotes, but "identified by" is also English.
			if v := s.value(ascii.Skip(s.text, i, isBlank)); v.quote != "" || s.sql {
				s.propose(v, kindPassword)
			}
			return
		}
	}
}

// url reads what follows "://".
func (s *scanner) url(start int) {
	rest := s.text[start:min(start+longValue, len(s.text))]
	rest = rest[:ascii.Skip(rest, 0, func(c byte) bool { return c > ' ' && !isQuote(c) })]
	for _, hook := range [...]string{"hooks.slack.com/services/", "discord.com/api/webhooks/"} {
		if strings.HasPrefix(rest, hook) {
			path := rest[:ascii.Skip(rest, len(hook), func(c byte) bool { return isWord(c) || c == '/' })]
			if last := strings.LastIndexByte(path, '/') + 1; len(path)-last >= 20 {
				s.propose(s.slice(start+last, start+len(path)), "webhook")
			}
		}
	}

	host := ascii.Skip(rest, 0, func(c byte) bool { return !oneOf(c, "/?#") })
	colon, end := strings.IndexByte(rest[:host], ':'), strings.LastIndexByte(rest[:host], '@')
	if end < 0 && colon >= 0 && !all(rest[colon+1:host], ascii.IsDigit) && !oneOf(rest[0], "[$") && !oneOf(ascii.At(rest, colon+1), "${") {
		end = strings.IndexByte(rest, '@') // not a port, so a password that should have been escaped
	}
	if end < 0 {
		return
	}
	s.suspicious = true
	user := rest[:end]
	if colon >= 0 && colon < end {
		user = rest[:colon]
		password := s.slice(start+colon+1, start+end)
		password.quote = s.openQuote()
		s.propose(password, kindPassword)
	}
	if looksRandom(user) && all(user, isWord) {
		s.propose(s.slice(start, start+len(user)), kindToken)
	}
}

func (s *scanner) openQuote() string {
	switch s.quote {
	case '\'':
		return `'`
	case '"':
		return `"`
	}
	return ""
}

// wordBefore returns the word that one space separates from position i.
func wordBefore(text string, i int) string {
	if ascii.At(text, i-1) != ' ' {
		return ""
	}
	start := i - 1
	for isWord(ascii.At(text, start-1)) {
		start--
	}
	return text[start : i-1]
}
