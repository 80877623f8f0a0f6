package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/hook"
	"example.com/sluice/internal/launch"
	"example.com/sluice/internal/mcp"
	"example.com/sluice/internal/terminal"
)

type hookCommands struct {
	Hook   hookCommand   `cmd:"" group:"Coding agents" help:"Guard Claude Code, Codex, Gemini CLI, Cursor or Copilot CLI."`
	Doctor doctorCommand `cmd:"" group:"Coding agents" help:"Prove that the installed hooks work, with a harmless canary. Exits 1 if one does not."`
	Allow  allowCommand  `cmd:"" group:"Coding agents" help:"Let an action that was stopped go through, once or always."`
	MCP    mcpCommand    `cmd:"" group:"Coding agents" name:"mcp" help:"Guard an MCP server."`
	Stop   stopCommand   `cmd:"" group:"Coding agents" help:"Stop the server that a hook started. The next call starts it again."`
}

// setUpTimeout leaves time to start a server with a long log.
const setUpTimeout = 2 * time.Minute

type hookCommand struct {
	Install   hookInstallCommand   `cmd:"" help:"Add the hook to a host's settings."`
	Uninstall hookUninstallCommand `cmd:"" help:"Take it out again."`

	Claude  hookAnswerCommand `cmd:"" group:"What hosts run" help:"Answer the event on standard input."`
	Codex   hookAnswerCommand `cmd:"" group:"What hosts run" help:"Likewise."`
	Gemini  hookAnswerCommand `cmd:"" group:"What hosts run" help:"Likewise."`
	Cursor  hookAnswerCommand `cmd:"" group:"What hosts run" help:"Likewise."`
	Copilot hookAnswerCommand `cmd:"" group:"What hosts run" help:"Likewise."`
}

func (g *globals) gate() hook.Gate { return hook.Gate{Data: g.Data} }

type hookAnswerCommand struct {
	Timeout time.Duration `default:"8s" help:"Deny if there is no verdict by then. It must be less than the host's own time-out."`
}

func (c *hookAnswerCommand) Run(ctx context.Context, g *globals, command *kong.Context) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	output, unrecorded := g.gate().Answer(ctx, hook.Named(command.Selected().Name), os.Stdin)
	if unrecorded != nil {
		fmt.Fprintln(os.Stderr, "sluice: the outcome was not recorded:", terminal.Line(unrecorded.Error()))
	}
	_, err := fmt.Print(output)
	return err
}

type hostFlags struct {
	Host    string `arg:"" enum:"claude,codex,gemini,cursor,copilot" help:"claude, codex, gemini, cursor or copilot."`
	Project bool   `help:"Use the settings of the project in this folder, not the user's."`
}

func (f *hostFlags) edit(ctx context.Context, edit func(context.Context, *hook.Host, string) error) error {
	ctx, cancel := context.WithTimeout(ctx, setUpTimeout)
	defer cancel()
	host := hook.Named(f.Host)
	path, err := host.Settings(f.Project)
	if err != nil {
		return err
	}
	return edit(ctx, host, path)
}

type hookInstallCommand struct{ hostFlags }

func (c *hookInstallCommand) Run(ctx context.Context, g *globals) error {
	return c.edit(ctx, func(ctx context.Context, host *hook.Host, path string) error {
		if err := g.gate().Install(ctx, host, path); err != nil {
			return err
		}
		fmt.Printf("Installed in %s.\n%s\nsluice doctor checks the hook. To see it work, ask the agent to run: %s\n",
			terminal.Line(path), cmp.Or(host.Note, "It holds for new sessions of "+host.Title+"."), hook.Canary)
		return nil
	})
}

type hookUninstallCommand struct{ hostFlags }

func (c *hookUninstallCommand) Run(ctx context.Context, g *globals) error {
	return c.edit(ctx, func(ctx context.Context, host *hook.Host, path string) error {
		removed, err := g.gate().Uninstall(ctx, host, path)
		if errors.Is(err, hook.ErrKeyRemains) {
			fmt.Fprintln(os.Stderr, "sluice:", terminal.Line(err.Error()))
		} else if err != nil {
			return err
		}
		if removed {
			fmt.Printf("Removed from %s. The audit trail stays, and sluice stop ends its server.\n", terminal.Line(path))
		} else {
			fmt.Printf("%s has no hook of Sluice's.\n", terminal.Line(path))
		}
		return nil
	})
}

type doctorCommand struct{}

func (*doctorCommand) Run(ctx context.Context, g *globals) error {
	ctx, cancel := context.WithTimeout(ctx, setUpTimeout)
	defer cancel()
	var status error
	err := g.gate().Doctor(ctx, func(what string, fault error) {
		if fault == nil {
			fmt.Println("ok    ", terminal.Line(what))
			return
		}
		status = exitStatus(1)
		fmt.Println("FAILED", terminal.Line(what+": "+fault.Error()))
	})
	return cmp.Or(err, status)
}

type allowCommand struct {
	outputFlags
	AuditID string `arg:"" name:"audit-id" help:"The id in the denial."`
	Once    bool   `xor:"span" required:"" help:"The next time that it is asked for, within an hour."`
	Always  bool   `xor:"span" required:"" help:"From now on, for this agent in this folder and below."`
	Reason  string `help:"Why, for the record."`
}

func (c *allowCommand) Run(ctx context.Context, g *globals) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	var a client.Allowance
	if err := api.Call(ctx, http.MethodPost, pathOf("evaluate", c.AuditID, "allow"), map[string]any{"always": c.Always, "reason": c.Reason}, &a); err != nil {
		return err
	}
	if c.JSON {
		return printJSON(&a)
	}
	undo := "sluice approvals reject " + a.ApprovalID
	if a.ApprovalID == "" {
		undo = "sluice exceptions delete " + strings.Join(a.Exceptions, "; sluice exceptions delete ")
	}
	fmt.Println(map[bool]string{false: "Allowed once.", true: "Allowed from now on."}[c.Always], "The agent can now try again.")
	for _, field := range [][2]string{{"command", a.Command}, {"tool", a.Tool}, {"agent", a.Agent}, {"cwd", a.Cwd}, {"despite", strings.Join(a.Rules, ", ")}, {"undo", undo}} {
		terminal.Field(os.Stdout, field[0], field[1])
	}
	return nil
}

type mcpCommand struct {
	Proxy mcpProxyCommand `cmd:"" help:"Run a stdio server, with its tool calls judged and their results checked."`
}

type mcpProxyCommand struct {
	Name      string   `help:"The server's name in the record. The default is taken from its command."`
	Agent     string   `default:"mcp" help:"Who is calling it."`
	Guardrail []string `placeholder:"NAME[:ACTION]" help:"Check results with this too, or give secrets or prompt-injection another action: block, mask or monitor."`
	Command   []string `arg:"" passthrough:"partial" help:"The server's program and its arguments."`
}

func (c *mcpProxyCommand) Run(ctx context.Context, g *globals) error {
	if c.Command[0] == "--" {
		c.Command = c.Command[1:]
	}
	if len(c.Command) == 0 {
		return errors.New("give the server's command after --")
	}
	proxy := &mcp.Proxy{Gate: g.gate(), Server: cmp.Or(c.Name, mcp.NameOf(c.Command)), Agent: c.Agent, Guardrails: c.Guardrail, Log: os.Stderr}
	err := proxy.Serve(untilSignal(ctx), c.Command, os.Stdin, os.Stdout)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 {
		return exitStatus(exit.ExitCode())
	}
	return err
}

type stopCommand struct{}

func (*stopCommand) Run(ctx context.Context, g *globals) error {
	dir, err := client.DataDir(g.Data)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, setUpTimeout)
	defer cancel()
	if err = launch.Stop(ctx, dir); errors.Is(err, launch.ErrNotRunning) {
		fmt.Fprintln(os.Stderr, "sluice:", terminal.Line(err.Error()))
		return nil
	}
	return err
}
