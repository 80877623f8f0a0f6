package secrets

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/sluice/processors/guardrails/ascii"
)

// runners take a string, or what is piped or written to them, for code.
const runners = "eval exec source . trap alias sh bash zsh dash ksh ash fish csh tcsh pwsh powershell cmd busybox " +
	"ssh su runuser sg doas watch xargs parallel flock script tmux screen expect at batch crontab chmod make " +
	"python perl ruby node php lua awk gawk osascript"

// shell is what a parser says about a text.
type shell struct {
	text   string
	parsed bool
	leaves []leaf // in order

	firstRunner, lastRunner int // positions, or -1
	lastCarrier             int // the last pipe, redirection or expansion, by which a string can travel
}

// leaf is literal text of a word, a here-document or a comment.
type leaf struct {
	start, end int
	quoted     bool
	endsWord   bool // it is a word's only quoted part, and its last
	compact    bool // it has no blanks or quotes, as a URL has none and a statement would
}

func parseShell(text string) *shell {
	sh := &shell{text: text, firstRunner: -1, lastRunner: -1, lastCarrier: -1}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	if sh.parsed = err == nil; !sh.parsed {
		return sh
	}
	syntax.Walk(file, sh.visit)
	slices.SortFunc(sh.leaves, func(a, b leaf) int { return cmp.Compare(a.start, b.start) })
	return sh
}

func (sh *shell) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Comment:
		sh.leaves = append(sh.leaves, leaf{start: offset(n.Hash) + 1, end: offset(n.End())})
	case *syntax.Assign: // a line of base64 with padding parses as one
		if n.Name != nil {
			sh.leaves = append(sh.leaves, leaf{start: offset(n.Name.Pos()), end: offset(n.Name.End())})
		}
	case *syntax.Word:
		sh.addWord(n)
	case *syntax.CallExpr:
		previous := ""
		for i, arg := range n.Args {
			word, known := literal(arg)
			unknownProgram := i == 0 && (!known || strings.Contains(word, "/") && !strings.Contains(word, "bin/"))
			if unknownProgram || isRunner(word) && (i == 0 || word != ".") || strings.HasPrefix(word, "alias.") ||
				path.Base(previous) == "env" && ascii.At(word, 0) == '-' { // env -S splits a string
				sh.runnerAt(offset(arg.Pos()))
			}
			previous = word
		}
	case *syntax.FuncDecl:
		sh.runnerAt(offset(n.Pos()))
	case *syntax.BinaryCmd:
		if n.Op == syntax.Pipe || n.Op == syntax.PipeAll {
			sh.lastCarrier = max(sh.lastCarrier, offset(n.OpPos))
		}
	case *syntax.Redirect, *syntax.ParamExp:
		sh.lastCarrier = max(sh.lastCarrier, offset(n.Pos()))
	}
	return true
}

func (sh *shell) addWord(word *syntax.Word) {
	simple := len(word.Parts) == 1
	if len(word.Parts) == 2 {
		prefix, ok := word.Parts[0].(*syntax.Lit)
		simple = ok && !strings.Contains(prefix.Value, `\`)
	}
	for _, part := range word.Parts {
		start, end := offset(part.Pos()), offset(part.End())
		switch p := part.(type) {
		case *syntax.Lit, *syntax.ExtGlob:
			sh.leaves = append(sh.leaves, leaf{start: start, end: end})
		case *syntax.SglQuoted:
			if p.Dollar { // its escapes are the shell's to read
				sh.leaves = append(sh.leaves, leaf{start: start + 2, end: end - 1})
			} else {
				sh.addQuoted(start+1, end-1, simple)
			}
		case *syntax.DblQuoted:
			for _, inner := range p.Parts {
				if lit, ok := inner.(*syntax.Lit); ok {
					sh.addQuoted(offset(lit.Pos()), offset(lit.End()), simple && len(p.Parts) == 1)
				}
			}
		}
	}
}

func (sh *shell) addQuoted(start, end int, endsWord bool) {
	if start < end && end <= len(sh.text) {
		sh.leaves = append(sh.leaves, leaf{start, end, true, endsWord, !strings.ContainsAny(sh.text[start:end], " \t\n\"'\\")})
	}
}

func (sh *shell) runnerAt(i int) {
	if sh.firstRunner < 0 || i < sh.firstRunner {
		sh.firstRunner = i
	}
	sh.lastRunner = max(sh.lastRunner, i)
}

// mayRun reports whether a quoted span might be parsed again: a runner comes
// before it, or one comes after it and there is a way to get it there.
func (sh *shell) mayRun(span Span) bool {
	return sh.firstRunner >= 0 && sh.firstRunner < span.Start || sh.lastRunner >= span.Start && sh.lastCarrier >= 0
}

// leafAt returns the zero leaf where the text is syntax. Text that does not
// parse is one leaf, none of it known to be quoted.
func (sh *shell) leafAt(i int) leaf {
	if !sh.parsed {
		return leaf{end: len(sh.text)}
	}
	n, _ := slices.BinarySearchFunc(sh.leaves, i+1, func(l leaf, target int) int { return cmp.Compare(l.start, target) })
	if n > 0 && i < sh.leaves[n-1].end {
		return sh.leaves[n-1]
	}
	return leaf{}
}

func isRunner(word string) bool {
	name := path.Base(word)
	return word != "" && listed(cmp.Or(strings.TrimRight(name, "0123456789."), name), runners) || strings.HasSuffix(word, ".sh")
}

// literal returns a word without its quotes, if it has no expansions.
func literal(word *syntax.Word) (text string, known bool) {
	if plain := word.Lit(); plain != "" && !strings.ContainsAny(plain, `\{*?`) {
		return plain, true
	}
	var out strings.Builder
	var add func(parts []syntax.WordPart) bool
	add = func(parts []syntax.WordPart) bool {
		for _, part := range parts {
			switch p := part.(type) {
			case *syntax.Lit:
				out.WriteString(strings.ReplaceAll(p.Value, `\`, ""))
			case *syntax.SglQuoted:
				if out.WriteString(p.Value); p.Dollar {
					return false
				}
			case *syntax.DblQuoted:
				if !add(p.Parts) {
					return false
				}
			default:
				return false
			}
		}
		return true
	}
	known = add(word.Parts)
	return out.String(), known && !strings.ContainsAny(out.String(), "{*?")
}

func offset(pos syntax.Pos) int { return int(pos.Offset()) }
