package shell

import (
	"path"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/literal"
	"example.com/sluice/processors/firewall/paths"
)

// builtin interprets the shell's own commands, and the programs that only print a name or a path.
func (in *interp) builtin(c invocation) (Value, bool) {
	switch c.name {
	case ":", "true", "false", "exit", "return":
	case "cd", "pushd", "chdir":
		o := in.leading(c.args, "")
		in.changeDir(o.operand(0))
	case "popd":
		in.changeDir("-")
	case "echo":
		return echo(c.args), true
	case "printf":
		return in.printf(c.args), true
	case "yes":
		return join(joinWords(c.args), Value{Text: "y\n"[min(len(c.args), 1):]}), true
	case "read", "mapfile", "readarray":
		in.readVariables(c)
	case "unset":
		for _, name := range in.options(c.args, "").operands {
			in.assign(name.Text, false, Value{})
		}
	case "set":
		if len(c.args) == 0 {
			return environment, true
		}
		if o := in.leading(c.args, "-o"); len(o.operands) > 0 && !strings.HasPrefix(o.operand(0), "+") {
			in.params = o.operands
		}
	case "shift":
		if len(in.params) > 0 && len(c.args) == 0 {
			in.params = in.params[1:]
		} else {
			in.params = nil
		}
	case "printenv":
		if len(c.args) == 0 {
			return environment, true
		}
		return joinWords(in.lookup(c.args[0].Text)), true
	case "eval":
		return in.evaluate(joinWords(in.leading(c.args, "").operands), c.stdin), true
	case "trap":
		if o := in.leading(c.args, ""); len(o.operands) > 1 {
			in.print(in.subshell(func() Value { return in.evaluate(o.operands[0], Value{}) }))
		}
	case "alias":
		in.defineAliases(c.args)
	default:
		return in.namingTool(c)
	}
	return Value{}, true
}

func (in *interp) namingTool(c invocation) (Value, bool) {
	var last Value
	if len(c.args) > 0 {
		last = c.args[len(c.args)-1]
	}
	text := effect.Hole
	switch c.name {
	case "pwd":
		text = in.dir
	case "whoami", "logname":
		text = path.Base(in.place.Home)
	case "seq", "nproc", "jobs", "uuidgen":
		if o := in.options(c.args, ""); !o.has("-f -s --format --separator") {
			text = someNumber
		}
	case "date":
		if text = someNumber; strings.HasPrefix(last.Text, "+") {
			text = strings.ReplaceAll(last.Text[1:], "%", "")
		}
	case "mktemp":
		o := in.options(c.args, "-p --suffix")
		if text = "/tmp/tmp." + someNumber; strings.Contains(o.operand(0), "/") {
			text = o.operand(0)
		}
	case "which", "type":
		text = "/usr/bin/" + path.Base(last.Text)
	case "realpath", "readlink":
		text = in.resolve(last.Text)
	case "dirname":
		if last.known() {
			text = path.Dir(last.Text)
		}
	case "basename":
		if o := in.options(c.args, "-s"); len(o.flags) == 0 && effect.Known(o.operand(0)+o.operand(1)) {
			text = strings.TrimSuffix(path.Base(o.operand(0)), o.operand(1))
		}
	case "ps":
		if o := in.options(c.args, "-o"); o.has("-e -A -a") || strings.Contains(o.operand(0), "x") {
			return Value{Text: processes + "*"}, true
		}
	case "pgrep", "pidof":
		text = processes + last.Text
	default:
		return Value{}, false
	}
	return last.with(text + "\n"), true
}

// processes starts a value that stands for the ids of the processes named after it.
const processes = "pid:"

func (in *interp) changeDir(to string) {
	switch to {
	case "":
		to = in.tilde("~")
	case "-":
		to = effect.Hole
	}
	var others []string
	for _, dir := range in.otherDirs {
		others = append(others, in.resolveIn(dir, to))
	}
	if in.spend(len(in.dir) + len(to)) {
		in.dir, in.otherDirs = in.resolve(to), others
	}
	if paths.IsGlob(path.Base(in.dir)) && in.place.Classify(in.dir).Any(effect.ProjectRoot) {
		in.dir = path.Dir(in.dir) + "/" + paths.Some // for d in */; do cd $d
	}
}

func echo(args []Value) Value {
	end, escapes := "\n", false
	for len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' && strings.Trim(args[0].Text[1:], "neE") == "" {
		if strings.Contains(args[0].Text, "n") {
			end = ""
		}
		escapes = escapes || strings.Contains(args[0].Text, "e")
		args = args[1:]
	}
	out := joinWords(args)
	if unescaped := out.with(literal.Unescape(out.Text)); escapes {
		out = unescaped
	} else {
		out = out.Or(unescaped) // without -e, it depends on the shell
	}
	return out.with(out.Text + end)
}

func (in *interp) printf(args []Value) Value {
	o := in.leading(args, "-v")
	if len(o.operands) == 0 {
		return Value{}
	}
	format, args := o.operands[0].with(literal.Unescape(o.operand(0))), o.from(1)
	var out builder
	for in.spend(len(format.Text)) {
		before := len(args)
		for rest := format.Text; rest != ""; {
			text, directive, found := strings.Cut(rest, "%")
			out.add(format.with(text))
			cuts := strings.HasPrefix(strings.TrimLeft(directive, "-+ #0123456789"), ".")
			if directive = strings.TrimLeft(directive, "-+ #.0123456789"); !found || directive == "" {
				break
			}
			if rest = directive[1:]; directive[0] == '%' {
				out.add(Value{Text: "%"})
			} else if len(args) > 0 {
				out.add(formatted(args[0], directive[0], cuts))
				args = args[1:]
			}
		}
		if len(args) == 0 || len(args) == before {
			break
		}
	}
	if name, ok := o.value("-v"); ok {
		in.assign(name.Text, false, out.value())
		return Value{}
	}
	return out.value()
}

func formatted(arg Value, verb byte, cuts bool) Value {
	switch {
	case verb == 'c' || verb == '*' || cuts && (verb == 's' || verb == 'b'):
		return arg.scrambled()
	case verb == 'b':
		return arg.with(literal.Unescape(arg.Text))
	}
	return arg
}

func (in *interp) readVariables(c invocation) {
	o := in.options(c.args, "-d -n -N -p -u")
	line := c.stdin.with(strings.TrimSpace(c.stdin.Text))
	if line.Text == "" || len(o.operands) > 1 || strings.Contains(line.Text, "\n") {
		line = line.scrambled()
	}
	if len(o.operands) == 0 {
		in.set("REPLY", false, line)
	}
	for _, name := range o.operands {
		in.set(name.Text, false, line)
	}
}

// defineAliases judges each body at once, since a shell that stays open can use it in the next command.
func (in *interp) defineAliases(args []Value) {
	for _, arg := range args {
		name, body, ok := strings.Cut(arg.Text, "=")
		if !ok {
			continue
		}
		in.print(in.subshell(func() Value { return in.evaluate(arg.with(body), Value{}) }))
		if in.aliases == nil {
			in.aliases = map[string]string{}
		}
		in.aliases[name] = body
	}
}
