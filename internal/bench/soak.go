package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sourcegraph/conc/pool"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
)

const soakReadings = 30

// A chore is done at a fixed interval, or as often as it can be if it is slower.
type chore struct {
	name  string
	every time.Duration
	do    func(context.Context) error
}

// chores use every stream, through both doors.
func (s *scene) chores() []chore {
	const ms = time.Millisecond
	kafka := func(stream string, every time.Duration, count int) chore {
		return chore{fmt.Sprint(count, " ", stream, " by Kafka"), every, func(ctx context.Context) error { return s.produce(ctx, stream, count) }}
	}
	get := func(ctx context.Context, paths ...string) (err error) {
		for _, path := range paths {
			err = errors.Join(err, s.api.Call(ctx, http.MethodGet, path, nil, nil))
		}
		return err
	}
	return []chore{
		kafka("actions", 200*ms, 300), kafka("messages", time.Second, 50), kafka("delegations", time.Second, 10), kafka("blocks", time.Second, 20),
		{"a tool call and its outcome", 100 * ms, func(ctx context.Context) error {
			action := s.action()
			action.Call = new(fmt.Sprint("call-", s.number()))
			if _, err := s.api.Evaluate(ctx, action); err != nil {
				return err
			}
			outcome := client.Outcome{Agent: *action.Agent, Session: *action.Session, Call: *action.Call, Status: events.OutcomeCompleted}
			return s.api.Call(ctx, http.MethodPost, "/v1/outcomes", outcome, nil)
		}},
		{"a task that runs out", 500 * ms, func(ctx context.Context) error {
			return s.api.Call(ctx, http.MethodPost, "/v1/tasks", object{"command": "make test", "agent": s.action().Agent, "timeoutSeconds": 30}, nil)
		}},
		{"a message", 500 * ms, func(ctx context.Context) error {
			_, err := fetch(ctx, s.api, http.MethodPost, "/v1/channels/"+s.channel+"/messages", []byte(signed(s.message(s.sentence()))))
			return err
		}},
		{"an A2A call", 200 * ms, func(ctx context.Context) error { return s.agent.send(ctx, s.number()) }},
		{"an A2A stream that its caller leaves", time.Second, func(ctx context.Context) error { return s.agent.openStream(ctx, s.number(), true) }},
		{"a key made and deleted", 5 * time.Second, func(ctx context.Context) error {
			var key struct {
				ID string `json:"id"`
			}
			if err := s.api.Call(ctx, http.MethodPost, "/v1/keys", object{}, &key); err != nil {
				return err
			}
			return s.api.Call(ctx, http.MethodDelete, "/v1/keys/"+key.ID, nil, nil)
		}},
		{"a look at the console", 15 * time.Second, func(ctx context.Context) error {
			return get(ctx, "/v1/verdicts", "/v1/approvals", "/v1/tasks", "/v1/audit?agent=agent-7", "/v1/search/attacks?q=delete")
		}},
	}
}

// A reading has the means of one thirtieth of a soak, since a heap goes up and down with each collection.
type reading struct{ live, resident, goroutines, files, clickhouse float64 }

func (s *scene) scrape(ctx context.Context) ([]byte, error) {
	response, err := s.api.Send(ctx, http.MethodGet, "/metrics", nil)
	if isBusy(err) {
		return s.scrape(ctx)
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func (s *scene) read(ctx context.Context, until time.Time) (mean reading, err error) {
	const samples = 6
	for i := range samples {
		if err := sleep(ctx, time.Until(until)/time.Duration(samples-i)); err != nil {
			return mean, err
		}
		text, err := s.scrape(ctx)
		if err != nil {
			return mean, err
		}
		metric := func(name string) (value float64) {
			_, rest, _ := strings.Cut(string(text), "\n"+name+" ")
			_, _ = fmt.Sscan(rest, &value) // 0 shows as not measured
			return value
		}
		node := processOf(s.Server)
		mean.live += metric("go_gc_heap_live_bytes") / 1e6 / samples
		mean.goroutines += metric("go_goroutines") / samples
		mean.resident += node.megabytes("VmRSS") / samples
		mean.files += float64(node.files()) / samples
		mean.clickhouse += node.child().megabytes("VmRSS") / samples
	}
	return mean, nil
}

func (b *bench) soak(ctx context.Context) error {
	return b.withScene(ctx, func(s *scene) error {
		chores := s.chores()
		tried, failures := make([]int, len(chores)), make([][]error, len(chores))
		var series []reading
		loading, stop := context.WithCancel(ctx)
		defer stop()
		group := pool.New().WithContext(loading).WithCancelOnError().WithFirstError()
		for i, c := range chores {
			group.Go(func(loading context.Context) error {
				for ticks := time.Tick(c.every); loading.Err() == nil; <-ticks {
					if err := c.do(ctx); err != nil {
						failures[i] = append(failures[i], err)
					}
					tried[i]++
				}
				return nil
			})
		}
		group.Go(func(ctx context.Context) error {
			defer stop()
			fmt.Println("minute  live heap MB  resident MB  goroutines  open files  ClickHouse MB  cores: server  ClickHouse")
			for start := time.Now(); len(series) < soakReadings; {
				began, used := time.Now(), meter(s.Server)
				r, err := s.read(ctx, start.Add(b.soakTime*time.Duration(len(series)+1)/soakReadings))
				if err != nil {
					return err
				}
				series = append(series, r)
				cpu, seconds := used(), time.Since(began).Seconds()
				fmt.Printf("%6.1f %13.0f %12.0f %11.0f %11.0f %14.0f %14.2f %11.2f\n",
					time.Since(start).Minutes(), r.live, r.resident, r.goroutines, r.files, r.clickhouse, cpu.server.Seconds()/seconds, cpu.clickhouse.Seconds()/seconds)
			}
			return nil
		})
		if err := group.Wait(); err != nil {
			return err
		}
		all, failed := 0, 0
		for i, c := range chores {
			all, failed = all+tried[i], failed+len(failures[i])
			if report("  "+c.name, "%d times", tried[i]); failures[i] != nil {
				report("    of which failed", "%d, the first with: %.200v", len(failures[i]), failures[i][0])
			}
		}
		b.atLeast("calls that succeeded in the soak", "%.2f%%", 100*float64(all-failed)/float64(all), 100)
		report("  a webhook delivery", "%d times", s.delivered.Load())
		b.levels(series)
		return s.settle(ctx)
	})
}

// levels compares the last five readings with the five before them.
func (b *bench) levels(series []reading) {
	compare := func(what, format string, figure func(reading) float64) {
		var means []float64
		for five := range slices.Chunk(series[len(series)-10:], 5) {
			sum := 0.0
			for _, r := range five {
				sum += figure(r)
			}
			means = append(means, sum/5)
		}
		b.versus(fmt.Sprintf("%s, in the last sixth of %v", what, b.soakTime), format, means[1], "the sixth before", means[0], most(1.05))
	}
	compare("live heap", "%.0f MB", func(r reading) float64 { return r.live })
	compare("resident memory", "%.0f MB", func(r reading) float64 { return r.resident })
	compare("goroutines", "%.0f", func(r reading) float64 { return r.goroutines })
}
