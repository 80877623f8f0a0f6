package control

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sluice/events"
)

// Keys are the API keys. An entry's secret is the hash of its token, followed after a rotation by that of the one before.
var Keys = &Kind{Name: "key", Prefix: "key_", Limit: 100_000, Spec: func(r *events.Resource) any { return made(&r.Key) }}

func init() {
	register(Keys, func(k *Kind) {
		k.check = checkKey
		k.labels = func(e *Entry) (hashes []string) {
			for hash := range slices.Chunk(e.Secret, sha256.Size) {
				hashes = append(hashes, string(hash))
			}
			return hashes
		}
	})
}

// The permissions of a key. Admin includes all the others.
const (
	Evaluate = "evaluate"
	Read     = "read"
	Write    = "write"
	Approve  = "approve"
	Metrics  = "metrics"
	Admin    = "admin"
)

// Permissions lists them all.
var Permissions = []string{Evaluate, Read, Write, Approve, Metrics, Admin}

// HashKey returns what is stored of an API key. Keys are long and random, so a fast hash is enough.
func HashKey(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// Authenticate returns the key that a token stands for at a time.
func (p Policy) Authenticate(token string, now time.Time) (*Entry, error) {
	hash := HashKey(token)
	entry := first(p.labelled(Keys, string(hash)))
	switch {
	case entry == nil || p.Tenant(entry.Tenant) == nil:
		return nil, errors.New("the API key is unknown or revoked")
	case expired(entry.Key.ExpiresAt, now):
		return nil, errors.New("the API key has expired")
	case !bytes.HasPrefix(entry.Secret, hash) && (entry.Key.PreviousExpiresAt == nil || expired(entry.Key.PreviousExpiresAt, now)):
		return nil, errors.New("the API key has been rotated")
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

func checkKey(policy Policy, change *events.PolicyChange) error {
	key := change.Resource.Key
	if len(key.Permissions)+len(key.Agents) == 0 {
		return errors.New("a key needs at least one permission, or an agent that it may call")
	}
	for _, permission := range key.Permissions {
		if !slices.Contains(Permissions, permission) {
			return fmt.Errorf("unknown permission %q; choose from %s", permission, strings.Join(Permissions, ", "))
		}
	}
	if tenant := change.Stamp.Tenant; key.Pipeline != "" && policy.Pipeline(tenant, key.Pipeline) == nil {
		return fmt.Errorf("there is no pipeline %q", events.Clip(key.Pipeline, events.MaxNameBytes))
	} else if key.Workspace != "" && policy.Get(Workspaces, tenant, key.Workspace) == nil {
		return fmt.Errorf("there is no workspace %q", events.Clip(key.Workspace, events.MaxNameBytes))
	}
	return cmp.Or(
		checkSizes(sized{"name", key.Name, events.MaxNameBytes}, sized{"agent", key.Agent, events.MaxNameBytes}),
		checkNames("agents", key.Agents), checkRate(key.CallsPerMinute),
	)
}

// KeyOf returns the settings of an input's key. They are empty for the Kafka door.
func (p Policy) KeyOf(stamp *events.Stamp) *events.Key {
	if stamp.KeyID != "" {
		if entry := p.Get(Keys, stamp.Tenant, stamp.KeyID); entry != nil {
			return entry.Key
		}
	}
	return &noKey
}

var noKey events.Key
