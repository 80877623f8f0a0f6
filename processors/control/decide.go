package control

import (
	"errors"
	"regexp"
	"sync"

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
	// Prefix starts the ids that the gateway makes. Without one, whoever creates the resource names it.
	Prefix string
	// Limit caps how many one tenant may have.
	Limit int
	// Operator is set if only the default tenant may have them.
	Operator bool
	// Spec returns a pointer to the kind's field of a resource, making the field if it is nil.
	Spec func(*events.Resource) any

	check   func(Policy, *events.PolicyChange) error // a create or an update
	release func(Policy, *Entry) error               // a delete
	label   func(*Entry) string                      // a second way to find it
	compile func(*Entry) (any, error)                // work to do once for each version
}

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
		verdict.Rejection = events.Reject(events.CodeInvalid, "%v", err)
		errors.As(err, &verdict.Rejection)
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
	if actor := change.Stamp.KeyID; actor != "" && policy.Get(Keys, tenant, actor) == nil {
		return events.Reject(events.CodeForbidden, "key %s has been revoked", actor)
	}
	current := policy.Get(kind, tenant, change.ID)
	switch {
	case change.Operation == Create && current != nil:
		return events.Reject(events.CodeConflict, "%s %s already exists", kind.Name, change.ID)
	case change.Operation == Create && kind.Prefix == "" && !validName().MatchString(change.ID):
		return events.Reject(events.CodeInvalid, "id must be 1 to 63 lower-case letters, digits and hyphens")
	case change.Operation == Create && s.live[scope{kind, tenant}] >= kind.Limit:
		return events.Reject(events.CodeLimit, "the limit is %d of kind %s", kind.Limit, kind.Name)
	case change.Operation == Create:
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

// NotFound is the answer for a resource that is absent, deleted or another tenant's.
func NotFound(kind *Kind, id string) *events.Rejection {
	return events.Reject(events.CodeNotFound, "there is no %s %q", kind.Name, id)
}
