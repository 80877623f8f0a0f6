package events

import (
	"fmt"
	"reflect"

	"github.com/hamba/avro/v2"
)

// ParseSchema parses a record's schema without touching the library's process-wide cache of names.
func ParseSchema(text string) (*avro.RecordSchema, error) {
	schema, err := avro.ParseWithCache(text, "", &avro.SchemaCache{})
	if err != nil {
		return nil, err
	}
	record, ok := schema.(*avro.RecordSchema)
	if !ok {
		return nil, fmt.Errorf("the schema is of type %s, not a record", schema.Type())
	}
	return record, nil
}

// A Decoder reads bodies written in one schema.
type Decoder[T any] struct {
	shape    *shape
	resolved avro.Schema
	newest   bool         // the generated methods can read it
	standIn  reflect.Type // set if the library can't decode into T itself
}

func newDecoder[T any](reader *avro.RecordSchema, writerText string) (*Decoder[T], error) {
	writer, err := ParseSchema(writerText)
	if err != nil {
		return nil, err
	}
	shape, err := shapeOf(writer)
	if err != nil {
		return nil, err
	}
	if writer.Fingerprint() == reader.Fingerprint() {
		return &Decoder[T]{shape: shape, resolved: reader, newest: true}, nil
	}
	if err := sameTimeUnits(reader, writer); err != nil {
		return nil, err
	}
	// A topic already says which event it carries, so producers may call the record what they like.
	reader, err = avro.NewRecordSchema(writer.Name(), writer.Namespace(), reader.Fields())
	if err != nil {
		return nil, err
	}
	resolved, err := avro.NewSchemaCompatibility().Resolve(reader, writer)
	if err != nil {
		return nil, err
	}
	return &Decoder[T]{shape: shape, resolved: resolved, standIn: standInFor[T](writer)}, nil
}

// standInFor returns T with a value in place of each pointer whose field the writer makes
// required, or nil if there is none. The library fills pointers only from unions.
func standInFor[T any](writer *avro.RecordSchema) reflect.Type {
	fields := reflect.VisibleFields(reflect.TypeFor[T]())
	needed := false
	for i, field := range fields {
		for _, written := range writer.Fields() {
			if written.Name() == field.Tag.Get("avro") && written.Type().Type() != avro.Union && field.Type.Kind() == reflect.Pointer {
				fields[i].Type, needed = field.Type.Elem(), true
			}
		}
	}
	if !needed {
		return nil
	}
	return reflect.StructOf(fields)
}

// sameTimeUnits refuses what Avro's resolution would let through: a count of one unit read as another.
func sameTimeUnits(reader, writer *avro.RecordSchema) error {
	for _, want := range reader.Fields() {
		for _, got := range writer.Fields() {
			if unit := logicalType(want.Type()); got.Name() == want.Name() && logicalType(got.Type()) != unit && unit != "" {
				return fmt.Errorf("field %s must have the logical type %s", got.Name(), unit)
			}
		}
	}
	return nil
}

func logicalType(schema avro.Schema) avro.LogicalType {
	if union, ok := schema.(*avro.UnionSchema); ok && union.Nullable() {
		_, value := union.Indices()
		schema = union.Types()[value]
	}
	if typed, ok := schema.(avro.LogicalTypeSchema); ok && typed.Logical() != nil {
		return typed.Logical().Type()
	}
	return ""
}

// Decode reads one whole body. Errors are *Rejection.
func (d *Decoder[T]) Decode(body []byte) (*T, error) {
	if size := headerBytes + len(body); size > MaxRecordBytes {
		return nil, tooLarge(size)
	}
	if v := new(T); d.newest && readWhole(body, any(v).(record)) {
		return v, nil
	}
	v := new(T)
	err := d.shape.check(body)
	if err == nil {
		err = d.unmarshal(body, v)
	}
	if err != nil {
		return nil, Reject(CodeMalformed, "bad Avro: %v", err)
	}
	return v, nil
}

func (d *Decoder[T]) unmarshal(body []byte, v *T) error {
	if d.standIn == nil {
		return avroAPI().Unmarshal(d.resolved, body, v)
	}
	standIn := reflect.New(d.standIn)
	err := avroAPI().Unmarshal(d.resolved, body, standIn.Interface())
	for i := range d.standIn.NumField() {
		from, to := standIn.Elem().Field(i), reflect.ValueOf(v).Elem().Field(i)
		if from.Type() != to.Type() {
			from = from.Addr()
		}
		to.Set(from)
	}
	return err
}
