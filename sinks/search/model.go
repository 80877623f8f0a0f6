package search

import (
	"context"
	"fmt"
	"sync"
	"time"

	"example.com/sluice/internal/minilm"
)

// retryModel is how long a failure to get the model stands before it is tried again.
const retryModel = 5 * time.Minute

// A model is fetched and loaded on first use, in the background.
type model struct {
	folder string

	mu      sync.Mutex
	attempt *attempt
}

type attempt struct {
	done  chan struct{}
	ended time.Time
	model *minilm.Model
	err   error
}

// await returns the model, or the reason that it is missing. If ctx ends first, the loading goes on.
func (m *model) await(ctx context.Context) (*minilm.Model, error) {
	a := m.current()
	select {
	case <-a.done:
		return a.model, a.err
	case <-ctx.Done():
		return nil, fmt.Errorf("the model is still being fetched or loaded: %w", ctx.Err())
	}
}

func (m *model) current() *attempt {
	m.mu.Lock()
	defer m.mu.Unlock()
	if a := m.attempt; a != nil && (a.ended.IsZero() || a.err == nil || time.Since(a.ended) < retryModel) {
		return a
	}
	a := &attempt{done: make(chan struct{})}
	m.attempt = a
	go func() {
		loaded, err := load(m.folder)
		m.mu.Lock()
		defer m.mu.Unlock()
		if a.model, a.ended = loaded, time.Now(); err != nil {
			a.err = fmt.Errorf("the model is missing (%w); serve --model names a folder that has it", err)
		}
		close(a.done)
	}()
	return a
}

func load(folder string) (_ *minilm.Model, err error) {
	if folder == "" {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Minute)
		defer cancel()
		if folder, err = minilm.Fetch(ctx, func(string) {}); err != nil {
			return nil, err
		}
	}
	return minilm.Load(folder)
}
