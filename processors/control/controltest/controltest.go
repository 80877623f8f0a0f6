// Package controltest builds policies for tests, through the control processor itself.
package controltest

import (
	"testing"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

// Now is the time of every change.
var Now = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

// A Store has the default tenant, and makes its changes as that tenant.
type Store struct {
	*control.Store
	t testing.TB
}

// New returns a Store.
func New(t testing.TB) *Store {
	s := &Store{control.NewStore(), t}
	s.Create(control.Tenants, events.DefaultTenant, `{}`)
	return s
}

// Try decides and folds a change, whose resource is given as JSON. It returns any rejection.
func (s *Store) Try(operation string, kind *control.Kind, id, spec string) *events.Rejection {
	s.t.Helper()
	change := &events.PolicyChange{Stamp: events.Stamp{Tenant: events.DefaultTenant, Time: Now}, Operation: operation, Kind: kind.Name, ID: id}
	if current := s.Latest().Get(kind, events.DefaultTenant, id); current != nil {
		change.BaseVersion = current.Version
	}
	if err := events.UnmarshalJSON([]byte(spec), kind.Spec(&change.Resource)); err != nil {
		s.t.Fatal(err)
	}
	return s.Apply(change).Rejection
}

// Create is Try for a creation that must succeed.
func (s *Store) Create(kind *control.Kind, id, spec string) {
	s.t.Helper()
	if rejection := s.Try(control.Create, kind, id, spec); rejection != nil {
		s.t.Fatal(rejection)
	}
}
