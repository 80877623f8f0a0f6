package stream

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/sourcegraph/conc"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
)

// An owner decides one partition, until something goes wrong. The next folds the partition again.
type owner[I, V any] struct {
	*Runner[I, V]
	partition  int32
	generation int64
	machine    *Machine[I, V]
	verdicts   *Reader[V]
	keeping    *keeping[I, V] // nil unless the state is a Keeper, and until it is folded
	// unconfirmed has the verdicts that the machine has folded but the log has not yet accepted.
	unconfirmed []Record[V]
	accepted    Cursor
	// unsaved counts verdict bytes since the last snapshot, whose size was snapshotSize.
	unsaved, snapshotSize int
	// early is by how many quarters the next snapshot comes before its time.
	early  int
	saving conc.WaitGroup
}

var errRival = errors.New("another owner's verdict was accepted")

func (o *owner[I, V]) run(ctx context.Context, folded func(), passed func(next int64)) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := o.restore(ctx); err != nil {
		return err
	}
	if o.verdicts, err = NewReader(ctx, o.Log, o.Processor.Stream, o.partition, o.accepted); err != nil {
		return err
	}
	defer o.verdicts.Close()
	if err := o.catchUp(ctx); err != nil {
		return err
	}
	if o.unsaved == 0 {
		o.early = int(o.partition % 4) // partitions that start level would all be furthest from a snapshot at once
	}
	work, err := o.openWork(ctx)
	if err != nil {
		return err
	}
	defer work.close()
	var patience time.Duration
	if o.Log.alone() {
		patience = echoPatience
	}
	work.listen(o.Log.echoOf(o.work()), patience)
	o.verdicts.tail.listen(o.Log.echoOf(o.chain()), 0)
	if keeper, ok := o.machine.state.(Keeper[I, V]); ok {
		o.keeping = &keeping[I, V]{Keeper: keeper, parked: map[string][]question{}, moved: keeper.Open()}
	}
	folded()
	// The batch in hand may finish, since a snapshot can hold only what the log has accepted.
	finishing, giveUp := withGrace(ctx)
	defer o.saving.Wait()
	defer giveUp()
	for {
		var inputs []*kgo.Record
		if err = o.keep(ctx, work.next); err == nil {
			passed(work.next)
			inputs, err = o.poll(ctx, work)
		}
		if ctx.Err() != nil {
			o.snapshot(finishing)
			o.saving.Wait()
			return nil
		}
		if err != nil {
			return err
		}
		if err := o.settle(finishing, inputs); err != nil {
			return err
		}
	}
}

func (o *owner[I, V]) work() place  { return place{o.Processor.WorkTopic(), o.partition} }
func (o *owner[I, V]) chain() place { return place{o.Processor.VerdictTopic(), o.partition} }

// catchUp folds what the partition holds.
func (o *owner[I, V]) catchUp(ctx context.Context) error {
	for o.verdicts.Behind() {
		if err := o.readBack(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (o *owner[I, V]) openWork(ctx context.Context) (*tail, error) {
	topic := o.Processor.WorkTopic()
	start, end, err := o.Log.bounds(ctx, topic, o.partition)
	if err != nil {
		return nil, err
	}
	detail, err := o.Log.describe(ctx, topic)
	if err != nil {
		return nil, err
	}
	o.generation = generation(detail.ID)
	from := o.machine.resumeAt(o.generation)
	if from > end {
		return nil, fmt.Errorf("%w: %s partition %d ends at offset %d, but offset %d has a verdict", ErrDamaged, topic, o.partition, end, from-1)
	}
	// Only a stale owner finds its next input trimmed. It must fold again, not decide a later input in its place.
	return o.Log.tail(topic, o.partition, max(from, start), end, kgo.NoResetOffset())
}

// settle decides a batch, writes its verdicts, and returns once the log has accepted them all.
func (o *owner[I, V]) settle(ctx context.Context, inputs []*kgo.Record) error {
	if err := o.decide(ctx, inputs); err != nil {
		return err
	}
	topic, records := o.Processor.VerdictTopic(), newRecords(len(o.unconfirmed))
	for i, record := range records {
		record.Topic, record.Partition, record.Key, record.Value = topic, o.partition, o.unconfirmed[i].Hash[:], o.unconfirmed[i].Value
	}
	if err := o.Log.writeAndEcho(ctx, o.Log.urgent, o.chain(), records); err != nil {
		return fmt.Errorf("write verdicts: %w", err)
	}
	for len(o.unconfirmed) > 0 {
		if err := o.readBack(ctx); err != nil {
			return err
		}
	}
	if o.snapshotDue() {
		o.snapshot(ctx)
	}
	return nil
}

func (o *owner[I, V]) decide(ctx context.Context, inputs []*kgo.Record) error {
	o.unconfirmed = make([]Record[V], 0, len(inputs))
	for _, raw := range inputs {
		if raw.Key != nil && o.keeping != nil {
			o.keeping.note(raw)
			continue
		}
		if raw.Offset < o.machine.resumeAt(o.generation) {
			continue // another owner got there first
		}
		input := o.decode(raw)
		if !o.machine.due(input) || o.keeping != nil && o.keeping.Moot(input) {
			continue
		}
		at := o.machine.Link(input, o.generation, raw.Offset)
		policy, err := o.Policies.At(ctx, at.PolicyVersion)
		if err != nil {
			return err
		}
		verdict, value, err := o.machine.Decide(policy, at, input)
		if err != nil {
			return err
		}
		hash := HashOf(value)
		o.machine.Evolve(verdict, hash)
		if o.Processor.Detached == nil || !o.Processor.Detached(verdict) {
			verdict = nil // others get a copy, decoded from the record
		}
		o.unconfirmed = append(o.unconfirmed, Record[V]{Verdict: verdict, Value: value, Hash: hash})
	}
	return nil
}

func (o *owner[I, V]) decode(raw *kgo.Record) *I {
	input, err := o.Processor.Inputs.Decode(raw.Value)
	if err == nil {
		return input
	}
	rejection := events.AsRejection(err, events.CodeMalformed)
	hash := sha256.Sum256(raw.Value)
	rejection.Hash = hex.EncodeToString(hash[:])
	// The record's own timestamp is as doubtful as the rest, and must not move the clock.
	return o.Processor.only(events.Stamp{Time: o.machine.head.Link.Clock, Rejection: rejection})
}

// readBack takes in the next accepted verdicts, and answers their callers. Deciding is
// deterministic, so a record with the expected hash is this owner's, whoever wrote it.
func (o *owner[I, V]) readBack(ctx context.Context) error {
	o.verdicts.own = o.unconfirmed
	from, allOwn := o.verdicts.Offset(), true
	records, err := o.verdicts.Next(ctx)
	if err != nil || len(records) == 0 {
		return err
	}
	if own := o.ownOf(records); len(own) > 0 && o.Accepted != nil {
		o.Accepted(own)
	}
	var remote []*kgo.Record
	stale := time.Now().Add(-time.Minute)
	for i := range records {
		record := &records[i]
		switch {
		case len(o.unconfirmed) == 0:
			o.machine.Evolve(record.Verdict, record.Hash)
			allOwn = false // the state may change what it has folded
		case o.unconfirmed[0].Hash == record.Hash:
			o.unconfirmed = o.unconfirmed[1:]
		default:
			return errRival
		}
		o.unsaved += len(record.Value)
		_, input, _ := o.Processor.Parts(record.Verdict)
		if stamp := o.Processor.Stamp(input); stamp.ReplyNode != 0 && stamp.Time.After(stale) {
			remote = o.Replies.route(remote, address{stamp.ReplyNode, stamp.ReplyID}, record.Verdict, func() []byte { return record.Value })
		}
		if o.keeping != nil {
			o.keeping.moved = append(o.keeping.moved, o.keeping.Moved(record.Verdict)...)
		}
	}
	if allOwn {
		feedOf[V](o.Log, o.verdicts.topic, o.partition).pass(records, from, o.verdicts.Offset())
	}
	o.accepted = records[len(records)-1].Cursor()
	return o.Replies.send(ctx, remote)
}

// ownOf returns the first of the records just read back, as far as they are this owner's.
func (o *owner[I, V]) ownOf(records []Record[V]) []Record[V] {
	n := 0
	for n < min(len(records), len(o.unconfirmed)) && records[n].Hash == o.unconfirmed[n].Hash {
		n++
	}
	return records[:n]
}
