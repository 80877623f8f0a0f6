package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/alecthomas/kong"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/terminal"
)

type approvalsCommand struct {
	List    approvalsListCommand  `cmd:"" default:"withargs" help:"List the reviews that wait for a person, oldest first."`
	Get     approvalGetCommand    `cmd:"" help:"Show one."`
	Wait    approvalWaitCommand   `cmd:"" help:"Wait for one to be decided. Exits 0 approved, 1 refused, 2 still pending."`
	Approve approvalDecideCommand `cmd:"" help:"Let that command run, once. The key that asked can't."`
	Reject  approvalDecideCommand `cmd:"" help:"Refuse it, or take back an approval that has not been used."`
}

type approvalsListCommand struct{ pageFlags }

func (c *approvalsListCommand) Run(ctx context.Context, g *globals) error {
	return c.list(ctx, g, "/v1/approvals", "approvals", "id", "agent", "expiresAt", "command")
}

// approval makes a request that is answered with an approval, and prints it whole: an approver must see all of the command.
func (o *outputFlags) approval(ctx context.Context, g *globals, method, path string, body any, print func(*client.Approval) bool) (*client.Approval, error) {
	api, err := g.client()
	if err != nil {
		return nil, err
	}
	var a client.Approval
	if err := api.Call(ctx, method, path, body, &a); err != nil || !print(&a) {
		return &a, err
	}
	if o.JSON {
		return &a, printJSON(&a)
	}
	fmt.Println(a.Status, a.ID)
	for _, field := range [][2]string{
		{"command", a.Command}, {"agent", a.Agent}, {"cwd", a.Cwd}, {"tool", a.Tool}, {"context", a.Context}, {"task", a.TaskID}, {"by", a.DecidedBy}, {"note", a.Note},
	} {
		terminal.Field(os.Stdout, field[0], field[1])
	}
	terminal.Objections(os.Stdout, a.Objections)
	return &a, nil
}

func always(*client.Approval) bool { return true }

type approvalGetCommand struct{ getCommand }

func (c *approvalGetCommand) Run(ctx context.Context, g *globals) error {
	_, err := c.approval(ctx, g, http.MethodGet, pathOf("approvals", c.Resource), nil, always)
	return err
}

type approvalWaitCommand struct {
	getCommand
	Timeout time.Duration `default:"1h" help:"How long to wait."`
}

func (c *approvalWaitCommand) Run(ctx context.Context, g *globals) error {
	deadline, over := time.Now().Add(c.Timeout), false
	for {
		seconds := max(0, min(60, int(time.Until(deadline).Round(time.Second).Seconds())))
		approval, err := c.approval(ctx, g, http.MethodGet, fmt.Sprint(pathOf("approvals", c.Resource), "?wait=", seconds), nil, func(a *client.Approval) bool {
			over = a.Status != events.ApprovalPending || seconds == 0
			return over
		})
		if err != nil {
			return err
		}
		if over {
			return cmp.Or(map[string]error{events.ApprovalApproved: exitStatus(0), events.ApprovalPending: exitStatus(2)}[approval.Status], error(exitStatus(1)))
		}
	}
}

type approvalDecideCommand struct{ reasonedCommand }

func (c *approvalDecideCommand) Run(ctx context.Context, g *globals, command *kong.Context) error {
	_, err := c.approval(ctx, g, http.MethodPost, pathOf("approvals", c.Resource, command.Selected().Name), map[string]string{"reason": c.Reason}, always)
	return err
}
