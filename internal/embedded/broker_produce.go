package embedded

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const maxProduceEntries = 4096 // topics and partitions in one request

// produce checks a request's batches before kfake stores them. kfake does not
// look inside a batch, and one that cannot be read stops its readers for good.
func (s *session) produce(req *request, m *kmsg.ProduceRequest) (frame, error) {
	var (
		refused = map[place]*batchError{}
		now     = time.Now().UnixMilli()
		room    = maxProduceFrame
		silent  = m.Acks == 0
		changed = silent
		failed  = map[place]func(){}
		full    = s.space.check(len(req.frame))
	)
	if silent {
		m.Acks = 1 // waiting for kfake keeps one request in memory, not a queue
	}
	for _, t := range m.Topics {
		stamp := s.store.usesAppendTime(t.Topic, t.TopicID)
		for i, p := range t.Partitions {
			at := place{t.Topic, t.TopicID, p.Partition}
			if full != nil {
				refused[at], t.Partitions[i].Records, changed = &batchError{kerr.KafkaStorageError, full.Error()}, nil, true
				continue
			}
			if s.tenant == nil && !stamp && isPlainBatch(p.Records) {
				failed[at] = s.space.disguise(at, p.Records)
				continue // the admin is this program: spare its batches the cost
			}
			changed = true
			rewrite := batchRewrite{limit: min(room, maxBatchBytes), stamp: stamp, now: now, tenant: s.tenant}
			batch, err := rewrite.apply(p.Records)
			t.Partitions[i].Records, failed[at] = batch, s.space.disguise(at, batch)
			room -= len(batch)
			if err != nil {
				refused[at] = err
				room -= rewrite.limit // it may have been decompressed that far
			}
		}
	}
	if changed {
		req.encode()
	}

	// kfake calls the emptied batches corrupt, once it has checked the ACLs.
	// Clients retry that error, so they get the real one.
	reply, err := s.forwardAndEdit(req, func(resp kmsg.Response) {
		s.claims = produceClaims(resp.(*kmsg.ProduceResponse))
		for _, t := range resp.(*kmsg.ProduceResponse).Topics {
			for i, p := range t.Partitions {
				at := place{t.Topic, t.TopicID, p.Partition}
				if why := refused[at]; why != nil && p.ErrorCode == kerr.CorruptMessage.Code {
					t.Partitions[i].ErrorCode, t.Partitions[i].ErrorMessage = why.kind.Code, &why.detail
				} else if p.ErrorCode == kerr.UnknownServerError.Code && failed[at] != nil {
					failed[at]()
					t.Partitions[i].ErrorCode, full = kerr.KafkaStorageError.Code, kerr.KafkaStorageError
				}
			}
		}
	})
	s.noteWritten(s.claims)
	if full == nil {
		s.space.wrote()
	}
	err = errors.Join(err, full) // hanging up keeps the batches behind a refused one from overtaking it
	if silent {
		return nil, err
	}
	return reply, err
}

// decodeProduce stands in for kmsg's decoder, which sizes its arrays by the
// sender's word: a large frame could make it allocate gigabytes.
func decodeProduce(m *kmsg.ProduceRequest, body []byte) error {
	r := &kbin.Reader{Src: body}
	nullableString, str, count, bytes, tags := r.NullableString, r.String, r.ArrayLen, r.NullableBytes, func() {}
	if m.IsFlexible() {
		nullableString, str, count, bytes = r.CompactNullableString, r.CompactString, r.CompactArrayLen, r.CompactNullableBytes
		tags = func() { kmsg.SkipTags(r) }
	}
	if m.Version < 3 {
		return errors.New("message sets from before Kafka 0.11")
	}
	m.TransactionID, m.Acks, m.TimeoutMillis = nullableString(), r.Int16(), r.Int32()
	entries := 0
	for range count() {
		var t kmsg.ProduceRequestTopic
		if m.Version >= 13 {
			t.TopicID = r.Uuid()
		} else {
			t.Topic = str()
		}
		partitions := max(count(), 0)
		if entries += 1 + int(partitions); entries > maxProduceEntries {
			return fmt.Errorf("more than %d topics and partitions", maxProduceEntries)
		}
		for range partitions {
			t.Partitions = append(t.Partitions, kmsg.ProduceRequestTopicPartition{Partition: r.Int32(), Records: bytes()})
			tags()
		}
		tags()
		m.Topics = append(m.Topics, t)
	}
	tags()
	return r.Complete()
}
