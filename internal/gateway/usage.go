package gateway

import (
	"context"
	"net/http"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
)

type taskCounts struct {
	at          time.Time
	byPartition []int64
	total       int64
}

// tasksThisMonth asks every partition, unless it did so within maxAge.
func (g *Gateway) tasksThisMonth(ctx context.Context, tenant string, maxAge time.Duration) (taskCounts, error) {
	if known, ok := g.counts.Load(tenant); ok && time.Since(known.(taskCounts).at) < maxAge {
		return known.(taskCounts), nil
	}
	counts := taskCounts{at: time.Now()}
	answers, err := g.Actions.QueryAll(ctx, events.Query{Kind: events.QueryTasks, Tenant: tenant, Month: counts.at})
	if err != nil {
		return counts, err
	}
	for _, answer := range answers {
		counts.byPartition, counts.total = append(counts.byPartition, answer.Count), counts.total+answer.Count
	}
	g.counts.Store(tenant, counts)
	return counts, nil
}

// CountTasks stamps a task with its tenant's count in the other partitions, if there is a quota. Its own
// partition knows its own count exactly. So a quota can be passed only by tasks that race in several.
func (g *Gateway) CountTasks(ctx context.Context, policy control.Policy, in *events.ActionInput, maxAge time.Duration) error {
	if !in.Task {
		return nil
	}
	if _, plan := policy.Plan(in.Stamp.Tenant); plan.MaxTasksPerMonth == nil {
		return nil
	}
	counts, err := g.tasksThisMonth(ctx, in.Stamp.Tenant, maxAge)
	if err == nil {
		in.TasksElsewhere = counts.total - counts.byPartition[admit.ActionPartition(in, g.Actions.Partitions())]
	}
	return err
}

func (g *Gateway) usage(c *call) error {
	counts, err := g.tasksThisMonth(c.ctx, c.tenant, 0)
	if err != nil {
		return err
	}
	usage := map[string]int64{"tasks": counts.total}
	for _, kind := range []*control.Kind{control.Pipelines, control.Workspaces, control.Channels} {
		usage[kind.Plural()] = 0
		for range c.policy.List(kind, c.tenant) {
			usage[kind.Plural()]++
		}
	}
	id, plan := c.policy.Plan(c.tenant)
	limits := *plan
	for _, feature := range []**bool{&limits.Features.DualGateFirewall, &limits.Features.OcsfAudit, &limits.Features.Webhooks} {
		*feature = new(control.On(*feature))
	}
	return c.reply(http.StatusOK, struct {
		Plan   string           `json:"plan"`
		Usage  map[string]int64 `json:"usage"`
		Limits events.Plan      `json:"limits"`
	}{id, usage, limits})
}
