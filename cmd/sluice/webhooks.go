package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

type webhooksCommand struct {
	resourceCommands[webhookFields]
	Test       webhookTestCommand       `cmd:"" help:"Send it one event, and show how that went."`
	Rotate     webhookRotateCommand     `cmd:"" help:"Give it a new secret."`
	Deliveries webhookDeliveriesCommand `cmd:"" help:"List its deliveries, newest first."`
	Redeliver  webhookRedeliverCommand  `cmd:"" help:"Queue one delivery again, or all its dead letters."`
}

type webhookFields struct {
	Name       *string  `json:"name,omitzero" help:"What people call it."`
	URL        *string  `json:"url,omitzero" name:"url" help:"Where to post."`
	Events     []string `json:"events,omitzero" help:"Such as evaluation.blocked, task.* or *."`
	Format     *string  `json:"format,omitzero" placeholder:"json|slack|pagerduty" help:"The body's format."`
	RoutingKey *string  `json:"routingKey,omitzero" env:"SLUICE_ROUTING_KEY" help:"PagerDuty's integration key, which is stored encrypted."`
	Agents     []string `json:"agents,omitzero" help:"Only events about these agents."`
	Pipelines  []string `json:"pipelines,omitzero" help:"Only events in these pipelines."`
	Rules      []string `json:"rules,omitzero" help:"Only events that one of these rules settled."`
	Disabled   *bool    `json:"disabled,omitzero" negatable:"enabled" help:"Send nothing."`
}

func (f webhookFields) body() (any, error) { return f, nil }

type webhookTestCommand struct{ getCommand }

func (c *webhookTestCommand) Run(ctx context.Context, g *globals) error {
	return c.show(ctx, g, http.MethodPost, pathOf("webhooks", c.Resource, "test"), nil)
}

type webhookRotateCommand struct {
	getCommand
	Overlap time.Duration `default:"24h" help:"How long the old secret also signs."`
}

func (c *webhookRotateCommand) Run(ctx context.Context, g *globals) error {
	return c.show(ctx, g, http.MethodPost, pathOf("webhooks", c.Resource, "rotate"), map[string]int{"overlapSeconds": int(c.Overlap.Seconds())})
}

type webhookDeliveriesCommand struct {
	pageFlags
	Webhook string `arg:"" name:"id" help:"The webhook's id."`
	Status  string `default:"" enum:",pending,delivered,dead,cancelled" help:"Only those that are pending, delivered, dead or cancelled."`
}

func (c *webhookDeliveriesCommand) Run(ctx context.Context, g *globals) error {
	return c.list(ctx, g, pathOf("webhooks", c.Webhook, "deliveries")+"?status="+url.QueryEscape(c.Status), "deliveries")
}

type webhookRedeliverCommand struct {
	Webhook  string `arg:"" name:"id" help:"The webhook's id."`
	Delivery string `arg:"" optional:"" help:"A delivery's id."`
}

func (c *webhookRedeliverCommand) Run(ctx context.Context, g *globals) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	var answer struct {
		Queued int  `json:"queued"`
		More   bool `json:"more"`
	}
	if err := api.Call(ctx, http.MethodPost, pathOf("webhooks", c.Webhook, "redeliver"), map[string]string{"id": c.Delivery}, &answer); err != nil {
		return err
	}
	if fmt.Println("queued", answer.Queued); answer.More {
		fmt.Println("there are more dead letters; run this again once those have gone")
	}
	return nil
}
