package stream

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/sourcegraph/conc"

	"example.com/sluice/events"
)

// Progress counts the records of a long job. It is safe for concurrent use, and a nil one counts nothing.
type Progress struct{ done, total atomic.Int64 }

// Expect adds to the work that there is.
func (p *Progress) Expect(records int64) {
	if p != nil {
		p.total.Add(records)
	}
}

// Add adds to the work that is done.
func (p *Progress) Add(records int64) {
	if p != nil {
		p.done.Add(records)
	}
}

// Read returns how far the job has come.
func (p *Progress) Read() (done, total int64) { return p.done.Load(), p.total.Load() }

// Extents has, by topic, the offset that each partition will give its next record.
type Extents map[string]map[int32]int64

// Records counts those of all the topics.
func (e Extents) Records() (records int64) {
	for _, ends := range e {
		for _, end := range ends {
			records += end
		}
	}
	return records
}

// Extents returns the ends of the verdicts and the checkpoints. Whatever a record within them refers to is
// within them too: checkpoints are measured before the verdicts that they sign, and the policy last.
func (l *Log) Extents(ctx context.Context) (Extents, error) {
	topics, extents := []string{events.CheckpointsTopic}, Extents{}
	for _, chain := range Chains {
		if chain.Name != events.Control.Name {
			topics = append(topics, chain.Topic)
		}
	}
	for _, topic := range append(topics, events.Control.VerdictTopic()) {
		ends, err := l.Ends(ctx, topic)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", topic, err)
		}
		extents[topic] = ends
	}
	return extents, nil
}

// Walk calls each with batches of the accepted records after a cursor and before an offset, until it
// returns ErrEnough. It reads one batch ahead, so that one busy partition can use two cores.
func Walk[I, V any](ctx context.Context, l *Log, s events.Stream[I, V], partition int32, from Cursor, end int64, progress *Progress, each func([]Record[V]) error) error {
	reader, err := NewReader(ctx, l, s, partition, from)
	if err != nil {
		return err
	}
	defer reader.Close()
	if reader.tail.end < end {
		return reader.damaged(reader.tail.end, "the partition has been cut short")
	}
	batches := make(chan []Record[V])
	var ahead conc.WaitGroup
	var fault error
	reading, stop := context.WithCancel(ctx)
	defer ahead.Wait()
	defer stop()
	ahead.Go(func() {
		defer close(batches)
		for reader.next < end && fault == nil {
			before := reader.next
			var records []Record[V]
			records, fault = reader.Next(reading)
			for len(records) > 0 && records[len(records)-1].Offset >= end {
				records = records[:len(records)-1]
			}
			select {
			case batches <- records:
				progress.Add(min(reader.next, end) - before)
			case <-reading.Done():
				fault = reading.Err()
			}
		}
	})
	for records := range batches {
		if err := each(records); errors.Is(err, ErrEnough) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return fault
}
