package stream

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/processors/snapshot"
)

// A preamble comes before the state in a snapshot. An owner's snapshot is a cache: one that is missing, partial or of
// another version is ignored, and the partition is folded from its start. Its chunks are records that share its hash as their key.
type preamble struct {
	Version string
	Cursor  Cursor
	Head    head
}

// snapshotDue bounds what the next owner must fold. A byte of verdicts costs it about twice what a byte of snapshot does.
func (o *owner[I, V]) snapshotDue() bool {
	return o.unsaved > max(o.SnapshotBytes, o.snapshotSize/2)*(4-o.early)/4
}

// snapshot encodes the state at once, and writes it while the owner goes on.
func (o *owner[I, V]) snapshot(ctx context.Context) {
	if o.Processor.SnapshotVersion == "" || o.unsaved == 0 {
		return
	}
	o.saving.Wait()
	data, err := o.machine.encode(o.accepted)
	o.unsaved, o.snapshotSize, o.early = 0, data.size(), 0
	o.saving.Go(func() {
		if err == nil {
			err = o.writeSnapshot(ctx, data)
		}
		if err != nil {
			o.Log.logger.Warn("snapshot not saved", "stream", o.Processor.Name, "partition", o.partition, "error", err)
		}
	})
}

func (m *Machine[I, V]) encode(at Cursor) (data chunks, err error) {
	w := snapshot.NewWriter(&data)
	w.Put(preamble{m.processor.SnapshotVersion, at, m.head})
	m.state.(snapshot.State).Save(w)
	return data, w.Err
}

// openSnapshot reads as far as the state.
func openSnapshot(data chunks) (*preamble, *snapshot.Reader) {
	saved, r := &preamble{Head: head{Forwarded: map[string]forwarded{}}}, snapshot.NewReader(data.reader())
	r.Get(saved)
	return saved, r
}

// load is for a new machine, which is of no use after an error.
func (m *Machine[I, V]) load(saved *preamble, rest *snapshot.Reader) error {
	m.head = saved.Head
	m.state.(snapshot.State).Load(rest)
	return rest.Err
}

func (o *owner[I, V]) writeSnapshot(ctx context.Context, data chunks) error {
	hash, topic, older := data.hash(), o.Processor.SnapshotTopic(), offsets{}
	// A few at a time, so that other writes need not wait for them all.
	for some := range slices.Chunk(data, 4) {
		records := newRecords(len(some))
		for i, record := range records {
			record.Topic, record.Partition, record.Key, record.Value = topic, o.partition, hash, some[i]
		}
		if err := o.Log.bulk.write(ctx, records...); err != nil {
			return err
		}
		if len(older) == 0 {
			older.set(topic, o.partition, records[0].Offset)
		}
	}
	return o.Log.deleteBefore(ctx, older)
}

func (l *Log) deleteBefore(ctx context.Context, limits offsets) error {
	request := kadm.Offsets{}
	for topic, partitions := range limits {
		for partition, offset := range partitions {
			request.AddOffset(topic, partition, offset, -1)
		}
	}
	responses, err := l.admin.DeleteRecords(ctx, request)
	return errors.Join(err, responses.Error())
}

// restore sets the machine from the newest whole snapshot that the log goes on from, or else to where the log begins.
func (o *owner[I, V]) restore(ctx context.Context) error {
	o.machine = NewMachine(o.Processor, o.partition)
	if o.Processor.SnapshotVersion == "" {
		return nil
	}
	candidates, err := o.Log.readSnapshots(ctx, o.Processor.SnapshotTopic(), o.partition)
	if err != nil {
		return err
	}
	for _, candidate := range slices.Backward(candidates) {
		if string(candidate.hash()) != candidate.key {
			continue // some chunks are missing
		}
		machine, size := NewMachine(o.Processor, o.partition), candidate.size()
		saved, rest := openSnapshot(candidate.chunks)
		clear(candidate.chunks) // so that each can be collected once it is read
		if saved.Version == o.Processor.SnapshotVersion && machine.load(saved, rest) == nil {
			o.machine, o.accepted, o.snapshotSize = machine, saved.Cursor, size
			break
		}
	}
	cut, err := o.Log.Cut(ctx, o.Processor.Name, o.partition, o.accepted)
	if err == nil && cut.Seq > o.accepted.Seq {
		o.accepted = cut.Cursor
		o.machine, err = MachineAt(ctx, o.Log, o.Processor, o.partition, cut)
	}
	return err
}

// A keyed snapshot is whole if its key is its hash.
type keyed struct {
	key string
	chunks
}

// readSnapshots returns them oldest first.
func (l *Log) readSnapshots(ctx context.Context, topic string, partition int32) (found []*keyed, err error) {
	byKey := map[string]*keyed{}
	_, err = l.Scan(ctx, topic, partition, 0, func(chunk *kgo.Record) error {
		key := string(chunk.Key)
		if byKey[key] == nil {
			byKey[key] = &keyed{key: key}
			found = append(found, byKey[key])
		}
		byKey[key].chunks = append(byKey[key].chunks, chunk.Value)
		return nil
	})
	return found, err
}
