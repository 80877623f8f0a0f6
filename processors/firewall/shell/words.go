package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/literal"
	"example.com/sluice/processors/firewall/paths"
)

// quoting says which characters a backslash escapes.
type quoting string

const (
	unquoted     quoting = ""
	doubleQuoted quoting = "$`\"\\\n"
	hereDocument quoting = "$`\\\n"
)

// expansion collects the fields that a word turns into.
type expansion struct {
	fields  []Value
	current builder
	started bool
	split   bool
}

func (x *expansion) add(v Value) {
	x.current.add(v)
	x.started = true
}

func (x *expansion) endField() {
	if x.started {
		x.fields = append(x.fields, x.current.value())
	}
	x.current, x.started = builder{}, false
}

// fields appends what a word expands to as an argument.
func (in *interp) fields(to []Value, word *syntax.Word) []Value {
	if word == nil {
		return to
	}
	if !slices.ContainsFunc(word.Parts, hasBrace) {
		return in.expand(to, word)
	}
	braced := &syntax.Word{Parts: slices.Clone(word.Parts)}
	syntax.SplitBraces(braced)
	n := 0
	for one, err := range expand.BracesSeq(&expand.Config{}, braced) {
		if n++; err != nil || n > MaxBraces || in.stopped {
			// The rest of a sequence is like its start; the rest of a list could be anything.
			if err != nil || slices.ContainsFunc(braced.Parts, isBraceList) {
				in.limit("braces")
			}
			break
		}
		to = in.expand(to, one)
	}
	return to
}

func hasBrace(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && strings.Contains(lit.Value, "{") && lit.Value != "{}"
}

func isBraceList(part syntax.WordPart) bool {
	braces, ok := part.(*syntax.BraceExp)
	return ok && !braces.Sequence
}

func (in *interp) expand(to []Value, word *syntax.Word) []Value {
	x := expansion{fields: to, split: true}
	in.parts(&x, word.Parts, unquoted)
	x.endField()
	return x.fields
}

// word expands a word where it is not split, as on the right of an assignment.
func (in *interp) word(word *syntax.Word) Value { return in.text(word, unquoted) }

func (in *interp) text(word *syntax.Word, q quoting) Value {
	if word == nil {
		return Value{}
	}
	var x expansion
	in.parts(&x, word.Parts, q)
	return x.current.value()
}

func (in *interp) parts(x *expansion, parts []syntax.WordPart, q quoting) {
	for i, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text := part.Value
			if i == 0 && q == unquoted {
				text = in.tilde(text)
			}
			if text != "" {
				x.add(in.written(unquote(text, q)))
			}
		case *syntax.SglQuoted:
			if part.Dollar {
				x.add(in.written(literal.Unescape(part.Value)))
			} else {
				x.add(in.written(part.Value))
			}
		case *syntax.DblQuoted:
			x.started = x.started || len(part.Parts) == 0
			in.parts(x, part.Parts, doubleQuoted)
		case *syntax.ParamExp:
			in.addValues(x, in.parameter(part), q)
		case *syntax.CmdSubst:
			out := in.captured(part.Stmts, Value{})
			in.addValues(x, []Value{out.with(strings.TrimRight(out.Text, "\n"))}, q)
		case *syntax.ProcSubst:
			x.add(in.processSubstitution(part))
		case *syntax.ExtGlob:
			if part.Op == syntax.GlobExcept {
				x.add(Value{Text: "*"})
			} else {
				x.add(Value{Text: paths.Some})
			}
		default:
			in.substitutions(part)
			x.add(Value{Text: someNumber})
		}
	}
}

// written returns text of the script itself, which may stand for a value spliced into it.
func (in *interp) written(text string) Value {
	in.spend(len(text))
	if in.holes != nil && strings.Contains(text, effect.Hole) {
		return Value{Text: text, Flow: in.holes}
	}
	return Value{Text: text}
}

func (in *interp) captured(stmts []*syntax.Stmt, stdin Value) Value {
	if len(stmts) == 1 && stmts[0].Cmd == nil && len(stmts[0].Redirs) == 1 && stmts[0].Redirs[0].Op == syntax.RdrIn {
		return in.read(in.word(stmts[0].Redirs[0].Word), 0) // $(<file)
	}
	return in.subshell(func() Value { return in.stmts(stmts, stdin) })
}

// processSubstitution keeps the output of <(…) in a file, as the shell does.
func (in *interp) processSubstitution(part *syntax.ProcSubst) Value {
	name := descriptors + strconv.Itoa(100+len(in.files))
	if part.Op == syntax.CmdOut {
		in.captured(part.Stmts, unknown)
		return Value{Text: "/dev/null"}
	}
	in.keep(File{Path: name, Content: in.captured(part.Stmts, Value{})})
	return Value{Text: name}
}

func (in *interp) addValues(x *expansion, values []Value, q quoting) {
	for i, v := range values {
		if !in.spend(len(v.Text)) {
			return
		}
		if i > 0 && x.split {
			x.endField()
		} else if i > 0 {
			x.add(Value{Text: " "})
		}
		if q != unquoted || !x.split {
			x.add(v)
			continue
		}
		separators := " \t\n"
		if ifs := in.vars["IFS"]; ifs.set {
			separators += joinWords(ifs.values).Text
			separators = separators[:min(len(separators), 16)]
		}
		for text := v.Text; text != "" && in.spend(0); {
			end := strings.IndexAny(text, separators)
			if end < 0 {
				x.add(v.with(text))
				break
			}
			if end > 0 {
				x.add(v.with(text[:end]))
			}
			x.endField()
			text = text[end+1:]
		}
	}
}

func (in *interp) tilde(text string) string {
	if !strings.HasPrefix(text, "~") {
		return text
	}
	user, _, _ := strings.Cut(text[1:], "/")
	rest := text[1+len(user):]
	switch user {
	case "":
		return joinWords(in.lookup("HOME")).Text + rest
	case "+":
		return in.dir + rest
	case "-":
		return effect.Hole + rest
	case "root":
		return "/root" + rest
	}
	if paths.IsGlob(user) {
		return text
	}
	return "/home/" + user + rest
}

func unquote(text string, q quoting) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	b := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (q == unquoted || strings.IndexByte(string(q), text[i+1]) >= 0) && !isDrive(text) {
			if i++; text[i] == '\n' {
				continue
			}
		}
		b = append(b, text[i])
	}
	return string(b)
}

// isDrive reports whether text starts like C:\, where a backslash is no escape.
func isDrive(text string) bool { return len(text) > 2 && text[1] == ':' && text[2] == '\\' }
