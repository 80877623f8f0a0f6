package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc/pool"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/launch"
)

const (
	pipelineTarget = 50_000
	// floodLead bounds how far the producer runs ahead of the tables, so that the broker takes events in all through a long run.
	floodLead = 500_000
	longRun   = 2_000_000
)

var actionsIn = events.InTopic(events.DefaultTenant, events.Actions.Name)

// pipeline times the main job.
func (b *bench) pipeline(ctx context.Context) error {
	return b.pipelineOf(ctx, b.corpus.crowds()[0], b.events)
}

func (b *bench) busyPipeline(ctx context.Context) error {
	return b.pipelineOf(ctx, b.corpus.crowds()[1], b.events)
}

func (b *bench) steady(ctx context.Context) error {
	return b.pipelineOf(ctx, b.corpus.crowds()[0], 20*b.events)
}

func (b *bench) pipelineOf(ctx context.Context, from crowd, count int) error {
	return b.withServer(ctx, func(server *launch.Server) error { return b.timeFlood(ctx, server, from, count) })
}

func (b *bench) timeFlood(ctx context.Context, server *launch.Server, from crowd, count int) error {
	run, err := flood(ctx, server, from.action, count)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("Kafka to ClickHouse, %d events, %s", count, from.name)
	b.atLeast(what, "%.0f events/s", float64(count)/run.elapsed.Seconds(), pipelineTarget)
	report("  CPU for each event", "%s", run.used.each(count))
	report("  peak memory", "server %.0f MB, ClickHouse %.0f MB", processOf(server).peak(), processOf(server).child().peak())
	if count >= longRun {
		rates, costs := run.tenths()
		report("  events/s in each tenth", "%.0f", rates)
		report("  µs of CPU for each event, in each tenth", "%.1f", costs)
		b.atLeast(what+", slowest tenth", "%.0f events/s", slices.Min(rates), pipelineTarget)
	}
	shares, err := askClickHouse(ctx, server, "SELECT arrayStringConcat(groupArray(concat(verdict, ' ', n)), ', ') FROM (SELECT verdict, count() AS n FROM evaluations GROUP BY 1 ORDER BY 2 DESC)")
	report("  verdicts", "%s", shares)
	return err
}

// A moment is how far a flood had come.
type moment struct {
	rows    int
	elapsed time.Duration
	used    usage
}

type floodRun struct {
	moment // the last
	series []moment
}

// flood times from the first produce until SQL counts every evaluation and OCSF record, and the outgoing topics have them too.
func flood(ctx context.Context, server *launch.Server, action func(int) *events.Action, count int) (*floodRun, error) {
	input, err := newSpool(action, 0, count)
	if err != nil {
		return nil, err
	}
	defer input.close()
	producer, producerErr := kgo.NewClient(server.Kafka.Options()...)
	auditor, auditorErr := kgo.NewClient(server.Auditor.Options()...)
	if err := errors.Join(producerErr, auditorErr); err != nil {
		return nil, err
	}
	defer producer.Close()
	defer auditor.Close()

	var rows atomic.Int64
	run, began, used := &floodRun{series: []moment{{}}}, time.Now(), meter(server)
	group := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()
	group.Go(func(ctx context.Context) error {
		return input.send(ctx, producer, actionsIn, func(sent int) {
			for sent > int(rows.Load())+floodLead && ctx.Err() == nil {
				time.Sleep(100 * time.Millisecond)
			}
		})
	})
	group.Go(func(ctx context.Context) error {
		err := await(ctx, "evaluations", count, func() (int, error) {
			n, err := countRows(ctx, server, "SELECT count() FROM evaluations")
			if n > int(rows.Swap(int64(n))) {
				run.series = append(run.series, moment{n, time.Since(began), used()})
			}
			return n, err
		})
		if err != nil {
			return err
		}
		return errors.Join(
			await(ctx, "OCSF rows", count, func() (int, error) {
				return countRows(ctx, server, "SELECT countIf(class_uid = 6003) FROM ocsf")
			}),
			awaitRecords(ctx, producer, events.OutTopic(events.DefaultTenant), count),
			awaitRecords(ctx, auditor, events.OCSFTopic, count),
		)
	})
	err = group.Wait()
	run.moment = moment{count, time.Since(began), used()}
	return run, err
}

// tenths gives the rate in each tenth of the events, and the microseconds of CPU that the server and ClickHouse took for each.
func (r *floodRun) tenths() (rates, costs []float64) {
	at := func(rows int) (seconds, cpu float64) {
		i := max(1, slices.IndexFunc(r.series, func(m moment) bool { return m.rows >= rows }))
		before, after := r.series[i-1], r.series[i]
		between := func(a, b time.Duration) float64 {
			return a.Seconds() + (b-a).Seconds()*float64(rows-before.rows)/float64(after.rows-before.rows)
		}
		return between(before.elapsed, after.elapsed), between(before.used.server+before.used.clickhouse, after.used.server+after.used.clickhouse)
	}
	tenth := r.rows / 10
	for i := range 10 {
		began, cpuBefore := at(i * tenth)
		ended, cpuAfter := at((i + 1) * tenth)
		rates, costs = append(rates, float64(tenth)/(ended-began)), append(costs, (cpuAfter-cpuBefore)*1e6/float64(tenth))
	}
	return rates, costs
}

// await polls until a count is exactly the one wanted. Asking costs CPU too, so it asks often only when the end is near.
func await(ctx context.Context, what string, want int, count func() (int, error)) error {
	const patience = 5 * time.Minute
	began, moved, last := time.Now(), time.Now(), 0
	for {
		n, err := count()
		switch {
		case err != nil || n == want:
			return err
		case n > want || time.Since(moved) > patience:
			return fmt.Errorf("%d %s, where %d were due", n, what, want)
		case n != last:
			moved, last = time.Now(), n
		}
		left := time.Since(began).Seconds() * float64(want-n) / float64(max(n, 1))
		if err := sleep(ctx, time.Duration(min(max(left/4, 0.03), 0.5)*float64(time.Second))); err != nil {
			return err
		}
	}
}

// awaitRecords waits for at least so many, since a topic may also hold repeats and records of other kinds.
func awaitRecords(ctx context.Context, kafka *kgo.Client, topic string, want int) error {
	return await(ctx, "records on "+topic, want, func() (int, error) {
		records, err := countRecords(ctx, kafka, topic)
		return min(records, want), err
	})
}

func countRecords(ctx context.Context, kafka *kgo.Client, topic string) (records int, err error) {
	ends, err := kadm.NewClient(kafka).ListEndOffsets(ctx, topic)
	ends.Each(func(end kadm.ListedOffset) { records += int(end.Offset) })
	return records, errors.Join(err, ends.Error())
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// askClickHouse goes straight to ClickHouse, since sluice sql would first wait for the sinks.
func askClickHouse(ctx context.Context, server *launch.Server, query string) (string, error) {
	login := server.ClickHouse
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, login.HTTP+"?database="+login.Database, strings.NewReader(query))
	if err != nil {
		return "", err
	}
	request.SetBasicAuth(login.Username, login.Password)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", query, answer)
	}
	return strings.TrimSpace(string(answer)), err
}

func countRows(ctx context.Context, server *launch.Server, query string) (int, error) {
	answer, err := askClickHouse(ctx, server, query)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(answer)
}

// fill returns once SQL counts every event that it has produced.
func (b *bench) fill(ctx context.Context, server *launch.Server) error {
	_, err := flood(ctx, server, b.corpus.action, b.events)
	return err
}

func perSecond(count int, since time.Time) float64 {
	return float64(count) / time.Since(since).Seconds()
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
