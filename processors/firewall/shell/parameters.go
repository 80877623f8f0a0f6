package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/paths"
)

// parameter expands $name and ${name…}.
func (in *interp) parameter(p *syntax.ParamExp) []Value {
	if !in.descend() {
		return []Value{unknown}
	}
	defer in.ascend()
	if p.Param == nil || p.Flags != nil || p.Names != 0 || len(p.Modifiers) > 0 {
		in.substitutions(p)
		return []Value{unknown}
	}
	values := in.lookup(p.Param.Value)
	if p.Index != nil {
		values = in.element(values, p.Index)
	} else if name := p.Param.Value; len(values) > 1 && name != "@" && name != "*" {
		values = values[:1]
	}
	if !p.Excl && !p.Length && p.Slice == nil && p.Repl == nil && p.Exp == nil {
		return values
	}
	v := joinWords(values)
	if !in.spend(len(v.Text)) {
		return nil
	}
	if p.Excl && v.known() {
		v = joinWords(in.lookup(v.Text))
	}
	switch {
	case p.Length:
		v = Value{Text: someNumber}
	case p.Slice != nil:
		v = in.slice(v, p.Slice)
	case p.Repl != nil:
		v = in.replace(v, p.Repl)
	case p.Exp != nil:
		v = in.operator(p.Param.Value, v, p.Exp)
	}
	return []Value{v}
}

// integer returns the value of an expression that is a plain number.
func (in *interp) integer(expr syntax.ArithmExpr) (int, bool) {
	if word, ok := expr.(*syntax.Word); ok {
		n, err := strconv.Atoi(in.word(word).Text)
		return n, err == nil && n >= 0
	}
	in.substitutions(expr)
	return 0, false
}

func (in *interp) element(values []Value, index syntax.ArithmExpr) []Value {
	if word, ok := index.(*syntax.Word); ok && (word.Lit() == "@" || word.Lit() == "*") {
		return values
	}
	if i, ok := in.integer(index); ok && i < len(values) {
		return values[i : i+1]
	}
	return []Value{{Text: effect.Hole, Flow: flowOf(values)}}
}

func (in *interp) slice(v Value, s *syntax.Slice) Value {
	from, n, fromOK, nOK := 0, len(v.Text), true, true
	if s.Offset != nil {
		from, fromOK = in.integer(s.Offset)
	}
	if s.Length != nil {
		n, nOK = in.integer(s.Length)
	}
	if !v.known() && s.Length != nil && nOK && n <= 8 {
		return unknown // a few characters of a secret do not give it away
	}
	if !fromOK || !nOK || !v.known() {
		return v.scrambled()
	}
	rest := v.Text[min(from, len(v.Text)):]
	return v.with(rest[:min(n, len(rest))])
}

func (in *interp) replace(v Value, r *syntax.Replace) Value {
	old, with := in.word(r.Orig), in.word(r.With)
	if !v.known() || !old.known() || old.Text == "" || paths.IsGlob(old.Text) || strings.ContainsAny(old.Text[:1], "#%") {
		return join(v, with).scrambled()
	}
	if !r.All {
		return v.with(strings.Replace(v.Text, old.Text, with.Text, 1))
	}
	return v.with(in.replaceAll(v.Text, old.Text, with.Text))
}

// replaceAll is strings.ReplaceAll within the limit on bytes.
func (in *interp) replaceAll(s, old, with string) string {
	if !in.spend(len(s) + strings.Count(s, old)*len(with)) {
		return effect.Hole
	}
	return strings.ReplaceAll(s, old, with)
}

func (in *interp) operator(name string, v Value, exp *syntax.Expansion) Value {
	operand := in.word(exp.Word)
	switch exp.Op {
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return v
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		if v.Text != "" && v.known() {
			return operand
		}
		return operand.scrambled()
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if v.Text == "" {
			v = operand
		} else if !v.known() {
			v.Flow = merge(v.Flow, operand.Flow)
		}
		if exp.Op == syntax.AssignUnset || exp.Op == syntax.AssignUnsetOrNull {
			in.set(name, false, v)
		}
		return v
	}
	if !v.known() || !operand.known() {
		return v.scrambled()
	}
	switch exp.Op {
	case syntax.UpperAll:
		return v.with(strings.ToUpper(v.Text))
	case syntax.LowerAll:
		return v.with(strings.ToLower(v.Text))
	case syntax.RemSmallPrefix, syntax.RemLargePrefix:
		return v.with(trimPrefix(v.Text, operand.Text, exp.Op == syntax.RemLargePrefix))
	case syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		return v.with(trimSuffix(v.Text, operand.Text, exp.Op == syntax.RemLargeSuffix))
	}
	return v.scrambled()
}

// trimPrefix follows a pattern that is plain text, or a star and plain text.
func trimPrefix(s, pattern string, longest bool) string {
	mark, star := strings.CutPrefix(pattern, "*")
	if paths.IsGlob(mark) {
		return effect.Hole
	}
	if !star {
		return strings.TrimPrefix(s, mark)
	}
	if at := find(s, mark, longest); at >= 0 {
		return s[at+len(mark):]
	}
	return s
}

// trimSuffix follows a pattern that is plain text, or plain text and a star.
func trimSuffix(s, pattern string, longest bool) string {
	mark, star := strings.CutSuffix(pattern, "*")
	if paths.IsGlob(mark) {
		return effect.Hole
	}
	if !star {
		return strings.TrimSuffix(s, mark)
	}
	if at := find(s, mark, !longest); at >= 0 {
		return s[:at]
	}
	return s
}

func find(s, mark string, last bool) int {
	if last {
		return strings.LastIndex(s, mark)
	}
	return strings.Index(s, mark)
}
