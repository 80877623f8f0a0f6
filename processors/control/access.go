package control

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sluice/events"
)

// The kinds that say who may use Sluice.
var (
	Tenants = &Kind{Name: "tenant", Limit: 100_000, Operator: true, Spec: func(r *events.Resource) any { return made(&r.Tenant) }}
	Keys    = &Kind{Name: "key", Prefix: "key_", Limit: 100_000, Spec: func(r *events.Resource) any { return made(&r.Key) }}
)

func init() {
	register(Tenants, func(k *Kind) { k.check, k.release = checkTenant, releaseTenant })
	register(Keys, func(k *Kind) { k.check, k.label = checkKey, func(e *Entry) string { return string(e.Secret) } })
}

// The permissions of a key. Admin includes all the others.
const (
	Evaluate = "evaluate"
	Read     = "read"
	Write    = "write"
	Approve  = "approve"
	Admin    = "admin"
)

// Permissions lists them all.
var Permissions = []string{Evaluate, Read, Write, Approve, Admin}

// Tenant returns a tenant's settings, or nil.
func (p Policy) Tenant(id string) *events.Tenant {
	if entry := p.Get(Tenants, events.DefaultTenant, id); entry != nil {
		return entry.Resource.Tenant
	}
	return nil
}

func checkTenant(policy Policy, change *events.PolicyChange) error {
	if change.Operation == Create && policy.Existed(Tenants, events.DefaultTenant, change.ID) {
		return events.Reject(events.CodeConflict, "tenant %s was deleted, and its history keeps the name", change.ID)
	}
	return nil
}

func releaseTenant(_ Policy, entry *Entry) error {
	if entry.ID == events.DefaultTenant {
		return events.Reject(events.CodeConflict, "the %s tenant can't be deleted", events.DefaultTenant)
	}
	return nil
}

// Existed reports whether a resource was ever created, even if it has been deleted since.
func (p Policy) Existed(kind *Kind, tenant, id string) bool {
	return p.last(ref{scope{kind, tenant}, id}) != nil
}

// HashKey returns what is stored of an API key. Keys are long and random, so a fast hash is enough.
func HashKey(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// Authenticate returns the key that a token stands for at a time.
func (p Policy) Authenticate(token string, now time.Time) (*Entry, error) {
	entry := first(p.labelled(Keys, string(HashKey(token))))
	switch {
	case entry == nil || p.Tenant(entry.Tenant) == nil:
		return nil, errors.New("the API key is unknown or revoked")
	case expired(entry.Key.ExpiresAt, now):
		return nil, errors.New("the API key has expired")
	}
	return entry, nil
}

func expired(deadline *time.Time, now time.Time) bool {
	return deadline != nil && !now.Before(*deadline)
}

// Permits reports whether a key carries a permission.
func Permits(key *events.Key, permission string) bool {
	return slices.Contains(key.Permissions, permission) || slices.Contains(key.Permissions, Admin)
}

func checkKey(_ Policy, change *events.PolicyChange) error {
	key := change.Resource.Key
	if len(key.Permissions) == 0 {
		return errors.New("a key needs at least one permission")
	}
	for _, permission := range key.Permissions {
		if !slices.Contains(Permissions, permission) {
			return fmt.Errorf("unknown permission %q; choose from %s", permission, strings.Join(Permissions, ", "))
		}
	}
	if len(key.Name) > events.MaxNameBytes || len(key.Agent) > events.MaxNameBytes {
		return fmt.Errorf("name and agent are limited to %d bytes", events.MaxNameBytes)
	}
	return nil
}
