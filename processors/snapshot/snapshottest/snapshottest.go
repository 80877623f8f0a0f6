// Package snapshottest takes states through snapshots, for tests.
package snapshottest

import (
	"bytes"

	"example.com/sluice/processors/snapshot"
)

// Save returns a state's snapshot. It panics on an error.
func Save(state snapshot.State) []byte {
	var data bytes.Buffer
	w := snapshot.NewWriter(&data)
	if state.Save(w); w.Err != nil {
		panic(w.Err)
	}
	return data.Bytes()
}

// Copy loads a state's snapshot into a new one, and returns that. It panics on an error.
func Copy[S snapshot.State](from, to S) S {
	r := snapshot.NewReader(bytes.NewReader(Save(from)))
	if to.Load(r); r.Err != nil {
		panic(r.Err)
	}
	return to
}
