package gateway

import (
	"crypto/rand"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

// KeyPrefix starts every API key.
const KeyPrefix = "a2a_"

func prepareKey(_ *call, change *events.PolicyChange) (map[string]any, error) {
	if change.Operation != control.Create {
		return nil, nil
	}
	if key := change.Resource.Key; key.Permissions == nil {
		key.Permissions = []string{control.Evaluate}
	}
	token := KeyPrefix + rand.Text() + rand.Text()
	change.Secret = control.HashKey(token)
	return map[string]any{"key": token}, nil
}

// afterTenant gives a new tenant its topics, its logins and a first admin key.
func (g *Gateway) afterTenant(c *call, change *events.PolicyChange, once map[string]any) error {
	if err := g.Node.Provision(c.ctx); err != nil || change.Operation != control.Create {
		return err
	}
	key := &events.PolicyChange{
		Stamp:     events.Stamp{Tenant: change.ID, Time: change.Stamp.Time, PolicyVersion: change.Stamp.PolicyVersion},
		Operation: control.Create, Kind: control.Keys.Name, ID: newID(control.Keys),
		Resource: events.Resource{Key: &events.Key{Name: "first admin", Permissions: []string{control.Admin}}},
	}
	issued, err := prepareKey(c, key)
	if err == nil {
		_, err = g.Change(c.ctx, key)
	}
	connection := g.Node.Connection(change.ID)
	connection.APIKey, _ = issued["key"].(string)
	once["connection"] = connection
	return err
}

// prepareWaiver masks its text as admission would, which also lets it match a command that holds a secret.
func (g *Gateway) prepareWaiver(_ *call, change *events.PolicyChange) (map[string]any, error) {
	waiver := change.Resource.Waiver
	waiver.Command, waiver.Reason = g.Admitter.Mask(waiver.Command), g.Admitter.Mask(waiver.Reason)
	return nil, nil
}
