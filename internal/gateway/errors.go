package gateway

import (
	"cmp"
	"errors"
	"net/http"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/stream"
)

var statusOfCode = map[string]int{
	events.CodeTooLarge:      http.StatusRequestEntityTooLarge,
	events.CodeNotFound:      http.StatusNotFound,
	events.CodeUnknownTenant: http.StatusNotFound,
	events.CodeConflict:      http.StatusConflict,
	events.CodeForbidden:     http.StatusForbidden,
	events.CodeLimit:         http.StatusTooManyRequests,
	events.CodeInternal:      http.StatusServiceUnavailable,
}

// refusal turns any error into the API's. One that is not the caller's fault is a 503.
func (g *Gateway) refusal(r *http.Request, err error) *client.APIError {
	if refusal, ok := errors.AsType[*client.APIError](err); ok {
		return refusal
	}
	if rejection, ok := errors.AsType[*events.Rejection](err); ok {
		status := cmp.Or(statusOfCode[rejection.Code], http.StatusBadRequest)
		return &client.APIError{Status: status, Message: g.Admitter.Mask(rejection.Cause), Code: rejection.Code}
	}
	if errors.Is(err, stream.ErrOverloaded) {
		return &client.APIError{Status: http.StatusTooManyRequests, Message: err.Error()}
	}
	if r.Context().Err() == nil {
		g.Logger.Warn("request failed", "route", r.Pattern, "error", err)
	}
	return &client.APIError{Status: http.StatusServiceUnavailable, Message: "no answer could be given", Reason: err.Error()}
}

func (g *Gateway) refuse(w http.ResponseWriter, r *http.Request, err error) {
	refusal := g.refusal(r, err)
	adviseRetry(w, refusal.Status)
	_ = writeJSON(w, "application/json", refusal.Status, refusal)
}

// adviseRetry sets the header that tells a caller how to try again.
func adviseRetry(w http.ResponseWriter, status int) {
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", cmp.Or(w.Header().Get("Retry-After"), "1"))
	}
}
