package main

import (
	"bytes"
	"fmt"
	"log"

	"github.com/ettle/strcase"
	"github.com/hamba/avro/v2"
)

// methods writes each record type's read and write, which call the Avro library's Reader and Writer field by field,
// since its reflection is slow.
type methods struct {
	code bytes.Buffer
	done map[string]bool
}

func (m *methods) add(record *avro.RecordSchema) {
	name := strcase.ToGoPascal(record.Name())
	if m.done[name] {
		return
	}
	m.done[name] = true
	var read, write string
	for _, field := range record.Fields() {
		r, w := m.statements(field.Type(), "v."+strcase.ToGoPascal(field.Name()))
		read, write = read+r+"\n", write+w+"\n"
	}
	fmt.Fprintf(&m.code, "\nfunc (v *%[1]s) read(r *reader) {\n%s}\n\nfunc (v *%[1]s) write(w *writer) {\n%[3]s}\n", name, read, write)
}

// statements returns those that read and write one value.
func (m *methods) statements(schema avro.Schema, value string) (read, write string) {
	switch t := schema.(type) {
	case *avro.RefSchema:
		return m.statements(t.Schema(), value)
	case *avro.RecordSchema:
		m.add(t)
		return value + ".read(r)", value + ".write(w)"
	case *avro.EnumSchema:
		return fmt.Sprintf("%s = r.symbol(%#v)", value, t.Symbols()), fmt.Sprintf("w.symbol(%s, %#v)", value, t.Symbols())
	case *avro.ArraySchema:
		read, write = m.statements(t.Items(), "(*item)")
		return fmt.Sprintf("for item := range items(r, &%s) {\n%s\n}", value, read), fmt.Sprintf("for item := range counted(w, %s) {\n%s\n}", value, write)
	case *avro.UnionSchema:
		if null, _ := t.Indices(); t.Nullable() && null == 0 {
			read, write = m.statements(t.Types()[1], "(*"+value+")")
			return fmt.Sprintf("if optional(r, &%s) {\n%s\n}", value, read), fmt.Sprintf("if w.present(%s != nil) {\n%s\n}", value, write)
		}
	case *avro.PrimitiveSchema:
		kind := string(t.Type())
		if t.Logical() != nil {
			kind = string(t.Logical().Type())
		}
		if method, ok := primitives[kind]; ok {
			return fmt.Sprintf("%s = r.%s()", value, method.read), fmt.Sprintf("w.%s(%s)", method.write, value)
		}
	}
	log.Fatalf("%s: events have no type such as %s", value, schema)
	return "", ""
}

var primitives = map[string]struct{ read, write string }{
	"string": {"text", "text"}, "bytes": {"bytes", "WriteBytes"}, "boolean": {"ReadBool", "WriteBool"},
	"int": {"int", "int"}, "long": {"ReadLong", "WriteLong"}, "timestamp-millis": {"time", "time"},
}
