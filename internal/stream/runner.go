package stream

import (
	"context"
	"fmt"
	"log/slog"
)

// A Runner decides a stream's inputs, on whichever of its partitions this node is given.
type Runner[I, V any] struct {
	Log       *Log
	Processor *Processor[I, V]
	Policies  *Policies
	Replies   *Replies
	// SnapshotBytes is the least verdict data between two snapshots.
	SnapshotBytes int
	// Begin starts whatever side effect a Keeper's pending work calls for, without waiting. It may read
	// the state only until it returns. Its context ends if the partition is lost.
	Begin func(ctx context.Context, state State[I, V], id string)
	// Accepted, if set, is told of the verdicts that this node wrote, before their callers are.
	Accepted func([]Record[V])
}

// DecideJob names the job that decides a stream.
func DecideJob(stream string) string { return "decide." + stream }

// Start returns the function that runs until its context ends. From now until this node has folded
// its partitions, the Log is not Ready.
func (r *Runner[I, V]) Start() func(context.Context) error {
	job := DecideJob(r.Processor.Name)
	name := func(partition int32) string { return fmt.Sprintf("%s/%d", job, partition) }
	// A stream that has had no record has nothing to fold, so it is ready before it starts.
	topics := among(r.Processor.WorkTopic(), r.Processor.VerdictTopic())
	var starting error
	if r.Log.hasWork(topics) {
		starting = errStarting
	}
	r.Log.setFault(job, starting)
	level := slog.LevelInfo
	if r.Log.alone() { // it gets them all
		level = slog.LevelDebug
	}
	joined := func(partitions []int32) {
		if len(partitions) > 0 {
			r.Log.logger.Log(context.Background(), level, "got partitions", "job", job, "partitions", partitions)
		}
		for _, partition := range partitions {
			r.Log.setFault(name(partition), starting)
		}
		r.Log.setFault(job, nil)
		starting = errStarting
	}
	work := func(ctx context.Context, m *member, partition int32) {
		defer r.Log.setFault(name(partition), nil)
		_ = r.Log.keepRunning(ctx, name(partition), func() error {
			o := &owner[I, V]{Runner: r, partition: partition}
			err := o.run(ctx, func() { r.Log.setFault(name(partition), nil) }, func(next int64) {
				m.save(place{r.Processor.WorkTopic(), partition}, progress{offset: next})
			})
			r.Log.setFault(name(partition), err)
			return err
		})
		<-ctx.Done()
	}
	return func(ctx context.Context) error {
		if !r.Log.awaitWork(ctx, topics) {
			return nil
		}
		return r.Log.shareNow(ctx, job, r.Processor.WorkTopic(), joined, work)
	}
}
