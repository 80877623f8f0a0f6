package stream

import (
	"context"
	"slices"
	"sync"

	"github.com/sourcegraph/conc"
	"github.com/twmb/franz-go/pkg/kgo"
)

// share spreads a topic's partitions over the nodes, and runs work for each that this node holds
// until it is taken away. It calls joined with the partitions that each rebalance adds, and returns
// when ctx ends. The group only assigns: work does its own reading, and must be safe beside a stale owner.
func (l *Log) share(ctx context.Context, job, topic string, joined func([]int32), work func(context.Context, *member, int32)) error {
	if !l.awaitWork(ctx, among(topic)) {
		return nil
	}
	return l.shareNow(ctx, job, topic, joined, work)
}

// awaitWork holds a job back, with all its connections and buffers, while its topics have never had a record.
// It returns false if ctx ends first.
func (l *Log) awaitWork(ctx context.Context, match func(topic string) bool) bool {
	return !l.alone() || l.config.AwaitRecords(ctx, match)
}

func (l *Log) hasWork(match func(topic string) bool) bool {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	return l.awaitWork(ended, match)
}

func among(topics ...string) func(string) bool {
	return func(topic string) bool { return slices.Contains(topics, topic) }
}

func (l *Log) shareNow(ctx context.Context, job, topic string, joined func([]int32), work func(context.Context, *member, int32)) error {
	type worker struct {
		conc.WaitGroup
		cancel context.CancelFunc
	}
	var mu sync.Mutex
	workers := map[int32]*worker{}
	m := l.newMember(job)
	topic = l.config.Prefix.Add(topic)

	assigned := func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
		mu.Lock()
		defer mu.Unlock()
		joined(partitions[topic])
		for _, partition := range partitions[topic] {
			owning, cancel := context.WithCancel(ctx)
			workers[partition] = &worker{cancel: cancel}
			workers[partition].Go(func() { work(owning, m, partition) })
		}
	}
	stop := func(partitions []int32) {
		mu.Lock()
		defer mu.Unlock()
		for _, partition := range partitions {
			if w := workers[partition]; w != nil {
				w.cancel()
				defer w.Wait()
				delete(workers, partition)
			}
		}
	}
	handOver := func(ctx context.Context, client *kgo.Client, partitions map[string][]int32) {
		stop(partitions[topic])
		m.handOver(ctx, client, partitions)
	}

	mu.Lock() // until the member has its client
	err := m.join(kgo.ConsumeTopics(topic), kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()),
		kgo.OnPartitionsAssigned(assigned), kgo.OnPartitionsRevoked(handOver), kgo.OnPartitionsLost(handOver))
	if err == nil {
		m.client.PauseFetchTopics(topic)
	}
	mu.Unlock()
	if err != nil {
		return err
	}
	m.keepCommitting(ctx)
	mu.Lock()
	for _, w := range workers {
		w.Wait()
	}
	mu.Unlock()
	m.leave()
	return nil
}

// alone reports whether the broker is in this process, so that no other node uses it.
func (l *Log) alone() bool { return l.config.AwaitRecords != nil }
