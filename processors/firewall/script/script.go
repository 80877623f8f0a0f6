// Package script finds what a short Python, JavaScript, Perl, Ruby, PHP, Lua
// or awk program would do to files, processes and the network.
//
// It is no parser for any of them. It reads the calls, strings and assignments
// that they share, and knows the library functions that matter by name.
package script

// Language is a scripting language.
type Language uint8

// The languages understood.
const (
	Python Language = iota
	JavaScript
	Perl
	Ruby
	PHP
	Lua
	Awk
)

// LanguageOf returns the language that a program interprets.
func LanguageOf(program string) (Language, bool) {
	switch program {
	case "python", "pypy", "ipython", "py":
		return Python, true
	case "node", "deno", "bun", "tsx", "ts-node":
		return JavaScript, true
	case "perl":
		return Perl, true
	case "ruby":
		return Ruby, true
	case "php":
		return PHP, true
	case "lua", "luajit", "rscript": // the little that is read of R looks the same
		return Lua, true
	}
	return 0, false
}

// Verb is what an action does.
type Verb uint8

// The verbs, with their arguments.
const (
	Remove     Verb = iota // path
	RemoveTree             // path
	Read                   // path
	Write                  // path, content
	Append                 // path, content
	Shell                  // shell code
	Exec                   // a program and its arguments
	Eval                   // code in the same language
	Fetch                  // URL
	Post                   // URL
	Connect                // host
	BindShell              // ties a shell to a connection
	Environ                // reads all environment variables
	Decode                 // decodes something unknown
	Query                  // SQL
	Print                  // text
	Bomb                   // forks in an endless loop
	TooComplex             // the program passed a limit
)

// Action is one thing that a program does. It has at least one argument, with effect.Hole for what is not known.
type Action struct {
	Verb Verb
	Args []string
}

// Actions returns what code does, in the order in which it is written, and
// the work that it took to find out, in bytes handled.
func Actions(language Language, code string) (actions []Action, work int) {
	r := reader{language: language, tokens: tokenize(language, code), vars: map[string]value{}}
	for r.at < len(r.tokens) && !r.overrun {
		r.statement()
	}
	if r.overrun {
		r.actions = append(r.actions, Action{TooComplex, []string{""}})
	}
	return r.actions, r.bytes
}
