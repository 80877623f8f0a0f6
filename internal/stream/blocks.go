package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/blocklace"
)

// Blocks is the processor of Blocklace blocks.
var Blocks = &Processor[events.BlockInput, events.BlockVerdict]{
	Stream:          events.Blocks,
	New:             func() State[events.BlockInput, events.BlockVerdict] { return blocklace.NewState() },
	RuleVersion:     func(v *events.BlockVerdict) *string { return &v.RuleVersion },
	Partition:       admit.BlockPartition,
	SnapshotVersion: blocklace.Version,
}

var _ Keeper[events.BlockInput, events.BlockVerdict] = (*blocklace.State)(nil)

// ReadBlocks returns the verdicts that brought some blocks of one partition, in the same order. Only they hold the content.
func (l *Log) ReadBlocks(ctx context.Context, blocks []events.BlockNode) ([]*events.BlockVerdict, error) {
	const worthSeeking = 20_000 // records
	type target struct {
		index int
		seq   int64
	}
	var partition int32
	wanted, found := make([]target, len(blocks)), make([]*events.BlockVerdict, len(blocks))
	for i, b := range blocks {
		wanted[i].index = i
		_, partition, wanted[i].seq, _ = events.ParseID(b.AuditID)
	}
	slices.SortFunc(wanted, func(a, b target) int { return cmp.Compare(a.seq, b.seq) })
	for len(wanted) > 0 {
		if cut, err := l.Cut(ctx, events.Blocks.Name, partition, Cursor{Offset: wanted[0].seq - 1}); err == nil && wanted[0].seq <= cut.Seq {
			return nil, fmt.Errorf("block %s: %w", blocks[wanted[0].index].Hash, &Expired{cut})
		}
		// Rivals only push a record further on. One that has the block's hash has its content too.
		_, err := l.Scan(ctx, events.Blocks.VerdictTopic(), partition, wanted[0].seq-1, func(record *kgo.Record) error {
			if record.Offset < wanted[0].seq-1 {
				return nil
			}
			v, err := events.Blocks.Verdicts.Decode(record.Value)
			if err != nil || v.Link.Seq != wanted[0].seq || v.Hash != blocks[wanted[0].index].Hash || !v.Stored() {
				return err
			}
			if found[wanted[0].index], wanted = v, wanted[1:]; len(wanted) == 0 || wanted[0].seq > record.Offset+worthSeeking {
				return ErrEnough
			}
			return nil
		})
		if err == nil {
			err = fmt.Errorf("%w: it lacks block %s", ErrDamaged, blocks[wanted[0].index].Hash)
		}
		if !errors.Is(err, ErrEnough) {
			return nil, err
		}
	}
	return found, nil
}
