package mapping

import (
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hamba/avro/v2"
	"pgregory.net/rapid"

	"example.com/sluice/events"
)

func TestCommandsAreFound(t *testing.T) {
	for _, c := range []struct{ path, record, want string }{
		{"cmd", `{"cmd": "ls"}`, "ls"},
		{"cmd", "\uFEFF{\r\n\"cmd\": \"ls\"}\r\n", "ls"},
		{"calls.1.argv", `{"calls": [0, {"argv": ["rm", "-rf", "a b"]}]}`, "rm -rf 'a b'"},
		{"/attributes/tool.input", `{"attributes": {"tool.input": {"path": "/etc"}}}`, `{"path":"/etc"}`},
		{"function.arguments.command", `{"function": {"arguments": "{\"command\": \"id\"}"}}`, "id"},
		{"cmd", `{"c\u006dd": "ls"}`, "ls"},
		{"cmd", `{"cmd": null}`, "! no command at cmd"},
		{"a.b", `{"a": 1}`, "! no command at a.b"},
		{"a.0", `{"a": []}`, "! no command at a.0"},
		{"cmd", `{"cmd": "ls", "cmd": "rm -rf /"}`, "! duplicate"},
		{"args.cmd", `{"args": "{\"cmd\": \"ls\", \"cmd\": \"rm -rf /\"}"}`, "! a name twice"},
		{"cmd", `{"cmd": "ls"`, "! bad JSON"},
	} {
		action, err := Action(&events.Source{Fields: events.Mapping{Command: c.path}}, []byte(c.record))
		if cause, refused := strings.CutPrefix(c.want, "! "); refused && (err == nil || !strings.Contains(err.Error(), cause)) || !refused && (err != nil || action.Command != c.want) {
			t.Errorf("%s in %s: got %+v, %v; want %s", c.path, c.record, action, err, c.want)
		}
	}
}

func TestTimesInEverySpelling(t *testing.T) {
	source, want := &events.Source{Fields: events.Mapping{Command: "c", OccurredAt: "t"}}, time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	for _, spelling := range []string{`"2027-01-02T04:04:05+01:00"`, `1798859045`, `1798859045.0`, `"1798859045000"`, `1798859045000000`, `1798859045000000000`} {
		if action, err := Action(source, []byte(`{"c": "ls", "t": `+spelling+`}`)); err != nil || !action.OccurredAt.Equal(want) {
			t.Errorf("%s gave %v, %v", spelling, action.OccurredAt, err)
		}
	}
	for _, spelling := range []string{`"yesterday"`, `-1`, `1e40`, `"NaN"`} {
		if _, err := Action(source, []byte(`{"c": "ls", "t": `+spelling+`}`)); err == nil {
			t.Errorf("%s passed for a time", spelling)
		}
	}
}

func TestOnlyWhatPlainlyFailsAConditionIsPassedOver(t *testing.T) {
	source := &events.Source{Only: []string{"type=call|exec", "meta.live=true"}}
	for record, want := range map[string]bool{
		`{"type": "exec", "meta": {"live": true}}`: true, `{"type": "note", "meta": {"live": true}}`: false, `{"type": "call"}`: false,
		"\uFEFF" + `{"type": "note"}`: false, `{"type": "note", "type": "call"}`: true, `{"type": "no`: true,
	} {
		if Wanted(source, []byte(record)) != want {
			t.Errorf("%s: wanted should be %t", record, want)
		}
	}
}

const callSchema = `{"type": "record", "name": "Call", "fields": [
	{"name": "id", "type": "long"}, {"name": "kind", "type": {"type": "enum", "name": "Kind", "symbols": ["note", "exec"]}},
	{"name": "score", "type": "double"}, {"name": "tags", "type": {"type": "map", "values": "string"}},
	{"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}},
	{"name": "input", "type": ["null", {"type": "record", "name": "Input", "fields": [{"name": "argv", "type": {"type": "array", "items": "string"}}]}]}]}`

type call struct {
	ID    int64             `avro:"id" json:"id"`
	Kind  string            `avro:"kind" json:"kind"`
	Score float64           `avro:"score" json:"score"`
	Tags  map[string]string `avro:"tags" json:"tags"`
	At    time.Time         `avro:"at" json:"at"`
	Input *input            `avro:"input" json:"input"`
}

type input struct {
	Argv []string `avro:"argv" json:"argv"`
}

var callSource = &events.Source{Only: []string{"kind=exec"}, Fields: events.Mapping{Command: "input.argv", EventID: "id", Agent: "tags.agent", OccurredAt: "at"}}

func TestAvroReadsAsItsJSONDoes(t *testing.T) {
	transcoder, err := events.NewTranscoder(callSchema)
	if err != nil {
		t.Fatal(err)
	}
	schema := avro.MustParse(callSchema)
	rapid.Check(t, func(t *rapid.T) {
		c := call{
			ID: rapid.Int64().Draw(t, "id"), Kind: rapid.SampledFrom([]string{"note", "exec"}).Draw(t, "kind"), Score: rapid.Float64Range(-1, 1).Draw(t, "score"),
			Tags:  rapid.MapOf(rapid.SampledFrom([]string{"agent", "other"}), rapid.String()).Draw(t, "tags"),
			At:    time.UnixMicro(rapid.Int64Range(0, 4e15).Draw(t, "at")).UTC(),
			Input: rapid.Ptr(rapid.Make[input](), true).Draw(t, "input"),
		}
		body, _ := avro.Marshal(schema, c)
		want, _ := json.Marshal(c)
		got, err := transcoder.JSON(body)
		var again call
		if err != nil || json.Unmarshal(got, &again) != nil || again.ID != c.ID {
			t.Fatalf("got %s, %v", got, err)
		}
		for _, text := range []*[]byte{&got, &want} {
			_ = (*jsontext.Value)(text).Canonicalize()
		}
		if string(got) != string(want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func FuzzRecords(f *testing.F) {
	transcoder, _ := events.NewTranscoder(callSchema)
	body, _ := avro.Marshal(avro.MustParse(callSchema), call{Kind: "exec", Tags: map[string]string{"agent": "a"}, Input: &input{[]string{"ls"}}})
	f.Add(body)
	f.Add([]byte(`{"kind": "exec", "at": 5, "tags": "{\"agent\": 1}", "input": {"argv": ["ls", null]}}`))
	f.Fuzz(func(t *testing.T, record []byte) {
		if text, err := transcoder.JSON(record); err == nil {
			if record = text; !jsontext.Value(text).IsValid() {
				t.Fatalf("%q is not JSON", text)
			}
		}
		Wanted(callSource, record)
		if action, err := Action(callSource, record); err == nil && action.Command == "" {
			t.Fatal("an action with no command")
		}
	})
}
