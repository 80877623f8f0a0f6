package gateway

import (
	"crypto/ecdsa"
	"crypto/hmac"
	"errors"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/a2a"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
)

// A Proxy is the gateway's side of A2A.
type Proxy struct {
	// Origin is the gateway's public URL, and Prefix the path before /a2a.
	Origin, Prefix string
	// CardKey signs cards.
	CardKey *ecdsa.PrivateKey
	// Client reaches agents, call-outs and the receivers of push notifications.
	Client *http.Client

	cards    sync.Map // an agent's public URL → *cachedCard
	limiters sync.Map // limited → *rate.Limiter
	relays   relays
}

const (
	a2aPath  = "/a2a"
	pushPath = a2aPath + "/push/"
	keysPath = "/.well-known/jwks.json"
	// tokenCaller stands for whoever has an agent's own token.
	tokenCaller = "token"
)

var cardPaths = []string{"/.well-known/agent-card.json", "/.well-known/agent.json"}

func (g *Gateway) mountA2A(mux *http.ServeMux) {
	prefix := g.Proxy.Prefix
	for _, path := range append([]string{a2aPath, a2aPath + "/"}, cardPaths...) {
		mux.HandleFunc(prefix+path, g.plainErrors(g.serveA2A))
	}
	mux.HandleFunc("POST "+prefix+pushPath+"{sealed}", g.plainErrors(g.servePush))
	mux.HandleFunc("GET "+prefix+keysPath, g.plainErrors(g.Proxy.serveKeys))
}

// plainErrors answers those that come before a call has been read, and so has a dialect.
func (g *Gateway) plainErrors(handle func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := handle(w, r); err != nil {
			refusal := g.refusal(r, err)
			adviseRetry(w, refusal.Status)
			_ = writeJSON(w, "application/json", refusal.Status, map[string]any{"error": map[string]any{"code": refusal.Status, "message": refusal.Message}})
		}
	}
}

func (g *Gateway) serveA2A(w http.ResponseWriter, r *http.Request) error {
	policy, err := g.Policies.Fresh(r.Context())
	if err != nil {
		return err
	}
	x := &exchange{Gateway: g, w: w, r: r, policy: policy, public: g.Proxy.Origin + g.Proxy.Prefix + a2aPath}
	path := strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, g.Proxy.Prefix), a2aPath)
	name, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	if x.agent = policy.AgentNamed(name); x.agent != nil {
		path, x.public = path[len("/"+name):], x.public+"/"+name
	} else if x.agent = policy.MountedAgent(); x.agent == nil {
		return events.Reject(events.CodeNotFound, "there is no such agent")
	}
	if x.secrets, err = admit.Open[control.AgentSecrets](g.Admitter, x.agent); err != nil {
		return err
	}
	x.upstream, _ = url.Parse(x.agent.Agent.URL) // the policy has checked it
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		switch path {
		case cardPaths[0], cardPaths[1]:
			return x.serveCard()
		case "/status":
			return x.serveStatus()
		}
	}
	if err := x.authenticate(); err != nil {
		return err
	}
	if err := enter(w, x.agent.Tenant); err != nil {
		return err
	}
	if r.Method == http.MethodGet && path == channelPath {
		return x.serveChannel()
	}
	var segments []string
	if x.path = strings.TrimSuffix(path, "/"); x.path != "" {
		segments = strings.Split(x.path[1:], "/")
	}
	route, ok := a2a.RouteOf(r.Method, segments)
	if !ok {
		return events.Reject(events.CodeNotFound, "that is no A2A route")
	}
	x.request = a2a.NewRequest(route)
	x.serve()
	return nil
}

// authenticate takes the agent's own token or an API key of its tenant.
func (x *exchange) authenticate() error {
	invalid := &client.APIError{Status: http.StatusUnauthorized, Message: "Invalid token"}
	token := tokenOf(x.r)
	if token == "" {
		return invalid
	}
	key, err := x.policy.Authenticate(token, time.Now())
	if err == nil && key.Tenant != x.agent.Tenant {
		err = errors.New("the API key is another tenant's")
	}
	if err == nil {
		x.key = key
		return nil
	}
	// An operator's token may be weak, so an address that is throttled gets no more guesses.
	if x.secrets.Token != "" && !x.logins.isThrottled(addressOf(x.r)) && hmac.Equal(control.HashKey(token), control.HashKey(x.secrets.Token)) {
		return nil
	}
	if refusal := x.failLogin(x.r, err); refusal.Status != invalid.Status {
		return refusal
	}
	return invalid
}

type limited struct {
	agent, owner string
	perMinute    int
}

// permit refuses a caller that has no grant, or is over its rate. Each node counts for itself.
func (x *exchange) permit() *a2a.Error {
	limit := x.agent.Agent.CallsPerMinute
	if x.key != nil && !control.MayCall(x.key.Key, x.agent.ID) {
		return a2a.NotGranted.Because("the API key has no grant for agent %s", x.agent.ID)
	} else if x.key != nil && x.key.Key.CallsPerMinute != nil {
		limit = x.key.Key.CallsPerMinute
	}
	if limit == nil {
		return nil
	}
	who := limited{x.agent.ID, x.record.Owner, *limit}
	limiter, ok := x.Proxy.limiters.Load(who)
	if !ok {
		limiter, _ = x.Proxy.limiters.LoadOrStore(who, rate.NewLimiter(rate.Limit(*limit)/60, *limit))
	}
	if limiter.(*rate.Limiter).Allow() {
		return nil
	}
	x.w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(60/float64(*limit)))))
	return a2a.RateLimited.Because("the limit is %d calls a minute", *limit)
}
