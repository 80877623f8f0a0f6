package events

// The W3C's names for trace context, as headers of HTTP and of Kafka records.
const (
	TraceparentHeader = "traceparent"
	TracestateHeader  = "tracestate"
)

// TraceID returns the 32 hex digits that name the sender's trace, or "".
func (s *Stamp) TraceID() string {
	const start, end = len("00-"), len("00-") + 32
	if len(s.Traceparent) < end {
		return ""
	}
	return s.Traceparent[start:end]
}

// TraceHeaders yields the names and values of the headers that pass the sender's trace on.
func (s *Stamp) TraceHeaders(yield func(name, value string) bool) {
	if s.Traceparent != "" && yield(TraceparentHeader, s.Traceparent) && s.Tracestate != "" {
		yield(TracestateHeader, s.Tracestate)
	}
}

// SubjectStamp returns the stamp of what a verdict is about. For a judgement, an approval or a call's end, that came earlier than its input.
func (s Stream[I, V]) SubjectStamp(v *V) *Stamp {
	switch v := any(v).(type) {
	case *ActionVerdict:
		return &v.Action().Stamp
	case *MessageVerdict:
		return &v.Message().Stamp
	case *CallVerdict:
		if v.Ended != nil {
			return &v.Ended.Stamp
		}
	}
	_, input, _ := s.Parts(v)
	return s.Stamp(input)
}
