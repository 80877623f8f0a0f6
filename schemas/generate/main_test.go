package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"example.com/sluice/schemas"
)

// It also fails if a schema can't follow one of its published versions.
func TestGeneratedFilesAreCurrent(t *testing.T) {
	outputs, err := generate("..")
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range outputs {
		if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("%s is out of date; run go generate ./schemas", path)
		}
	}
}

func TestNoSchemaHasAMap(t *testing.T) {
	for _, version := range schemas.Published() {
		if strings.Contains(version.Text, `"type": "map"`) {
			t.Errorf("%s has a map, whose encoding varies", version.Name)
		}
	}
}

func TestIncompatibleChangesAreRefused(t *testing.T) {
	const earlier = `{"type": "record", "name": "R", "fields": [{"name": "n", "type": "int"},
		{"name": "inner", "type": ["null", {"type": "record", "name": "I", "fields": [{"name": "note", "type": "string", "default": ""},
		{"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}}]}], "default": null}]}`
	for _, c := range []struct{ change, from, to, want string }{
		{"a new field with a default", `{"name": "n",`, `{"name": "m", "type": "int", "default": 0}, {"name": "n",`, ""},
		{"a new doc", `"name": "n",`, `"name": "n", "doc": "A number.",`, ""},
		{"a new field without one", `{"name": "n",`, `{"name": "m", "type": "int"}, {"name": "n",`, "stored records"},
		{"another type", `"int"`, `"string"`, "stored records"},
		{"a wider type", `"int"`, `"long"`, "consumers"},
		{"a required field dropped", `{"name": "n", "type": "int"},`, ``, "consumers"},
		{"an optional field renamed", `"note"`, `"remark"`, ".inner.note"},
		{"another default", `"default": ""`, `"default": "none"`, "the default of .inner.note"},
		{"another unit", `millis`, `micros`, ".inner.at"},
	} {
		err := compatible(earlier, strings.Replace(earlier, c.from, c.to, 1))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.change, err, c.want)
		}
	}
}
