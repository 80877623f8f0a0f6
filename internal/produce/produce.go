// Package produce writes a file of JSON Lines to a tenant's in topic, and can pair each line with its result.
package produce

import (
	"cmp"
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
	// resultTimeout is how long to wait when no result at all arrives. A judge may take two minutes.
	resultTimeout = 3 * time.Minute
)

// A Job says what to do with each line's outcome. Both are called in the order of the file.
type Job struct {
	// Skipped gets each line that is not a valid event, or that the server rejected. The rest go on.
	Skipped func(line int, err error)
	// Answered, if set, makes Run wait for the verdicts.
	Answered func(text string, result *events.Result) error
}

// A format says how a stream's events are read, sent and shown.
type format[T any] struct {
	parse func([]byte) (*T, error)
	send  func(*client.Producer, context.Context, ...*T) ([]client.Receipt, error)
	text  func(*T) string
}

var (
	actions = format[events.Action]{
		parse: func(line []byte) (*events.Action, error) {
			action, err := events.ParseAction(line)
			if err != nil {
				return nil, err
			}
			return action, action.Check()
		},
		send: (*client.Producer).Produce,
		text: func(a *events.Action) string { return cmp.Or(a.Command, events.Value(a.Report).Status) },
	}
	messages = format[events.Message]{events.ParseMessage, (*client.Producer).Send, func(m *events.Message) string { return m.Payload }}
)

type run[T any] struct {
	Job
	format[T]
	producer         *client.Producer
	results          *client.Results
	batch            []*T
	lines            []int
	bytes            int
	produced, failed int
}

// Run returns how many events are durable on the topic, and how many lines were skipped.
func (j Job) Run(ctx context.Context, connection *client.Connection, stream string, in io.Reader) (produced, failed int, err error) {
	switch stream {
	case events.Messages.Name:
		return (&run[events.Message]{Job: j, format: messages}).all(ctx, connection, in)
	case events.Delegations.Name:
		return (&run[events.Hop]{Job: j, format: delegations}).all(ctx, connection, in)
	case events.Blocks.Name:
		return (&run[events.Envelope]{Job: j, format: blocks}).all(ctx, connection, in)
	}
	return (&run[events.Action]{Job: j, format: actions}).all(ctx, connection, in)
}

func (r *run[T]) all(ctx context.Context, connection *client.Connection, in io.Reader) (produced, failed int, err error) {
	if r.producer, err = client.NewProducer(connection); err != nil {
		return 0, 0, err
	}
	defer r.producer.Close()
	if r.Answered != nil {
		if r.results, err = client.NewResults(ctx, connection); err != nil {
			return 0, 0, err
		}
		defer r.results.Close()
	}
	err = r.file(ctx, in)
	return r.produced, r.failed, err
}

func (r *run[T]) file(ctx context.Context, in io.Reader) error {
	for line, err := range events.Lines(in) {
		if err != nil {
			return fmt.Errorf("line %d: %w", line.Number, err)
		}
		if event, err := r.parse(line.Text); err != nil {
			r.skip(line.Number, err)
		} else {
			r.batch, r.lines, r.bytes = append(r.batch, event), append(r.lines, line.Number), r.bytes+len(line.Text)
		}
		if line.Idle || len(r.batch) >= chunkEvents || r.bytes >= chunkBytes {
			if err := r.flush(ctx); err != nil {
				return err
			}
		}
	}
	return r.flush(ctx)
}

func (r *run[T]) skip(line int, err error) {
	r.failed++
	r.Skipped(line, err)
}

func (r *run[T]) flush(ctx context.Context) error {
	batch, lines := r.batch, r.lines
	r.batch, r.lines, r.bytes = nil, nil, 0
	receipts, err := r.send(r.producer, ctx, batch...)
	if err != nil {
		return fmt.Errorf("lines %d to %d: %w", lines[0], lines[len(lines)-1], err)
	}
	r.produced += len(batch)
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
		} else if err := r.Answered(r.text(batch[i]), result); err != nil {
			return err
		}
	}
	return nil
}

func (r *run[T]) await(ctx context.Context, receipts []client.Receipt) (map[client.Receipt]*events.Result, error) {
	results := map[client.Receipt]*events.Result{}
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
			receipt := client.Receipt{Stream: result.Stream, Partition: result.Partition, Offset: result.Offset}
			if earlier, ours := results[receipt]; ours && earlier == nil && result.Topic == "" {
				results[receipt] = result
				missing--
			}
		}
	}
	return results, nil
}
