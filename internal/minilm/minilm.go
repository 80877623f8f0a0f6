// Package minilm turns text into sentence-transformers/all-MiniLM-L6-v2
// embeddings, in this process. It runs the model itself, in 16-bit integers:
// that needs no native library, is faster than floats, and unlike 8 bits costs
// no accuracy that a search could notice.
package minilm

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
)

// Dimensions is the length of an embedding.
const Dimensions = 384

// A Model embeds texts. It is safe for concurrent use.
type Model struct {
	vocabulary vocabulary
	network    *network
	weights    *os.File
	workspaces sync.Pool
	closed     atomic.Bool
}

// Load reads the model from a folder that Fetch returned, or from any copy of
// its repository. Other weights are refused, since their embeddings could not
// be compared with those already stored.
func Load(dir string) (*Model, error) {
	m, err := load(dir, fastestKernels())
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", repository, err)
	}
	return m, nil
}

func load(dir string, k kernels) (*Model, error) {
	list, err := vocabularyFile.open(dir)
	if err != nil {
		return nil, err
	}
	defer list.Close()
	pieces, err := io.ReadAll(list)
	if err != nil {
		return nil, err
	}
	m := &Model{vocabulary: newVocabulary(string(pieces))}
	m.workspaces.New = func() any { return new(workspace) }
	if m.weights, err = weightsFile.open(dir); err != nil {
		return nil, err
	}
	if m.network, err = readNetwork(m.weights, k); err != nil {
		m.weights.Close()
		return nil, err
	}
	return m, nil
}

// Embed returns a vector of length 1 for each text, from its first 256 tokens
// within its first 64 KiB. A text's vector does not depend on the others in the
// call. All of the work is done on the caller's goroutine.
func (m *Model) Embed(texts []string) ([][]float32, error) {
	if m.closed.Load() {
		return nil, errors.New("embed: the model is closed")
	}
	space := m.workspaces.Get().(*workspace)
	defer m.workspaces.Put(space)

	// Short texts share a pass, so that the weights come from memory once for all of them.
	var passes [][][]int
	room := 0
	for _, text := range texts {
		tokens := m.vocabulary.tokenize(text)
		if len(tokens) > room {
			passes, room = append(passes, nil), maxTokens
		}
		passes[len(passes)-1] = append(passes[len(passes)-1], tokens)
		room -= len(tokens)
	}
	vectors := make([][]float32, 0, len(texts))
	for _, pass := range passes {
		embedded, err := m.network.embed(space, pass)
		if err != nil {
			return nil, fmt.Errorf("embed: %w", err)
		}
		vectors = append(vectors, embedded...)
	}
	return vectors, nil
}

// Close closes the model's file. Calls to Embed that are under way may fail, and later ones do.
func (m *Model) Close() {
	m.closed.Store(true)
	m.weights.Close()
}
