// Command sluice is a safety gate and audit trail for AI agents.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/launch"
	"example.com/sluice/internal/terminal"
)

type commands struct {
	globals

	Serve   serveCommand   `cmd:"" help:"Run the gate, with its own broker and ClickHouse unless told otherwise."`
	Eval    evalCommand    `cmd:"" help:"Ask the server about one command. Exits 0 allow, 1 block, 2 review, 3 no verdict."`
	Run     runCommand     `cmd:"" help:"Run a command here as a task, only once it is approved. Exits as it does, or 126 if refused."`
	Check   checkCommand   `cmd:"" help:"Judge JSON Lines of actions without a server."`
	Produce produceCommand `cmd:"" help:"Write JSON Lines to the tenant's in topic, as Avro."`
	Topics  topicsCommand  `cmd:"" help:"Plan the topics and ACLs of brokers on which Sluice may create nothing."`
	Rules   rulesCommand   `cmd:"" help:"List, show and test firewall rules."`

	Approvals approvalsCommand `cmd:"" group:"Oversight" help:"Reviews that wait for a person."`
	Tasks     tasksCommand     `cmd:"" group:"Oversight" help:"Commands that agents run, and how they ended."`
	Freeze    freezeCommand    `cmd:"" group:"Oversight" help:"Block all that one agent, or the whole tenant, asks for."`
	Unfreeze  unfreezeCommand  `cmd:"" group:"Oversight" help:"Undo that."`

	SQL    sqlCommand    `cmd:"" group:"Audit" name:"sql" help:"Run a read-only query on the audit trail."`
	Audit  auditCommand  `cmd:"" group:"Audit" help:"List and export events, and get proofs of them."`
	Search searchCommand `cmd:"" group:"Audit" help:"Find commands by meaning and by their words."`
	Replay replayCommand `cmd:"" group:"Audit" help:"Decide history again."`
	Verify verifyCommand `cmd:"" group:"Audit" help:"Check that history has not been changed."`

	forensicCommands
	consoleCommands
	hookCommands
	policyCommands
	delegationCommands
	blockCommands
	operationCommands
}

type globals struct {
	Data   string `placeholder:"DIR" env:"SLUICE_DATA" help:"The server's data folder. The default is ~/.sluice, or for client commands the server at A2A_URL."`
	Tenant string `placeholder:"ID" env:"SLUICE_TENANT" help:"Act for this tenant, as an admin of the default one."`
}

func (g *globals) client() (*client.Client, error) {
	if dir, err := client.DataDir(g.Data); err == nil && launch.IsOnDemand(dir) && (g.Data != "" || os.Getenv("A2A_URL") == "") {
		ctx, cancel := context.WithTimeout(context.Background(), setUpTimeout)
		defer cancel()
		if _, err := launch.OnDemand(ctx, dir); err != nil {
			return nil, err
		}
	}
	api, err := client.Find(g.Data)
	if err == nil {
		api.Tenant = g.Tenant
	}
	return api, err
}

// exitNoVerdict is the status of every failure, so that a script never takes one for a verdict.
const exitNoVerdict = 3

// exitHookFailed is the only failure that every host takes for a denial.
const exitHookFailed = 2

// An exitStatus ends the program without a message.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprint("exit status ", int(e)) }

func main() {
	embedded.RunEngineIfChild()
	os.Exit(run())
}

// grammar returns the commands that a first argument can lead to. A model of them all would
// take longer to build than the rest of a hook's run, and a server would hold it for good.
func grammar(first string) (any, *globals) {
	switch first {
	case "hook":
		cli := &struct {
			globals
			Hook hookCommand `cmd:"" help:"Guard Claude Code, Codex, Gemini CLI, Cursor or Copilot CLI."`
		}{}
		return cli, &cli.globals
	case "serve":
		cli := &struct {
			globals
			Serve serveCommand `cmd:"" help:"Run the gate, with its own broker and ClickHouse unless told otherwise."`
		}{}
		return cli, &cli.globals
	}
	cli := &commands{}
	return cli, &cli.globals
}

func newParser(cli any) *kong.Kong {
	return kong.Must(cli, kong.Name("sluice"), kong.Description("A safety gate and audit trail for AI agents."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}), kong.PostBuild(serveVariables))
}

func run() int {
	arguments := os.Args[1:]
	if len(arguments) == 0 {
		arguments = []string{"--help"}
	}
	if arguments[0] == "--version" {
		arguments[0] = "version"
	}
	cli, shared := grammar(arguments[0])
	command, err := newParser(cli).Parse(arguments)
	if err != nil {
		err = fmt.Errorf("%w (see sluice --help)", err)
	} else {
		command.BindTo(context.Background(), (*context.Context)(nil))
		err = command.Run(shared)
	}
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	fmt.Fprintln(os.Stderr, "sluice:", terminal.Line(err.Error()))
	if usage, ok := errors.AsType[*kong.ParseError](err); ok && strings.HasPrefix(usage.Context.Command(), "run") {
		return exitRunFailed // any other status could be the command's own
	}
	if at := slices.Index(arguments, "hook"); at >= 0 && !slices.Contains(arguments, "install") && !slices.Contains(arguments, "uninstall") &&
		(at == 0 || strings.HasPrefix(arguments[0], "-")) {
		return exitHookFailed
	}
	return exitNoVerdict
}

// untilSignal ends a context at the first SIGINT or SIGTERM. A second one ends the process.
func untilSignal(ctx context.Context) context.Context {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}

// open opens a file, or standard input for "" or "-".
func open(path string) (io.ReadCloser, error) {
	if path == "" || path == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(path)
}

func printJSON(value any) error {
	text, err := json.Marshal(value, events.LenientText)
	if err == nil {
		_, err = fmt.Printf("%s\n", text)
	}
	return err
}

// readText reads a file as people save it, with or without a byte order mark.
func readText(path string) (string, error) {
	file, err := open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return events.ReadText(file)
}
