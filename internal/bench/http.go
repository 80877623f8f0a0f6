package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/sourcegraph/conc/pool"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/launch"
)

const rounds = 3

// A sample is the times of calls made over some length of time.
type sample struct {
	times   []time.Duration
	elapsed time.Duration
	cpu     time.Duration // this program's
}

func (s *sample) rate() float64 { return float64(len(s.times)) / s.elapsed.Seconds() }

func (s *sample) quantile(q float64) float64 {
	slices.Sort(s.times)
	return milliseconds(s.times[int(q*float64(len(s.times)-1))])
}

func (s *sample) String() string {
	return fmt.Sprintf("%.0f/s, median %.2f ms, p99 %.2f ms", s.rate(), s.quantile(0.5), s.quantile(0.99))
}

type caller func(ctx context.Context, n int) error

// compare takes turns between the contestants, so that a noisy spell on the machine falls on all.
func (b *bench) compare(ctx context.Context, callers int, contestants ...caller) ([]sample, error) {
	samples := make([]sample, len(contestants))
	self := process(os.Getpid())
	for range rounds {
		for i, call := range contestants {
			began, cpu := time.Now(), self.cpu()
			group := pool.NewWithResults[[]time.Duration]().WithContext(ctx).WithCancelOnError().WithFirstError()
			for range callers {
				group.Go(func(ctx context.Context) (times []time.Duration, err error) {
					for at := time.Now(); err == nil && at.Sub(began) < b.duration; at = time.Now() {
						err = call(ctx, int(b.calls.Add(1)))
						times = append(times, time.Since(at))
					}
					return times, err
				})
			}
			times, err := group.Wait()
			if err != nil {
				return nil, err
			}
			samples[i].times = append(samples[i].times, slices.Concat(times...)...)
			samples[i].elapsed += time.Since(began)
			samples[i].cpu += self.cpu() - cpu
			// Let the sinks finish, or the next contestant would pay for them.
			time.Sleep(min(b.duration, 1500*time.Millisecond))
		}
	}
	return samples, nil
}

func keepAlive(server *launch.Server) *client.Client {
	api := server.Client()
	api.HTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	return api
}

func (b *bench) http(ctx context.Context) error {
	loop, err := startBareLoop(ctx)
	if err != nil {
		return err
	}
	defer loop.close()
	crowds := b.corpus.crowds()
	if b.short {
		crowds = crowds[:1]
	}
	for _, from := range crowds {
		err := b.withServer(ctx, func(server *launch.Server) error {
			evaluate := newWires(server).evaluator(from.action)
			for _, callers := range []int{1, 64} {
				used := meter(server)
				samples, err := b.compare(ctx, callers, loop.call, evaluate)
				if err != nil {
					return err
				}
				bare, sluice, cpu := &samples[0], &samples[1], used()
				cpu.load = sluice.cpu
				report(fmt.Sprintf("bare produce-consume-produce-consume loop, %d calling", callers), "%v; %.1f µs of CPU each", bare, microsEach(bare.cpu, len(bare.times)))
				what := fmt.Sprintf("POST /v1/evaluate, %d calling, %s", callers, from.name)
				report(what, "%v", sluice)
				report("  CPU for each call", "%s", cpu.each(len(sluice.times)))
				if callers == 1 {
					b.versus(what+", median", "%.2f ms", sluice.quantile(0.5), "bare loop", bare.quantile(0.5), most(1.5))
				} else {
					b.versus(what, "%.0f/s", sluice.rate(), "bare loop", bare.rate(), least(1))
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
