package main

import (
	"context"
	"fmt"
	"net/http"
	"os"

	"github.com/pkg/browser"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/gateway/console"
	"example.com/sluice/internal/terminal"
)

// consoleCommands are top-level commands.
type consoleCommands struct {
	Console consoleCommand `cmd:"" group:"Oversight" help:"Open the web console, signed in."`
}

type consoleCommand struct {
	Print bool `help:"Only print the link."`
}

func (c *consoleCommand) Run(ctx context.Context, g *globals) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	var ticket client.Ticket
	if err := api.Call(ctx, http.MethodPost, "/v1/tickets", nil, &ticket); err != nil {
		return err
	}
	// A fragment is not sent to the server, so no proxy logs it.
	link := api.URL + console.Path + "#ticket=" + ticket.Ticket
	fmt.Println(terminal.Line(link))
	fmt.Fprintln(os.Stderr, "The link signs you in once, within a minute.")
	if browser.Stdout = os.Stderr; !c.Print && browser.OpenURL(link) != nil {
		fmt.Fprintln(os.Stderr, "No browser could be started, so open it yourself.")
	}
	return nil
}
