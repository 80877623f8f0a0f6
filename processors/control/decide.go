package control

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/processors/firewall"
)

// The operations of a PolicyChange.
const (
	Create = "create"
	Update = "update"
	Delete = "delete"
)

// A Kind is a type of resource.
type Kind struct {
	Name string
	// Prefix starts the kind's ids, which the gateway makes unless it is given one. Without it, the creator must name the resource.
	Prefix string
	// Limit caps how many one tenant may have.
	Limit int
	// Operator is set if only the default tenant may have them.
	Operator bool
	// Spec returns a pointer to the kind's field of a resource, making the field if it is nil.
	Spec func(*events.Resource) any

	check   func(Policy, *events.PolicyChange) error // a create or an update
	release func(Policy, *Entry) error               // a delete
	labels  func(*Entry) []string                    // other ways to find it
	quota   func(*events.Plan) *int                  // a plan's limit on how many
	compile func(*Entry) (any, error)                // work to do once for each version
}

// Plural names the kind's list, in the API and in a policy file.
func (k *Kind) Plural() string { return k.Name + "s" }

// Kinds lists every kind. Each kind's file adds its own.
var Kinds []*Kind

func register(kind *Kind, complete func(*Kind)) {
	complete(kind)
	Kinds = append(Kinds, kind)
}

// KindNamed returns a kind, or nil.
func KindNamed(name string) *Kind {
	for _, kind := range Kinds {
		if kind.Name == name {
			return kind
		}
	}
	return nil
}

func made[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}

// Decide accepts or refuses a change. The store is its own policy, so the first argument goes unused.
func (s *Store) Decide(_ Policy, at events.Link, change *events.PolicyChange) *events.PolicyVerdict {
	verdict := &events.PolicyVerdict{Link: at, Input: *change, RuleVersion: firewall.Version, Rejection: change.Stamp.Rejection}
	if verdict.Rejection != nil {
		return verdict
	}
	if err := s.check(&verdict.Input); err != nil {
		verdict.Rejection = events.AsRejection(err, events.CodeInvalid)
	}
	return verdict
}

// Apply decides and folds a change at once, for a policy that has no log behind it.
func (s *Store) Apply(change *events.PolicyChange) *events.PolicyVerdict {
	verdict := s.Decide(s.Latest(), events.Link{Seq: s.Latest().Version + 1}, change)
	s.Evolve(verdict)
	return verdict
}

var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`) })

func (s *Store) check(change *events.PolicyChange) error {
	policy, kind, tenant := s.Latest(), KindNamed(change.Kind), change.Stamp.Tenant
	if kind == nil {
		return events.Reject(events.CodeInvalid, "unknown kind %q", change.Kind)
	}
	if kind.Operator && tenant != events.DefaultTenant {
		return events.Reject(events.CodeForbidden, "only the %s tenant manages each %s", events.DefaultTenant, kind.Name)
	}
	if !kind.Operator && policy.Tenant(tenant) == nil {
		return events.Reject(events.CodeUnknownTenant, "there is no tenant %q", tenant)
	}
	// The key was good when the gateway looked, but a revocation may have come first.
	for _, actor := range [][2]string{{tenant, change.Stamp.KeyID}, {events.DefaultTenant, change.Operator}} {
		if actor[1] != "" && policy.Get(Keys, actor[0], actor[1]) == nil {
			return events.Reject(events.CodeForbidden, "key %s has been revoked", actor[1])
		}
	}
	current := policy.Get(kind, tenant, change.ID)
	switch {
	case change.Operation == Create && current != nil:
		return events.Reject(events.CodeConflict, "%s %s already exists", kind.Name, change.ID)
	case change.Operation == Create:
		if err := s.checkNew(kind, change); err != nil {
			return err
		}
	case current == nil:
		return NotFound(kind, change.ID)
	case change.Operation == Delete && kind.release != nil:
		return kind.release(policy, current)
	case change.Operation == Delete:
		return nil
	case change.Operation != Update:
		return events.Reject(events.CodeInvalid, "unknown operation %q", change.Operation)
	case change.BaseVersion != current.Version:
		return events.Reject(events.CodeConflict, "%s %s was changed meanwhile; read it and try again", kind.Name, change.ID)
	}
	kind.Spec(&change.Resource)
	return kind.check(policy, change)
}

func (s *Store) checkNew(kind *Kind, change *events.PolicyChange) error {
	tenant := change.Stamp.Tenant
	if name, ok := strings.CutPrefix(change.ID, kind.Prefix); !ok || !validName().MatchString(name) {
		return fmt.Errorf("id must be %s", strings.TrimPrefix(kind.Prefix+" and then ", " and then ")+nameRule)
	}
	count := s.live[scope{kind, tenant}]
	if count >= kind.Limit {
		return events.Reject(events.CodeForbidden, "a tenant can have %d of kind %s", kind.Limit, kind.Name)
	}
	if planID, plan := s.Latest().Plan(tenant); kind.quota != nil && kind.quota(plan) != nil && count >= *kind.quota(plan) {
		return events.Reject(events.CodeForbidden, "plan %s allows %d of kind %s", planID, *kind.quota(plan), kind.Name)
	}
	return nil
}

const nameRule = "1 to 63 lower-case letters, digits and hyphens"

func checkSizes(fields ...sized) error {
	for _, field := range fields {
		if len(field.value) > field.limit {
			return fmt.Errorf("%s is %d bytes; the limit is %d", field.name, len(field.value), field.limit)
		}
	}
	return nil
}

type sized struct {
	name, value string
	limit       int
}

func checkSeconds(name string, seconds *int, limit int) error {
	if seconds != nil && (*seconds < 1 || *seconds > limit) {
		return fmt.Errorf("%s must be from 1 to %d", name, limit)
	}
	return nil
}

// checkTitle is for the name and description that most kinds have.
func checkTitle(name, description string) error {
	if strings.TrimSpace(name) == "" {
		return errors.New("name is required")
	}
	return checkSizes(sized{"name", name, events.MaxNameBytes}, sized{"description", description, events.MaxNoteBytes})
}

// SpecJSON returns the value that a change sets, or "" for a delete. It never holds a secret.
func SpecJSON(change *events.PolicyChange) string {
	kind := KindNamed(change.Kind)
	if kind == nil || change.Operation == Delete {
		return ""
	}
	resource := change.Resource
	text, _ := json.Marshal(kind.Spec(&resource)) // it came from JSON
	return string(text)
}

// NotFound is the answer for a resource that is absent, deleted or another tenant's.
func NotFound(kind *Kind, id string) *events.Rejection {
	return events.Reject(events.CodeNotFound, "there is no %s %q", kind.Name, id)
}
