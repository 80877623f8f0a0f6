package replay

import (
	"cmp"
	"slices"

	"example.com/sluice/events"
	"example.com/sluice/internal/policyfile"
	"example.com/sluice/processors/control"
)

// A candidate is the policy's history, with some resources as a proposal has them from the very start.
type candidate struct {
	store *control.Store
	// shift is how many versions the proposal takes, before the first that is recorded.
	shift int64
}

func (c *candidate) at(version int64) control.Policy {
	policy, _ := c.store.At(version + c.shift) // it has all that the log has
	return policy
}

type resource struct{ kind, id string }

// candidate returns the policy that a backtest is of, and what applying it would change.
func (h *History) candidate(b *Backtest) (c *candidate, titles []string, err error) {
	if b.Policy == "" {
		return &candidate{store: h.store}, nil, nil
	}
	changes, scratch := h.changesFor(b.Tenant), control.NewStore()
	for _, change := range changes {
		scratch.Evolve(change)
	}
	proposal, err := policyfile.Propose(scratch, b.Tenant, b.Admin, b.Name, b.Policy)
	if err != nil {
		return nil, nil, events.Reject(events.CodeInvalid, "%v", err)
	}
	var items []*policyfile.Item
	replaced := map[resource]bool{}
	for _, change := range proposal.Changes {
		item := cmp.Or(change.After, change.Before)
		replaced[resource{item.Kind.Name, item.ID}], titles = true, append(titles, change.Title())
		if b.ChangesOnly && change.After != nil {
			items = append(items, item)
		}
	}
	whole := map[string]bool{}
	for _, kind := range control.Kinds {
		if listed, ok := proposal.File[kind]; ok && !b.ChangesOnly {
			items = append(items, listed...)
			// Any other kind may be named by old traffic, so what has since been deleted stays as it stood.
			whole[kind.Name] = slices.Contains([]*control.Kind{control.Packs, control.Exceptions, control.Monitors}, kind)
		}
	}

	c = &candidate{control.NewStore(), int64(len(items))}
	for i, item := range items {
		replaced[resource{item.Kind.Name, item.ID}] = true
		c.store.Evolve(&events.PolicyVerdict{Link: events.Link{Seq: int64(i + 1)}, Input: events.PolicyChange{
			Stamp: events.Stamp{Tenant: b.Tenant}, Operation: control.Create, Kind: item.Kind.Name, ID: item.ID, Resource: item.Resource,
			Secret: events.Value(h.latest.Get(item.Kind, b.Tenant, item.ID)).Secret,
		}})
	}
	for _, recorded := range changes {
		moved := events.PolicyVerdict{Link: events.Link{Seq: recorded.Link.Seq + c.shift}}
		if change := &recorded.Input; change.Stamp.Tenant != b.Tenant || !whole[change.Kind] && !replaced[resource{change.Kind, change.ID}] {
			moved.Input, moved.Rejection = *change, recorded.Rejection
		}
		c.store.Evolve(&moved)
	}
	return c, titles, nil
}

// changesFor leaves out what is other tenants' alone.
func (h *History) changesFor(tenant string) []*events.PolicyVerdict {
	return slices.DeleteFunc(slices.Clone(h.changes), func(change *events.PolicyVerdict) bool {
		in := &change.Input
		return !concerns(in, tenant) && (in.Stamp.Tenant != events.DefaultTenant || in.Kind == control.Tenants.Name)
	})
}

// concerns reports whether a change is a tenant's own, or is of the tenant itself.
func concerns(change *events.PolicyChange, tenant string) bool {
	return change.Stamp.Tenant == tenant || change.Kind == control.Tenants.Name && change.ID == tenant
}
