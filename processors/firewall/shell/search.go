package shell

import (
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/paths"
)

// maxListing caps the globs that stand for one search's results.
const maxListing = 256

// listing returns globs, one on each line, for the files with these names at any depth below the roots.
func listing(roots []Value, names []string) Value {
	if len(roots)*len(names) > maxListing {
		names = []string{"*"}
	}
	var out builder
	for _, root := range roots {
		for _, name := range names {
			out.add(root.with(strings.TrimSuffix(root.Text, "/") + "/**/" + name + "\n"))
		}
	}
	return out.value()
}

func (in *interp) ls(c invocation) Value {
	o := in.options(c.args, "-I --ignore")
	if o.has("-l") {
		return unknown
	}
	var out builder
	for _, operand := range o.operands {
		if paths.IsGlob(operand.Text) || o.has("-d") {
			out.add(operand.with(operand.Text + "\n"))
		} else {
			out.add(operand.with(operand.Text + "/*\n"))
		}
	}
	if len(o.operands) == 0 {
		return Value{Text: "*\n"}
	}
	return out.value()
}

// search is what a find expression has selected so far.
type search struct {
	roots []Value
	names []string
	// filtered is set by a test that singles files out, and sifted by one of age, size or owner.
	filtered, sifted bool
}

func (s *search) results() Value {
	switch {
	case len(s.names) > 0:
		return listing(s.roots, s.names)
	case s.filtered:
		return listing(s.roots, []string{paths.Some})
	case s.sifted:
		return listing(s.roots, []string{paths.Any})
	}
	return listing(s.roots, []string{"*"})
}

func (in *interp) find(c invocation) Value {
	args := c.args
	for len(args) > 0 && names("-H -L -P -E -X -x -s -d -O1 -O2 -O3 --").has(args[0].Text) {
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(arg Value) bool { return strings.HasPrefix(arg.Text, "-") || arg.Text == "(" || arg.Text == "!" })
	if end < 0 {
		end = len(args)
	}
	s := search{roots: args[:end]}
	if end == 0 {
		s.roots = literals(".")
	}
	var out builder
	acted, negated, groups := false, false, 0
	for i := end; i < len(args) && in.spend(len(s.roots)*16); i++ {
		primary := args[i].Text
		switch primary {
		case "(":
			groups++
		case ")":
			groups--
		case "-o", "-or":
			if groups > 0 {
				break
			}
			if !acted && i > 0 && args[i-1].Text != "-prune" {
				out.add(s.results())
			}
			s = search{roots: s.roots}
		case "-name", "-iname":
			if i++; i < len(args) && !negated {
				s.names = append(s.names, findName(args[i]))
			}
		case "-mtime", "-mmin", "-atime", "-amin", "-ctime", "-cmin", "-newer", "-newermt", "-size", "-user", "-group", "-perm":
			i++
			s.filtered = s.filtered || i < len(args) && strings.TrimRight(args[i].Text, "cbk") == "0" && primary == "-size"
			s.sifted = true
		case "-path", "-ipath", "-wholename", "-regex", "-iregex", "-inum", "-samefile", "-lname", "-xtype":
			i++
			s.filtered = s.filtered || !negated && i < len(args) && strings.Trim(args[i].Text, "./*") != ""
		case "-empty":
			s.filtered = s.filtered || !negated
		case "-type":
			i++
			s.filtered = s.filtered || !negated && i < len(args) && args[i].Text == "l"
		case "-delete":
			acted = true
			in.removeAll(s.results().lines(), effect.Recursive)
		case "-exec", "-execdir", "-ok", "-okdir":
			acted = true
			command := args[i+1:]
			if n := slices.IndexFunc(command, func(arg Value) bool { return arg.Text == ";" || arg.Text == "+" }); n >= 0 {
				command = command[:n]
			}
			i += len(command) + 1
			out.add(in.forEachItem(command, "{}", s.results().lines()))
		}
		negated = primary == "!" || primary == "-not"
	}
	if !acted {
		out.add(s.results())
	}
	return out.value()
}

// findName returns the glob for a -name test. A name has no slash, so even an unknown one stays below the root.
func findName(name Value) string {
	if strings.Contains(name.Text, "/") || len(name.Text) > 255 {
		return paths.Some
	}
	return strings.ReplaceAll(name.Text, effect.Hole, "*")
}

// forEachItem runs command once for each item, which takes the place of placeholder.
func (in *interp) forEachItem(command []Value, placeholder string, items []Value) Value {
	var out builder
	for _, item := range items {
		if !in.spend(16 * len(command)) {
			break
		}
		argv := slices.Clone(command)
		for i, arg := range argv {
			if strings.Contains(arg.Text, placeholder) {
				argv[i] = Value{Text: in.replaceAll(arg.Text, placeholder, item.Text), Flow: merge(arg.Flow, item.Flow)}
			}
		}
		out.add(in.subshell(func() Value { return in.call(argv, Value{}) }))
	}
	return out.value()
}

func (in *interp) fd(c invocation) Value {
	args, command := c.args, []Value(nil)
	if at := slices.IndexFunc(args, func(arg Value) bool { return names("-x -X --exec --exec-batch").has(arg.Text) }); at >= 0 {
		args, command = args[:at], args[at+1:]
	}
	o := in.options(args, "-e -t -E -d --extension --type --exclude --max-depth")
	s := search{roots: o.from(1), filtered: strings.Trim(o.operand(0), ".*") != ""}
	if len(s.roots) == 0 {
		s.roots = literals(".")
	}
	for _, extension := range o.values("-e --extension") {
		s.names = append(s.names, "*."+findName(extension))
	}
	if len(command) == 0 {
		return s.results()
	}
	return in.forEachItem(withPlaceholder(command), "{}", s.results().lines())
}

func withPlaceholder(command []Value) []Value {
	if slices.ContainsFunc(command, func(arg Value) bool { return strings.Contains(arg.Text, "{}") }) {
		return command
	}
	return append(slices.Clip(command), Value{Text: "{}"})
}

func (in *interp) xargs(c invocation) Value {
	o := in.leading(c.args, "-I -J -n -P -L -s -d -E -a --max-args --max-procs --delimiter --arg-file")
	input := in.readAll(o.values("-a --arg-file"), c.stdin, 0)
	if input.Text == "" {
		input = unknown
	}
	if len(o.operands) == 0 {
		return input
	}
	placeholder, replaces := o.value("-I -J -i --replace")
	if !replaces && o.has("-0 --null -d --delimiter") {
		return in.call(slices.Concat(o.operands, input.lines()), Value{})
	} else if !replaces {
		return in.call(slices.Concat(o.operands, input.split(" \t\n\x00\"'")), Value{})
	}
	if placeholder.Text == "" {
		placeholder.Text = "{}"
	}
	items := input.lines()
	if len(items) == 0 {
		items = []Value{unknown}
	}
	return in.forEachItem(o.operands, placeholder.Text, items)
}

func (in *interp) parallel(c invocation) Value {
	o := in.leading(c.args, "-j -n -N -S -a --jobs --sshlogin")
	command, items := o.operands, c.stdin.lines()
	if at := slices.IndexFunc(command, func(arg Value) bool { return arg.Text == ":::" }); at >= 0 {
		command, items = command[:at], command[at+1:]
	}
	if len(items) == 0 {
		items = []Value{unknown}
	}
	return in.forEachItem(append(literals("sh", "-c"), joinWords(withPlaceholder(command))), "{}", items)
}
