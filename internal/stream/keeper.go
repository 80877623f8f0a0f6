package stream

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
)

// A Keeper is a State that holds pending work. Whatever is not deterministic about that work, a
// judgement or a deadline, comes back to it as an input, and the first to arrive wins.
type Keeper[I, V any] interface {
	// Moot reports whether such an input came too late to matter. It gets no record.
	Moot(input *I) bool
	// Overdue returns the inputs for deadlines that have come by the stamp's time, and the earliest deadline.
	Overdue(stamp events.Stamp, limit int) (inputs []*I, earliest time.Time)
	// Open returns the ids of all pending work, and Moved those that a verdict changed.
	Open() []string
	Moved(verdict *V) []string
	// Answer answers a query. If wait is set, it is asked again once the query's id has moved.
	Answer(query *events.Query) (answer *events.QueryAnswer, wait bool)
}

// queryLife is how long a caller waits for an answer before it gives up or asks again.
const queryLife = 10 * time.Second

// A question is a query on its way through the work topic. That puts it after all that was
// answered before it, and gets it to the owner on whichever node.
type question struct {
	query   events.Query
	address address
	asked   time.Time
}

// keeping is an owner's side of a Keeper's work.
type keeping[I, V any] struct {
	Keeper[I, V]
	asked  []question
	parked map[string][]question
	swept  time.Time
	moved  []string
	// issued is the offset after the last deadline written to the work topic, and wake when the next is due.
	issued int64
	wake   time.Time
}

// note takes in a query, which is a record with its reply address for a key.
func (k *keeping[I, V]) note(raw *kgo.Record) {
	q := question{address: addressOf(raw.Key), asked: raw.Timestamp}
	// After a takeover, old queries are read again.
	if time.Since(q.asked) < time.Minute && json.Unmarshal(raw.Value, &q.query) == nil {
		q.asked = time.Now()
		k.asked = append(k.asked, q)
	}
}

// keep does what the accepted verdicts call for. It must be called only while all that the state holds is accepted.
func (o *owner[I, V]) keep(ctx context.Context, next int64) error {
	k := o.keeping
	if k == nil {
		return nil
	}
	begun := map[string]bool{}
	for _, id := range k.moved {
		if begun[id] {
			continue
		}
		begun[id] = true
		o.Begin(ctx, o.machine.state, id)
		k.asked = append(k.asked, k.parked[id]...)
		delete(k.parked, id)
	}
	k.moved = nil
	if err := o.Replies.send(ctx, k.answer(o.Replies)); err != nil {
		return err
	}
	return o.issueDeadlines(ctx, next)
}

func (k *keeping[I, V]) answer(replies *Replies) (remote []*kgo.Record) {
	for _, q := range k.asked {
		answer, wait := k.Answer(&q.query)
		if wait {
			k.parked[q.query.ID] = append(k.parked[q.query.ID], q)
			continue
		}
		remote = replies.route(remote, q.address, answer, func() []byte {
			var encoded bytes.Buffer
			_ = gob.NewEncoder(&encoded).Encode(answer) // the caller can't decode less than all of it
			return encoded.Bytes()
		})
	}
	k.asked = nil
	if now := time.Now(); len(k.parked) > 0 && now.Sub(k.swept) > queryLife {
		k.swept = now
		for id, waiting := range k.parked {
			if k.parked[id] = slices.DeleteFunc(waiting, func(q question) bool { return now.Sub(q.asked) > queryLife }); len(k.parked[id]) == 0 {
				delete(k.parked, id)
			}
		}
	}
	return remote
}

// issueDeadlines writes the deadlines that have come to the work topic, once the last lot has been read back from it.
func (o *owner[I, V]) issueDeadlines(ctx context.Context, next int64) error {
	k := o.keeping
	if k.wake = (time.Time{}); next < k.issued {
		return nil
	}
	inputs, earliest := k.Overdue(o.Policies.Stamp(""), maxBatch)
	if len(inputs) == 0 {
		k.wake = earliest
		return nil
	}
	records := make([]*kgo.Record, len(inputs))
	for i, input := range inputs {
		value, err := o.Processor.Inputs.Encode(input)
		if err != nil {
			return err
		}
		records[i] = &kgo.Record{Topic: o.Processor.WorkTopic(), Partition: o.partition, Value: value}
	}
	if err := o.Log.writeAndEcho(ctx, o.Log.urgent, o.work(), records); err != nil {
		return err
	}
	k.issued = records[len(records)-1].Offset + 1
	return nil
}

// poll waits for inputs. It returns none if a deadline comes first.
func (o *owner[I, V]) poll(ctx context.Context, work *tail) ([]*kgo.Record, error) {
	if o.keeping == nil || o.keeping.wake.IsZero() {
		return work.poll(ctx)
	}
	waiting, cancel := context.WithDeadline(ctx, o.keeping.wake)
	defer cancel()
	inputs, err := work.poll(waiting)
	if err != nil && waiting.Err() != nil {
		return nil, nil
	}
	return inputs, err
}
