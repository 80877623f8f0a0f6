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
	// groups are sets of texts, of which a match needs any one.
	groups [][]string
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
	s.finder = newFinder(s.groups)
	return s, nil
}

// Windows calls try for each stretch of a text in which an expression may match, until it returns false.
func (s *Set) Windows(text string, try func(expression, start, end int) bool) {
	var before, within marks
	var seen [4]marks
	for start := 0; start < len(text); start += Span {
		end := min(start+Span, len(text))
		block := start / Span % len(seen)
		if block == 0 {
			seen = s.find(text, start)
		}
		before, within = within, seen[block]
		before.add(&within)
		for i, n := range s.needs {
			// The last text that a match needs can end a block before the match does.
			if (n == nil || within != marks{} && n.holds(&before)) && !try(i, max(0, start-Span), min(end+Span, len(text))) {
				return
			}
		}
	}
}

// marks is a set of groups. Groups past its size share a mark, which can only make more windows.
type marks [4]uint64

func markOf(group int) (m marks) {
	m[group/64%len(m)] = 1 << (group % 64)
	return m
}

func (m *marks) add(other *marks) {
	m[0], m[1], m[2], m[3] = m[0]|other[0], m[1]|other[1], m[2]|other[2], m[3]|other[3]
}

// A need is some groups and some other needs, of which all must be met, or any. Nil needs nothing.
type need struct {
	any, isGroup bool
	groups       marks
	parts        []*need
}

func (n *need) holds(seen *marks) bool {
	g := &n.groups
	if n.any && g[0]&seen[0]|g[1]&seen[1]|g[2]&seen[2]|g[3]&seen[3] != 0 {
		return true
	} else if !n.any && g[0]&^seen[0]|g[1]&^seen[1]|g[2]&^seen[2]|g[3]&^seen[3] != 0 {
		return false
	}
	for _, part := range n.parts {
		if part.holds(seen) == n.any {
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
	joined := &need{any: any}
	for _, part := range parts {
		if part.any == any || part.isGroup {
			joined.groups.add(&part.groups)
			joined.parts = append(joined.parts, part.parts...)
		} else {
			joined.parts = append(joined.parts, part)
		}
	}
	return joined
}

// A summary of an expression is every text that it can match, if those are few, or else what a match needs.
type summary struct {
	exact []string
	need  *need
}

const (
	maxExact     = 48
	shortestText = 3
)

func (s *Set) needOf(sum summary) *need {
	if sum.exact == nil {
		return sum.need
	}
	if slices.ContainsFunc(sum.exact, func(text string) bool { return len(text) < shortestText }) {
		return nil
	}
	s.groups = append(s.groups, sum.exact)
	return &need{isGroup: true, groups: markOf(len(s.groups) - 1)}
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
