// Package guardrails finds what must not pass in text: personal data, secrets, prompt injection and users' own patterns.
package guardrails

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"example.com/sluice/events"
	"example.com/sluice/processors/firewall"
	"example.com/sluice/processors/guardrails/patterns"
	"example.com/sluice/processors/guardrails/pii"
	"example.com/sluice/processors/guardrails/secrets"
)

// The types of guardrail. Those of secrets and injection are also the names of built-in ones.
const (
	TypePII       = "pii"
	TypeSecrets   = "secrets"
	TypeInjection = "prompt-injection"
	TypePatterns  = "patterns"
	TypeCallout   = "callout"
)

// Actions lists what a guardrail can do, mildest first.
var Actions = []string{events.ActionMonitor, events.ActionMask, events.ActionBlock}

// A Text is one string to check. Name is that of the field which holds it, if that says what it is.
type Text struct{ Name, Value string }

// A Span is something found at texts[Text].Value[Start:End].
type Span struct {
	Text, Start, End int
	Kind             string
}

// A Guardrail is safe for concurrent use, and must not be changed.
type Guardrail struct {
	Name, Type, Action, Direction string
	// Detect appends what it finds. It is nil for a call-out, until the gateway gives it one. spent reports whether time has run out.
	Detect func(found []Span, texts []Text, spent func() bool) ([]Span, error)
}

var builtIn = sync.OnceValue(func() map[string]*Guardrail {
	all := map[string]*Guardrail{}
	for name, spec := range map[string]*events.Guardrail{
		"block-ssn":   {Type: TypePII, Entities: []string{pii.SSN}},
		"pii-filter":  {Type: TypePII, Action: events.ActionMask},
		TypeSecrets:   {Type: TypeSecrets, Action: events.ActionMask},
		TypeInjection: {Type: TypeInjection},
	} {
		all[name], _ = New(name, spec) // these are valid
	}
	return all
})

// BuiltIn returns a guardrail that every tenant has, or nil.
func BuiltIn(name string) *Guardrail { return builtIn()[name] }

// New returns the guardrail that a resource describes, or says what is wrong with it.
func New(name string, spec *events.Guardrail) (g *Guardrail, err error) {
	g = &Guardrail{Name: name, Type: spec.Type, Action: cmp.Or(spec.Action, events.ActionBlock), Direction: spec.Direction}
	switch {
	case !slices.Contains(Actions, g.Action):
		return nil, errors.New("action must be block, mask or monitor")
	case g.Direction != "" && g.Direction != events.DirectionRequest && g.Direction != events.DirectionReply:
		return nil, errors.New("direction must be request or reply, or be left out for both")
	case len(spec.Entities) > 0 && g.Type != TypePII, (len(spec.Patterns) > 0) != (g.Type == TypePatterns), spec.URL != "" && g.Type != TypeCallout:
		return nil, errors.New("type patterns needs patterns, and no other takes them; entities is for type pii, and url for callout")
	}
	switch g.Type {
	case TypePII:
		g.Detect, err = detectPII(spec.Entities)
	case TypeSecrets:
		g.Detect = detectSecrets
	case TypeInjection:
		g.Detect = detectInjection
	case TypePatterns:
		g.Detect, err = detectPatterns(spec.Patterns)
	case TypeCallout:
	default:
		err = errors.New("type must be pii, secrets, prompt-injection, patterns or callout")
	}
	return g, err
}

type detector = func([]Span, []Text, func() bool) ([]Span, error)

func detectPII(entities []string) (detector, error) {
	for _, entity := range entities {
		if !slices.Contains(pii.Kinds, entity) {
			return nil, fmt.Errorf("there is no entity %q; choose from %s", events.Clip(entity, events.MaxNameBytes), strings.Join(pii.Kinds, ", "))
		}
	}
	return func(found []Span, texts []Text, _ func() bool) ([]Span, error) {
		for i, text := range texts {
			for _, s := range pii.Find(text.Name, text.Value) {
				if len(entities) == 0 || slices.Contains(entities, s.Kind) {
					found = append(found, Span{i, s.Start, s.End, s.Kind})
				}
			}
		}
		return found, nil
	}, nil
}

func detectSecrets(found []Span, texts []Text, _ func() bool) ([]Span, error) {
	for i, text := range texts {
		for _, s := range secrets.FindInField(text.Name, text.Value) {
			if !secrets.OnlyDescribes(text.Value[s.Start:s.End]) {
				found = append(found, Span{i, s.Start, s.End, s.Kind})
			}
		}
	}
	return found, nil
}

// detectInjection's spans are whole texts, since what stands beside an injection cannot be trusted either.
func detectInjection(found []Span, texts []Text, _ func() bool) ([]Span, error) {
	for i, text := range texts {
		if rule, err := firewall.Injection(text.Value); err != nil {
			return found, err
		} else if rule != "" {
			found = append(found, Span{i, 0, len(text.Value), rule})
		}
	}
	return found, nil
}

func detectPatterns(sources []string) (detector, error) {
	set, err := patterns.Compile(sources)
	return func(found []Span, texts []Text, spent func() bool) ([]Span, error) {
		for i, text := range texts {
			// A pattern can spell out what it protects, so the kind gives only its number.
			whole := set.Find(text.Value, spent, func(pattern, start, end int) {
				found = append(found, Span{i, start, end, fmt.Sprint("pattern-", pattern+1)})
			})
			if !whole {
				return found, errors.New("a pattern ran out of time")
			}
		}
		return found, nil
	}, err
}

// Label returns what stands for something that the guardrail found. The key is that of secrets' markers.
func (g *Guardrail) Label(kind, found string, key []byte) string {
	switch g.Type {
	case TypePII:
		return "[" + strings.ToUpper(kind) + "]"
	case TypeSecrets:
		return secrets.Marker(kind, found, key)
	}
	return patterns.Redacted
}
