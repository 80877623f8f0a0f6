package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
)

// A Chain is a stream's verdicts, for code that cares about their place and not their type.
type Chain struct {
	Name, Topic string
	Code        byte
	// Read calls each for the accepted records after a cursor, up to the partition's present end or until each returns ErrEnough.
	Read func(ctx context.Context, l *Log, partition int32, from Cursor, each func(*Entry) error) error
	// Audit is Read from the partition's cut, and also accounts for the records that were not accepted and for the cut's snapshot.
	Audit func(ctx context.Context, l *Log, partition int32, cut Cut, each func(*Entry) error) (Leftovers, error)
}

// An Entry is a Record without its type.
type Entry struct {
	Value       []byte
	Hash        Hash
	Offset, Seq int64
	Link        *events.Link
	Stamp       *events.Stamp
	Verdict     any
}

// ErrEnough ends a Read or a Drain early, and without an error.
var ErrEnough = errors.New("enough has been read")

func chainOf[I, V any](s events.Stream[I, V]) Chain {
	untyped := func(each func(*Entry) error) func(*Record[V]) error {
		return func(r *Record[V]) error {
			link, input, _ := s.Parts(r.Verdict)
			return each(&Entry{r.Value, r.Hash, r.Offset, r.Seq, link, s.Stamp(input), r.Verdict})
		}
	}
	return Chain{
		Name: s.Name, Topic: s.VerdictTopic(), Code: s.Code,
		Read: func(ctx context.Context, l *Log, partition int32, from Cursor, each func(*Entry) error) error {
			return read(ctx, l, s, partition, from, untyped(each))
		},
		Audit: func(ctx context.Context, l *Log, partition int32, cut Cut, each func(*Entry) error) (Leftovers, error) {
			if cut.Seq > 0 {
				if _, err := l.readBase(ctx, &cut); err != nil {
					return Leftovers{}, err
				}
			}
			return audit(ctx, l, s, partition, cut.Cursor, untyped(each))
		},
	}
}

func read[I, V any](ctx context.Context, l *Log, s events.Stream[I, V], partition int32, from Cursor, each func(*Record[V]) error) error {
	reader, err := NewReader(ctx, l, s, partition, from)
	if err != nil {
		return err
	}
	defer reader.Close()
	return reader.Drain(ctx, each)
}

func chainOn(topic string) *Chain {
	if place := slices.IndexFunc(Chains, func(chain Chain) bool { return chain.Topic == topic }); place >= 0 {
		return &Chains[place]
	}
	return nil
}

// AuditID returns the id of one of the chain's records.
func (c *Chain) AuditID(at *events.Link) string {
	return events.RecordID("evt_", c.Code, at.Partition, at.Seq, at.Salt())
}

// Write returns once the messages are durable.
func (l *Log) Write(ctx context.Context, messages ...Message) error {
	records := newRecords(len(messages))
	for i, m := range messages {
		*records[i] = kgo.Record{Topic: m.Topic, Partition: m.Partition, Key: m.Key, Value: m.Value, Headers: traceHeaders(m.Trace)}
	}
	return l.bulk.write(ctx, records...)
}

// Scan calls each for a partition's records from an offset to its present end, and returns the offset after the last.
func (l *Log) Scan(ctx context.Context, topic string, partition int32, from int64, each func(*kgo.Record) error) (next int64, err error) {
	start, end, err := l.bounds(ctx, topic, partition)
	if from = max(from, start); err != nil || from >= end {
		return from, err
	}
	t, err := l.tail(topic, partition, from, end, skipTrimmed)
	if err != nil {
		return from, err
	}
	defer t.close()
	for t.next < end {
		records, err := t.poll(ctx)
		if err != nil {
			return from, err
		}
		for _, record := range records {
			if err := each(record); err != nil {
				return from, fmt.Errorf("%s offset %d: %w", topic, record.Offset, err)
			}
			from = record.Offset + 1
		}
	}
	return from, nil
}

// Lead runs work on one node at a time, give or take a stale one, until ctx ends. It runs it again after an error.
func (l *Log) Lead(ctx context.Context, job string, work func(context.Context) error) error {
	return l.share(ctx, job, events.Control.VerdictTopic(), func([]int32) {}, func(ctx context.Context, _ *member, _ int32) {
		_ = l.keepRunning(ctx, job, func() error { return work(ctx) })
	})
}
