package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
)

const (
	// gatewayRole answers the HTTP API.
	gatewayRole = "gateway"
	// processorsRole takes events from in topics, decides them, writes their results, and signs and trims the log.
	processorsRole = "processors"
	// sinksRole writes ClickHouse's tables and OCSF records, and sends webhooks.
	sinksRole = "sinks"
)

// Roles are the parts that a node runs. None means all.
type Roles []string

func (r Roles) has(role string) bool { return len(r) == 0 || slices.Contains(r, role) }

// only returns the jobs if the node has the role.
func (r Roles) only(role string, jobs ...func(context.Context) error) []func(context.Context) error {
	if !r.has(role) {
		return nil
	}
	return jobs
}

// decide reports whether the node runs a stream's processor. A webhook is sent by the owner of its queue.
func (r Roles) decide(stream string) bool {
	if stream == events.Deliveries.Name {
		return r.has(sinksRole)
	}
	return r.has(processorsRole)
}

func (r Roles) check(ownsBroker bool) error {
	if ownsBroker && !r.has(processorsRole) {
		return errors.New("--roles without processors needs --brokers, since no other node can join the embedded broker")
	}
	return nil
}

// routes leaves a node without the gateway only what operators watch it by.
func (r Roles) routes(api http.Handler) http.Handler {
	if r.has(gatewayRole) {
		return api
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch request.URL.Path {
		case "/healthz", "/readyz", "/metrics", "/v1/status":
			api.ServeHTTP(w, request)
		default:
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusMisdirectedRequest)
			_ = json.NewEncoder(w).Encode(&client.APIError{Message: "this node does not have the gateway role"}) // a caller that has left needs no answer
		}
	})
}
