package rules

import (
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/prefilter"
)

// A ProseIndex matches the rules on prose against long texts. It is immutable.
type ProseIndex struct {
	// targeted are the filters that have a regular expression, in the order of the set.
	targeted, others []entry[*Filter]
	set              *prefilter.Set
}

// Prose returns the index of the rules on prose.
func (x *Index) Prose() (p *ProseIndex, err error) {
	p = &ProseIndex{}
	var expressions []string
	for _, e := range x.kinds[effect.Prose] {
		switch {
		case e.hit.Rule == nil:
		case e.test.target == nil:
			p.others = append(p.others, e)
		default:
			p.targeted, expressions = append(p.targeted, e), append(expressions, e.test.Target)
		}
	}
	p.set, err = prefilter.New(expressions)
	return p, err
}

// First returns the first rule that prose matches, or nil.
func (p *ProseIndex) First(prose effect.Effect) (rule *Rule) {
	text := prose.Target
	p.set.Windows(text, func(i, start, end int) bool {
		// Whole words, since a rule may ask where one ends.
		const longestWord = 32
		if space := strings.LastIndexByte(text[max(0, start-longestWord):start], ' '); space >= 0 || start < longestWord {
			start = max(0, start-longestWord) + max(0, space)
		}
		end += strings.IndexByte(text[end:min(end+longestWord, len(text))]+" ", ' ')
		window := prose
		if window.Target = text[start:end]; p.targeted[i].test.matches(&window) {
			rule = p.targeted[i].hit.Rule
		}
		return rule == nil
	})
	if i := slices.IndexFunc(p.others, func(e entry[*Filter]) bool { return e.test.matches(&prose) }); rule == nil && i >= 0 {
		return p.others[i].hit.Rule
	}
	return rule
}
