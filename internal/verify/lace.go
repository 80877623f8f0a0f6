package verify

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/sourcegraph/conc/iter"

	"example.com/sluice/events"
	"example.com/sluice/processors/blocklace"
)

// LaceKeys has the keys that each author has signed with.
type LaceKeys map[string][]ed25519.PublicKey

// ParseLaceKeys reads a JSON object that gives each author a key, or a list of them.
func ParseLaceKeys(text string) (LaceKeys, error) {
	var given map[string]jsontext.Value
	if err := events.UnmarshalJSON([]byte(text), &given); err != nil {
		return nil, err
	}
	keys := LaceKeys{}
	for author, value := range given {
		texts := []string{""}
		if json.Unmarshal(value, &texts[0]) != nil && json.Unmarshal(value, &texts) != nil {
			return nil, fmt.Errorf("author %q: expected a key, or a list of keys", author)
		}
		for _, text := range texts {
			key, err := blocklace.ParseKey(text)
			if err != nil {
				return nil, fmt.Errorf("author %q: %w", author, err)
			}
			keys[author] = append(keys[author], key)
		}
	}
	return keys, nil
}

// A LaceReport is the outcome of sluice verify lace.
type LaceReport struct {
	// Valid counts lines, and Waiting the blocks among them that have an ancestor which is not in the file.
	Valid         int            `json:"valid"`
	Waiting       int            `json:"waiting"`
	Invalid       []InvalidLine  `json:"invalid"`
	Equivocations []Equivocation `json:"equivocations"`
}

// An InvalidLine is one that is not an envelope of its author's.
type InvalidLine struct {
	Line  int    `json:"line"`
	Code  string `json:"code"`
	Error string `json:"error"`
}

// An Equivocation is the first proof against an author.
type Equivocation struct {
	Author string   `json:"author"`
	Blocks []string `json:"blocks"`
}

// Lace checks JSON Lines of envelopes, in any order. It needs no server.
func Lace(keys LaceKeys, in io.Reader) (*LaceReport, error) {
	const batchBytes = 1 << 20
	report, graph := &LaceReport{}, blocklace.NewGraph(blocklace.Limits{})
	var batch []events.Line
	size := 0
	for line, err := range events.Lines(in) {
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line.Number, err)
		}
		line.Text = bytes.Clone(line.Text)
		if batch, size = append(batch, line), size+len(line.Text); size > batchBytes {
			report.add(graph, keys, batch)
			batch, size = batch[:0], 0
		}
	}
	report.add(graph, keys, batch)
	report.Waiting = len(graph.Waiting())
	for _, fork := range graph.AllForks() {
		report.Equivocations = append(report.Equivocations, Equivocation{fork.Author(), fork.Hashes()})
	}
	return report, nil
}

func (r *LaceReport) add(graph *blocklace.Graph, keys LaceKeys, lines []events.Line) {
	type checked struct {
		block blocklace.Block
		err   error
	}
	for i, c := range iter.Map(lines, func(line *events.Line) (c checked) {
		var envelope *blocklace.Envelope
		if envelope, c.err = blocklace.ParseEnvelope(line.Text); c.err == nil {
			c.block, c.err = envelope.Verify(keys[envelope.Author]...)
		}
		return c
	}) {
		if c.err == nil {
			_, c.err = graph.Add(c.block)
		}
		if c.err != nil {
			r.Invalid = append(r.Invalid, InvalidLine{lines[i].Number, events.AsRejection(c.err, events.CodeMalformed).Code, c.err.Error()})
		} else {
			r.Valid++
		}
	}
}
