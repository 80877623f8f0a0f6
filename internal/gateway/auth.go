package gateway

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
)

func (g *Gateway) authorize(c *call, permissions ...string) (err error) {
	token := tokenOf(c.r)
	if token == "" {
		return &client.APIError{Status: http.StatusUnauthorized, Message: "send an API key as Authorization: Bearer KEY"}
	}
	if isProbe(c.r) {
		c.policy = g.Policies.Latest() // metrics matter most when the brokers can't be reached
	} else if c.policy, err = g.Policies.Fresh(c.ctx); err != nil {
		return err
	}
	if c.key, err = g.keyOf(c.policy, token, time.Now()); err != nil {
		return g.failLogin(c.r, err)
	}
	if !slices.ContainsFunc(permissions, c.can) {
		return events.Reject(events.CodeForbidden, "the API key lacks the %s permission", strings.Join(permissions, " or "))
	}
	c.tenant = c.key.Tenant
	if other := c.r.Header.Get(client.TenantHeader); other != "" && other != c.tenant {
		if !c.isOperator() {
			return events.Reject(events.CodeForbidden, "only the %s tenant's admins can act for another", events.DefaultTenant)
		}
		if c.tenant = other; c.policy.Tenant(other) == nil {
			return events.Reject(events.CodeUnknownTenant, "there is no tenant %q", events.Clip(other, events.MaxNameBytes))
		}
	}
	return enter(c.w, c.key.Tenant)
}

// tokenOf also takes the key as a Basic password, which is all that some registry clients can send.
func tokenOf(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	_, password, _ := r.BasicAuth()
	return password
}

// Only failures are throttled, and only after the key has been checked, so a valid key is never
// locked out. Keys are too long to guess: the throttle keeps failures from flooding the log.
const (
	failureBurst     = 100
	failuresASecond  = 1
	recordsASecond   = 20 // from all addresses together
	maxFailingPlaces = 10_000
)

type logins struct {
	mu         sync.Mutex
	places     map[netip.Prefix]*rate.Limiter
	all        *rate.Limiter
	unrecorded int64
}

// fail notes a failure. If it is to be recorded, unrecorded counts those before it that were not.
func (l *logins) fail(address netip.Addr) (throttled, record bool, unrecorded int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.all == nil {
		l.all = rate.NewLimiter(recordsASecond, 2*failureBurst)
	}
	if l.places == nil || len(l.places) >= maxFailingPlaces {
		l.places = map[netip.Prefix]*rate.Limiter{}
	}
	place := networkOf(address)
	if l.places[place] == nil {
		l.places[place] = rate.NewLimiter(failuresASecond, failureBurst)
	}
	if throttled = !l.places[place].Allow(); throttled || !l.all.Allow() {
		l.unrecorded++
		return throttled, false, 0
	}
	unrecorded, l.unrecorded = l.unrecorded, 0
	return false, true, unrecorded
}

func (l *logins) isThrottled(address netip.Addr) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	limiter := l.places[networkOf(address)]
	return limiter != nil && limiter.Tokens() < 1
}

func networkOf(address netip.Addr) netip.Prefix {
	place, _ := address.Prefix(min(address.BitLen(), 64)) // one IPv6 host can have a whole /64
	return place
}

func addressOf(r *http.Request) netip.Addr {
	remote, _ := netip.ParseAddrPort(r.RemoteAddr)
	return remote.Addr().Unmap()
}

func (g *Gateway) failLogin(r *http.Request, cause error) *client.APIError {
	address := addressOf(r)
	throttled, record, unrecorded := g.logins.fail(address)
	if record {
		failure := &events.FailedLogin{Address: address.String(), Route: r.Pattern, Cause: cause.Error(), Unrecorded: unrecorded}
		if err := g.Actions.Tell(&events.ActionInput{Stamp: g.Policies.Stamp(events.DefaultTenant), FailedLogin: failure}); err != nil {
			g.Logger.Warn("a failed login was not recorded", "address", address, "error", err)
		}
	}
	if throttled {
		return &client.APIError{Status: http.StatusTooManyRequests, Message: "too many failed logins from this address", Reason: cause.Error()}
	}
	return &client.APIError{Status: http.StatusUnauthorized, Message: cause.Error()}
}
