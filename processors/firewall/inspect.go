package firewall

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"example.com/sluice/events"
	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/paths"
	"example.com/sluice/processors/firewall/prose"
	"example.com/sluice/processors/firewall/rules"
	"example.com/sluice/processors/firewall/shell"
)

// Caps on what is said about one command.
const (
	MaxObjections = 16
	MaxMatched    = 256 // bytes
	MaxEarlier    = 16
	MaxFactBytes  = 16 << 10

	// maxPerSignal caps the distinct subjects noted for one signal.
	maxPerSignal = 16
	// maxTouched caps the paths kept to decide whether Gate 3 needs a second look.
	maxTouched = 32
	// maxExplained caps the lines of an explanation.
	maxExplained = 200
)

// Command is what an agent is about to do. Cwd and Tool may be empty.
type Command struct {
	Text, Cwd, Tool string
}

func (c Command) input() shell.Input {
	input := shell.Input{Text: c.Text, Cwd: c.Cwd}
	if c.Tool != "" {
		input.Language, input.Name = shell.ToolCall, c.Tool
	}
	return input
}

// Inspection is Gate 1's answer.
type Inspection struct {
	// Objections has one for each rule that fired, gravest first.
	Objections []events.Objection
	// Facts is what Gate 3 must remember of the command.
	Facts []events.Fact

	command   Command
	sightings []sighting
	// touched holds the files that the command reads, writes or runs, or more than maxTouched of them.
	touched []string
}

// Verdict returns the gravest verdict among the objections.
func (in *Inspection) Verdict() string {
	if len(in.Objections) == 0 {
		return events.Allow
	}
	return in.Objections[0].Verdict
}

// Explain lists the command's effects, one on a line.
func (in *Inspection) Explain() []string {
	var lines []string
	more := false
	shell.Analyze(in.command.input(), func(e *effect.Effect) {
		if more = len(lines) == maxExplained; more || e.Kind == effect.Prose || e.Kind == effect.Opaque {
			return
		}
		if line := clip(paths.Display(e.String()), 2*MaxMatched); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	})
	if more {
		lines = append(lines, "…")
	}
	return lines
}

// Inspect is Gate 1: it judges a command alone.
func (f *Firewall) Inspect(c Command) Inspection {
	found := f.analyze(c.input())
	in := Inspection{Objections: gravestFirst(found.objections), command: c, sightings: found.sightings, touched: found.touched}
	in.Facts = f.facts(&found, c, nil, "")
	return in
}

// sighting is a signal, or an objection, at one effect.
type sighting struct {
	signal, subject, source string
	// order is the effect's place in the command.
	order   int
	earlier []string
	// objection is the rule behind a rules.Objection.
	objection *rules.Rule
	// displaced is set for an objection that holds only in the directory that an earlier command entered.
	displaced bool
}

// findings is all that the packs see in one analysis.
type findings struct {
	objections []events.Objection
	sightings  []sighting
	touched    []string
	files      []shell.File
	// entered is the directory that the shell is left in, if it moved.
	entered string
	effects int
}

// analysis is the working memory of analyze.
type analysis struct {
	findings
	firewall *Firewall
	text     string
	matcher  rules.Matcher
	visit    func(*effect.Effect)
}

var analyses = sync.Pool{New: func() any {
	a := new(analysis)
	a.visit = a.note
	return a
}}

func (f *Firewall) analyze(input shell.Input) findings {
	a, _ := analyses.Get().(*analysis)
	a.firewall, a.text = f, input.Text
	a.run(input)
	found := a.findings
	a.findings, a.firewall, a.text = findings{}, nil, ""
	analyses.Put(a)
	return found
}

// fault starts what is reported as matched if the analysis panics.
const fault = "internal error: "

// run turns a panic into an objection. Otherwise one command could stop its
// partition, and stop it again on every restart.
func (a *analysis) run(input shell.Input) {
	defer func() {
		if cause := recover(); cause != nil {
			a.note(&effect.Effect{Kind: effect.Limit, Target: "fault", Source: fmt.Sprint(fault, cause)})
		}
	}()
	a.files = shell.Analyze(input, a.visit)
}

func (a *analysis) note(e *effect.Effect) {
	a.effects++
	switch e.Kind {
	case effect.Prose:
		var hidden bool
		e.Target, hidden = prose.Normalize(e.Target)
		e.Tags |= effect.Hidden.When(hidden)
	case effect.Enter:
		a.entered = e.Target
	case effect.Read, effect.Write, effect.Execute:
		if len(a.touched) <= maxTouched {
			a.touched = append(a.touched, e.Target)
		}
	}
	for _, hit := range a.matcher.Match(a.firewall.indexes, e) {
		seen := sighting{signal: rules.Objection, subject: e.Target, source: e.Source, order: a.effects, earlier: e.Earlier, objection: hit.Rule}
		if hit.Signal != nil {
			if seen.signal = hit.Signal.Name; hit.Signal.PerCommand {
				seen.subject = a.text
			}
			a.sight(seen)
			continue
		}
		if !slices.ContainsFunc(a.objections, func(o events.Objection) bool { return o.Rule == hit.Rule.ID }) {
			a.objections = append(a.objections, objection(1, &hit.Rule.Advice, e.Source))
		}
		if seen.subject = hit.Rule.ID; !e.Tags.Any(effect.Scripted) {
			seen.earlier = nil
		}
		a.sight(seen)
	}
}

// sight keeps a sighting unless it adds nothing. Those that link to earlier
// commands, and those that block, are counted apart so that others cannot crowd them out.
func (a *analysis) sight(s sighting) {
	count := 0
	for i := range a.sightings {
		old := &a.sightings[i]
		if old.signal != s.signal || (old.earlier == nil) != (s.earlier == nil) || old.blocks() != s.blocks() {
			continue
		}
		if count++; count == maxPerSignal || old.subject == s.subject {
			return
		}
	}
	a.sightings = append(a.sightings, s)
}

func (s *sighting) blocks() bool { return s.objection != nil && s.objection.Verdict == events.Block }

func objection(gate int, advice *rules.Advice, matched string) events.Objection {
	return events.Objection{
		Gate: gate, Rule: advice.ID, Verdict: advice.Verdict, Reason: advice.Reason, Safer: advice.Safer,
		Matched: clip(effect.Printable(matched[:min(len(matched), 2*MaxMatched)]), MaxMatched),
	}
}

func gravestFirst(objections []events.Objection) []events.Objection {
	// Of the two verdicts, "block" sorts first.
	slices.SortStableFunc(objections, func(a, b events.Objection) int { return strings.Compare(a.Verdict, b.Verdict) })
	return objections[:min(len(objections), MaxObjections)]
}

// clip returns at most n bytes of s as valid UTF-8, and shows where it cut.
func clip(s string, n int) string {
	const ellipsis = "…"
	if s = strings.ToValidUTF8(s, "?"); len(s) <= n {
		return s
	}
	n -= len(ellipsis)
	for !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n] + ellipsis
}
