package stream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
)

// importingTopic exists from the start of an import to its end, so that no node serves half a log.
const importingTopic = "sluice.importing"

// Import copies an archive into this log, each record to the offset that it had. This one must be empty, or
// hold an import of the same log that was cut short. The jobs that told names for a topic start after what is imported.
func (l *Log) Import(ctx context.Context, from *Log, told func(topic string) (jobs []string), progress *Progress) error {
	extents, err := from.Extents(ctx)
	if err != nil {
		return err
	}
	for _, chain := range Chains {
		if extents[BaseTopic(chain.Name)], err = from.Ends(ctx, BaseTopic(chain.Name)); err != nil {
			return err
		}
	}
	l.trusted.Store(from.trusted.Load())
	maps.DeleteFunc(extents, func(_ string, ends map[int32]int64) bool { return len(ends) == 0 })
	if err := l.beginImport(ctx); err != nil {
		return err
	}
	progress.Expect(extents.Records())
	for _, topic := range slices.Sorted(maps.Keys(extents)) {
		partitions := int32(len(extents[topic]))
		counts, err := l.ensure(ctx, permanent, partitions, topic)
		if err == nil && counts[topic] != partitions {
			err = fmt.Errorf("%s has %d partitions here and %d in the archive; delete the topic", topic, counts[topic], partitions)
		}
		for partition := int32(0); partition < partitions && err == nil; partition++ {
			err = l.copyIn(ctx, from, topic, partition, extents[topic][partition], progress)
		}
		if err == nil && (chainOn(topic) != nil || topic == events.CheckpointsTopic) {
			err = l.pass(ctx, topic, extents[topic], told(topic))
		}
		if err != nil {
			return err
		}
	}
	deleted, err := l.admin.DeleteTopic(ctx, importingTopic)
	return cmp.Or(err, deleted.Err)
}

func (l *Log) beginImport(ctx context.Context) error {
	topics, err := l.admin.ListTopics(ctx)
	if err != nil {
		return fmt.Errorf("list topics: %w", err)
	}
	if topics.Has(importingTopic) {
		return nil
	}
	// Every node makes this one as it starts.
	if topics.Has(events.RepliesTopic) || slices.ContainsFunc(Chains, func(chain Chain) bool { return topics.Has(chain.Topic) }) {
		return errors.New("there is a log here already; import into a new data folder, or brokers that Sluice has not used")
	}
	_, err = l.ensure(ctx, outbound, 1, importingTopic)
	return err
}

// checkImported returns an error if an import has begun and not ended.
func (l *Log) checkImported(ctx context.Context) error {
	topics, err := l.admin.ListTopics(ctx, importingTopic)
	if err == nil && topics.Has(importingTopic) {
		err = errors.New("an import of this log has not finished; run sluice log import again")
	}
	return err
}

func (l *Log) copyIn(ctx context.Context, from *Log, topic string, partition int32, end int64, progress *Progress) error {
	_, next, err := l.bounds(ctx, topic, partition)
	if err != nil {
		return err
	}
	start, _, err := from.bounds(ctx, topic, partition)
	if err != nil {
		return err
	}
	if next > start {
		if same, err := sameRecord(ctx, l, from, topic, partition, next-1); err != nil || !same {
			return cmp.Or(err, fmt.Errorf("%s partition %d holds part of another log; import into a new place", topic, partition))
		}
	}
	if err := l.skipTo(ctx, place{topic, partition}, next, start); err != nil {
		return err
	}
	next = max(next, start)
	progress.Expect(-start)
	progress.Add(next - start)
	var batch []*kgo.Record
	size := 0
	return from.copyOut(ctx, topic, partition, next, end, func(raw *kgo.Record) error {
		batch, size = append(batch, &kgo.Record{Topic: topic, Partition: partition, Key: raw.Key, Value: raw.Value}), size+len(raw.Value)
		if size < maxFedBytes/2 && raw.Offset < end-1 {
			return nil
		}
		if err := l.bulk.write(ctx, batch...); err != nil {
			return fmt.Errorf("write %s: %w", topic, err)
		}
		if landed := batch[len(batch)-1].Offset; landed != raw.Offset {
			return fmt.Errorf("something else is writing %s: offset %d was imported at %d", topic, raw.Offset, landed)
		}
		progress.Add(int64(len(batch)))
		batch, size = nil, 0
		return nil
	})
}

// skipTo makes a partition begin at an offset. Kafka has no way to do so but to write that many records and delete them.
func (l *Log) skipTo(ctx context.Context, at place, next, start int64) error {
	for start > 0 {
		blanks := make([]*kgo.Record, min(max(start-next, 0), 1<<17))
		for i := range blanks {
			blanks[i] = &kgo.Record{Topic: at.topic, Partition: at.partition}
		}
		if err := l.bulk.write(ctx, blanks...); err != nil {
			return fmt.Errorf("write %s: %w", at.topic, err)
		}
		next += int64(len(blanks))
		if err := l.deleteBefore(ctx, offsets{at.topic: {at.partition: min(next, start)}}); err != nil || next >= start {
			return err
		}
	}
	return nil
}

func sameRecord(ctx context.Context, a, b *Log, topic string, partition int32, offset int64) (bool, error) {
	one, err := a.ValueAt(ctx, topic, partition, offset)
	if err != nil {
		return false, err
	}
	other, err := b.ValueAt(ctx, topic, partition, offset)
	return one != nil && bytes.Equal(one, other), err
}

// ValueAt returns the record at an offset, or nil if there is none.
func (l *Log) ValueAt(ctx context.Context, topic string, partition int32, offset int64) (value []byte, err error) {
	_, err = l.Scan(ctx, topic, partition, offset, func(raw *kgo.Record) error {
		if raw.Offset == offset {
			value = raw.Value
		}
		return ErrEnough
	})
	if errors.Is(err, ErrEnough) {
		err = nil
	}
	return value, err
}

// pass saves for some jobs the position at a topic's end. Finding it also shows that the imported chains are whole.
func (l *Log) pass(ctx context.Context, topic string, ends map[int32]int64, jobs []string) error {
	positions := kadm.Offsets{}
	for partition, end := range ends {
		position := Position{Marks: map[string]int64{"imported": end}} // a follower expects some
		if chain := chainOn(topic); chain != nil {
			var err error
			if position.Cursor, err = l.Kept(ctx, chain.Name, partition, Cursor{}); err != nil {
				return err
			}
			err = chain.Read(ctx, l, partition, position.Cursor, func(last *Entry) error {
				position.Cursor = Cursor{last.Offset, last.Seq, last.Hash[:]}
				return nil
			})
			if err != nil {
				return err
			}
		}
		note, err := json.Marshal(position)
		if err != nil {
			return err
		}
		positions.Add(kadm.Offset{Topic: topic, Partition: partition, At: end, LeaderEpoch: -1, Metadata: string(note)})
	}
	for _, job := range jobs {
		if err := l.admin.CommitAllOffsets(ctx, GroupPrefix+job, positions); err != nil {
			return fmt.Errorf("save the position of %s: %w", job, err)
		}
	}
	return nil
}
