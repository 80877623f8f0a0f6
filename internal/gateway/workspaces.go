package gateway

import (
	"net/http"
	"slices"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

func (g *Gateway) enforce(c *call) error {
	workspace, err := c.find(control.Workspaces)
	if err != nil {
		return err
	}
	action, err := c.readAction()
	if err != nil {
		return err
	}
	action.Workspace = &workspace.ID
	input, err := g.Admitter.ScopeCheck(c.policy, c.stamp(), action)
	if err != nil {
		return err
	}
	verdict, err := g.ask(c, input)
	if err != nil {
		return err
	}
	type agent struct {
		Name string `json:"name"`
		Role string `json:"role"`
	}
	decision := verdict.Decision
	answer := struct {
		Allowed bool    `json:"allowed"`
		Reason  *string `json:"reason"`
		Agent   *agent  `json:"agent"`
		AuditID string  `json:"audit_id"`
	}{Allowed: decision.Allowed(), AuditID: decision.AuditID}
	if !answer.Allowed {
		answer.Reason = new(decision.Ruling().Reason)
	}
	if decision.Role != "" {
		answer.Agent = &agent{input.Agent, decision.Role}
	}
	return c.reply(http.StatusOK, answer)
}

func (g *Gateway) listAgents(c *call) error {
	workspace, err := c.find(control.Workspaces)
	if err != nil {
		return err
	}
	return replyPage(c, "agents", workspace.Workspace.ScopeManifest.Agents, "")
}

// placeOf returns where the path's agent is in a manifest.
func placeOf(c *call, agents []events.ScopedAgent) (int, error) {
	name := c.r.PathValue("name")
	place := slices.IndexFunc(agents, func(agent events.ScopedAgent) bool { return agent.Name == name })
	if place < 0 {
		return 0, events.Reject(events.CodeNotFound, "the workspace has no agent %q", events.Clip(name, events.MaxNameBytes))
	}
	return place, nil
}

func (g *Gateway) getAgent(c *call) error {
	workspace, err := c.find(control.Workspaces)
	if err != nil {
		return err
	}
	agents := workspace.Workspace.ScopeManifest.Agents
	place, err := placeOf(c, agents)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, agents[place])
}

// editAgents changes a workspace's manifest, and answers with what edit returns.
func (g *Gateway) editAgents(c *call, status int, edit func(*[]events.ScopedAgent) (any, error)) error {
	var answer any
	_, err := g.update(c, control.Workspaces, func(_ *control.Entry, change *events.PolicyChange) (err error) {
		answer, err = edit(&change.Resource.Workspace.ScopeManifest.Agents)
		return err
	})
	if err != nil {
		return err
	}
	return c.reply(status, answer)
}

func (g *Gateway) addAgent(c *call) error {
	return g.editAgents(c, http.StatusCreated, func(agents *[]events.ScopedAgent) (any, error) {
		var agent events.ScopedAgent
		err := c.read(&agent, strictly)
		*agents = append(*agents, agent)
		return agent, err
	})
}

func (g *Gateway) patchAgent(c *call) error {
	return g.editAgents(c, http.StatusOK, func(agents *[]events.ScopedAgent) (any, error) {
		place, err := placeOf(c, *agents)
		if err != nil {
			return nil, err
		}
		return &(*agents)[place], c.read(&(*agents)[place], strictly)
	})
}

func (g *Gateway) deleteAgent(c *call) error {
	return g.editAgents(c, http.StatusOK, func(agents *[]events.ScopedAgent) (any, error) {
		place, err := placeOf(c, *agents)
		if err != nil {
			return nil, err
		}
		*agents = slices.Delete(*agents, place, place+1)
		return deleted{c.r.PathValue("name"), true}, nil
	})
}
