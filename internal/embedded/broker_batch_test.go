package embedded

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var codecs = []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}

type testBatch struct {
	offset     int64
	values     []string
	attributes int16
	producer   int64
	epoch      int16
	edit       func(records []byte) []byte
}

func (b testBatch) encode() []byte {
	var records []byte
	for i, value := range b.values {
		record := (&kmsg.Record{OffsetDelta: int32(i), Value: []byte(value)}).AppendTo(nil)
		records = kbin.AppendVarintBytes(records, record[1:]) // after its length of 0
	}
	if b.edit != nil {
		records = b.edit(records)
	}
	return sealBatch((&kmsg.RecordBatch{
		FirstOffset: b.offset, Magic: batchMagic, Attributes: b.attributes, ProducerID: b.producer, ProducerEpoch: b.epoch,
		LastOffsetDelta: int32(len(b.values) - 1), NumRecords: int32(len(b.values)), Records: records,
	}).AppendTo(nil))
}

func compressed(codec kgo.CompressionCodec, values ...string) []byte {
	compressor := must(kgo.DefaultCompressor(codec))
	_, kind := compressor.Compress(new(bytes.Buffer), []byte("probe"))
	return testBatch{values: values, attributes: int16(kind), edit: func(records []byte) []byte {
		out, _ := compressor.Compress(new(bytes.Buffer), records)
		return out
	}}.encode()
}

func (c rawConn) produce(topic string, batch []byte) error {
	resp := must(c.ask(&kmsg.ProduceRequest{Version: 9, Acks: -1, Topics: []kmsg.ProduceRequestTopic{
		{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}}},
	}}))
	return kerr.ErrorForCode(resp.(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode)
}

func TestUnreadableBatchesAreRefused(t *testing.T) {
	b := provisionedBroker(t)
	c := logInRaw(t, b, acme)
	one, bomb := []string{"v"}, strings.Repeat("0", maxBatchBytes)
	edited := func(edit func([]byte) []byte) []byte { return testBatch{values: one, edit: edit}.encode() }
	for want, batches := range map[error]map[string][]byte{
		kerr.InvalidRecord: {
			"nothing":        nil,
			"wrong CRC":      bytes.Replace(edited(nil), []byte("v\x00"), []byte("w\x00"), 1),
			"two batches":    slices.Repeat(edited(nil), 2),
			"no records":     testBatch{}.encode(),
			"cut off":        edited(func(r []byte) []byte { return r[:len(r)-1] }),
			"extra record":   edited(func(r []byte) []byte { return slices.Repeat(r, 2) }),
			"missing record": testBatch{values: []string{"v", "v"}, edit: func(r []byte) []byte { return r[:len(r)/2] }}.encode(),
			"wrong offset":   edited(func(r []byte) []byte { r[3] = 2; return r }),
			"not gzip":       testBatch{values: one, attributes: 1}.encode(),
			"unknown codec":  testBatch{values: one, attributes: 7}.encode(),
			"append time":    testBatch{values: one, attributes: 0x08}.encode(),
			"transactional":  testBatch{values: one, attributes: 0x10}.encode(),
			"control":        testBatch{values: one, attributes: 0x20}.encode(),
			"too many":       testBatch{values: make([]string, maxBatchItems+1)}.encode(),
		},
		kerr.MessageTooLarge: {
			"plain":       testBatch{values: []string{bomb}}.encode(),
			"gzip bomb":   compressed(kgo.GzipCompression(), bomb),
			"snappy bomb": compressed(kgo.SnappyCompression(), bomb),
			"lz4 bomb":    compressed(kgo.Lz4Compression(), bomb),
			"zstd bomb":   compressed(kgo.ZstdCompression(), bomb),
		},
	} {
		for name, batch := range batches {
			if err := c.produce("in", batch); !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", name, err, want)
			}
		}
	}
	largest := bomb[100:]
	check(t, c.produce("in", compressed(kgo.ZstdCompression(), largest)))
	if _, values := readAll(t, b.Addr(), "in"); len(values) != 1 || values[0] != largest {
		t.Errorf("the topic holds %d records, want only the last", len(values))
	}
}

func TestTenantRetriesAreStoredOnceAndCannotFenceOthers(t *testing.T) {
	b := provisionedBroker(t)
	put(t, connect(t, b.Addr(), admin), "out", "first")
	seen := poll(t, connect(t, b.Addr(), acme, kgo.ConsumeTopics("out")), 1)[0]

	c := logInRaw(t, b, acme)
	for range 2 {
		check(t, c.produce("in", testBatch{values: []string{"event"}, producer: seen.ProducerID, epoch: 30_000}.encode()))
	}
	wantLog(t, b.Addr(), "in", 0, "event")
	check(t, logInRaw(t, b, admin).produce("work", testBatch{values: []string{"v"}, producer: seen.ProducerID, epoch: seen.ProducerEpoch}.encode()))
}

// FuzzBatch checks that franz-go's consumer can read whatever is let through.
func FuzzBatch(f *testing.F) {
	f.Add(testBatch{values: []string{"one", "two"}}.encode(), true)
	for _, codec := range codecs {
		f.Add(compressed(codec, "one", "two"), false)
	}
	f.Fuzz(func(t *testing.T, raw []byte, stamp bool) {
		if len(raw) >= batchHeaderBytes {
			raw = sealBatch(bytes.Clone(raw)) // or nothing would get past the CRC
		}
		out, refused := batchRewrite{limit: maxBatchBytes, stamp: stamp, now: 1234}.apply(raw)
		if refused != nil {
			return
		}
		read, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{},
			&kmsg.FetchResponseTopicPartition{RecordBatches: out}, kgo.DefaultDecompressor(), nil)
		count := int64(binary.BigEndian.Uint32(out[batchHeaderBytes-4:]))
		if read.Err != nil || next != count || int64(len(read.Records)) != count {
			t.Fatalf("read %d of %d records, up to offset %d: %v", len(read.Records), count, next, read.Err)
		}
		for _, record := range read.Records {
			if stamp && record.Timestamp.UnixMilli() != 1234 {
				t.Fatalf("a record has time %v", record.Timestamp)
			}
		}
	})
}
