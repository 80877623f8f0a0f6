package control

import (
	"crypto/ed25519"
	"encoding/hex"
	"errors"

	"example.com/sluice/events"
)

// Authors sign Blocklace blocks. A held one's secret is its AuthorSecrets, as JSON, encrypted.
var Authors = &Kind{Name: "author", Prefix: "au_", Limit: 10_000, Spec: func(r *events.Resource) any { return made(&r.Author) }}

// AuthorSecrets are what Sluice signs with.
type AuthorSecrets struct {
	Key ed25519.PrivateKey `json:"key"`
}

// BlockKinds are those of the blocks stream that a policy file holds.
var BlockKinds = []*Kind{Authors}

// What can follow from proof against an author.
const (
	EquivocationRecord = "record"
	EquivocationBlock  = "block"
)

func init() {
	register(Authors, func(k *Kind) {
		k.check = checkAuthor
		k.labels = func(e *Entry) []string { return []string{e.Tenant + "/" + e.Author.Name} }
	})
}

// Author returns the author that envelopes know by a name, or nil.
func (p Policy) Author(tenant, name string) *Entry {
	return first(p.labelled(Authors, tenant+"/"+name))
}

// AuthorKeys returns every key that each of a tenant's authors has had, oldest first, with those of deleted authors.
func (p Policy) AuthorKeys(tenant string) map[string][]string {
	p.store.mu.RLock()
	defer p.store.mu.RUnlock()
	keys, seen, authors := map[string][]string{}, map[[2]string]bool{}, scope{Authors, tenant}
	for _, id := range p.store.ids[authors] {
		for _, entry := range p.store.history[ref{authors, id}] {
			if name, key := entry.Author.Name, entry.Author.PublicKey; entry.Version <= p.Version && !seen[[2]string{name, key}] {
				keys[name], seen[[2]string{name, key}] = append(keys[name], key), true
			}
		}
	}
	return keys
}

// HeldAuthor returns an author that Sluice can sign for. Errors are *events.Rejection.
func (p Policy) HeldAuthor(tenant, name string) (*Entry, error) {
	switch entry := p.Author(tenant, name); {
	case entry == nil:
		return nil, NotFound(Authors, events.Clip(name, events.MaxNameBytes))
	case !entry.Author.Held:
		return nil, events.Reject(events.CodeInvalid, "Sluice does not hold the key of author %q, so it can't sign for it", name)
	default:
		return entry, nil
	}
}

func checkAuthor(policy Policy, change *events.PolicyChange) error {
	author, tenant := change.Resource.Author, change.Stamp.Tenant
	if err := checkTitle(author.Name, ""); err != nil {
		return err
	}
	if before := policy.Get(Authors, tenant, change.ID); before != nil && before.Author.Name != author.Name {
		return errors.New("name can't be changed, since it is in every block")
	}
	if other := policy.Author(tenant, author.Name); other != nil && other.ID != change.ID {
		return events.Reject(events.CodeConflict, "author %q is already %s", author.Name, other.ID)
	}
	if key, err := hex.DecodeString(author.PublicKey); err != nil || len(key) != ed25519.PublicKeySize {
		return errors.New("publicKey must be 64 hex digits")
	}
	if then := author.OnEquivocation; then != "" && then != EquivocationRecord && then != EquivocationBlock {
		return errors.New("onEquivocation must be record or block")
	}
	return nil
}

// checkAgentBlocks checks an A2A agent's settings for this stream.
func checkAgentBlocks(policy Policy, tenant string, agent *events.Agent) error {
	if name := events.Value(agent.Lace).Author; name != "" {
		if _, err := policy.HeldAuthor(tenant, name); err != nil {
			return events.Reject(events.CodeInvalid, "lace.author: %v", err)
		}
	}
	return nil
}
