package shell

import (
	"errors"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"example.com/sluice/processors/firewall/effect"
)

// invalid stands for bytes that are not UTF-8.
const invalid = "\uFFFD"

// unmask replaces each of admission's markers with effect.Mask, and replaces what the parser refuses.
func unmask(text string) string {
	const start, idLen = "__MASKED_", 8
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, invalid)
	}
	if !strings.Contains(text, start) {
		return text
	}
	pieces := strings.Split(text, start)
	for i := 1; i < len(pieces); i++ {
		name, rest, closed := strings.Cut(pieces[i], "__")
		if closed && len(name) > idLen && syntax.ValidName("_"+name) {
			pieces[i] = effect.Mask + rest
		} else {
			pieces[i] = start + pieces[i]
		}
	}
	return strings.Join(pieces, "")
}

// run interprets text as shell code in the current scope and returns its output.
func (in *interp) run(text string, stdin Value) Value {
	if !in.spend(len(text)) {
		return unknown
	}
	script, source := in.script, in.source
	defer func() { in.script, in.source = script, source }()
	in.script = text
	if stmts, ok := in.plain.parse(text); ok {
		return in.stmts(stmts, stdin)
	}
	stmts, err := in.parse(in.parser, text)
	out := in.stmts(stmts, stdin)
	if err == nil {
		return out
	}
	in.source = text
	if parseErr, ok := errors.AsType[syntax.ParseError](err); ok && strings.HasPrefix(parseErr.Text, "nesting is deeper") {
		in.limit("nesting")
		return unknown
	}
	if in.strict {
		return out
	}
	if in.depth == 0 && !in.salvaging {
		in.prose = append(in.prose, text)
	}
	if !in.salvaging && in.spend(len(text)) {
		if zsh, err := in.parse(syntax.NewParser(syntax.Variant(syntax.LangZsh)), text); err == nil {
			out = join(out, in.stmts(zsh[min(len(stmts), len(zsh)):], stdin))
		}
	}
	if len(stmts) > 0 {
		text = text[min(int(stmts[len(stmts)-1].End().Offset()), len(text)):]
	}
	in.salvage(text)
	return join(out, unknown)
}

// parse returns the statements before the first syntax error, which a shell would still run.
func (in *interp) parse(parser *syntax.Parser, text string) ([]*syntax.Stmt, error) {
	in.reader.Reset(text)
	var stmts []*syntax.Stmt
	for stmt, err := range parser.StmtsSeq(&in.reader) {
		if err != nil {
			return stmts, err
		}
		stmts = append(stmts, stmt)
	}
	return stmts, nil
}

// salvage judges what it can of text that does not parse, since another shell
// may accept it: first each line, and failing that each run of plain words.
func (in *interp) salvage(text string) {
	was := in.salvaging
	in.salvaging = true
	defer func() { in.salvaging = was }()
	if text = strings.TrimSpace(text); strings.Contains(text, "\n") && !was {
		for line := range strings.Lines(text) {
			in.run(line, Value{})
		}
		return
	}
	for piece := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(";&|()`\n", r) }) {
		var args []Value
		for word := range strings.FieldsSeq(piece) {
			if len(args) > 0 || !syntax.IsKeyword(word) && !isAssignment(word) {
				args = append(args, Value{Text: in.looseWord(word)})
			}
		}
		in.source = strings.TrimSpace(piece)
		in.call(args, Value{})
	}
}

// looseWord expands a word that has not been parsed.
func (in *interp) looseWord(word string) string {
	word = strings.Map(func(r rune) rune {
		if r == '"' || r == '\'' {
			return -1
		}
		return r
	}, word)
	if word = in.tilde(strings.Replace(word, "$HOME", "~", 1)); strings.HasPrefix(word, "$") {
		return effect.Hole
	}
	return word
}
