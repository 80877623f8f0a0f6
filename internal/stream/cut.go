package stream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/mod/sumdb/note"

	"example.com/sluice/events"
)

// TileSize is how many records make one tile of a partition's Merkle tree.
const TileSize = 256

// A Cut is the signed statement that a partition's records up to a cursor have expired. It names the snapshot that stands for
// them, and the two together are the partition's base. The zero value is of a partition that has all its records.
type Cut struct {
	Stream    string `json:"stream"`
	Partition int32  `json:"partition"`
	Cursor
	// Clock is the partition's at the last expired record.
	Clock time.Time `json:"clock"`
	// Leaves has the hashes of the expired records after the last whole tile, which proofs of later ones need.
	Leaves []byte `json:"leaves"`
	// Snapshot is its SHA-256.
	Snapshot []byte    `json:"snapshot"`
	Signed   time.Time `json:"signed"`
}

const cutFormat = "sluice-base/1"

// Start returns the offset of the first record that is kept.
func (c *Cut) Start() int64 { return c.Offset + min(c.Seq, 1) }

// Text returns what is signed.
func (c *Cut) Text() string { return Statement(cutFormat, c) }

// Statement returns the text of a note that says a value in a format.
func Statement(format string, value any) string {
	text, _ := json.Marshal(value) // it holds only plain values
	return format + "\n" + string(text) + "\n"
}

// OpenStatement checks the signature on a Statement, and reads its value.
func OpenStatement(signed, publicKey, format string, value any) error {
	verifier, err := note.NewVerifier(strings.TrimSpace(publicKey))
	if err != nil {
		return fmt.Errorf("the public key: %w", err)
	}
	opened, err := note.Open([]byte(signed), note.VerifierList(verifier))
	if err != nil {
		return fmt.Errorf("it is not signed by %s: %w", verifier.Name(), err)
	}
	found, text, _ := strings.Cut(opened.Text, "\n")
	if found != format {
		return fmt.Errorf("its format is %.40q, and this Sluice reads %s", found, format)
	}
	return json.Unmarshal([]byte(text), value)
}

// Expired is the error for records that retention has removed. It is not damage.
type Expired struct{ Cut }

func (e *Expired) Error() string {
	return fmt.Sprintf("retention has removed records 1 to %d of %s partition %d, the last of them from %s",
		e.Seq, e.Stream, e.Partition, e.Clock.UTC().Format(time.RFC3339))
}

// Unwrap gives the API's answer.
func (e *Expired) Unwrap() error { return events.Reject(events.CodeNotFound, "%s", e.Error()) }

// IsExpired reports whether an error wraps an Expired.
func IsExpired(err error) bool {
	_, is := errors.AsType[*Expired](err)
	return is
}

// Trust sets the key that must have signed a cut. Without it, every trim is damage.
func (l *Log) Trust(publicKey string) { l.trusted.Store(publicKey) }

func named(name string) events.Stream[any, any] { return events.Stream[any, any]{Name: name} }

// Cut returns a partition's cut if the record at a cursor has been removed, and otherwise the zero Cut.
// A trim that no signed cut covers is damage.
func (l *Log) Cut(ctx context.Context, name string, partition int32, at Cursor) (Cut, error) {
	topic := named(name).VerdictTopic()
	starts, err := l.starts(ctx, topic)
	start := starts[topic][partition]
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		err = nil // a Reader tells whether that is damage
	}
	if err != nil || start <= at.Offset {
		return Cut{}, err
	}
	return l.cutBefore(ctx, name, partition, start)
}

// Cuts returns those of all the partitions that have one. It leaves out any that is damaged, which reading it will show.
func (l *Log) Cuts(ctx context.Context) (cuts []Cut, err error) {
	for _, chain := range Chains {
		starts, err := l.starts(ctx, chain.Topic)
		if err != nil {
			return nil, err
		}
		for partition, start := range starts[chain.Topic] {
			if start == 0 {
				continue
			}
			if cut, err := l.cutBefore(ctx, chain.Name, partition, start); err == nil {
				cuts = append(cuts, cut)
			} else if !errors.Is(err, ErrDamaged) {
				return nil, err
			}
		}
	}
	return cuts, nil
}

func (l *Log) starts(ctx context.Context, topic string) (offsets, error) {
	if l.archive != nil {
		return l.archive.starts(topic), nil
	}
	return listed(l.admin.ListStartOffsets(ctx, topic))
}

// Kept returns a cursor as it is, or if records after it have expired, that of the last of those.
func (l *Log) Kept(ctx context.Context, name string, partition int32, from Cursor) (Cursor, error) {
	cut, err := l.Cut(ctx, name, partition, from)
	if cut.Seq > from.Seq {
		return cut.Cursor, nil
	}
	return from, err
}

// cutBefore returns the earliest cut that covers all before an offset. A later one may not have taken effect yet.
func (l *Log) cutBefore(ctx context.Context, name string, partition int32, start int64) (earliest Cut, err error) {
	at := place{BaseTopic(name), partition}
	key, _ := l.trusted.Load().(string)
	open := func(signed string) (cut Cut, covers bool) {
		fault := OpenStatement(signed, key, cutFormat, &cut)
		return cut, fault == nil && cut.Stream == name && cut.Partition == partition && cut.Start() >= start
	}
	if known, ok := l.notes.Load(at); ok {
		if cut, covers := open(known.(string)); covers && cut.Start() == start {
			return cut, nil
		}
	}
	err = l.scanBases(ctx, at, func(raw *kgo.Record) error {
		if !bytes.HasSuffix(raw.Key, []byte(noteSuffix)) {
			return nil
		}
		if cut, covers := open(string(raw.Value)); covers && (earliest.Seq == 0 || cut.Seq < earliest.Seq) {
			earliest = cut
			l.notes.Store(at, string(raw.Value))
		}
		return nil
	})
	if err == nil && earliest.Seq == 0 {
		err = fmt.Errorf("%w at %s partition %d: it has been trimmed to start at offset %d, and no signed snapshot on %s covers that",
			ErrDamaged, named(name).VerdictTopic(), partition, start, at.topic)
	}
	return earliest, err
}

// scanBases takes a topic that is not there for an empty one, since only retention makes it.
func (l *Log) scanBases(ctx context.Context, at place, each func(*kgo.Record) error) error {
	ends, err := l.Ends(ctx, at.topic)
	if err == nil && ends[at.partition] > 0 {
		_, err = l.Scan(ctx, at.topic, at.partition, 0, each)
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, ErrEnough) {
		return nil
	}
	return err
}

// A base is its snapshot's chunks and then its note. Each key begins with the cut's sequence number.
const noteSuffix = "/note"

func (c *Cut) keyPrefix() string { return fmt.Sprintf("%d/%x", c.Seq, c.Snapshot) }

func (c *Cut) message(suffix string, value []byte) Message {
	return Message{Topic: BaseTopic(c.Stream), Partition: c.Partition, Key: []byte(c.keyPrefix() + suffix), Value: value}
}

func (c *Cut) messages(snapshot chunks) (messages []Message) {
	for i, chunk := range snapshot {
		messages = append(messages, c.message(fmt.Sprint("/", i), chunk))
	}
	return messages
}

// scanBase calls each for the records of one base.
func (l *Log) scanBase(ctx context.Context, cut *Cut, each func(suffix string, raw *kgo.Record) error) error {
	prefix := cut.keyPrefix()
	return l.scanBases(ctx, place{BaseTopic(cut.Stream), cut.Partition}, func(raw *kgo.Record) error {
		if suffix, ok := strings.CutPrefix(string(raw.Key), prefix); ok {
			return each(suffix, raw)
		}
		return nil
	})
}

// readBase returns the snapshot that a cut names. A write that was tried again leaves some chunks twice.
func (l *Log) readBase(ctx context.Context, cut *Cut) (data chunks, err error) {
	err = l.scanBase(ctx, cut, func(suffix string, raw *kgo.Record) error {
		if suffix == fmt.Sprint("/", len(data)) {
			data = append(data, raw.Value)
		}
		return nil
	})
	if err != nil || bytes.Equal(data.hash(), cut.Snapshot) {
		return data, err
	}
	return nil, l.overtaken(ctx, cut.Stream, cut.Partition, cut.Start(), fmt.Errorf(
		"%w at %s partition %d: the snapshot of records 1 to %d is not the one that was signed", ErrDamaged, BaseTopic(cut.Stream), cut.Partition, cut.Seq))
}

// overtaken returns an Expired in place of some damage, if retention has removed an offset while it was being read.
func (l *Log) overtaken(ctx context.Context, name string, partition int32, offset int64, damage error) error {
	cut, err := l.Cut(ctx, name, partition, Cursor{Offset: offset})
	switch {
	case err == nil && cut.Seq > 0:
		return fmt.Errorf("try again: meanwhile %w", &Expired{cut})
	case err == nil || errors.Is(err, ErrDamaged):
		return damage
	}
	return err
}

// lost explains a fetch that the broker refused. A Reader that is fed from memory leaves its client behind, where retention may get to it.
func (r *Reader[V]) lost(ctx context.Context, refusal error) error {
	damage := r.damaged(r.next, "%v", refusal)
	if !errors.Is(refusal, kerr.OffsetOutOfRange) {
		return damage
	}
	_, end, err := r.log.bounds(ctx, r.topic, r.partition)
	if err != nil || r.next > end {
		return cmp.Or(err, damage)
	}
	return r.log.overtaken(ctx, r.name, r.partition, 0, damage)
}

// afterCut places a Reader whose cursor's own record is gone. Only the cut's cursor can be gone on from.
func (r *Reader[V]) afterCut(cut Cut, err error) error {
	switch from := r.from; {
	case err != nil:
		return err
	case from.Seq < cut.Seq:
		return &Expired{cut}
	case from.Seq > cut.Seq || !bytes.HasPrefix(cut.Hash, from.Hash):
		return r.damaged(from.Offset, "the record that expired there is not the one seen before")
	}
	r.from, r.next, r.head = Cursor{}, cut.Start(), Hash(cut.Hash)
	return nil
}
