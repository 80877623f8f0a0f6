package a2a

import (
	"slices"
	"sort"
	"strings"

	"example.com/sluice/processors/guardrails"
)

// remembered is how much settled text a lane keeps, for what it says of the text after it.
const remembered = 2 * guardrails.Reach

// A lane is texts that a reader joins: a message's parts, or an artifact's chunks.
type lane struct {
	text string
	// settled is how much of the text has its last marks. pieces are the fields that reach beyond that.
	settled int
	pieces  []piece
	// carry is the event that holds text which was taken out of earlier ones, until more follows.
	carry *event
}

type piece struct {
	*field
	at int
}

func (p piece) until() int { return p.at + len(p.Value) }

func (l *lane) add(fields []*field) *lane {
	texts, at := []string{l.text}, len(l.text)
	for _, f := range fields {
		l.pieces, texts, at = append(l.pieces, piece{f, at}), append(texts, f.Value), at+len(f.Value)
		if f.event != nil {
			f.event.waiting++
		}
	}
	l.text = strings.Join(texts, "")
	return l
}

// settle acts on the findings before a cut. One that runs past it may yet grow or turn out harmless, and so moves the cut back.
func (l *lane) settle(g *Guard, found []finding, cut int) {
	isFinal := func(f finding) bool {
		return f.by.Type == guardrails.TypeInjection || len(l.text)-f.Start > guardrails.MaxHeld
	}
	slices.SortStableFunc(found, func(a, b finding) int { return b.End - a.End })
	for _, f := range found {
		if f.Start < cut && cut < f.End && !isFinal(f) {
			cut = f.Start
		}
	}
	for _, f := range found {
		if isFinal(f) {
			cut = max(cut, f.End)
		}
	}
	slices.SortStableFunc(found, func(a, b finding) int { return a.Start - b.Start })
	for _, f := range found {
		if f.End > l.settled && f.Start < cut {
			l.mark(g, f)
		}
	}
	l.advance(cut)
}

func (l *lane) mark(g *Guard, f finding) {
	start := max(f.Start, l.settled)
	label := f.by.Label(f.Kind, l.text[f.Start:f.End], g.Key)
	first := sort.Search(len(l.pieces), func(i int) bool { return l.pieces[i].until() > start })
	for _, p := range l.pieces[first:] {
		if p.at >= f.End {
			break
		}
		g.mark(p.field, max(start, p.at)-p.at, min(f.End, p.until())-p.at, f, label)
		label = ""
	}
}

// advance lets go of the fields before a cut.
func (l *lane) advance(cut int) {
	l.settled = max(l.settled, cut)
	for len(l.pieces) > 0 && l.pieces[0].until() <= l.settled {
		if e := l.pieces[0].event; e != nil {
			e.waiting--
		}
		l.pieces[0], l.pieces = piece{}, l.pieces[1:]
	}
	if drop := l.settled - remembered; drop > 0 {
		drop += strings.IndexAny(l.text[drop:drop+remembered/2], " \n") + 1 // half a word could look like a value
		l.text, l.settled = strings.Clone(l.text[drop:]), l.settled-drop
		for i := range l.pieces {
			l.pieces[i].at -= drop
		}
	}
}
