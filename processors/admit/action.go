package admit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/actions"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/firewall"
	"example.com/sluice/processors/tasks"
)

// Action admits an action that arrived with a stamp. Errors are *events.Rejection.
func (a *Admitter) Action(policy control.Policy, stamp events.Stamp, action *events.Action) (*events.ActionInput, error) {
	if err := action.Check(); err != nil {
		return nil, err
	}
	stamp.EventID = events.Value(action.EventID)
	if action.Report != nil {
		return a.Report(stamp, action.Report)
	}
	key := policy.KeyOf(&stamp)
	in := &events.ActionInput{
		Stamp: stamp, Agent: agentOf(key, stamp.KeyID, action), Session: events.Value(action.Session), Command: action.Command,
		Cwd: events.Value(action.Cwd), Tool: events.Value(action.Tool), Context: events.Value(action.Context), Tier: action.Tier, Call: events.Value(action.Call),
		GroundRules: events.Value(action.GroundRules), Gate2Mode: events.Value(action.Gate2Mode),
		Delegation: events.Value(action.Delegation), Task: events.Value(action.Task), TimeoutSeconds: events.Value(action.TimeoutSeconds), History: events.Value(policy.Tenant(stamp.Tenant)).History,
	}
	pipeline, err := addChecks(policy, key, action, in)
	if err != nil {
		return nil, err
	}
	var occurred, tier string
	if action.OccurredAt != nil {
		in.OccurredAt = new(time.UnixMilli(action.OccurredAt.UnixMilli()).UTC())
		occurred = strconv.FormatInt(in.OccurredAt.UnixMilli(), 10)
	}
	if in.Tier != nil {
		tier = strconv.Itoa(*in.Tier)
	}
	raw := firewall.Command{Text: in.Command, Cwd: in.Cwd, Tool: in.Tool}
	covered := a.hash(in.Command, in.Cwd, in.Tool, in.Agent, in.Pipeline, in.Workspace, tier, stamp.Tenant)
	in.CommandHash = covered[:16]
	in.BodyHash = a.shortHash(string(in.CommandHash), in.Context, in.Session, in.GroundRules, in.Gate2Mode, occurred,
		strconv.FormatBool(in.Task), strconv.Itoa(in.TimeoutSeconds), in.Delegation, in.Call)
	in.Secrets = a.maskAll(&in.Command, &in.Context, &in.Agent, &in.Session, &in.Cwd, &in.Tool, &in.GroundRules, &in.Stamp.EventID, &in.Call)
	if len(in.Command)+len(in.Context)+len(in.GroundRules) > maxMaskedBytes {
		return nil, events.Reject(events.CodeTooLarge, "with their secrets masked, the command and context are over %d bytes", maxMaskedBytes)
	}
	if in.Command != raw.Text || in.Cwd != raw.Cwd {
		if in.Hidden, err = hiddenByMasking(policy, raw, in); err != nil {
			return nil, err
		}
	}
	if pipeline != nil && len(pipeline.Pipeline.FirewallConfig.DenylistPatterns) > 0 {
		return in, a.matchPipeline(pipeline, raw, in)
	}
	return in, nil
}

// ScopeCheck admits an action that is only to be checked against its workspace.
func (a *Admitter) ScopeCheck(policy control.Policy, stamp events.Stamp, action *events.Action) (*events.ActionInput, error) {
	in, err := a.Action(policy, stamp, action)
	if err == nil {
		// A retry of an evaluation must not get this answer.
		in.ScopeOnly, in.BodyHash, in.Matches, in.Hidden = true, ^in.BodyHash, nil, nil
	}
	return in, err
}

// addChecks sets the pipeline and workspace that the action or its key names. A key's can't be swapped for another.
func addChecks(policy control.Policy, key *events.Key, action *events.Action, in *events.ActionInput) (pipeline *control.Entry, err error) {
	tenant := in.Stamp.Tenant
	for _, name := range []string{key.Pipeline, events.Value(action.Pipeline)} {
		if name == "" {
			continue
		}
		if pipeline = policy.Pipeline(tenant, name); pipeline == nil {
			return nil, control.NotFound(control.Pipelines, name)
		}
		if in.Pipeline != "" && in.Pipeline != pipeline.ID {
			return nil, events.Reject(events.CodeForbidden, "the API key is bound to pipeline %s", in.Pipeline)
		}
		in.Pipeline = pipeline.ID
	}
	in.Workspace = cmp.Or(events.Value(action.Workspace), key.Workspace)
	switch {
	case in.Workspace != "" && policy.Get(control.Workspaces, tenant, in.Workspace) == nil:
		return nil, control.NotFound(control.Workspaces, in.Workspace)
	case key.Workspace != "" && key.Workspace != in.Workspace:
		return nil, events.Reject(events.CodeForbidden, "the API key is bound to workspace %s", key.Workspace)
	}
	return pipeline, nil
}

// hiddenByMasking returns the objections that masking made vanish, as when an attack poses as a password.
func hiddenByMasking(policy control.Policy, raw firewall.Command, in *events.ActionInput) ([]events.Objection, error) {
	gates, err := policy.Firewall(in.Stamp.Tenant)
	if err != nil {
		return nil, err
	}
	seen := gates.Inspect(actions.CommandOf(in)).Objections
	hidden := slices.DeleteFunc(gates.Inspect(raw).Objections, func(o events.Objection) bool {
		return slices.ContainsFunc(seen, func(still events.Objection) bool { return still.Rule == o.Rule })
	})
	for i := range hidden {
		hidden[i].Matched = matchedWasSecret
	}
	return hidden, nil
}

func (a *Admitter) matchPipeline(pipeline *control.Entry, raw firewall.Command, in *events.ActionInput) error {
	denylist, err := control.Denylist(pipeline)
	if err != nil {
		return err
	}
	texts, whole := firewall.Commands(raw)
	budget := a.budget(pipeline, &in.Stamp)
	budget.overrun = !whole
	in.Matches = budget.record(denylist.Deny(texts, budget.spent), in.Command, len(in.Secrets) > 0)
	return nil
}

// Report admits the outcome of a task. Errors are *events.Rejection.
func (a *Admitter) Report(stamp events.Stamp, report *events.Report) (*events.ActionInput, error) {
	operation := tasks.Operation(report.Status)
	if operation == "" {
		return nil, events.Reject(events.CodeInvalid, "status must be completed, failed or aborted")
	}
	return a.Step(stamp, &events.Step{Operation: operation, ID: events.CaseID(report.TaskID), Note: events.Value(report.Output), ExitCode: report.ExitCode})
}

// Outcome admits the news that a tool call has run. The action has only its agent, session and call. Errors are *events.Rejection.
func (a *Admitter) Outcome(policy control.Policy, stamp events.Stamp, action *events.Action, outcome *events.Outcome) (*events.ActionInput, error) {
	stamp.EventID = "" // the call tells a repeat
	in := &events.ActionInput{
		Stamp: stamp, Agent: agentOf(policy.KeyOf(&stamp), stamp.KeyID, action), Session: events.Value(action.Session), Call: events.Value(action.Call), Outcome: outcome,
	}
	switch exitCode := events.Value(outcome.ExitCode); {
	case in.Call == "" || outcome.Status != events.OutcomeCompleted && outcome.Status != events.OutcomeFailed:
		return nil, events.Reject(events.CodeInvalid, "call is required, and status must be completed or failed")
	case max(len(in.Agent), len(in.Session), len(in.Call)) > events.MaxNameBytes:
		return nil, events.Reject(events.CodeTooLarge, "agent, session and call are limited to %d bytes", events.MaxNameBytes)
	case exitCode != int(int32(exitCode)):
		return nil, events.Reject(events.CodeInvalid, "exitCode must fit 32 bits")
	}
	in.Secrets = a.maskAll(&in.Agent, &in.Session, &in.Call)
	return in, nil
}

// Step admits a caller's step on a case. Errors are *events.Rejection.
func (a *Admitter) Step(stamp events.Stamp, step *events.Step) (*events.ActionInput, error) {
	if _, ok := events.PartitionOfID(step.ID); !ok {
		return nil, events.Reject(events.CodeNotFound, "nothing is open under that id")
	}
	exitCode, judgement := events.Value(step.ExitCode), events.Value(step.Judgement)
	if len(step.Note) > events.MaxNoteBytes || len(stamp.EventID) > events.MaxNameBytes {
		return nil, events.Reject(events.CodeTooLarge, "a reason or output is limited to %d bytes, and an event id to %d", events.MaxNoteBytes, events.MaxNameBytes)
	}
	if exitCode != int(int32(exitCode)) {
		return nil, events.Reject(events.CodeInvalid, "exitCode must fit 32 bits")
	}
	in := &events.ActionInput{Stamp: stamp, Step: step}
	in.BodyHash = a.shortHash(step.Operation, step.ID, step.Note, strconv.Itoa(exitCode), judgement.Verdict, stamp.KeyID)
	in.Secrets = a.maskAll(&step.Note, &in.Stamp.EventID)
	return in, nil
}

// Anonymous is the agent of an event that names none and came with no key.
const Anonymous = "anonymous"

// agentOf returns whose windows an action belongs to. A bound key comes first, so that its agent can't dodge them.
func agentOf(key *events.Key, keyID string, action *events.Action) string {
	if agent := cmp.Or(key.Agent, events.Value(action.Agent)); agent != "" {
		return agent
	}
	if agent := agentInContext(events.Value(action.Context)); agent != "" && len(agent) <= events.MaxNameBytes {
		return agent
	}
	return cmp.Or(keyID, Anonymous)
}

func agentInContext(context string) string {
	if strings.HasPrefix(context, "{") {
		var object struct{ Agent string }
		_ = events.UnmarshalJSON([]byte(context), &object) // a context need not name an agent
		return object.Agent
	}
	parts := strings.SplitN(context, ":", 3)
	return strings.Join(slices.DeleteFunc(parts[:min(2, len(parts))], isTier), ":")
}

func isTier(part string) bool {
	number, ok := strings.CutPrefix(part, "tier-")
	return ok && number != "" && strings.Trim(number, "0123456789") == ""
}
