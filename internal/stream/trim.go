package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"time"
)

// KeepDecided is how long a record stays on its in and work topics once it is decided.
const KeepDecided = time.Hour

const trimInterval = 5 * time.Minute

// A Trimmer deletes decided records from a stream's in and work topics.
type Trimmer struct {
	Log               *Log
	Stream, WorkTopic string
	// Path is a file for the marks, so that a node that restarts often still trims. Losing it only delays that.
	Path string
}

// A mark is a set of offsets, and when everything before them was first seen to be decided.
type mark struct {
	In, Work offsets
	Decided  time.Time
}

// Run trims until ctx ends.
func (t *Trimmer) Run(ctx context.Context) error {
	for wait := time.Minute; pause(ctx, wait) == nil; wait = trimInterval {
		if err := t.Step(ctx, time.Now()); err != nil && ctx.Err() == nil {
			t.Log.logger.Warn("trimming failed", "stream", t.Stream, "error", err)
		}
	}
	return nil
}

// Step marks what has been forwarded, and deletes what was seen to be decided KeepDecided ago.
func (t *Trimmer) Step(ctx context.Context, now time.Time) error {
	var marks, kept []mark
	if saved, err := os.ReadFile(t.Path); err == nil {
		_ = json.Unmarshal(saved, &marks) // torn by a crash: start again
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// In this order: what had been forwarded is then all before the work topic's end.
	forwarded, err := t.Log.committed(ctx, ForwardJob(t.Stream))
	if err != nil {
		return err
	}
	workEnds, err := listed(t.Log.admin.ListEndOffsets(ctx, t.WorkTopic))
	if err != nil {
		return err
	}
	decided, err := t.Log.committed(ctx, DecideJob(t.Stream))
	if err != nil {
		return err
	}
	if n := len(marks); n == 0 || !marks[n-1].Decided.IsZero() && !reflect.DeepEqual(marks[n-1].Work, workEnds) {
		marks = append(marks, mark{In: forwarded, Work: workEnds})
	}
	for _, m := range marks {
		switch {
		case m.Decided.IsZero() && reached(m.Work, decided):
			m.Decided = now
		case !m.Decided.IsZero() && now.Sub(m.Decided) >= KeepDecided:
			if err := t.Log.deleteBefore(ctx, stillPassed(m, forwarded, decided)); err != nil {
				return fmt.Errorf("delete records: %w", err)
			}
			continue
		}
		kept = append(kept, m)
	}
	saved, err := json.Marshal(kept)
	if err != nil {
		return err
	}
	return os.WriteFile(t.Path, saved, 0o600)
}

// stillPassed returns a mark's offsets, leaving out any that its job is no longer past, as when a topic was made again.
func stillPassed(m mark, forwarded, decided offsets) offsets {
	limits := offsets{}
	for _, pair := range [][2]offsets{{m.In, forwarded}, {m.Work, decided}} {
		for topic, partitions := range pair[0] {
			for partition, offset := range partitions {
				if offset > 0 && offset <= pair[1][topic][partition] {
					limits.set(topic, partition, offset)
				}
			}
		}
	}
	return limits
}
