package events

// Limits on an Action's fields, in bytes.
const (
	MaxCommandBytes = 256 << 10
	MaxContextBytes = 64 << 10
	MaxPathBytes    = 4096
	MaxNameBytes    = 256 // event ids, agents, sessions and tools
)

// Check reports what admission would refuse an action for. Errors are *Rejection.
func (a *Action) Check() error {
	if a.Command == "" {
		return Reject(CodeInvalid, "command is required")
	}
	for _, field := range []struct {
		name  string
		value *string
		limit int
	}{
		{"command", &a.Command, MaxCommandBytes}, {"context", a.Context, MaxContextBytes}, {"cwd", a.Cwd, MaxPathBytes},
		{"event_id", a.EventID, MaxNameBytes}, {"agent", a.Agent, MaxNameBytes},
		{"session", a.Session, MaxNameBytes}, {"tool", a.Tool, MaxNameBytes},
	} {
		if size := len(Value(field.value)); size > field.limit {
			return Reject(CodeTooLarge, "%s is %d bytes; the limit is %d", field.name, size, field.limit)
		}
	}
	if at := a.OccurredAt; at != nil && (at.Year() < 1970 || at.Year() > 2200) {
		return Reject(CodeInvalid, "occurred_at is in the year %d; is it in milliseconds?", at.Year())
	}
	return nil
}

// Value returns an optional field's value, or the zero value if it is null.
func Value[T any](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
}
