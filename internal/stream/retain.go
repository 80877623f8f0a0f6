package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// BaseTopic holds the signed snapshots that stand for a stream's expired verdicts.
func BaseTopic(stream string) string { return "sluice.bases." + stream }

// A Retainer removes a stream's old verdicts behind a signed snapshot. It is safe beside a stale one on another node.
type Retainer[I, V any] struct {
	Log       *Log
	Processor *Processor[I, V]
	// Followers are the jobs that must have passed a record first.
	Followers []string
	// Seal returns a cut's signed note, once a checkpoint covers its records.
	Seal func(context.Context, *Cut) (string, error)
}

// Expire removes the records from before a time.
func (r *Retainer[I, V]) Expire(ctx context.Context, before time.Time) error {
	topic := r.Processor.VerdictTopic()
	ends, err := r.Log.Ends(ctx, topic)
	if err != nil {
		return err
	}
	if _, err := r.Log.ensure(ctx, trimmed, int32(len(ends)), BaseTopic(r.Processor.Name)); err != nil {
		return err
	}
	slowest := map[int32]string{}
	for _, job := range r.Followers {
		passed, err := r.Log.committed(ctx, job)
		if err != nil {
			return err
		}
		for partition, end := range ends {
			if passed[topic][partition] < end {
				ends[partition], slowest[partition] = passed[topic][partition], job
			}
		}
	}
	var faults error
	for partition, limit := range ends {
		held, err := r.expire(ctx, partition, limit, before)
		if faults = errors.Join(faults, err); held && slowest[partition] != "" {
			r.Log.logger.Warn("retention waits for a job that is behind", "topic", topic, "partition", partition, "job", slowest[partition])
		}
	}
	return faults
}

// expire reports whether it had to leave records that are due, because they are not before the limit.
func (r *Retainer[I, V]) expire(ctx context.Context, partition int32, limit int64, before time.Time) (held bool, err error) {
	p := r.Processor
	old, err := r.Log.Cut(ctx, p.Name, partition, Cursor{})
	if err != nil {
		return false, err
	}
	cut := Cut{Stream: p.Name, Partition: partition, Leaves: old.Leaves}
	var machine *Machine[I, V]
	err = read(ctx, r.Log, p.Stream, partition, old.Cursor, func(record *Record[V]) (err error) {
		link, _, _ := p.Parts(record.Verdict)
		due := link.Clock.Before(before)
		if held = due && record.Offset >= limit; held || !due {
			return ErrEnough
		}
		if machine == nil {
			if machine, err = MachineAt(ctx, r.Log, p, partition, old); err != nil {
				return err
			}
		}
		cut.Cursor, cut.Clock = record.Cursor(), link.Clock
		if cut.Leaves = append(cut.Leaves, record.Hash[:]...); record.Seq%TileSize == 0 {
			cut.Leaves = nil
		}
		machine.Evolve(record.Verdict, record.Hash)
		return nil
	})
	if err != nil || machine == nil {
		return held, err
	}
	if err := r.writeBase(ctx, &cut, machine); err != nil {
		return held, err
	}
	expired := offsets{}
	expired.set(p.VerdictTopic(), partition, cut.Start())
	if err := r.Log.deleteBefore(ctx, expired); err != nil {
		return held, fmt.Errorf("delete records: %w", err)
	}
	r.Log.logger.Info("records expired", "topic", p.VerdictTopic(), "partition", partition, "records", cut.Seq-old.Seq, "through", cut.Clock)
	return held, r.Log.dropBasesBefore(ctx, &cut)
}

// writeBase returns once the base is durable, and has been read back and opened.
func (r *Retainer[I, V]) writeBase(ctx context.Context, cut *Cut, machine *Machine[I, V]) error {
	data, err := machine.encode(cut.Cursor)
	if err != nil {
		return err
	}
	cut.Snapshot, cut.Signed = data.hash(), Now()
	signed, err := r.Seal(ctx, cut)
	if err != nil {
		return err
	}
	if err := r.Log.Write(ctx, cut.messages(data)...); err != nil {
		return err
	}
	if _, err := MachineAt(ctx, r.Log, r.Processor, cut.Partition, *cut); err != nil {
		return err
	}
	return r.Log.Write(ctx, cut.message(noteSuffix, []byte(signed)))
}

// dropBasesBefore stops at the first record of any base that is not older, which another node may be writing.
func (l *Log) dropBasesBefore(ctx context.Context, cut *Cut) error {
	at, older := place{BaseTopic(cut.Stream), cut.Partition}, offsets{}
	err := l.scanBases(ctx, at, func(raw *kgo.Record) error {
		var seq int64
		if _, fault := fmt.Sscanf(string(raw.Key), "%d/", &seq); fault != nil || seq >= cut.Seq {
			return ErrEnough
		}
		older.set(at.topic, at.partition, raw.Offset+1)
		return nil
	})
	if err != nil || len(older) == 0 {
		return err
	}
	return l.deleteBefore(ctx, older)
}

// MachineAt returns a partition's machine as it stood at a cut. Unlike a cache, a base is opened whatever version made it.
func MachineAt[I, V any](ctx context.Context, l *Log, p *Processor[I, V], partition int32, cut Cut) (*Machine[I, V], error) {
	machine := NewMachine(p, partition)
	if cut.Seq == 0 {
		return machine, nil
	}
	data, err := l.readBase(ctx, &cut)
	if err != nil {
		return nil, err
	}
	saved, rest := openSnapshot(data)
	if err := machine.load(saved, rest); err != nil {
		return nil, fmt.Errorf("%w: the snapshot of version %q on %s partition %d does not open: %w", ErrDamaged, saved.Version, BaseTopic(p.Name), partition, err)
	}
	return machine, nil
}

// FirstMachine returns a partition's machine before the first record that is kept, and the cut that it stands at.
func FirstMachine[I, V any](ctx context.Context, l *Log, p *Processor[I, V], partition int32) (*Machine[I, V], Cut, error) {
	cut, err := l.Cut(ctx, p.Name, partition, Cursor{})
	if err != nil {
		return nil, cut, err
	}
	machine, err := MachineAt(ctx, l, p, partition, cut)
	return machine, cut, err
}
