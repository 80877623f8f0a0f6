// Package schemas holds the Avro schemas of Sluice's events.
//
// The source of truth is one .avsc file for each named type. Running
// "go generate ./schemas" writes the Go types from them, and publishes a
// self-contained copy of each changed event under a new id in published/.
// Published files never change: stored records name them by id.
package schemas

import (
	"embed"
	"io/fs"
	"strconv"
	"strings"
	"sync"
)

//go:generate go run ./generate

//go:embed published/*.avsc
var files embed.FS

// OpenAPI describes the HTTP API.
//
//go:embed openapi.yaml
var OpenAPI []byte

// FirstProducerID is where the ids of producers' own schemas start. Lower ids are Sluice's.
const FirstProducerID = 100_000

// A Version is one published version of an event's schema.
type Version struct {
	ID   int
	Name string
	Text string
}

// Published returns every version of every event, oldest first.
var Published = sync.OnceValue(func() []Version {
	versions, err := Read(files)
	if err != nil {
		panic(err) // the files are compiled in
	}
	return versions
})

// Read returns the versions in a file system's published folder, oldest first.
func Read(fsys fs.FS) ([]Version, error) {
	entries, err := fs.ReadDir(fsys, "published")
	if err != nil {
		return nil, err
	}
	var versions []Version
	for _, entry := range entries {
		number, name, _ := strings.Cut(strings.TrimSuffix(entry.Name(), ".avsc"), "-")
		id, err := strconv.Atoi(number)
		if err != nil {
			return nil, err
		}
		text, err := fs.ReadFile(fsys, "published/"+entry.Name())
		if err != nil {
			return nil, err
		}
		versions = append(versions, Version{ID: id, Name: name, Text: string(text)})
	}
	return versions, nil
}

// Versions returns the versions of one event, oldest first.
func Versions(name string) []Version {
	var versions []Version
	for _, v := range Published() {
		if v.Name == name {
			versions = append(versions, v)
		}
	}
	return versions
}

// Latest returns the version that Sluice writes for an event.
func Latest(name string) Version {
	versions := Versions(name)
	return versions[len(versions)-1]
}
