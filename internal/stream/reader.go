package stream

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
)

// A Hash identifies a verdict record, and is its key on Kafka.
type Hash [sha256.Size]byte

// HashOf returns the hash of a record's value. It is RFC 6962's leaf hash.
func HashOf(value []byte) (sum Hash) {
	h := sha256.New()
	h.Write([]byte{0})
	h.Write(value)
	h.Sum(sum[:0])
	return sum
}

// A Cursor names the last accepted record of a partition. The zero value is the start.
type Cursor struct {
	Offset int64  `json:"offset"`
	Seq    int64  `json:"seq"`
	Hash   []byte `json:"hash"` // or its first bytes
}

// A Record is a verdict that the chain accepted.
type Record[V any] struct {
	Verdict     *V
	Value       []byte
	Hash        Hash
	Offset, Seq int64
}

// Cursor returns the position just after the record.
func (r *Record[V]) Cursor() Cursor { return Cursor{r.Offset, r.Seq, bytes.Clone(r.Hash[:])} }

// A Reader yields a partition's accepted verdicts: each record that names the hash of the last
// accepted one. That rule drops duplicates, a stale owner's rivals and whatever followed a failed
// write. A record that is changed or missing is not dropped: it halts the reader with ErrDamaged.
type Reader[V any] struct {
	tail      *tail
	decode    func([]byte) (*V, error)
	link      func(*V) *events.Link
	topic     string
	partition int32
	// yieldLeftovers has the records that are not accepted returned too, with a Seq of 0.
	yieldLeftovers bool
	// own has the records that an owner expects next. They need no hashing, nor any decoding if their Verdict is set.
	own []Record[V]

	log  *Log
	name string
	from Cursor // read again, to prove that this is still the log that it was taken from
	next int64
	seq  int64
	head Hash
}

// NewReader returns a Reader of the records after a cursor.
func NewReader[I, V any](ctx context.Context, l *Log, s events.Stream[I, V], partition int32, from Cursor) (*Reader[V], error) {
	r := &Reader[V]{
		decode: s.Verdicts.Decode, topic: s.VerdictTopic(), partition: partition, from: from, next: from.Offset, seq: from.Seq,
		log: l, name: s.Name,
		link: func(v *V) *events.Link { link, _, _ := s.Parts(v); return link },
	}
	start, end, err := l.bounds(ctx, r.topic, partition)
	switch {
	case from.Seq > 0 && errors.Is(err, kerr.UnknownTopicOrPartition):
		return nil, r.damaged(from.Offset, "it was seen before, but the topic is gone")
	case err != nil:
		return nil, err
	case start > from.Offset:
		if err := r.afterCut(l.cutBefore(ctx, s.Name, partition, start)); err != nil {
			return nil, err
		}
	case from.Seq > 0 && end <= from.Offset:
		return nil, r.damaged(from.Offset, "it was seen before, but the partition now ends at offset %d", end)
	}
	r.tail, err = l.tail(r.topic, partition, r.next, end, kgo.NoResetOffset())
	return r, err
}

// Next waits for more of the partition, and returns the accepted records in it, if any.
// With an error, it returns those before the fault.
func (r *Reader[V]) Next(ctx context.Context) ([]Record[V], error) {
	fetched, err := r.tail.poll(ctx)
	if _, lost := errors.AsType[*kgo.ErrDataLoss](err); lost || errors.Is(err, kerr.OffsetOutOfRange) {
		return nil, r.lost(ctx, err)
	}
	accepted := make([]Record[V], 0, len(fetched))
	for _, raw := range fetched {
		record, err := r.accept(raw)
		if err != nil {
			return accepted, err
		}
		if record.Verdict != nil {
			accepted = append(accepted, record)
		}
	}
	return accepted, err
}

func (r *Reader[V]) accept(raw *kgo.Record) (none Record[V], err error) {
	// Nothing but damage leaves a gap here, and what follows a gap would pass for rivals.
	if raw.Offset != r.next {
		return none, r.damaged(r.next, "the record is missing")
	}
	r.next++
	var hash Hash
	var verdict *V
	if len(r.own) > 0 && bytes.Equal(r.own[0].Value, raw.Value) {
		hash, verdict, r.own = r.own[0].Hash, r.own[0].Verdict, r.own[1:]
	} else {
		hash = HashOf(raw.Value)
	}
	if !bytes.Equal(raw.Key, hash[:]) {
		return none, r.damaged(raw.Offset, "the record does not match its hash")
	}
	if r.from.Seq > 0 && raw.Offset == r.from.Offset {
		if !bytes.HasPrefix(hash[:], r.from.Hash) {
			return none, r.damaged(raw.Offset, "the record is not the one seen there before")
		}
		r.head = hash
		return none, nil
	}
	if verdict == nil {
		if verdict, err = r.decode(raw.Value); err != nil {
			return none, r.damaged(raw.Offset, "%v", err)
		}
	}
	link := r.link(verdict)
	if !bytes.Equal(link.Prev, r.head[:]) {
		if r.yieldLeftovers {
			return Record[V]{Verdict: verdict, Value: raw.Value, Hash: hash, Offset: raw.Offset}, nil
		}
		return none, nil
	}
	if link.Seq != r.seq+1 || link.Partition != int(r.partition) {
		return none, r.damaged(raw.Offset, "record %d of partition %d follows record %d", link.Seq, link.Partition, r.seq)
	}
	r.seq, r.head = link.Seq, hash
	return Record[V]{Verdict: verdict, Value: raw.Value, Hash: hash, Offset: raw.Offset, Seq: link.Seq}, nil
}

func (r *Reader[V]) damaged(offset int64, format string, args ...any) error {
	return fmt.Errorf("%w at %s partition %d offset %d: %s", ErrDamaged, r.topic, r.partition, offset, fmt.Sprintf(format, args...))
}

// Offset returns the offset of the next record to be read.
func (r *Reader[V]) Offset() int64 { return r.next }

// Behind reports whether the partition is known to hold more.
func (r *Reader[V]) Behind() bool { return r.tail.behind() }

// Drain calls each for every accepted record that the partition held when the Reader last looked.
func (r *Reader[V]) Drain(ctx context.Context, each func(*Record[V]) error) error {
	for end := r.tail.end; r.next < end; {
		records, fault := r.Next(ctx)
		for i := range records {
			if err := each(&records[i]); errors.Is(err, ErrEnough) {
				return nil
			} else if err != nil {
				return err
			}
		}
		if fault != nil {
			return fault
		}
	}
	return nil
}

// Close ends the Reader's connection.
func (r *Reader[V]) Close() { r.tail.close() }

// Check returns an error that wraps ErrDamaged unless the log holds the record that a cursor names, or it has expired.
func Check[I, V any](ctx context.Context, l *Log, s events.Stream[I, V], partition int32, at Cursor) error {
	if err := read(ctx, l, s, partition, at, func(*Record[V]) error { return ErrEnough }); !IsExpired(err) {
		return err
	}
	return nil
}
