package client

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"example.com/sluice/events"
	"example.com/sluice/schemas"
)

const registryTimeout = 10 * time.Second

// A Registry is a schema registry with Confluent's API that is not Sluice's own. It remembers every answer, since
// ids do not change, and is safe for concurrent use.
type Registry struct {
	// URL has no login in it.
	URL     string
	api     *sr.Client
	ids     sync.Map // subject → id of Sluice's newest schema
	writers sync.Map // id or GUID → *events.Writer
}

// OpenRegistry does not connect. A password with no name is sent as a bearer token.
func OpenRegistry(address, authorities string, login Login) (*Registry, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && (parsed.Scheme != "http" || login.WantsTLS()) {
		return nil, errors.New("the schema registry's address must start with https://, or with http:// if it has no TLS files")
	}
	if password, ok := parsed.User.Password(); ok {
		login.Username, login.Password = parsed.User.Username(), password
	}
	parsed.User = nil
	config, tlsErr := login.TLS(authorities)
	if _, err := login.Secret(); err != nil || tlsErr != nil {
		return nil, fmt.Errorf("the schema registry's login: %w", errors.Join(err, tlsErr))
	}
	r := &Registry{URL: strings.TrimRight(parsed.String(), "/")}
	transport := &http.Transport{TLSClientConfig: config, Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: 8}
	r.api, err = sr.NewClient(sr.URLs(r.URL), sr.HTTPClient(&http.Client{Transport: transport, Timeout: registryTimeout}), sr.PreReq(login.sign))
	return r, err
}

func (l Login) sign(request *http.Request) error {
	password, err := l.Secret()
	if l.Username != "" {
		request.SetBasicAuth(l.Username, password)
	} else if password != "" {
		request.Header.Set("Authorization", "Bearer "+password)
	}
	return err
}

// registry returns nil if the server is its own.
func (c *Connection) registry() (*Registry, error) {
	if c.OutsideRegistry == nil {
		return nil, nil
	}
	return OpenRegistry(c.SchemaRegistry, c.OutsideRegistry.CA, LoginFromEnv("SLUICE_SCHEMA_REGISTRY"))
}

func (r *Registry) failure(err error) error {
	if refusal, ok := errors.AsType[*sr.ResponseError](err); ok {
		return fmt.Errorf("the schema registry at %s answered %d: %s", r.URL, refusal.StatusCode, events.Clip(refusal.Error(), 200))
	}
	return fmt.Errorf("reach the schema registry: %w", err)
}

func refusalOf(err error) sr.ResponseError {
	refusal, _ := errors.AsType[*sr.ResponseError](err)
	return events.Value(refusal)
}

// ID returns the id of an event's newest schema under a subject. It registers the schema only if it is not there,
// so a login that can only read will do once someone else has.
func (r *Registry) ID(ctx context.Context, subject, event string) (int, error) {
	if id, ok := r.ids.Load(subject); ok {
		return id.(int), nil
	}
	schema := sr.Schema{Schema: schemas.Latest(event).Text}
	found, err := r.api.LookupSchema(ctx, subject, schema)
	if refusalOf(err).StatusCode == http.StatusNotFound {
		found.ID, err = r.api.RegisterSchema(ctx, subject, schema, -1, -1)
	}
	if err != nil {
		return 0, fmt.Errorf("register %s: %w", subject, r.failure(err))
	}
	r.ids.Store(subject, found.ID)
	return found.ID, nil
}

// Offer registers an event's schema under a subject that has none, and leaves alone one that producers have filled.
func (r *Registry) Offer(ctx context.Context, subject, event string) error {
	_, err := r.api.SubjectVersions(ctx, subject)
	if refusalOf(err).StatusCode == http.StatusNotFound {
		_, err = r.ID(ctx, subject, event)
	} else if err != nil {
		err = r.failure(err)
	}
	return err
}

// Reframe puts the registry's id in a record that an event's codec wrote.
func (r *Registry) Reframe(ctx context.Context, subject, event string, record []byte) error {
	id, err := r.ID(ctx, subject, event)
	binary.BigEndian.PutUint32(record[1:], uint32(id))
	return err
}

// Known returns a schema that has been fetched. The error is a *events.Rejection.
func (r *Registry) Known(id int) (*events.Writer, error) {
	if writer, ok := r.writers.Load(id); ok {
		return writer.(*events.Writer), nil
	}
	return nil, events.Reject(events.CodeUnknownSchema, "the schema registry has no id %d that Sluice may read", id)
}

// Fetch returns the schema that has an id. The error is a *events.Rejection only if the registry refused that id.
func (r *Registry) Fetch(ctx context.Context, id int) (*events.Writer, error) {
	writer, unknown := r.Known(id)
	if unknown == nil || id <= 0 || id > math.MaxInt32 {
		return writer, unknown
	}
	// With the schemas that it refers to written into it.
	schema, err := r.api.SchemaByID(sr.WithParams(ctx, sr.Format("resolved")), id)
	if err != nil {
		return nil, r.refused(err, unknown)
	}
	if schema.Schema == "" {
		return nil, fmt.Errorf("%s does not answer as a schema registry does", r.URL)
	}
	stored, _ := r.writers.LoadOrStore(id, &events.Writer{ID: id, Schema: schema.Schema})
	return stored.(*events.Writer), nil
}

// FetchGUID is Fetch for the name that newer clients put in a header.
func (r *Registry) FetchGUID(ctx context.Context, guid [16]byte) (*events.Writer, error) {
	if writer, ok := r.writers.Load(guid); ok {
		return writer.(*events.Writer), nil
	}
	name := fmt.Sprintf("%x-%x-%x-%x-%x", guid[:4], guid[4:6], guid[6:8], guid[8:10], guid[10:])
	unknown := events.Reject(events.CodeUnknownSchema, "the schema registry has no GUID %s that Sluice may read", name)
	ids, err := r.api.SchemaIDsByGUID(ctx, name)
	if err != nil {
		return nil, r.refused(err, unknown)
	}
	for _, id := range ids {
		if id.Context == "." || id.Context == "" {
			writer, err := r.Fetch(ctx, id.ID)
			if err == nil {
				r.writers.Store(guid, writer)
			}
			return writer, err
		}
	}
	return nil, unknown
}

func (r *Registry) refused(err, unknown error) error {
	if status := refusalOf(err).StatusCode; status == http.StatusNotFound || status == http.StatusForbidden {
		return unknown
	}
	return r.failure(err)
}

// Sound returns nil if the registry now gives out a schema that it is known to have. Only then does a refusal say
// something about an id, and not about a proxy, a login or an emptied registry.
func (r *Registry) Sound(ctx context.Context, subject, event string) error {
	id, err := r.ID(ctx, subject, event)
	if err != nil {
		return err
	}
	if _, err := r.api.SchemaByID(ctx, id); err != nil {
		return r.failure(err)
	}
	return nil
}
