package events

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxJSONBytes caps a JSON body or line. It leaves room for a command of the
// largest size in which every character is escaped.
const MaxJSONBytes = 2 << 20

// LenientText lets JSON be written for text that is not valid UTF-8, such as a path from a request.
var LenientText = jsontext.AllowInvalidUTF8(true)

var byteOrderMark = []byte("\uFEFF")

// LooksLikeJSON tells a JSON object from Avro, whose framing starts with a zero byte.
func LooksLikeJSON(record []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(record, "\uFEFF \t\r\n"), []byte("{"))
}

// UnmarshalJSON reads one JSON value into v, matching names whatever their case or underscores.
// A name given twice is an error, since the gate and the agent might each believe a different one.
// Errors are *Rejection.
func UnmarshalJSON(text []byte, v any, options ...json.Options) error {
	if len(text) > MaxJSONBytes {
		return Reject(CodeTooLarge, "the JSON is %d bytes; the limit is %d", len(text), MaxJSONBytes)
	}
	err := json.Unmarshal(bytes.TrimPrefix(text, byteOrderMark), v, append(options, json.MatchCaseInsensitiveNames(true))...)
	if err == nil {
		return nil
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return Reject(CodeMalformed, "bad JSON: %s", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	field := strings.ReplaceAll(strings.TrimPrefix(string(semantic.JSONPointer), "/"), "/", ".")
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return Reject(CodeInvalid, "unknown field %q", field)
	case field == "":
		return Reject(CodeMalformed, "expected a JSON object")
	case semantic.Err != nil:
		return Reject(CodeInvalid, "%s: %v", field, semantic.Err)
	}
	return Reject(CodeInvalid, "%s can't be a JSON %s", field, kindNames[semantic.JSONKind])
}

var kindNames = map[jsontext.Kind]string{
	'n': "null", 't': "boolean", 'f': "boolean", '"': "string", '0': "number", '{': "object", '[': "array",
}

// ParseAction reads an action from JSON. Unknown fields are ignored. Errors are *Rejection.
func ParseAction(text []byte) (*Action, error) {
	var in struct {
		Action
		Context    jsontext.Value `json:"context"`
		OccurredAt *timestamp     `json:"occurredAt"`
		Time       *timestamp     `json:"time"`
	}
	if err := UnmarshalJSON(text, &in); err != nil {
		return nil, err
	}
	action := &in.Action
	action.OccurredAt = (*time.Time)(cmp.Or(in.OccurredAt, in.Time))
	switch in.Context.Kind() {
	case 0, 'n':
		return action, nil
	case '"':
		return action, UnmarshalJSON(in.Context, &action.Context)
	case '{':
		err := in.Context.Compact()
		action.Context = new(string(in.Context))
		return action, err
	}
	return nil, Reject(CodeInvalid, "context must be a string or an object")
}

// ParseMessage reads a message from JSON, keeping the payload's bytes as they were signed. Errors are *Rejection.
func ParseMessage(text []byte) (*Message, error) {
	var in struct {
		Message
		Payload jsontext.Value `json:"payload"`
		Ts      jsontext.Value `json:"ts"`
	}
	if err := UnmarshalJSON(text, &in); err != nil {
		return nil, err
	}
	message := &in.Message
	// Each may come as itself, or as a string that holds it.
	for raw, field := range map[*jsontext.Value]*string{&in.Payload: &message.Payload, &in.Ts: &message.Ts} {
		if *field = string(*raw); raw.Kind() == '"' {
			_ = json.Unmarshal(*raw, field) // it has been read once already
		}
	}
	return message, nil
}

// ParseTime reads RFC 3339, with the variations that the RFC lets readers accept.
func ParseTime(text string) (time.Time, error) {
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		parsed, err = time.Parse("2006-01-02T15:04:05Z0700", text) // as strftime's %z writes a zone
	}
	if err != nil {
		return parsed, errors.New("expected an RFC 3339 time with its zone, such as 2027-01-02T15:04:05Z")
	}
	return parsed, nil
}

type timestamp time.Time

func (t *timestamp) UnmarshalText(text []byte) error {
	parsed, err := ParseTime(string(text))
	*t = timestamp(parsed)
	return err
}

// A Line is one line of a JSON Lines file.
type Line struct {
	Number int
	// Text is valid until the next line is read. A line over MaxJSONBytes is cut just past that size.
	Text []byte
	// Idle is set if the next line has yet to arrive: the time to flush output.
	Idle bool
}

// Text returns r as UTF-8, honouring a byte order mark.
func Text(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// Lines yields the lines of a Text that are not blank.
func Lines(r io.Reader) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		reader := bufio.NewReaderSize(&unixLines{Reader: Text(r)}, 64<<10)
		var text []byte
		for number := 1; ; {
			part, more, err := reader.ReadLine()
			if err != nil && !errors.Is(err, io.EOF) {
				yield(Line{Number: number}, err)
				return
			}
			text = append(text, part[:min(len(part), MaxJSONBytes+1-len(text))]...)
			if more {
				continue
			}
			if len(bytes.TrimSpace(text)) > 0 && !yield(Line{number, text, reader.Buffered() == 0}, nil) || err != nil {
				return
			}
			text = text[:0]
			number++
		}
	}
}
