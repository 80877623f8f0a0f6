package main

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
)

type policyCommands struct {
	Policy     policyCommand                     `cmd:"" group:"Policy" help:"Keep all policy in a YAML file."`
	Pipelines  resourceCommands[pipelineFields]  `cmd:"" group:"Policy" help:"Named sets of checks: denylist patterns and Gate 2."`
	Workspaces workspacesCommand                 `cmd:"" group:"Policy" help:"Agents' roles and scopes."`
	Channels   channelsCommand                   `cmd:"" group:"Policy" help:"Signed messages between agents."`
	Agents     resourceCommands[agentFields]     `cmd:"" group:"Policy" help:"A2A agents behind the gateway."`
	Guardrails resourceCommands[guardrailFields] `cmd:"" group:"Policy" help:"Checks on the text of A2A calls, beside the built-in ones."`
	Webhooks   webhooksCommand                   `cmd:"" group:"Policy" help:"Receivers of events."`
	Sources    resourceCommands[sourceFields]    `cmd:"" group:"Policy" help:"Kafka topics that you already have, read as actions."`
	Judges     resourceCommands[judgeFields]     `cmd:"" group:"Policy" help:"Models for Gate 2."`
	Packs      resourceCommands[packFields]      `cmd:"" group:"Policy" help:"Rule packs that add to the built-in rules."`
	Exceptions resourceCommands[waiverFields]    `cmd:"" group:"Policy" help:"Narrow exceptions to a rule."`
	Monitors   resourceCommands[waiverFields]    `cmd:"" group:"Policy" help:"Rules that are recorded but not enforced."`
	Freezes    freezesCommand                    `cmd:"" group:"Policy" help:"The freezes in force."`

	Keys    keysCommand                    `cmd:"" group:"Access" help:"API keys."`
	Tenants resourceCommands[tenantFields] `cmd:"" group:"Access" help:"Teams, each with its own keys, topics and history."`
	Plans   resourceCommands[planFields]   `cmd:"" group:"Access" help:"Named sets of limits for tenants."`
	Usage   usageCommand                   `cmd:"" group:"Access" help:"Show the tenant's plan, and how much of it is used."`
}

type freezesCommand struct {
	List listCommand `cmd:"" default:"withargs" help:"List them."`
}

type usageCommand struct{ outputFlags }

func (c *usageCommand) Run(ctx context.Context, g *globals) error {
	return c.show(ctx, g, http.MethodGet, "/v1/usage", nil)
}

type tenantFields struct {
	ID              *string  `json:"id,omitzero" help:"Its id: lower-case letters, digits and hyphens."`
	Name            *string  `json:"name,omitzero" help:"What people call it."`
	Plan            *string  `json:"plan,omitzero" help:"Its plan."`
	History         *bool    `json:"history,omitzero" negatable:"" help:"Its events are imported history, so windows follow their own times."`
	ApprovalSeconds *int     `json:"approvalSeconds,omitzero" placeholder:"N" help:"How long a review waits for approval. The default is an hour."`
	Topics          []string `json:"topics,omitzero" help:"The existing topics that its sources may read: names, or prefixes that end in *. They replace the list."`
}

func (f tenantFields) body() (any, error) { return f, nil }

type planFields struct {
	ID               *string `json:"id,omitzero" help:"Its id: lower-case letters, digits and hyphens."`
	MaxPipelines     *int    `json:"maxPipelines,omitzero" placeholder:"N" help:"The most pipelines."`
	MaxWorkspaces    *int    `json:"maxWorkspaces,omitzero" placeholder:"N" help:"The most workspaces."`
	MaxChannels      *int    `json:"maxChannels,omitzero" placeholder:"N" help:"The most channels."`
	MaxTasksPerMonth *int    `json:"maxTasksPerMonth,omitzero" placeholder:"N" help:"The most tasks in a month."`
	Features         struct {
		Gate2    *bool `json:"dualGateFirewall,omitzero" name:"gate2" negatable:"" help:"Include Gate 2."`
		Audit    *bool `json:"ocsfAudit,omitzero" negatable:"" help:"Include reading the audit trail."`
		Webhooks *bool `json:"webhooks,omitzero" negatable:"" help:"Include webhooks."`
	} `json:"features" embed:""`
}

func (f planFields) body() (any, error) { return f, nil }

// checkFields are those that pipelines and channels share.
type checkFields struct {
	Deny        []string `json:"denylistPatterns,omitzero" sep:"none" placeholder:"PATTERN" help:"Block what matches. Give it once for each; together they replace the list."`
	GroundRules *string  `json:"groundRules,omitzero" placeholder:"TEXT" help:"What Gate 2's judge is to enforce."`
	Judge       *string  `json:"judge,omitzero" placeholder:"ID" help:"The judge to ask."`
}

type pipelineFields struct {
	Name               *string `json:"name,omitzero" help:"What people call it."`
	Slug               *string `json:"slug,omitzero" help:"A second id. The default is made from the name."`
	Description        *string `json:"description,omitzero" help:"What it is for."`
	TaskTimeoutSeconds *int    `json:"taskTimeoutSeconds,omitzero" placeholder:"N" help:"How long a task may run. The default is a day."`
	Firewall           struct {
		Gate2 *bool   `json:"gate2Enabled,omitzero" name:"gate2" negatable:"" help:"The judge sees every command."`
		Mode  *string `json:"mode,omitzero" placeholder:"enforce|monitor" help:"Whether its own objections are enforced."`
		checkFields
	} `json:"firewallConfig" embed:""`
}

func (f pipelineFields) body() (any, error) { return f, nil }

type judgeFields struct {
	ID             *string `json:"id,omitzero" help:"Its id. The one named default is asked unless a pipeline names another."`
	URL            *string `json:"url,omitzero" name:"url" help:"Base URL of an OpenAI-compatible endpoint."`
	Model          *string `json:"model,omitzero" help:"The model's name."`
	APIKey         *string `json:"apiKey,omitzero" name:"api-key" env:"SLUICE_JUDGE_API_KEY" help:"Its API key, which is stored encrypted."`
	TimeoutSeconds *int    `json:"timeoutSeconds,omitzero" placeholder:"N" help:"How long it may take. The default is 15."`
}

func (f judgeFields) body() (any, error) { return f, nil }

type sourceFields struct {
	Topic  *string `json:"topic,omitzero" help:"The topic's whole name. Sluice only reads it."`
	Fields struct {
		Command    *string `json:"command,omitzero" placeholder:"PATH" help:"Where a record has its command, such as input.command. Required."`
		EventID    *string `json:"eventId,omitzero" name:"event-id" placeholder:"PATH" help:"Where it has its own id."`
		Agent      *string `json:"agent,omitzero" placeholder:"PATH" help:"Where it names the agent."`
		Session    *string `json:"session,omitzero" placeholder:"PATH" help:"Where it names the session."`
		Cwd        *string `json:"cwd,omitzero" placeholder:"PATH" help:"Where it has the working folder."`
		Tool       *string `json:"tool,omitzero" placeholder:"PATH" help:"Where it names the tool."`
		Context    *string `json:"context,omitzero" placeholder:"PATH" help:"Where it has more context."`
		OccurredAt *string `json:"occurredAt,omitzero" placeholder:"PATH" help:"Where it has its own time."`
	} `json:"fields" embed:""`
	Only     []string `json:"only,omitzero" sep:"none" placeholder:"PATH=VALUE" help:"Pass over the records that have another value there. Give it once for each condition."`
	Agent    *string  `json:"agent,omitzero" name:"default-agent" placeholder:"NAME" help:"The agent of a record that names none."`
	Pipeline *string  `json:"pipeline,omitzero" help:"A pipeline whose checks are added."`
	Since    *when    `json:"since,omitzero" placeholder:"TIME" help:"Where to begin: RFC 3339, a date, or how long ago, such as 0s or 7d. The default is the oldest record."`
}

func (f sourceFields) body() (any, error) { return f, nil }

type keysCommand struct {
	resourceCommands[keyFields]
	Rotate keyRotateCommand `cmd:"" help:"Give one a new token."`
}

type keyRotateCommand struct {
	getCommand
	Overlap time.Duration `default:"1h" help:"How long the old token goes on working."`
}

func (c *keyRotateCommand) Run(ctx context.Context, g *globals) error {
	return c.show(ctx, g, http.MethodPost, pathOf("keys", c.Resource, "rotate"), map[string]int{"overlapSeconds": int(c.Overlap.Seconds())})
}

type keyFields struct {
	Name           *string  `json:"name,omitzero" help:"What it is for."`
	Permissions    []string `json:"permissions,omitzero" help:"Any of evaluate, read, write, approve, metrics and admin. The default is evaluate."`
	Agent          *string  `json:"agent,omitzero" help:"Bind it to one agent."`
	Pipeline       *string  `json:"pipeline,omitzero" help:"Bind it to one pipeline."`
	Workspace      *string  `json:"workspace,omitzero" help:"Bind it to one workspace."`
	Agents         []string `json:"agents,omitzero" help:"The A2A agents that it may call, or * for all."`
	CallsPerMinute *int     `json:"callsPerMinute,omitzero" placeholder:"N" help:"The limit on its calls to each agent."`
	Monitor        *bool    `json:"monitor,omitzero" negatable:"" help:"Record objections to its commands without enforcing them."`
	Expires        *expiry  `json:"expiresAt,omitzero" placeholder:"WHEN" help:"A time in RFC 3339, a duration such as 720h, or never."`
}

func (f keyFields) body() (any, error) { return f, nil }

type packFields struct {
	File string `required:"" placeholder:"FILE" help:"The pack's YAML."`
	ID   string `help:"Its name. The default is the file's."`
}

func (f packFields) body() (any, error) {
	source, err := readText(f.File)
	if f.ID == "" {
		f.ID = packName(f.File)
	}
	return map[string]string{"id": f.ID, "source": source}, err
}

type waiverFields struct {
	Rule    *string `json:"rule,omitzero" help:"The rule's id."`
	Reason  *string `json:"reason,omitzero" help:"Why it is lifted."`
	Agent   *string `json:"agent,omitzero" help:"Only for this agent."`
	Cwd     *string `json:"cwd,omitzero" placeholder:"DIR" help:"Only in this folder and below."`
	Command *string `json:"command,omitzero" help:"Only for exactly this command."`
	Expires *expiry `json:"expiresAt,omitzero" placeholder:"WHEN" help:"A time in RFC 3339, a duration such as 24h, or never."`
}

func (f waiverFields) body() (any, error) { return f, nil }

type expiry struct{ at *time.Time }

func (e *expiry) UnmarshalText(text []byte) error {
	if string(text) == "never" {
		return nil
	}
	at, err := time.Parse(time.RFC3339, string(text))
	if wait, notDuration := time.ParseDuration(string(text)); notDuration == nil {
		at, err = time.Now().Add(wait), nil
	}
	if err != nil {
		return errors.New("expected a time such as 2027-01-31T12:00:00Z, a duration such as 24h, or never")
	}
	e.at = &at
	return nil
}

func (e *expiry) MarshalJSON() ([]byte, error) { return json.Marshal(e.at) }
