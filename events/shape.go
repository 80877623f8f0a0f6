package events

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/hamba/avro/v2"
)

// The Avro library takes cut-off records and trailing bytes for good ones, and believes any
// count in a field that it skips. So a body is first walked against the shape of its writer's
// schema, which costs time in proportion to its bytes and allocates nothing.

const (
	maxItems  = 1 << 16 // array items and map entries in one record
	maxValues = 1 << 20 // values of any type in one record, since some take no bytes
	maxShapes = 4096    // types in a schema, with every reference expanded; so no recursion
	maxDepth  = 32
)

var errCutOff = errors.New("the record is cut off")

type kind uint8

const (
	kindFixed kind = iota // null, float and double too
	kindBoolean
	kindInt
	kindLong
	kindBytes
	kindString
	kindEnum
	kindUnion
	kindRecord
	kindBlocks // arrays and maps
)

type shape struct {
	kind  kind
	size  int    // a fixed's bytes, or an enum's symbols
	field string // set inside a record
	parts []*shape
}

var primitives = map[avro.Type]shape{
	avro.Null: {}, avro.Float: {size: 4}, avro.Double: {size: 8}, avro.Boolean: {kind: kindBoolean},
	avro.Int: {kind: kindInt}, avro.Long: {kind: kindLong}, avro.Bytes: {kind: kindBytes}, avro.String: {kind: kindString},
}

func shapeOf(schema avro.Schema) (*shape, error) {
	budget := maxShapes
	var build func(schema avro.Schema, depth int) *shape
	build = func(schema avro.Schema, depth int) *shape {
		if budget--; depth > maxDepth {
			budget = -1
		}
		s := primitives[schema.Type()]
		if budget < 0 {
			return &s
		}
		switch t := schema.(type) {
		case *avro.RefSchema:
			return build(t.Schema(), depth)
		case *avro.FixedSchema:
			s.size = t.Size()
		case *avro.EnumSchema:
			s.kind, s.size = kindEnum, len(t.Symbols())
		case *avro.ArraySchema:
			s.kind, s.parts = kindBlocks, []*shape{build(t.Items(), depth+1)}
		case *avro.MapSchema:
			s.kind, s.parts = kindBlocks, []*shape{{kind: kindString}, build(t.Values(), depth+1)}
		case *avro.UnionSchema:
			s.kind = kindUnion
			for _, branch := range t.Types() {
				s.parts = append(s.parts, build(branch, depth+1))
			}
		case *avro.RecordSchema:
			s.kind = kindRecord
			for _, field := range t.Fields() {
				part := build(field.Type(), depth+1)
				part.field = field.Name()
				s.parts = append(s.parts, part)
			}
		}
		return &s
	}
	root := build(schema, 0)
	if budget < 0 {
		return nil, fmt.Errorf("the schema is recursive, deeper than %d levels or has over %d types", maxDepth, maxShapes)
	}
	return root, nil
}

// check reports whether body is exactly one value of this shape.
func (s *shape) check(body []byte) error {
	w := walker{rest: body}
	if err := w.value(s); err != nil {
		return err
	}
	if len(w.rest) > 0 {
		return fmt.Errorf("%d bytes follow the end of the record", len(w.rest))
	}
	return nil
}

type walker struct {
	rest          []byte
	items, values int64
}

func (w *walker) value(s *shape) error {
	if w.values++; w.values > maxValues {
		return fmt.Errorf("more than %d values", maxValues)
	}
	switch s.kind {
	case kindFixed:
		_, err := w.take(int64(s.size))
		return err
	case kindBoolean:
		_, err := w.take(1)
		return err
	case kindRecord:
		return w.each(s.parts)
	case kindBlocks:
		return w.blocks(s.parts)
	}
	before := len(w.rest)
	n, err := w.long()
	switch {
	case err != nil:
		return err
	case s.kind == kindBytes || s.kind == kindString:
		data, err := w.take(n)
		if s.kind == kindString && !utf8.Valid(data) {
			return errors.New("not valid UTF-8")
		}
		return err
	case s.kind == kindLong:
		return nil
	case before-len(w.rest) > binary.MaxVarintLen32 || n < math.MinInt32 || n > math.MaxInt32:
		return errors.New("an int is out of range")
	case s.kind == kindEnum && (n < 0 || n >= int64(s.size)), s.kind == kindUnion && (n < 0 || n >= int64(len(s.parts))):
		return fmt.Errorf("the schema has no choice number %d", n)
	case s.kind == kindUnion:
		return w.value(s.parts[n])
	}
	return nil
}

func (w *walker) each(parts []*shape) error {
	for _, part := range parts {
		if err := w.value(part); err != nil {
			if part.field != "" {
				return fmt.Errorf("%s: %w", part.field, err)
			}
			return err
		}
	}
	return nil
}

func (w *walker) blocks(item []*shape) error {
	for {
		count, err := w.long()
		if err != nil || count == 0 {
			return err
		}
		size, sized := int64(0), count < 0
		if sized {
			if size, err = w.long(); err != nil {
				return err
			}
			count = -count
		}
		if count < 0 || count > maxItems-w.items {
			return fmt.Errorf("more than %d items", maxItems)
		}
		w.items += count
		before := len(w.rest)
		for range count {
			if err := w.each(item); err != nil {
				return err
			}
		}
		if sized && size != int64(before-len(w.rest)) {
			return errors.New("a block's size is not that of its items")
		}
	}
}

func (w *walker) long() (int64, error) {
	n, size := binary.Varint(w.rest)
	switch {
	case size == 0:
		return 0, errCutOff
	case size < 0:
		return 0, errors.New("a number is too long")
	}
	w.rest = w.rest[size:]
	return n, nil
}

func (w *walker) take(n int64) ([]byte, error) {
	switch {
	case n < 0:
		return nil, fmt.Errorf("a length of %d", n)
	case n > int64(len(w.rest)):
		return nil, fmt.Errorf("%w: %d bytes are due and %d are left", errCutOff, n, len(w.rest))
	}
	data := w.rest[:n]
	w.rest = w.rest[n:]
	return data, nil
}
