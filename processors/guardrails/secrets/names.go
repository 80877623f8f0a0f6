package secrets

import "strings"

// kindOfName says what a variable, field, header or long flag holds, going by
// how its name ends. It returns "" for most words.
func kindOfName(name string) string {
	if len(name) < 2 {
		return ""
	}
	switch name[len(name)-1] | 0x20 {
	case 'd':
		if endsIn(name, "password") || endsIn(name, "passwd") || lastWordIs(name, "pwd") && name != "PWD" && name != "pwd" {
			return kindPassword
		}
	case 's':
		if lastWordIs(name, "pass") || endsIn(name, "pass") && listed(name, "sshpass requirepass storepass keypass dbpass") {
			return kindPassword
		}
		if endsIn(name, "credentials") {
			return kindKey
		}
	case 'e':
		switch {
		case endsIn(name, "passphrase"):
			return kindPassword
		case lastWordIs(name, "cookie"):
			return kindCookie
		case endsIn(name, "signature") || endsIn(name, "key_base"):
			return kindKey
		}
	case 'w':
		if len(name) > 2 && lastWordIs(name, "pw") {
			return kindPassword
		}
	case 't':
		if endsIn(name, "secret") {
			return kindSecret
		}
		if len(name) > 3 && lastWordIs(name, "pat") {
			return kindKey
		}
	case 'n':
		if endsIn(name, "token") {
			return kindToken
		}
		if endsIn(name, "authorization") {
			return kindAuth
		}
	case 'y':
		return kindOfKey(name)
	case 'h', 'g', 'l':
		if name == "REDISCLI_AUTH" {
			return kindPassword
		}
		if lastWordIs(name, "auth") || name == "sig" || endsIn(name, "credential") {
			return kindKey
		}
	}
	return ""
}

func kindOfKey(name string) string {
	if !endsIn(name, "key") {
		return ""
	}
	stem := strings.TrimRight(name[:len(name)-len("key")], "_-")
	for _, word := range [...]string{"api", "secret", "access", "private", "auth", "account", "master", "signing", "encryption", "license", "subscription"} {
		if endsIn(stem, word) {
			return kindSecret
		}
	}
	if lastWordIs(name, "key") && !endsIn(stem, "public") && !endsIn(stem, "pub") && !endsIn(stem, "idempotency") {
		return kindKey
	}
	return ""
}

// endsIn ignores case. The suffix is in lower case.
func endsIn(name, suffix string) bool {
	offset := len(name) - len(suffix)
	if offset < 0 {
		return false
	}
	for i := len(suffix) - 1; i >= 0; i-- {
		if name[offset+i]|0x20 != suffix[i]|0x20 {
			return false
		}
	}
	return true
}

// lastWordIs matches DB_PASS and dbPass, but not bypass.
func lastWordIs(name, word string) bool {
	i := len(name) - len(word)
	return endsIn(name, word) && (!isLetter(at(name, i-1)) || isLower(name[i-1]) && isUpper(name[i]))
}

// named reads what follows a secret's name at text[start:end].
func (s *scanner) named(start, end int, kind string) {
	text, name := s.text, s.text[start:end]
	if at(text, start-1) == '{' && at(text, start-2) == '$' { // only the default of ${NAME:-default} is a literal
		if at(text, end) == ':' && oneOf(at(text, end+1), "-=") {
			s.assigned(name, kind, s.value(end+2))
		}
		return
	}
	i, closing := end, quoteAt(text[end:])
	if i += len(closing); closing != "" && at(text, i) == ']' {
		i++
	}
	gap := i
	i = skip(text, i, isBlank)
	separator := text[i:skip(text, i, func(c byte) bool { return c == ':' || c == '=' || c == '>' })]
	after := i + len(separator)
	next := skip(text, after, isBlank)
	tight := i == gap && next == after

	switch {
	case separator == "" || strings.HasPrefix(separator, ">"):
		s.mentioned(start, end, kind)
	case !listed(separator, "= : := =>"):
	case kind == kindAuth:
		s.authorization(next)
	case kind == kindCookie:
		s.cookies(s.headerValue(next))
	case separator == "=" && i == gap && next > after: // an empty value, and then a command
	case closing != "" || at(text, start-1) == '$':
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
	if v.quote == "" && has(name, isLower) && s.isCode(v) {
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
		return len(text) > 2 || !all(text, isDigit)
	default:
		return len(text) >= 6 && !has(text, isBlank)
	}
}

// described judges a value after "name: " or "name = ", where a bare word is
// more often prose, a type or a variable.
func (s *scanner) described(start int, name, kind string, v value) {
	if v.quote == "" {
		ownLine := startsLine(s.text, start) && oneOf(at(s.text, skip(s.text, v.end, isBlank)), "\r\n#\"'\\")
		if s.isCode(v) || !ownLine && !looksLikePassword(v.text) || isTypeName(v.text) || strings.EqualFold(name, "pass") && !looksLikePassword(v.text) {
			return
		}
	}
	s.field(kind, v)
}

// mentioned judges what follows a name with no separator.
func (s *scanner) mentioned(start, end int, kind string) {
	text, name := s.text, s.text[start:end]
	i := skip(text, end, isBlank)
	if rest := strings.TrimLeft(text[end:min(end+80, len(text))], " \r\n"); strings.HasPrefix(rest, "value: ") && wordBefore(text, start) == "" {
		i = strings.Index(text[end:], "value: ") + end + len("value: ") // Kubernetes: name: DB_PASSWORD, then value: …
		s.field(kind, s.value(i))
		return
	}
	isCall := at(text, end) == '(' && name == "PASSWORD"
	if isCall {
		i++
	}
	if i == end {
		return
	}
	stated := hasPrefixFold(text[i:], "is ") || hasPrefixFold(text[i:], "is: ")
	if stated {
		i = skip(text, i+len("is "), isBlank)
	}
	v := s.value(i)
	isPassword := strings.EqualFold(name, "password")
	switch {
	case isPassword && v.quote != "" && (s.sql || name == "PASSWORD" || stated),
		isPassword && s.client.name == "mysql" && v.quote != "",
		kind == kindPassword && looksLikePassword(v.text) && (stated || isPassword && wordBefore(text, start) != "grep" || name == "requirepass"),
		wordBefore(text, start) == "set" && kind != kindKey && looksLikePassword(v.text),
		kind != kindKey && fitsKind(kindKey, v.text):
		s.propose(v, kind)
	}
}

// wholeString widens the value in 'NAME=a&b' to the closing quote.
func (s *scanner) wholeString(nameStart int, v value) value {
	quote := s.openQuote()
	if v.quote != "" || quote == "" || at(s.text, nameStart-1) != quote[0] {
		return v
	}
	end := v.end
	for c := at(s.text, end); oneOf(c, operators) && !startsPair(s.text[end+1:]) && end-v.start < longValue; c = at(s.text, end) {
		end = bareEnd(s.text, end+1)
	}
	if at(s.text, end) == quote[0] {
		v = s.long(s.slice(v.start, end))
		v.quote = quote
	}
	return v
}

// isCode recognises a call, an index or a variable in a program's source.
func (s *scanner) isCode(v value) bool {
	next := at(s.text, v.end)
	head := v.text[:skip(v.text, 0, func(c byte) bool { return isName(c) || c == '.' || c == ':' })]
	switch {
	case has(head, isDigit):
		return false
	case head != v.text:
		return at(v.text, len(head)) == '[' || next == '(' || strings.Contains(head, "::")
	default:
		return oneOf(next, "(<,)") || strings.ContainsAny(head, ".:") || strings.Contains(head, "_") && kindOfName(head) != ""
	}
}

func isTypeName(text string) bool {
	return len(text) > 1 && isUpper(text[0]) && all(text, isLetter) && (kindOfName(text) != "" || endsIn(text, "str") || endsIn(text, "string"))
}

// looksLikePassword tells a password from a word of a sentence or a command.
func looksLikePassword(text string) bool {
	return len(text) >= 6 && has(text, isLetter) && !has(text, isBlank) &&
		(has(text, isDigit) || strings.ContainsAny(strings.TrimRight(text, "!"), "!@#%^") || len(text) >= 20 && all(text, isLetter) && has(text[1:], isUpper))
}

// startsLine reports whether only a key's path, indentation or a list's dash is
// between position i and the start of a line or a string.
func startsLine(text string, i int) bool {
	limit := i - longValue
	for i > limit && isDotted(at(text, i-1)) {
		i--
	}
	for i > limit && oneOf(at(text, i-1), " \t-") {
		i--
	}
	c := at(text, i-1)
	return c == '\n' && at(text, i-2) != '\\' || isQuote(c) && !isBlank(at(text, i)) || c == 'n' && at(text, i-2) == '\\'
}

// headerValue reads to the end of a line or of a string.
func (s *scanner) headerValue(i int) value {
	if quoteAt(s.text[i:]) != "" {
		return s.value(i)
	}
	return s.long(s.slice(i, skip(s.text, i, func(c byte) bool { return c >= ' ' && c != '\\' && !isQuote(c) })))
}

// authorization reads "Scheme credentials", or credentials alone.
func (s *scanner) authorization(i int) {
	i += len(quoteAt(s.text[i:]))
	end := skip(s.text, i, isWord)
	if at(s.text, end) == ' ' && listed(s.text[i:end], "basic bearer token bot digest negotiate ntlm apikey key oauth ssws splunk") {
		// Outside quotes this may be a sentence, or a decoy before an argument.
		if v := s.value(skip(s.text, end, isBlank)); s.quote != 0 || !all(v.text, isLower) {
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
		if v = v.from(len(cookie.text)); at(v.text, 0) != ';' {
			return
		}
		v = v.from(skip(v.text, 1, isBlank))
	}
}
