package policyfile

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/control"
)

// Of returns a tenant's policy as Fetch would, for a key that is an admin or is not.
func Of(policy control.Policy, tenant string, admin bool) File {
	file := File{}
	for _, kind := range kinds() {
		if kind.Operator && tenant != events.DefaultTenant || !admin && (kind.Operator || kind == control.Keys) {
			continue
		}
		file[kind] = []*Item{}
		for entry := range policy.List(kind, tenant) {
			if item := (&Item{kind, entry.ID, withoutRotation(entry.Resource)}); kind != control.Keys || item.name() != client.FileName {
				file[kind] = append(file[kind], item)
			}
		}
	}
	return file
}

// withoutRotation leaves out when an old secret ends, which is not policy.
func withoutRotation(r events.Resource) events.Resource {
	if r.Key != nil {
		r.Key = new(*r.Key)
		r.Key.PreviousExpiresAt = nil
	}
	if r.Webhook != nil {
		r.Webhook = new(*r.Webhook)
		r.Webhook.PreviousExpiresAt = nil
	}
	return r
}

// A Proposal is a policy that has not been applied.
type Proposal struct {
	// File is the policy that is wanted, and Changes what applying it would do. Each item has an id.
	File    File
	Changes []Change
}

// Propose reads a policy file, or a rule pack that is to join the tenant's others. It makes the changes in a store, which
// must be the caller's own, and so refuses what applying them would. The name is that of a pack that has none itself.
func Propose(store *control.Store, tenant string, admin bool, name, text string) (*Proposal, error) {
	current := Of(store.Latest(), tenant, admin)
	wanted, err := parseEither(current, name, text)
	if err != nil {
		return nil, err
	}
	changes, err := Plan(current, wanted)
	if err != nil {
		return nil, err
	}
	// No verdict depends on a webhook, and checking one needs its secrets.
	delete(wanted, control.Webhooks)
	changes = slices.DeleteFunc(changes, func(c Change) bool { return cmp.Or(c.After, c.Before).Kind == control.Webhooks })
	for i, change := range changes {
		item := cmp.Or(change.After, change.Before)
		item.ID = cmp.Or(item.ID, fmt.Sprint(item.Kind.Prefix, "proposed-", i+1))
		if pipeline := item.Pipeline; pipeline != nil && pipeline.Slug == "" {
			if pipeline.Slug = slug(pipeline.Name); pipeline.Slug == "" || store.Latest().Pipeline(tenant, pipeline.Slug) != nil {
				pipeline.Slug = fmt.Sprint("proposed-", i+1)
			}
		}
		if author := item.Author; author != nil && author.Held {
			author.PublicKey = cmp.Or(author.PublicKey, strings.Repeat("00", ed25519.PublicKeySize)) // the server would make one
		}
		request := &events.PolicyChange{Stamp: events.Stamp{Tenant: tenant}, Operation: control.Create, Kind: item.Kind.Name, ID: item.ID, Resource: item.Resource}
		if before := store.Latest().Get(item.Kind, tenant, item.ID); change.After == nil {
			request.Operation = control.Delete
		} else if before != nil {
			request.Operation, request.BaseVersion = control.Update, before.Version
		}
		if rejection := store.Apply(request).Rejection; rejection != nil {
			return nil, fmt.Errorf("%s: %w", change.Title(), rejection)
		}
	}
	return &Proposal{wanted, changes}, nil
}

func parseEither(current File, name, text string) (File, error) {
	own, isPack := packName(text)
	if !isPack {
		return Parse(text)
	}
	// A pack replaces the one that it is a new version of.
	id := cmp.Or(slug(own), slug(name), "proposed")
	for _, item := range current[control.Packs] {
		if theirs, _ := packName(item.Pack.Source); own != "" && theirs == own {
			id = item.ID
		}
	}
	others := slices.DeleteFunc(slices.Clone(current[control.Packs]), func(item *Item) bool { return item.ID == id })
	return File{control.Packs: append(others, &Item{control.Packs, id, events.Resource{Pack: &events.Pack{Source: text}}})}, nil
}

func packName(text string) (name string, isPack bool) {
	var pack struct {
		Pack                      string
		Rules, Signals, Sequences []yaml.Node
	}
	_ = yaml.Unmarshal([]byte(text), &pack) // whichever parser gets it reports its faults
	return pack.Pack, pack.Pack != "" || len(pack.Rules)+len(pack.Signals)+len(pack.Sequences) > 0
}

func slug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	return events.Clip(strings.Join(words, "-"), 56)
}
