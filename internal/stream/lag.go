package stream

import (
	"cmp"
	"context"
)

// Behind counts the records of a topic that a job is not yet known to have handled. Jobs say how far they have come every commitInterval.
func (l *Log) Behind(ctx context.Context, job, topic string) (records int64, err error) {
	starts, startsErr := listed(l.admin.ListStartOffsets(ctx, topic))
	ends, endsErr := listed(l.admin.ListCommittedOffsets(ctx, topic))
	committed, err := l.committed(ctx, job)
	for partition, end := range ends[topic] {
		records += max(0, end-max(starts[topic][partition], committed[topic][partition]))
	}
	return records, cmp.Or(startsErr, endsErr, err)
}
