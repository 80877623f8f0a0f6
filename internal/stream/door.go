package stream

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sourcegraph/conc"
	"github.com/sourcegraph/conc/pool"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
)

// ErrOverloaded means that an input was not taken. The caller may try again shortly.
var ErrOverloaded = errors.New("too many requests are waiting")

const doorQueue = 2048 // a partition

// A Door takes a stream's admitted inputs, and queries about its state. It is safe for concurrent use.
type Door[I, V any] struct {
	log       *Log
	processor *Processor[I, V]
	replies   *Replies
	queues    []chan knock
}

type knock struct {
	record  *kgo.Record
	id      int64      // the caller to tell if the write fails
	written chan error // or nil
}

// NewDoor returns the door of a stream with so many partitions. It needs Run.
func NewDoor[I, V any](l *Log, p *Processor[I, V], partitions int32, replies *Replies) *Door[I, V] {
	d := &Door[I, V]{log: l, processor: p, replies: replies}
	for range partitions {
		d.queues = append(d.queues, make(chan knock, doorQueue))
	}
	return d
}

// Partitions returns how many the stream has.
func (d *Door[I, V]) Partitions() int32 { return int32(len(d.queues)) }

func (p *Processor[I, V]) place(input *I, partitions int32) int32 {
	if p.Partition == nil {
		return 0
	}
	return p.Partition(input, partitions)
}

// Run writes inputs until ctx ends. Those that arrive during one write share the next, and so its fsync.
func (d *Door[I, V]) Run(ctx context.Context) error {
	var writers conc.WaitGroup
	for _, queue := range d.queues {
		writers.Go(func() {
			for {
				select {
				case first := <-queue:
					d.flush(ctx, first, queue)
				case <-ctx.Done():
					return
				}
			}
		})
	}
	writers.Wait()
	return nil
}

func (d *Door[I, V]) flush(ctx context.Context, first knock, queue chan knock) {
	knocks, records := []knock{first}, []*kgo.Record{first.record}
	for range len(queue) {
		next := <-queue
		knocks, records = append(knocks, next), append(records, next.record)
	}
	err := d.log.writeAndEcho(ctx, d.log.urgent, place{d.processor.WorkTopic(), first.record.Partition}, records)
	for _, k := range knocks {
		if k.written != nil {
			k.written <- err
		} else if err != nil {
			d.replies.deliver(k.id, err)
		}
	}
}

func (d *Door[I, V]) enqueue(partition int32, key, value []byte, k knock) error {
	if err := d.log.full(); err != nil {
		return err
	}
	k.record = &kgo.Record{Topic: d.processor.WorkTopic(), Partition: partition, Key: key, Value: value}
	select {
	case d.queues[partition] <- k:
		return nil
	default:
		return ErrOverloaded
	}
}

func (d *Door[I, V]) offer(input *I, k knock) error {
	value, err := d.processor.Inputs.Encode(input)
	if err != nil {
		return err
	}
	return d.enqueue(d.processor.place(input, d.Partitions()), nil, value, k)
}

// Tell takes an input that nobody waits on. It may be lost if the node or the broker fails.
func (d *Door[I, V]) Tell(input *I) error { return d.offer(input, knock{}) }

// Put returns once an input is on the work topic, perhaps more than once, or ctx ends.
func (d *Door[I, V]) Put(ctx context.Context, input *I) error {
	return d.log.keepRunning(ctx, "put."+d.processor.Name, func() error {
		written := make(chan error, 1)
		if err := d.offer(input, knock{written: written}); err != nil {
			return err
		}
		select {
		case err := <-written:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// Ask records an input and returns its verdict, which is by then durable. After an error
// other than ErrOverloaded, the input may still be decided.
func (d *Door[I, V]) Ask(ctx context.Context, input *I) (*V, error) {
	at, reply, forget := d.replies.expect()
	defer forget()
	stamp := d.processor.Stamp(input)
	stamp.ReplyNode, stamp.ReplyID = at.node, at.id
	if err := d.offer(input, knock{id: at.id}); err != nil {
		return nil, err
	}
	return await(ctx, reply, d.processor.Verdicts.Decode)
}

func await[T any](ctx context.Context, reply chan any, decode func([]byte) (*T, error)) (*T, error) {
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("wait for the log: %w", ctx.Err())
	case answer := <-reply:
		switch answer := answer.(type) {
		case error:
			return nil, fmt.Errorf("write to the log: %w", answer)
		case []byte:
			return decode(answer)
		}
		return answer.(*T), nil
	}
}

// Query asks a partition's owner. The answer reflects every verdict that any caller has had.
// It asks again now and then until ctx ends, in case the partition has changed hands.
func (d *Door[I, V]) Query(ctx context.Context, partition int32, query events.Query) (*events.QueryAnswer, error) {
	value, err := json.Marshal(query)
	if err != nil {
		return nil, err
	}
	at, reply, forget := d.replies.expect()
	defer forget()
	for {
		if err := d.enqueue(partition, at.key(), value, knock{id: at.id}); err != nil {
			return nil, err
		}
		waiting, cancel := context.WithTimeout(ctx, queryLife)
		answer, err := await(waiting, reply, func(encoded []byte) (answer *events.QueryAnswer, err error) {
			err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&answer)
			return answer, err
		})
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return answer, err
		}
	}
}

// QueryAll returns every partition's answer, in their order.
func (d *Door[I, V]) QueryAll(ctx context.Context, query events.Query) ([]*events.QueryAnswer, error) {
	answers := make([]*events.QueryAnswer, len(d.queues))
	asking := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()
	for partition := range d.Partitions() {
		asking.Go(func(ctx context.Context) (err error) {
			answers[partition], err = d.Query(ctx, partition, query)
			return err
		})
	}
	return answers, asking.Wait()
}
