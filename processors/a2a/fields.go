package a2a

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"example.com/sluice/processors/guardrails"
)

// A field is one text that the guardrails read.
type field struct {
	guardrails.Text
	document   *Document
	start, end int // of its JSON
	// fixed is set if it cannot be masked, and content if it belongs in the record.
	isKey, fixed, content bool
	// encode, if set, makes the whole of its JSON from its text.
	encode func(text string) string
	// base is set if this is another field, decoded. places then has where each byte comes from.
	base   *field
	places []int

	marks []mark
	// joined is set if it is read only with the texts around it.
	joined bool
	event  *event
}

// A mark is part of a field that the record hides, and if sent is set the receiver too.
type mark struct {
	edit
	sent bool
}

// A run is the text parts of one message or artifact, which a reader joins.
type run struct {
	owner  Value
	fields []*field
}

// A survey is all that there is to read in a document.
type survey struct {
	fields []*field
	runs   []run
	unread []string
}

type place struct {
	// name is the folded name of the member, or of the list that holds it.
	name string
	// free is set inside data and metadata, where names mean nothing to A2A.
	free, fixed, inPart bool
	// previous is the string before it in its object, as in {"name": "DB_PASSWORD", "value": …}.
	previous string
}

func set(names string) map[string]bool {
	members := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		members[name] = true
	}
	return members
}

var (
	// ids are not masked, since they would no longer name anything.
	ids = set("id messageid taskid contextid artifactid referencetaskids configid pushnotificationconfigid pagetoken nextpagetoken parent tenant")
	// enums hold one of a few words.
	enums = set("jsonrpc method kind role state")
	// ownNames are A2A's, and need no checking.
	ownNames = set("params result message parts content text status artifact artifacts history metadata data task statusupdate artifactupdate " +
		"append lastchunk final timestamp configuration name description")
)

func surveyOf(d *Document) *survey {
	s := &survey{}
	s.value(d.Root(), place{})
	return s
}

func (s *survey) add(v Value, text guardrails.Text, at place) *field {
	f := &field{Text: text, document: v.document, start: int(v.node().start), end: int(v.node().end), fixed: at.fixed, content: at.free}
	s.fields = append(s.fields, f)
	return f
}

// value returns the field of a part's text, if it is or holds one.
func (s *survey) value(v Value, at place) (text *field) {
	if v.node().exempt {
		return nil
	}
	at.fixed = at.fixed || v.node().fixed
	switch raw := v.Raw(); raw[0] {
	case '{':
		return s.object(v, at)
	case '[':
		for item := range v.Items() {
			s.value(item, at)
		}
	case '"':
		return s.string(v, at)
	case 't', 'f', 'n':
	default:
		if (at.free || !ids[at.name]) && len(raw) >= 4 {
			s.add(v, guardrails.Text{Name: v.Key(), Value: raw}, at).encode = Quote
		}
	}
	return nil
}

func (s *survey) object(v Value, outer place) (text *field) {
	at := outer
	for member := range v.Items() {
		key := member.Key()
		at.name = fold(key)
		if !ownNames[at.name] && !ids[at.name] && !enums[at.name] && !member.node().exempt {
			f := s.add(member, guardrails.Text{Value: key}, at)
			f.start, f.end, f.isKey, f.content = int(member.node().keyStart), int(member.node().keyEnd), true, false
		}
		at.free = outer.free || at.name == "data" || at.name == "metadata"
		if !at.free && (at.name == "parts" || at.name == "content") && member.is('[') && !member.node().exempt {
			s.parts(v, member, at)
		} else {
			text = cmp.Or(text, s.value(member, at))
		}
		if member.is('"') && len(member.Raw()) < 128 {
			at.previous = member.String()
		}
	}
	return text
}

func (s *survey) parts(owner, list Value, at place) {
	r := run{owner: owner}
	at.inPart, at.fixed = true, at.fixed || list.node().fixed
	for part := range list.Items() {
		if text := s.value(part, at); text != nil {
			r.fields = append(r.fields, text)
		}
	}
	s.runs = append(s.runs, r)
}

func (s *survey) string(v Value, at place) (text *field) {
	value := v.String()
	if value == "" || !at.free && enums[at.name] && isWord(value) {
		return nil
	}
	f := s.add(v, guardrails.Text{Name: v.Key(), Value: value}, at)
	switch {
	case at.free && at.name == "value":
		f.Name = at.previous
	case at.free:
	case ids[at.name]:
		f.Name, f.fixed = "", true
	case at.name == "message": // of an error
		f.content = true
	case !at.inPart:
	case at.name == "text":
		f.content = true
		return f
	case at.name == "raw" || at.name == "bytes" || at.name == "filewithbytes":
		s.inline(f, "", at.name == "filewithbytes")
	case at.name == "url" || at.name == "uri" || at.name == "filewithuri":
		s.link(f)
	}
	return nil
}

func isWord(text string) bool {
	return text == "2.0" || len(text) <= 40 && !strings.ContainsFunc(text, func(r rune) bool {
		return (r|0x20 < 'a' || r|0x20 > 'z') && r != '_' && r != '-' && r != '/'
	})
}

// masked returns the edits of its text for the record, or else for the receiver.
func (f *field) masked(forRecord bool) (edits []edit) {
	for _, m := range f.marks {
		if forRecord || m.sent {
			edits = append(edits, m.edit)
		}
	}
	return merged(edits)
}

// write makes the field's marks edits of its document. The suffix keeps masked names apart.
func (f *field) write(suffix string) {
	edits, d := f.masked(false), f.document
	switch {
	case len(edits) == 0:
	case f.encode != nil:
		d.edits = append(d.edits, edit{f.start, f.end, f.encode(splice(f.Value, edits))})
	default:
		c := cursor{raw: d.text, at: f.start + 1}
		for _, e := range edits {
			label := Quote(e.text + suffix)
			d.edits = append(d.edits, edit{c.seek(e.start), c.seek(e.end), label[1 : len(label)-1]})
		}
	}
}

// A cursor finds places of a string's text in its JSON, in rising order.
type cursor struct {
	raw         string
	at, decoded int
}

func (c *cursor) seek(to int) int {
	for c.decoded < to {
		width, size := 1, 1
		if rest := c.raw[c.at:]; strings.HasPrefix(rest, `\u`) {
			width = len(`\u0000`)
			if r := hexRune(rest); strings.HasPrefix(rest[width:], `\u`) && utf16.DecodeRune(r, hexRune(rest[width:])) != utf8.RuneError {
				width, size = 2*width, 4
			} else {
				size = len(string(r))
			}
		} else if rest[0] == '\\' {
			width = 2
		}
		c.at, c.decoded = c.at+width, c.decoded+size
	}
	return c.at
}

func hexRune(escape string) rune {
	code, _ := strconv.ParseUint(escape[2:6], 16, 16) // the document is valid
	return rune(code)
}
