package gateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/control"
)

// A call is one request, with its caller once that is known.
type call struct {
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context // ends at AnswerTimeout; whatever takes longer uses the request's own
	policy control.Policy
	key    *control.Entry
	tenant string // the key's own, unless the operator acts for another
	text   []byte
}

func (g *Gateway) serve(route Route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), AnswerTimeout)
		defer cancel()
		c := &call{w: w, r: r, ctx: ctx}
		var err error
		if route.Permissions != nil {
			err = g.authorize(c, route.Permissions...)
		}
		if err == nil && !utf8.ValidString(r.URL.Path+" "+queryText(r)+" "+r.Header.Get("Idempotency-Key")) {
			err = events.Reject(events.CodeMalformed, "the URL and Idempotency-Key must be UTF-8")
		}
		if err == nil {
			err = route.handle(c)
		}
		if err != nil {
			g.refuse(w, r, err)
		}
	}
}

func queryText(r *http.Request) string {
	text, _ := url.QueryUnescape(r.URL.RawQuery) // a pair that does not parse is ignored
	return text
}

func (c *call) can(permission string) bool { return control.Permits(c.key.Key, permission) }

func (c *call) isOperator() bool { return c.key.Tenant == events.DefaultTenant && c.can(control.Admin) }

func (c *call) stamp() events.Stamp {
	return traced(c.r, events.Stamp{Tenant: c.tenant, KeyID: c.key.ID, EventID: c.r.Header.Get("Idempotency-Key"), Time: stream.Now(), PolicyVersion: c.policy.Version})
}

// eventID returns the id that the body or the header gives.
func (c *call) eventID(inBody *string) (*string, error) {
	id := c.r.Header.Get("Idempotency-Key")
	if id == "" {
		return inBody, nil
	}
	if inBody != nil && *inBody != id {
		return nil, events.Reject(events.CodeInvalid, "Idempotency-Key and event_id differ")
	}
	return &id, nil
}

func (c *call) change(operation string, kind *control.Kind, id string) *events.PolicyChange {
	change := &events.PolicyChange{Stamp: c.stamp(), Operation: operation, Kind: kind.Name, ID: id}
	if change.Stamp.EventID = ""; c.tenant != c.key.Tenant {
		change.Stamp.KeyID, change.Operator = "", c.key.ID
	}
	return change
}

// find returns the resource that the path names.
func (c *call) find(kind *control.Kind) (*control.Entry, error) {
	id := c.r.PathValue("id")
	entry := c.policy.Get(kind, c.tenant, id)
	if kind == control.Pipelines {
		entry = c.policy.Pipeline(c.tenant, id)
	} else if kind == control.Authors && entry == nil {
		entry = c.policy.Author(c.tenant, id)
	}
	if entry == nil {
		return nil, control.NotFound(kind, events.Clip(id, events.MaxNameBytes))
	}
	return entry, nil
}

// body may be called again. An empty body is an empty object.
func (c *call) body() ([]byte, error) {
	if c.text != nil {
		return c.text, nil
	}
	tooLarge := func() error {
		return events.Reject(events.CodeTooLarge, "the body is over the limit of %d bytes", events.MaxJSONBytes)
	}
	if c.r.ContentLength > events.MaxJSONBytes {
		return nil, tooLarge()
	}
	text, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, events.MaxJSONBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge()
	}
	if err != nil {
		return nil, events.Reject(events.CodeMalformed, "read the body: %v", err)
	}
	if c.text = text; len(bytes.TrimSpace(text)) == 0 {
		c.text = []byte("{}")
	}
	return c.text, nil
}

func (c *call) read(into any, options ...json.Options) error {
	body, err := c.body()
	if err != nil {
		return err
	}
	return events.UnmarshalJSON(body, into, options...)
}

// strictly is for policy, where a misspelt rule must not pass silently.
var strictly = json.RejectUnknownMembers(true)

// number reads a query parameter.
func (c *call) number(name string, fallback, least, most int) (int, error) {
	text := c.r.URL.Query().Get(name)
	n, err := strconv.Atoi(cmp.Or(text, strconv.Itoa(fallback)))
	if err != nil || n < least || n > most {
		return 0, events.Reject(events.CodeInvalid, "%s must be a number from %d to %d", name, least, most)
	}
	return n, nil
}

const (
	defaultPage = 100
	maxPage     = 1000
	maxWait     = 300 // seconds
)

// page returns the limit and cursor parameters.
func (c *call) page() (limit int, cursor string, err error) {
	limit, err = c.number("limit", defaultPage, 1, maxPage)
	return limit, c.r.URL.Query().Get("cursor"), err
}

// pageOf shows up to limit of what was found. If there is more, it also returns the cursor of the last.
func pageOf[T, Shown any](found []T, limit int, cursor func(T) string, show func(T) Shown) (page []Shown, next string) {
	for _, item := range found[:min(len(found), limit)] {
		page = append(page, show(item))
	}
	if len(found) > limit {
		next = cursor(found[limit-1])
	}
	return page, next
}

// replyPage answers with a list. The cursor is empty on its last page.
func replyPage[T any](c *call, name string, items []T, cursor string) error {
	page := map[string]any{name: items, "nextCursor": nil}
	if cursor != "" {
		page["nextCursor"] = cursor
	}
	return c.reply(http.StatusOK, page)
}

// longWait returns a context for a wait beyond AnswerTimeout.
func (g *Gateway) longWait(c *call, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(c.r.Context(), d)
	stop := context.AfterFunc(g.Stopping, cancel)
	return ctx, func() { stop(); cancel() }
}

func (c *call) reply(status int, value any) error {
	return writeJSON(c.w, "application/json", status, value)
}

func writeJSON(w http.ResponseWriter, mediaType string, status int, value any) error {
	text, err := json.Marshal(value, events.LenientText, json.Deterministic(true))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(append(text, '\n')) // a caller that has left needs no answer
	return nil
}
