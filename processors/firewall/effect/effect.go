// Package effect is the vocabulary that the analysis and the rules share: what
// a command would do, whatever words it uses to do it.
package effect

import "strings"

// Two control characters stand for text that cannot be read from the command.
// They are ordinary word characters to a shell parser, so they survive any
// depth of quoting and re-parsing.
const (
	// Hole is a run of text known only when the command runs.
	Hole = "\x1a"
	// Mask is a run of text that admission replaced because it was a secret.
	Mask = "\x1c"
)

// Known reports whether every character of s could be read from the command.
func Known(s string) bool {
	return !strings.Contains(s, Hole) && !strings.Contains(s, Mask)
}

// Printable makes the stand-ins in s visible.
func Printable(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, Hole, "<unknown>"), Mask, "<masked>")
}

// Kind is the verb of an effect.
type Kind uint8

// The kinds of effect. Each comment says what Effect.Target holds.
const (
	Run     Kind = iota // a program's name; its arguments are in Args
	Opaque              // the same, for a program whose effects are not modelled
	Delete              // a path that is removed, emptied or moved away
	Write               // a path
	Read                // a path
	Permit              // a path whose mode or owner changes
	Reveal              // the origin of a secret that is printed
	Send                // a host
	Execute             // the file or origin of code that cannot be read here
	Assign              // NAME=value
	SQL                 // one statement, in the form that query.Statements gives
	Mongo               // MongoDB shell code
	Prose               // normalised text that is not a command
	Spawn               // a function that starts copies of itself
	Limit               // the limit that the analysis ran into
	Enter               // the directory that the shell is left in, if it moved
	NumKinds
)

var kindNames = [NumKinds]string{
	"run", "opaque", "delete", "write", "read", "permit", "reveal", "send", "execute",
	"assign", "sql", "mongo", "prose", "spawn", "limit", "enter",
}

func (k Kind) String() string { return kindNames[k] }

// ParseKind returns the kind that packs spell as name.
func ParseKind(name string) (Kind, bool) {
	for k, known := range kindNames {
		if known == name {
			return Kind(k), true
		}
	}
	return 0, false
}

// Effect is one thing that a command would do.
type Effect struct {
	Kind   Kind
	Tags   Tags
	Target string
	// Args are the arguments of a Run or an Opaque.
	Args []string
	// Source is the part of the command, or of a script inside it, that has the effect.
	Source string
	// Earlier holds the audit ids of the earlier commands whose files feed this effect.
	Earlier []string
}

// String describes the effect on one line.
func (e *Effect) String() string {
	words := append([]string{e.Kind.String(), e.Target}, e.Args...)
	if e.Tags != 0 {
		words = append(words, "["+e.Tags.String()+"]")
	}
	return strings.ReplaceAll(Printable(strings.Join(words, " ")), "\n", `\n`)
}
