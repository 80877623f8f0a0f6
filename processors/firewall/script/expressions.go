package script

import (
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
)

// Limits on one program.
const (
	maxDepth     = 64
	maxBytes     = 4 << 20
	maxName      = 128
	maxLookahead = 32
)

// value is what is known of an expression.
type value struct {
	// text is the value as a string or a path; items are those of a list.
	text  string
	items []string
	// name is the chain of names that led here, such as "os.path.join".
	name string
	// key is set for a keyword argument.
	key string
}

var unknown = value{text: effect.Hole}

// all returns a list's items, or the value itself.
func (v value) all() []string {
	if len(v.items) > 0 {
		return v.items
	}
	return []string{v.text}
}

type reader struct {
	language     Language
	tokens       []token
	at           int
	vars         map[string]value
	actions      []Action
	depth, bytes int
	overrun      bool
	// subject is the value last seen, which a block's or a callback's parameter stands for.
	subject value
	// connected and looping are set once the program has opened a socket or an endless loop.
	connected, looping bool
}

func (r *reader) peek(ahead int) token {
	if r.at+ahead < len(r.tokens) {
		return r.tokens[r.at+ahead]
	}
	return token{mark, "\n"}
}

// accept consumes the next token if it is one of these names or marks.
func (r *reader) accept(texts ...string) bool {
	if t := r.peek(0); r.at < len(r.tokens) && t.kind <= word && slices.Contains(texts, t.text) {
		r.at++
		return true
	}
	return false
}

func (r *reader) spend(n int) bool {
	r.bytes += n
	r.overrun = r.overrun || r.bytes > maxBytes
	return !r.overrun
}

func (r *reader) act(verb Verb, args ...string) {
	for _, arg := range args {
		r.spend(len(arg) + 16)
	}
	r.actions = append(r.actions, Action{verb, args})
}

// statement consumes at least one token, and returns the value if they form an expression.
func (r *reader) statement() value {
	first, second := r.peek(0), r.peek(1)
	binds := first.kind == word && second.kind <= word
	switch {
	case binds && (second.text == "=" || second.text == ":" && r.depth > 0):
		r.at += 2
		v := r.expression()
		if r.depth == 0 || r.language != Python && second.text == "=" {
			r.vars[first.text] = v
		}
		v.key = first.text
		return v
	case r.language == JavaScript && first == token{mark, "{"} && r.peek(2).text == ":" && r.peek(4).text == "}" && r.peek(5).text == "=":
		r.vars[r.peek(3).text] = value{text: effect.Hole, name: second.text} // const {rmSync: remove} = …
		r.at += 6
	case binds && (second.text == "in" || second.text == "of"):
		r.at += 2
		r.vars[first.text] = r.expression()
	case binds && (second.text == "=>" || second.text == "|" && r.language == Ruby):
		r.at += 2
		r.vars[first.text] = r.subject
	case binds && (first.text == "def" || first.text == "function" || first.text == "sub"):
		r.at += 2
	case first.kind == word && first.text == "while":
		r.at++
		r.looping = r.looping || slices.Contains([]string{"True", "1", "fork"}, second.text) || r.peek(1).text == "true"
	case first == token{mark, "/"} && second == token{mark, "."}:
		r.at += 3 // a method of a regular expression
	case first.kind == mark && first.text != "(" && first.text != "[":
		r.at++
	default:
		v := r.expression()
		if r.accept("as") && r.peek(0).kind == word {
			r.vars[r.peek(0).text] = v
		}
		return v
	}
	return value{}
}

func (r *reader) expression() value {
	if r.depth++; r.depth > maxDepth {
		r.overrun = true
	}
	defer func() { r.depth-- }()
	if r.overrun {
		return unknown
	}
	v := r.postfix()
	for !r.overrun {
		switch {
		case r.accept("+") || (r.language == Perl || r.language == PHP) && r.accept("."):
			right := r.postfix()
			if len(v.items) > 0 {
				v = value{text: effect.Hole, items: slices.Concat(v.items, right.all())}
			} else {
				v = value{text: v.text + right.text}
			}
		case r.language == Python && r.accept("/"):
			v = value{text: v.text + "/" + r.postfix().text, name: "Path"}
		case r.language == Python && r.accept("%"):
			v = value{text: strings.Replace(v.text, "%s", r.postfix().text, 1)}
		case r.language == Awk && r.peek(0).kind != mark:
			v = value{text: v.text + r.postfix().text}
		default:
			return v
		}
		r.spend(len(v.text) + 16*len(v.items))
	}
	return v
}

// postfix reads a value with the members, calls and subscripts that follow it.
func (r *reader) postfix() value {
	v := r.primary()
	for !r.overrun {
		dotted := r.peek(0).text == "." && r.language != Perl && r.language != PHP
		switch next := r.peek(0); {
		case next.kind == mark && (dotted || next.text == "::" || next.text == "->") && r.peek(1).kind == word:
			v = r.member(v, r.peek(1).text)
			r.at += 2
		case r.accept("("):
			r.subject = v
			v = r.call(v, r.list(")"))
		case r.accept("[") || strings.HasSuffix(v.name, "ENV") && r.accept("{"):
			v = r.subscript(v, r.list(closer(next.text[0])))
		case r.takesBareArguments(v):
			args := []value{r.expression()}
			for r.accept(",") {
				args = append(args, r.statement())
			}
			v = r.call(v, args)
		default:
			if r.language == Ruby && strings.HasSuffix(v.name, "_all") {
				return r.call(v, nil)
			}
			return r.settle(v)
		}
	}
	return v
}

// takesBareArguments reports whether v is called without parentheses, as Perl and Ruby allow.
func (r *reader) takesBareArguments(v value) bool {
	next := r.peek(0)
	if r.language != Perl && r.language != Ruby || next.kind == mark || next.kind == word && slices.Contains([]string{"if", "for", "foreach", "do", "or", "while"}, next.text) {
		return false
	}
	return slices.Contains([]string{
		"system", "exec", "unlink", "rmtree", "remove_tree", "rm_rf", "rm_r", "rm", "rm_f", "delete", "eval", "open", "glob", "print", "puts", "read", "chdir",
	}, lastName(v.name))
}

func lastName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func (r *reader) member(v value, name string) value {
	if v.name += "." + name; len(v.name) > maxName {
		v.name = v.name[len(v.name)-maxName:]
	}
	return v
}

func (r *reader) subscript(v value, index []value) value {
	if len(index) != 1 {
		return unknown
	}
	if key := index[0]; effect.Known(key.text) && key.text != "" {
		return r.member(value{text: effect.Hole, name: v.name}, key.text)
	}
	if lastName(v.name) == "Dir" {
		return index[0]
	}
	return r.member(value{text: effect.Hole, name: v.name}, index[0].name)
}

// list reads values up to a closing bracket. The statements of a callback count as values too.
func (r *reader) list(end string) []value {
	r.bindComprehension()
	var values []value
	for r.at < len(r.tokens) && !r.overrun && !r.accept(end) {
		if v := r.statement(); v.text != "" || v.key != "" {
			values = append(values, v)
		}
	}
	return values
}

// bindComprehension reads ahead to the "for x in …" that gives the start of a Python list its variable.
func (r *reader) bindComprehension() {
	start, depth := r.at, 0
	for i := 0; r.language == Python && i < maxLookahead && depth >= 0 && r.spend(8); i++ {
		switch t := r.peek(i); {
		case t.kind == mark && (t.text == "(" || t.text == "["):
			depth++
		case t.kind == mark && (t.text == ")" || t.text == "]"):
			depth--
		case t.kind == word && t.text == "for" && depth == 0 && i > 0:
			r.at += i + 1
			r.statement()
			r.at = start
			return
		}
	}
}

func (r *reader) primary() value {
	t := r.peek(0)
	if t.kind == mark && t.text != "(" && t.text != "[" {
		return unknown
	}
	r.at++
	switch t.kind {
	case text:
		return value{text: t.text}
	case template:
		return value{text: r.interpolate(t.text)}
	case command:
		r.act(Shell, r.interpolate(t.text))
		return unknown
	case word:
		if v, ok := r.vars[t.text]; ok {
			v.key = ""
			return v
		}
		if t.text[0] >= '0' && t.text[0] <= '9' {
			return value{text: t.text}
		}
		return value{text: effect.Hole, name: t.text}
	}
	values := r.list(closer(t.text[0]))
	if t.text == "(" && len(values) == 1 {
		return values[0]
	}
	items := texts(values)
	r.spend(16 * len(items))
	return value{text: effect.Hole, items: items}
}

// texts returns the positional values, with lists spread out.
func texts(values []value) []string {
	var all []string
	for _, v := range values {
		if v.key == "" && len(all) < 1024 {
			all = append(all, v.all()...)
		}
	}
	return all
}

// interpolate fills in the expressions of a template.
func (r *reader) interpolate(s string) string {
	open := map[Language]string{Python: "{", JavaScript: "${", Ruby: "#{", Perl: "$", PHP: "$"}[r.language]
	var b strings.Builder
	for r.spend(0) {
		before, rest, found := strings.Cut(s, open)
		b.WriteString(before)
		if !found {
			break
		}
		var code string
		if open == "$" {
			end := 0
			for end < len(rest) && isWordByte(rest[end]) {
				end++
			}
			if rest[:end] == "ENV" {
				end = min(index(rest, "}")+1, len(rest))
			}
			code, s = "$"+rest[:end], rest[end:]
		} else {
			code, s, _ = strings.Cut(rest, "}")
		}
		tokens, at := r.tokens, r.at
		r.tokens, r.at = tokenize(r.language, code), 0
		filled := r.expression().text
		r.tokens, r.at = tokens, at
		r.spend(len(code) + len(filled))
		b.WriteString(filled)
	}
	return b.String()
}
