package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
)

type freezeTarget struct {
	Agent string `arg:"" optional:"" help:"The agent."`
	All   bool   `help:"The whole tenant."`
}

func (t *freezeTarget) Validate() error {
	if t.All == (t.Agent != "") {
		return errors.New("name an agent, or give --all")
	}
	return nil
}

type freezeCommand struct {
	outputFlags
	freezeTarget
	Reason string `help:"Why. The agent is told."`
}

func (c *freezeCommand) Run(ctx context.Context, g *globals) error {
	return c.show(ctx, g, http.MethodPost, "/v1/freezes", events.Freeze{Agent: c.Agent, Reason: c.Reason})
}

type unfreezeCommand struct{ freezeTarget }

func (c *unfreezeCommand) Run(ctx context.Context, g *globals) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	freezes, err := api.List(ctx, "/v1/freezes", "freezes", 0)
	if err != nil {
		return err
	}
	lifted := 0
	for _, text := range freezes {
		var freeze struct{ ID, Agent string }
		if err := json.Unmarshal(text, &freeze, json.MatchCaseInsensitiveNames(true)); err != nil {
			return err
		}
		if freeze.Agent != c.Agent {
			continue
		}
		if err := api.Call(ctx, http.MethodDelete, pathOf("freezes", freeze.ID), nil, nil); err != nil {
			return err
		}
		lifted++
		fmt.Println("lifted", freeze.ID)
	}
	if left := len(freezes) - lifted; lifted == 0 {
		return errors.New("there is no such freeze; sluice freezes list shows them")
	} else if left > 0 {
		fmt.Println("other freezes still in force:", left)
	}
	return nil
}
