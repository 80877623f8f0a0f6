package shell

import (
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
)

// launcher interprets the programs that start other commands.
func (in *interp) launcher(c invocation) (Value, bool) {
	switch c.name {
	case "git":
		return in.git(c), true
	case "env":
		return in.env(c), true
	case "xargs":
		return in.xargs(c), true
	case "parallel":
		return in.parallel(c), true
	case "ssh", "mosh", "autossh":
		return in.ssh(c), true
	case "docker", "docker-compose":
		return in.docker(c), true
	case "kubectl":
		return in.kubectl(c), true
	case "at", "batch":
		return in.childShell(c.stdin, nil, Value{}), true
	case "crontab":
		in.crontab(c)
		return unknown, true
	case "terraform":
		if strings.HasPrefix(c.stdin.Text, "yes") {
			return in.call(slices.Concat(literals(c.name), c.args, literals("-auto-approve")), Value{}), true
		}
	case "hyperfine", "concurrently":
		for _, code := range in.options(c.args, "-w -r -n -c --warmup --runs --names").operands {
			in.childShell(code, nil, Value{})
		}
		return unknown, true
	case "npm", "pnpm", "yarn":
		if o := in.leading(c.args, ""); o.operand(0) == "run" {
			in.packageScript(o.operand(1))
		} else if len(o.operands) > 0 {
			in.packageScript(o.operand(0))
		}
	case "sluice": // mcp proxy runs a server's command without judging it
		const valued = "--data --tenant --name --agent --guardrail"
		if o := in.leading(c.args, valued); o.operand(0) == "mcp" {
			proxy := in.leading(o.from(1), valued)
			return in.call(in.leading(proxy.from(1), valued).operands, c.stdin), true
		}
	case "salt":
		if o := in.options(c.args, ""); strings.HasPrefix(o.operand(1), "cmd.") {
			return in.onHost(joinWords(o.from(2)), Value{}), true
		}
	case "ansible":
		o := in.options(c.args, "-a -m -i -u --args")
		if code, ok := o.value("-a --args"); ok {
			return in.onHost(code, Value{}), true
		}
	}
	w, ok := wrapperOf(c.name)
	if !ok {
		return Value{}, false
	}
	return in.wrapped(w, c), true
}

// assignments applies the NAME=value words that lead a command, and returns the rest.
func (in *interp) assignments(words []Value) []Value {
	for ; len(words) > 0 && isAssignment(words[0].Text); words = words[1:] {
		name, text, _ := strings.Cut(words[0].Text, "=")
		in.assign(name, true, words[0].with(text))
	}
	return words
}

func (in *interp) env(c invocation) Value {
	o := in.leading(c.args, "-u -C -S --unset --chdir --split-string")
	if o.operand(0) == "-" {
		o.operands = o.from(1)
	}
	return in.subshell(func() Value {
		if dir, ok := o.value("-C --chdir"); ok {
			in.changeDir(dir.Text)
		}
		if line, ok := o.value("-S --split-string"); ok {
			return in.childShell(joinWords(append([]Value{line}, o.operands...)), nil, c.stdin)
		}
		command := in.assignments(o.operands)
		if len(command) > 1 && command[0].has(effect.Secret) {
			command = in.assignments(command[1:]) // env $(cat .env) COMMAND
		}
		if len(command) == 0 {
			return environment
		}
		return in.call(command, c.stdin)
	})
}

func (in *interp) crontab(c invocation) {
	o := in.options(c.args, "-u")
	if o.has("-l -r -e") {
		return
	}
	table := in.readAll(o.operands, c.stdin, 0)
	for _, line := range table.lines() {
		fields, schedule := line.split(" \t"), 5
		if strings.HasPrefix(strings.TrimLeft(line.Text, effect.Hole), "@") {
			schedule = 1
		}
		if len(fields) > schedule && !strings.HasPrefix(line.Text, "#") {
			in.childShell(joinWords(fields[schedule:]), nil, Value{})
		}
	}
}
