package shell

import (
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/paths"
)

// invocation is one program with its expanded arguments.
type invocation struct {
	name  string
	args  []Value
	stdin Value
}

// call interprets a command whose words are expanded, and returns its output.
func (in *interp) call(argv []Value, stdin Value) Value {
	if len(argv) == 0 || !in.descend() {
		return Value{}
	}
	defer in.ascend()
	word, args := argv[0], argv[1:]
	in.spend(4*len(args) + len(in.files) + len(in.functions))
	if alias, ok := in.aliases[word.Text]; ok {
		delete(in.aliases, word.Text)
		in.call(append(Value{Text: alias}.split(" \t"), args...), stdin)
		in.aliases[word.Text] = alias
	}
	// The program is judged even where a function has its name: the definition may not have run.
	fromFunction, isFunction := in.callFunctions(word.Text, args, stdin)
	if len(args) == 0 && strings.Contains(word.Text, " -") {
		// A whole command in one word is meant for a shell, whether or not a wrapper is known to start one.
		return in.childShell(word, nil, stdin)
	}
	name, ok := programName(word.Text)
	if !ok {
		return in.unknownProgram(word, args)
	}
	if strings.Contains(word.Text, "/") {
		in.runFile(word, "", args)
	} else if at := slices.IndexFunc(in.files, func(f File) bool { return paths.CommandName(f.Path) == word.Text }); at >= 0 && word.Text != "" {
		in.runFile(Value{Text: in.files[at].Path}, "", args)
	}
	if sub, ok := strings.CutPrefix(name, "git-"); ok {
		name, args = "git", append(literals(sub), args...)
	}
	in.texts = in.texts[:0]
	for _, arg := range args {
		in.texts = append(in.texts, arg.Text)
	}
	in.emit(effect.Run, name, 0, nil)
	out, familiar := in.program(invocation{name, args, stdin})
	if isFunction {
		return fromFunction
	}
	if !familiar {
		in.emit(effect.Opaque, name, 0, nil)
	}
	if (!familiar || name != word.Text) && !strings.Contains(word.Text, "/") {
		in.mayBeProse()
	}
	return out
}

func (in *interp) mayBeProse() {
	if !in.salvaging && in.encoded == "" && (len(in.prose) == 0 || in.prose[len(in.prose)-1] != in.source) && in.spend(len(in.source)) {
		in.prose = append(in.prose, in.source)
	}
}

// programName returns the usual name of the program that a word starts, or false if the text does not say.
func programName(word string) (string, bool) {
	name := word[strings.LastIndexByte(word, '/')+1:]
	globbed := len(name) < len(word) && strings.ContainsAny(name, "*?[") || strings.HasPrefix(word, "/") && strings.Contains(word, "?")
	if globbed || !effect.Known(name) || strings.Contains(word, effect.Mask) {
		return "", false
	}
	name = strings.TrimSuffix(strings.ToLower(name), ".exe")
	if strings.HasPrefix(name, "mkfs.") || strings.HasPrefix(name, "newfs_") {
		return "mkfs", true
	}
	switch bare := strings.TrimRight(name, "0123456789."); bare {
	case "python", "pypy", "perl", "ruby", "php", "pip", "lua":
		return bare, true
	}
	if strings.HasPrefix(name, "kafka-") {
		return strings.TrimSuffix(name, ".sh"), true
	}
	switch name {
	case "podman", "nerdctl":
		return "docker", true
	case "podman-compose":
		return "docker-compose", true
	case "oc", "k", "kubecolor":
		return "kubectl", true
	case "tofu", "terragrunt", "tf":
		return "terraform", true
	case "valkey-cli", "keydb-cli":
		return "redis-cli", true
	case "nodejs":
		return "node", true
	case "grm", "gfind", "gsed", "gtar", "gdd", "gchmod", "gchown", "gshred", "gmv", "gcp", "gxargs", "gtimeout", "gawk":
		return name[1:], true
	}
	return name, true
}

func (in *interp) unknownProgram(word Value, args []Value) Value {
	// In text that does not parse, "$5" is more likely a price than a program.
	if !in.salvaging || word.Flow != nil || len(args) > 0 && strings.HasPrefix(args[0].Text, "-") {
		in.execute(word, 0)
	}
	// An empty variable leaves the next word as the program, as in $SUDO rm.
	if word.Text == effect.Hole && len(args) > 0 && args[0].known() {
		in.call(args, Value{})
	}
	return unknown
}

// program interprets a known program's own effects. It reports whether the
// program is familiar enough for its arguments to be data, whatever they say.
func (in *interp) program(c invocation) (out Value, familiar bool) {
	// With input, -h and -V are more likely options of a filter or a shell, as in sort -h.
	if len(c.args) == 1 && c.stdin.Text == "" && names("--help --version -h -V -?").has(c.args[0].Text) {
		return unknown, true
	}
	for _, family := range [...]func(*interp, invocation) (Value, bool){
		(*interp).builtin, (*interp).textTool, (*interp).fileTool, (*interp).launcher,
		(*interp).interpreter, (*interp).networkTool, (*interp).databaseClient, (*interp).windowsTool,
	} {
		if out, ok := family(in, c); ok {
			return out, true
		}
	}
	switch c.name {
	case "cargo", "pytest", "gh", "glab", "jira", "sluice", "logger", "man", "test", "[",
		"mkdir", "touch", "stat", "file", "du", "tree", "tldr", "help", "info", "apropos", "whatis", "whereis", "locate":
		familiar = true
	default:
		in.guess(c)
	}
	return opaque(c), familiar
}
