// Package a2a reads and guards A2A traffic in its three JSON dialects. It goes by the names of fields and never by
// their kind, checks every string, and edits in place, so that all else stays byte for byte.
package a2a

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
)

// Limits on one request, reply or event.
const (
	MaxBytes  = 32 << 20
	MaxDepth  = 256
	MaxValues = 2_000_000
)

// A Document is JSON, with the edits that have been made to it.
type Document struct {
	text  string
	nodes []node
	edits []edit
}

// A node is a value. Those inside it come next, up to after.
type node struct {
	start, end, keyStart, keyEnd, after int32
	exempt, fixed                       bool
}

type edit struct {
	start, end int
	text       string
}

// Parse refuses repeated names, on which two readers could differ. Errors are *events.Rejection.
func Parse(text []byte) (*Document, error) {
	if !utf8.Valid(text) {
		return nil, events.Reject(events.CodeMalformed, "it is not UTF-8")
	}
	d := &Document{text: string(text), nodes: make([]node, 0, 32)}
	// JavaScript writes half of a surrogate pair when a chunk ends inside it.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true))
	err := d.read(decoder, node{})
	if err == nil {
		if _, err = decoder.ReadToken(); errors.Is(err, io.EOF) {
			return d, nil
		}
	}
	if rejection, ok := errors.AsType[*events.Rejection](err); ok {
		return nil, rejection
	}
	// The decoder's own message quotes the text.
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return nil, events.Reject(events.CodeInvalid, "an object has the same name twice, after byte %d", decoder.InputOffset())
	}
	return nil, events.Reject(events.CodeMalformed, "it is not valid JSON after byte %d", decoder.InputOffset())
}

func (d *Document) read(decoder *jsontext.Decoder, n node) error {
	if decoder.StackDepth() > MaxDepth || len(d.nodes) >= MaxValues {
		return events.Reject(events.CodeTooLarge, "JSON is limited to %d values, nested %d deep", MaxValues, MaxDepth)
	}
	index, kind := len(d.nodes), decoder.PeekKind()
	d.nodes = append(d.nodes, n)
	var err error
	if kind != '{' && kind != '[' {
		n.start, n.end, err = readScalar(decoder)
	} else if _, err = decoder.ReadToken(); err == nil {
		n.start = int32(decoder.InputOffset()) - 1
		err = d.readInside(decoder, kind)
		n.end = int32(decoder.InputOffset())
	}
	n.after = int32(len(d.nodes))
	d.nodes[index] = n
	return err
}

func (d *Document) readInside(decoder *jsontext.Decoder, kind jsontext.Kind) (err error) {
	for next := decoder.PeekKind(); next != '}' && next != ']'; next = decoder.PeekKind() {
		var member node
		if kind == '{' {
			member.keyStart, member.keyEnd, err = readScalar(decoder)
		}
		if err == nil {
			err = d.read(decoder, member)
		}
		if err != nil {
			return err
		}
	}
	_, err = decoder.ReadToken()
	return err
}

func readScalar(decoder *jsontext.Decoder) (start, end int32, err error) {
	value, err := decoder.ReadValue()
	end = int32(decoder.InputOffset())
	return end - int32(len(value)), end, err
}

// Root returns the whole.
func (d *Document) Root() Value { return Value{d, 0} }

// Text returns the document with its edits.
func (d *Document) Text() string { return splice(d.text, d.edits) }

// splice makes edits. Of those that overlap, the first swallows the rest.
func splice(text string, edits []edit) string {
	if len(edits) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for _, e := range merged(edits) {
		out.WriteString(text[done:e.start])
		out.WriteString(e.text)
		done = e.end
	}
	out.WriteString(text[done:])
	return out.String()
}

func merged(edits []edit) (apart []edit) {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, b.end-a.end, len(a.text)-len(b.text)) })
	for _, e := range edits {
		if last := len(apart) - 1; last >= 0 && e.start < apart[last].end {
			apart[last].end = max(apart[last].end, e.end)
		} else {
			apart = append(apart, e)
		}
	}
	return apart
}

// A Value is a place in a document. The zero Value is absent, and so is everything in it.
type Value struct {
	document *Document
	index    int32
}

func (v Value) node() *node { return &v.document.nodes[v.index] }

// Raw returns its JSON as it was read, or "" if it is absent.
func (v Value) Raw() string {
	if v.document == nil {
		return ""
	}
	return v.document.text[v.node().start:v.node().end]
}

// Exists is false for null too.
func (v Value) Exists() bool { return v.Raw() != "" && v.Raw() != "null" }

func (v Value) is(first byte) bool { return v.document != nil && v.Raw()[0] == first }

// String returns a string's text, "" for null, and anything else as JSON.
func (v Value) String() string {
	if !v.Exists() {
		return ""
	}
	return unquote(v.Raw())
}

func unquote(raw string) string {
	if raw[0] != '"' {
		return raw
	}
	if !strings.Contains(raw, `\`) {
		return raw[1 : len(raw)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, raw) // half a pair becomes U+FFFD
	return string(text)
}

// Quote returns a text as a JSON string.
func Quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // likewise
	return string(quoted)
}

// Key returns the name that it has in its object, or "".
func (v Value) Key() string {
	if n := v.node(); n.keyEnd > 0 {
		return unquote(v.document.text[n.keyStart:n.keyEnd])
	}
	return ""
}

// fold spells a name as any reader might take it: Go's ignores case, and ProtoJSON's takes snake case too.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name)
}

// Items yields an array's elements, or an object's values.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i := v.index + 1; v.document != nil && i < v.node().after && yield(Value{v.document, i}); {
			i = v.document.nodes[i].after
		}
	}
}

// Get returns the first member that has one of some folded names, and is not null.
func (v Value) Get(names ...string) Value {
	for item := range v.Items() {
		if slices.Contains(names, fold(item.Key())) && item.Exists() {
			return item
		}
	}
	return Value{}
}

// Member returns the member that has exactly a name.
func (v Value) Member(name string) Value {
	for item := range v.Items() {
		if item.Key() == name {
			return item
		}
	}
	return Value{}
}

// Replace puts other JSON in its place, which the guardrails do not check.
func (v Value) Replace(raw string) {
	v.Exempt()
	v.document.edits = append(v.document.edits, edit{int(v.node().start), int(v.node().end), raw})
}

// Set replaces a member of an object, or adds it.
func (v Value) Set(name, raw string) {
	if member := v.Member(name); member.document != nil {
		member.Replace(raw)
		return
	}
	text, at := Quote(name)+":"+raw, int(v.node().start)+1
	if v.node().after > v.index+1 || slices.ContainsFunc(v.document.edits, func(e edit) bool { return e.start == at && e.end == at }) {
		text += ","
	}
	v.document.edits = slices.Insert(v.document.edits, 0, edit{at, at, text})
}

// Exempt hides it from the guardrails, and so from the record.
func (v Value) Exempt() {
	if v.document != nil {
		v.node().exempt = true
	}
}

// Fix says that it must not change, as when it is signed. What would be masked in it blocks instead.
func (v Value) Fix() {
	if v.document != nil {
		v.node().fixed = true
	}
}
