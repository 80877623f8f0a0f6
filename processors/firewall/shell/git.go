package shell

import (
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/paths"
)

// git follows the places where git runs other commands. What git itself does is left to rules.
func (in *interp) git(c invocation) Value {
	o := in.leading(c.args, "-C -c --git-dir --work-tree")
	for _, setting := range o.values("-c") {
		key, value, _ := strings.Cut(setting.Text, "=")
		in.gitSetting(key, setting.with(value), o.from(1))
	}
	switch rest := o.from(1); o.operand(0) {
	case "config":
		if o := in.leading(rest, ""); len(o.operands) == 2 {
			in.gitSetting(o.operand(0), o.operands[1], nil)
		}
	case "submodule", "bisect":
		if o := in.leading(rest, ""); o.operand(0) == "foreach" || o.operand(0) == "run" {
			return in.childShell(joinWords(in.leading(o.from(1), "").operands), nil, Value{})
		}
	case "rebase":
		o := in.options(rest, "-x --exec")
		for _, code := range o.values("-x --exec") {
			in.childShell(code, nil, Value{})
		}
	case "rm":
		if o := in.options(rest, ""); !o.has("--cached -n --dry-run") {
			in.removeAll(o.operands, effect.Moved) // history keeps them
		}
	case "diff":
		if o := in.options(rest, ""); o.has("--no-index") {
			return in.readAll(o.operands, Value{}, 0).scrambled()
		}
	case "rev-parse":
		if len(rest) == 1 && rest[0].Text == "--show-toplevel" && in.place.Project != "" {
			return Value{Text: in.place.Project + "\n"}
		}
	case "ls-files":
		if o := in.options(rest, ""); o.has("-d --deleted") && !o.has("-c -m -o --cached --modified --others") {
			return listing(literals("."), []string{paths.Some})
		}
		return listing(literals("."), []string{"*"})
	}
	return unknown
}

func (in *interp) gitSetting(key string, value Value, args []Value) {
	key = strings.ToLower(key)
	switch code, isShell := strings.CutPrefix(value.Text, "!"); {
	case strings.HasPrefix(key, "alias.") && !isShell:
		in.call(slices.Concat(literals("git"), value.split(" "), args), Value{})
	case strings.HasPrefix(key, "alias.") || names("core.pager core.editor core.sshcommand core.fsmonitor").has(key):
		in.childShell(value.with(code), nil, unknown.with("\n"))
	}
}
