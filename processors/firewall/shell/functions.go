package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"example.com/sluice/processors/firewall/effect"
)

// maxFunctions caps the functions of one command.
const maxFunctions = 256

type function struct {
	name, script string
	body         *syntax.Stmt
	called       bool
	// running counts the calls in progress.
	running int
}

func (in *interp) define(decl *syntax.FuncDecl) {
	switch {
	case decl.Name == nil:
		in.stmt(decl.Body, Value{})
	case len(in.functions) == maxFunctions:
		in.limit("functions")
	case !slices.ContainsFunc(in.functions, func(f function) bool { return f.body == decl.Body }):
		in.functions = append(in.functions, function{name: decl.Name.Value, script: in.script, body: decl.Body})
	}
}

// callFunctions runs every function of that name, since which definition is in
// force may depend on a branch.
func (in *interp) callFunctions(name string, params []Value, stdin Value) (out Value, found bool) {
	for i := range in.functions {
		switch f := in.functions[i]; {
		case f.name != name:
		case f.running == 0:
			out, found = join(out, in.callFunction(i, params, stdin)), true
		case startsCopies(f.body, name):
			in.emit(effect.Spawn, name, 0, nil)
		case f.running == 1:
			// One more round with unknown arguments stands for all deeper ones.
			in.callFunction(i, nil, stdin)
		}
	}
	return out, found
}

func (in *interp) callFunction(i int, params []Value, stdin Value) Value {
	f, outer := in.functions[i], in.frame
	in.functions[i].called = true
	in.functions[i].running++
	in.script, in.params = f.script, params
	out := in.stmt(f.body, stdin)
	in.script, in.params = outer.script, outer.params
	in.functions[i].running--
	return out
}

// runUncalled judges the functions that the command only defines, since a
// shell that stays open can call them in the next one.
func (in *interp) runUncalled() {
	for i := 0; i < len(in.functions); i++ {
		if !in.functions[i].called {
			in.print(in.callFunction(i, nil, Value{}))
		}
	}
}

// startsCopies reports whether a function's body calls name in the background or on both sides of a pipe.
func startsCopies(body *syntax.Stmt, name string) bool {
	block, ok := body.Cmd.(*syntax.Block)
	if !ok {
		return true
	}
	calls := func(stmt *syntax.Stmt) bool {
		call, ok := stmt.Cmd.(*syntax.CallExpr)
		return ok && len(call.Args) > 0 && call.Args[0].Lit() == name
	}
	return slices.ContainsFunc(block.Stmts[:min(len(block.Stmts), MaxDepth)], func(stmt *syntax.Stmt) bool {
		pipe, ok := stmt.Cmd.(*syntax.BinaryCmd)
		return ok && isPipe(pipe) && calls(pipe.X) && calls(pipe.Y) || stmt.Background && calls(stmt)
	})
}
