// Package patterns runs users' regular expressions: in JavaScript's dialect, unanchored, ignoring case, and within a budget.
package patterns

import (
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
	"github.com/dlclark/regexp2/v2/syntax"

	"example.com/sluice/events"
)

// Limits on a set of patterns.
const (
	MaxPatterns     = 1000
	MaxPatternBytes = 1024
	// Budget is the time that one event's patterns may take. Running out is recorded, so replay needs no clock.
	Budget = 100 * time.Millisecond

	maxHits = 8
)

// The library checks its time-outs on a clock of its own, which by default ticks as slowly as the budget.
var quickenClock = sync.OnceFunc(func() { regexp2.SetTimeoutCheckPeriod(Budget / 10) })

// A Set is safe for concurrent use.
type Set []pattern

type pattern struct {
	source string
	re     *regexp2.Regexp
	// needles are lower-case texts, of which any match holds one. Nil if none is known.
	needles []string
}

// Compile returns an error that names the first pattern that is not valid.
func Compile(sources []string) (Set, error) {
	if len(sources) > MaxPatterns {
		return nil, fmt.Errorf("%d patterns are too many; the limit is %d", len(sources), MaxPatterns)
	}
	quickenClock()
	set := make(Set, len(sources))
	for i, source := range sources {
		if source == "" || len(source) > MaxPatternBytes {
			return nil, fmt.Errorf("pattern %d must be 1 to %d bytes", i+1, MaxPatternBytes)
		}
		re, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.IgnoreCase)
		if err != nil {
			return nil, fmt.Errorf("the pattern [%s] is not valid: %w", source, err)
		}
		re.MatchTimeout = Budget
		set[i] = pattern{source: source, re: re}
		if tree, err := syntax.Parse(source, syntax.ParseOptions{RegexOptions: syntax.ECMAScript}); err == nil {
			set[i].needles = needles(tree.Root)
		}
	}
	return set, nil
}

// needles returns texts of which every match of a node holds one, or nil.
func needles(node *syntax.RegexNode) (found []string) {
	switch node.T {
	case syntax.NtOne, syntax.NtMulti:
		text := string(node.Str)
		if node.T == syntax.NtOne {
			text = string(node.Ch)
		}
		if isASCII(text) {
			return []string{strings.ToLower(text)}
		}
	case syntax.NtCapture, syntax.NtGroup, syntax.NtAtomic, syntax.NtConcatenate:
		for _, child := range node.Children {
			if candidate := needles(child); shortest(candidate) > shortest(found) {
				found = candidate
			}
		}
	case syntax.NtAlternate:
		for _, child := range node.Children {
			branch := needles(child)
			if branch == nil {
				return nil
			}
			found = append(found, branch...)
		}
	}
	return found
}

func shortest(texts []string) (length int) {
	for i, text := range texts {
		if i == 0 || len(text) < length {
			length = len(text)
		}
	}
	return length
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// A subject is a text, prepared once for all patterns.
type subject struct {
	text  string
	lower string // empty if case can't be folded simply
}

func newSubject(text string) subject {
	if isASCII(text) {
		return subject{text, strings.ToLower(text)}
	}
	return subject{text: text}
}

func (p *pattern) mayMatch(s subject) bool {
	for _, needle := range p.needles {
		if strings.Contains(s.lower, needle) {
			return true
		}
	}
	return p.needles == nil || s.lower == ""
}

// Deny returns an objection for each pattern that matches one of the texts, up to a few. If the
// budget runs out, the last asks for review. spent reports whether it has.
func (s Set) Deny(texts []string, spent func() bool) (objections []events.Objection) {
	subjects := make([]subject, len(texts))
	for i, text := range texts {
		subjects[i] = newSubject(text)
	}
	for i := 0; i < len(s) && len(objections) < maxHits; i++ {
		p := &s[i]
		for _, subject := range subjects {
			if !p.mayMatch(subject) {
				continue
			}
			if spent() {
				return append(objections, p.outOfBudget())
			}
			match, err := p.re.FindStringMatch(subject.text)
			if err != nil {
				return append(objections, p.outOfBudget())
			}
			if match != nil {
				objections = append(objections, events.Objection{
					Gate: 1, Rule: p.source, Verdict: events.Block, Matched: match.String(),
					Reason: "This matches a denylist pattern.", Safer: "Find another way, or ask whoever keeps the denylist.",
				})
				break
			}
		}
	}
	return objections
}

// Redacted stands for text that a redact pattern matched.
const Redacted = "[REDACTED]"

// Redact masks every match. If the budget runs out, it returns none of the text, and an objection.
func (s Set) Redact(text string, spent func() bool) (string, *events.Objection) {
	subject := newSubject(text)
	for i := range s {
		p := &s[i]
		var out strings.Builder
		copied := 0
		whole := p.each(subject, spent, func(start, end int) {
			out.WriteString(subject.text[copied:start] + Redacted)
			copied = end
		})
		if !whole {
			return Redacted, new(p.outOfBudget())
		}
		if copied > 0 {
			subject = newSubject(out.String() + subject.text[copied:])
		}
	}
	return subject.text, nil
}

// Find calls found for every match. It returns false if the budget runs out first.
func (s Set) Find(text string, spent func() bool, found func(pattern, start, end int)) bool {
	subject := newSubject(text)
	for i := range s {
		if !s[i].each(subject, spent, func(start, end int) { found(i, start, end) }) {
			return false
		}
	}
	return true
}

func (p *pattern) each(s subject, spent func() bool, found func(start, end int)) (whole bool) {
	if !p.mayMatch(s) {
		return true
	}
	match, err := p.re.FindStringMatch(s.text)
	for ; err == nil && match != nil && !spent(); match, err = p.re.FindNextMatch(match) {
		if start, length := match.ByteRange(); length > 0 {
			found(start, start+length)
		}
	}
	return err == nil && !spent()
}

func (p *pattern) outOfBudget() events.Objection {
	return events.Objection{
		Gate: 1, Rule: events.RuleBudget, Verdict: events.Review, Matched: p.source,
		Reason: "This pattern ran out of time, so whether it matches is not known.",
		Safer:  "Rewrite the pattern without nested repetition, such as (a+)+.",
	}
}
