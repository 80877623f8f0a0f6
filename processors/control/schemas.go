package control

import (
	"errors"
	"fmt"
	"strconv"

	"example.com/sluice/events"
	"example.com/sluice/schemas"
)

// Schemas are the Avro schemas that producers registered for their in topics.
var Schemas = &Kind{Name: "schema", Prefix: "sch_", Limit: 1000, Spec: func(r *events.Resource) any { return made(&r.Schema) }}

const maxSchemaBytes = 64 << 10

// SourceEvent is the event of a schema that was registered for a source's topic. It can be any record.
const SourceEvent = "Source"

func init() {
	register(Schemas, func(k *Kind) {
		k.check = checkSchema
		k.labels = func(e *Entry) []string { return []string{strconv.Itoa(SchemaID(e))} }
		k.compile = func(e *Entry) (any, error) { return resolve(e.Schema) }
	})
}

// SchemaID returns the registry's id for an entry of kind Schemas.
func SchemaID(entry *Entry) int { return schemas.FirstProducerID + int(entry.Version) }

func checkSchema(_ Policy, change *events.PolicyChange) error {
	text := change.Resource.Schema.Schema
	if len(text) > maxSchemaBytes {
		return events.Reject(events.CodeTooLarge, "the schema is %d bytes; the limit is %d", len(text), maxSchemaBytes)
	}
	if _, err := resolve(change.Resource.Schema); err != nil {
		return fmt.Errorf("records in this schema can't be read as %s: %w", change.Resource.Schema.Event, err)
	}
	return nil
}

func resolve(schema *events.ProducerSchema) (decoder any, err error) {
	switch schema.Event {
	case events.ActionCodec.Name:
		return events.ActionCodec.Resolve(schema.Schema)
	case events.MessageCodec.Name:
		return events.MessageCodec.Resolve(schema.Schema)
	case events.HopCodec.Name:
		return events.HopCodec.Resolve(schema.Schema)
	case events.EnvelopeCodec.Name:
		return events.EnvelopeCodec.Resolve(schema.Schema)
	case SourceEvent:
		return events.NewTranscoder(schema.Schema)
	}
	return nil, errors.New("only Sluice writes that event")
}

// Schema returns the schema that a tenant registered under an id, or nil.
func (p Policy) Schema(tenant string, id int) *Entry {
	if entry := first(p.labelled(Schemas, strconv.Itoa(id))); entry != nil && entry.Tenant == tenant {
		return entry
	}
	return nil
}

// SchemaTranscoder is SchemaDecoder for the records of a source.
func SchemaTranscoder(p Policy, tenant string, id int) (*events.Transcoder, error) {
	if entry := p.Schema(tenant, id); entry != nil && entry.Schema.Event == SourceEvent {
		return compiledAs[*events.Transcoder](entry)
	}
	return nil, events.Reject(events.CodeUnknownSchema, "schema id %d is not registered for this topic", id)
}

// SchemaDecoder returns the decoder of a tenant's records that name a schema id.
func SchemaDecoder[T any](p Policy, codec *events.Codec[T], tenant string, id int) (*events.Decoder[T], error) {
	if decoder := codec.Published(id); decoder != nil {
		return decoder, nil
	}
	if entry := p.Schema(tenant, id); entry != nil {
		compiled, err := entry.compiled()
		if decoder, ok := compiled.(*events.Decoder[T]); ok && err == nil {
			return decoder, nil
		}
	}
	return nil, events.Reject(events.CodeUnknownSchema, "schema id %d is not registered for this topic", id)
}
