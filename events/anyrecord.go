package events

import (
	"bytes"
	"math"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/hamba/avro/v2"
)

// A Transcoder turns Avro records of any one schema into JSON. It is safe for concurrent use.
type Transcoder struct {
	schema *avro.RecordSchema
	shape  *shape
}

// NewTranscoder takes the schema that the records were written in.
func NewTranscoder(writerSchema string) (*Transcoder, error) {
	schema, err := ParseSchema(writerSchema)
	if err != nil {
		return nil, err
	}
	shape, err := shapeOf(schema)
	return &Transcoder{schema, shape}, err
}

// JSON returns a body as people would write it: a union as its value, bytes as text and a timestamp in RFC 3339. Errors are *Rejection.
func (t *Transcoder) JSON(body []byte) ([]byte, error) {
	if size := headerBytes + len(body); size > MaxRecordBytes {
		return nil, tooLarge(size)
	}
	if err := t.shape.check(body); err != nil {
		return nil, Reject(CodeMalformed, "bad Avro: %v", err)
	}
	var text bytes.Buffer
	c := transcoding{in: avro.NewReader(nil, 0, avro.WithReaderConfig(avroAPI())).Reset(body), out: jsontext.NewEncoder(&text, LenientText)}
	if c.value(t.schema); c.in.Error != nil {
		return nil, AsRejection(c.in.Error, CodeMalformed)
	}
	return text.Bytes(), nil
}

// A transcoding keeps its first error in the reader's.
type transcoding struct {
	in  *avro.Reader
	out *jsontext.Encoder
}

func (c transcoding) write(token jsontext.Token) {
	if c.in.Error == nil {
		c.in.Error = c.out.WriteToken(token)
	}
	// Field names take no room in Avro, so a small record can stand for a great deal.
	if c.out.OutputOffset() > MaxJSONBytes {
		c.in.Error = Reject(CodeTooLarge, "the record is over %d bytes as JSON", MaxJSONBytes)
	}
}

func (c transcoding) value(schema avro.Schema) {
	if c.in.Error != nil {
		return
	}
	switch s := schema.(type) {
	case *avro.RefSchema:
		c.value(s.Schema())
	case *avro.UnionSchema:
		c.value(s.Types()[c.in.ReadLong()]) // the shape has checked every index
	case *avro.EnumSchema:
		c.write(jsontext.String(s.Symbols()[c.in.ReadInt()]))
	case *avro.FixedSchema:
		data := make([]byte, s.Size())
		c.in.Read(data)
		c.write(jsontext.String(string(data)))
	case *avro.RecordSchema:
		c.write(jsontext.BeginObject)
		for _, field := range s.Fields() {
			c.write(jsontext.String(field.Name()))
			c.value(field.Type())
		}
		c.write(jsontext.EndObject)
	case *avro.ArraySchema:
		c.write(jsontext.BeginArray)
		c.blocks(func() { c.value(s.Items()) })
		c.write(jsontext.EndArray)
	case *avro.MapSchema:
		c.write(jsontext.BeginObject)
		c.blocks(func() { c.write(jsontext.String(c.in.ReadString())); c.value(s.Values()) })
		c.write(jsontext.EndObject)
	default:
		c.write(c.primitive(schema))
	}
}

func (c transcoding) blocks(item func()) {
	for c.in.Error == nil {
		count, _ := c.in.ReadBlockHeader()
		if count == 0 {
			return
		}
		for range count {
			item()
		}
	}
}

func (c transcoding) primitive(schema avro.Schema) jsontext.Token {
	switch schema.Type() {
	case avro.Boolean:
		return jsontext.Bool(c.in.ReadBool())
	case avro.Int, avro.Long:
		n := c.in.ReadLong()
		switch logicalType(schema) {
		case avro.TimestampMillis:
			return jsontext.String(time.UnixMilli(n).UTC().Format(time.RFC3339Nano))
		case avro.TimestampMicros:
			return jsontext.String(time.UnixMicro(n).UTC().Format(time.RFC3339Nano))
		}
		return jsontext.Int(n)
	case avro.Float:
		return finite(float64(c.in.ReadFloat()))
	case avro.Double:
		return finite(c.in.ReadDouble())
	case avro.String, avro.Bytes:
		return jsontext.String(c.in.ReadString())
	}
	return jsontext.Null
}

func finite(x float64) jsontext.Token {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return jsontext.Null
	}
	return jsontext.Float(x)
}
