package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sourcegraph/conc/pool"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/launch"
)

// What a job can grow with.
const (
	input   = "input"
	history = "history"
	policy  = "policy"
	all     = "history and policy"
)

const (
	// A step is flagged if its CPU time grows this many times faster than its job, unless it still takes too little to matter.
	tolerance = 2.5
	trifle    = 25 * time.Millisecond
)

// A survey is the tours of one run.
type survey struct {
	*bench
	routes, commands []string
	mux              *http.ServeMux
	faults           []error
}

// wideInput, wideHistory and widePolicy each grow one thing tenfold, and flag the steps that grow faster than their jobs.
func (b *bench) wideInput(ctx context.Context) error {
	return b.survey(ctx, input, "a 256 KiB command or a 10 MB reply", func(t tour, part int) error {
		for range t.tries() {
			t.largeInputs(part)
		}
		return nil
	})
}

func (b *bench) wideHistory(ctx context.Context) error {
	tasks, had := 2*b.events, 0
	return b.survey(ctx, history, fmt.Sprint(tasks, " open tasks"), func(t tour, part int) error {
		err := t.backlog(tasks/part - had)
		had = tasks / part
		return errors.Join(err, t.everything())
	})
}

func (b *bench) widePolicy(ctx context.Context) error {
	tenants, had := b.events/50, 0
	return b.survey(ctx, policy, fmt.Sprint(tenants, " tenants, keys and pipelines"), func(t tour, part int) error {
		err := t.addTenants(tenants/part - had)
		had = tenants / part
		return errors.Join(err, t.everything())
	})
}

// survey visits one server at a hundredth, a tenth and all of a size.
func (b *bench) survey(ctx context.Context, grown, size string, visit func(t tour, part int) error) (err error) {
	v := &survey{bench: b, mux: http.NewServeMux()}
	if v.routes, err = describedRoutes(); err != nil {
		return err
	}
	for _, pattern := range v.routes {
		v.mux.Handle(pattern, http.NotFoundHandler())
	}
	if v.commands, err = commandsUnder(ctx, b.binary); err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "sluice-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	var stages []map[string]cost
	err = b.withScene(ctx, func(s *scene) error {
		t := tour{scene: s, ctx: ctx, folder: folder, routes: v.mux, faults: &v.faults, costs: map[string]cost{}}
		t.asker = client.New(s.URL, t.post("/v1/keys", object{}).field("key"))
		for _, part := range []int{100, 10, 1} {
			t.costs = map[string]cost{}
			if err := errors.Join(visit(t, part), ctx.Err()); err != nil {
				return err
			}
			if stages = append(stages, t.costs); len(v.faults) > 0 {
				return errors.Join(slices.CompactFunc(slices.SortedFunc(slices.Values(v.faults), byText), func(a, b error) bool { return byText(a, b) == 0 })...)
			}
			report(fmt.Sprintf("at 1/%d of %s", part, size), "%d steps; the server holds %.0f MB", len(t.costs), processOf(s.Server).megabytes("VmRSS"))
		}
		return nil
	}, "--embed-cpu", "0") // its work in the background would be counted against the steps
	if err != nil {
		return err
	}
	v.judge(grown, size, stages)
	if grown == input {
		return nil
	}
	missing := slices.DeleteFunc(slices.Concat(v.routes, v.commands), func(name string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(stages[0])), func(timed string) bool { return timed == name || strings.HasPrefix(timed, name+", ") })
	})
	if len(missing) > 0 {
		return fmt.Errorf("the tour leaves out %q", missing)
	}
	return nil
}

func byText(a, b error) int { return strings.Compare(a.Error(), b.Error()) }

func (t tour) everything() error {
	for range t.tries() {
		for _, steps := range []func(){
			t.actionRoutes, t.delegationRoutes, t.laceRoutes, t.auditRoutes, t.actionCommands, t.auditCommands, t.delegationCommands,
			t.policyRoutes, t.policyCommands, t.kafkaStreams,
		} {
			steps()
		}
	}
	t.console()
	t.wholeLog()
	return t.restart()
}

// restart times a clean stop and the next start, until SQL answers. Only a server that is marked as on demand can be stopped by command.
func (t tour) restart() error {
	if err := launch.MarkOnDemand(t.Data); err != nil {
		return err
	}
	began := time.Now()
	t.run("stop")
	t.costs["sluice stop"] = cost{wall: time.Since(began)} // an ended process has no clock
	began = time.Now()
	if err := t.start(t.ctx); err != nil {
		return err
	}
	node := processOf(t.Server)
	t.costs["sluice serve"] = cost{node.cpu() + node.child().cpu(), time.Since(began), all}
	return nil
}

// backlog has so many tasks wait on the in topic at once, as after a day in which nothing read it. The other streams get a share.
func (t tour) backlog(tasks int) error {
	first := int(t.calls.Add(int64(tasks))) - tasks
	spooled, err := newSpool(func(n int) *events.Action {
		action := t.corpus.action(n)
		action.Task = new(true)
		return action
	}, first, first+tasks)
	if err != nil {
		return err
	}
	defer spooled.close()
	producer, err := kgo.NewClient(t.Kafka.Options()...)
	if err != nil {
		return err
	}
	defer producer.Close()
	t.following(history).time("a backlog of tasks", func() (time.Duration, error) {
		return 0, errors.Join(spooled.send(t.ctx, producer, actionsIn, nil), t.settle(t.ctx))
	})
	for stream, count := range map[string]int{"messages": tasks / 10, "blocks": tasks / 10, "delegations": tasks / 50} {
		t.following(history).time("a backlog of "+stream, func() (time.Duration, error) {
			for left := count; left > 0; left -= 5000 {
				if err := t.produce(t.ctx, stream, min(left, 5000)); err != nil {
					return 0, err
				}
			}
			return 0, t.settle(t.ctx)
		})
	}
	return nil
}

func (t tour) addTenants(count int) (err error) {
	t.following(policy).time("adding the tenants", func() (time.Duration, error) {
		group := pool.New().WithContext(t.ctx).WithCancelOnError().WithFirstError().WithMaxGoroutines(64)
		for range count {
			for plural, body := range map[string]object{"tenants": {"id": t.name()}, "keys": {}, "pipelines": {"name": t.name()}} {
				group.Go(func(ctx context.Context) error { return t.api.Call(ctx, http.MethodPost, "/v1/"+plural, body, nil) })
			}
		}
		if err = group.Wait(); err == nil {
			err = t.settle(t.ctx)
		}
		return 0, nil
	})
	return err
}

// excess is how many times faster than its job a step's CPU time has grown. A job that follows what was grown may take
// ten times as much at each stage. Any other should take what it did at first.
func excess(grown string, costs [3]cost) float64 {
	over := func(took, allowed time.Duration) float64 {
		return took.Seconds() / max(allowed.Seconds(), trifle.Seconds()/tolerance)
	}
	if strings.Contains(costs[2].follows, grown) {
		return max(over(costs[1].cpu, 10*costs[0].cpu), over(costs[2].cpu, 10*costs[1].cpu))
	}
	return over(costs[2].cpu, costs[0].cpu)
}

// judge prints every step, the worst first.
func (v *survey) judge(grown, size string, stages []map[string]cost) {
	costs := func(name string) [3]cost { return [3]cost{stages[0][name], stages[1][name], stages[2][name]} }
	names := slices.SortedFunc(maps.Keys(stages[2]), func(a, b string) int { return cmp.Compare(excess(grown, costs(b)), excess(grown, costs(a))) })
	report("", "%29s %9s  %s", "CPU ms at 1/100, 1/10 and all", "wall ms", "growth over its job's")
	for _, name := range names {
		c, flag := costs(name), ""
		if excess(grown, c) > tolerance {
			flag = "  GROWS"
		}
		report(name, "%9.1f %9.1f %9.1f %9.1f  %.1f%s", milliseconds(c[0].cpu), milliseconds(c[1].cpu), milliseconds(c[2].cpu), milliseconds(c[2].wall), excess(grown, c), flag)
	}
	v.atMost(fmt.Sprintf("worst growth over its job's, of %d steps, to %s", len(names), size), "%.1f times", excess(grown, costs(names[0])), tolerance)
}
