package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"slices"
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
	read, write string   // permissions
	secrets     []string // fields that prepare reads, and that are not part of the resource
	// prepare, if set, completes a create or an update before it is sent, and after runs once any
	// change has been made. Either may return fields that only this one answer has.
	prepare func(c *call, before *control.Entry, change *events.PolicyChange) (once any, err error)
	after   func(c *call, change *events.PolicyChange) (once any, err error)
}

func (r resource) routes() []Route {
	path := "/v1/" + r.kind.Plural()
	routes := []Route{
		route("POST "+path, r.create, r.write),
		route("GET "+path, r.list, r.read),
		route("GET "+path+"/{id}", r.get, r.read),
		route("PATCH "+path+"/{id}", r.patch, r.write),
		route("DELETE "+path+"/{id}", r.delete, r.write),
	}
	for i, plain := range routes {
		routes[i].handle = func(c *call) error {
			if r.kind.Operator && c.tenant != events.DefaultTenant {
				return events.Reject(events.CodeForbidden, "only the %s tenant manages %s", events.DefaultTenant, r.kind.Plural())
			}
			return plain.handle(c)
		}
	}
	return routes
}

func newID(kind *control.Kind) string {
	if kind.Prefix == "" {
		return ""
	}
	return kind.Prefix + strings.ToLower(rand.Text()[:20])
}

func (r resource) create(c *call) error {
	change := c.change(control.Create, r.kind, "")
	once, err := r.fill(c, nil, change)
	if err != nil {
		return err
	}
	entry, err := r.Change(c.ctx, change)
	if err != nil {
		return err
	}
	return r.answer(c, http.StatusCreated, change, view{entry, once})
}

func (r resource) get(c *call) error {
	entry, err := c.find(r.kind)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, view{entry: entry})
}

func (r resource) list(c *call) error {
	limit, cursor, err := c.page()
	if err != nil {
		return err
	}
	if cursor != "" && !c.policy.Existed(r.kind, c.tenant, cursor) {
		return events.ErrBadCursor
	}
	page, next := []view{}, ""
	for entry := range c.policy.ListAfter(r.kind, c.tenant, cursor) {
		if len(page) == limit {
			next = page[limit-1].entry.ID
			break
		}
		page = append(page, view{entry: entry})
	}
	return replyPage(c, r.kind.Plural(), page, next)
}

// patch merges objects into the current value, and replaces everything else.
func (r resource) patch(c *call) error {
	var once any
	var sent *events.PolicyChange
	entry, err := r.update(c, r.kind, func(before *control.Entry, change *events.PolicyChange) (err error) {
		sent = change
		once, err = r.fill(c, before, change)
		return err
	})
	if err != nil {
		return err
	}
	return r.answer(c, http.StatusOK, sent, view{entry, once})
}

type deleted struct {
	ID      string `json:"id"`
	Deleted bool   `json:"deleted"`
}

func (r resource) delete(c *call) error {
	entry, err := c.find(r.kind)
	if err != nil {
		return err
	}
	change := c.change(control.Delete, r.kind, entry.ID)
	if _, err := r.Change(c.ctx, change); err != nil {
		return err
	}
	return r.answer(c, http.StatusOK, change, view{})
}

func (r resource) answer(c *call, status int, change *events.PolicyChange, v view) (err error) {
	if r.after != nil {
		if v.once, err = r.after(c, change); err != nil {
			return err
		}
	}
	if v.entry == nil {
		return c.reply(status, deleted{change.ID, true})
	}
	return c.reply(status, v)
}

// fill reads the body into a change. It lets through the fields that a view adds, so that what was read can be sent back.
func (r resource) fill(c *call, before *control.Entry, change *events.PolicyChange) (once any, err error) {
	var fields struct {
		ID                                                                      string
		Version, CreatedAt, UpdatedAt, APIKey, RoutingKey, Token, UpstreamToken jsontext.Value
		Spec                                                                    jsontext.Value `json:",embed"`
	}
	if err := c.read(&fields); err != nil {
		return nil, err
	}
	for name, value := range map[string]jsontext.Value{"apiKey": fields.APIKey, "routingKey": fields.RoutingKey, "token": fields.Token, "upstreamToken": fields.UpstreamToken} {
		if value != nil && !slices.Contains(r.secrets, name) {
			return nil, events.Reject(events.CodeInvalid, "unknown field %q", name)
		}
	}
	if spec := r.kind.Spec(&change.Resource); len(fields.Spec) > 0 {
		if err := events.UnmarshalJSON(fields.Spec, spec, strictly); err != nil {
			return nil, err
		}
	}
	change.ID = cmp.Or(change.ID, events.Clip(fields.ID, events.MaxNameBytes), newID(r.kind))
	if r.prepare == nil {
		return nil, nil
	}
	return r.prepare(c, before, change)
}

// update edits a copy of the path's resource. If another change gets in between, it edits that one's result instead.
func (g *Gateway) update(c *call, kind *control.Kind, edit func(before *control.Entry, change *events.PolicyChange) error) (*control.Entry, error) {
	for {
		before, err := c.find(kind)
		if err != nil {
			return nil, err
		}
		change := c.change(control.Update, kind, before.ID)
		change.BaseVersion = before.Version
		current, err := json.Marshal(kind.Spec(&before.Resource))
		if err == nil {
			err = json.Unmarshal(current, kind.Spec(&change.Resource))
		}
		if err = cmp.Or(err, edit(before, change)); err != nil {
			return nil, err
		}
		entry, refusal := g.Change(c.ctx, change)
		if refusal == nil || events.AsRejection(refusal, "").Code != events.CodeConflict {
			return entry, refusal
		}
		if c.policy, err = g.Policies.Current(c.ctx); err != nil {
			return nil, err
		}
		if c.policy.Get(kind, c.tenant, before.ID) == before {
			return nil, refusal // the conflict is with something else
		}
	}
}

// Change makes a policy change, which holds on this node once it returns. The entry is nil after a delete.
func (g *Gateway) Change(ctx context.Context, change *events.PolicyChange) (*control.Entry, error) {
	verdict, err := g.Control.Answer(ctx, change)
	if err != nil {
		return nil, err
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
	once  any
}

func (v view) MarshalJSONTo(encoder *jsontext.Encoder) error {
	spec, err := json.Marshal(v.entry.Kind.Spec(&v.entry.Resource))
	if err != nil {
		return err
	}
	once, err := json.Marshal(v.once, json.Deterministic(true))
	if err != nil {
		return err
	}
	if once[0] == '{' && len(once) > len("{}") {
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
