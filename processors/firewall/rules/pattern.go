package rules

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
)

// maxOperands caps a pattern's operands, so that its states fit in one word.
const maxOperands = 32

// In a pattern, unknownWord matches a word that cannot be read from the
// command, and anyProgram a program that nothing else speaks of.
const (
	unknownWord = "<unknown>"
	anyProgram  = "<other>"
)

// pattern matches a program's arguments, as in "git push -f|--force !-n".
type pattern struct {
	programs []string
	valued   map[string]*optionSet
	// operands must lead the command's operands, in order. gaps has bit i set
	// if any number may come before operand i, or after the last.
	operands [][]glob
	gaps     uint64
	flags    []flagTest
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
	parts := strings.Split(strings.NewReplacer(`\*`, star, `\s`, " ").Replace(strings.ToLower(word)), "*")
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
		case word == "$":
			ends = true
		case len(word) > 1 && word[0] == '-':
			test, err := compileFlags(word, absent)
			if err != nil {
				return nil, err
			}
			p.flags = append(p.flags, test)
		default:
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
	if line.inert || len(line.operands) < len(p.operands) {
		return false
	}
	for _, test := range p.flags {
		if test.found(line.flags) == test.absent {
			return false
		}
	}
	return p.matchesOperands(line.operands) && !slices.ContainsFunc(line.operands, func(o operand) bool { return anyMatches(p.absent, o.text) })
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
			if states&(1<<i) != 0 && anyMatches(globs, o.text) {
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
		if len(f.name) > 1 {
			f.name = strings.ToLower(f.name)
		}
		for _, g := range t.any {
			if g.name.matches(f.name) && (g.value == nil || g.value.matches(strings.ToLower(f.value))) {
				return true
			}
		}
	}
	return false
}

// optionSet holds the names, without dashes, of a program's options that take a value.
type optionSet struct{ names []string }

func (s *optionSet) has(name string) bool { return s != nil && slices.Contains(s.names, name) }

func valuedOptions(options map[string]string) map[string]*optionSet {
	valued := map[string]*optionSet{}
	for _, programs := range slices.Sorted(maps.Keys(options)) {
		set := &optionSet{}
		for option := range strings.FieldsSeq(options[programs]) {
			set.names = append(set.names, strings.TrimLeft(option, "-"))
		}
		for program := range strings.SplitSeq(programs, "|") {
			valued[program] = set
		}
	}
	return valued
}

// commandLine is a program's arguments, split as far as can be without knowing all its options.
type commandLine struct {
	valued   *optionSet
	flags    []flag
	operands []operand
	// inert is set if the program would only print help or say what it would do.
	inert bool
}

// flag is an option without its dashes, with what is or may be its value.
type flag struct{ name, value string }

type operand struct {
	text string
	// mayBeValue is set after an option that may or may not take a value.
	mayBeValue bool
}

func (l *commandLine) split(args []string, valued *optionSet) {
	*l = commandLine{valued: valued, flags: l.flags[:0], operands: l.operands[:0]}
	l.inert = len(args) == 1 && (args[0] == "--version" || args[0] == "-V" || args[0] == "-?")
	ended, open := false, false
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case ended || len(arg) < 2 || arg[0] != '-':
			l.operands, open = append(l.operands, operand{strings.ToLower(arg), open}), false
			continue
		case arg == "--":
			// Whether there is one matters to some programs, so it counts as an operand that may be skipped.
			l.operands, ended, open = append(l.operands, operand{arg, true}), true, false
			continue
		}
		name, value, attached := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if arg[1] != '-' && len(name) > 1 && arg[1] > '9' && !valued.has(name) {
			// Either one long option, as in -auto-approve, or several short ones.
			if !attached && i+1 < len(args) {
				value = args[i+1]
			}
			l.flags = append(l.flags, flag{name, value})
			l.inert = l.inert || name == "help" || name == "dry-run"
			name, value, attached = l.splitCluster(arg[1:])
		}
		if !attached && i+1 < len(args) {
			value = args[i+1]
		}
		if open = !attached && !valued.has(name); !attached && !open {
			i++
		}
		l.flags = append(l.flags, flag{name, value})
		switch name {
		case "help":
			l.inert = true
		case "h":
			l.inert = l.inert || arg == "-h" && open && i == len(args)-1
		case "dry-run", "dryrun", "what-if":
			l.inert = !attached || value != "none" && value != "false" && value != "0" && effect.Known(value)
		}
	}
}

// splitCluster adds the letters of -abc but the last, or the first that takes a value, and returns that one.
func (l *commandLine) splitCluster(letters string) (name, value string, attached bool) {
	for i := range min(len(letters)-1, 64) {
		if name = letters[i : i+1]; l.valued.has(name) || letters[i+1] == '=' || letters[i+1] == '-' {
			return name, strings.TrimPrefix(letters[i+1:], "="), true
		}
		l.flags = append(l.flags, flag{name, letters[i+1:]})
	}
	return letters[len(letters)-1:], "", false
}
