package events_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"example.com/sluice/events"
)

func TestParseAction(t *testing.T) {
	at := time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	for text, want := range map[string]events.Action{
		`{"command":"ls","other":[1],"context":null}`:                {Command: "ls"},
		"\uFEFF" + `{"Command":"ls","EVENT_ID":"1"}`:                 {Command: "ls", EventID: new("1")},
		`{"command":"ls","context":"a:\"b"}`:                         {Command: "ls", Context: new(`a:"b`)},
		`{"command":"ls","context":{ "agent": "a" }}`:                {Command: "ls", Context: new(`{"agent":"a"}`)},
		`{"command":"ls","time":"2027-01-02 03:04:05z"}`:             {Command: "ls", OccurredAt: &at},
		`{"command":"ls","occurred_at":"2027-01-02T04:04:05+01:00"}`: {Command: "ls", OccurredAt: &at},
	} {
		got, err := events.ParseAction([]byte(text))
		if diff := cmp.Diff(&want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", text, err, diff)
		}
	}
}

func TestParseActionNamesTheCause(t *testing.T) {
	for _, test := range []struct{ text, code, cause string }{
		{`{"command":"ls","command":"id"}`, events.CodeMalformed, "duplicate"},
		{`{"command":"ls","Command":"id"}`, events.CodeMalformed, "duplicate"},
		{`{"command":"ls"`, events.CodeMalformed, "unexpected EOF"},
		{`{"command":"ls"} {}`, events.CodeMalformed, "after top-level value"},
		{"{\"command\":\"\xff\"}", events.CodeMalformed, "UTF-8"},
		{`["ls"]`, events.CodeMalformed, "expected a JSON object"},
		{`{"command":["ls"]}`, events.CodeInvalid, "command can't be a JSON array"},
		{`{"command":"ls","context":7}`, events.CodeInvalid, "context must be"},
		{`{"command":"ls","time":"01/02/2027"}`, events.CodeInvalid, "time: expected an RFC 3339"},
		{`{"command":"ls","time":"2027-01-02T03:04:05"}`, events.CodeInvalid, "with its zone"},
		{strings.Repeat(" ", events.MaxJSONBytes+1), events.CodeTooLarge, "limit"},
	} {
		_, err := events.ParseAction([]byte(test.text))
		wantRejection(t, err, test.code, test.cause)
	}
}

func TestLinesAsPeopleSaveThem(t *testing.T) {
	long := strings.Repeat("x", events.MaxJSONBytes+1)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a\r\n\r\né\r\n")
	for text, want := range map[string]map[int]string{
		"a\n\né":                    {1: "a", 3: "é"},
		"\uFEFFa\r\n \t\r\né\r\n\n": {1: "a", 3: "é"},
		utf16:                       {1: "a", 3: "é"},
		long + "cut\nb\n":           {1: long, 2: "b"},
		strings.Repeat("y", 64<<10): {1: strings.Repeat("y", 64<<10)},
	} {
		got := map[int]string{}
		for line, err := range events.Lines(strings.NewReader(text)) {
			if err != nil {
				t.Fatal(err)
			}
			got[line.Number] = string(line.Text)
		}
		if !cmp.Equal(want, got) {
			t.Errorf("%.20q: got %.20v", text, got)
		}
	}
}
