package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/sluice/processors/firewall/effect"
)

func (in *interp) stmts(stmts []*syntax.Stmt, stdin Value) Value {
	var out builder
	for _, stmt := range stmts {
		v := in.stmt(stmt, stdin)
		if in.depth > 0 {
			out.add(v)
		} else if v.Flow != nil {
			in.source = in.textOf(stmt)
			in.print(v)
		}
	}
	return out.value()
}

// print notes a value that reaches the caller's screen.
func (in *interp) print(v Value) {
	if v.Flow.printsSecret() {
		in.emit(effect.Reveal, v.Flow.Origin, 0, v.Flow)
	}
}

func (in *interp) textOf(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(in.script))
	return strings.TrimRight(in.script[min(int(node.Pos().Offset()), end):end], "; ")
}

// stmt interprets one statement and returns its output.
func (in *interp) stmt(stmt *syntax.Stmt, stdin Value) Value {
	if stmt == nil || !in.descend() {
		return unknown
	}
	outer := in.source
	if _, chain := stmt.Cmd.(*syntax.BinaryCmd); !chain || len(stmt.Redirs) > 0 {
		in.source = in.textOf(stmt)
	}
	var outputs []output
	if len(stmt.Redirs) > 0 {
		stdin, outputs = in.redirect(stmt.Redirs, stdin)
	}
	var out Value
	if stmt.Background {
		out = in.subshell(func() Value { return in.compound(stmt.Cmd, stdin) })
	} else {
		out = in.compound(stmt.Cmd, stdin)
	}
	if outputs != nil {
		out = in.deliver(out, outputs)
	}
	in.spend(len(out.Text))
	in.source = outer
	in.ascend()
	return out
}

func (in *interp) compound(cmd syntax.Command, stdin Value) Value {
	switch cmd := cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		return in.simple(cmd, stdin)
	case *syntax.BinaryCmd:
		if isPipe(cmd) {
			return in.pipeline(cmd, stdin)
		}
		return in.andOr(cmd, stdin)
	case *syntax.Block:
		return in.stmts(cmd.Stmts, stdin)
	case *syntax.Subshell:
		return in.subshell(func() Value { return in.stmts(cmd.Stmts, stdin) })
	case *syntax.IfClause:
		return in.conditional(cmd, stdin)
	case *syntax.WhileClause:
		return in.while(cmd, stdin)
	case *syntax.ForClause:
		return in.forEach(cmd, stdin)
	case *syntax.CaseClause:
		var out builder
		in.word(cmd.Word)
		for _, item := range cmd.Items {
			for _, pattern := range item.Patterns {
				in.word(pattern)
			}
			out.add(in.branch(item.Stmts, stdin))
		}
		return out.value()
	case *syntax.FuncDecl:
		in.define(cmd)
	case *syntax.DeclClause:
		in.declare(cmd)
	case *syntax.TimeClause:
		return in.stmt(cmd.Stmt, stdin)
	default:
		in.substitutions(cmd)
	}
	return Value{}
}

// substitutions runs the statements nested in a node that does nothing else of interest.
func (in *interp) substitutions(node syntax.Node) {
	depth := 0
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case nil:
			depth--
			return true
		case *syntax.Stmt:
			in.subshell(func() Value { return in.stmt(n, Value{}) })
			return false
		}
		if depth > 4*MaxDepth {
			in.limit("nesting")
			return false
		}
		depth++
		return true
	})
}

func (in *interp) subshell(body func() Value) Value {
	before := in.checkpoint()
	out := body()
	in.rollBack(before)
	return out
}

func (in *interp) branch(stmts []*syntax.Stmt, stdin Value) Value {
	before := in.checkpoint()
	out := in.stmts(stmts, stdin)
	in.doubt(before)
	return out
}

func (in *interp) conditional(clause *syntax.IfClause, stdin Value) Value {
	var out builder
	out.add(in.stmts(clause.Cond, stdin))
	out.add(in.branch(clause.Then, stdin))
	before := in.checkpoint()
	for clause = clause.Else; clause != nil; clause = clause.Else {
		out.add(in.stmts(clause.Cond, stdin))
		out.add(in.branch(clause.Then, stdin))
	}
	in.doubt(before)
	return out.value()
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

// flatten appends the links of a chain of pipes, or of && and ||, last first.
// The parser nests a chain to the left, as deep as it is long.
func flatten(links []*syntax.BinaryCmd, last *syntax.BinaryCmd) []*syntax.BinaryCmd {
	for link := last; ; {
		links = append(links, link)
		next, ok := link.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(next) != isPipe(last) || len(link.X.Redirs) > 0 {
			return links
		}
		link = next
	}
}

func (in *interp) pipeline(cmd *syntax.BinaryCmd, data Value) Value {
	links := flatten(make([]*syntax.BinaryCmd, 0, 8), cmd)
	before := in.checkpoint()
	data = in.stmt(links[len(links)-1].X, data)
	for _, link := range slices.Backward(links) {
		in.rollBack(before)
		if data.Text == "" {
			data.Text = "\n" // an empty pipe is still not a terminal
		}
		data = in.stmt(link.Y, data)
	}
	// Some shells run the last command of a pipeline in the current shell.
	in.doubt(before)
	return data
}

func (in *interp) andOr(cmd *syntax.BinaryCmd, stdin Value) Value {
	links := flatten(make([]*syntax.BinaryCmd, 0, 8), cmd)
	var out builder
	out.add(in.stmt(links[len(links)-1].X, stdin))
	before, op := in.checkpoint(), syntax.AndStmt
	for _, link := range slices.Backward(links) {
		if link.Op == syntax.OrStmt || op == syntax.OrStmt {
			in.doubt(before)
			before = in.checkpoint()
		}
		op = link.Op
		out.add(in.stmt(link.Y, stdin))
	}
	in.doubt(before)
	return out.value()
}

// while runs the body once for each line of known input, and otherwise until
// it has seen what one round leaves for the next.
func (in *interp) while(loop *syntax.WhileClause, stdin Value) Value {
	rounds := stdin.lines()
	if len(rounds) < 2 {
		rounds = []Value{stdin, stdin}
	}
	var out builder
	for i, line := range rounds {
		before := in.checkpoint()
		out.add(in.stmts(loop.Cond, line))
		changes := len(in.journal)
		out.add(in.stmts(loop.Do, line))
		settled := len(in.journal) == changes && in.dir == before.frame.dir
		in.doubt(before)
		if in.stopped || settled && i+1 < len(rounds) && rounds[i+1] == line && len(rounds) == 2 {
			break
		}
	}
	return out.value()
}

func (in *interp) forEach(loop *syntax.ForClause, stdin Value) Value {
	iter, ok := loop.Loop.(*syntax.WordIter)
	if !ok || iter.Name == nil {
		in.substitutions(loop.Loop)
		return in.while(&syntax.WhileClause{Do: loop.Do}, stdin)
	}
	var items []Value
	for _, word := range iter.Items {
		items = in.fields(items, word)
	}
	if len(iter.Items) == 0 {
		items = in.lookup("@")
	}
	if len(items) == 0 {
		items = []Value{unknown}
	}
	var out builder
	before := in.checkpoint()
	for i, item := range items {
		// Counting on tells nothing new.
		if counting := strings.Trim(item.Text, "0123456789") == ""; counting && i > 2 || in.stopped {
			continue
		}
		in.set(iter.Name.Value, false, item)
		out.add(in.stmts(loop.Do, stdin))
	}
	in.doubt(before)
	return out.value()
}

// simple interprets assignments and a command with its arguments.
func (in *interp) simple(cmd *syntax.CallExpr, stdin Value) Value {
	args := in.values.take(len(cmd.Args))
	for _, word := range cmd.Args {
		args = in.fields(args, word)
	}
	if len(cmd.Assigns) == 0 {
		return in.call(args, stdin)
	}
	before := in.checkpoint()
	for _, a := range cmd.Assigns {
		in.assignment(a, len(args) > 0)
	}
	if len(args) == 0 {
		return Value{}
	}
	temporary := slices.Clone(in.journal[before.changes:])
	out := in.call(args, stdin)
	for _, c := range slices.Backward(temporary) {
		in.journal = append(in.journal, change{c.name, in.vars[c.name]})
		in.vars[c.name] = c.was
	}
	return out
}
