package guardrails

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/processors/guardrails/secrets"
)

// A Question is what a call-out is sent.
type Question struct {
	Agent     string   `json:"agent"`
	Direction string   `json:"direction"`
	Texts     []string `json:"texts"`
}

// NewQuestion puts stars in place of secrets, one for each byte, so that places in the texts stay the same.
func NewQuestion(agent, direction string, texts []Text) *Question {
	q := &Question{Agent: agent, Direction: direction}
	for _, text := range texts {
		starred := []byte(text.Value)
		for _, s := range secrets.FindInField(text.Name, text.Value) {
			copy(starred[s.Start:], bytes.Repeat([]byte("*"), s.End-s.Start))
		}
		q.Texts = append(q.Texts, string(starred))
	}
	return q
}

// Spans reads a call-out's answer. A finding has a match, which counts wherever it stands, or the index of a whole text.
func (q *Question) Spans(answer []byte) (spans []Span, err error) {
	var read struct {
		Findings *[]struct {
			Kind, Match string
			Index       *int
		}
	}
	if json.Unmarshal(answer, &read, json.MatchCaseInsensitiveNames(true)) != nil || read.Findings == nil {
		return nil, errors.New(`the answer is not {"findings": […]}`)
	}
	for _, f := range *read.Findings {
		// The kind is recorded, and so must not quote the text.
		if len(f.Kind) > 40 || strings.Trim(f.Kind, "abcdefghijklmnopqrstuvwxyz_-") != "" || f.Kind == events.KindUnavailable {
			f.Kind = ""
		}
		kind, before := cmp.Or(f.Kind, "finding"), len(spans)
		for i, text := range q.Texts {
			if f.Match == "" && f.Index != nil && *f.Index == i {
				spans = append(spans, Span{i, 0, len(text), kind})
			}
			for from := 0; f.Match != "" && (f.Index == nil || *f.Index == i) && strings.Contains(text[from:], f.Match); {
				start := from + strings.Index(text[from:], f.Match)
				from = start + len(f.Match)
				spans = append(spans, Span{i, start, from, kind})
			}
		}
		if len(spans) == before {
			return nil, errors.New("a finding has no match or index that is in the texts")
		}
	}
	return spans, nil
}
