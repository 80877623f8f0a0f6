package gateway

import (
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/control"
)

// KeyPrefix starts every API key.
const KeyPrefix = "a2a_"

type issuedKey struct {
	Key string `json:"key"`
}

// issueToken makes the token of a key, which is shown once and stored only as its hash.
func issueToken(change *events.PolicyChange) issuedKey {
	token := KeyPrefix + rand.Text() + rand.Text()
	change.Secret = control.HashKey(token)
	return issuedKey{token}
}

func prepareKey(_ *call, before *control.Entry, change *events.PolicyChange) (any, error) {
	if before != nil {
		return nil, nil
	}
	if key := change.Resource.Key; key.Permissions == nil && len(key.Agents) == 0 {
		key.Permissions = []string{control.Evaluate}
	}
	return issueToken(change), nil
}

// overlap reads the body of a rotation.
func (c *call) overlap(fallback time.Duration) (time.Duration, error) {
	request := struct{ OverlapSeconds int }{int(fallback.Seconds())}
	err := c.read(&request, strictly)
	if err == nil && (request.OverlapSeconds < 0 || request.OverlapSeconds > events.MaxSeconds) {
		err = events.Reject(events.CodeInvalid, "overlapSeconds must be from 0 to %d", events.MaxSeconds)
	}
	return time.Duration(request.OverlapSeconds) * time.Second, err
}

// rotateKey gives a key a new token. The old one works on for a time, and the key keeps its id, its tasks and its approvals.
func (g *Gateway) rotateKey(c *call) error {
	overlap, err := c.overlap(time.Hour)
	if err != nil {
		return err
	}
	var issued issuedKey
	entry, err := g.update(c, control.Keys, func(before *control.Entry, change *events.PolicyChange) error {
		issued = issueToken(change)
		change.Secret = append(change.Secret, before.Secret[:sha256.Size]...)
		change.Resource.Key.PreviousExpiresAt = new(change.Stamp.Time.Add(overlap))
		return nil
	})
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, view{entry, issued})
}

// afterTenant gives a new tenant its topics, its logins and a first admin key.
func (g *Gateway) afterTenant(c *call, change *events.PolicyChange) (any, error) {
	if err := g.Node.Provision(c.ctx); err != nil || change.Operation != control.Create {
		return nil, err
	}
	c.tenant = change.ID
	key := c.change(control.Create, control.Keys, newID(control.Keys))
	key.Resource.Key = &events.Key{Name: "first admin", Permissions: []string{control.Admin}}
	connection := g.Node.Connection(change.ID)
	connection.APIKey = issueToken(key).Key
	_, err := g.Change(c.ctx, key)
	return map[string]*client.Connection{"connection": connection}, err
}

func (g *Gateway) connection(c *call) error {
	if err := g.Node.Connect(c.ctx, c.tenant); err != nil {
		return err
	}
	return c.reply(http.StatusOK, g.Node.Connection(c.tenant))
}
