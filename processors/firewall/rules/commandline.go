package rules

import (
	"maps"
	"slices"
	"strings"
)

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

// flag is an option without its dashes, with what is or may be its value. A long one's name is in lower case.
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
		// Most parsers hand an option the next word as its value, even one such as --dry-run.
		swallowed := open && strings.HasPrefix(args[i-1], "--") && !isSwitch(args[i-1][2:])
		if arg[1] != '-' && len(name) > 1 && arg[1] > '9' && !valued.has(name) {
			// Either one long option, as in -auto-approve, or several short ones.
			if !attached && i+1 < len(args) {
				value = args[i+1]
			}
			l.flags = append(l.flags, flag{name, value})
			l.inert = l.inert || !swallowed && !attached && (name == "help" || name == "dry-run")
			name, value, attached = l.splitCluster(arg[1:])
		}
		if !attached && i+1 < len(args) {
			value = args[i+1]
		}
		if open = !attached && !valued.has(name); !attached && !open {
			i++
		}
		l.flags = append(l.flags, flag{name, value})
		switch {
		case name == "no-dry-run":
			l.inert, l.flags = false, slices.DeleteFunc(l.flags, func(f flag) bool { return f.name == "n" })
		case swallowed:
		case name == "h":
			l.inert = l.inert || arg == "-h" && open && i == len(args)-1
		case name == "help" || name == "dry-run" || name == "dryrun" || name == "what-if":
			l.inert = !attached || isOn(value)
		}
	}
	for i, f := range l.flags {
		if len(f.name) > 1 {
			l.flags[i].name = strings.ToLower(f.name)
		}
	}
}

// isOn reports whether an option's value surely leaves it turned on.
func isOn(value string) bool {
	switch strings.ToLower(value) {
	case "true", "1", "yes", "client", "server":
		return true
	}
	return false
}

// isSwitch reports whether a long option, going by its first word, takes no value.
func isSwitch(name string) bool {
	first, _, _ := strings.Cut(name, "-")
	switch first {
	case "all", "force", "recursive", "yes", "quiet", "verbose", "no", "skip", "ignore", "keep", "delete", "prune", "purge",
		"hard", "mirror", "tags", "cascade", "wait", "volumes", "rm", "remove", "execute", "now", "allow", "dry", "cached", "workspaces":
		return true
	}
	return false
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
