package gateway

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/control"
	"example.com/sluice/replay/trail"
)

func (g *Gateway) hookRoutes() []Route {
	return []Route{
		route("GET /v1/caller", caller, control.Evaluate),
		route("POST /v1/outcomes", g.outcome, control.Evaluate),
		route("POST /v1/mcp/results", g.checkResult, control.Evaluate),
		route("POST /v1/evaluate/{id}/allow", g.allow, control.Write),
	}
}

func caller(c *call) error {
	return c.reply(http.StatusOK, client.Caller{ID: c.key.ID, Permissions: c.key.Key.Permissions, Monitor: c.key.Key.Monitor})
}

func (g *Gateway) outcome(c *call) error {
	var told client.Outcome
	if err := c.read(&told); err != nil {
		return err
	}
	action := &events.Action{Agent: &told.Agent, Session: &told.Session, Call: &told.Call}
	input, err := g.Admitter.Outcome(c.policy, c.stamp(), action, &events.Outcome{Status: told.Status, ExitCode: told.ExitCode})
	if err != nil {
		return err
	}
	verdict, err := g.ask(c, input)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, struct {
		AuditID string `json:"audit_id,omitempty"`
	}{verdict.Executed})
}

// allow lets an action that was stopped go through when it is asked for again: once, or from now on.
func (g *Gateway) allow(c *call) error {
	id := events.CaseID(c.r.PathValue("id"))
	stopped, err := g.findStopped(c, id)
	if err != nil {
		return err
	}
	var request struct {
		Always bool
		Reason string
	}
	if err := c.read(&request, strictly); err != nil {
		return err
	}
	action := stopped.Action
	if c.key.Key.Agent != "" && c.key.Key.Agent == action.Agent {
		return events.Reject(events.CodeForbidden, "an agent's own key can't allow its actions")
	}
	allowance := &client.Allowance{Agent: action.Agent, Command: action.Command, Cwd: action.Cwd, Tool: action.Tool}
	for _, o := range stopped.Case.Decision.Objections {
		if o.Waiver == "" && !slices.Contains(allowance.Rules, o.Rule) {
			allowance.Rules = append(allowance.Rules, o.Rule)
		}
	}
	if len(allowance.Rules) == 0 {
		return events.Reject(events.CodeConflict, "nothing stopped %s", id)
	}
	if !request.Always && stopped.Case.Awaiting == events.AwaitApproval && c.can(control.Approve) && !c.owns(action) {
		verdict, err := g.step(c, &events.Step{Operation: events.StepApprove, ID: id, Note: request.Reason})
		if err != nil {
			return err
		}
		allowance.ApprovalID, allowance.ExpiresAt = id, new(events.Value(verdict.Case).Deadline)
	} else if err := g.except(c, allowance, !request.Always, cmp.Or(request.Reason, "Allowed after "+id+".")); err != nil {
		return err
	}
	return c.reply(http.StatusOK, allowance)
}

// findStopped returns an evaluation with its decision. It reads the log, so it needs no ClickHouse.
func (g *Gateway) findStopped(c *call, id string) (*events.OpenCase, error) {
	notFound := events.Reject(events.CodeNotFound, "there is no evaluation %q", events.Clip(id, events.MaxNameBytes))
	code, partition, seq, ok := events.ParseID(id)
	if !ok || code != events.Actions.Code {
		return nil, notFound
	}
	if open, err := g.queryCase(c.ctx, c, id, ""); open != nil || err != nil {
		return open, err
	}
	proof, err := g.Trail.Prove(c.ctx, events.Actions.Name, partition, seq)
	if errors.Is(err, trail.ErrNotFound) {
		return nil, notFound
	} else if err != nil {
		return nil, err
	}
	v, _ := proof.Record.Verdict.(*events.ActionVerdict)
	if v == nil || !v.Evaluated() || v.Decision.AuditID != id || v.Input.Stamp.Tenant != c.tenant {
		return nil, notFound
	}
	return &events.OpenCase{Case: &events.Case{Decision: *v.Decision}, Action: v.Action()}, nil
}

// except makes an exception to each of an allowance's rules, for exactly its action.
func (g *Gateway) except(c *call, allowance *client.Allowance, once bool, reason string) error {
	for _, rule := range allowance.Rules {
		if known, err := c.policy.HasRule(c.tenant, rule); err != nil {
			return err
		} else if !known {
			return events.Reject(events.CodeConflict, "%s is not a firewall rule, so no exception lifts it; change the freeze, scope, pipeline or judge that raised it", rule)
		}
	}
	if once {
		allowance.ExpiresAt = new(c.stamp().Time.Add(time.Hour))
	}
	for _, rule := range allowance.Rules {
		change := c.change(control.Create, control.Exceptions, newID(control.Exceptions))
		change.Resource.Waiver = &events.Waiver{
			Rule: rule, Reason: g.Admitter.Mask(reason), Agent: allowance.Agent, Cwd: allowance.Cwd, Command: allowance.Command, Tool: allowance.Tool,
			Once: once, ExpiresAt: allowance.ExpiresAt,
		}
		if _, err := g.Change(c.ctx, change); err != nil {
			return err
		}
		allowance.Exceptions = append(allowance.Exceptions, change.ID)
	}
	// Otherwise they would count against the tenant's limit for ever.
	for _, old := range slices.Collect(c.policy.List(control.Exceptions, c.tenant)) {
		if old.Waiver.Once && time.Now().After(*old.Waiver.ExpiresAt) {
			_, _ = g.Change(c.ctx, c.change(control.Delete, control.Exceptions, old.ID)) // the next call tries again
		}
	}
	return nil
}
