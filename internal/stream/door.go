package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/sourcegraph/conc"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ErrOverloaded means that an input was not taken. The caller may try again shortly.
var ErrOverloaded = errors.New("too many requests are waiting")

const doorQueue = 2048 // a partition

// A Door takes admitted inputs from callers that wait for the verdict. It is safe for concurrent use.
type Door[I, V any] struct {
	log       *Log
	processor *Processor[I, V]
	replies   *Replies
	queues    []chan knock
}

type knock struct {
	record *kgo.Record
	id     int64
}

// NewDoor returns the door of a stream with so many partitions. It needs Run.
func NewDoor[I, V any](l *Log, p *Processor[I, V], partitions int32, replies *Replies) *Door[I, V] {
	d := &Door[I, V]{log: l, processor: p, replies: replies}
	for range partitions {
		d.queues = append(d.queues, make(chan knock, doorQueue))
	}
	return d
}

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
	ids, records := []int64{first.id}, []*kgo.Record{first.record}
	for range len(queue) {
		next := <-queue
		ids, records = append(ids, next.id), append(records, next.record)
	}
	if err := write(ctx, d.log.urgent, records...); err != nil {
		for _, id := range ids {
			d.replies.deliver(id, err)
		}
	}
}

// Ask records an input and returns its verdict, which is by then durable. After an error
// other than ErrOverloaded, the input may still be decided.
func (d *Door[I, V]) Ask(ctx context.Context, input *I) (*V, error) {
	stamp := d.processor.Stamp(input)
	reply, forget := d.replies.expect(stamp)
	defer forget()
	value, err := d.processor.Inputs.Encode(input)
	if err != nil {
		return nil, err
	}
	partition := d.processor.place(input, int32(len(d.queues)))
	select {
	case d.queues[partition] <- knock{&kgo.Record{Topic: d.processor.WorkTopic(), Partition: partition, Value: value}, stamp.ReplyID}:
	default:
		return nil, ErrOverloaded
	}
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("wait for the verdict: %w", ctx.Err())
	case answer := <-reply:
		switch answer := answer.(type) {
		case error:
			return nil, fmt.Errorf("record the input: %w", answer)
		case []byte:
			return d.processor.Verdicts.Decode(answer)
		}
		return answer.(*V), nil
	}
}
