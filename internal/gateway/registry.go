package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/schemas"
)

// RegistryPath is where the schema registry is served, in Confluent's API.
const RegistryPath = "/registry"

// registry answers the calls that serializers make. Sluice's own schemas are public; a producer's needs a key.
func (g *Gateway) registry() http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*call) (any, error){
		"GET /subjects":                              g.subjects,
		"GET /subjects/{subject}/versions":           subjectVersions,
		"GET /subjects/{subject}/versions/{version}": subjectVersion,
		"GET /subjects/{subject}/versions/{version}/schema": func(c *call) (any, error) {
			found, err := subjectVersion(c)
			if err != nil {
				return nil, err
			}
			return rawJSON(found.(*registered).Schema), nil
		},
		"POST /subjects/{subject}":          func(c *call) (any, error) { return g.lookUp(c, false) },
		"POST /subjects/{subject}/versions": func(c *call) (any, error) { return g.lookUp(c, true) },
		"GET /schemas/ids/{id}":             func(c *call) (any, error) { return g.schemaByID(c, c.r.PathValue("id"), 10) },
		"GET /schemas/guids/{guid}": func(c *call) (any, error) {
			guid := c.r.PathValue("guid")
			return g.schemaByID(c, guid[strings.LastIndex(guid, "-")+1:], 16)
		},
		"GET /schemas/types": func(*call) (any, error) { return []string{"AVRO"}, nil },
		"GET /config":        func(*call) (any, error) { return map[string]string{"compatibilityLevel": "BACKWARD_TRANSITIVE"}, nil },
		// Clients take a 404 for associations as their cue to use <topic>-value.
		"/": func(*call) (any, error) { return nil, registryError{http.StatusNotFound, "there is no such route"} },
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(r.Context(), AnswerTimeout)
			defer cancel()
			status := http.StatusOK
			answer, err := any(nil), g.checkSubject(r.PathValue("subject"))
			if err == nil {
				answer, err = handle(&call{w: w, r: r, ctx: ctx})
			}
			if err != nil {
				failure, ok := errors.AsType[registryError](err)
				if !ok {
					refusal := g.refusal(r, err)
					failure = registryError{refusal.Status, refusal.Error()}
				}
				answer, status = failure, failure.status()
			}
			_ = writeJSON(w, "application/vnd.schemaregistry.v1+json", status, answer)
		})
	}
	return mux
}

// checkSubject keeps a producer from getting an id here that another registry gives to another schema.
func (g *Gateway) checkSubject(subject string) error {
	if subject == "" || strings.Contains(subject, events.VerdictPrefix) || g.Node.Connection(events.DefaultTenant).OutsideRegistry == nil {
		return nil
	}
	return registryError{http.StatusForbidden, "only verdicts' schemas are here; ids for other topics come from the registry that the server's --schema-registry names"}
}

type rawJSON string

func (r rawJSON) MarshalJSON() ([]byte, error) { return []byte(r), nil }

type registryError struct {
	Code    int    `json:"error_code"`
	Message string `json:"message"`
}

func (e registryError) Error() string { return e.Message }

// status is the first three digits of the code.
func (e registryError) status() int {
	if e.Code > 999 {
		return e.Code / 100
	}
	return e.Code
}

type registered struct {
	Subject string `json:"subject,omitempty"`
	Version int    `json:"version,omitzero"`
	ID      int    `json:"id"`
	GUID    string `json:"guid"`
	Schema  string `json:"schema"`

	event string
}

func newRegistered(subject string, version, id int, schema string) *registered {
	return &registered{Subject: subject, Version: version, ID: id, GUID: events.SchemaGUID(id), Schema: schema}
}

// eventsByTopic names the event on each of a tenant's topics, and on those that all share.
func eventsByTopic(tenant string) map[string]string {
	return map[string]string{
		events.InTopic(tenant, events.Actions.Name):     events.ActionCodec.Name,
		events.InTopic(tenant, events.Messages.Name):    events.MessageCodec.Name,
		events.Messages.VerdictTopic():                  events.Messages.Verdicts.Name,
		events.InTopic(tenant, events.Delegations.Name): events.HopCodec.Name,
		events.InTopic(tenant, events.Blocks.Name):      events.EnvelopeCodec.Name,
		events.Delegations.VerdictTopic():               events.Delegations.Verdicts.Name,
		events.Blocks.VerdictTopic():                    events.Blocks.Verdicts.Name,
		events.Calls.VerdictTopic():                     events.Calls.Verdicts.Name,
		events.OutTopic(tenant):                         events.ResultCodec.Name,
		events.RejectedTopic:                            events.RejectedCodec.Name,
		events.Actions.VerdictTopic():                   events.Actions.Verdicts.Name,
		events.Control.VerdictTopic():                   events.Control.Verdicts.Name,
	}
}

// versionsOf answers for any tenant's name, so that it does not reveal which exist.
func versionsOf(c *call) ([]*registered, error) {
	subject := c.r.PathValue("subject")
	topic := strings.TrimSuffix(subject[max(0, strings.Index(subject, events.TopicStem)):], "-value") // without any topic prefix
	_, tenant, _ := strings.Cut(strings.TrimPrefix(topic, "sluice."), ".")
	tenant, _, _ = strings.Cut(tenant, ".")
	name, ok := eventsByTopic(tenant)[topic]
	if !ok {
		name = strings.TrimPrefix(subject, "sluice.") // the subject is the record's name
	}
	var versions []*registered
	for i, version := range schemas.Versions(name) {
		versions = append(versions, newRegistered(subject, i+1, version.ID, version.Text))
		versions[i].event = name
	}
	if versions == nil {
		return nil, registryError{sr.ErrSubjectNotFound.Code, fmt.Sprintf("subject %q is not one of Sluice's", subject)}
	}
	return versions, nil
}

func (g *Gateway) subjects(c *call) (any, error) {
	tenant := events.DefaultTenant
	if g.authorize(c, control.Evaluate) == nil {
		tenant = c.tenant
	}
	var subjects []string
	connection := g.Node.Connection(tenant)
	for topic := range eventsByTopic(tenant) {
		subjects = append(subjects, connection.Topic(topic)+"-value")
	}
	slices.Sort(subjects)
	return subjects, nil
}

func subjectVersions(c *call) (any, error) {
	versions, err := versionsOf(c)
	var numbers []int
	for _, version := range versions {
		numbers = append(numbers, version.Version)
	}
	return numbers, err
}

func subjectVersion(c *call) (any, error) {
	versions, err := versionsOf(c)
	if err != nil {
		return nil, err
	}
	wanted := c.r.PathValue("version")
	if wanted == "latest" || wanted == "-1" {
		return versions[len(versions)-1], nil
	}
	if n, err := strconv.Atoi(wanted); err == nil && n >= 1 && n <= len(versions) {
		return versions[n-1], nil
	}
	return nil, registryError{sr.ErrVersionNotFound.Code, fmt.Sprintf("there is no version %q", wanted)}
}

var errNoSchema = registryError{sr.ErrSchemaNotFound.Code, "there is no such schema"}

func (g *Gateway) schemaByID(c *call, digits string, base int) (any, error) {
	id, err := strconv.ParseInt(digits, base, 32)
	if err != nil {
		return nil, errNoSchema
	}
	for _, version := range schemas.Published() {
		if version.ID == int(id) {
			return newRegistered("", 0, version.ID, version.Text), nil
		}
	}
	if id >= schemas.FirstProducerID {
		if err := g.authorize(c, control.Evaluate); err != nil {
			return nil, err
		}
		if entry := c.policy.Schema(c.tenant, int(id)); entry != nil {
			return newRegistered("", 0, int(id), entry.Schema.Schema), nil
		}
	}
	return nil, errNoSchema
}

// isSourceSubject reports whether the subject is that of a topic which one of the caller's sources reads.
func (g *Gateway) isSourceSubject(c *call) bool {
	topic, ok := strings.CutSuffix(c.r.PathValue("subject"), "-value")
	return ok && g.authorize(c, control.Evaluate) == nil && events.Value(c.policy.SourceOf(topic)).Tenant == c.tenant
}

// lookUp finds a schema by its canonical form, and if register is set, adds one that is new.
func (g *Gateway) lookUp(c *call, register bool) (any, error) {
	versions, err := versionsOf(c)
	event := control.SourceEvent
	if err == nil {
		event = versions[0].event
	} else if !g.isSourceSubject(c) {
		return nil, err
	}
	var request struct{ Schema, SchemaType string }
	if err := c.read(&request); err != nil {
		return nil, err
	}
	if err := events.CheckSchemaText(request.Schema); err != nil {
		return nil, registryError{sr.ErrInvalidSchema.Code, err.Error()}
	}
	schema, err := events.ParseSchema(request.Schema)
	if err != nil || request.SchemaType != "" && request.SchemaType != "AVRO" {
		return nil, registryError{sr.ErrInvalidSchema.Code, fmt.Sprintf("not an Avro record's schema: %v", err)}
	}
	for _, version := range versions {
		if own, err := events.ParseSchema(version.Schema); err == nil && own.Fingerprint() == schema.Fingerprint() {
			return version, nil
		}
	}

	if err := g.authorize(c, control.Evaluate); err != nil {
		return nil, err
	}
	subject, fingerprint := c.r.PathValue("subject"), schema.Fingerprint()
	id := fmt.Sprintf("%s%s-%x", control.Schemas.Prefix, strings.ToLower(event), fingerprint[:16])
	entry := c.policy.Get(control.Schemas, c.tenant, id)
	if entry == nil && register {
		if entry, err = g.registerSchema(c, id, &events.ProducerSchema{Subject: subject, Event: event, Schema: request.Schema}); err != nil {
			return nil, err
		}
	}
	if entry == nil {
		return nil, errNoSchema
	}
	return newRegistered(subject, control.SchemaID(entry), control.SchemaID(entry), entry.Schema.Schema), nil
}

func (g *Gateway) registerSchema(c *call, id string, schema *events.ProducerSchema) (*control.Entry, error) {
	change := c.change(control.Create, control.Schemas, id)
	change.Resource.Schema = schema
	entry, err := g.Change(c.ctx, change)
	rejection, _ := errors.AsType[*events.Rejection](err)
	switch events.Value(rejection).Code {
	case events.CodeInvalid:
		return nil, registryError{40901, rejection.Cause}
	case events.CodeConflict: // another producer registered it first
		policy, err := g.Policies.Current(c.ctx)
		if err != nil {
			return nil, err
		}
		return policy.Get(control.Schemas, c.tenant, id), nil
	}
	return entry, err
}
