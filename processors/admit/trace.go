package admit

import (
	"strings"

	"go.opentelemetry.io/otel/trace"

	"example.com/sluice/events"
	"example.com/sluice/processors/guardrails/secrets"
)

// maxTracestateBytes is what the W3C asks everyone to pass on.
const maxTracestateBytes = 512

// Trace stamps a sender's trace context, given every value of its two headers. As the W3C
// says, one that is not valid is ignored, and the event is still taken.
func Trace(stamp *events.Stamp, parents, states []string) {
	if len(parents) != 1 {
		return
	}
	if stamp.Traceparent = traceparent(strings.Trim(parents[0], " \t")); stamp.Traceparent == "" {
		return
	}
	// It is free text, and goes to the log and to webhooks, where masking would make it invalid.
	if text := strings.Join(states, ","); text != "" && len(text) <= maxTracestateBytes && len(secrets.Find(text)) == 0 {
		state, _ := trace.ParseTraceState(text) // empty if it is not valid
		stamp.Tracestate = state.String()
	}
}

// traceparent returns the header in version 00, or "". A later version starts with the same fields.
func traceparent(text string) string {
	fields := strings.SplitN(text, "-", 5)
	if len(fields) < 4 || fields[0] == "ff" || fields[0] == "00" && len(fields) > 4 {
		return ""
	}
	for i, digits := range []int{2, 32, 16, 2} {
		if len(fields[i]) != digits || strings.Trim(fields[i], "0123456789abcdef") != "" || digits > 2 && strings.Trim(fields[i], "0") == "" {
			return ""
		}
	}
	return "00-" + strings.Join(fields[1:4], "-")
}
