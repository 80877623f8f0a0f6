package a2a

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/guardrails"
	"example.com/sluice/processors/guardrails/patterns"
	"example.com/sluice/processors/guardrails/secrets"
)

const (
	// maxRecorded is how much of each direction's text the record keeps.
	maxRecorded = 4 << 10
	maxHits     = 64
	// unreadRule stands for a guardrail in the hit of content that is blocked because it cannot be read.
	unreadRule = "unread"
)

// A Guard checks one direction of one call, and keeps what it makes of it.
type Guard struct {
	Guardrails  []*guardrails.Guardrail
	Direction   string
	BlockUnread bool
	// Key keys the markers of secrets, and Now times patterns. What comes of that is recorded.
	Key []byte
	Now func() time.Time

	reading events.Reading
	text    strings.Builder
	blocked bool
	// blind is set once a guardrail has given no answer. No more text is recorded, since it may hold anything.
	blind  bool
	marked map[marked]bool
}

type marked struct {
	field     *field
	start     int
	guardrail string
}

type finding struct {
	guardrails.Span
	by *guardrails.Guardrail
}

// Blocked reports whether what was checked must not be sent on.
func (g *Guard) Blocked() bool { return g.blocked }

// Reading returns what is to be recorded.
func (g *Guard) Reading() events.Reading {
	reading := g.reading
	reading.Text, _ = secrets.Mask(g.text.String(), g.Key) // it errs further on the safe side than the guardrail
	reading.Text = events.Clip(reading.Text, maxRecorded)
	return reading
}

// Check masks a document, which may be nil, in place. Beside it are texts that cannot be masked, such as a URL's.
func (g *Guard) Check(d *Document, beside ...guardrails.Text) {
	s := g.survey(d, beside)
	g.scan(s.fields, s.lanes(nil), nil)
	g.finish(s.fields)
}

func (g *Guard) survey(d *Document, beside []guardrails.Text) *survey {
	s := &survey{}
	if d != nil {
		s = surveyOf(d)
		g.reading.Bytes += int64(len(d.text))
	}
	for _, text := range beside {
		s.fields = append(s.fields, &field{Text: text, fixed: true})
	}
	for _, kind := range s.unread {
		g.Unread(kind)
	}
	return s
}

// lanes joins each run of several parts, apart from one that a stream joins.
func (s *survey) lanes(except *run) (lanes []*lane) {
	for i := range s.runs {
		if r := &s.runs[i]; len(r.fields) > 1 && r != except {
			lanes = append(lanes, new(lane).add(r.fields))
		}
	}
	return lanes
}

// Unread notes content that could not be read.
func (g *Guard) Unread(kind string) {
	if !slices.Contains(g.reading.Unread, kind) {
		g.reading.Unread = append(g.reading.Unread, kind)
	}
	if g.BlockUnread {
		g.hit(unreadRule, kind, events.ActionBlock)
	}
}

// scan marks fields, and settles lanes: the ended ones wholly, and the open one as far as is safe.
func (g *Guard) scan(fields []*field, ended []*lane, open *lane) {
	fields = slices.DeleteFunc(slices.Clone(fields), func(f *field) bool { return f.joined })
	lanes := ended
	if open != nil {
		lanes = append(slices.Clip(ended), open)
	}
	texts := make([]guardrails.Text, 0, len(fields)+len(lanes))
	for _, f := range fields {
		texts = append(texts, f.Text)
	}
	for _, l := range lanes {
		texts = append(texts, guardrails.Text{Value: l.text})
	}
	g.marked = nil
	inLane := make([][]finding, len(lanes))
	for _, found := range g.detect(texts) {
		if i := found.Text - len(fields); i >= 0 {
			inLane[i] = append(inLane[i], found)
		} else {
			f := fields[found.Text]
			g.mark(f, found.Start, found.End, found, found.by.Label(found.Kind, f.Value[found.Start:found.End], g.Key))
		}
	}
	for i, l := range lanes {
		cut := len(l.text)
		if l == open {
			cut = guardrails.Unfinished(l.text, g.Guardrails)
		}
		l.settle(g, inLane[i], cut)
	}
}

func (g *Guard) detect(texts []guardrails.Text) (all []finding) {
	var spans []guardrails.Span
	size := 0
	for _, text := range texts {
		size += len(text.Value)
	}
	for _, guardrail := range g.Guardrails {
		if size == 0 || guardrail.Direction != "" && guardrail.Direction != g.Direction {
			continue
		}
		deadline := g.Now().Add(patterns.Budget * time.Duration(1+size>>20))
		var err error
		if spans, err = guardrail.Detect(spans[:0], texts, func() bool { return g.Now().After(deadline) }); err != nil {
			g.unavailable(guardrail)
		}
		for _, span := range spans {
			all = append(all, finding{span, guardrail})
		}
	}
	return all
}

func (g *Guard) unavailable(guardrail *guardrails.Guardrail) {
	if g.blind = true; guardrail.Action != events.ActionMonitor {
		g.hit(guardrail.Name, events.KindUnavailable, events.ActionBlock)
		return
	}
	g.hit(guardrail.Name, events.KindUnavailable, events.ActionMonitor)
	if kind := "guardrail-" + events.KindUnavailable; !slices.Contains(g.reading.Unread, kind) {
		g.reading.Unread = append(g.reading.Unread, kind)
	}
}

// mark acts on the part of a finding that is in a field. Only its first part has a label.
func (g *Guard) mark(f *field, start, end int, found finding, label string) {
	if f.base != nil {
		f, start, end = f.base, f.places[start], f.places[end]
	}
	action := found.by.Action
	if f.fixed && action == events.ActionMask {
		action = events.ActionBlock
	}
	f.marks = append(f.marks, mark{edit{start, end, label}, action == events.ActionMask})
	if g.marked == nil {
		g.marked = map[marked]bool{}
	}
	// Text is read both alone and joined, and may be found in both.
	if key := (marked{f, start, found.by.Name}); !g.marked[key] && (label != "" || f.fixed) {
		g.marked[key] = true
		g.hit(found.by.Name, found.Kind, action)
	}
}

func (g *Guard) hit(guardrail, kind, action string) {
	hits := g.reading.Hits
	i := slices.IndexFunc(hits, func(h events.Hit) bool { return h.Guardrail == guardrail && h.Kind == kind && h.Action == action })
	if i >= 0 {
		hits[i].Count++
	} else if len(hits) < maxHits || action == events.ActionBlock && !g.blocked {
		g.reading.Hits = append(hits, events.Hit{Guardrail: guardrail, Kind: kind, Action: action, Direction: g.Direction, Count: 1})
	}
	g.blocked = g.blocked || action == events.ActionBlock
}

// finish edits the fields' document, and records their text.
func (g *Guard) finish(fields []*field) {
	maskedKeys := 0
	for _, f := range fields {
		suffix := ""
		if f.isKey && len(f.marks) > 0 {
			if maskedKeys++; maskedKeys > 1 {
				suffix = "#" + strconv.Itoa(maskedKeys)
			}
		}
		f.write(suffix)
		if room := maxRecorded - g.text.Len(); f.content && room > 0 && !g.blind {
			if g.text.Len() > 0 && !f.joined {
				g.text.WriteByte('\n')
			}
			g.text.WriteString(events.Clip(splice(f.Value, f.masked(true)), room))
		}
	}
}
