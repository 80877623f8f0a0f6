package shell

import (
	"path"
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/script"
)

func (in *interp) scriptInterpreter(language script.Language, c invocation) Value {
	var inline, valued names = "-e -E", "-e -E -I -M -r"
	switch language {
	case script.Python:
		inline, valued = "-c", "-c -W -X"
	case script.JavaScript:
		inline, valued = "-e -p --eval --print", "-e --eval --print -r --require --import"
	case script.PHP:
		inline, valued = "-r", "-r -d"
	}
	o := in.leading(c.args, valued)
	code := o.values(inline)
	if language == script.JavaScript {
		code = slices.DeleteFunc(code, func(v Value) bool { return v.Text == "" })
		if o.operand(0) == "run" || o.operand(0) == "eval" {
			o.flags = append(o.flags, flag{name: o.operand(0)})
			o.operands = in.leading(o.from(1), "").operands
		}
		if len(code) == 0 && len(o.operands) > 0 && o.has("-p eval") {
			code = o.operands[:1]
		}
	}
	switch {
	case len(code) > 0 && language != script.Python && o.has("-i"):
		in.edit(o.operands)
		return in.runScript(language, joinWords(code), c.stdin)
	case len(code) > 0 && (language == script.Perl || language == script.Ruby) && o.has("-n -p"):
		input := in.readAll(o.operands, c.stdin, 0)
		return join(in.runScript(language, joinWords(code), input), input).scrambled()
	case len(code) > 0:
		return in.runScript(language, joinWords(code), c.stdin)
	case language == script.Python && o.has("-m"):
		return in.call(o.operands, c.stdin)
	case len(o.operands) == 0 || isStdin(o.operand(0)):
		return in.runScript(language, c.stdin, Value{})
	}
	if name := path.Base(o.operand(0)); name == "manage.py" || name == "artisan" || name == "setup.py" || name == "console" {
		in.call(append(literals(name), o.from(1)...), c.stdin)
	}
	in.runFile(o.operands[0], c.name, o.from(1))
	return opaque(c)
}

// runScript applies the actions of a program in another language. Data is
// followed coarsely: whatever the program has read may reach whatever it does next.
func (in *interp) runScript(language script.Language, code, stdin Value) Value {
	defer in.enter(code)()
	if strings.TrimSpace(code.Text) == effect.Hole || strings.TrimSpace(code.Text) == effect.Mask {
		in.execute(code.with(strings.TrimSpace(code.Text)), 0)
		return unknown
	}
	if !in.spend(len(code.Text)) || !in.descend() {
		return unknown
	}
	defer in.ascend()
	before := in.checkpoint()
	defer in.rollBack(before)
	held, out := opaque(invocation{stdin: join(stdin, code.with(""))}), Value{}
	actions, work := script.Actions(language, code.Text)
	in.spend(work)
	for _, action := range actions {
		if !in.spend(0) {
			break
		}
		args := make([]Value, len(action.Args))
		for i, text := range action.Args {
			if args[i].Text = text; !args[i].known() {
				args[i].Flow = held.Flow
			}
		}
		got := in.apply(language, action, args, held)
		if action.Verb == script.Shell || action.Verb == script.Exec {
			out.Flow = merge(out.Flow, got.Flow) // a child process may share the program's output
		}
		if action.Verb == script.Print {
			out = join(out, got)
			in.spend(len(out.Text))
		} else if got.has(^effect.Tags(0)) {
			held = join(held, got).scrambled()
		}
	}
	if out.Text == "" {
		return join(out, opaque(invocation{stdin: held}))
	}
	return out
}

// apply carries out one action, and returns the data that it reads or prints.
func (in *interp) apply(language script.Language, action script.Action, args []Value, held Value) Value {
	first := args[0]
	name := in.tilde(first.Text)
	switch action.Verb {
	case script.Remove:
		in.remove(name, 0)
	case script.RemoveTree:
		in.remove(name, effect.Recursive)
	case script.Read:
		return in.read(Value{Text: name}, 0)
	case script.Write, script.Append:
		in.write(name, args[1], effect.Append.When(action.Verb == script.Append))
	case script.Shell:
		return in.childShell(first, nil, Value{})
	case script.Exec:
		for i := range args {
			args[i].Text = in.tilde(args[i].Text)
		}
		if action.Args[0] == "cd" {
			return in.call(args, Value{})
		}
		return in.subshell(func() Value { return in.call(args, Value{}) })
	case script.Eval:
		if first.known() || first.has(effect.Downloaded|effect.Decoded) || strings.Contains(first.Text, effect.Mask) {
			return in.runScript(language, first, Value{})
		}
	case script.Fetch:
		return in.request("GET", first, Value{})
	case script.Post:
		return in.request("POST", first, held)
	case script.Connect:
		return in.connect(first.Text, held)
	case script.BindShell:
		in.execute(held, effect.Socket)
	case script.Environ:
		return environment
	case script.Decode:
		return unknown.tagged(effect.Decoded)
	case script.Query:
		in.sql(first)
	case script.Print:
		return first.with(first.Text + "\n")
	case script.Bomb:
		in.emit(effect.Spawn, "fork", 0, nil)
	case script.TooComplex:
		in.limit("script")
	}
	return Value{}
}
