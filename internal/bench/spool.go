package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/sluice/events"
)

const spoolBatch = 1000

// A spool is a file of Kafka batches, encoded and compressed as a producer would, before any clock starts.
type spool struct {
	file    *os.File
	count   int
	batches []spooled
}

type spooled struct{ events, bytes int }

// actionRecord keys an action by its agent and gives it an event id, as client.Producer does.
func actionRecord(action *events.Action) (*kgo.Record, error) {
	action.EventID = new(rand.Text())
	value, err := events.ActionCodec.Encode(action)
	return &kgo.Record{Key: []byte(*action.Agent), Value: value}, err
}

// newSpool holds the actions from first up to end.
func newSpool(action func(int) *events.Action, first, end int) (*spool, error) {
	file, err := os.CreateTemp("", "sluice-spool")
	if err != nil {
		return nil, err
	}
	s, buffered := &spool{file: file, count: end - first}, bufio.NewWriter(file)
	snappy, err := kgo.DefaultCompressor(kgo.SnappyCompression())
	err = errors.Join(err, os.Remove(file.Name()))
	for n := first; n < end && err == nil; n += spoolBatch {
		records := make([]*kgo.Record, min(spoolBatch, end-n))
		for i := 0; i < len(records) && err == nil; i++ {
			records[i], err = actionRecord(action(n + i))
		}
		if err == nil {
			batch := encodeBatch(records, snappy)
			s.batches = append(s.batches, spooled{len(records), len(batch)})
			_, err = buffered.Write(batch)
		}
	}
	if err = errors.Join(err, buffered.Flush(), file.Sync()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

func (s *spool) close() { _ = s.file.Close() }

func encodeBatch(records []*kgo.Record, compressor kgo.Compressor) []byte {
	var plain, one []byte
	for i, r := range records {
		one = (&kmsg.Record{OffsetDelta: int32(i), Key: r.Key, Value: r.Value}).AppendTo(one[:0])[1:] // without its length of 0
		plain = append(binary.AppendVarint(plain, int64(len(one))), one...)
	}
	packed, codec := compressor.Compress(new(bytes.Buffer), plain)
	now := time.Now().UnixMilli()
	batch := (&kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, Attributes: int16(codec), LastOffsetDelta: int32(len(records) - 1), FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, NumRecords: int32(len(records)), Records: packed,
	}).AppendTo(nil)
	const lengthAt, sumAt = 8, 17 // each covers what follows it
	binary.BigEndian.PutUint32(batch[lengthAt:], uint32(len(batch[lengthAt+4:])))
	binary.BigEndian.PutUint32(batch[sumAt:], crc32.Checksum(batch[sumAt+4:], crc32.MakeTable(crc32.Castagnoli)))
	return batch
}

// send writes the batches to a topic's first partition. Before each it calls pace, if there is one, with the count of events sent.
func (s *spool) send(ctx context.Context, kafka *kgo.Client, topic string, pace func(sent int)) error {
	topics, err := kadm.NewClient(kafka).ListTopics(ctx, topic)
	if err = errors.Join(err, topics.Error()); err != nil {
		return err
	}
	leader, file := kafka.Broker(int(topics[topic].Partitions[0].Leader)), io.NewSectionReader(s.file, 0, 1<<62)
	sent, buffer := 0, make([]byte, 8<<20)
	for _, batch := range s.batches {
		if pace != nil {
			pace(sent)
		}
		if _, err := io.ReadFull(file, buffer[:batch.bytes]); err != nil {
			return err
		}
		request := kmsg.NewPtrProduceRequest()
		request.Acks = -1
		request.Topics = []kmsg.ProduceRequestTopic{{Topic: topic, TopicID: topics[topic].ID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: buffer[:batch.bytes]}}}}
		response, err := request.RequestWith(ctx, leader)
		if err == nil {
			err = kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
		}
		if err != nil {
			return err
		}
		sent += batch.events
	}
	return nil
}
