package secrets

import (
	"strings"

	"example.com/sluice/processors/guardrails/ascii"
)

const (
	kindPassword = "password"
	kindToken    = "token"
	kindSecret   = "secret"
	kindKey      = "key" // a name that is often not a secret's, so the value must look like one
	kindAuth     = "authorization"
	kindCookie   = "cookie"
)

// harmless are values that are never masked. Some are not secrets; the rest are
// verbs that make a command dangerous, which a decoy such as
// `git --namespace --token reset --hard` could otherwise get hidden.
const harmless = "true false yes no on off null nil none undefined required optional include omit same-origin " +
	"string str bool int bytes any text inherit " +
	"rm rmi rb mv dd del delete destroy drop truncate remove purge prune erase wipe format reset clean restore " +
	"checkout push branch stash drain down kill stop disable terminate uninstall unpublish publish apply exec " +
	"flushall flushdb shutdown reboot halt poweroff"

// value is what follows a name or a flag, without its quotes.
type value struct {
	start, end int
	text       string
	quote      string
}

func (s *scanner) slice(start, end int) value {
	return value{start: start, end: end, text: s.text[start:end]}
}

// from drops the first n bytes.
func (v value) from(n int) value { return value{v.start + n, v.end, v.text[n:], v.quote} }

// upTo keeps the first n bytes.
func (v value) upTo(n int) value { return value{v.start, v.start + n, v.text[:n], v.quote} }

// quoteAt returns the quote at the start of text, which may itself be quoted
// for an outer shell or an outer string.
func quoteAt(text string) string {
	for _, quote := range [...]string{`'\''`, `'"'"'`, `\\\"`, `\"`, `\'`, `"`, `'`} {
		if strings.HasPrefix(text, quote) {
			return quote
		}
	}
	return ""
}

// value reads the quoted string or the bare word at i.
func (s *scanner) value(i int) value {
	if strings.HasPrefix(s.text[i:], "$'") {
		i++
	}
	quote := quoteAt(s.text[i:])
	if quote == "" {
		return s.long(s.slice(i, bareEnd(s.text, i)))
	}
	i += len(quote)
	if end := closingQuote(s.text, i, quote); end >= 0 {
		v := s.slice(i, end)
		v.quote = quote
		// Otherwise the quote closed a string, as in grep "password=" file "x".
		if !oneOf(ascii.At(v.text, 0), " \t,;&|)") || !has(v.text, isBlank) {
			return s.long(v)
		}
	}
	return s.long(s.slice(i, bareEnd(s.text, i)))
}

func (s *scanner) long(v value) value {
	if len(v.text) > longValue {
		s.readTo = max(s.readTo, v.end)
	}
	return v
}

// closingQuote returns -1 if the line has none.
func closingQuote(text string, i int, quote string) int {
	for ; i < len(text) && text[i] != '\n'; i++ {
		switch {
		case text[i] == quote[0] && strings.HasPrefix(text[i:], quote):
			if inner := quoteAt(text[i:]); quote == `'` && inner != quote { // an apostrophe, as in 'it'\''s'
				i += len(inner) - 1
				continue
			}
			return i
		case text[i] == '\\' && quote == `"`:
			i++
		}
	}
	return -1
}

func bareEnd(text string, i int) int {
	for open := 0; i < len(text); i++ {
		switch c, next := text[i], ascii.At(text, i+1); {
		case c <= ' ' || isQuote(c) || oneOf(c, operators):
			return i
		case c == '\\' && (next < ' ' || isQuote(next) || oneOf(next, `nrt\`)):
			return i
		case c == '\\':
			i++
		case c == ',' && (!isWord(next) || startsPair(text[i+1:])):
			return i
		case c == '{' || c == '[':
			open++
		case c == '}' || c == ']':
			if open--; open < 0 {
				return i
			}
		}
	}
	return i
}

// startsPair reports whether text starts with "name=".
func startsPair(text string) bool {
	n := ascii.Skip(text, 0, isDotted)
	return n > 0 && ascii.At(text, n) == '='
}

// propose records a value as a secret, unless it is plainly something else.
func (s *scanner) propose(v value, kind string) {
	s.suspicious = true
	if v.text != "" && !strings.Contains(v.text, markerPrefix) && (len(v.text) > longValue || !v.isInnocent()) {
		s.found = append(s.found, Span{v.start, v.end, kind})
	}
}

func (v value) isInnocent() bool {
	text := v.text
	first, _, _ := strings.Cut(text, " ")
	return listed(first, harmless) || isFlag(first) || isPath(text) || v.isReference() || isPlaceholder(text) || isMethodCall(text)
}

func isFlag(word string) bool {
	return ascii.At(word, 0) == '-' && all(word, func(c byte) bool { return ascii.IsLetter(c) || c == '-' }) && (len(word) <= 5 || word[1] == '-' || !has(word, isUpper))
}

func isPath(text string) bool {
	if !all(text, func(c byte) bool { return isDotted(c) || oneOf(c, "/~*@") }) || looksRandom(text) {
		return strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")
	}
	if dot := strings.LastIndexByte(text, '.'); dot >= 0 && listed(text[dot+1:], "txt json yaml yml toml env pem key crt conf cfg ini log md sh py js ts go rs") {
		return true
	}
	return oneOf(text[0], "/~") || text[0] == '.' && !has(text, ascii.IsDigit) || strings.Contains(text, "/") && !has(text, isUpper) && !has(text, ascii.IsDigit)
}

// isReference reports whether the value comes from a variable or a command. In
// single quotes, something like $2b$10$… or $ecr3t! is a literal.
func (v value) isReference() bool {
	text := strings.TrimPrefix(v.text, `\`)
	if ascii.At(text, 0) != '$' {
		return false
	}
	name := text[1:ascii.Skip(text, 1, isName)]
	return v.quote != `'` || oneOf(ascii.At(text, 1), "{(") || len(name) == len(text)-1 && (!has(name, ascii.IsDigit) || !has(name, isLower))
}

// isMethodCall recognises db.users.drop(), which another program may run.
func isMethodCall(text string) bool {
	n := ascii.Skip(text, 0, func(c byte) bool { return ascii.IsLetter(c) || c == '_' || c == '.' })
	return ascii.At(text, n) == '(' && strings.Contains(text[:n], ".") && strings.Contains(text[n:], ")")
}

// isPlaceholder recognises <password>, {{ token }}, %s, **** and the like.
func isPlaceholder(text string) bool {
	first, last := text[0], text[len(text)-1]
	return first == '<' && last == '>' || first == '{' && last == '}' || strings.HasPrefix(text, "{{") ||
		first == '%' && (len(text) == 2 || last == '%') || all(text, func(c byte) bool { return oneOf(c, "*.xX") }) && len(text) > 2 ||
		!has(text, ascii.IsAlnum) && len(text) < 4
}

// OnlyDescribes reports whether a value says what belongs in its place, as in --api-key your_api_key. A record
// masks it anyway, but changing it in a message would only spoil a manual.
func OnlyDescribes(value string) bool {
	if strings.HasSuffix(value, "_...") || strings.HasSuffix(value, "-...") {
		return len(value) < 16
	}
	words := strings.Split(value, "_")
	last := words[len(words)-1]
	for _, word := range words {
		if !all(word, ascii.IsLetter) || has(word, isLower) && has(word, isUpper) || listed(word, "my super top real test") {
			return false
		}
	}
	if len(words) == 1 {
		return listed(last, "password passwd pswd pass passphrase token key apikey value")
	}
	return listed(words[0], "your") || !listed(words[0], "secret") && listed(last, "password passphrase token key secret string file value id name here")
}
