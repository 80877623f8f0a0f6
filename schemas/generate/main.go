// Command generate publishes changed event schemas and writes their Go types.
// It runs in the schemas folder.
package main

import (
	"bytes"
	"fmt"
	"go/format"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/gen"

	"example.com/sluice/schemas"
)

// topLevel are the types that are written to a topic on their own.
var topLevel = []string{
	"Action", "Message", "Result", "Rejected",
	"ActionInput", "ActionVerdict", "MessageInput", "MessageVerdict", "PolicyChange", "PolicyVerdict",
	"DeliveryInput", "DeliveryVerdict", "Checkpoint", "CallInput", "CallVerdict",
	"Hop", "DelegationInput", "DelegationVerdict", "Envelope", "BlockInput", "BlockVerdict",
}

func main() {
	outputs, err := generate(".")
	if err != nil {
		log.Fatal(err)
	}
	for path, content := range outputs {
		if err := os.WriteFile(path, content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns, by path, the files that the sources in dir call for.
func generate(dir string) (map[string][]byte, error) {
	sources, err := readSources(dir)
	if err != nil {
		return nil, err
	}
	published, err := schemas.Read(os.DirFS(dir))
	if err != nil {
		return nil, err
	}
	latest := map[string]string{}
	for _, v := range published {
		latest[v.Name] = v.Text
	}

	outputs := map[string][]byte{}
	types := gen.NewGenerator("events", map[string]gen.TagStyle{"json": gen.Camel})
	coders := methods{done: map[string]bool{}}
	nextID := len(published) + 1
	for _, name := range topLevel {
		text := jsontext.Value(inline(name, sources, map[string]bool{}))
		if err := text.Indent(jsontext.WithIndent("  ")); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		text = append(text, '\n')
		schema, err := avro.ParseBytesWithCache(text, "", &avro.SchemaCache{})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		types.Parse(schema)
		for _, v := range published {
			if v.Name != name {
				continue
			}
			if err := compatible(v.Text, string(text)); err != nil {
				return nil, fmt.Errorf("%s can't follow its version with id %d: %w", name, v.ID, err)
			}
		}
		coders.add(schema.(*avro.RecordSchema))
		if latest[name] != string(text) {
			outputs[filepath.Join(dir, "published", fmt.Sprintf("%04d-%s.avsc", nextID, name))] = text
			nextID++
		}
	}
	var code bytes.Buffer
	if err := types.Write(&code); err != nil {
		return nil, err
	}
	outputs[filepath.Join(dir, "../events/types.go")], err = format.Source(append(code.Bytes(), coders.code.Bytes()...))
	return outputs, err
}

func readSources(dir string) (map[string]string, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*", "[A-Z]*.avsc"))
	if err != nil {
		return nil, err
	}
	sources := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		sources[strings.TrimSuffix(filepath.Base(path), ".avsc")] = string(text)
	}
	return sources, nil
}

// inline returns a type's source with each type that it names defined at its first use, as Avro requires.
func inline(name string, sources map[string]string, defined map[string]bool) string {
	defined[name] = true
	source := sources[name]
	var out strings.Builder
	copied := 0
	for decoder := jsontext.NewDecoder(strings.NewReader(source)); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return out.String() + source[copied:] // a syntax error is reported when the whole is parsed
		}
		if used := token.String(); token.Kind() == '"' && sources[used] != "" && !defined[used] {
			end := int(decoder.InputOffset())
			out.WriteString(source[copied : end-len(used)-len(`""`)])
			out.WriteString(inline(used, sources, defined))
			copied = end
		}
	}
}
