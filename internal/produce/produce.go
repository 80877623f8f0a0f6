// Package produce writes a file of JSON Lines to a tenant's in topic, and can pair each line with its result.
package produce

import (
	"context"
	"fmt"
	"io"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
)

const (
	chunkEvents = 4096
	chunkBytes  = 4 << 20
	// resultTimeout is how long to wait when no result at all arrives.
	resultTimeout = time.Minute
)

// A Job says what to do with each line's outcome. Both are called in the order of the file.
type Job struct {
	// Skipped gets each line that is not a valid event, or that the server rejected. The rest go on.
	Skipped func(line int, err error)
	// Answered, if set, makes Run wait for the verdicts.
	Answered func(*events.Action, *events.ActionResult) error
}

type run struct {
	Job
	producer         *client.Producer
	results          *client.Results
	actions          []*events.Action
	lines            []int
	bytes            int
	produced, failed int
}

// Run returns how many events are durable on the topic, and how many lines were skipped.
func (j Job) Run(ctx context.Context, connection *client.Connection, in io.Reader) (produced, failed int, err error) {
	r := &run{Job: j}
	if r.producer, err = client.NewProducer(connection); err != nil {
		return 0, 0, err
	}
	defer r.producer.Close()
	if j.Answered != nil {
		if r.results, err = client.NewResults(ctx, connection); err != nil {
			return 0, 0, err
		}
		defer r.results.Close()
	}
	err = r.file(ctx, in)
	return r.produced, r.failed, err
}

func (r *run) file(ctx context.Context, in io.Reader) error {
	for line, err := range events.Lines(in) {
		if err != nil {
			return fmt.Errorf("line %d: %w", line.Number, err)
		}
		action, err := events.ParseAction(line.Text)
		if err == nil {
			err = action.Check()
		}
		if err != nil {
			r.skip(line.Number, err)
		} else {
			r.actions, r.lines, r.bytes = append(r.actions, action), append(r.lines, line.Number), r.bytes+len(line.Text)
		}
		if line.Idle || len(r.actions) >= chunkEvents || r.bytes >= chunkBytes {
			if err := r.flush(ctx); err != nil {
				return err
			}
		}
	}
	return r.flush(ctx)
}

func (r *run) skip(line int, err error) {
	r.failed++
	r.Skipped(line, err)
}

func (r *run) flush(ctx context.Context) error {
	actions, lines := r.actions, r.lines
	r.actions, r.lines, r.bytes = nil, nil, 0
	receipts, err := r.producer.Produce(ctx, actions...)
	if err != nil {
		return fmt.Errorf("lines %d to %d: %w", lines[0], lines[len(lines)-1], err)
	}
	r.produced += len(actions)
	if r.results == nil {
		return nil
	}
	results, err := r.await(ctx, receipts)
	if err != nil {
		return fmt.Errorf("wait for the verdicts: %w", err)
	}
	for i, receipt := range receipts {
		if result := results[receipt]; result.Decision == nil {
			r.skip(lines[i], result.Rejection)
		} else if err := r.Answered(actions[i], result); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) await(ctx context.Context, receipts []client.Receipt) (map[client.Receipt]*events.ActionResult, error) {
	results := map[client.Receipt]*events.ActionResult{}
	for _, receipt := range receipts {
		results[receipt] = nil
	}
	for missing := len(receipts); missing > 0; {
		waiting, cancel := context.WithTimeout(ctx, resultTimeout)
		arrived, err := r.results.Next(waiting)
		cancel()
		if err != nil {
			return nil, err
		}
		for _, result := range arrived {
			receipt := client.Receipt{Partition: result.Partition, Offset: result.Offset}
			if earlier, ours := results[receipt]; ours && earlier == nil {
				results[receipt] = result
				missing--
			}
		}
	}
	return results, nil
}
