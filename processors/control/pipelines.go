package control

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/guardrails/patterns"
	scopes "example.com/sluice/processors/scope"
)

// The kinds that add checks to an action.
var (
	Pipelines  = &Kind{Name: "pipeline", Prefix: "pipe_", Limit: 100_000, Spec: func(r *events.Resource) any { return made(&r.Pipeline) }}
	Workspaces = &Kind{Name: "workspace", Prefix: "ws_", Limit: 100_000, Spec: func(r *events.Resource) any { return made(&r.Workspace) }}
	Judges     = &Kind{Name: "judge", Limit: 100, Spec: func(r *events.Resource) any { return made(&r.Judge) }}
)

func init() {
	register(Pipelines, func(k *Kind) {
		k.check = checkPipeline
		k.quota = func(plan *events.Plan) *int { return plan.MaxPipelines }
		k.labels = func(e *Entry) []string { return []string{e.Tenant + "/" + e.Pipeline.Slug} }
		k.compile = func(e *Entry) (any, error) { return patterns.Compile(e.Pipeline.FirewallConfig.DenylistPatterns) }
	})
	register(Workspaces, func(k *Kind) {
		k.quota = func(plan *events.Plan) *int { return plan.MaxWorkspaces }
		k.compile = func(e *Entry) (any, error) { return scopes.Compile(&e.Workspace.ScopeManifest) }
		k.check = func(_ Policy, change *events.PolicyChange) error {
			workspace := change.Resource.Workspace
			_, err := scopes.Compile(&workspace.ScopeManifest)
			return cmp.Or(checkTitle(workspace.Name, workspace.Description), err)
		}
	})
	register(Judges, func(k *Kind) { k.check = checkJudge })
}

// The modes of a pipeline.
const (
	Enforce = "enforce"
	Monitor = "monitor"
)

// Pipeline returns a pipeline by its id or slug, or nil.
func (p Policy) Pipeline(tenant, name string) *Entry {
	if entry := p.Get(Pipelines, tenant, name); entry != nil {
		return entry
	}
	return first(p.labelled(Pipelines, tenant+"/"+name))
}

// Denylist returns a pipeline's patterns.
func Denylist(pipeline *Entry) (patterns.Set, error) { return compiledAs[patterns.Set](pipeline) }

// Manifest returns a workspace's agents.
func Manifest(workspace *Entry) (scopes.Manifest, error) {
	return compiledAs[scopes.Manifest](workspace)
}

// TaskTime returns how long a pipeline's task may run. The caller may ask for less than a limit that the pipeline sets, and never for more.
func TaskTime(pipeline *events.Pipeline, askedSeconds int) time.Duration {
	if askedSeconds == 0 || askedSeconds > cmp.Or(events.Value(pipeline.TaskTimeoutSeconds), events.MaxSeconds) {
		return seconds(pipeline.TaskTimeoutSeconds, 24*time.Hour)
	}
	return seconds(&askedSeconds, 0)
}

func checkPipeline(policy Policy, change *events.PolicyChange) error {
	pipeline, tenant := change.Resource.Pipeline, change.Stamp.Tenant
	config := &pipeline.FirewallConfig
	if err := checkTitle(pipeline.Name, pipeline.Description); err != nil {
		return err
	}
	if !validName().MatchString(pipeline.Slug) {
		return errors.New("slug must be " + nameRule)
	}
	if other := policy.Pipeline(tenant, pipeline.Slug); other != nil && other.ID != change.ID {
		return events.Reject(events.CodeConflict, "pipeline %s has the slug %s", other.ID, pipeline.Slug)
	}
	if config.Mode != "" && config.Mode != Enforce && config.Mode != Monitor {
		return errors.New("firewallConfig.mode must be enforce or monitor")
	}
	if _, err := patterns.Compile(config.DenylistPatterns); err != nil {
		return fmt.Errorf("denylistPatterns: %w", err)
	}
	return cmp.Or(
		checkSeconds("taskTimeoutSeconds", pipeline.TaskTimeoutSeconds, events.MaxSeconds),
		checkGate2(policy, tenant, config.Gate2Enabled, config.Judge, config.GroundRules),
	)
}

func checkGate2(policy Policy, tenant string, enabled bool, judge, groundRules string) error {
	if id, plan := policy.Plan(tenant); enabled && !On(plan.Features.DualGateFirewall) {
		return events.Reject(events.CodeForbidden, "plan %s does not include Gate 2", id)
	}
	if judge != "" && policy.Get(Judges, tenant, judge) == nil {
		return fmt.Errorf("there is no judge %q", events.Clip(judge, events.MaxNameBytes))
	}
	return checkSizes(sized{"groundRules", groundRules, events.MaxNoteBytes})
}

// DefaultJudge is the id of the judge that is asked when none is named.
const DefaultJudge = "default"

// A judge's time-out. One that the server's flags set may take the longest.
const (
	DefaultJudgeTime = 15 * time.Second
	MaxJudgeTime     = 2 * time.Minute
)

// Judge returns the judge that a question names, or nil. If it names none, the server may have one.
func (p Policy) Judge(tenant string, question *events.Question) *Entry {
	return p.Get(Judges, tenant, cmp.Or(question.Judge, DefaultJudge))
}

// JudgeTime returns how long a judge may take.
func JudgeTime(judge *events.Judge) time.Duration {
	return seconds(judge.TimeoutSeconds, DefaultJudgeTime)
}

// JudgeDeadline returns when a question fails even if nothing comes back, as when its node has died.
func (p Policy) JudgeDeadline(tenant string, question *events.Question, clock time.Time) time.Time {
	const slack = 5 * time.Second
	if judge := p.Judge(tenant, question); judge != nil {
		return clock.Add(JudgeTime(judge.Judge) + slack)
	}
	return clock.Add(MaxJudgeTime + slack)
}

// Unjudged returns the judgement on a question that must not be put to the judge, or nil.
// Questions that wait count against the tenant's share of the partition's memory.
func (p Policy) Unjudged(tenant string, waitingBytes int) *events.Judgement {
	const maxWaitingBytes = 16 << 20
	if id, plan := p.Plan(tenant); !On(plan.Features.DualGateFirewall) {
		return events.JudgeFailed("Plan %s does not include Gate 2.", id)
	}
	if waitingBytes > maxWaitingBytes {
		return events.JudgeFailed("Too many questions are waiting for the judge.")
	}
	return nil
}

func checkJudge(_ Policy, change *events.PolicyChange) error {
	judge := change.Resource.Judge
	address, err := url.Parse(judge.URL)
	switch {
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https":
		return errors.New("url must start with http:// or https://")
	case judge.Model == "":
		return errors.New("model is required")
	}
	return cmp.Or(
		checkSizes(sized{"url", judge.URL, events.MaxPathBytes}, sized{"model", judge.Model, events.MaxNameBytes}),
		checkSeconds("timeoutSeconds", judge.TimeoutSeconds, int(MaxJudgeTime.Seconds())),
	)
}
