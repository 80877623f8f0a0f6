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

// A snapshot is a cache: one that is missing, partial or of another version is ignored, and the
// partition is folded from its start. Its chunks are records that share its hash as their key.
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

func (o *owner[I, V]) writeSnapshot(ctx context.Context) error {
	state, err := o.machine.state.(encoding.BinaryMarshaler).MarshalBinary()
	if err != nil {
		return err
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(snapshot{o.Processor.SnapshotVersion, o.accepted, o.machine.head, state}); err != nil {
		return err
	}
	o.snapshotSize = data.Len()
	hash, topic := HashOf(data.Bytes()), o.Processor.SnapshotTopic()
	var chunks []*kgo.Record
	for chunk := range slices.Chunk(data.Bytes(), chunkBytes) {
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

// restore sets the machine from the newest whole snapshot, or to empty.
func (o *owner[I, V]) restore(ctx context.Context) error {
	o.machine = NewMachine(o.Processor, o.partition)
	if o.Processor.SnapshotVersion == "" {
		return nil
	}
	candidates, err := o.Log.readSnapshots(ctx, o.Processor.SnapshotTopic(), o.partition)
	for _, data := range slices.Backward(candidates) {
		machine := NewMachine(o.Processor, o.partition)
		saved := snapshot{Head: machine.head}
		if gob.NewDecoder(bytes.NewReader(data)).Decode(&saved) == nil && saved.Version == o.Processor.SnapshotVersion &&
			machine.state.(encoding.BinaryUnmarshaler).UnmarshalBinary(saved.State) == nil {
			machine.head = saved.Head
			o.machine, o.accepted, o.snapshotSize = machine, saved.Cursor, len(data)
			break
		}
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
