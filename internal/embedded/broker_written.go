package embedded

import (
	"context"
	"sync"
)

// written is the set of topics that have ever had a record.
type written struct {
	mu     sync.Mutex
	topics map[string]bool
	grown  chan struct{} // closed and replaced when one is added
}

func newWritten(s *store) *written {
	w := &written{topics: map[string]bool{}, grown: make(chan struct{})}
	for _, p := range s.partitions() {
		if info := s.cluster.PartitionInfo(p.topic.Name, p.number); info != nil && info.HighWatermark > 0 {
			w.topics[p.topic.Name] = true
		}
	}
	return w
}

func (b *Broker) noteWritten(claims []claim) {
	for _, c := range claims {
		p, found := b.store.find(c.place)
		if !found && b.store.loadTopics() == nil { // its creator has not been answered yet
			p, found = b.store.find(c.place)
		}
		if found {
			b.used.add(p.topic.Name)
		}
	}
}

func (w *written) add(topic string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.topics[topic] {
		w.topics[topic] = true
		close(w.grown)
		w.grown = make(chan struct{})
	}
}

func (w *written) any(match func(topic string) bool) (found bool, grown chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for topic := range w.topics {
		if match(topic) {
			return true, nil
		}
	}
	return false, w.grown
}

// AwaitRecords returns true once a topic that match picks has ever had a record, or false when ctx ends.
// It looks before it waits, so with a context that has ended it only asks.
func (b *Broker) AwaitRecords(ctx context.Context, match func(topic string) bool) bool {
	for {
		found, grown := b.used.any(match)
		if found {
			return true
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return false
		}
	}
}
