// Package shell works out what a command line would do, without running it.
//
// It interprets the parsed command over values that may be partly unknown,
// follows data through variables, pipes and files, and reports each effect.
// Where control flow cannot be known it takes every branch.
package shell

import (
	"cmp"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/paths"
)

// Limits on one analysis. Passing one gives an effect of kind Limit.
const (
	MaxText   = 1 << 20 // bytes of command
	MaxDepth  = 64      // nested statements, substitutions, wrappers and scripts
	MaxSteps  = 100_000 // statements, words and paths judged
	MaxBytes  = 8 << 20 // text parsed or produced by expansion
	MaxBraces = 256     // words from one brace expansion
	MaxFiles  = 512     // files whose content is followed
)

// Language is what a text is written in.
type Language uint8

// The languages that Analyze reads.
const (
	Bash     Language = iota
	ToolCall          // the input of a tool other than a shell
	Stored            // the content of the file Input.Name, run with unknown arguments
)

// Input is one text to analyse.
type Input struct {
	Text, Cwd string
	Language  Language
	// Name is the tool of a ToolCall, or the path of a Stored script.
	Name string
	// Files are what earlier commands left behind, oldest first, and Dir is where they left the shell, if not in Cwd.
	Files []File
	Dir   string
}

// Analyze calls visit for each effect of the input, in order, and returns the
// files that it would write or remove. An effect is valid only during the call.
func Analyze(input Input, visit func(*effect.Effect)) []File {
	in, _ := interpreters.Get().(*interp)
	defer in.release()
	in.visit = visit
	in.place, in.dir = paths.At(input.Cwd)
	in.dir, in.files = cmp.Or(input.Dir, in.dir), append(in.files, input.Files...)
	in.source = input.Text
	if len(input.Text) > MaxText {
		in.limit("size")
		return nil
	}
	text, start := unmask(input.Text), in.dir
	switch input.Language {
	case Stored:
		in.strict = !IsShellScript(File{Path: input.Name, Content: Value{Text: text}})
		in.runText(input.Name, Value{Text: text}, "", nil)
	case ToolCall:
		in.toolCall(input.Name, text)
	default:
		in.command(text)
	}
	if in.dir != start {
		in.emit(effect.Enter, in.dir, 0, nil)
	}
	in.runUncalled()
	if len(in.prose) > 0 && input.Language != Stored {
		in.source = strings.Join(in.prose, " ")
		in.emit(effect.Prose, in.source, 0, nil)
	}
	return append([]File(nil), in.files[len(input.Files):]...)
}

// interp is the state of one analysis.
type interp struct {
	state
	scratch
}

type state struct {
	visit func(*effect.Effect)
	frame
	variables
	functions []function
	aliases   map[string]string
	files     []File
	links     map[string]string
	// prose collects the parts that may be sentences rather than commands.
	prose []string

	depth, steps, bytes int
	stopped             bool
	// strict gives up at a syntax error, as Bash would.
	strict bool
}

// frame is the part of the state that a nested script changes and that is put back after it.
type frame struct {
	place paths.Place
	dir   string
	// otherDirs are where the shell may be instead, after a cd that may not have run.
	otherDirs []string
	// script is the text that the syntax tree's positions refer to, and source the current statement.
	script, source string
	// params are the positional parameters, or nil if they are not known.
	params []Value
	// context is added to every effect.
	context effect.Tags
	// holes says where the unknown parts of script came from.
	holes *Flow
	// earlier holds the audit ids of the commands that wrote script.
	earlier []string
	// encoded is the script that this one was decoded from. It is reported as the
	// source, because decoded text has not been through masking.
	encoded   string
	salvaging bool
}

// scratch is memory that one analysis hands on to the next.
type scratch struct {
	parser *syntax.Parser
	plain  plainParser
	reader strings.Reader
	effect effect.Effect
	texts  []string
	values arena[Value]
	flags  arena[flag]
}

var interpreters = sync.Pool{New: func() any {
	return &interp{scratch: scratch{parser: syntax.NewParser()}}
}}

func (in *interp) release() {
	in.values.reset()
	in.flags.reset()
	in.plain.reset()
	in.state = state{}
	interpreters.Put(in)
}

// arena hands out slices that live until the end of the analysis.
type arena[T any] struct{ used []T }

func (a *arena[T]) take(n int) []T {
	if a.used == nil {
		a.used = make([]T, 0, 256)
	}
	at := len(a.used)
	if at+n > cap(a.used) {
		return make([]T, 0, n)
	}
	a.used = a.used[:at+n]
	return a.used[at : at : at+n]
}

func (a *arena[T]) add(item T) *T { return &append(a.take(1), item)[0] }

func (a *arena[T]) reset() {
	clear(a.used)
	a.used = a.used[:0]
}

func (in *interp) emit(kind effect.Kind, target string, tags effect.Tags, flow *Flow) {
	in.effect = effect.Effect{Kind: kind, Target: target, Tags: tags | in.context | effect.Scripted.When(in.earlier != nil), Source: in.source, Earlier: in.earlier}
	if in.encoded != "" {
		in.effect.Source = in.encoded
	}
	if kind == effect.Run || kind == effect.Opaque {
		in.effect.Args = in.texts
	}
	if flow != nil {
		in.effect.Tags |= flow.Tags
		in.effect.Earlier = union(in.earlier, flow.Earlier)
	}
	in.visit(&in.effect)
}

func (in *interp) limit(name string) {
	if !in.stopped {
		in.emit(effect.Limit, name, 0, nil)
	}
}

// spend counts one step that handles n bytes, and reports whether the analysis may go on.
func (in *interp) spend(n int) bool {
	in.steps++
	in.bytes += n
	if in.steps > MaxSteps || in.bytes > MaxBytes {
		in.limit("work")
		in.stopped = true
	}
	return !in.stopped
}

// descend reports whether one more level may be entered. If so the caller must call ascend.
func (in *interp) descend() bool {
	if in.depth >= MaxDepth {
		in.limit("nesting")
		return false
	}
	if !in.spend(0) {
		return false
	}
	in.depth++
	return true
}

func (in *interp) ascend() { in.depth-- }
