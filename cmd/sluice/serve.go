package main

import (
	"context"
	"log/slog"
	"os"
	"runtime"
	"strings"

	"github.com/alecthomas/kong"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/server"
	"example.com/sluice/internal/terminal"
)

type serveCommand struct {
	server.Config
	LogFormat string     `default:"auto" enum:"auto,text,json" help:"Log as text or json. The default is text on a terminal."`
	LogLevel  slog.Level `default:"info" placeholder:"LEVEL" help:"Least level to log: debug, info, warn or error."`
}

// serveVariables gives each of serve's flags a SLUICE_ variable.
func serveVariables(parser *kong.Kong) error {
	for _, command := range parser.Model.Children {
		if command.Name != "serve" {
			continue
		}
		for _, flag := range command.Flags {
			flag.Envs = []string{"SLUICE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))}
			flag.Tag.Envs = flag.Envs
		}
	}
	return nil
}

func (c *serveCommand) Run(ctx context.Context, g *globals) (err error) {
	if c.Data, err = client.DataDir(g.Data); err != nil {
		return err
	}
	if c.OnDemand {
		runtime.GOMAXPROCS(min(2, runtime.GOMAXPROCS(0))) // each has caches of its own, and one person's agents need no more
	}
	options := &slog.HandlerOptions{Level: c.LogLevel}
	c.Logger = slog.New(slog.NewJSONHandler(os.Stderr, options))
	if c.LogFormat == "text" || c.LogFormat == "auto" && terminal.Is(os.Stderr) {
		c.Logger = slog.New(slog.NewTextHandler(os.Stderr, options))
	}
	server.LimitMemory(ctx, c.Config)
	err = server.Run(untilSignal(ctx), c.Config, func(connection *client.Connection) {
		c.Logger.Info("ready", "url", connection.URL, "kafka", strings.Join(connection.Kafka.Brokers, ","), "data", c.Data)
	})
	if err == nil {
		c.Logger.Info("stopped")
	}
	return err
}
