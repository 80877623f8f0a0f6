package gateway

import (
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/control"
)

// A browser never holds an API key. It trades a ticket, which may stand in a link, for a session that acts as the key.
const (
	ticketPrefix, ticketLife   = "tkt_", time.Minute
	sessionPrefix, sessionLife = "ses_", 8 * time.Hour
	maxSpentTickets            = 10_000
)

// A pass is what a ticket or a session's token holds, sealed so that any node can open it. Its key is checked
// at each use, so it ends when the key does.
type pass struct {
	Key, Tenant string
	Expires     time.Time
}

// sealPass binds the prefix too, so that a ticket can't be used as a session.
func (g *Gateway) sealPass(prefix string, p pass) string {
	text, _ := json.Marshal(p) // it holds only plain values
	return prefix + base64.RawURLEncoding.EncodeToString(g.Admitter.Vault.Seal(nil, nil, text, []byte(prefix)))
}

func (g *Gateway) openPass(prefix, token string, now time.Time) (p pass, ok bool) {
	text, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(token, prefix))
	if err == nil {
		text, err = g.Admitter.Vault.Open(nil, nil, text, []byte(prefix))
	}
	return p, err == nil && json.Unmarshal(text, &p) == nil && now.Before(p.Expires)
}

// keyOf returns the key that a token stands for: its own, or a session's.
func (g *Gateway) keyOf(policy control.Policy, token string, now time.Time) (*control.Entry, error) {
	if strings.HasPrefix(token, sessionPrefix) {
		session, ok := g.openPass(sessionPrefix, token, now)
		if !ok {
			return nil, errors.New("the session has ended")
		}
		token = session.Key
	}
	return policy.Authenticate(token, now)
}

type tickets struct {
	*Gateway
	mu    sync.Mutex
	spent map[pass]bool // by content, since one ticket has several spellings in base64
}

func (t *tickets) issue(c *call) error {
	key := tokenOf(c.r)
	if strings.HasPrefix(key, sessionPrefix) {
		return events.Reject(events.CodeForbidden, "a session can't renew itself; send an API key")
	}
	expires := time.Now().Add(ticketLife).UTC()
	c.w.Header().Set("Cache-Control", "no-store")
	return c.reply(http.StatusCreated, client.Ticket{Ticket: t.sealPass(ticketPrefix, pass{key, c.tenant, expires}), ExpiresAt: expires})
}

func (t *tickets) spend(ticket pass, now time.Time) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.spent, func(p pass, _ bool) bool { return p.Expires.Before(now) })
	switch {
	case t.spent[ticket]:
		return errors.New("the ticket has been used already")
	case len(t.spent) >= maxSpentTickets:
		return errors.New("there have been too many sign-ins in the last minute")
	case t.spent == nil:
		t.spent = map[pass]bool{}
	}
	t.spent[ticket] = true
	return nil
}

func (t *tickets) redeem(c *call) error {
	var request struct{ Ticket string }
	if err := c.read(&request, strictly); err != nil {
		return err
	}
	policy, err := t.Policies.Fresh(c.ctx)
	if err != nil {
		return err
	}
	now := time.Now()
	ticket, ok := t.openPass(ticketPrefix, request.Ticket, now)
	if !ok {
		return t.failLogin(c.r, errors.New("the ticket is unknown, or over a minute old"))
	}
	key, err := policy.Authenticate(ticket.Key, now)
	if err == nil {
		err = t.spend(ticket, now)
	}
	if err != nil {
		return t.failLogin(c.r, err)
	}
	session := pass{ticket.Key, ticket.Tenant, now.Add(sessionLife).UTC()}
	c.w.Header().Set("Cache-Control", "no-store")
	return c.reply(http.StatusCreated, client.Session{
		Token: t.sealPass(sessionPrefix, session), ExpiresAt: session.Expires, Tenant: session.Tenant,
		KeyID: key.ID, KeyName: key.Key.Name, Permissions: key.Key.Permissions,
	})
}
