package stream

import (
	"bytes"
	"context"
	"encoding"
	"encoding/gob"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// An owner's snapshot is a cache: one that is missing, partial or of another version is ignored, and the
// partition is folded from its start. Its chunks are records that share its hash as their key.
//
// A base holds one too, which later releases must open. Gob matches fields by name, so none here or in a state may be renamed.
type snapshot struct {
	Version string
	Cursor  Cursor
	Head    head
	State   []byte
}

const chunkBytes = 512 << 10

func (o *owner[I, V]) snapshot(ctx context.Context) {
	if o.Processor.SnapshotVersion == "" || o.unsaved == 0 {
		return
	}
	o.unsaved = 0
	if err := o.writeSnapshot(ctx); err != nil {
		o.Log.logger.Warn("snapshot not saved", "stream", o.Processor.Name, "partition", o.partition, "error", err)
	}
}

func (o *owner[I, V]) snapshotOnLeaving() error {
	ctx, cancel := context.WithTimeout(context.Background(), parting)
	defer cancel()
	o.snapshot(ctx)
	return nil
}

func (m *Machine[I, V]) encode(at Cursor) ([]byte, error) {
	state, err := m.state.(encoding.BinaryMarshaler).MarshalBinary()
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	err = gob.NewEncoder(&data).Encode(snapshot{m.processor.SnapshotVersion, at, m.head, state})
	return data.Bytes(), err
}

func decodeSnapshot(data []byte) (*snapshot, error) {
	saved := &snapshot{Head: head{Forwarded: map[string]forwarded{}}}
	return saved, gob.NewDecoder(bytes.NewReader(data)).Decode(saved)
}

// load is for a new machine, which is of no use after an error.
func (m *Machine[I, V]) load(saved *snapshot) error {
	m.head = saved.Head
	return m.state.(encoding.BinaryUnmarshaler).UnmarshalBinary(saved.State)
}

func (o *owner[I, V]) writeSnapshot(ctx context.Context) error {
	data, err := o.machine.encode(o.accepted)
	if err != nil {
		return err
	}
	o.snapshotSize = len(data)
	hash, topic := HashOf(data), o.Processor.SnapshotTopic()
	var chunks []*kgo.Record
	for chunk := range slices.Chunk(data, chunkBytes) {
		chunks = append(chunks, &kgo.Record{Topic: topic, Partition: o.partition, Key: hash[:], Value: chunk})
	}
	if err := write(ctx, o.Log.bulk, chunks...); err != nil {
		return err
	}
	older := offsets{}
	older.set(topic, o.partition, chunks[0].Offset)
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
	for _, data := range slices.Backward(candidates) {
		machine := NewMachine(o.Processor, o.partition)
		if saved, err := decodeSnapshot(data); err == nil && saved.Version == o.Processor.SnapshotVersion && machine.load(saved) == nil {
			o.machine, o.accepted, o.snapshotSize = machine, saved.Cursor, len(data)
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

// readSnapshots returns those whose chunks are all there, oldest first.
func (l *Log) readSnapshots(ctx context.Context, topic string, partition int32) ([][]byte, error) {
	var order []string
	joined := map[string][]byte{}
	_, err := l.Scan(ctx, topic, partition, 0, func(chunk *kgo.Record) error {
		key := string(chunk.Key)
		if joined[key] == nil {
			order = append(order, key)
		}
		joined[key] = append(joined[key], chunk.Value...)
		return nil
	})
	var whole [][]byte
	for _, key := range order {
		if hash := HashOf(joined[key]); string(hash[:]) == key {
			whole = append(whole, joined[key])
		}
	}
	return whole, err
}
