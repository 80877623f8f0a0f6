package stream

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// maxLinger is the longest that a write waits for those before it, which may be stuck.
const maxLinger = 2 * time.Millisecond

// A producer sends at once if it is idle. Writes that come meanwhile wait until an earlier one ends, and then share
// a request: a broker serves a connection's requests in turn, and each costs it far more than a few records do.
type producer struct {
	*kgo.Client
	config *Config

	mu       sync.Mutex
	underWay int
	waiting  bool
}

func (l *Log) newProducer() (*producer, error) {
	client, err := l.client(
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(maxLinger),
		kgo.RecordDeliveryTimeout(30*time.Second), kgo.MaxBufferedBytes(64<<20),
	)
	return &producer{Client: client, config: &l.config}, err
}

// write returns once the records are durable. After an error, any of them may be in the log.
func (p *producer) write(ctx context.Context, records ...*kgo.Record) error {
	if len(records) == 0 {
		return nil
	}
	if err := p.config.outward(ctx, records); err != nil {
		return err
	}
	done := make(chan error, 1)
	// Cancelling a record would fail other writers' records behind it, so only the wait is given up.
	go func() {
		var promise kgo.FirstErrPromise
		for _, record := range records {
			p.Produce(context.Background(), record, promise.Promise())
		}
		p.count(1)
		done <- promise.Err()
		p.count(-1)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// count notes that a write has begun or ended, and sends those that need wait no longer.
func (p *producer) count(change int) {
	p.mu.Lock()
	p.underWay += change
	due := p.underWay == 1 && change > 0 || p.waiting && change < 0
	p.waiting = change > 0 && !due
	p.mu.Unlock()
	if due {
		ended, end := context.WithCancel(context.Background())
		end()
		_ = p.Flush(ended) // it sends all, but does not wait
	}
}
