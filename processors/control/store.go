// Package control decides policy changes, and folds them into a store that can be read as it stood at any version.
package control

import (
	"iter"
	"slices"
	"sort"
	"sync"
	"time"

	"example.com/sluice/events"
)

// An Entry is one version of one resource. It never changes.
type Entry struct {
	Kind             *Kind
	Tenant, ID       string
	Version          int64 // of the policy, when this was written
	Created, Updated time.Time
	Deleted          bool
	events.Resource
	Secret []byte

	labels   []string
	compiled func() (any, error)
}

type scope struct {
	kind   *Kind
	tenant string
}

type ref struct {
	scope
	id string
}

type label struct {
	kind *Kind
	name string
}

// A Store holds every version of the policy. It is safe for concurrent use.
type Store struct {
	mu       sync.RWMutex
	version  int64
	history  map[ref][]*Entry   // oldest first
	ids      map[scope][]string // in order of creation
	live     map[scope]int
	changes  map[scope][]int64
	labelled map[label][]ref // all that have ever had the label
	derived  sync.Map
}

// NewStore returns the policy before any change: version 0.
func NewStore() *Store {
	return &Store{
		history: map[ref][]*Entry{}, ids: map[scope][]string{}, live: map[scope]int{},
		changes: map[scope][]int64{}, labelled: map[label][]ref{},
	}
}

// Evolve folds the next record of the control stream.
func (s *Store) Evolve(v *events.PolicyVerdict) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version = v.Link.Seq
	change := &v.Input
	kind := KindNamed(change.Kind)
	if v.Rejection != nil || kind == nil {
		return
	}
	at := ref{scope{kind, change.Stamp.Tenant}, change.ID}
	entry := &Entry{
		Kind: kind, Tenant: at.tenant, ID: at.id, Version: s.version,
		Created: change.Stamp.Time, Updated: change.Stamp.Time, Resource: change.Resource, Secret: change.Secret,
	}
	before := entryAt(s.history[at], s.version)
	switch change.Operation {
	case Create:
		s.live[at.scope]++
	case Update:
		entry.Created = before.Created
		if len(entry.Secret) == 0 {
			entry.Secret = before.Secret
		}
	case Delete:
		s.live[at.scope]--
		entry.Created, entry.Resource, entry.Deleted = before.Created, before.Resource, true
	}
	if kind.compile != nil {
		entry.compiled = sync.OnceValues(func() (any, error) { return kind.compile(entry) })
	}
	if before == nil {
		s.ids[at.scope] = append(s.ids[at.scope], at.id)
	}
	s.history[at] = append(s.history[at], entry)
	s.changes[at.scope] = append(s.changes[at.scope], s.version)
	if kind.labels != nil && !entry.Deleted {
		entry.labels = kind.labels(entry)
	}
	for _, name := range entry.labels {
		if known := s.labelled[label{kind, name}]; !slices.Contains(known, at) {
			s.labelled[label{kind, name}] = append(known, at)
		}
	}
}

func entryAt(history []*Entry, version int64) *Entry {
	n := sort.Search(len(history), func(i int) bool { return history[i].Version > version })
	if n == 0 {
		return nil
	}
	return history[n-1]
}

// A Policy is the store as it stood at one version. It never changes.
type Policy struct {
	Version int64
	store   *Store
}

// Latest returns the newest policy folded so far.
func (s *Store) Latest() Policy {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return Policy{s.version, s}
}

// At returns an earlier policy, or false if that version has not been folded yet.
func (s *Store) At(version int64) (Policy, bool) {
	return Policy{version, s}, version <= s.Latest().Version
}

// Get returns a resource, or nil if there is none or it was deleted.
func (p Policy) Get(kind *Kind, tenant, id string) *Entry {
	if entry := p.last(ref{scope{kind, tenant}, id}); entry != nil && !entry.Deleted {
		return entry
	}
	return nil
}

func (p Policy) last(at ref) *Entry {
	p.store.mu.RLock()
	defer p.store.mu.RUnlock()
	return entryAt(p.store.history[at], p.Version)
}

// List yields a tenant's resources of one kind, oldest first.
func (p Policy) List(kind *Kind, tenant string) iter.Seq[*Entry] {
	return p.ListAfter(kind, tenant, "")
}

// ListAfter is List for the resources created after the one with an id.
func (p Policy) ListAfter(kind *Kind, tenant, id string) iter.Seq[*Entry] {
	p.store.mu.RLock()
	ids := p.store.ids[scope{kind, tenant}]
	p.store.mu.RUnlock()
	if id != "" {
		ids = ids[slices.Index(ids, id)+1:]
	}
	return func(yield func(*Entry) bool) {
		for _, id := range ids {
			if entry := p.Get(kind, tenant, id); entry != nil && !yield(entry) {
				return
			}
		}
	}
}

// labelled yields the resources that have a label at this version.
func (p Policy) labelled(kind *Kind, name string) iter.Seq[*Entry] {
	p.store.mu.RLock()
	refs := p.store.labelled[label{kind, name}]
	p.store.mu.RUnlock()
	return func(yield func(*Entry) bool) {
		for _, at := range refs {
			if entry := p.Get(kind, at.tenant, at.id); entry != nil && slices.Contains(entry.labels, name) && !yield(entry) {
				return
			}
		}
	}
}

func first(entries iter.Seq[*Entry]) *Entry {
	for entry := range entries {
		return entry
	}
	return nil
}

// compiledAs returns what an entry's kind makes of it. It was made once already, when the change was checked.
func compiledAs[T any](entry *Entry) (T, error) {
	compiled, err := entry.compiled()
	if err != nil {
		var none T
		return none, events.Reject(events.CodeInternal, "%s %s no longer loads: %v", entry.Kind.Name, entry.ID, err)
	}
	return compiled.(T), nil
}

// LastChange returns the version at which a tenant's resources of one kind last changed, or 0.
func (p Policy) LastChange(kind *Kind, tenant string) int64 {
	p.store.mu.RLock()
	defer p.store.mu.RUnlock()
	versions := p.store.changes[scope{kind, tenant}]
	n := sort.Search(len(versions), func(i int) bool { return versions[i] > p.Version })
	if n == 0 {
		return 0
	}
	return versions[n-1]
}

// Existed reports whether a resource was ever created, even if it has been deleted since.
func (p Policy) Existed(kind *Kind, tenant, id string) bool {
	return p.last(ref{scope{kind, tenant}, id}) != nil
}
