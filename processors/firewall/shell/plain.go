package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxPlain is the longest text that plainParser tries.
const maxPlain = 2048

// plainParser builds the same tree as the full parser for the commonest lines:
// literal assignments, words and redirections, joined by |, &&, || and ;. It declines anything
// else. It exists because the full parser's allocations cost more than all the judging.
type plainParser struct {
	text string
	at   int

	stmts     arena[syntax.Stmt]
	calls     arena[syntax.CallExpr]
	binaries  arena[syntax.BinaryCmd]
	redirects arena[syntax.Redirect]
	assigns   arena[syntax.Assign]
	words     arena[syntax.Word]
	lits      arena[syntax.Lit]
	singles   arena[syntax.SglQuoted]
	doubles   arena[syntax.DblQuoted]
	stmtLists arena[*syntax.Stmt]
	wordLists arena[*syntax.Word]
	parts     arena[syntax.WordPart]
}

func (p *plainParser) reset() {
	p.text = ""
	p.stmts.reset()
	p.calls.reset()
	p.binaries.reset()
	p.redirects.reset()
	p.assigns.reset()
	p.words.reset()
	p.lits.reset()
	p.singles.reset()
	p.doubles.reset()
	p.stmtLists.reset()
	p.wordLists.reset()
	p.parts.reset()
}

func (p *plainParser) parse(text string) ([]*syntax.Stmt, bool) {
	if len(text) > maxPlain {
		return nil, false
	}
	p.text, p.at = text, 0
	stmts := p.stmtLists.take(2)
	for {
		stmt := p.chain(false)
		if stmt == nil {
			return nil, false
		}
		if stmts = append(stmts, stmt); !p.accept(";") {
			return stmts, p.at == len(text)
		}
	}
}

func (p *plainParser) pos() syntax.Pos { return syntax.NewPos(uint(p.at), 1, uint(p.at+1)) }

// peek returns the next byte, or 0 at the end.
func (p *plainParser) peek() byte {
	if p.at < len(p.text) {
		return p.text[p.at]
	}
	return 0
}

func (p *plainParser) accept(operator string) bool {
	found := strings.HasPrefix(p.text[p.at:], operator)
	if found {
		p.at += len(operator)
	}
	return found
}

func (p *plainParser) skipSpaces() {
	for p.peek() == ' ' {
		p.at++
	}
}

// chain reads commands joined by pipes, or pipelines joined by && and ||.
func (p *plainParser) chain(pipes bool) *syntax.Stmt {
	var stmt *syntax.Stmt
	for op := syntax.Pipe; ; {
		var next *syntax.Stmt
		if pipes {
			next = p.command()
		} else {
			next = p.chain(true)
		}
		if next == nil {
			return nil
		}
		if stmt != nil {
			next = p.stmts.add(syntax.Stmt{Position: stmt.Position, Cmd: p.binaries.add(syntax.BinaryCmd{Op: op, X: stmt, Y: next})})
		}
		switch stmt = next; {
		case pipes && !strings.HasPrefix(p.text[p.at:], "||") && p.accept("|"):
		case !pipes && p.accept("&&"):
			op = syntax.AndStmt
		case !pipes && p.accept("||"):
			op = syntax.OrStmt
		default:
			return stmt
		}
	}
}

func (p *plainParser) command() *syntax.Stmt {
	p.skipSpaces()
	stmt := p.stmts.add(syntax.Stmt{Position: p.pos()})
	var assigns []*syntax.Assign
	for name := p.assignedName(); name != nil; name = p.assignedName() {
		value := p.word()
		if value == nil {
			return nil
		}
		assigns = append(assigns, p.assigns.add(syntax.Assign{Name: name, Value: value}))
		if p.skipSpaces(); p.atEnd() {
			stmt.Cmd = p.calls.add(syntax.CallExpr{Assigns: assigns})
			return stmt
		}
	}
	first := p.word()
	if first == nil || !isProgramWord(first) {
		return nil
	}
	args := append(p.wordLists.take(8), first)
	for {
		if p.skipSpaces(); p.atEnd() {
			stmt.Cmd = p.calls.add(syntax.CallExpr{Assigns: assigns, Args: args})
			return stmt
		}
		if redirect := p.redirect(); redirect != nil {
			p.skipSpaces()
			if redirect.Word = p.word(); redirect.Word == nil {
				return nil
			}
			stmt.Redirs = append(stmt.Redirs, redirect)
		} else if word := p.word(); word != nil {
			args = append(args, word)
		} else {
			return nil
		}
	}
}

// atEnd reports whether a command ends here.
func (p *plainParser) atEnd() bool {
	c := p.peek()
	return c == 0 || c == '|' || c == '&' || c == ';'
}

// assignedName consumes NAME=, or returns nil.
func (p *plainParser) assignedName() *syntax.Lit {
	rest := p.text[p.at:]
	n := strings.IndexByte(rest[:plainLength(rest)], '=')
	if n < 0 || !syntax.ValidName(rest[:n]) {
		return nil
	}
	name := p.literal(n)
	p.at++
	return name
}

// isProgramWord rules out assignments and the words that start another kind of statement.
func isProgramWord(word *syntax.Word) bool {
	lit, ok := word.Parts[0].(*syntax.Lit)
	if !ok {
		return false
	}
	switch lit.Value {
	case "declare", "local", "export", "readonly", "typeset", "nameref", "let", "elif", "@test":
		return false
	}
	return !syntax.IsKeyword(lit.Value) && !strings.ContainsAny(lit.Value, "={!")
}

func (p *plainParser) redirect() *syntax.Redirect {
	var redirect syntax.Redirect
	if c := p.peek(); (c == '1' || c == '2') && strings.HasPrefix(p.text[p.at+1:], ">") {
		redirect.N = p.literal(1)
	}
	switch redirect.OpPos = p.pos(); {
	case p.accept(">>"):
		redirect.Op = syntax.AppOut
	case p.accept(">&"):
		redirect.Op = syntax.DplOut
	case p.accept(">"):
		redirect.Op = syntax.RdrOut
	default:
		return nil
	}
	return p.redirects.add(redirect)
}

// literal consumes n bytes.
func (p *plainParser) literal(n int) *syntax.Lit {
	lit := p.lits.add(syntax.Lit{ValuePos: p.pos(), Value: p.text[p.at : p.at+n]})
	p.at += n
	lit.ValueEnd = p.pos()
	return lit
}

// plainLength returns how many bytes at the start of text are a literal.
func plainLength(text string) int {
	for n := 0; n < len(text); n++ {
		switch c := text[n]; {
		case c|0x20 >= 'a' && c|0x20 <= 'z', c >= '*' && c <= ':', strings.IndexByte("_=@%~^?!", c) >= 0:
		case n+1 < len(text) && (c == '{' && text[n+1] == '}' || c == '\\' && text[n+1] >= ' ' && text[n+1] <= '~'):
			n++
		default:
			return n
		}
	}
	return len(text)
}

// word reads a word that ends at a space or an operator other than a redirection.
func (p *plainParser) word() *syntax.Word {
	parts := p.parts.take(1)
	for {
		switch c, n := p.peek(), plainLength(p.text[p.at:]); {
		case n > 0:
			parts = append(parts, p.literal(n))
		case c == '\'' || c == '"':
			part := p.quoted(c)
			if part == nil {
				return nil
			}
			parts = append(parts, part)
		case len(parts) > 0 && (p.at == len(p.text) || c == ' ' || c == '|' || c == '&' || c == ';'):
			return p.words.add(syntax.Word{Parts: parts})
		default:
			return nil
		}
	}
}

func (p *plainParser) quoted(quote byte) syntax.WordPart {
	left, body := p.pos(), p.text[p.at+1:]
	n := 0
	for ; n < len(body) && body[n] != quote; n++ {
		// In double quotes, a backslash before an ordinary character is just a backslash.
		escapes := body[n] == '\\' && (n+1 == len(body) || body[n+1] == '"' || body[n+1] == '\\')
		if body[n] < ' ' || quote == '"' && (body[n] == '$' || body[n] == '`' || escapes) {
			return nil
		}
	}
	if n == len(body) {
		return nil
	}
	p.at++
	lit, right := p.literal(n), p.pos()
	p.at++
	if quote == '\'' {
		return p.singles.add(syntax.SglQuoted{Left: left, Right: right, Value: lit.Value})
	}
	double := p.doubles.add(syntax.DblQuoted{Left: left, Right: right})
	if n > 0 {
		double.Parts = append(p.parts.take(1), lit)
	}
	return double
}
