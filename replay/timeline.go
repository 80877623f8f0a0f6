package replay

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/delegation"
)

// A Story chooses one tenant's events. Each of its subjects that is set must match, and one must be set.
type Story struct {
	Tenant string
	Range
	Agent, Session string
	// Task is the id of one of Sluice's tasks, or of an A2A agent's.
	Task string
	// Credential is the id or the digest of a delegation's credential, or the id of an API key.
	Credential string
	// ID is an audit id. Its story has the events that its verdict names, and those that name it.
	ID string
	// Cursor and Limit choose a page.
	Cursor string
	Limit  int
}

// The fields that say whom or what a record is about, in every stream.
var (
	agentFields   = []string{"Agent", "From", "To", "Caller", "Callee", "Author", "Issuer", "Subject"}
	sessionFields = []string{"Session", "Contexts"}
	taskFields    = []string{"Tasks"}
	keyFields     = []string{"KeyID", "Operator"}
)

// A Timeline is a page of a story, oldest first, with the policy changes that came between its events.
type Timeline struct {
	Events     []*Event `json:"events"`
	NextCursor *string  `json:"nextCursor"`
}

// cursor orders events. Of those in one millisecond, a policy change comes after what was decided without it, and a delivery last.
func (e *Event) cursor() string {
	rank := cmp.Or(map[string]string{events.Control.Name: "0", events.Deliveries.Name: "2"}[e.Stream], "1")
	return fmt.Sprintf("%013d.%012d.%s.%s", e.Time.UnixMilli(), e.PolicyVersion, rank, e.Record)
}

type placed struct {
	cursor string
	*Event
}

// Timeline tells a story.
func (h *History) Timeline(ctx context.Context, story Story) (*Timeline, error) {
	if err := cmp.Or(h.checkRange(story.Tenant, story.Range), h.checkTenant(story.Tenant)); err != nil {
		return nil, err
	}
	if story.Cursor != "" {
		var millis int64
		if _, err := fmt.Sscanf(story.Cursor, "%13d.", &millis); err != nil {
			return nil, events.ErrBadCursor
		}
		if at := time.UnixMilli(millis); at.After(story.From) {
			story.From = at
		}
	}
	tests, since, err := h.testsOf(ctx, &story)
	if err != nil {
		return nil, err
	}
	if story.From.After(since) {
		since = story.From
	}
	parts, err := h.partsSince(ctx, story.Tenant, since)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var found []placed
	var beyond time.Time // a full page comes before this
	err = h.each(ctx, parts, func(ctx context.Context, p part) error {
		return p.flow.scan(ctx, h, p, func(s *sighting) error {
			if s.stamp.Tenant != story.Tenant || !story.has(s.time) || slices.ContainsFunc(tests, func(passes test) bool { return !passes(s) }) {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			if !beyond.IsZero() && s.time.After(beyond) {
				return nil
			}
			if e := s.event(); e.Kind != "" && e.cursor() > story.Cursor {
				found = append(found, placed{e.cursor(), e})
			}
			if len(found) > 2*story.Limit {
				found = earliest(found, story.Limit+1)
				beyond = found[story.Limit].Time
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	found = earliest(h.withChanges(&story, earliest(found, story.Limit+1)), story.Limit+1)
	timeline := &Timeline{}
	for _, next := range found[:min(len(found), story.Limit)] {
		timeline.Events = append(timeline.Events, next.Event)
	}
	if len(found) > story.Limit {
		timeline.NextCursor = &found[story.Limit-1].cursor
	}
	return timeline, nil
}

func earliest(found []placed, limit int) []placed {
	slices.SortFunc(found, func(a, b placed) int { return strings.Compare(a.cursor, b.cursor) })
	return found[:min(len(found), limit)]
}

// withChanges adds the tenant's policy changes from the story's first event to the last that was found.
func (h *History) withChanges(story *Story, found []placed) []placed {
	if len(found) == 0 {
		return nil
	}
	first, last := cmp.Or(story.Cursor, found[0].cursor), found[len(found)-1]
	own := ids{}
	for _, e := range found {
		own[e.Record] = true
	}
	for _, change := range h.changes {
		in := &change.Input
		if !concerns(in, story.Tenant) || !story.has(in.Stamp.Time) || in.Stamp.Time.After(last.Time) {
			continue
		}
		e := controlFlow.sighting(&stream.Record[events.PolicyVerdict]{Verdict: change}).event()
		if cursor := e.cursor(); e.Kind != "" && !own[e.Record] && first < cursor && cursor < last.cursor {
			e.Aside, found = true, append(found, placed{cursor, e})
		}
	}
	return found
}

// A test says whether a record belongs to a story.
type test func(*sighting) bool

// testsOf also returns a time before which no record that passes was written, or zero.
func (h *History) testsOf(ctx context.Context, story *Story) (tests []test, since time.Time, err error) {
	if strings.HasPrefix(story.Task, "tsk_") && story.ID == "" {
		story.ID, story.Task = story.Task, ""
	}
	for text, fields := range map[*string][]string{&story.Agent: agentFields, &story.Session: sessionFields, &story.Task: taskFields} {
		if *text != "" {
			tests = append(tests, naming(*text, fields))
		}
	}
	if story.ID != "" {
		record, err := h.find(ctx, story.Tenant, story.ID)
		if err != nil {
			return nil, since, err
		}
		e := record.event()
		own := ids{e.AuditID: true, e.Record: true}
		named := maps.Clone(own)
		for id := range citedIn(record.value) {
			named[string(id)] = true
		}
		if since, err = h.firstOf(ctx, named); err != nil {
			return nil, since, err
		}
		tests = append(tests, func(s *sighting) bool { return own.citedBy(s) || named[s.id()] })
	}
	if story.Credential != "" {
		under, err := h.under(ctx, story.Tenant, story.Credential)
		if err != nil {
			return nil, since, err
		}
		tests = append(tests, under)
	}
	if len(tests) == 0 {
		return nil, since, events.Reject(events.CodeInvalid, "name an agent, a session, a task, a credential or an audit id")
	}
	return tests, since, nil
}

func naming(text string, fields []string) test {
	raw := []byte(text)
	return func(s *sighting) bool {
		return bytes.Contains(s.value, raw) && mentions(reflect.ValueOf(s.verdict), fields, text, false)
	}
}

// ids is a set of audit ids.
type ids map[string]bool

func (set ids) citedBy(s *sighting) bool {
	for id := range citedIn(s.value) {
		if set[string(id)] {
			return true
		}
	}
	return false
}

// citedIn yields the audit ids that stand anywhere in a record.
func citedIn(value []byte) func(func([]byte) bool) {
	const prefix, size = "evt_", len("evt_") + 26
	return func(yield func([]byte) bool) {
		for rest := value; ; {
			at := bytes.Index(rest, []byte(prefix))
			if at < 0 || len(rest) < at+size || !yield(rest[at:at+size]) {
				return
			}
			rest = rest[at+len(prefix):]
		}
	}
}

// maxHops caps the delegations that a story follows.
const maxHops = 1_000_000

// under first finds the delegations that presented a credential, since whatever was done under it names only one of them.
func (h *History) under(ctx context.Context, tenant, credential string) (test, error) {
	var mu sync.Mutex
	hops, digests := ids{}, map[string]bool{credential: true}
	err := h.each(ctx, h.parts(delegationFlow), func(ctx context.Context, p part) error {
		if err := h.kept(ctx, &p); err != nil {
			return err
		}
		return delegationFlow.walk(ctx, h, p, func(record *stream.Record[events.DelegationVerdict]) error {
			v := record.Verdict
			if v.Input.Stamp.Tenant != tenant || !bytes.Contains(record.Value, []byte(credential)) {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			for _, c := range delegation.Genuine(&v.Input) {
				if c.ID == credential || c.Digest == credential {
					hops[events.Delegations.AuditID(&v.Link)], digests[c.Digest] = true, true
				}
			}
			if len(hops) > maxHops {
				return events.Reject(events.CodeTooLarge, "the credential is in over %d delegations; name one that is further down its chain", maxHops)
			}
			return nil
		})
	})
	usesKey := naming(credential, keyFields)
	return func(s *sighting) bool {
		if change, ok := s.verdict.(*events.PolicyVerdict); ok {
			return change.Input.ID == credential || digests[events.Value(change.Input.Resource.Revocation).RevokedDigest] || usesKey(s)
		}
		return hops.citedBy(s) || usesKey(s)
	}, err
}
