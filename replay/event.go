package replay

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/ocsf"
)

// An Event is one record of any stream, as people read it. It holds no secret.
type Event struct {
	// AuditID is the id that the API and SQL know it by. Record is that of the record itself, which for a judgement is a later one.
	AuditID string    `json:"audit_id"`
	Record  string    `json:"record"`
	Stream  string    `json:"stream"`
	Time    time.Time `json:"time"`
	Tenant  string    `json:"tenant"`
	// Kind is an operation such as evaluate, or task, approval, policy, delivery, finding or rejected.
	Kind    string `json:"kind"`
	Agent   string `json:"agent,omitempty"`
	To      string `json:"to,omitempty"`
	Session string `json:"session,omitempty"`
	KeyID   string `json:"key_id,omitempty"`
	Text    string `json:"text"`
	Verdict string `json:"verdict,omitempty"`
	// States are those that a task, an approval or a delivery reached.
	States     []string           `json:"states,omitempty"`
	Objections []events.Objection `json:"objections,omitempty"`
	Findings   []string           `json:"findings,omitempty"`
	// PolicyVersion is the one that it was decided under, or for a policy change the one that it made.
	PolicyVersion int64 `json:"policy_version"`
	// Aside marks a policy change that is in a story only because it came between its events.
	Aside bool `json:"aside,omitzero"`
	// Details are the stream's own fields, as in its OCSF record.
	Details jsontext.Value `json:"details,omitzero"`
}

const (
	maxTextBytes    = 2 << 10
	maxDetailsBytes = 8 << 10
)

// A sighting is a record without its type.
type sighting struct {
	value   []byte
	verdict any
	link    *events.Link
	stamp   *events.Stamp
	time    time.Time
	teller  interface {
		AuditID(*events.Link) string
		event(s *sighting, whole bool) *Event
	}
}

func (s *sighting) id() string    { return s.teller.AuditID(s.link) }
func (s *sighting) event() *Event { return s.teller.event(s, true) }

// outline is far cheaper than event, and may lack its text and details.
func (s *sighting) outline() *Event { return s.teller.event(s, false) }

func (f *flow[I, V]) sighting(record *stream.Record[V]) *sighting {
	link, input, _ := f.Parts(record.Verdict)
	return &sighting{record.Value, record.Verdict, link, f.Stamp(input), f.when(record.Verdict), f}
}

func (f *flow[I, V]) scan(ctx context.Context, h *History, p part, each func(*sighting) error) error {
	if err := h.kept(ctx, &p); err != nil {
		return err
	}
	return f.walk(ctx, h, p, func(record *stream.Record[V]) error { return each(f.sighting(record)) })
}

func (f *flow[I, V]) read(value []byte) (*sighting, error) {
	verdict, err := f.Verdicts.Decode(value)
	if err != nil {
		return nil, err
	}
	return f.sighting(&stream.Record[V]{Verdict: verdict, Value: value}), nil
}

// event has no Kind if the record is only bookkeeping, such as a retry. It is made from the OCSF records, which
// are fit to show even where the log's own record is not, as with a block's signed content.
func (f *flow[I, V]) event(s *sighting, whole bool) *Event {
	v, id := s.verdict.(*V), s.id()
	e := &Event{AuditID: id, Record: id, Stream: f.Name, Time: s.time.UTC(), Tenant: s.stamp.Tenant, KeyID: s.stamp.KeyID, PolicyVersion: s.link.PolicyVersion}
	if f.ocsf != nil {
		for _, record := range f.ocsf(v) {
			e.add(&record, whole)
		}
	}
	if f.decides() && f.decision(v) != nil {
		e.Verdict, e.Objections = f.decision(v).Verdict, f.decision(v).Objections
	}
	if f.tell != nil {
		f.tell(v, e)
	}
	if len(e.Text) > maxTextBytes {
		e.Text = events.Clip(e.Text, maxTextBytes) + "…"
	}
	if len(e.Details) > maxDetailsBytes {
		e.Details = nil
	}
	return e
}

var kindOfClass = map[int]string{ocsf.ClassApplicationError: "rejected", ocsf.ClassAuthentication: "login", ocsf.ClassDetectionFinding: "finding"}

func (e *Event) add(r *ocsf.Record, whole bool) {
	if r.FindingInfo != nil {
		e.Findings = append(e.Findings, r.FindingInfo.Title)
	}
	if r.Entity != nil && r.StatusCode != "" {
		e.States = append(e.States, r.StatusCode)
	}
	if e.Kind != "" {
		return
	}
	e.AuditID, e.Kind = r.AuditID, cmp.Or(events.Value(r.API).Operation, events.Value(r.Entity).Type, kindOfClass[r.ClassUID], strings.TrimSuffix(e.Stream, "s"))
	e.Agent, e.To = cmp.Or(events.Value(r.Actor).AppName, events.Value(r.SrcEndpoint).Name), cmp.Or(events.Value(r.DstEndpoint).Name, events.Value(r.User).Name)
	e.Session = events.Value(events.Value(r.Actor).Session).UID
	if !whole {
		return
	}
	if r.Unmapped != nil {
		e.Details, _ = json.Marshal(r.Unmapped, events.LenientText) // it holds only plain values
	}
	var told struct{ Command, Content, Request, Text string }
	_ = events.UnmarshalJSON(e.Details, &told) // it need have none of them
	e.Text = cmp.Or(told.Command, told.Content, told.Request, told.Text, r.Message, string(e.Details))
}

func tellAction(v *events.ActionVerdict, e *Event) {
	action := v.Action()
	if e.Agent, e.Session = action.Agent, action.Session; v.Rejection == nil && v.Input.FailedLogin == nil {
		e.Text = action.Command
	}
	if step := v.Input.Step; step != nil && step.Note != "" && v.Rejection == nil {
		e.Text += "  # " + step.Note
	}
}

func tellPolicy(v *events.PolicyVerdict, e *Event) {
	if change := &v.Input; v.Rejection == nil {
		e.Kind, e.PolicyVersion, e.KeyID = "policy", v.Link.Seq, cmp.Or(change.Stamp.KeyID, change.Operator)
		e.Text = fmt.Sprintf("%s %s %s", change.Operation, change.Kind, change.ID)
		if name := cmp.Or(events.Value(change.Resource.Author).Name, events.Value(change.Resource.Trust).Name); name != "" {
			e.Text += " (" + name + ")"
		}
		if spec := control.SpecJSON(change); spec != "" {
			e.Details = jsontext.Value(spec)
		}
	}
}

func tellHop(v *events.DelegationVerdict, e *Event) {
	if in := &v.Input; v.Rejection == nil && len(in.Chain) > 0 {
		e.Text = fmt.Sprintf("%s, under credential %s", in.Capability, in.Leaf().ID)
	}
}

func tellDelivery(v *events.DeliveryVerdict, e *Event) {
	e.Kind, e.Text, e.To, e.States = "delivery", v.Event+" to "+v.Input.Webhook, v.Input.Webhook, []string{v.Status}
}

// mentions reports whether a text stands in a record, in a field with one of some names.
func mentions(v reflect.Value, names []string, text string, named bool) bool {
	switch v.Kind() {
	case reflect.String:
		return named && v.String() == text
	case reflect.Pointer:
		return !v.IsNil() && mentions(v.Elem(), names, text, named)
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			if mentions(v.Index(i), names, text, named) {
				return true
			}
		}
	case reflect.Struct:
		for i := range v.NumField() {
			field := v.Type().Field(i)
			if field.IsExported() && mentions(v.Field(i), names, text, slices.Contains(names, field.Name)) {
				return true
			}
		}
	}
	return false
}
