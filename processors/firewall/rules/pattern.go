package rules

import (
	"errors"
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
)

// maxOperands caps a pattern's operands, so that its states fit in one word.
const maxOperands = 32

// In a pattern, unknownWord matches a word that cannot be read from the
// command, and anyProgram a program that nothing else speaks of. With always,
// --help and --dry-run excuse nothing, since the program ignores them or passes them on.
const (
	unknownWord = "<unknown>"
	anyProgram  = "<other>"
	always      = "<always>"
)

// pattern matches a program's arguments, as in "git push -f|--force !-n".
type pattern struct {
	programs []string
	valued   map[string]*optionSet
	// operands must lead the command's operands, in order. gaps has bit i set
	// if any number may come before operand i, or after the last; inverted, if
	// operand i is any word but those listed.
	operands       [][]glob
	gaps, inverted uint64
	flags          []flagTest
	always         bool
	// absent lists the operands that must not be there.
	absent []glob
}

type flagTest struct {
	absent bool
	any    []flagGlob
}

type flagGlob struct{ name, value glob }

// glob is the text between a word's stars. It is in lower case, as what it matches must be. A nil glob stands for no test.
type glob []string

func compileGlob(word string) glob {
	const star = "\x00"
	word = strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(word), `\*`, star), `\s`, " ")
	parts := strings.Split(word, "*")
	for i := range parts {
		parts[i] = strings.ReplaceAll(strings.TrimPrefix(parts[i], `\`), star, "*")
	}
	return parts
}

func (g glob) matches(word string) bool {
	if len(g) == 1 {
		return word == g[0] || g[0] == unknownWord && !effect.Known(word)
	}
	rest, ok := strings.CutPrefix(word, g[0])
	for _, part := range g[1 : len(g)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, g[len(g)-1])
}

func anyMatches(globs []glob, word string) bool {
	for _, g := range globs {
		if g.matches(word) {
			return true
		}
	}
	return false
}

func compilePattern(text string, valued map[string]*optionSet) (*pattern, error) {
	words := strings.Fields(text)
	if len(words) == 0 || strings.ContainsAny(words[0], "*/") || words[0][0] == '-' {
		return nil, errors.New("must start with a program's name, without a path or a wildcard")
	}
	p := &pattern{programs: strings.Split(strings.ToLower(words[0]), "|"), valued: valued}
	ends := false
	for _, word := range words[1:] {
		word, absent := strings.CutPrefix(word, "!")
		switch {
		case word == "...":
			p.gaps |= 1 << len(p.operands)
		case word == always:
			p.always = true
		case word == "$":
			ends = true
		case len(word) > 1 && word[0] == '-':
			test, err := compileFlags(word, absent)
			if err != nil {
				return nil, err
			}
			p.flags = append(p.flags, test)
		default:
			word, inverted := strings.CutPrefix(word, "^")
			if inverted {
				p.inverted |= 1 << len(p.operands)
			}
			var globs []glob
			for choice := range strings.SplitSeq(word, "|") {
				globs = append(globs, compileGlob(choice))
			}
			if absent {
				p.absent = append(p.absent, globs...)
			} else {
				p.operands = append(p.operands, globs)
			}
		}
	}
	if len(p.operands) > maxOperands {
		return nil, errors.New("has too many words")
	}
	if !ends {
		p.gaps |= 1 << len(p.operands)
	}
	return p, nil
}

func compileFlags(word string, absent bool) (flagTest, error) {
	test := flagTest{absent: absent}
	for choice := range strings.SplitSeq(word, "|") {
		name, value, hasValue := strings.Cut(strings.TrimLeft(choice, "-"), "=")
		if name == "" || choice[0] != '-' {
			return test, errors.New("mixes options and operands in one word")
		}
		f := flagGlob{name: compileGlob(name)}
		if len(name) == 1 {
			f.name = glob{name} // -d is not -D
		}
		if hasValue {
			f.value = compileGlob(value)
		}
		test.any = append(test.any, f)
	}
	return test, nil
}

func (p *pattern) matches(line *commandLine) bool {
	if line.inert && !p.always || len(line.operands) < len(p.operands) || !p.matchesOperands(line.operands) {
		return false
	}
	for _, test := range p.flags {
		if test.found(line.flags) == test.absent {
			return false
		}
	}
	// A word that may be an option's value, as in --name help, excuses nothing.
	excuses := func(o operand) bool { return !o.mayBeValue && anyMatches(p.absent, o.text) }
	return !slices.ContainsFunc(line.operands, excuses)
}

// matchesOperands runs all readings at once: bit i of states says that i operands of the pattern are matched.
func (p *pattern) matchesOperands(operands []operand) bool {
	states := uint64(1)
	for _, o := range operands {
		next := states & p.gaps
		if o.mayBeValue {
			next |= states &^ (1 << len(p.operands))
		}
		for i, globs := range p.operands {
			if states&(1<<i) != 0 && anyMatches(globs, o.text) != (p.inverted&(1<<i) != 0) {
				next |= 1 << (i + 1)
			}
		}
		if states = next; states == 0 {
			return false
		}
	}
	return states&(1<<len(p.operands)) != 0
}

func (t *flagTest) found(flags []flag) bool {
	for _, f := range flags {
		for _, g := range t.any {
			if g.name.matches(f.name) && (g.value == nil || g.value.matches(strings.ToLower(f.value))) {
				return true
			}
		}
	}
	return false
}
