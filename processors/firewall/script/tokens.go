package script

import (
	"strings"

	"example.com/sluice/processors/firewall/literal"
)

type tokenKind uint8

const (
	mark     tokenKind = iota // punctuation or the end of a line
	word                      // a name or a number
	text                      // a string
	template                  // a string with expressions in it
	command                   // shell code in backquotes
)

type token struct {
	kind tokenKind
	text string
}

func tokenize(language Language, code string) []token {
	var tokens []token
	for code != "" {
		var t token
		switch c := code[0]; {
		case c == ' ' || c == '\t' || c == '\r':
			code = code[1:]
			continue
		case c == '#' && language != JavaScript, strings.HasPrefix(code, "//") && language == JavaScript:
			code = code[index(code, "\n"):]
			continue
		case strings.HasPrefix(code, "/*") && (language == JavaScript || language == PHP):
			_, code, _ = strings.Cut(code[2:], "*/")
			continue
		case c == '\'' || c == '"' || c == '`':
			t, code = quoted(language, "", code)
		case c == '%' && language == Ruby && len(code) > 2 && strings.Contains("xwq", code[1:2]) && closer(code[2]) != "":
			t, code = bracketed(code[1:2], code[2:])
		case c == '<' && language == Perl && isPerlGlob(code):
			t.kind = text
			t.text, code, _ = strings.Cut(code[1:], ">")
		case isWordByte(c):
			end := 1
			for end < len(code) && isWordByte(code[end]) {
				end++
			}
			t, code = wordOrString(language, code[:end], code[end:])
		default:
			n := 1
			if len(code) > 1 && strings.Contains(" == => -> :: != <= >= += ", " "+code[:2]+" ") {
				n = 2
			}
			t, code = token{mark, code[:n]}, code[n:]
		}
		tokens = append(tokens, t)
	}
	return tokens
}

// isPerlGlob reports whether code starts like <*.txt>.
func isPerlGlob(code string) bool {
	inside, _, closed := strings.Cut(code[:min(len(code), 256)], ">")
	return closed && strings.Contains(inside, "*") && !strings.ContainsAny(inside, " ;(")
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c == '@' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80
}

// index is strings.Index with the end of s for "not found".
func index(s, sub string) int {
	if at := strings.Index(s, sub); at >= 0 {
		return at
	}
	return len(s)
}

// wordOrString returns a name, unless it is the prefix of a string, as in f"…" or qx(…).
func wordOrString(language Language, name, rest string) (token, string) {
	switch {
	case rest == "" || len(name) > 2:
	case language == Python && (rest[0] == '\'' || rest[0] == '"') && strings.Trim(name, "rbfuRBFU") == "":
		return quoted(language, strings.ToLower(name), rest)
	case language == Perl && name[0] == 'q' && closer(rest[0]) != "":
		return bracketed(name[1:], rest)
	}
	return token{word, name}, rest
}

func closer(open byte) string {
	if at := strings.IndexByte("([{/", open); at >= 0 {
		return ")]}/"[at : at+1]
	}
	return ""
}

func bracketed(prefix, code string) (token, string) {
	body, rest, _ := strings.Cut(code[1:], closer(code[0]))
	if prefix == "x" {
		return token{command, body}, rest
	}
	return token{text, body}, rest
}

func quoted(language Language, prefix, code string) (token, string) {
	quote := code[:1]
	if triple := strings.Repeat(quote, 3); language == Python && strings.HasPrefix(code, triple) {
		quote = triple
	}
	// An unclosed quote is more likely part of a regular expression, so it must not swallow the next lines.
	oneLine := len(quote) == 1 && quote != "`" && (language == Python || language == JavaScript)
	end := len(quote)
	for ; end < len(code) && !strings.HasPrefix(code[end:], quote) && (!oneLine || code[end] != '\n'); end++ {
		if code[end] == '\\' {
			end++
		}
	}
	end = min(end, len(code))
	body, rest := code[len(quote):end], strings.TrimPrefix(code[end:], quote)
	if !strings.Contains(prefix, "r") {
		body = literal.Unescape(body)
	}
	switch interpolates := language == Perl || language == Ruby || language == PHP; {
	case quote == "`" && interpolates:
		return token{command, body}, rest
	case quote == "`" || quote == `"` && interpolates || strings.Contains(prefix, "f"):
		return token{template, body}, rest
	}
	return token{text, body}, rest
}
