package trail

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/sluice/internal/stream"
)

// Sign returns a text as a note under the checkpoints' key.
func (t *Trail) Sign(text string) (string, error) {
	signed, err := note.Sign(&note.Note{Text: text}, t.signer)
	return string(signed), err
}

// Seal signs a cut, but only if its records are those that the checkpoints signed. So retention never hides a rewrite.
func (t *Trail) Seal(ctx context.Context, cut *stream.Cut) (string, error) {
	proof, err := t.Prove(ctx, cut.Stream, cut.Partition, cut.Seq)
	if err != nil {
		return "", err
	}
	if !bytes.Equal(proof.Record.Hash[:], cut.Hash) {
		return "", fmt.Errorf("%w: record %d of %s is not the one that was signed", stream.ErrDamaged, cut.Seq, proof.Checkpoint.Origin())
	}
	return t.Sign(cut.Text())
}

// expiredLeaves returns what a cut keeps of the records after its last whole tile. They have no Value.
func expiredLeaves(cut *stream.Cut) (leaves []*stream.Entry) {
	seq := cut.Seq / tileSize * tileSize
	for hash := range slices.Chunk(cut.Leaves, tlog.HashSize) {
		seq++
		leaves = append(leaves, &stream.Entry{Hash: stream.Hash(hash), Seq: seq})
	}
	return leaves
}

// skipTo grows the tree to a cut from what is left of its records: the checkpoints' tiles, and the cut's own leaves.
// Neither is believed until a checkpoint has matched. Those of earlier sizes can no longer be checked.
func (w *walk) skipTo(ctx context.Context, cut *stream.Cut, said claims) (expired int, _ *Fault, _ error) {
	if cut.Seq == 0 {
		return 0, nil, nil
	}
	whole := cut.Seq / tileSize
	if int64(len(said.tiles)) < whole || w.due == nil || w.due[len(w.due)-1].Size < cut.Seq {
		return 0, w.fault(cut.Seq, "it has expired, and the checkpoints that covered it were removed"), nil
	}
	for _, tile := range said.tiles[:whole] {
		w.addTile(tile)
	}
	for w.size = whole * tileSize; w.due[0].Size < w.size; w.due = w.due[1:] {
		if w.due[0].witnessed {
			expired++
		}
	}
	fault, err := w.check(ctx)
	for _, leaf := range expiredLeaves(cut) {
		if fault == nil && err == nil {
			fault, err = w.step(ctx, leaf)
		}
	}
	return expired, fault, err
}
