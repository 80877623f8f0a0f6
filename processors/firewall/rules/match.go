package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
)

// Match lists the effects that a rule or a signal is about. Any one is enough.
type Match struct {
	// Run holds command patterns.
	Run     []string  `yaml:"run"`
	Effects []*Filter `yaml:"effects"`

	patterns []*pattern
}

// Filter selects effects by kind, tags and target.
type Filter struct {
	// Kind, Any, All and None are lists separated by spaces.
	Kind string `yaml:"kind"`
	Any  string `yaml:"any"`
	All  string `yaml:"all"`
	None string `yaml:"none"`
	// Words spares the regular expressions: the target must contain one of them.
	Words  []string `yaml:"words"`
	Target string   `yaml:"target"`
	Unless string   `yaml:"unless"`

	kinds          []effect.Kind
	any, all, none effect.Tags
	target, unless *regexp.Regexp
}

func (m *Match) compile(valued map[string]*optionSet) error {
	if len(m.Run)+len(m.Effects) == 0 {
		return errors.New("needs run or effects")
	}
	for _, text := range m.Run {
		p, err := compilePattern(text, valued)
		if err != nil {
			return fmt.Errorf("pattern %q: %w", text, err)
		}
		m.patterns = append(m.patterns, p)
	}
	for _, f := range m.Effects {
		if err := orEmpty(f).compile(); err != nil {
			return err
		}
	}
	return nil
}

func (f *Filter) compile() error {
	for name := range strings.FieldsSeq(f.Kind) {
		kind, ok := effect.ParseKind(name)
		if !ok {
			return fmt.Errorf("unknown kind of effect %q", name)
		}
		f.kinds = append(f.kinds, kind)
	}
	if len(f.kinds) == 0 {
		return errors.New("each entry under effects needs a kind")
	}
	return errors.Join(
		parseTags(&f.any, f.Any), parseTags(&f.all, f.All), parseTags(&f.none, f.None),
		parseRegexp(&f.target, f.Target), parseRegexp(&f.unless, f.Unless),
	)
}

func parseTags(to *effect.Tags, list string) error {
	for name := range strings.FieldsSeq(list) {
		tag, ok := effect.ParseTag(name)
		if !ok {
			return fmt.Errorf("unknown tag %q", name)
		}
		*to |= tag
	}
	return nil
}

func parseRegexp(to **regexp.Regexp, expr string) (err error) {
	if expr != "" {
		*to, err = regexp.Compile(expr)
	}
	return err
}

func (f *Filter) matches(e *effect.Effect) bool {
	if e.Tags&f.all != f.all || e.Tags.Any(f.none) || f.any != 0 && !e.Tags.Any(f.any) {
		return false
	}
	if len(f.Words) > 0 && !slices.ContainsFunc(f.Words, func(word string) bool { return strings.Contains(e.Target, word) }) {
		return false
	}
	return (f.target == nil || f.target.MatchString(e.Target)) && (f.unless == nil || !f.unless.MatchString(e.Target))
}

// Hit is a rule or a signal that an effect matches. One of the two is set.
type Hit struct {
	Rule   *Rule
	Signal *Signal
}

// Index finds what an effect matches without trying every rule. It is immutable.
type Index struct {
	programs map[string][]entry[*pattern]
	kinds    [effect.NumKinds][]entry[*Filter]
}

type entry[T any] struct {
	test T
	hit  Hit
}

// NewIndex indexes the packs' rules and signals.
func NewIndex(packs []*Pack) *Index {
	x := &Index{programs: map[string][]entry[*pattern]{}}
	for _, pack := range packs {
		for _, r := range pack.Rules {
			x.add(&r.Match, Hit{Rule: r})
		}
		for _, s := range pack.Signals {
			x.add(&s.Match, Hit{Signal: s})
		}
	}
	return x
}

func (x *Index) add(m *Match, hit Hit) {
	for _, p := range m.patterns {
		for _, program := range p.programs {
			x.programs[program] = append(x.programs[program], entry[*pattern]{p, hit})
		}
	}
	for _, f := range m.Effects {
		for _, kind := range f.kinds {
			x.kinds[kind] = append(x.kinds[kind], entry[*Filter]{f, hit})
		}
	}
}

// patternsFor returns the patterns for a program. Those for any program are
// a last resort, for one that neither the analysis nor another pattern knows.
func (x *Index) patternsFor(e *effect.Effect) []entry[*pattern] {
	switch {
	case e.Kind == effect.Run && e.Target != anyProgram:
		return x.programs[e.Target]
	case e.Kind == effect.Opaque && len(e.Args) > 0 && x.programs[e.Target] == nil:
		return x.programs[anyProgram]
	}
	return nil
}

// Matcher matches effects against indexes, reusing its memory. It is not safe for concurrent use.
type Matcher struct {
	line commandLine
	hits []Hit
}

// Match returns what e matches, in the packs' order and valid until the next call. A hit may be repeated.
func (m *Matcher) Match(indexes []*Index, e *effect.Effect) []Hit {
	m.hits = m.hits[:0]
	split := false
	for _, x := range indexes {
		for _, entry := range x.kinds[e.Kind] {
			if entry.test.matches(e) {
				m.hits = append(m.hits, entry.hit)
			}
		}
		for _, entry := range x.patternsFor(e) {
			if valued := entry.test.valued[e.Target]; !split || valued != m.line.valued {
				m.line.split(e.Args, valued)
				split = true
			}
			if entry.test.matches(&m.line) {
				m.hits = append(m.hits, entry.hit)
			}
		}
	}
	return m.hits
}
