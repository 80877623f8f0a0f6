package replay

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/policyfile"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/actions"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/firewall/windows"
)

// An Instant chooses a moment: a time, or just before the record with an id was decided.
type Instant struct {
	Tenant string
	Time   time.Time
	ID     string
	// Agent and Session choose windows. The defaults are the record's, and then all of the agent's sessions.
	Agent, Session string
	// Admin adds the sections of the policy that only an admin can read.
	Admin bool
}

// A Moment is how things stood.
type Moment struct {
	Time          time.Time `json:"time"`
	PolicyVersion int64     `json:"policy_version"`
	// Policy is YAML, as sluice policy export would have printed it. Freezes are not in that.
	Policy  string           `json:"policy"`
	Freezes []*events.Freeze `json:"freezes"`
	Windows []Window         `json:"windows"`
}

// A Window is what Gate 3 remembered of one session, or of all of an agent's.
type Window struct {
	Agent       string   `json:"agent"`
	Session     string   `json:"session"`
	AllSessions bool     `json:"all_sessions"`
	Facts       []Memory `json:"facts"`
}

// A Memory is a fact, and the evaluation that it came from.
type Memory struct {
	events.Fact
	AuditID string    `json:"audit_id"`
	Time    time.Time `json:"time"`
}

// maxWindows caps the sessions that a Moment shows. It keeps those that were active last.
const maxWindows = 100

// Moment returns the policy, and an agent's windows, as they stood.
func (h *History) Moment(ctx context.Context, at Instant) (*Moment, error) {
	if err := h.checkTenant(at.Tenant); err != nil {
		return nil, err
	}
	m := &Moment{Time: at.Time.UTC()}
	var before *events.Link
	if at.ID == "" {
		for _, change := range h.changes {
			if !change.Link.Clock.After(at.Time) {
				m.PolicyVersion = change.Link.Seq
			}
		}
	} else {
		record, err := h.find(ctx, at.Tenant, at.ID)
		if err != nil {
			return nil, err
		}
		e := record.event()
		if m.Time, m.PolicyVersion = e.Time, record.link.PolicyVersion; e.Stream == events.Control.Name {
			m.PolicyVersion = record.link.Seq - 1
		}
		if at.Agent == "" {
			at.Agent, at.Session = e.Agent, cmp.Or(at.Session, e.Session)
		}
		if e.Stream == events.Actions.Name {
			before = record.link
		}
	}
	policy, err := h.policy(m.PolicyVersion)
	if err != nil {
		return nil, err
	}
	file := policyfile.Of(policy, at.Tenant, at.Admin)
	maps.DeleteFunc(file, func(_ *control.Kind, items []*policyfile.Item) bool { return len(items) == 0 })
	m.Policy = string(file.YAML())
	for entry := range policy.List(control.Freezes, at.Tenant) {
		m.Freezes = append(m.Freezes, entry.Freeze)
	}
	if at.Time = m.Time; at.Agent != "" {
		m.Windows, err = h.windows(ctx, at, before)
	}
	return m, err
}

// beforeWindows moves a part past the records whose facts had expired by an instant, and returns a state to fold the rest into.
func (h *History) beforeWindows(ctx context.Context, at Instant, p *part) (*actions.State, error) {
	recent, err := h.partsSince(ctx, at.Tenant, at.Time.Add(-2*windows.Retention))
	if err != nil {
		return nil, err
	}
	for _, since := range recent {
		if since.flow == p.flow && since.partition == p.partition && since.from.Seq > h.cut(*p).Seq {
			*p = since
			return actions.New(), nil
		}
	}
	machine, err := actionFlow.first(ctx, h, p)
	if err != nil {
		return nil, err
	}
	return machine.State().(*actions.State), nil
}

// windows folds the agent's partition up to a record in it, or else to a time.
func (h *History) windows(ctx context.Context, at Instant, before *events.Link) ([]Window, error) {
	p := part{flow: actionFlow, partition: admit.Partition(at.Tenant, at.Agent, int32(len(h.extents[actionFlow.topic()])))}
	if before != nil && before.Partition != int(p.partition) {
		before = nil
	}
	imported := events.Value(h.latest.Tenant(at.Tenant)).History
	if cut := h.cut(p); before == nil && !imported && cut.Clock.After(at.Time) {
		return nil, &stream.Expired{Cut: cut}
	}
	state, err := h.beforeWindows(ctx, at, &p)
	if err != nil {
		return nil, err
	}
	active := map[string]time.Time{}
	if at.Session != "" {
		active[at.Session] = time.Time{} // all its records may have expired
	}
	err = h.each(ctx, []part{p}, func(ctx context.Context, p part) error {
		return actionFlow.walk(ctx, h, p, func(record *stream.Record[events.ActionVerdict]) error {
			v := record.Verdict
			action, when := v.Action(), actionFlow.when(v)
			own := action.Stamp.Tenant == at.Tenant && action.Agent == at.Agent
			switch {
			case before != nil && v.Link.Seq >= before.Seq, before == nil && !imported && v.Link.Clock.After(at.Time):
				return stream.ErrEnough
			case before == nil && imported && (!own || when.After(at.Time)):
				return nil // the partition's clock is that of the import
			case own && at.Time.Sub(when) <= windows.Retention && (at.Session == "" || at.Session == action.Session):
				active[action.Session] = when
			}
			v.Used = nil // the approval may be from before the first record that was read
			state.Evolve(v)
			return nil
		})
	})
	sessions := slices.SortedFunc(maps.Keys(active), func(a, b string) int { return cmp.Or(active[b].Compare(active[a]), strings.Compare(a, b)) })
	var found []Window
	add := func(w Window, memories []windows.Memory) {
		for _, m := range memories {
			if m.Within(windows.Retention, at.Time) {
				w.Facts = append(w.Facts, Memory{m.Fact, m.AuditID, time.UnixMicro(m.Time).UTC()})
			}
		}
		if len(w.Facts) > 0 && len(found) < maxWindows {
			found = append(found, w)
		}
	}
	add(Window{Agent: at.Agent, AllSessions: true}, state.Windows().Agent(windows.Event{Tenant: at.Tenant, Agent: at.Agent}))
	for _, session := range sessions {
		add(Window{Agent: at.Agent, Session: session}, state.Windows().Session(windows.Event{Tenant: at.Tenant, Agent: at.Agent, Session: session}))
	}
	return found, err
}
