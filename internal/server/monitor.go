package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/metrics"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/version"
	"example.com/sluice/processors/control"
	"example.com/sluice/sinks/clickhouse"
	"example.com/sluice/sinks/webhook"
)

const (
	// A survey is shared by all who ask within surveyLife, and waits surveyTimeout for the brokers and ClickHouse.
	surveyLife    = 250 * time.Millisecond
	surveyTimeout = 3 * time.Second
	// A node is degraded past these.
	maxLag        = 100_000
	minFreeBytes  = 1 << 30
	recentFailure = 15 * time.Second

	sqlUp, sqlDown, sqlAsleep, sqlNone = "up", "down", "asleep", "none"
)

// A monitor implements gateway.Monitor. It does nothing until it is asked.
type monitor struct {
	*server
	connections *connections
	since       time.Time

	mu   sync.Mutex
	last survey
}

// A survey is what only other machines can tell.
type survey struct {
	at                        time.Time
	lags                      map[string]int64
	sql                       string
	readyErr, lagsErr, sqlErr error
}

func (m *monitor) survey() survey {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.last.at) < surveyLife {
		return m.last
	}
	ctx, cancel := context.WithTimeout(context.Background(), surveyTimeout)
	defer cancel()
	var found survey
	var asking sync.WaitGroup
	asking.Go(func() { found.readyErr = m.gateway.Ready(ctx) })
	asking.Go(func() { found.sql, found.sqlErr = m.sqlState(ctx) })
	asking.Go(func() { found.lags, found.lagsErr = m.lags(ctx) })
	asking.Wait()
	found.at = time.Now()
	m.last = found
	return found
}

// lags leaves out a source whose topic can't be listed, since that is not Sluice's own.
func (m *monitor) lags(ctx context.Context) (map[string]int64, error) {
	lags, err := m.log.Lags(ctx, m.jobs())
	if err != nil {
		return nil, err
	}
	policy := m.policies.Latest()
	for tenant := range policy.List(control.Tenants, events.DefaultTenant) {
		for source := range policy.List(control.Sources, tenant.ID) {
			if topic := source.Source.Topic; policy.SourceOf(topic) == source {
				if records, err := m.log.Behind(ctx, stream.SourceJob(topic), topic); err == nil {
					lags[stream.SourceJob(topic)] = records
				}
			}
		}
	}
	return lags, nil
}

// jobs returns the topics of each job that can fall behind.
func (m *monitor) jobs() map[string][]string {
	jobs := map[string][]string{}
	for _, f := range m.flows {
		verdicts := []string{events.VerdictPrefix + f.name}
		jobs[stream.DecideJob(f.name)] = []string{f.work}
		if !m.sqlAsleep() {
			jobs[clickhouse.Job(f.name)] = verdicts
		}
		if f.name != events.Deliveries.Name {
			jobs["ocsf."+f.name], jobs[webhook.Job(verdicts[0])] = verdicts, verdicts
		}
		if !f.hasInTopics {
			continue
		}
		jobs["results."+f.name] = verdicts
		for tenant := range m.policies.Latest().List(control.Tenants, events.DefaultTenant) {
			if m.isConnected(tenant.ID) {
				jobs[stream.ForwardJob(f.name)] = append(jobs[stream.ForwardJob(f.name)], events.InTopic(tenant.ID, f.name))
			}
		}
	}
	return jobs
}

func (m *monitor) sqlAsleep() bool {
	if m.engine == nil {
		return false
	}
	select {
	case <-m.engine.Wanted():
		return false
	default:
		return true
	}
}

func (m *monitor) sqlState(ctx context.Context) (string, error) {
	if !m.hasSQL() {
		return sqlNone, nil
	}
	if m.sqlAsleep() {
		return sqlAsleep, nil
	}
	if m.engine != nil && m.engine.Status() != "" {
		return sqlDown, errors.New(m.engine.Status())
	}
	if err := m.writer.Ping(ctx); err != nil {
		return sqlDown, err
	}
	return sqlUp, nil
}

func (m *monitor) freeBytes() int64 {
	var disk syscall.Statfs_t
	_ = syscall.Statfs(m.config.Data, &disk)      // a folder that is gone has no room
	return int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // the types differ between systems
}

func (m *monitor) Status(context.Context) *client.Status {
	found, registry := m.survey(), &m.gateway.Metrics
	status := &client.Status{
		State: client.Healthy, Version: version.Number, StartedAt: m.since, PolicyVersion: m.policies.Latest().Version,
		SQL: found.sql, Lag: found.lags, Verdicts: map[string]int64{}, FreeBytes: m.freeBytes(),
		WebhookBacklog: int64(webhook.Backlog(registry).Value()),
	}
	status.Requests, status.MaxRequests = m.gateway.Load.Requests()
	for _, name := range verdictNames {
		status.Verdicts[name] = int64(verdictCounts(registry).Sum("verdict", name))
	}
	if status.Problems = m.problems(found, status.FreeBytes); found.readyErr != nil {
		status.State = client.NotReady
	} else if len(status.Problems) > 0 {
		status.State = client.Degraded
	}
	return status
}

func (m *monitor) problems(found survey, freeBytes int64) (problems []string) {
	add := func(when bool, format string, arguments ...any) {
		if when {
			problems = append(problems, m.gateway.Admitter.Mask(fmt.Sprintf(format, arguments...)))
		}
	}
	add(found.readyErr != nil, "no verdicts can be given: %v", found.readyErr)
	add(found.sqlErr != nil, "SQL is down: %v", found.sqlErr)
	add(found.lagsErr != nil, "the lag is unknown: %v", found.lagsErr)
	for _, job := range slices.Sorted(maps.Keys(found.lags)) {
		add(found.lags[job] > maxLag, "%s is %d records behind", job, found.lags[job])
	}
	setbacks := m.log.Setbacks()
	for _, job := range slices.Sorted(maps.Keys(setbacks)) {
		setback := setbacks[job]
		add(setback.Halted(), "halted: %v", setback.Last)
		add(!setback.Halted() && time.Since(setback.At) < recentFailure, "failed lately: %v", setback.Last)
	}
	add(freeBytes < minFreeBytes, "the data folder's disk has %d MiB left", freeBytes>>20)
	return problems
}

func (m *monitor) Scrape(context.Context) []byte {
	found, now := m.survey(), &metrics.Registry{}
	gauge := func(name, help string, value int64) { now.Gauge(name, help).With().Set(float64(value)) }
	flag := func(name, help string, set bool) { gauge(name, help, map[bool]int64{true: 1}[set]) }
	now.ReadProcess()
	build := version.Running()
	now.Gauge("sluice_build_info", "Always 1.", "version", "goversion").With(build.Version, build.Go).Set(1)
	gauge("process_start_time_seconds", "When the node began to serve, in Unix time.", m.since.Unix())
	flag("sluice_ready", "1 if /readyz passes.", found.readyErr == nil)
	flag("sluice_sql_up", "0 if this node needs ClickHouse and it does not answer.", found.sqlErr == nil)
	flag("sluice_lag_known", "1 if the brokers told the jobs' lag.", found.lagsErr == nil)
	gauge("sluice_policy_version", "The newest policy that this node knows.", m.policies.Latest().Version)
	gauge("sluice_data_free_bytes", "Room left on the data folder's disk.", m.freeBytes())

	requests, maxRequests := m.gateway.Load.Requests()
	bytes, maxBytes := m.gateway.Load.BodyBytes()
	used, limit := now.Gauge("sluice_http_in_use", "What is held now, under each limit.", "limit"), now.Gauge("sluice_http_limit", "The limits.", "limit")
	for name, pair := range map[string][2]int64{
		"requests": {requests, maxRequests}, "body_bytes": {bytes, maxBytes}, "connections": {int64(m.connections.count()), int64(m.connections.limit)},
	} {
		used.With(name).Set(float64(pair[0]))
		limit.With(name).Set(float64(pair[1]))
	}

	// Prometheus keeps the label job for itself.
	lag := now.Gauge("sluice_lag_records", "Records that a job has yet to handle, on all nodes together.", "group")
	for job, records := range found.lags {
		lag.With(job).Set(float64(records))
	}
	failures, damaged := now.Counter("sluice_job_failures_total", "Times that a job failed on this node.", "group"), false
	for job, setback := range m.log.Setbacks() {
		failures.With(job).Set(float64(setback.Failures))
		damaged = damaged || setback.Halted()
	}
	flag("sluice_log_damaged", "1 if a job has halted because the log is not what was written.", damaged)
	return now.Append(m.gateway.Metrics.Append(nil))
}
