package shell

import (
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
)

// maxEarlier caps the audit ids that one flow carries.
const maxEarlier = 16

// Value is a word, or all that passes through a pipe or lies in a file.
type Value struct {
	// Text has effect.Hole where it is not known.
	Text string
	Flow *Flow
}

// Flow says where a value came from. It is never changed once made.
type Flow struct {
	Tags effect.Tags
	// Origin is the secret or the address behind Tags.
	Origin string
	// Earlier holds the audit ids of the earlier commands that the value passed through.
	Earlier []string

	// file is set while the value is exactly the content of that file on disk.
	file string
	// digested is set once a program has consumed the value and may not print it.
	digested bool
	// token is set while the only secret in the value is a single access token.
	token bool
}

var unknown = Value{Text: effect.Hole}

func (v Value) known() bool { return effect.Known(v.Text) }

func (v Value) has(tags effect.Tags) bool { return v.Flow != nil && v.Flow.Tags.Any(tags) }

// with returns text that was made from v.
func (v Value) with(text string) Value {
	return Value{Text: text, Flow: v.Flow}
}

// scrambled returns v after a change that cannot be followed.
func (v Value) scrambled() Value {
	if v.Flow == nil || v.Flow.Tags == 0 && v.Flow.Earlier == nil {
		return unknown
	}
	return v.tagged(0).with(effect.Hole)
}

func (v Value) tagged(tags effect.Tags) Value {
	return Value{Text: v.Text, Flow: merge(v.Flow, &Flow{Tags: tags, digested: true})}
}

func merge(a, b *Flow) *Flow {
	if a == nil || a == b {
		return b
	}
	if b == nil {
		return a
	}
	origin := a.Origin
	if origin == "" || b.Tags.Any(effect.Secret) && !a.Tags.Any(effect.Secret) {
		origin = b.Origin
	}
	return &Flow{
		Tags: a.Tags | b.Tags, Origin: origin, Earlier: union(a.Earlier, b.Earlier),
		digested: !a.printsSecret() && !b.printsSecret(),
		token:    (a.token || a.Tags == 0) && (b.token || b.Tags == 0),
	}
}

func (f *Flow) printsSecret() bool { return f != nil && f.Tags.Any(effect.Secret) && !f.digested }

func union(a, b []string) []string {
	if len(a) == 0 {
		return b
	}
	for _, id := range b {
		if len(a) < maxEarlier && !slices.Contains(a, id) {
			a = append(slices.Clip(a), id)
		}
	}
	return a
}

func flowOf(values []Value) *Flow {
	var flow *Flow
	for _, v := range values {
		flow = merge(flow, v.Flow)
	}
	return flow
}

func join(a, b Value) Value {
	return Value{Text: a.Text + b.Text, Flow: merge(a.Flow, b.Flow)}
}

func joinWords(words []Value) Value {
	var b builder
	for i, word := range words {
		if i > 0 {
			b.add(Value{Text: " "})
		}
		b.add(word)
	}
	return b.value()
}

func literals(texts ...string) []Value {
	values := make([]Value, len(texts))
	for i, text := range texts {
		values[i].Text = text
	}
	return values
}

// lines returns the items of a list that has one on each line.
func (v Value) lines() []Value {
	return v.split("\n\x00")
}

func (v Value) split(separators string) []Value {
	var items []Value
	for item := range strings.FieldsFuncSeq(v.Text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		items = append(items, v.with(item))
	}
	return items
}

// builder joins values, and copies nothing while it has only one.
type builder struct {
	first string
	more  []byte
	flow  *Flow
}

func (b *builder) add(v Value) {
	b.flow = merge(b.flow, v.Flow)
	switch {
	case v.Text == "":
	case b.first == "":
		b.first = v.Text
	case b.more == nil && b.first == effect.Hole && v.Text == effect.Hole:
	case b.more == nil:
		b.more = append(append(make([]byte, 0, len(b.first)+len(v.Text)+16), b.first...), v.Text...)
	default:
		b.more = append(b.more, v.Text...)
	}
}

func (b *builder) value() Value {
	if b.more != nil {
		return Value{Text: string(b.more), Flow: b.flow}
	}
	return Value{Text: b.first, Flow: b.flow}
}
