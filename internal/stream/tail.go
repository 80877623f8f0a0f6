package stream

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// maxBatch caps the records that one poll returns, and so how long a job works before it writes.
const maxBatch = 2048

// A tail reads one partition in order. Each has its own connection, so a slow reader holds up no other.
type tail struct {
	client *kgo.Client
	// read is set in place of the client, for an archive.
	read func(from int64) ([]*kgo.Record, error)
	// next is the offset after the last record returned, and end the partition's end as last seen.
	next, end int64
	// skipped counts the records that the client does not know have been had in another way, since a time.
	skipped      int64
	skippedSince time.Time
	// These are set by listen.
	echo     *echo
	patience time.Duration
	place
}

func (l *Log) tail(topic string, partition int32, from, end int64, outOfRange kgo.Offset) (*tail, error) {
	if l.archive != nil {
		return &tail{read: func(from int64) ([]*kgo.Record, error) { return l.archive.read(topic, partition, from) }, next: from, end: end}, nil
	}
	topic = l.config.Prefix.Add(topic)
	client, err := l.client(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {partition: kgo.NewOffset().At(from)}}),
		kgo.ConsumeResetOffset(outOfRange), kgo.DisableFetchSessions(), kgo.FetchMaxPartitionBytes(512<<10),
	)
	return &tail{client: client, next: from, end: end, place: place{topic, partition}}, err
}

// skipTrimmed lets a tail go on from the start if what it was about to read has been trimmed.
var skipTrimmed = kgo.NewOffset().AtStart()

// poll waits for at least one record.
func (t *tail) poll(ctx context.Context) ([]*kgo.Record, error) {
	if t.read != nil {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		records, err := t.read(t.next)
		t.next += int64(len(records))
		return records, err
	}
	if t.echo != nil {
		if records := t.hear(ctx); len(records) > 0 {
			return records, nil
		}
	}
	// Seeking can cost the connection, so a few records are fetched and dropped instead, unless they may have been trimmed.
	if t.skipped > maxBatch || t.skipped > 0 && time.Since(t.skippedSince) > time.Second {
		t.client.SetOffsets(map[string]map[int32]kgo.EpochOffset{t.topic: {t.partition: {Epoch: -1, Offset: t.next}}})
		t.skipped = 0
	}
	for {
		fetches := t.client.PollRecords(ctx, maxBatch)
		if err := fetches.Err(); err != nil {
			return nil, fmt.Errorf("fetch: %w", err)
		}
		fetches.EachPartition(func(p kgo.FetchTopicPartition) { t.end = max(t.end, p.HighWatermark) })
		if records := slices.DeleteFunc(fetches.Records(), func(r *kgo.Record) bool { return r.Offset < t.next }); len(records) > 0 {
			t.next, t.skipped = records[len(records)-1].Offset+1, 0
			return records, nil
		}
	}
}

// skipTo passes over records that have been had in another way.
func (t *tail) skipTo(offset, end int64) {
	if t.skipped == 0 {
		t.skippedSince = time.Now()
	}
	t.skipped += offset - t.next
	t.next, t.end = offset, max(t.end, end)
}

func (t *tail) behind() bool { return t.next < t.end }

func (t *tail) close() {
	if t.echo != nil {
		t.echo.leave(t)
	}
	if t.client != nil {
		t.client.Close()
	}
}

// generation shortens a topic's id, which is new whenever a topic of that name is made again.
func generation(topicID [16]byte) int64 { return int64(binary.BigEndian.Uint64(topicID[:])) }
