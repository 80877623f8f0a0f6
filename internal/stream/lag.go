package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sourcegraph/conc/pool"
)

// Behind counts the records of a topic that a job is not yet known to have handled. Jobs say how far they have come every commitInterval.
func (l *Log) Behind(ctx context.Context, job, topic string) (int64, error) {
	lags, err := l.Lags(ctx, map[string][]string{job: {topic}})
	return lags[job], err
}

// Lags is Behind for many jobs, each with its topics.
func (l *Log) Lags(ctx context.Context, jobs map[string][]string) (map[string]int64, error) {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(jobs))...))))
	starts, startsErr := listed(l.admin.ListStartOffsets(ctx, all...))
	ends, endsErr := listed(l.admin.ListCommittedOffsets(ctx, all...))
	if err := cmp.Or(startsErr, endsErr); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	lags, asking := map[string]int64{}, pool.New().WithErrors().WithFirstError()
	for job, topics := range jobs {
		asking.Go(func() error {
			committed, err := l.committed(ctx, job)
			var records int64
			for _, topic := range topics {
				for partition, end := range ends[topic] {
					records += max(0, end-max(starts[topic][partition], committed[topic][partition]))
				}
			}
			mu.Lock()
			defer mu.Unlock()
			lags[job] = records
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	return lags, nil
}

// A Setback is a job's record of failures on this node.
type Setback struct {
	Failures int64
	Last     error
	At       time.Time
}

// Halted reports whether the job has given up on a partition.
func (s Setback) Halted() bool { return errors.Is(s.Last, ErrDamaged) }

type setbacks struct {
	mu    sync.Mutex
	byJob map[string]Setback
}

// note takes a job's name, with or without its partition.
func (s *setbacks) note(name string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byJob == nil {
		s.byJob = map[string]Setback{}
	}
	job, _, _ := strings.Cut(name, "/")
	setback := s.byJob[job]
	if setback.Failures++; !setback.Halted() {
		setback.Last, setback.At = fmt.Errorf("%s: %w", name, err), time.Now()
	}
	s.byJob[job] = setback
}

// Setbacks returns those of each job that has failed since the start.
func (l *Log) Setbacks() map[string]Setback {
	l.setbacks.mu.Lock()
	defer l.setbacks.mu.Unlock()
	return maps.Clone(l.setbacks.byJob)
}
