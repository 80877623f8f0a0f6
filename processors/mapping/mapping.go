// Package mapping reads an action out of a record that was not written for Sluice.
package mapping

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"mvdan.cc/sh/v3/syntax"

	"example.com/sluice/events"
)

// Wanted reports whether a JSON record meets a source's conditions. One that can't be read does, so that it is rejected and not passed over.
func Wanted(source *events.Source, record []byte) bool {
	if record = bytes.TrimPrefix(record, []byte("\uFEFF")); !jsontext.Value(record).IsValid() {
		return true
	}
	for _, condition := range source.Only {
		path, wanted, _ := strings.Cut(condition, "=")
		value, err := find(record, path)
		if err == nil && !slices.Contains(strings.Split(wanted, "|"), textOf(value)) {
			return false
		}
	}
	return true
}

// Action maps a JSON record. With an error, it returns as much as it could read. Errors are *Rejection.
func Action(source *events.Source, record []byte) (*events.Action, error) {
	// This refuses a name that is given twice, of which the gate and the agent might each believe a different one.
	var whole jsontext.Value
	if err := events.UnmarshalJSON(record, &whole); err != nil {
		return nil, err
	}
	var faults error
	at := func(path string) jsontext.Value {
		value, err := find(whole, path)
		faults = cmp.Or(faults, err)
		return value
	}
	text := func(path string) *string { return events.Optional(textOf(at(path))) }
	f := &source.Fields
	action := &events.Action{
		EventID: text(f.EventID), Agent: cmp.Or(text(f.Agent), events.Optional(source.Agent)), Session: text(f.Session),
		Cwd: text(f.Cwd), Tool: text(f.Tool), Context: text(f.Context), Pipeline: events.Optional(source.Pipeline),
	}
	action.Command = commandOf(at(f.Command))
	occurred, err := timeOf(textOf(at(f.OccurredAt)))
	switch action.OccurredAt = occurred; {
	case faults != nil:
		return action, events.Reject(events.CodeMalformed, "%v", faults)
	case err != nil:
		return action, events.Reject(events.CodeInvalid, "%s: %v", f.OccurredAt, err)
	case action.Command == "":
		return action, events.Reject(events.CodeInvalid, "the record has no command at %s", f.Command)
	}
	return action, nil
}

// find returns the value at a dotted path or a JSON Pointer, or nil. It goes on into a string that holds JSON, as a tool call's arguments often do.
func find(value jsontext.Value, path string) (jsontext.Value, error) {
	if path == "" {
		return nil, nil
	}
	steps := strings.SplitSeq(path, ".")
	if path[0] == '/' {
		steps = jsontext.Pointer(path).Tokens()
	}
	for step := range steps {
		if value.Kind() == '"' {
			if value = jsontext.Value(textOf(value)); value.Kind() == '{' && !value.IsValid() {
				return nil, fmt.Errorf("the text on the way to %s is not valid JSON, or has a name twice", path)
			}
		}
		value = member(value, step)
	}
	return value, nil
}

// member reads no further than it must, so that a record of many small values takes no more memory than one of few.
func member(value jsontext.Value, name string) jsontext.Value {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value))
	opening, err := decoder.ReadToken()
	kind := opening.Kind()
	for index := 0; err == nil && (kind == '{' || kind == '['); index++ {
		key := strconv.Itoa(index)
		if kind == '{' {
			var token jsontext.Token
			token, _ = decoder.ReadToken() // a fault shows at the value
			key = token.String()
		}
		var found jsontext.Value
		if found, err = decoder.ReadValue(); err == nil && key == name {
			return found
		}
	}
	return nil
}

// textOf returns a string's text, nothing for null, and anything else as compact JSON.
func textOf(value jsontext.Value) (text string) {
	switch value.Kind() {
	case 0, 'n':
	case '"':
		_ = json.Unmarshal(value, &text) // it has been read once already
	default:
		compact := value.Clone()
		_ = compact.Compact()
		text = string(compact)
	}
	return text
}

func commandOf(value jsontext.Value) string {
	var words []string
	if value.Kind() != '[' || json.Unmarshal(value, &words) != nil {
		return textOf(value)
	}
	return ShellLine(words)
}

// ShellLine returns a list of arguments as a shell would take it.
func ShellLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i], _ = syntax.Quote(strings.ReplaceAll(word, "\x00", ""), syntax.LangBash) // only a zero byte can't be quoted
	}
	return strings.Join(quoted, " ")
}

// timeOf reads RFC 3339, or a count since 1970 whose size tells whether it is of seconds or of milli-, micro- or nanoseconds.
func timeOf(text string) (*time.Time, error) {
	if text == "" {
		return nil, nil
	}
	count, notNumber := strconv.ParseFloat(text, 64)
	if notNumber != nil {
		at, err := events.ParseTime(text)
		return &at, err
	}
	const year5138 = 1e11
	for _, millis := range []float64{1e3, 1, 1e-3, 1e-6} {
		if count >= 0 && count*millis < year5138*1e3 {
			return new(time.UnixMilli(int64(count * millis)).UTC()), nil
		}
	}
	return nil, errors.New("the number is no time since 1970")
}
