package shell

import (
	"path"
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/query"
)

// guess finds the commands and the SQL in the arguments of a program that is
// not modelled, by the conventions that many programs share.
func (in *interp) guess(c invocation) {
	if in.afterDashes(c) {
		return
	}
	// Only after an option, since a sentence too can have a command in it.
	sawOption := false
	for i, arg := range c.args {
		rest := c.args[i+1:]
		if !strings.HasPrefix(arg.Text, "-") {
			if sawOption && len(rest) > 0 && startsCommand(path.Base(arg.Text), rest[0].Text) {
				in.subshell(func() Value { return in.call(c.args[i:], c.stdin) })
				return
			}
			continue
		}
		sawOption = true
		name, text, attached := strings.Cut(arg.Text, "=")
		value := arg.with(text)
		if !attached && len(rest) > 0 {
			value = rest[0]
		}
		switch {
		case !strings.Contains(value.Text, " "):
		case name == "--exec" || strings.HasSuffix(name, "-hook"):
			in.childShell(value, nil, Value{})
		case name == "-ex" && strings.HasPrefix(value.Text, "shell "):
			in.childShell(value.with(value.Text[len("shell "):]), nil, Value{})
		case names("--sql --statement --query --query-string --execute --ddl -q -Q -e -c").has(name) && query.IsStatement(value.Text):
			in.sql(value)
		}
	}
}

// startsCommand reports whether two words can hardly be anything but the start of a command.
func startsCommand(program, next string) bool {
	switch program {
	case "rm", "shred", "chmod", "chown", "wipefs":
		return strings.HasPrefix(next, "-")
	case "dd":
		return strings.Contains(next, "f=")
	}
	return isShell(program) && (next == "-c" || next == "-lc") || strings.HasPrefix(program, "mkfs.")
}

// afterDashes judges the command in "TOOL exec … -- COMMAND", and reports whether there is one.
func (in *interp) afterDashes(c invocation) bool {
	at := slices.IndexFunc(c.args, func(arg Value) bool { return arg.Text == "--" })
	if at <= 0 || !slices.ContainsFunc(c.args[:at], func(arg Value) bool { return names("exec run ssh shell").has(arg.Text) }) {
		return false
	}
	if command := c.args[at+1:]; len(command) == 1 && command[0].known() {
		in.childShell(command[0], nil, c.stdin)
	} else if len(command) > 0 && command[0].known() {
		in.subshell(func() Value { return in.call(command, c.stdin) })
	}
	return true
}

// opaque returns the output of a program that is not understood: unknown, and possibly made from its input.
func opaque(c invocation) Value {
	flow := merge(c.stdin.Flow, flowOf(c.args))
	if flow != nil && flow.Tags != 0 {
		return Value{Text: effect.Hole, Flow: &Flow{Tags: flow.Tags, Origin: flow.Origin, Earlier: flow.Earlier, digested: true}}
	}
	if printsSetup(c) {
		return setup
	}
	return unknown
}

// setup is the shell settings that a tool prints for eval. It is known by its Flow's address.
var setup = Value{Text: effect.Hole, Flow: &Flow{}}

// printsSetup recognises the tools whose output is meant for eval, such as pyenv init.
func printsSetup(c invocation) bool {
	switch c.name {
	case "ssh-agent", "dircolors", "gpg-agent", "keychain", "lesspipe", "thefuck", "register-python-argcomplete", "resize":
		return true
	}
	if len(c.args) == 0 {
		return false
	}
	switch c.args[0].Text {
	case "init", "env", "hook", "shellenv", "completion", "completions", "docker-env", "activate", "shell.bash", "shell.zsh", "shell", "signin", "export":
		return true
	}
	return false
}
