package main

import (
	"fmt"
	"slices"

	"github.com/hamba/avro/v2"
)

// compatible returns why a schema can't follow an earlier version, or nil. Sluice must read what is stored,
// others' programs must read what Sluice now writes, and no stored value may be lost or change its meaning.
func compatible(earlier, later string) error {
	old, err := avro.ParseWithCache(earlier, "", &avro.SchemaCache{})
	if err != nil {
		return err
	}
	next, err := avro.ParseWithCache(later, "", &avro.SchemaCache{})
	if err != nil {
		return err
	}
	if err := avro.NewSchemaCompatibility().Compatible(next, old); err != nil {
		return fmt.Errorf("stored records could not be read: %w", err)
	}
	if err := avro.NewSchemaCompatibility().Compatible(old, next); err != nil {
		return fmt.Errorf("consumers could not read new records: %w", err)
	}
	kept := fieldsOf(next, "")
	for _, field := range fieldsOf(old, "") {
		if !slices.Contains(kept, field) {
			return fmt.Errorf("%s is gone or has changed; keep it, and add another field", field)
		}
	}
	return nil
}

// fieldsOf describes each field with its type and default. Avro lets one with a default be renamed or dropped, and ignores units.
func fieldsOf(schema avro.Schema, path string) (fields []string) {
	switch s := schema.(type) {
	case *avro.RefSchema:
		return fieldsOf(s.Schema(), path)
	case *avro.ArraySchema:
		return fieldsOf(s.Items(), path+"[]")
	case *avro.UnionSchema:
		for _, branch := range s.Types() {
			fields = append(fields, fieldsOf(branch, path)...)
		}
	case *avro.RecordSchema:
		for _, field := range s.Fields() {
			name := path + "." + field.Name()
			if fields = append(fields, fieldsOf(field.Type(), name)...); field.HasDefault() {
				fields = append(fields, fmt.Sprintf("the default of %s (%v)", name, field.Default()))
			}
		}
	default:
		return []string{fmt.Sprintf("field %s (%s)", path, schema)}
	}
	return fields
}
