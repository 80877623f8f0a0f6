package trail

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
)

// maxStride caps the records between two checkpoints, so that their prints fit one record.
const maxStride = 128 << 10

// A Trail signs checkpoints and makes proofs. Any node may sign: at one size they all sign the same root.
type Trail struct {
	Log      *stream.Log
	Policies *stream.Policies
	Logger   *slog.Logger
	// Keep stores a copy of a tree's newest checkpoint outside the log.
	Keep func(*Checkpoint) error

	signer note.Signer
	public string
	turn   chan struct{} // held while the rest is in use
	read   int64         // of the checkpoints topic
	heads  map[treeName]*signed
}

type treeName struct {
	stream    string
	partition int32
}

// signed is a tree as far as its newest checkpoint, which is nil until it has one.
type signed struct {
	*tree
	checkpoint *Checkpoint
	kept       int64 // the size of the one outside the log
}

func (s *signed) signedSize() int64 {
	if s.checkpoint == nil {
		return 0
	}
	return s.checkpoint.Size
}

// New completes a Trail with the key that a seed gives.
func New(t *Trail, seed []byte) (_ *Trail, err error) {
	t.turn, t.heads = make(chan struct{}, 1), map[treeName]*signed{}
	t.signer, t.public, err = NewKey(seed)
	t.Log.Trust(t.public)
	return t, err
}

// PublicKey checks the checkpoints.
func (t *Trail) PublicKey() string { return t.public }

// Run signs each tree that has grown, every interval and once more when ctx ends.
func (t *Trail) Run(ctx context.Context, interval time.Duration) error {
	for ticks := time.Tick(interval); ; {
		signing, cancel := ctx, context.CancelFunc(func() {})
		select {
		case <-ticks:
		case <-ctx.Done():
			signing, cancel = context.WithTimeout(context.Background(), 3*time.Second)
		}
		_, err := t.Checkpoints(signing, true)
		cancel()
		if signing != ctx {
			return nil
		}
		if err != nil && ctx.Err() == nil {
			t.Logger.Error("no checkpoint was signed", "error", err)
		}
	}
}

// locked runs work with all the checkpoints that any node has signed.
func (t *Trail) locked(ctx context.Context, work func() error) (err error) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	t.read, err = t.Log.Scan(ctx, events.CheckpointsTopic, 0, t.read, func(raw *kgo.Record) error {
		if err := t.note(raw.Value); err != nil {
			t.Logger.Error("a checkpoint is ignored", "offset", raw.Offset, "error", err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = work()
	for _, s := range t.heads {
		if s.kept < s.signedSize() {
			if fault := t.Keep(s.checkpoint); fault != nil {
				return errors.Join(err, fault)
			}
			s.kept = s.signedSize()
		}
	}
	return err
}

func (t *Trail) note(value []byte) error {
	record, checkpoint, err := openRecord(value, t.public)
	if err != nil {
		return err
	}
	s := t.head(chainNamed(checkpoint.Stream), checkpoint.Partition)
	if checkpoint.Size <= s.signedSize() {
		return nil
	}
	known := int64(len(s.tiles)) - record.From/tileSize
	if known < 0 {
		return errors.New("an earlier one is missing")
	}
	for _, tile := range record.Tiles[known:] {
		s.addTile(tile)
	}
	s.checkpoint = checkpoint
	return nil
}

// openRecord checks a record's signature, and that the rest of it has the sizes that the note implies.
func openRecord(value []byte, public string) (*events.Checkpoint, *Checkpoint, error) {
	record, err := events.CheckpointCodec.Decode(value)
	if err != nil {
		return nil, nil, err
	}
	checkpoint, err := Open(record.Note, public)
	if err != nil {
		return nil, nil, err
	}
	whole := record.From >= 0 && int64(len(record.Tiles)) == checkpoint.Size/tileSize-record.From/tileSize &&
		int64(len(record.Prints)) == (checkpoint.Size-record.From)*printBytes
	for _, tile := range record.Tiles {
		whole = whole && len(tile.Root) == tlog.HashSize
	}
	if !whole {
		return nil, nil, errors.New("its parts do not add up")
	}
	return record, checkpoint, nil
}

func (t *Trail) head(chain *stream.Chain, partition int32) *signed {
	name := treeName{chain.Name, partition}
	if t.heads[name] == nil {
		t.heads[name] = &signed{tree: &tree{chain: chain, partition: partition, log: t.Log}}
	}
	return t.heads[name]
}

// Checkpoints returns the newest of each tree that has any records. If sign is set, it first signs those that have grown.
func (t *Trail) Checkpoints(ctx context.Context, sign bool) (newest []*Checkpoint, err error) {
	err = t.locked(ctx, func() (faults error) {
		for i := range stream.Chains {
			chain := &stream.Chains[i]
			ends, err := t.Log.Ends(ctx, chain.Topic)
			if err != nil {
				return err
			}
			for partition := range int32(len(ends)) {
				s := t.head(chain, partition)
				if sign && ends[partition] > 0 && (s.checkpoint == nil || ends[partition] != s.checkpoint.LastOffset+1) {
					faults = errors.Join(faults, t.extend(ctx, s))
				}
				if s.checkpoint != nil {
					newest = append(newest, s.checkpoint)
				}
			}
		}
		return faults
	})
	return newest, err
}

// extend signs a tree at the end of its partition, and only if it still holds what was signed before.
func (t *Trail) extend(ctx context.Context, s *signed) error {
	growing := s.rewound()
	var prints []byte
	var last *stream.Entry
	err := growing.read(ctx, int64(len(growing.tiles)), func(record *stream.Entry) error {
		growing.grow(record)
		if record.Seq == s.signedSize() {
			if same, err := growing.matches(ctx, s.checkpoint.TreeHead); err != nil || !same {
				return errors.Join(err, errRewritten(s))
			}
		}
		if record.Seq <= s.signedSize() {
			return nil
		}
		if prints, last = append(prints, record.Hash[:printBytes]...), record; len(prints) < maxStride*printBytes {
			return nil
		}
		defer func() { prints = nil }()
		return t.sign(ctx, s, growing, last, prints)
	})
	switch {
	case err != nil:
		return err
	case growing.size < s.signedSize():
		return errRewritten(s)
	case len(prints) == 0:
		return nil
	}
	return t.sign(ctx, s, growing, last, prints)
}

func errRewritten(s *signed) error {
	return fmt.Errorf("%w: %s is not what was signed; sluice verify log names the record", stream.ErrDamaged, s.checkpoint.Origin())
}

func (t *Trail) sign(ctx context.Context, s *signed, grown *tree, last *stream.Entry, prints []byte) error {
	root, err := tlog.TreeHash(grown.size, grown.storage(ctx))
	if err != nil {
		return err
	}
	head := &events.TreeHead{
		Log: t.signer.Name(), Stream: s.chain.Name, Partition: s.partition, Size: grown.size, Root: root[:],
		Time: time.Now().Truncate(time.Second), LastOffset: last.Offset, LastHash: last.Hash[:],
	}
	text, err := t.Sign(head.Text())
	if err != nil {
		return err
	}
	value, err := events.CheckpointCodec.Encode(&events.Checkpoint{
		Note: text, PolicyVersion: t.Policies.Latest().Version, From: s.signedSize(), Tiles: grown.tiles[len(s.tiles):], Prints: prints,
	})
	if err != nil {
		return err
	}
	if err := t.Log.Write(ctx, stream.Message{Topic: events.CheckpointsTopic, Key: []byte(head.Origin()), Value: value}); err != nil {
		return err
	}
	return t.note(value)
}
