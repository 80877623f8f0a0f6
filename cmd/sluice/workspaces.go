package main

import (
	"context"
	"fmt"
	"net/http"

	"example.com/sluice/events"
	"example.com/sluice/internal/terminal"
)

type workspacesCommand struct {
	resourceCommands[workspaceFields]
	AddAgent    agentAddCommand    `cmd:"" help:"Add an agent, with its role and scope."`
	RemoveAgent agentRemoveCommand `cmd:"" help:"Remove an agent."`
	Agents      agentsListCommand  `cmd:"" help:"List its agents."`
	Enforce     enforceCommand     `cmd:"" help:"Check a command against an agent's scope. Exits 0 if it is permitted, and 1 if not."`
}

type workspaceFields struct {
	Name        *string `json:"name,omitzero" help:"What people call it."`
	Description *string `json:"description,omitzero" help:"What it is for."`
}

func (f workspaceFields) body() (any, error) { return f, nil }

type agentCommand struct {
	getCommand
	Agent string `arg:"" help:"The agent's name."`
}

type agentAddCommand struct {
	agentCommand
	Role  string   `default:"expert" enum:"architect,expert,observer" help:"architect, expert or observer."`
	Scope []string `sep:"none" help:"Something that it may do, such as 'docker.network.*'. Give it once for each."`
}

func (c *agentAddCommand) Run(ctx context.Context, g *globals) error {
	return c.show(ctx, g, http.MethodPost, pathOf("workspaces", c.Resource, "agents"), events.ScopedAgent{Name: c.Agent, Role: c.Role, Scope: c.Scope})
}

type agentRemoveCommand struct{ agentCommand }

func (c *agentRemoveCommand) Run(ctx context.Context, g *globals) error {
	return c.show(ctx, g, http.MethodDelete, pathOf("workspaces", c.Resource, "agents", c.Agent), nil)
}

type agentsListCommand struct{ getCommand }

func (c *agentsListCommand) Run(ctx context.Context, g *globals) error {
	return (&pageFlags{outputFlags: c.outputFlags}).list(ctx, g, pathOf("workspaces", c.Resource, "agents"), "agents")
}

type enforceCommand struct {
	agentCommand
	Command string `arg:"" help:"The command, which is never run."`
}

func (c *enforceCommand) Run(ctx context.Context, g *globals) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	var answer map[string]any
	if err := api.Call(ctx, http.MethodPost, pathOf("workspaces", c.Resource, "enforce"), events.Action{Agent: &c.Agent, Command: c.Command}, &answer); err != nil {
		return err
	}
	switch reason, _ := answer["reason"].(string); {
	case c.JSON:
		err = printJSON(answer)
	case answer["allowed"] == true:
		fmt.Println("permitted")
	default:
		fmt.Println(terminal.Line(reason))
	}
	if err == nil && answer["allowed"] != true {
		return exitStatus(1)
	}
	return err
}
