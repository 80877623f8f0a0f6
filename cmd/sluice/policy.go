package main

import (
	"errors"
	"time"

	"github.com/go-json-experiment/json"
)

type policyCommands struct {
	Tenants    resourceCommands[tenantFields] `cmd:"" group:"Policy" help:"Teams, each with its own keys, topics and history."`
	Keys       resourceCommands[keyFields]    `cmd:"" group:"Policy" help:"API keys."`
	Packs      resourceCommands[packFields]   `cmd:"" group:"Policy" help:"Rule packs that add to the built-in rules."`
	Exceptions resourceCommands[waiverFields] `cmd:"" group:"Policy" help:"Narrow exceptions to a rule."`
	Monitors   resourceCommands[waiverFields] `cmd:"" group:"Policy" help:"Rules that are recorded but not enforced."`
}

type tenantFields struct {
	ID      *string `json:"id,omitzero" help:"Its name: lower-case letters, digits and hyphens."`
	History *bool   `json:"history,omitzero" negatable:"" help:"Its events are imported history, so windows follow their own times."`
}

func (f tenantFields) body() (any, error) { return f, nil }

type keyFields struct {
	Name        *string  `json:"name,omitzero" help:"What it is for."`
	Permissions []string `json:"permissions,omitzero" help:"Any of evaluate, read, write, approve and admin. The default is evaluate."`
	Agent       *string  `json:"agent,omitzero" help:"Bind it to one agent."`
	Monitor     *bool    `json:"monitor,omitzero" negatable:"" help:"Record objections to its commands without enforcing them."`
	Expires     *expiry  `json:"expiresAt,omitzero" placeholder:"WHEN" help:"A time in RFC 3339, a duration such as 720h, or never."`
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
