package replay

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
)

// find returns the record with an id.
func (h *History) find(ctx context.Context, tenant, id string) (*sighting, error) {
	id = events.CaseID(id)
	var found *sighting
	var err error
	if p, seq, ok := h.placeOf(id); ok {
		found, err = h.recordAt(ctx, p, seq)
	}
	if err == nil && (found == nil || found.id() != id || found.stamp.Tenant != tenant) {
		return nil, events.Reject(events.CodeNotFound, "tenant %s has no record %.64q", tenant, id)
	}
	return found, err
}

func (h *History) placeOf(id string) (p part, seq int64, ok bool) {
	code, partition, seq, ok := events.ParseID(id)
	p = part{flow: flowWhere(func(f anyFlow) bool { return f.code() == code }), partition: partition}
	return p, seq, ok && p.flow != nil && seq > 0 && seq <= h.end(p)
}

// recordAt returns nil if the partition is shorter.
func (h *History) recordAt(ctx context.Context, p part, seq int64) (found *sighting, err error) {
	if cut := h.cut(p); seq <= cut.Seq {
		return nil, &stream.Expired{Cut: cut}
	}
	err = h.checkpoints(ctx, func(head *events.TreeHead) {
		if head.Stream == p.flow.name() && head.Partition == p.partition && head.Size < seq {
			p.from = cursorOf(head)
		}
	})
	if err != nil {
		return nil, err
	}
	err = p.flow.scan(ctx, h, p, func(s *sighting) error {
		if s.link.Seq < seq {
			return nil
		}
		found = s
		return stream.ErrEnough
	})
	return found, err
}

// firstOf returns a time before which none of some records was written, or zero if one has expired.
func (h *History) firstOf(ctx context.Context, set ids) (first time.Time, err error) {
	type place struct {
		flow      anyFlow
		partition int32
	}
	lowest := map[place]int64{}
	for id := range set {
		if p, seq, ok := h.placeOf(id); ok {
			if at := (place{p.flow, p.partition}); lowest[at] == 0 || seq < lowest[at] {
				lowest[at] = seq
			}
		}
	}
	for at, seq := range lowest {
		record, err := h.recordAt(ctx, part{flow: at.flow, partition: at.partition}, seq)
		if stream.IsExpired(err) {
			return time.Time{}, nil
		} else if err != nil {
			return first, err
		}
		if record != nil && (first.IsZero() || record.stamp.Time.Before(first)) {
			first = record.stamp.Time
		}
	}
	return first, nil
}

// checkpoints calls each for those that are within the history. They are only places to start from, so their signatures are not checked.
func (h *History) checkpoints(ctx context.Context, each func(*events.TreeHead)) error {
	_, err := h.log.Scan(ctx, events.CheckpointsTopic, 0, 0, func(raw *kgo.Record) error {
		if _, head, fault := events.DecodeCheckpoint(raw.Value); fault == nil && raw.Offset < h.extents[events.CheckpointsTopic][0] {
			each(head)
		}
		return nil
	})
	return err
}

func cursorOf(head *events.TreeHead) stream.Cursor {
	return stream.Cursor{Offset: head.LastOffset, Seq: head.Size, Hash: head.LastHash}
}

// partsSince lists every partition, from its last checkpoint that has nothing of a time or later.
func (h *History) partsSince(ctx context.Context, tenant string, from time.Time) ([]part, error) {
	parts := h.parts(flows...)
	if from.IsZero() || events.Value(h.latest.Tenant(tenant)).History {
		return parts, nil
	}
	err := h.checkpoints(ctx, func(head *events.TreeHead) {
		for i, p := range parts {
			if p.flow.name() == head.Stream && p.partition == head.Partition && head.Time.Add(time.Second).Before(from) {
				parts[i].from = cursorOf(head)
			}
		}
	})
	for i, p := range parts {
		if err != nil || p.from.Seq == 0 {
			continue
		}
		// The signer's clock may have been behind. The partition's own is the latest time in it.
		var value []byte
		value, err = h.log.ValueAt(ctx, p.flow.topic(), p.partition, p.from.Offset)
		if last, fault := p.flow.read(value); fault == nil && !last.link.Clock.Before(from) {
			parts[i].from = stream.Cursor{}
		}
	}
	return parts, err
}
