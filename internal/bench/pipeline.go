package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/launch"
)

// pipeline times the main job, from the first produce until SQL counts every row. The producer shares the cores.
func (b *bench) pipeline(ctx context.Context) error {
	return b.withServer(ctx, func(server *launch.Server) error {
		began := time.Now()
		if err := b.fill(ctx, server); err != nil {
			return err
		}
		b.atLeast(fmt.Sprintf("Kafka to ClickHouse, %d events", b.events), "%.0f events/s", perSecond(b.events, began), 20_000)
		report("  the server's peak memory, without ClickHouse", "%d MB", peakMegabytes(server))

		if err := timeCommand(ctx, server, "sluice sql, counting by agent and verdict", "sql", "SELECT agent, verdict, count() FROM evaluations GROUP BY ALL"); err != nil {
			return err
		}
		return timeCommand(ctx, server, "sluice eval, the whole process", "eval", "git status")
	})
}

func perSecond(count int, since time.Time) float64 {
	return float64(count) / time.Since(since).Seconds()
}

func timeCommand(ctx context.Context, server *launch.Server, what string, arguments ...string) error {
	median, err := medianOf(21, func() error { return server.Command(ctx, arguments...).Run() })
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	report(what, "median %.1f ms", median)
	return nil
}

// medianOf makes some calls in turn, and returns their median time in milliseconds.
func medianOf(calls int, call func() error) (float64, error) {
	var s sample
	for range calls {
		began := time.Now()
		if err := call(); err != nil {
			return 0, err
		}
		s.times = append(s.times, time.Since(began))
	}
	return s.quantile(0.5), nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func (b *bench) produce(ctx context.Context, server *launch.Server, count int) error {
	producer, err := client.NewProducer(server.Connection)
	if err != nil {
		return err
	}
	defer producer.Close()
	for n := 0; n < count; {
		var actions []*events.Action
		for ; n < count && len(actions) < 5000; n++ {
			actions = append(actions, b.corpus.action(n))
		}
		if _, err := producer.Produce(ctx, actions...); err != nil {
			return err
		}
	}
	return nil
}

// peakMegabytes is 0 on a system without /proc.
func peakMegabytes(server *launch.Server) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Process.Pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	_, _ = fmt.Sscan(peak, &kilobytes)
	return kilobytes / 1024
}
