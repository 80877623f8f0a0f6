package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sourcegraph/conc"
	"github.com/sourcegraph/conc/iter"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

// maxLead is how far forwarding may run ahead of a partition's processor. A backlog stays on
// the in topics, so that callers of the HTTP door do not wait behind it.
const maxLead = 3 * commitStride

// A steady trickle is forwarded at most this often. Each batch costs a dozen requests on its way to a result, so
// smaller ones would only queue at the broker.
const forwardInterval = 5 * time.Millisecond

// A Forwarder admits what tenants write to a stream's in topics, and passes it to the work topic.
type Forwarder[I, V any] struct {
	Log        *Log
	Processor  *Processor[I, V]
	Partitions int32
	Policies   *Policies
	// Admit is pure, and is called concurrently. What it refuses comes back with a rejection in its stamp.
	Admit func(policy control.Policy, stamp events.Stamp, value []byte) *I

	// These two are set for a source.
	tenant string
	skip   func(arrival) bool

	written, decided map[int32]int64 // offsets of the work topic
}

// ForwardJob names the job that forwards a stream.
func ForwardJob(stream string) string { return "forward." + stream }

type arrival struct {
	*kgo.Record
	generation int64
	unreadable *events.Rejection // set if the batch that starts here could not be opened
}

// Run forwards until ctx ends.
func (f *Forwarder[I, V]) Run(ctx context.Context) error {
	isInTopic := func(topic string) bool {
		_, stream, ok := events.ParseInTopic(topic)
		return ok && stream == f.Processor.Name
	}
	if !f.Log.awaitWork(ctx, isInTopic) {
		return nil
	}
	return f.run(ctx, ForwardJob(f.Processor.Name), kgo.ConsumeRegex(), kgo.ConsumeTopics(f.Log.inTopics(f.Processor.Name)))
}

func (f *Forwarder[I, V]) run(ctx context.Context, job string, topics ...kgo.Opt) error {
	f.written, f.decided = map[int32]int64{}, map[int32]int64{}
	m := f.Log.newMember(job)
	err := m.join(append(topics, kgo.MetadataMaxAge(2*time.Second),
		kgo.ConsumeResetOffset(skipTrimmed), kgo.MaxDecompressBatchBytes(64<<20), kgo.FetchMaxBytes(8<<20),
		// Producers may use transactions. The markers are kept so that progress can pass them.
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.OnPartitionsRevoked(m.handOver), kgo.OnPartitionsLost(m.handOver),
	)...)
	if err != nil {
		return err
	}
	defer m.leave()
	var committer conc.WaitGroup
	defer committer.Wait()
	committer.Go(func() { m.keepCommitting(ctx) })

	// The batch in flight may finish. If it were read again under another mapping, another partition might get it.
	finishing, giveUp := withGrace(ctx)
	defer giveUp()

	for ctx.Err() == nil {
		arrivals, done := f.poll(ctx, m.client)
		began := time.Now()
		if f.skip != nil {
			arrivals = slices.DeleteFunc(arrivals, f.skip)
		}
		// Sending a batch again is safe, since the processor drops what it has seen.
		if f.Log.keepRunning(finishing, m.job, func() error { return f.forward(finishing, arrivals) }) == nil {
			for at, next := range done {
				m.save(at, progress{offset: next})
			}
		}
		if len(arrivals) > 1 && len(arrivals) < maxBatch/8 { // neither a producer that waits for each result, nor a flood
			_ = pause(ctx, forwardInterval-time.Since(began))
		}
	}
	return nil
}

func (f *Forwarder[I, V]) poll(ctx context.Context, client *kgo.Client) (arrivals []arrival, done map[place]int64) {
	done = map[place]int64{}
	fetches := client.PollRecords(ctx, maxBatch)
	arrivals = make([]arrival, 0, fetches.NumRecords())
	fetches.EachTopic(func(topic kgo.FetchTopic) {
		for _, p := range topic.Partitions {
			at := place{f.Log.config.Prefix.Strip(topic.Topic), p.Partition}
			for _, record := range p.Records {
				record.Topic = at.topic
				if done[at] = record.Offset + 1; !record.Attrs.IsControl() {
					arrivals = append(arrivals, arrival{Record: record, generation: generation(topic.TopicID)})
				}
			}
			if bomb, ok := errors.AsType[*kgo.ErrDecompressTooLarge](p.Err); ok {
				cause := events.Reject(events.CodeTooLarge, "the batch of offsets %d to %d is over 64 MiB when decompressed", bomb.Offset, bomb.NextOffset-1)
				arrivals = append(arrivals, arrival{&kgo.Record{Topic: at.topic, Partition: at.partition, Offset: bomb.Offset}, generation(topic.TopicID), cause})
				done[at] = bomb.NextOffset
				client.SetOffsets(map[string]map[int32]kgo.EpochOffset{topic.Topic: {at.partition: {Epoch: bomb.Epoch, Offset: bomb.NextOffset}}})
			} else if p.Err != nil && ctx.Err() == nil {
				f.Log.logger.Warn("fetch failed", "topic", at.topic, "partition", at.partition, "error", p.Err)
			}
		}
	})
	if !f.Log.awaitSchemas(ctx, ForwardJob(f.Processor.Name), arrivals) {
		return nil, nil
	}
	return arrivals, done
}

func (f *Forwarder[I, V]) forward(ctx context.Context, arrivals []arrival) error {
	if len(arrivals) == 0 {
		return nil
	}
	if err := f.awaitRoom(ctx); err != nil {
		return err
	}
	inputs, err := f.admit(ctx, arrivals)
	if err != nil {
		return err
	}
	// Earlier batches are durable, so only records of this one can leave a gap.
	type route struct {
		from place
		to   int32
	}
	last := map[route]int64{}
	records := newRecords(len(inputs))
	topic := f.Processor.WorkTopic()
	for i, input := range inputs {
		via := route{place{arrivals[i].Topic, arrivals[i].Partition}, f.Processor.place(input, f.Partitions)}
		origin := f.Processor.Stamp(input).Origin
		if after, ok := last[via]; ok {
			origin.After = after
		}
		last[via] = origin.Offset
		value, err := f.Processor.Inputs.Encode(input)
		if err != nil {
			stamp := *f.Processor.Stamp(input)
			stamp.Rejection = events.Reject(events.CodeInvalid, "%v", err)
			if value, err = f.Processor.Inputs.Encode(f.Processor.only(stamp)); err != nil {
				return err
			}
		}
		records[i].Topic, records[i].Partition, records[i].Value = topic, via.to, value
	}
	if err := f.Log.bulk.write(ctx, records...); err != nil {
		return fmt.Errorf("write %s: %w", topic, err)
	}
	byPartition := map[int32][]*kgo.Record{}
	for _, record := range records {
		byPartition[record.Partition] = append(byPartition[record.Partition], record)
	}
	for partition, written := range byPartition {
		f.written[partition] = written[len(written)-1].Offset
		f.Log.echoOf(place{topic, partition}).add(written)
	}
	return nil
}

func (f *Forwarder[I, V]) admit(ctx context.Context, arrivals []arrival) ([]*I, error) {
	policy, err := f.Policies.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	inputs := f.admitUnder(policy, arrivals)
	for _, input := range inputs {
		if f.Processor.Stamp(input).Rejection == nil {
			continue
		}
		// Its tenant or schema may have been added on another node a moment ago.
		current, err := f.Policies.Current(ctx)
		if err == nil && current.Version > policy.Version {
			inputs = f.admitUnder(current, arrivals)
		}
		return inputs, err
	}
	return inputs, nil
}

func (f *Forwarder[I, V]) admitUnder(policy control.Policy, arrivals []arrival) []*I {
	now := Now()
	return iter.Map(arrivals, func(a *arrival) *I {
		tenant, _, _ := events.ParseInTopic(a.Topic)
		stamp := events.Stamp{
			Tenant: cmp.Or(f.tenant, tenant), Time: now, PolicyVersion: policy.Version, Rejection: a.unreadable,
			Origin: &events.Origin{Topic: a.Topic, Generation: a.generation, Partition: int(a.Partition), Offset: a.Offset, After: -1},
		}
		const logAppendTime = 1 // any other timestamp is the producer's, which could dodge windows
		if a.Attrs.TimestampType() == logAppendTime {
			stamp.Time = a.Timestamp.UTC()
		}
		if a.unreadable != nil {
			return f.Processor.only(stamp)
		}
		stampTrace(&stamp, a.Headers)
		return f.Admit(policy, stamp, a.value())
	})
}

func (a *arrival) value() []byte {
	value := a.Value
	for _, header := range a.Headers {
		if header.Key == events.SchemaHeader {
			value = events.Frame(header.Value, a.Value)
		}
	}
	return value
}

func (f *Forwarder[I, V]) awaitRoom(ctx context.Context) error {
	until := time.Now().Add(maxGivingWay)
	for partition, written := range f.written {
		feedOf[V](f.Log, f.Processor.VerdictTopic(), partition).giveWay(ctx, until)
		for wait := time.Duration(0); written-f.decided[partition] > maxLead; wait = min(2*wait+2*time.Millisecond, commitInterval/4) {
			if err := pause(ctx, wait); err != nil {
				return err
			}
			committed, err := f.Log.committed(ctx, DecideJob(f.Processor.Name))
			if err != nil {
				return err
			}
			f.decided = committed[f.Processor.WorkTopic()]
		}
	}
	return nil
}
