package events

import (
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on fields, in bytes.
const (
	MaxCommandBytes = 256 << 10
	MaxPayloadBytes = 256 << 10 // of a message
	MaxContextBytes = 64 << 10
	MaxNoteBytes    = 16 << 10 // ground rules, reasons and a task's output
	MaxPathBytes    = 4096
	MaxNameBytes    = 256 // event ids, agents, sessions and tools
)

// Limits on numbers.
const (
	MaxSeconds = 30 * 24 * 60 * 60 // any deadline
	MaxTier    = 99
)

// Limits on an Avro schema's text. The library's time grows with the square of the nesting.
const (
	MaxSchemaBytes = 256 << 10
	maxSchemaDepth = 5 * maxDepth // of JSON, for a type of the greatest depth
)

// CheckSchemaText refuses a schema before it is parsed. Errors are *Rejection.
func CheckSchemaText(text string) error {
	if len(text) > MaxSchemaBytes {
		return Reject(CodeTooLarge, "the schema is %d bytes; the limit is %d", len(text), MaxSchemaBytes)
	}
	for decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), LenientText); decoder.StackDepth() <= maxSchemaDepth; {
		if _, err := decoder.ReadToken(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return Reject(CodeMalformed, "the schema is not JSON: %v", err)
		}
	}
	return Reject(CodeTooLarge, "the schema is nested more than %d deep", maxDepth)
}

// Check reports what admission would refuse an action for. Errors are *Rejection.
func (a *Action) Check() error {
	switch mode, timeout := Value(a.Gate2Mode), a.TimeoutSeconds; {
	case a.Command == "" && a.Report == nil:
		return Reject(CodeInvalid, "command is required")
	case a.Command != "" && a.Report != nil:
		return Reject(CodeInvalid, "a report has no command")
	case mode != "" && mode != ModeAPI && mode != ModeSelf && mode != ModeSkip:
		return Reject(CodeInvalid, "gate2Mode must be api, self or skip")
	case timeout != nil && (*timeout < 1 || *timeout > MaxSeconds):
		return Reject(CodeInvalid, "timeoutSeconds must be from 1 to %d", MaxSeconds)
	case Value(a.Tier) < 0 || Value(a.Tier) > MaxTier:
		return Reject(CodeInvalid, "tier must be from 0 to %d", MaxTier)
	}
	for _, field := range []struct {
		name  string
		value *string
		limit int
	}{
		{"command", &a.Command, MaxCommandBytes}, {"context", a.Context, MaxContextBytes}, {"cwd", a.Cwd, MaxPathBytes},
		{"event_id", a.EventID, MaxNameBytes}, {"agent", a.Agent, MaxNameBytes},
		{"session", a.Session, MaxNameBytes}, {"tool", a.Tool, MaxNameBytes}, {"call", a.Call, MaxNameBytes},
		{"delegation", a.Delegation, MaxNameBytes}, {"pipeline", a.Pipeline, MaxNameBytes}, {"workspace", a.Workspace, MaxNameBytes}, {"groundRules", a.GroundRules, MaxNoteBytes},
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

// Clip returns at most so many bytes of text, without cutting a character.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "")
}

// Value returns an optional field's value, or the zero value if it is null.
func Value[T any](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
}

// Optional returns an optional field for a text, which is null if the text is empty.
func Optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
