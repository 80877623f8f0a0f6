package events_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/hamba/avro/v2"

	"example.com/sluice/events"
)

func sampleVerdict(random *rand.Rand) *events.ActionVerdict {
	text := func() string { return strings.Repeat("aé☃", random.IntN(40)) }
	at := time.UnixMilli(random.Int64N(4e12)).UTC()
	v := &events.ActionVerdict{
		Link: events.Link{Seq: random.Int64(), Prev: []byte(text()), Clock: at},
		Input: events.ActionInput{
			Stamp:   events.Stamp{Tenant: text(), Time: at, Origin: &events.Origin{Topic: text(), After: -1}},
			Command: text(), OccurredAt: &at,
		},
		Decision: &events.Decision{AuditID: text(), Verdict: events.Review},
	}
	for range random.IntN(4) {
		v.Decision.Objections = append(v.Decision.Objections, events.Objection{Verdict: events.Block, Earlier: []string{text()}})
	}
	return v
}

func wantRejection(t *testing.T, err error, code, cause string) {
	t.Helper()
	rejection, ok := errors.AsType[*events.Rejection](err)
	if !ok || rejection.Code != code || !strings.Contains(rejection.Cause, cause) {
		t.Fatalf("got %#v, want code %s and a cause with %q", err, code, cause)
	}
}

func TestOnlyTheWholeRecordDecodes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	codec := events.Actions.Verdicts
	for range 50 {
		want := sampleVerdict(random)
		record, err := codec.Encode(want)
		if err != nil {
			t.Fatal(err)
		}
		got, err := codec.Decode(record)
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatalf("round trip: %v\n%s", err, diff)
		}
		for size := range record {
			_, err := codec.Decode(record[:size])
			wantRejection(t, err, events.CodeMalformed, "")
		}
		_, err = codec.Decode(append(record, 0))
		wantRejection(t, err, events.CodeMalformed, "1 bytes follow")
	}
}

func TestNoZeroValueMeansAllowed(t *testing.T) {
	if (*events.Decision)(nil).Allowed() || new(events.Decision).Allowed() {
		t.Error("an empty decision allows")
	}
	if _, err := events.ResultCodec.Encode(&events.Result{Decision: &events.Decision{}}); err == nil {
		t.Error("a decision without a verdict was encoded")
	}
	record, _ := events.ResultCodec.Encode(&events.Result{Decision: &events.Decision{Verdict: events.Block}})
	if body := record[5:]; bytes.Count(body, []byte{0}) != len(body)-1 { // all but the mark that a decision follows
		t.Errorf("block is not symbol 0: % x", record)
	}
}

func producerSchema(fields ...string) string {
	return fmt.Sprintf(`{"type":"record","name":"Mine","namespace":"acme","fields":[%s]}`, strings.Join(fields, ","))
}

const commandField = `{"name":"command","type":"string"}`

func TestProducerSchemasResolve(t *testing.T) {
	at := time.UnixMilli(1_700_000_000_123).UTC()
	const millis = `{"type":"long","logicalType":"timestamp-millis"}`
	for name, test := range map[string]struct {
		schema string
		value  map[string]any
		want   events.Action
	}{
		"command alone": {producerSchema(commandField), map[string]any{"command": "ls"}, events.Action{Command: "ls"}},
		"required, reordered and extra fields": {
			producerSchema(`{"name":"agent","type":"string"}`, `{"name":"tags","type":{"type":"map","values":{"type":"array","items":"int"}}}`,
				`{"name":"occurred_at","type":`+millis+`}`, commandField),
			map[string]any{"agent": "a", "tags": map[string]any{"x": []any{1, 2}}, "occurred_at": at, "command": "ls"},
			events.Action{Command: "ls", Agent: new("a"), OccurredAt: &at},
		},
		"null second": {
			producerSchema(commandField, `{"name":"agent","type":["string","null"]}`, `{"name":"session","type":["string","null"]}`,
				`{"name":"occurred_at","type":[`+millis+`,"null"]}`),
			map[string]any{"command": "ls", "agent": "a", "session": nil, "occurred_at": at},
			events.Action{Command: "ls", Agent: new("a"), OccurredAt: &at},
		},
	} {
		t.Run(name, func(t *testing.T) {
			body, err := avro.Marshal(avro.MustParse(test.schema), test.value)
			if err != nil {
				t.Fatal(err)
			}
			decoder, err := events.ActionCodec.Resolve(test.schema)
			if err != nil {
				t.Fatal(err)
			}
			got, err := decoder.Decode(body)
			if diff := cmp.Diff(&test.want, got); err != nil || diff != "" {
				t.Fatalf("%v\n%s", err, diff)
			}
		})
	}
}

func TestUnreadableSchemasAreRefused(t *testing.T) {
	for want, schema := range map[string]string{
		"command":          producerSchema(`{"name":"cmd","type":"string"}`),
		"int":              producerSchema(`{"name":"command","type":"int"}`),
		"not a record":     `"string"`,
		"recursive":        producerSchema(commandField, `{"name":"next","type":["null","Mine"]}`),
		"timestamp-millis": producerSchema(commandField, `{"name":"occurred_at","type":{"type":"long","logicalType":"timestamp-micros"}}`),
	} {
		if _, err := events.ActionCodec.Resolve(schema); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", schema, err, want)
		}
	}
}

var skippedFields = producerSchema(commandField, `{"name":"nulls","type":{"type":"array","items":"null"}}`,
	`{"name":"tags","type":{"type":"map","values":["null","double","bytes"]}}`)

func TestAbsurdLengthsAreRefused(t *testing.T) {
	decoder, err := events.ActionCodec.Resolve(skippedFields)
	if err != nil {
		t.Fatal(err)
	}
	longs := func(values ...int64) (body []byte) {
		for _, v := range values {
			body = binary.AppendVarint(body, v)
		}
		return body
	}
	for want, body := range map[string][]byte{
		"command: the record is cut off":  longs(1 << 40),
		"command: a length of -5":         longs(-5),
		"command: not valid UTF-8":        {2, 0xff, 0, 0},
		"command: a number is too long":   bytes.Repeat([]byte{0xff}, 12),
		"nulls: more than":                longs(0, 1<<62),
		"tags: more than":                 longs(0, 0, -1<<63, 0),
		"nulls: a block's size":           longs(0, -1, 9, 0, 0),
		"tags: the schema has no choice ": longs(0, 0, 1, 0, 3, 0),
	} {
		_, err := decoder.Decode(body)
		wantRejection(t, err, events.CodeMalformed, want)
	}
	_, err = decoder.Decode(make([]byte, events.MaxRecordBytes))
	wantRejection(t, err, events.CodeTooLarge, "limit")
	_, err = events.ActionCodec.Decode([]byte{0, 0, 0, 39, 15, 0})
	wantRejection(t, err, events.CodeUnknownSchema, "9999")
}

func TestRecordIDsEncodeTheirPartition(t *testing.T) {
	id := events.RecordID("evt_", 1, 3, 42, 0x1f0c9e47)
	if partition, ok := events.PartitionOfID(id); id != "evt_01000300000000002a1f0c9e47" || partition != 3 || !ok {
		t.Errorf("id %s, partition %d", id, partition)
	}
	if _, ok := events.PartitionOfID("evt_12"); ok {
		t.Error("a short id has a partition")
	}
}

func FuzzDecode(f *testing.F) {
	record, _ := events.Actions.Verdicts.Encode(sampleVerdict(rand.New(rand.NewPCG(3, 4))))
	f.Add(record)
	f.Add([]byte{4, 'l', 's', 0, 2, 2, 'k', 0, 0})
	producers, _ := events.ActionCodec.Resolve(skippedFields)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := producers.Decode(data); err == nil {
			if _, err := producers.Decode(data[:len(data)-1]); err == nil {
				t.Fatal("a cut-off record decoded")
			}
		}
		verdict, err := events.Actions.Verdicts.Decode(data)
		if err != nil {
			return
		}
		again, err := events.Actions.Verdicts.Encode(verdict)
		if err != nil || len(again) > len(data) && len(data) < 100 {
			t.Fatalf("%d bytes decoded, then encoded to %d: %v", len(data), len(again), err)
		}
	})
}
