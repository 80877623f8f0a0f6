package shell

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/sluice/processors/firewall/effect"
)

// maxDirs caps the working directories that the shell may be in at once.
const maxDirs = 4

// someNumber stands for a process id, a counter or the like.
const someNumber = "4242"

type variable struct {
	// values has one element, unless the variable is an array.
	values        []Value
	set, exported bool
	level         int
}

// variables keeps a journal of changes, so that leaving a subshell or a branch
// costs only as much as what it changed.
type variables struct {
	vars    map[string]variable
	journal []change
	// level counts nested shells. Those below floor ran on another machine.
	level, floor int
}

type change struct {
	name string
	was  variable
}

func (in *interp) set(name string, exported bool, values ...Value) {
	if in.vars == nil {
		in.vars = map[string]variable{}
	}
	was := in.vars[name]
	in.journal = append(in.journal, change{name, was})
	in.vars[name] = variable{values: values, set: true, exported: exported || was.exported, level: in.level}
}

// assign sets a variable as the command itself asks, which rules may object to.
func (in *interp) assign(name string, exported bool, v Value) {
	in.set(name, exported, v)
	if v.Flow != nil && v.Flow.token {
		v.Flow = nil // keeping a token in a variable is how it is meant to be used
	}
	in.emit(effect.Assign, name+"="+v.Text[:min(len(v.Text), 256)], 0, v.Flow)
	if holdsCommand(name) && strings.Contains(v.Text, " ") {
		in.childShell(v, nil, Value{Text: "\n"})
	}
}

// holdsCommand reports whether shells or common programs run what a variable holds.
func holdsCommand(name string) bool {
	switch name {
	case "PROMPT_COMMAND", "GIT_SSH_COMMAND", "GIT_EXTERNAL_DIFF", "VISUAL", "BROWSER", "RSYNC_RSH":
		return true
	}
	return strings.HasSuffix(name, "PAGER") || strings.HasSuffix(name, "EDITOR")
}

func isAssignment(word string) bool {
	name, _, ok := strings.Cut(word, "=")
	return ok && syntax.ValidName(name)
}

// lookup returns a variable's elements. One that the command did not set has
// its conventional value, if there is one.
func (in *interp) lookup(name string) []Value {
	if v := in.vars[name]; v.set && v.level >= in.floor && (v.exported || v.level == in.level) {
		return v.values
	}
	if name == "@" || name == "*" {
		if in.params == nil {
			return []Value{unknown}
		}
		return in.params
	}
	if n, err := strconv.Atoi(name); err == nil && n > 0 && in.params != nil {
		return in.params[min(n-1, len(in.params)):min(n, len(in.params))]
	}
	return append(in.values.take(1), in.inherited(name))
}

func (in *interp) inherited(name string) Value {
	text := effect.Hole
	switch name {
	case "HOME", "USERPROFILE":
		text = in.place.Home
	case "PWD":
		text = in.dir
	case "USER", "LOGNAME":
		text = path.Base(in.place.Home)
	case "TMPDIR", "RUNNER_TEMP":
		text = "/tmp"
	case "XDG_CACHE_HOME":
		text = in.place.Home + "/.cache"
	case "XDG_CONFIG_HOME":
		text = in.place.Home + "/.config"
	case "HISTFILE":
		text = in.place.Home + "/.bash_history"
	case "KUBECONFIG":
		text = in.place.Home + "/.kube/config"
	case "SLUICE_DATA":
		text = in.place.Home + "/.sluice"
	case "A2A_URL":
		text = "http://localhost"
	case "IFS":
		text = " \t\n"
	case "$", "!", "?", "#", "RANDOM", "SECONDS", "UID", "EUID", "BASHPID", "LINENO":
		text = someNumber
	case "0", "SHELL", "BASH":
		text = "sh"
	case "BASH_SOURCE":
		text = "./script"
	case "EDITOR", "VISUAL", "PAGER", "BROWSER", "PYTHON", "PIP", "MAKE", "CC", "CXX", "GO", "CARGO", "NODE", "NPM", "SUDO":
		text = strings.ToLower(name)
	case "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AZURE_CLIENT_SECRET", "GITHUB_TOKEN", "GH_TOKEN", "NPM_TOKEN",
		"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "STRIPE_SECRET_KEY", "SSH_PRIVATE_KEY", "VAULT_TOKEN", "A2A_API_KEY":
		return token("$" + name)
	default:
		// Its name is only a hint, so sending it is worth a review and printing it is not.
		if strings.HasSuffix(name, "_PASSWORD") || strings.HasSuffix(name, "_PRIVATE_KEY") || strings.HasSuffix(name, "SECRET_KEY") {
			return Value{Text: text, Flow: &Flow{Tags: effect.Private, Origin: "$" + name}}
		}
	}
	return Value{Text: text}
}

// checkpoint is the state before a subshell or a branch.
type checkpoint struct {
	changes, files int
	frame          frame
}

func (in *interp) checkpoint() checkpoint {
	return checkpoint{len(in.journal), len(in.files), in.frame}
}

// rollBack forgets what a subshell changed.
func (in *interp) rollBack(to checkpoint) {
	for _, c := range slices.Backward(in.journal[to.changes:]) {
		in.vars[c.name] = c.was
	}
	in.journal = in.journal[:to.changes]
	in.frame = to.frame
}

// doubt makes unknown whatever a branch changed, since it may not have run.
func (in *interp) doubt(since checkpoint) {
	for _, c := range in.journal[since.changes:] {
		if now := in.vars[c.name]; !c.was.set || !slices.Equal(now.values, c.was.values) {
			now.values = []Value{{Text: effect.Hole, Flow: merge(flowOf(now.values), flowOf(c.was.values))}}
			in.vars[c.name] = now
		}
		in.spend(0)
	}
	in.doubtFiles(since.files)
	if in.dir == since.frame.dir {
		return
	}
	in.otherDirs = union(union(in.otherDirs, []string{since.frame.dir}), since.frame.otherDirs)
	if len(in.otherDirs) >= maxDirs {
		in.dir, in.otherDirs = effect.Hole, nil
	}
}

func (in *interp) assignment(a *syntax.Assign, exported bool) {
	if a.Name == nil {
		// As in export "A=b", or an option of declare.
		for _, word := range in.fields(nil, a.Value) {
			if name, text, _ := strings.Cut(word.Text, "="); isAssignment(word.Text) {
				in.assign(name, exported, word.with(text))
			}
		}
		return
	}
	name := a.Name.Value
	switch {
	case a.Array != nil:
		var items []Value
		if a.Append {
			items = slices.Clone(in.lookup(name))
		}
		for _, element := range a.Array.Elems {
			items = in.fields(items, element.Value)
		}
		in.spend(len(items) * 16)
		in.set(name, exported, items...)
	case a.Index != nil:
		in.substitutions(a.Index)
		in.set(name, exported, in.word(a.Value).scrambled())
	case a.Naked && exported:
		in.set(name, true, in.lookup(name)...)
	case a.Naked:
	case a.Append:
		v := join(joinWords(in.lookup(name)), in.word(a.Value))
		in.spend(len(v.Text))
		in.assign(name, exported, v)
	default:
		in.assign(name, exported, in.word(a.Value))
	}
}

func (in *interp) declare(decl *syntax.DeclClause) {
	exported := decl.Variant.Value == "export"
	for _, a := range decl.Args {
		in.assignment(a, exported)
	}
	// Options such as -n and -l change what a variable holds.
	if len(decl.Args) > 0 && decl.Args[0].Name == nil && decl.Args[0].Value != nil && strings.ContainsAny(decl.Args[0].Value.Lit(), "nlu") {
		for _, a := range decl.Args[1:] {
			if a.Name != nil {
				in.set(a.Name.Value, false, unknown)
			}
		}
	}
}
