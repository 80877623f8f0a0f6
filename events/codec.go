package events

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/hamba/avro/v2"

	"example.com/sluice/schemas"
)

// MaxRecordBytes caps every encoded event. It fits Kafka's default batch limit.
const MaxRecordBytes = 960 << 10

// headerBytes is the Confluent framing: a zero byte and a big-endian schema id.
const headerBytes = 5

var avroAPI = sync.OnceValue(avro.Config{MaxByteSliceSize: MaxRecordBytes, MaxSliceAllocSize: maxItems}.Freeze)

// A Codec writes T in the newest published schema, and reads every published version.
// It is safe for concurrent use.
type Codec[T any] struct {
	Name string
	load func() *versions[T]
}

type versions[T any] struct {
	id       int
	schema   *avro.RecordSchema
	decoders map[int]*Decoder[T]
}

// NewCodec returns the codec for a published schema. Schemas are parsed on first use.
func NewCodec[T any](name string) *Codec[T] {
	return &Codec[T]{Name: name, load: sync.OnceValue(func() *versions[T] {
		latest := schemas.Latest(name)
		v := &versions[T]{id: latest.ID, schema: must(ParseSchema(latest.Text)), decoders: map[int]*Decoder[T]{}}
		for _, published := range schemas.Versions(name) {
			v.decoders[published.ID] = must(newDecoder[T](v.schema, published.Text))
		}
		return v
	})}
}

// must is for the published schemas, which are compiled in and tested.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Encode returns v in Confluent's wire format. Errors are *Rejection.
func (c *Codec[T]) Encode(v *T) ([]byte, error) {
	current := c.load()
	w := writers.Get().(*writer)
	defer writers.Put(w)
	w.Reset(nil)
	w.Error = nil
	any(v).(record).write(w)
	size := headerBytes + w.Buffered()
	switch {
	case w.Error != nil:
		return nil, Reject(CodeInvalid, "encode %s: %v", c.Name, w.Error)
	case size > MaxRecordBytes:
		return nil, tooLarge(size)
	}
	header := binary.BigEndian.AppendUint32(make([]byte, 1, size), uint32(current.id))
	return append(header, w.Buffer()...), nil
}

func tooLarge(size int) *Rejection {
	return Reject(CodeTooLarge, "the record is %d bytes; the limit is %d", size, MaxRecordBytes)
}

// Decode reads a record written in any published version. Errors are *Rejection.
func (c *Codec[T]) Decode(record []byte) (*T, error) {
	id, body, err := Unframe(record)
	if err != nil {
		return nil, err
	}
	decoder := c.Published(id)
	if decoder == nil {
		return nil, Reject(CodeUnknownSchema, "schema id %d is not a version of %s that this Sluice knows", id, c.Name)
	}
	return decoder.Decode(body)
}

// Published returns the decoder for one of the event's published versions, or nil.
func (c *Codec[T]) Published(id int) *Decoder[T] { return c.load().decoders[id] }

// Resolve returns a decoder for records written in a producer's own schema.
func (c *Codec[T]) Resolve(writerSchema string) (*Decoder[T], error) {
	return newDecoder[T](c.load().schema, writerSchema)
}

// Unframe splits a record in Confluent's wire format.
func Unframe(record []byte) (schemaID int, body []byte, err error) {
	if len(record) < headerBytes || record[0] != 0 {
		return 0, nil, Reject(CodeMalformed, "the record is not Avro in Confluent's framing (a zero byte, then a schema id)")
	}
	return int(binary.BigEndian.Uint32(record[1:])), record[headerBytes:], nil
}

// SchemaHeader is the Kafka header in which newer Confluent clients can name the schema, in place of the framing.
const SchemaHeader = "__value_schema_id"

// SchemaGUID returns the registry's GUID for a schema. It ends in the id, so Frame needs no look-up.
func SchemaGUID(id int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012x", id) }

// Frame returns a body in Confluent's wire format, given a SchemaHeader that holds an id or a GUID.
func Frame(header, body []byte) []byte {
	return slices.Concat([]byte{0}, header[max(len(header)-4, 0):], body)
}
