package replay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
)

// A Tally counts one stream's records.
type Tally struct {
	Stream     string `json:"stream"`
	Records    int64  `json:"records"`
	Reproduced int64  `json:"reproduced"`
	// Expired counts those of all tenants that retention has removed.
	Expired int64 `json:"expired,omitzero"`
	// OtherRules counts, by rule version, the records that another version made.
	OtherRules map[string]int64 `json:"other_rule_versions,omitempty"`
}

// A Difference is a record that replay decided otherwise.
type Difference struct {
	AuditID string    `json:"audit_id"`
	Time    time.Time `json:"time"`
	// RuleVersion is set if another version of the rules made the record.
	RuleVersion string            `json:"rule_version,omitempty"`
	Fields      []FieldDifference `json:"fields"`
}

// A FieldDifference is one part of a record, as JSON.
type FieldDifference struct {
	Path     string         `json:"path"`
	Recorded jsontext.Value `json:"recorded"`
	Replayed jsontext.Value `json:"replayed"`
}

type verifier struct {
	*History
	Range
	tenant string

	mu      sync.Mutex
	tallies map[string]*Tally
	differs func(*Difference) error
}

// Verify decides again each record of a range, of one tenant or if that is empty of all, and calls differs for each that comes out
// otherwise. The records before the range are folded, so it starts from the state that it had. A damaged log is an error.
func (h *History) Verify(ctx context.Context, tenant string, within Range, differs func(*Difference) error) (tallies []*Tally, err error) {
	if err := cmp.Or(h.checkRange(tenant, within), h.checkTenant(tenant)); err != nil {
		return nil, err
	}
	v := &verifier{History: h, Range: within, tenant: tenant, tallies: map[string]*Tally{}, differs: differs}
	for _, f := range flows {
		v.tallies[f.name()] = &Tally{Stream: f.name(), OtherRules: map[string]int64{}}
		tallies = append(tallies, v.tallies[f.name()])
	}
	return tallies, h.each(ctx, h.parts(flows...), func(ctx context.Context, p part) error { return p.flow.verify(ctx, v, p) })
}

func (f *flow[I, V]) verify(ctx context.Context, v *verifier, p part) error {
	machine, err := f.first(ctx, v.History, &p)
	if err != nil {
		return err
	}
	counted := Tally{OtherRules: map[string]int64{}}
	err = f.walk(ctx, v.History, p, func(record *stream.Record[V]) error {
		// The recorded verdict is what happened, so one difference does not spread to the next.
		defer machine.Evolve(record.Verdict, record.Hash)
		if !v.has(f.when(record.Verdict)) || v.tenant != "" && f.stampOf(record.Verdict).Tenant != v.tenant {
			return nil
		}
		counted.Records++
		difference, err := f.redecide(v.History, machine, record)
		if err != nil {
			return err
		}
		if difference != nil && difference.RuleVersion != "" {
			counted.OtherRules[difference.RuleVersion]++
		}
		if difference == nil || len(difference.Fields) == 0 {
			counted.Reproduced++
			return nil
		}
		v.mu.Lock()
		defer v.mu.Unlock()
		return v.differs(difference)
	})
	v.mu.Lock()
	defer v.mu.Unlock()
	total := v.tallies[f.Name]
	total.Expired += p.from.Seq
	total.Records, total.Reproduced = total.Records+counted.Records, total.Reproduced+counted.Reproduced
	for version, count := range counted.OtherRules {
		total.OtherRules[version] += count
	}
	return err
}

// redecide returns nil for a record that comes out byte for byte, and no fields for one that differs only in its schema or its rule version.
func (f *flow[I, V]) redecide(h *History, machine *stream.Machine[I, V], record *stream.Record[V]) (*Difference, error) {
	link, input, _ := f.Parts(record.Verdict)
	at := machine.Link(input, link.SourceGeneration, link.SourceOffset)
	policy, err := h.policy(at.PolicyVersion)
	if err != nil {
		return nil, err
	}
	verdict, value, err := machine.Decide(policy, at, input)
	if err != nil || bytes.Equal(value, record.Value) {
		return nil, err
	}
	if _, err := f.Verdicts.Decode(record.Value); err != nil {
		return nil, fmt.Errorf("%w: %w", stream.ErrDamaged, err)
	}
	difference := &Difference{AuditID: f.AuditID(link), Time: f.when(record.Verdict)}
	if was, now := f.RuleVersion(record.Verdict), f.RuleVersion(verdict); *was != *now {
		difference.RuleVersion, *now = *was, *was
	}
	var trees [2]any
	for i, v := range []*V{record.Verdict, verdict} {
		text, err := json.Marshal(v, events.LenientText)
		if err == nil {
			err = json.Unmarshal(text, &trees[i], json.WithUnmarshalers(json.UnmarshalFromFunc(keepNumbers)))
		}
		if err != nil {
			return nil, err
		}
	}
	difference.Fields = differingFields("", trees[0], trees[1])
	return difference, nil
}

// keepNumbers leaves them as text, since a float can't tell all 64-bit numbers apart.
func keepNumbers(decoder *jsontext.Decoder, value *any) error {
	if decoder.PeekKind() == '0' {
		*value = jsontext.Value(nil)
	}
	return errors.ErrUnsupported
}

func differingFields(path string, recorded, replayed any) (fields []FieldDifference) {
	was, _ := recorded.(map[string]any)
	if now, _ := replayed.(map[string]any); was != nil && now != nil {
		for _, name := range slices.Sorted(maps.Keys(was)) {
			fields = append(fields, differingFields(path+"."+name, was[name], now[name])...)
		}
		return fields
	}
	if reflect.DeepEqual(recorded, replayed) {
		return nil
	}
	field := FieldDifference{Path: path[1:]}
	field.Recorded, _ = json.Marshal(recorded, json.Deterministic(true)) // both came from JSON
	field.Replayed, _ = json.Marshal(replayed, json.Deterministic(true))
	return []FieldDifference{field}
}
