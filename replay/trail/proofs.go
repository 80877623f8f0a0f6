package trail

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
)

// ErrNotFound means that the log has no such tree, record or size.
var ErrNotFound = errors.New("the log has no such record")

// covering returns a tree with a checkpoint of at least a size, which it signs if need be.
func (t *Trail) covering(ctx context.Context, name string, partition int32, size int64) (covered *tree, checkpoint *Checkpoint, err error) {
	chain := chainNamed(name)
	if chain == nil || size < 1 {
		return nil, nil, ErrNotFound
	}
	ends, err := t.Log.Ends(ctx, chain.Topic)
	if err != nil {
		return nil, nil, err
	}
	if size > ends[partition] {
		return nil, nil, ErrNotFound
	}
	err = t.locked(ctx, func() (err error) {
		s := t.head(chain, partition)
		if s.signedSize() < size {
			err = t.extend(ctx, s)
		}
		if err == nil && s.signedSize() < size {
			err = ErrNotFound
		}
		covered, checkpoint = s.rewound(), s.checkpoint
		return err
	})
	return covered, checkpoint, err
}

// An Inclusion proves that a record is in a signed tree. Its hashes are those of RFC 6962.
type Inclusion struct {
	Record     *stream.Entry
	Hashes     tlog.RecordProof
	Checkpoint *Checkpoint
}

// Prove returns the proof of a partition's record with a sequence number.
func (t *Trail) Prove(ctx context.Context, name string, partition int32, seq int64) (*Inclusion, error) {
	covered, checkpoint, err := t.covering(ctx, name, partition, seq)
	if err != nil {
		return nil, err
	}
	if cut, err := t.Log.Cut(ctx, name, partition, stream.Cursor{Offset: seq - 1}); err == nil && seq <= cut.Seq {
		return nil, &stream.Expired{Cut: cut}
	}
	proof := &Inclusion{Checkpoint: checkpoint}
	err = covered.read(ctx, (seq-1)/tileSize, func(record *stream.Entry) error {
		if record.Seq < seq || record.Value == nil {
			return nil
		}
		proof.Record = record
		return stream.ErrEnough
	})
	if err == nil {
		proof.Hashes, err = tlog.ProveRecord(checkpoint.Size, seq-1, covered.storage(ctx))
	}
	if err == nil && (proof.Record == nil || tlog.CheckRecord(proof.Hashes, checkpoint.Size, tlog.Hash(checkpoint.Root), seq-1, tlog.Hash(proof.Record.Hash)) != nil) {
		err = fmt.Errorf("%w: record %d of %s is not the one that was signed", stream.ErrDamaged, seq, checkpoint.Origin())
	}
	return proof, err
}

// ProveGrowth returns the proof that a tree at one size is the start of the tree at another. If to
// is 0, that is the size of the checkpoint that it returns.
func (t *Trail) ProveGrowth(ctx context.Context, name string, partition int32, from, to int64) (tlog.TreeProof, *Checkpoint, error) {
	covered, checkpoint, err := t.covering(ctx, name, partition, max(from, to))
	if err != nil {
		return nil, nil, err
	}
	if to == 0 {
		to = checkpoint.Size
	}
	if from < 1 || from > to {
		return nil, nil, events.Reject(events.CodeInvalid, "from must be at least 1, and no more than to")
	}
	proof, err := tlog.ProveTree(to, from, covered.storage(ctx))
	return proof, checkpoint, err
}
