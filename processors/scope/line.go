package scope

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A line is every command in a shell line and every file that it redirects, however deeply they are nested.
type line struct {
	calls    []call
	accesses []access
	// moves is set if it changes folder.
	moves bool
}

type call struct {
	source string
	words  []word
}

type access struct {
	source string
	path   word
	write  bool
}

// A word is literal if the shell passes on exactly its text, and dynamic if its text can't be known. A glob is neither.
type word struct {
	text             string
	literal, dynamic bool
}

// isPath reports whether the word stays within the folders that it names. A glob with a dot first could match "..".
func (w word) isPath() bool {
	if w.dynamic || w.text == "" {
		return false
	}
	return w.literal || !slices.ContainsFunc(strings.Split(w.text, "/"), func(part string) bool {
		return strings.HasPrefix(part, ".") && part != "." || strings.HasPrefix(part, "[")
	})
}

// parse returns false for a line that sets variables or has any other construct that could change what a permitted name runs.
func parse(text string) (*line, bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return prose(text)
	}
	l, ok := &line{}, true
	source := func(node syntax.Node) string {
		return text[node.Pos().Offset():min(node.End().Offset(), uint(len(text)))]
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CallExpr:
			c := call{source: source(n)}
			for _, argument := range n.Args {
				c.words = append(c.words, wordOf(argument))
			}
			if ok = ok && len(n.Assigns) == 0; ok {
				l.calls = append(l.calls, c)
				l.moves = l.moves || slices.Contains([]string{"cd", "pushd", "popd"}, c.words[0].text)
			}
		case *syntax.Redirect:
			ok = ok && (n.N == nil || !strings.HasPrefix(n.N.Value, "{"))
			l.redirect(n, source(n))
		case *syntax.ParamExp:
			ok = ok && n.Exp == nil && n.Index == nil && n.Slice == nil && !n.Excl
		case nil, *syntax.File, *syntax.Stmt, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.IfClause, *syntax.WhileClause, *syntax.TimeClause,
			*syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted, *syntax.CmdSubst, *syntax.ProcSubst:
		default:
			ok = false
		}
		return ok
	})
	return l, ok
}

// prose takes text that is not shell, for an apostrophe say, as one call: provided that no shell could find a second in it.
func prose(text string) (*line, bool) {
	c := call{source: text}
	for field := range strings.FieldsSeq(text) {
		c.words = append(c.words, word{text: field, literal: !strings.ContainsAny(field, `'"\*?[{~`), dynamic: strings.ContainsAny(field, `'"\{~`)})
	}
	return &line{calls: []call{c}}, len(c.words) > 0 && !strings.ContainsAny(text, ";&|<>`$\n")
}

func (l *line) redirect(r *syntax.Redirect, source string) {
	target := wordOf(r.Word)
	isDescriptor := target.literal && strings.Trim(target.text, digits+"-") == ""
	switch {
	case r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc || r.Op == syntax.WordHdoc:
	case (r.Op == syntax.DplIn || r.Op == syntax.DplOut) && isDescriptor:
	case target.literal && path.Clean(target.text) == "/dev/null":
	default:
		if r.Op == syntax.RdrInOut {
			l.accesses = append(l.accesses, access{source, target, false})
		}
		l.accesses = append(l.accesses, access{source, target, r.Op != syntax.RdrIn})
	}
}

func wordOf(w *syntax.Word) word {
	dynamic, glob := false, false
	for i, part := range w.Parts {
		switch p := part.(type) {
		case *syntax.Lit:
			dynamic = dynamic || strings.ContainsAny(p.Value, `{\`) || i == 0 && strings.HasPrefix(p.Value, "~")
			glob = glob || strings.ContainsAny(p.Value, "*?[")
		case *syntax.SglQuoted:
			dynamic = dynamic || p.Dollar
		case *syntax.DblQuoted:
			dynamic = dynamic || slices.ContainsFunc(p.Parts, func(inner syntax.WordPart) bool { _, plain := inner.(*syntax.Lit); return !plain })
		default:
			dynamic = true
		}
	}
	if dynamic {
		return word{dynamic: true}
	}
	text, err := expand.Literal(&expand.Config{}, w)
	return word{text: text, literal: err == nil && !glob, dynamic: err != nil}
}
