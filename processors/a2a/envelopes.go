package a2a

import (
	"slices"
	"strings"
)

// A PartList is the parts of one message or artifact.
type PartList struct {
	Value
	// ID is that of the message or artifact.
	ID string
	// Envelopes are the Blocklace envelopes among the parts. Signed is set if they are all that the parts hold.
	Envelopes []Envelope
	Signed    bool
}

// An Envelope is a part's text or data that has the look of a Blocklace envelope.
type Envelope struct {
	JSON  string
	value Value
}

var (
	// holders are the members that lead to a message or an artifact. A task's history has been seen before.
	holders = set("params result message msg request task status update statusupdate artifactupdate artifact artifacts")
	// partLabels are those of a part's members that are not its payload.
	partLabels = set("kind type metadata mediatype filename")
)

// PartLists returns those of a request, a reply or an event.
func PartLists(d *Document) (lists []PartList) {
	var walk func(Value)
	walk = func(owner Value) {
		for member := range owner.Items() {
			switch name := fold(member.Key()); {
			case (name == "parts" || name == "content") && member.is('['):
				lists = append(lists, readParts(member, owner.Get("messageid", "artifactid").String()))
			case holders[name] || owner.is('['):
				walk(member)
			}
		}
	}
	walk(d.Root())
	return lists
}

func readParts(parts Value, id string) PartList {
	list, unsigned := PartList{Value: parts, ID: id}, false
	for part := range parts.Items() {
		unsigned = unsigned || !part.is('{')
		for member := range part.Items() {
			name := fold(member.Key())
			if inner := member.Member("data"); name == "data" && inner.Exists() && len(slices.Collect(member.Items())) == 1 {
				member = inner // as A2A 0.3 has it over REST
			}
			if (name == "text" || name == "data") && isEnvelope(member) {
				list.Envelopes = append(list.Envelopes, Envelope{member.String(), member})
			} else if member.Exists() && !partLabels[name] {
				unsigned = true
			}
		}
	}
	list.Signed = !unsigned && len(list.Envelopes) > 0
	return list
}

func isEnvelope(v Value) bool {
	if text := v.String(); v.is('"') && strings.HasPrefix(strings.TrimSpace(text), "{") {
		d, err := Parse([]byte(text))
		if err != nil { // a laxer reader may still take it for one
			return strings.Contains(text, `"block_hash"`)
		}
		v = d.Root()
	}
	return v.Get("blockhash").Exists() && v.Get("signature").Exists()
}

// CheckSigned guards an envelope that has been verified, in place of the part that holds it. Its content is read
// as JSON, so that no escape hides anything, and can't be masked. Its hashes could pass for secrets, and are left out.
func (g *Guard) CheckSigned(e Envelope) error {
	d, err := Parse([]byte(`{"data":` + e.JSON + `}`))
	if err != nil {
		return err
	}
	d.Root().Fix()
	for _, name := range []string{"author", "parents", "block_hash", "signature"} {
		d.Root().Member("data").Member(name).Exempt()
	}
	g.Check(d)
	g.reading.Bytes -= int64(len(d.text)) // they are counted with the part
	e.value.Exempt()
	return nil
}

// TextParts returns a list of one text part, in the request's dialect.
func (r *Request) TextParts(text string) string {
	if r.Old && !r.IsREST {
		return `[{"kind":"text","text":` + Quote(text) + `}]`
	}
	return `[{"text":` + Quote(text) + `}]`
}
