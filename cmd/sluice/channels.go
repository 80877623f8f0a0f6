package main

import (
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
)

type channelsCommand struct {
	resourceCommands[channelFields]
	Rotate  channelRotateCommand  `cmd:"" help:"Replace its secrets, or one member's."`
	Send    channelSendCommand    `cmd:"" help:"Sign and send a message."`
	History channelHistoryCommand `cmd:"" help:"List its delivered messages, newest first."`
}

type channelFields struct {
	Name        *string  `json:"name,omitzero" help:"What people call it."`
	Description *string  `json:"description,omitzero" help:"What it is for."`
	Members     []string `json:"members,omitzero" help:"Only these may send, each under a secret of its own."`
	Policy      struct {
		MaxMessageSize *int     `json:"maxMessageSize,omitzero" placeholder:"BYTES" help:"The largest message."`
		Topics         []string `json:"allowedTopics,omitzero" help:"The topics that it carries. The default is any."`
		OnSensitive    *string  `json:"onSensitive,omitzero" placeholder:"block|strip" help:"What to do with a message that holds a secret."`
		Redact         []string `json:"redactPatterns,omitzero" sep:"none" placeholder:"PATTERN" help:"Mask what matches."`
		checkFields
	} `json:"policy" embed:""`
}

func (f channelFields) body() (any, error) { return f, nil }

type channelRotateCommand struct {
	getCommand
	Member string `help:"Only this member's."`
}

func (c *channelRotateCommand) Run(ctx context.Context, g *globals) error {
	return c.show(ctx, g, http.MethodPost, pathOf("channels", c.Resource, "rotate"), map[string]string{"member": c.Member})
}

type channelSendCommand struct {
	getCommand
	Payload struct {
		From    string `json:"from" required:"" help:"The sender."`
		To      string `json:"to,omitempty" help:"The recipient."`
		Topic   string `json:"topic,omitempty" help:"The topic."`
		Content string `json:"content" arg:"" help:"The text."`
	} `embed:""`
	Secret string `required:"" env:"SLUICE_CHANNEL_SECRET" help:"The channel's secret, or the sender's."`
}

func (c *channelSendCommand) Run(ctx context.Context, g *globals) error {
	payload, err := json.Marshal(c.Payload)
	if err != nil {
		return err
	}
	message := events.SignMessage(c.Resource, string(payload), c.Secret, time.Now())
	envelope := map[string]any{"payload": jsontext.Value(payload), "ts": message.Ts, "sig": message.Sig}
	return c.show(ctx, g, http.MethodPost, pathOf("channels", c.Resource, "messages"), envelope)
}

type channelHistoryCommand struct {
	pageFlags
	Channel string `arg:"" name:"id" help:"The channel's id."`
}

func (c *channelHistoryCommand) Run(ctx context.Context, g *globals) error {
	return c.list(ctx, g, pathOf("channels", c.Channel, "messages"), "messages", "createdAt", "from", "to", "topic", "content")
}
