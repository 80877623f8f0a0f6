package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/hamba/avro/v2"

	"example.com/sluice/events"
	"example.com/sluice/schemas"
)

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

func TestEveryPublishedVersionStaysReadable(t *testing.T) {
	for _, version := range schemas.Published() {
		reader, err := events.ParseSchema(schemas.Latest(version.Name).Text)
		if err != nil {
			t.Fatal(err)
		}
		writer, err := events.ParseSchema(version.Text)
		if err != nil {
			t.Fatal(err)
		}
		if err := avro.NewSchemaCompatibility().Compatible(reader, writer); err != nil {
			t.Errorf("%s id %d can no longer be read: %v", version.Name, version.ID, err)
		}
		if strings.Contains(version.Text, `"type": "map"`) {
			t.Errorf("%s has a map, whose encoding varies", version.Name)
		}
	}
}
