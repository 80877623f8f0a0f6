package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/sluice/processors/firewall/effect"
)

// output is a redirection of a statement's output.
type output struct {
	name   string
	tags   effect.Tags
	stdout bool
	// process is the command of >(…).
	process []*syntax.Stmt
}

// redirect returns a statement's input and the files that it writes.
func (in *interp) redirect(redirects []*syntax.Redirect, stdin Value) (Value, []output) {
	var outputs []output
	for _, r := range redirects {
		stdout := r.N == nil || r.N.Value == "1"
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			stdin = in.hereDocument(r)
			continue
		case syntax.WordHdoc:
			stdin = join(in.word(r.Word), Value{Text: "\n"})
			continue
		}
		if process, ok := r.Word.Parts[0].(*syntax.ProcSubst); ok && process.Op == syntax.CmdOut {
			outputs = append(outputs, output{stdout: stdout, process: process.Stmts})
			continue
		}
		name := in.word(r.Word)
		duplicate := strings.Trim(name.Text, "0123456789-") == ""
		switch {
		case r.Op == syntax.DplIn && stdin.Text == "":
			stdin = unknown
		case r.Op == syntax.DplIn, r.Op == syntax.DplOut && duplicate, name.Text == "/dev/null" && !stdout:
		case r.Op == syntax.RdrIn || r.Op == syntax.RdrInOut && !stdout || r.Op == syntax.RdrInOut && r.N == nil:
			stdin = in.read(name, 0)
		default:
			appends := r.Op == syntax.AppOut || r.Op == syntax.AppAll
			outputs = append(outputs, output{name: name.Text, tags: effect.Append.When(appends), stdout: stdout})
			if host, ok := socket(name.Text); ok && stdin.Text == "" {
				stdin = received(host, effect.Socket) // as in bash -i >& /dev/tcp/… 0>&1
			}
		}
	}
	return stdin, outputs
}

func (in *interp) hereDocument(r *syntax.Redirect) Value {
	// Stand-ins for different texts look alike, so the shell may end the document
	// at another line than the parser did. Any line may then be a command.
	if delimiter := in.textOf(r.Word); !effect.Known(delimiter) || strings.Contains(delimiter, invalid) {
		in.execute(unknown, 0)
		if !in.salvaging {
			in.salvage(in.script)
		}
	}
	if r.Hdoc == nil {
		return Value{Text: "\n"}
	}
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		return in.written(r.Hdoc.Lit())
	}
	return in.text(r.Hdoc, hereDocument)
}

// deliver writes a statement's output where it was redirected, and returns what is left.
func (in *interp) deliver(out Value, outputs []output) Value {
	left := out
	for _, o := range outputs {
		content := unknown
		if o.stdout {
			content, left = out, Value{}
		}
		if o.process != nil {
			left = join(left, in.captured(o.process, content))
		} else {
			in.write(o.name, content, o.tags)
		}
	}
	return left
}
