package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"mvdan.cc/sh/v3/syntax"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/launch"
	"example.com/sluice/internal/terminal"
	"example.com/sluice/processors/control"
)

// enrolmentFile is in the data folder, where the firewall keeps agents from it.
const enrolmentFile = "hook.json"

// An enrolment is the hooks' key, and where they are installed.
type enrolment struct {
	// URL and Owner are set for a server that is not the folder's own. Owner keeps one developer's agents apart from another's.
	URL    string `json:"url,omitempty"`
	Owner  string `json:"owner,omitempty"`
	APIKey string `json:"apiKey"`
	// KeyID is set if the key was made for the hooks, and so goes with the last of them.
	KeyID string `json:"keyId,omitempty"`
	// Installed has the host of each settings file.
	Installed map[string]string `json:"installed"`
}

func readEnrolment(dir string) (*enrolment, error) {
	path, e := filepath.Join(dir, enrolmentFile), &enrolment{Installed: map[string]string{}}
	text, err := events.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, e)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s: %w; delete it, and install the hooks again", path, err)
	}
	return e, nil
}

// amend changes a folder's enrolment, and saves it even if the change then fails.
func amend(ctx context.Context, dir string, change func(*enrolment) error) error {
	return launch.Exclusively(ctx, dir, "enrolment", func() error {
		e, err := readEnrolment(dir)
		if err != nil {
			return err
		}
		failure := change(e)
		text, err := json.Marshal(e, json.Deterministic(true), jsontext.WithIndent("  "))
		if err != nil {
			return err
		}
		return errors.Join(failure, embedded.ReplaceFile(filepath.Join(dir, enrolmentFile), append(text, '\n')))
	})
}

// ensureKey gives the enrolment a key that can only evaluate, unless it has one that works.
func (e *enrolment) ensureKey(ctx context.Context, admin *client.Client) error {
	own := *admin
	if own.APIKey = e.APIKey; e.APIKey != "" {
		if only, err := onlyEvaluates(ctx, &own); only || err != nil && statusOf(err) != http.StatusUnauthorized {
			return err
		}
	}
	var made struct {
		ID  string `json:"id"`
		Key string `json:"key"`
	}
	err := admin.Call(ctx, http.MethodPost, "/v1/keys", map[string]any{"name": "hooks of " + owner(), "permissions": []string{control.Evaluate}}, &made)
	if statusOf(err) == http.StatusForbidden {
		if only, _ := onlyEvaluates(ctx, admin); !only {
			return errors.New("A2A_API_KEY must be an admin key, or one that can only evaluate")
		}
		made.Key, err = admin.APIKey, nil
	}
	if err != nil {
		return fmt.Errorf("make the hooks' key: %w", err)
	}
	e.APIKey, e.KeyID = made.Key, made.ID
	return nil
}

func onlyEvaluates(ctx context.Context, api *client.Client) (bool, error) {
	var caller client.Caller
	err := api.Call(ctx, http.MethodGet, "/v1/caller", nil, &caller)
	return slices.Equal(caller.Permissions, []string{control.Evaluate}), err
}

func statusOf(err error) int {
	refusal, _ := errors.AsType[*client.APIError](err)
	return events.Value(refusal).Status
}

func owner() string {
	me, _ := user.Current() // the machine's name alone will do
	machine, _ := os.Hostname()
	return strings.TrimPrefix(events.Value(me).Username+"@"+machine, "@")
}

// A Gate is the server, as hooks and the MCP proxy reach it.
type Gate struct {
	// Data is the --data flag, which may be empty.
	Data string
}

func (g Gate) fromEnvironment() bool { return g.Data == "" && os.Getenv("A2A_URL") != "" }

func (g Gate) folder() (string, error) {
	dir, err := client.DataDir(g.Data)
	if err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

func (g Gate) isDefault() bool {
	dir, _ := g.folder()
	usual, err := Gate{}.folder()
	return err == nil && dir == usual
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

// mayStart is false for a folder that someone serves by hand, perhaps with flags that a server started here would lack.
func (g Gate) mayStart(dir string) bool {
	return launch.IsOnDemand(dir) || !exists(dir, "node") && !exists(dir, client.FileName) || g.isDefault() && exists(dir, "log")
}

// local returns the admin's client of the folder's server, which it starts if it may.
func (g Gate) local(ctx context.Context, dir string) (*client.Client, error) {
	connection := launch.Running(dir)
	var err error
	switch {
	case connection != nil:
	case g.mayStart(dir):
		connection, err = launch.OnDemand(ctx, dir)
	case exists(dir, "node"):
		err = fmt.Errorf("no server is using %s: start it with sluice serve", dir)
	default: // a copy of the file of a server that runs elsewhere
		connection, err = client.ReadConnection(dir)
	}
	if err != nil {
		return nil, err
	}
	return connection.Client(), nil
}

// Connect returns a client with the hooks' key, and what is to follow agents' names.
func (g Gate) Connect(ctx context.Context) (api *client.Client, suffix string, err error) {
	if g.fromEnvironment() {
		api, err = client.Find("")
		return api, "", err
	}
	dir, err := g.folder()
	if err != nil {
		return nil, "", err
	}
	e, err := readEnrolment(dir)
	if err != nil {
		return nil, "", err
	}
	if e.URL != "" {
		return client.New(e.URL, e.APIKey), "/" + e.Owner, nil
	}
	if api, err = g.local(ctx, dir); err != nil {
		return nil, "", err
	}
	key := cmp.Or(e.APIKey, os.Getenv("A2A_API_KEY"))
	if key == "" && exists(dir, "node") {
		err = amend(ctx, dir, func(e *enrolment) error {
			defer func() { key = e.APIKey }()
			return e.ensureKey(ctx, api)
		})
	}
	api.APIKey = cmp.Or(key, api.APIKey)
	return api, "", err
}

// Evaluate asks about an action.
func (g Gate) Evaluate(ctx context.Context, action events.Action) (*events.Answer, error) {
	if err := action.Check(); err != nil {
		return nil, err
	}
	api, suffix, err := g.Connect(ctx)
	if err != nil {
		return nil, err
	}
	action.Agent = new(*action.Agent + suffix)
	return api.Evaluate(ctx, &action)
}

// Tell records that a call has run.
func (g Gate) Tell(ctx context.Context, outcome client.Outcome) error {
	api, suffix, err := g.Connect(ctx)
	if err != nil {
		return err
	}
	outcome.Agent += suffix
	return api.Call(ctx, http.MethodPost, "/v1/outcomes", outcome, nil)
}

// command returns a sluice command as a person would type it to reach this gate.
func (g Gate) command(arguments string) string {
	dir, err := g.folder()
	if e, _ := readEnrolment(dir); err != nil || g.fromEnvironment() || g.isDefault() || events.Value(e).URL != "" && strings.HasPrefix(arguments, "allow") {
		return "sluice " + arguments
	}
	return "sluice " + arguments + " --data " + quote(dir)
}

func quote(word string) string {
	quoted, err := syntax.Quote(word, syntax.LangPOSIX)
	if err != nil { // it has a control character, which single quotes keep
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return quoted
}

// Refusal tells an agent and its user why an action was stopped, and the way out.
func (g Gate) Refusal(answer *events.Answer) string {
	way := fmt.Sprintf("`%s` in their own terminal (--always makes it last). Then try again. Do not run that yourself, or work around this.",
		g.command("allow "+answer.AuditID+" --once"))
	reason := terminal.Line(events.Value(answer.Reason))
	if answer.Verdict == events.Review {
		return "Sluice needs a person to approve this: " + reason + " To approve it, they can run " + way
	}
	return "Sluice blocked this: " + reason + " If it is a false alarm, a person can run " + way
}

// Failure tells them that there is no verdict, and how to mend that. The host is empty if it has no hook.
func (g Gate) Failure(err error, host string) string {
	mend := "A person can mend that, or start the server."
	if host != "" {
		mend = fmt.Sprintf("A person can run `%s` to find the fault, `%s` to mend the set-up, or `%s`.",
			g.command("doctor"), g.command("hook install "+host), g.command("hook uninstall "+host))
	}
	if rejection, _ := errors.AsType[*events.Rejection](err); events.Value(rejection).Code == events.CodeTooLarge {
		mend = "Do it in smaller steps."
	}
	return "Sluice gave no verdict, so this was not run: " + terminal.Line(err.Error()) + ". " + mend
}
