package gateway

import (
	"net/http"

	"example.com/sluice/events"
	"example.com/sluice/processors/admit"
)

// traced adds a request's trace context to a stamp.
func traced(r *http.Request, stamp events.Stamp) events.Stamp {
	admit.Trace(&stamp, r.Header["Traceparent"], r.Header["Tracestate"])
	return stamp
}
