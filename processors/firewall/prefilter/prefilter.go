// Package prefilter says, in one pass over a text, which of some regular expressions could match where. Go's own
// engine reads a few megabytes a second, and so is kept for those places.
package prefilter

import (
	"regexp/syntax"
	"slices"
)

// Span is the longest match that is sure to be inside one window.
const Span = 256

// A Set is immutable and safe for concurrent use.
type Set struct {
	needs []*need
	atoms []string
	finder
}

// New takes expressions that regexp compiles.
func New(expressions []string) (*Set, error) {
	s := &Set{}
	for _, expression := range expressions {
		tree, err := syntax.Parse(expression, syntax.Perl)
		if err != nil {
			return nil, err
		}
		s.needs = append(s.needs, s.needOf(s.analyse(tree)))
	}
	s.finder = newFinder(s.atoms)
	return s, nil
}

// Windows calls try for each stretch of a text in which an expression may match, until it returns false.
func (s *Set) Windows(text string, try func(expression, start, end int) bool) {
	var seen []int32 // by atom: the last block that it ended in, from 2
	state := uint32(0)
	for start, block := 0, int32(2); start < len(text); start, block = start+Span, block+1 {
		end, found := min(start+Span, len(text)), false
		state = s.find(state, text[start:end], func(atom int32) {
			if found = true; seen == nil {
				seen = make([]int32, len(s.atoms))
			}
			seen[atom] = block
		})
		for i, n := range s.needs {
			// A match's last atom can end a block before the match does.
			if (n == nil || found && n.holds(seen, block-1)) && !try(i, max(0, start-Span), min(end+Span, len(text))) {
				return
			}
		}
	}
}

// A need is an atom that must be in the text, or all or any of other needs. Nil needs nothing.
type need struct {
	atom  int
	any   bool
	parts []*need
}

func (n *need) holds(seen []int32, since int32) bool {
	if n.parts == nil {
		return seen[n.atom] >= since
	}
	for _, part := range n.parts {
		if part.holds(seen, since) == n.any {
			return n.any
		}
	}
	return !n.any
}

func join(any bool, parts ...*need) *need {
	if any && slices.Contains(parts, nil) {
		return nil
	}
	if parts = slices.DeleteFunc(parts, func(n *need) bool { return n == nil }); len(parts) == 0 {
		return nil
	}
	return &need{any: any, parts: parts}
}

// A summary of an expression is every text that it can match, if those are few, or else what a match needs.
type summary struct {
	exact []string
	need  *need
}

const (
	maxExact     = 48
	shortestAtom = 4
)

func (s *Set) needOf(sum summary) *need {
	if sum.exact == nil {
		return sum.need
	}
	if slices.ContainsFunc(sum.exact, func(text string) bool { return len(text) < shortestAtom }) {
		return nil
	}
	var atoms []*need
	for _, text := range sum.exact {
		if !slices.Contains(s.atoms, text) {
			s.atoms = append(s.atoms, text)
		}
		atoms = append(atoms, &need{atom: slices.Index(s.atoms, text)})
	}
	return join(true, atoms...)
}

func (s *Set) analyse(re *syntax.Regexp) (unknown summary) {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase == 0 {
			return summary{exact: []string{string(re.Rune)}}
		}
	case syntax.OpEmptyMatch, syntax.OpWordBoundary, syntax.OpBeginText, syntax.OpEndText:
		return summary{exact: []string{""}}
	case syntax.OpCapture:
		return s.analyse(re.Sub[0])
	case syntax.OpPlus:
		return summary{need: s.needOf(s.analyse(re.Sub[0]))}
	case syntax.OpQuest:
		if inner := s.analyse(re.Sub[0]); inner.exact != nil {
			return summary{exact: append(inner.exact, "")}
		}
	case syntax.OpAlternate:
		return s.alternate(re.Sub)
	case syntax.OpConcat:
		return s.concatenate(re.Sub)
	}
	return unknown
}

func (s *Set) alternate(branches []*syntax.Regexp) summary {
	var sums []summary
	var exact []string
	for _, branch := range branches {
		sums = append(sums, s.analyse(branch))
		exact = append(exact, sums[len(sums)-1].exact...)
	}
	if len(exact) <= maxExact && !slices.ContainsFunc(sums, func(sum summary) bool { return sum.exact == nil }) {
		return summary{exact: exact}
	}
	var needs []*need
	for _, sum := range sums {
		needs = append(needs, s.needOf(sum))
	}
	return summary{need: join(true, needs...)}
}

func (s *Set) concatenate(parts []*syntax.Regexp) summary {
	var needs []*need
	run := []string{""}
	for _, part := range parts {
		next := s.analyse(part)
		if next.exact == nil || len(run)*len(next.exact) > maxExact {
			needs, run = append(needs, s.needOf(summary{exact: run}), next.need), []string{""}
		}
		if next.exact != nil {
			var longer []string
			for _, head := range run {
				for _, tail := range next.exact {
					longer = append(longer, head+tail)
				}
			}
			run = longer
		}
	}
	if needs == nil {
		return summary{exact: run}
	}
	return summary{need: join(false, append(needs, s.needOf(summary{exact: run}))...)}
}
