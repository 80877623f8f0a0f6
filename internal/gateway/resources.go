package gateway

import (
	"context"
	"crypto/rand"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

// A resource is a kind of policy, served with the same five routes as every other.
type resource struct {
	*Gateway
	kind        *control.Kind
	read, write string // permissions
	// prepare, if set, completes a change before it is sent, and may return fields that only its answer has.
	prepare func(c *call, change *events.PolicyChange) (once map[string]any, err error)
	// after, if set, runs once a change has been made.
	after func(c *call, change *events.PolicyChange, once map[string]any) error
}

func (g *Gateway) resources() []resource {
	return []resource{
		{Gateway: g, kind: control.Tenants, read: control.Admin, write: control.Admin, after: g.afterTenant},
		{Gateway: g, kind: control.Keys, read: control.Admin, write: control.Admin, prepare: prepareKey},
		{Gateway: g, kind: control.Packs, read: control.Read, write: control.Write},
		{Gateway: g, kind: control.Exceptions, read: control.Read, write: control.Write, prepare: g.prepareWaiver},
		{Gateway: g, kind: control.Monitors, read: control.Read, write: control.Write, prepare: g.prepareWaiver},
	}
}

func (r resource) plural() string { return r.kind.Name + "s" }

func (r resource) routes() []Route {
	path := "/v1/" + r.plural()
	return []Route{
		{"POST " + path, r.write, r.create},
		{"GET " + path, r.read, r.list},
		{"GET " + path + "/{id}", r.read, r.get},
		{"PATCH " + path + "/{id}", r.write, r.patch},
		{"DELETE " + path + "/{id}", r.write, r.delete},
	}
}

func newID(kind *control.Kind) string { return kind.Prefix + strings.ToLower(rand.Text()[:20]) }

func (r resource) create(c *call) error {
	change := &events.PolicyChange{Operation: control.Create}
	id, err := r.readSpec(c, &change.Resource)
	if change.ID = id; r.kind.Prefix != "" {
		change.ID = newID(r.kind)
	}
	if err != nil {
		return err
	}
	return r.apply(c, http.StatusCreated, change)
}

func (r resource) find(c *call) (*control.Entry, error) {
	id := c.r.PathValue("id")
	if entry := c.policy.Get(r.kind, c.tenant(), id); entry != nil {
		return entry, nil
	}
	return nil, control.NotFound(r.kind, id)
}

func (r resource) get(c *call) error {
	entry, err := r.find(c)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, view{entry: entry})
}

func (r resource) list(c *call) error {
	limit, err := c.limit(1000)
	if err != nil {
		return err
	}
	page, next := []view{}, (*string)(nil)
	for entry := range c.policy.ListAfter(r.kind, c.tenant(), c.r.URL.Query().Get("cursor")) {
		if len(page) == limit {
			next = &page[limit-1].entry.ID
			break
		}
		page = append(page, view{entry: entry})
	}
	return c.reply(http.StatusOK, map[string]any{r.plural(): page, "nextCursor": next})
}

const maxPage = 1000

func (c *call) limit(fallback int) (int, error) {
	text := c.r.URL.Query().Get("limit")
	if text == "" {
		return fallback, nil
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 || limit > maxPage {
		return 0, events.Reject(events.CodeInvalid, "limit must be a number from 1 to %d", maxPage)
	}
	return limit, nil
}

// patch merges objects into the current value, and replaces everything else.
func (r resource) patch(c *call) error {
	entry, err := r.find(c)
	if err != nil {
		return err
	}
	change := &events.PolicyChange{Operation: control.Update, ID: entry.ID, BaseVersion: entry.Version}
	current, err := json.Marshal(r.kind.Spec(&entry.Resource))
	if err == nil {
		err = json.Unmarshal(current, r.kind.Spec(&change.Resource))
	}
	if err == nil {
		_, err = r.readSpec(c, &change.Resource)
	}
	if err != nil {
		return err
	}
	return r.apply(c, http.StatusOK, change)
}

func (r resource) delete(c *call) error {
	entry, err := r.find(c)
	if err != nil {
		return err
	}
	return r.apply(c, http.StatusOK, &events.PolicyChange{Operation: control.Delete, ID: entry.ID})
}

// readSpec refuses unknown fields, since a misspelt rule must not pass silently. It lets
// through those that a view adds, so that what was read can be sent back.
func (r resource) readSpec(c *call, into *events.Resource) (id string, err error) {
	body, err := c.body()
	if err != nil {
		return "", err
	}
	var fields struct {
		ID                            string
		Version, CreatedAt, UpdatedAt jsontext.Value
		Spec                          jsontext.Value `json:",embed"`
	}
	if err := events.UnmarshalJSON(body, &fields); err != nil {
		return "", err
	}
	spec := r.kind.Spec(into)
	if len(fields.Spec) == 0 {
		return fields.ID, nil
	}
	return fields.ID, events.UnmarshalJSON(fields.Spec, spec, json.RejectUnknownMembers(true))
}

func (r resource) apply(c *call, status int, change *events.PolicyChange) (err error) {
	change.Stamp, change.Kind = c.stamp(), r.kind.Name
	var once map[string]any
	if r.prepare != nil && change.Operation != control.Delete {
		if once, err = r.prepare(c, change); err != nil {
			return err
		}
	}
	entry, err := r.Change(c.ctx, change)
	if err != nil {
		return err
	}
	if r.after != nil {
		if once == nil {
			once = map[string]any{}
		}
		if err := r.after(c, change, once); err != nil {
			return err
		}
	}
	if entry == nil {
		return c.reply(status, map[string]any{"id": change.ID, "deleted": true})
	}
	return c.reply(status, view{entry, once})
}

// Change makes a policy change, which holds on this node once it returns. The entry is nil after a delete.
func (g *Gateway) Change(ctx context.Context, change *events.PolicyChange) (*control.Entry, error) {
	verdict, err := g.Control.Ask(ctx, change)
	if err != nil {
		return nil, err
	}
	if verdict.Rejection != nil {
		return nil, verdict.Rejection
	}
	policy, err := g.Policies.At(ctx, verdict.Link.Seq)
	if err != nil {
		return nil, err
	}
	return policy.Get(control.KindNamed(change.Kind), change.Stamp.Tenant, change.ID), nil
}

// A view is a resource as the API shows it: its own fields, with its id and times beside them.
type view struct {
	entry *control.Entry
	once  map[string]any
}

func (v view) MarshalJSONTo(encoder *jsontext.Encoder) error {
	spec, err := json.Marshal(v.entry.Kind.Spec(&v.entry.Resource))
	if err != nil {
		return err
	}
	if len(v.once) > 0 {
		once, err := json.Marshal(v.once, json.Deterministic(true))
		if err != nil {
			return err
		}
		spec = append(append(spec[:len(spec)-1], ','), once[1:]...)
	}
	return json.MarshalEncode(encoder, struct {
		ID        string         `json:"id"`
		Spec      jsontext.Value `json:",embed"`
		Version   int64          `json:"version"`
		CreatedAt time.Time      `json:"createdAt"`
		UpdatedAt time.Time      `json:"updatedAt"`
	}{v.entry.ID, spec, v.entry.Version, v.entry.Created, v.entry.Updated})
}
