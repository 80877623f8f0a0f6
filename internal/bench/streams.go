package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sourcegraph/conc/pool"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/internal/launch"
	"example.com/sluice/internal/testenv/apachekafka"
)

const steadyRate = 5000

// An entrant turns the actions on one topic into results on another. For the broker alone, the two are the same.
type entrant struct {
	name, in, out string
	process       process
	compiles      bool // as it runs
	results       *kgo.Client
	sent          int
	score
}

type score struct {
	flooded, refused           int
	elapsed, cpu, brokerCPU    time.Duration
	latency                    sample
	steadyCPU, steadyBrokerCPU time.Duration
}

// A race is some entrants on one Apache Kafka.
type race struct {
	*bench
	producer *kgo.Client
	broker   process
	entrants []*entrant
	next     int // in the series of actions
}

// streams runs Sluice beside Kafka Streams, in turns, on the same bytes.
func (b *bench) streams(ctx context.Context) error {
	folder, err := os.MkdirTemp("", "sluice-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	broker, err := apachekafka.Start(ctx, filepath.Join(folder, "kafka"))
	if err != nil {
		return err
	}
	defer broker.Stop()
	r := &race{bench: b, broker: process(os.Getpid()).child()}
	if r.producer, err = kgo.NewClient(kgo.SeedBrokers(broker.Addr()), kgo.ProducerLinger(0)); err != nil {
		return err
	}
	defer r.producer.Close()
	for _, t := range tunings {
		peer, stop, err := t.start(ctx, r.producer, broker.Addr(), folder)
		if err != nil {
			return err
		}
		defer stop()
		r.entrants = append(r.entrants, peer)
	}
	if err := makeTopics(ctx, r.producer, "bare"); err != nil {
		return err
	}
	return b.withNode(ctx, func(server *launch.Server) error {
		sluice := &entrant{name: "Sluice", in: actionsIn, out: events.OutTopic(events.DefaultTenant), process: processOf(server)}
		r.entrants = append(r.entrants, &entrant{name: "bare produce and consume", in: "bare", out: "bare", process: -1}, sluice)
		for _, e := range r.entrants {
			e.results, err = kgo.NewClient(kgo.SeedBrokers(broker.Addr()), kgo.ConsumeTopics(e.out), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
			if err != nil {
				return err
			}
			defer e.results.Close()
		}
		if err := r.run(ctx); err != nil {
			return err
		}
		r.conclude(sluice, r.entrants[0], r.entrants[1])
		return nil
	}, "--brokers", broker.Addr(), "--roles", "gateway,processors")
}

func (r *race) run(ctx context.Context) error {
	for round := range 1 + r.tries() {
		input, err := newSpool(r.corpus.action, r.next, r.next+r.events)
		if err != nil {
			return err
		}
		defer input.close()
		r.next += input.count
		for _, e := range r.entrants {
			if err := r.flood(ctx, e, input); err != nil {
				return err
			}
			if round == 0 && e.compiles {
				if err := r.warm(ctx, e, input); err != nil {
					return err
				}
			}
		}
		if err := r.paceAll(ctx); err != nil {
			return err
		}
		if round == 0 {
			for _, e := range r.entrants {
				e.score = score{}
			}
		}
	}
	return nil
}

// warm floods an entrant until Java's compiler has stopped making it cheaper. A short run gives that less time.
func (r *race) warm(ctx context.Context, e *entrant, input *spool) error {
	for gaining := true; gaining && (!r.short || e.sent < 5*r.events); {
		before := e.cpu
		e.score = score{}
		if err := r.flood(ctx, e, input); err != nil {
			return err
		}
		gaining = e.cpu < before*97/100 || e.sent < 4*r.events
	}
	return nil
}

func (r *race) flood(ctx context.Context, e *entrant, input *spool) error {
	began, cpu, brokerCPU := time.Now(), e.process.cpu(), r.broker.cpu()
	err := e.exchange(ctx, input.count, func(ctx context.Context) error { return input.send(ctx, r.producer, e.in, nil) }, func(int) {})
	e.flooded, e.elapsed = e.flooded+input.count, e.elapsed+time.Since(began)
	time.Sleep(300 * time.Millisecond) // for work that trails the last result
	e.cpu, e.brokerCPU = e.cpu+e.process.cpu()-cpu, e.brokerCPU+r.broker.cpu()-brokerCPU
	return err
}

// paceAll sends at a fixed rate however slow the results are, and times each from when it was due to be sent.
func (r *race) paceAll(ctx context.Context) (err error) {
	const perTick = steadyRate / 1000
	records := make([]*kgo.Record, int(r.duration.Seconds()*steadyRate))
	for i := range records {
		if records[i], err = actionRecord(r.corpus.action(r.next + i)); err != nil {
			return err
		}
	}
	r.next += len(records)
	for _, e := range r.entrants {
		began, cpu, brokerCPU := time.Now(), e.process.cpu(), r.broker.cpu()
		due := func(n int) time.Time { return began.Add(time.Duration(n/perTick) * time.Millisecond) }
		send := func(ctx context.Context) error {
			for n, record := range records {
				time.Sleep(time.Until(due(n)))
				r.producer.Produce(ctx, &kgo.Record{Topic: e.in, Key: record.Key, Value: record.Value}, nil) // a loss shows as a missing result
			}
			return nil
		}
		if err := e.exchange(ctx, len(records), send, func(n int) { e.latency.times = append(e.latency.times, time.Since(due(n))) }); err != nil {
			return err
		}
		e.steadyCPU, e.steadyBrokerCPU = e.steadyCPU+e.process.cpu()-cpu, e.steadyBrokerCPU+r.broker.cpu()-brokerCPU
	}
	return nil
}

// exchange sends some events, and returns once a read_committed consumer has had a verdict on each.
func (e *entrant) exchange(ctx context.Context, count int, send func(context.Context) error, arrived func(n int)) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	group := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()
	group.Go(send)
	group.Go(func(ctx context.Context) error {
		seen := make([]bool, count)
		for missing := count; missing > 0; {
			fetches := e.results.PollFetches(ctx)
			if err := fetches.Err(); err != nil {
				return fmt.Errorf("%s, with %d results to come: %w", e.name, missing, err)
			}
			for record := range fetches.RecordsAll() {
				offset, allowed, err := e.read(record)
				if err != nil {
					return err
				}
				if n := int(offset) - e.sent; n >= 0 && !seen[n] { // a review has a second result when it runs out
					arrived(n)
					if seen[n], missing = true, missing-1; !allowed {
						e.refused++
					}
				}
			}
		}
		return nil
	})
	err := group.Wait()
	e.sent += count
	return err
}

func (e *entrant) read(record *kgo.Record) (offset int64, allowed bool, err error) {
	if e.in == e.out {
		return record.Offset, true, nil
	}
	result, err := events.ResultCodec.Decode(record.Value)
	if err != nil {
		return 0, false, err
	}
	if result.Decision == nil {
		return 0, false, errors.Join(fmt.Errorf("%s gave no verdict", e.name), result.Rejection)
	}
	return result.Offset, result.Allowed, nil
}

func (e *entrant) perCPUSecond() float64 { return float64(e.flooded) / e.cpu.Seconds() }

func (r *race) conclude(sluice, peer, hurried *entrant) {
	for _, e := range r.entrants {
		timed := len(e.latency.times)
		report(e.name+", in a flood", "%.0f events/s; CPU for each: its own %.1f µs, the broker's %.1f µs; peak memory %.0f MB; %.2f%% refused",
			float64(e.flooded)/e.elapsed.Seconds(), microsEach(e.cpu, e.flooded), microsEach(e.brokerCPU, e.flooded), e.process.peak(), 100*float64(e.refused)/float64(e.flooded+timed))
		report("  at 5,000 events/s", "median %.1f ms, p99 %.1f ms; CPU for each: its own %.1f µs, the broker's %.1f µs",
			e.latency.quantile(0.5), e.latency.quantile(0.99), microsEach(e.steadyCPU, timed), microsEach(e.steadyBrokerCPU, timed))
	}
	for _, other := range []*entrant{peer, hurried} {
		r.versus("Kafka to verdicts, events per CPU-second", "%.0f", sluice.perCPUSecond(), other.name, other.perCPUSecond(), least(2))
		r.versus("Kafka to verdicts, peak memory", "%.0f MB", sluice.process.peak(), other.name, other.process.peak(), most(0.25))
		r.versus("Kafka to verdicts, p99 at 5,000 events/s", "%.1f ms", sluice.latency.quantile(0.99), other.name, other.latency.quantile(0.99), most(0.2))
	}
}
