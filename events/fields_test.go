package events

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/hamba/avro/v2"
)

// appendRandom appends the encoding of a random value.
func appendRandom(body []byte, schema avro.Schema, random *rand.Rand) []byte {
	long := func(n int) { body = binary.AppendVarint(body, int64(n)) }
	switch t := schema.(type) {
	case *avro.RefSchema:
		return appendRandom(body, t.Schema(), random)
	case *avro.RecordSchema:
		for _, field := range t.Fields() {
			body = appendRandom(body, field.Type(), random)
		}
	case *avro.EnumSchema:
		long(random.IntN(len(t.Symbols())))
	case *avro.UnionSchema:
		branch := random.IntN(2)
		long(branch)
		return appendRandom(body, t.Types()[branch], random)
	case *avro.ArraySchema:
		if count := random.IntN(3); count > 0 {
			long(count)
			for range count {
				body = appendRandom(body, t.Items(), random)
			}
		}
		long(0)
	}
	switch schema.Type() {
	case avro.String, avro.Bytes:
		text := strings.Repeat("aé☃", random.IntN(30))
		long(len(text))
		body = append(body, text...)
	case avro.Boolean:
		body = append(body, byte(random.IntN(2)))
	case avro.Int:
		long(int(int32(random.Uint32())))
	case avro.Long:
		long(random.IntN(1<<45) - 1<<44)
	default:
	}
	return body
}

func agreesWithTheLibrary[T any](t *testing.T, codec *Codec[T]) {
	t.Helper()
	random, schema := rand.New(rand.NewPCG(5, 6)), codec.load().schema
	for range 40 {
		body := appendRandom(nil, schema, random)
		got, want := new(T), new(T)
		if err := avroAPI().Unmarshal(schema, body, want); err != nil {
			t.Fatal(err)
		}
		if !readWhole(body, any(got).(record)) || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: read %+v, and the library %+v", codec.Name, got, want)
		}
		if again, err := codec.Encode(got); err != nil || !bytes.Equal(again[headerBytes:], body) {
			t.Fatalf("%s is not written as it was read: %v", codec.Name, err)
		}
	}
}

func streamAgrees[I, V any](t *testing.T, s Stream[I, V]) {
	t.Helper()
	agreesWithTheLibrary(t, s.Inputs)
	agreesWithTheLibrary(t, s.Verdicts)
}

func TestGeneratedMethodsAgreeWithTheLibrary(t *testing.T) {
	streamAgrees(t, Control)
	streamAgrees(t, Actions)
	streamAgrees(t, Messages)
	streamAgrees(t, Deliveries)
	streamAgrees(t, Calls)
	streamAgrees(t, Delegations)
	streamAgrees(t, Blocks)
	agreesWithTheLibrary(t, ActionCodec)
	agreesWithTheLibrary(t, ResultCodec)
}

func FuzzGeneratedMethods(f *testing.F) {
	schema := Actions.Verdicts.load().schema
	f.Add(appendRandom(nil, schema, rand.New(rand.NewPCG(7, 8))))
	f.Fuzz(func(t *testing.T, body []byte) {
		got, want := new(ActionVerdict), new(ActionVerdict)
		if readWhole(body, got) && avroAPI().Unmarshal(schema, body, want) == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("read %+v, and the library %+v", got, want)
		}
	})
}

func TestTextThatIsNotUTF8IsStillReadable(t *testing.T) {
	written, _ := ActionCodec.Encode(&Action{Command: "a\xffb"})
	if got, err := ActionCodec.Decode(written); err != nil || got.Command != "a\uFFFDb" {
		t.Errorf("got %+v, %v", got, err)
	}
}
