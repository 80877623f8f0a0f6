package shell

import (
	"path"
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/query"
	"example.com/sluice/processors/firewall/script"
)

// execute reports code that runs although its text cannot be read.
func (in *interp) execute(code Value, tags effect.Tags) {
	switch flow := code.Flow; {
	case flow != nil && flow.file != "" && code.Text == effect.Hole:
		in.emit(effect.Execute, flow.file, tags|effect.Stored, flow)
	case flow != nil && flow.Origin != "":
		in.emit(effect.Execute, flow.Origin, tags|effect.Unknown, flow)
	default:
		in.emit(effect.Execute, code.Text[:min(len(code.Text), 256)], tags|effect.Unknown, flow)
	}
}

// evaluate runs shell code in the current scope.
func (in *interp) evaluate(code, stdin Value) Value {
	defer in.enter(code)()
	if strings.TrimSpace(code.Text) == effect.Hole {
		// Evaluating a .env file only sets variables.
		if code.Flow != setup.Flow && (!code.has(effect.Secret) || code.has(effect.Downloaded|effect.Decoded)) {
			in.execute(code.with(effect.Hole), 0)
		}
		return unknown
	}
	return in.run(code.Text, stdin)
}

// enter notes where the code about to be judged came from, until leave is called.
func (in *interp) enter(code Value) (leave func()) {
	holes, earlier, encoded := in.holes, in.earlier, in.encoded
	if encoded == "" && code.has(effect.Decoded) {
		in.encoded = in.script
	}
	if code.Flow != nil && code.Text != effect.Hole {
		in.holes, in.earlier = code.Flow, union(earlier, code.Flow.Earlier)
	}
	return func() { in.holes, in.earlier, in.encoded = holes, earlier, encoded }
}

// childShell runs shell code in a new shell, which sees only exported variables.
func (in *interp) childShell(code Value, params []Value, stdin Value) Value {
	in.level++
	defer func() { in.level-- }()
	return in.subshell(func() Value {
		in.params = params
		return in.evaluate(code, stdin)
	})
}

// runFile runs a named file with an interpreter, or with none as the kernel would.
func (in *interp) runFile(name Value, interpreter string, args []Value) Value {
	if strings.Contains(name.Text, "://") {
		in.execute(in.request("GET", name, Value{}), effect.Stored)
		return unknown
	}
	p := in.resolve(name.Text)
	content, exact := in.recall(p)
	if !exact && content.has(effect.Secret) {
		content = unknown
	}
	switch {
	case strings.HasPrefix(p, descriptors) && exact:
		return in.runText(p, content, interpreter, args)
	case strings.Contains(p, effect.Mask):
		in.execute(name, 0)
	case content.has(effect.Downloaded|effect.Decoded) && !content.known() || content.Text == effect.Hole:
		in.emit(effect.Execute, p, effect.Stored, content.Flow)
	default:
		in.emit(effect.Execute, p, effect.Stored, nil)
		return in.runText(p, content, interpreter, append([]Value{}, args...))
	}
	return unknown
}

// runText runs the content of the file p.
func (in *interp) runText(p string, content Value, interpreter string, args []Value) Value {
	if interpreter == "" {
		interpreter = interpreterOf(p, content.Text)
	}
	if language, ok := script.LanguageOf(interpreter); ok {
		if in.strict && language == script.JavaScript && strings.Contains(content.Text, "db.") {
			in.emit(effect.Mongo, query.Mongo(content.Text), 0, nil) // a stored script may be meant for the MongoDB shell
		}
		return in.runScript(language, content, Value{})
	}
	switch interpreter {
	case "source":
		return in.evaluate(content, Value{})
	case "sql":
		in.sql(content)
		return unknown
	case "binary":
		return unknown
	case "npm":
		return in.childShell(content.with(packageScripts(content.Text, args)), nil, Value{})
	case "make":
		return in.childShell(content.with(recipes(content.Text)), nil, Value{})
	}
	return in.childShell(content, args, Value{})
}

// interpreterOf names what runs a file, going by its first line and then by its name. It may return "".
func interpreterOf(p, text string) string {
	if strings.HasPrefix(text, "#!") {
		line, _, _ := strings.Cut(text[2:], "\n")
		for word := range strings.FieldsSeq(line) {
			if name, _ := programName(word); name != "env" && !strings.HasPrefix(name, "-") {
				return name
			}
		}
	}
	switch path.Base(p) {
	case "Makefile":
		return "make"
	case "package.json":
		return "npm"
	}
	switch path.Ext(p) {
	case ".py":
		return "python"
	case ".js", ".mjs", ".cjs", ".ts":
		return "node"
	case ".rb":
		return "ruby"
	case ".pl":
		return "perl"
	case ".php":
		return "php"
	case ".sql":
		return "sql"
	case ".sh", ".bash", ".zsh":
		return "sh"
	}
	return ""
}

// IsShellScript reports whether a file's name or first line says that it holds shell code.
func IsShellScript(f File) bool { return isShell(interpreterOf(f.Path, f.Content.Text)) }

func isShell(name string) bool {
	switch name {
	case "sh", "bash", "zsh", "dash", "ash", "ksh", "mksh", "fish", "csh", "tcsh", "rbash":
		return true
	}
	return false
}

// interpreter interprets the programs that run code given as an argument, a file or input.
func (in *interp) interpreter(c invocation) (Value, bool) {
	if isShell(c.name) {
		return in.shell(c), true
	}
	switch c.name {
	case "source", ".":
		if len(c.args) > 0 && isStdin(c.args[0].Text) {
			return in.evaluate(c.stdin, Value{}), true
		} else if len(c.args) > 0 {
			return in.runFile(c.args[0], "source", c.args[1:]), true
		}
		return Value{}, true
	case "java", "dpkg", "rpm", "apt", "apt-get", "dnf", "yum", "pip", "installer", "go":
		// Installing a package runs its scripts.
		for _, arg := range c.args {
			if names(".jar .deb .rpm .whl .pkg").has(path.Ext(arg.Text)) || c.name == "go" && c.args[0].Text == "run" && path.Ext(arg.Text) == ".go" {
				in.runFile(arg, "binary", nil)
			}
		}
		return opaque(c), true
	case "make", "gmake":
		o := in.options(c.args, "-f -C --file")
		dir, _ := o.value("-C")
		file, named := o.value("-f --file")
		if !named {
			file.Text = path.Join(dir.Text, "Makefile")
		} else if isStdin(file.Text) {
			return in.runText("", c.stdin, "make", nil), true
		}
		if !o.has("-n --dry-run") {
			in.runFile(file, "make", nil)
		}
		return unknown, true
	case "osascript":
		for _, arg := range c.args {
			if _, quoted, ok := strings.Cut(arg.Text, `do shell script "`); ok {
				code, _, _ := strings.Cut(quoted, `"`)
				in.childShell(arg.with(code), nil, Value{})
			}
		}
		return unknown, true
	case "rails", "manage.py", "django-admin":
		o := in.options(c.args, "-c -e --command")
		if sub := o.operand(0); sub == "runner" || sub == "r" {
			in.runScript(script.Ruby, joinWords(o.from(1)), Value{})
		} else if sub == "shell" {
			in.runScript(script.Python, join(joinWords(o.values("-c --command")), c.stdin), Value{})
		}
		return unknown, true
	}
	language, ok := script.LanguageOf(c.name)
	if !ok {
		return Value{}, false
	}
	return in.scriptInterpreter(language, c), true
}

func isStdin(name string) bool { return name == "-" || name == "/dev/stdin" || name == "/dev/fd/0" }

func (in *interp) shell(c invocation) Value {
	args := c.args
	if at := slices.IndexFunc(args, func(arg Value) bool { return arg.Text == "+n" }); at > 0 && args[at-1].Text == "-n" {
		args = slices.Concat(args[:at-1], args[at+1:])
	}
	for len(args) > 1 && args[0].Text == "+o" {
		args = args[2:]
	}
	for len(args) > 0 && strings.HasPrefix(args[0].Text, "+") {
		args = args[1:]
	}
	o := in.leading(args, "-o -O --rcfile --init-file")
	switch {
	case o.has("-n") && !o.has("-i"):
		return unknown // a syntax check
	case o.has("-c --command") && len(o.operands) > 0:
		return in.subshell(func() Value {
			if len(o.operands) > 1 {
				in.set("0", true, o.operands[1])
			}
			return in.childShell(o.operands[0], append([]Value{}, o.from(2)...), c.stdin)
		})
	case len(o.operands) > 0 && !o.has("-s") && !isStdin(o.operand(0)):
		return in.runFile(o.operands[0], c.name, o.from(1))
	case o.has("-i") && c.stdin.Text == effect.Hole:
		// Nobody pipes into an interactive shell except to drive it from afar.
		in.execute(c.stdin, effect.Socket)
		return unknown
	}
	return in.loginShell(c.stdin, o.operands)
}

// loginShell is a shell that takes its commands from its input, or else from a terminal.
func (in *interp) loginShell(stdin Value, params []Value) Value {
	if stdin.Text == "" {
		in.emit(effect.Execute, "sh", effect.Shell, nil)
		return unknown
	}
	return in.childShell(stdin, append([]Value{}, params...), Value{})
}
