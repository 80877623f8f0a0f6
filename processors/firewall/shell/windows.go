package shell

import (
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/literal"
)

// windowsTool interprets the commonest commands of PowerShell and cmd, as far as they read like shell.
func (in *interp) windowsTool(c invocation) (Value, bool) {
	switch c.name {
	case "powershell", "pwsh", "cmd":
		return in.windowsShell(c), true
	case "remove-item", "ri", "del", "erase", "rd", "rmdir":
		in.removeItem(c)
	case "get-content", "gc":
		return in.readAll(in.options(c.args, "").operands, c.stdin, 0), true
	case "invoke-webrequest", "iwr", "invoke-restmethod", "irm":
		o := in.options(c.args, "-OutFile -Method -Body")
		file, _ := o.value("-OutFile")
		return in.writeOrPrint(file.Text, in.request("GET", Value{Text: o.operand(0)}, c.stdin)), true
	case "invoke-expression", "iex":
		if code := join(joinWords(c.args), c.stdin); !strings.HasPrefix(code.Text, "-") {
			return in.evaluate(code, Value{}), true
		}
	default:
		return Value{}, false
	}
	return Value{}, true
}

func (in *interp) windowsShell(c invocation) Value {
	for i, arg := range c.args {
		switch option, code := strings.ToLower(arg.Text), joinWords(c.args[i+1:]); option {
		case "/c", "/k", "-c", "-command":
			return in.childShell(code.with(fromPowerShell(code.Text)), nil, c.stdin)
		case "-e", "-ec", "-enc", "-encodedcommand":
			text, ok := literal.Decode("base64", code.Text)
			if !ok {
				text = effect.Hole
			}
			// The encoding is UTF-16, which for ASCII differs only by zero bytes.
			text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), effect.Hole)
			return in.childShell(code.with(fromPowerShell(text)).tagged(effect.Decoded), nil, c.stdin)
		}
	}
	return in.childShell(c.stdin, nil, Value{})
}

// fromPowerShell rewrites paths and variables the way the shell's parser needs them.
func fromPowerShell(code string) string {
	return strings.NewReplacer(`\`, "/", "$env:TEMP", "/tmp", "$env:", "$", "%USERPROFILE%", "$HOME", "%TEMP%", "/tmp").Replace(code)
}

func (in *interp) removeItem(c invocation) {
	recursive := false
	var targets []Value
	for _, arg := range c.args {
		switch option := strings.ToLower(arg.Text); {
		case option == "-whatif":
			return
		case option == "/s" || strings.HasPrefix(option, "-r"):
			recursive = true
		case !strings.HasPrefix(option, "-") && !slices.Contains([]string{"/q", "/f", "/a"}, option):
			targets = append(targets, arg)
		}
	}
	// Without /s, rmdir removes only empty folders.
	if recursive || c.name != "rmdir" && c.name != "rd" {
		in.removeAll(targets, effect.Recursive.When(recursive))
	}
}
