package embedded

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	maxBatchBytes = 8 << 20 // both as sent and decompressed
	maxBatchItems = 1 << 18 // records and headers, which cost a reader far more than their size
)

// Where things are in a record batch, on the wire and on disk.
const (
	batchLengthAt     = 8
	batchEpochAt      = 12 // the length counts from here
	batchMagicAt      = 16
	batchCRCAt        = 17
	batchAttributesAt = 21 // the CRC covers everything from here
	batchLastDeltaAt  = 23
	batchHeaderBytes  = 61

	batchMagic    = 2
	codecBits     = 0b111
	appendTimeBit = 0b1000
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// decompressor is the one that readers use, so what passes here decompresses
// there. franz-go builds a bounded one only as part of a client.
var decompressor = sync.OnceValue(func() kgo.Decompressor {
	client, err := kgo.NewClient(kgo.MaxDecompressBatchBytes(maxBatchBytes))
	if err != nil {
		panic(err) // the options are constant
	}
	defer client.Close()
	return client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
})

// batchError is why a batch is refused, in terms that clients do not retry.
type batchError struct {
	kind   *kerr.Error
	detail string
}

func invalidBatch(detail string) *batchError { return &batchError{kerr.InvalidRecord, detail} }

// isPlainBatch reports whether a batch has no attribute but its codec. The
// others are transactions, which kfake does not keep through a crash, and
// append time, for which it changes the batch and leaves the old CRC.
func isPlainBatch(raw []byte) bool {
	return len(raw) >= batchHeaderBytes && binary.BigEndian.Uint16(raw[batchAttributesAt:])&^codecBits == 0
}

// batchRewrite turns a batch into an uncompressed one that is known to be sound.
type batchRewrite struct {
	limit  int
	stamp  bool // give every record the time now; kfake ignores LogAppendTime
	now    int64
	tenant *tenant // nil for the admin
}

func (w batchRewrite) apply(raw []byte) ([]byte, *batchError) {
	tooLarge := func() *batchError {
		return &batchError{kerr.MessageTooLarge, fmt.Sprintf(
			"a batch may hold %d MiB and a request %d MiB, decompressed", maxBatchBytes>>20, maxProduceFrame>>20)}
	}
	var batch kmsg.RecordBatch
	switch {
	case len(raw) > w.limit:
		return nil, tooLarge()
	case batch.ReadFrom(raw) != nil || batch.Magic != batchMagic || int(batch.Length) != len(raw)-batchEpochAt:
		return nil, invalidBatch("not one record batch of format 2")
	case !matchesCRC(raw):
		return nil, invalidBatch("the batch does not match its CRC")
	case !isPlainBatch(raw):
		return nil, invalidBatch("transactional, control and append-time batches are not accepted")
	case batch.NumRecords < 1 || batch.LastOffsetDelta != batch.NumRecords-1:
		return nil, invalidBatch("the batch's record count is wrong")
	}
	records, err := decompressor().Decompress(batch.Records, kgo.CompressionCodecType(batch.Attributes))
	if errors.Is(err, kgo.ErrMaxDecompress) || batchHeaderBytes+len(records) > w.limit {
		return nil, tooLarge()
	}
	if err != nil {
		return nil, invalidBatch("decompress: " + err.Error())
	}

	count := batch.NumRecords
	batch.FirstOffset, batch.Attributes, batch.Records = 0, 0, nil
	if w.stamp {
		batch.FirstTimestamp, batch.MaxTimestamp = w.now, w.now
	}
	if w.tenant != nil {
		batch.ProducerID = w.tenant.producerID(batch.ProducerID)
	}
	out, err := w.appendRecords(batch.AppendTo(make([]byte, 0, batchHeaderBytes+len(records))), records, count)
	if err != nil {
		return nil, invalidBatch(err.Error())
	}
	return sealBatch(out), nil
}

// appendRecords copies exactly count well-formed records, numbered from 0.
func (w batchRewrite) appendRecords(out, records []byte, count int32) ([]byte, error) {
	all := kbin.Reader{Src: records}
	items := int(count)
	for i := range count {
		r := kbin.Reader{Src: all.VarintBytes()}
		r.Int8() // attributes, unused
		delay := r.Varlong()
		if w.stamp {
			delay = 0
		}
		rest := r.Src
		sound := r.Varint() == i
		r.VarintBytes() // key
		r.VarintBytes() // value
		headers := r.VarintArrayLen()
		if items += int(headers); items > maxBatchItems {
			return nil, fmt.Errorf("more than %d records and headers in a batch", maxBatchItems)
		}
		for range headers {
			r.Span(int(r.Varint())) // a header's key, which cannot be null
			r.VarintBytes()
		}
		if !sound || headers < 0 || !r.Ok() || len(r.Src) > 0 {
			return nil, fmt.Errorf("record %d of the batch is malformed", i)
		}
		out = kbin.AppendVarint(out, int32(1+kbin.VarlongLen(delay)+len(rest)))
		out = append(kbin.AppendVarlong(append(out, 0), delay), rest...)
	}
	if len(all.Src) > 0 {
		return nil, errors.New("bytes follow the batch's last record")
	}
	return out, nil
}

// sealBatch fills in a batch's length and CRC.
func sealBatch(raw []byte) []byte {
	binary.BigEndian.PutUint32(raw[batchLengthAt:], uint32(len(raw)-batchEpochAt))
	binary.BigEndian.PutUint32(raw[batchCRCAt:], crc32.Checksum(raw[batchAttributesAt:], castagnoli))
	return raw
}

// flagAppendTime marks stored batches in place. One that has been damaged on
// disk keeps its wrong CRC, for the reader to find.
func flagAppendTime(batches []byte) {
	for len(batches) >= batchHeaderBytes {
		size := batchSize(batches)
		if size < batchHeaderBytes || size > len(batches) || !matchesCRC(batches[:size]) {
			return
		}
		batches[batchAttributesAt+1] |= appendTimeBit
		sealBatch(batches[:size])
		batches = batches[size:]
	}
}

func matchesCRC(raw []byte) bool {
	return binary.BigEndian.Uint32(raw[batchCRCAt:]) == crc32.Checksum(raw[batchAttributesAt:], castagnoli)
}

// batchSize and batchEnd read a stored batch's header: its length with the
// header, and the offset after its last record.
func batchSize(raw []byte) int {
	return batchEpochAt + int(binary.BigEndian.Uint32(raw[batchLengthAt:]))
}

func batchEnd(raw []byte) int64 {
	return int64(binary.BigEndian.Uint64(raw)) + int64(binary.BigEndian.Uint32(raw[batchLastDeltaAt:])) + 1
}
