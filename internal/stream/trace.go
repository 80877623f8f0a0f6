package stream

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/processors/admit"
)

// stampTrace takes the last header of each name, as Kafka's clients do: a record that is sent on may have gathered several.
func stampTrace(stamp *events.Stamp, headers []kgo.RecordHeader) {
	var parent, state []string
	for _, header := range headers {
		if strings.EqualFold(header.Key, events.TraceparentHeader) {
			parent = []string{string(header.Value)}
		} else if strings.EqualFold(header.Key, events.TracestateHeader) {
			state = []string{string(header.Value)}
		}
	}
	admit.Trace(stamp, parent, state)
}

func traceHeaders(stamp *events.Stamp) (headers []kgo.RecordHeader) {
	if stamp == nil {
		return nil
	}
	for name, value := range stamp.TraceHeaders {
		headers = append(headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
	}
	return headers
}
