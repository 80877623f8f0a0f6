package main

import (
	"errors"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
)

type agentFields struct {
	Name           *string  `json:"name,omitzero" help:"It is served at /a2a/NAME."`
	URL            *string  `json:"url,omitzero" name:"url" help:"Its own base URL, or that of its JSON-RPC endpoint."`
	Guardrails     []string `json:"guardrails,omitzero" help:"Such as pii-filter,prompt-injection:monitor. Secrets are masked anyway."`
	Token          *string  `json:"token,omitzero" env:"A2A_AUTH_TOKEN" help:"A token that callers may send in place of an API key."`
	UpstreamToken  *string  `json:"upstreamToken,omitzero" env:"SLUICE_UPSTREAM_TOKEN" help:"The bearer token that the agent itself wants."`
	Mounted        *bool    `json:"mounted,omitzero" negatable:"" help:"Serve it at plain /a2a too."`
	BlockUnread    *bool    `json:"blockUnread,omitzero" negatable:"" help:"Block binary and linked files, which the guardrails cannot read."`
	CallsPerMinute *int     `json:"callsPerMinute,omitzero" placeholder:"N" help:"The limit for each caller whose key has none."`
	TimeoutSeconds *int     `json:"timeoutSeconds,omitzero" placeholder:"N" help:"How long it may stay silent. The default is 300."`
	Methods        []string `json:"methods,omitzero" help:"JSON-RPC methods to let through beside A2A's."`
	CardURL        *string  `json:"cardUrl,omitzero" name:"card-url" help:"Where its card is, if not at a well-known path."`
	CardKeys       []string `json:"cardKeys,omitzero" name:"card-key" sep:"none" placeholder:"FILE" help:"A public key in PEM. Its card must be signed by one."`

	Delegation agentDelegationFields `json:"delegation,omitzero" embed:"" prefix:"delegation-"`
	Lace       agentLaceFields       `json:"lace,omitzero" embed:"" prefix:"lace-"`
	Unset      []string              `json:"-" enum:"delegation,lace" placeholder:"delegation|lace" help:"Remove all of its delegation or lace settings."`
}

type agentDelegationFields struct {
	Required           *bool    `json:"required,omitzero" negatable:"" help:"Refuse a message that carries no delegation."`
	Allow              []string `json:"allow,omitzero" placeholder:"CAPABILITY" help:"The only capabilities that may be used."`
	RequireAttestation *string  `json:"requireAttestation,omitzero" placeholder:"none|any|hardware" help:"What callers must offer."`
	CallerMeasurements []string `json:"callerMeasurements,omitzero" placeholder:"DIGEST" help:"A caller's hardware must prove one of these."`
	OwnChannel         *bool    `json:"ownChannel,omitzero" negatable:"" help:"It speaks cA2A itself, so callers prove and seal to its key."`
	Measurement        *string  `json:"measurement,omitzero" placeholder:"DIGEST" help:"With its own channel: what its hardware must prove."`
	AllowUnread        *bool    `json:"allowUnread,omitzero" negatable:"" help:"Pass on a sealed payload that Sluice cannot open."`
}

// agentLaceFields must stay out of the body unless one is given: even an empty lace refuses unknown authors' envelopes.
type agentLaceFields struct {
	Required     *bool   `json:"required,omitzero" negatable:"" help:"Refuse a message with a part that is not a Blocklace envelope."`
	ShutOut      *bool   `json:"shutOut,omitzero" negatable:"" help:"Refuse any proven equivocator."`
	Author       *string `json:"author,omitzero" placeholder:"NAME" help:"The held author as whom its replies are wrapped."`
	WrapRequests *bool   `json:"wrapRequests,omitzero" negatable:"" help:"Wrap each message from a key whose agent is a held author."`
}

func (f agentFields) body() (_ any, err error) {
	for i, path := range f.CardKeys {
		if f.CardKeys[i], err = readText(path); err != nil {
			return nil, err
		}
	}
	if f.Unset == nil {
		return f, nil
	}
	if slices.Contains(f.Unset, "delegation") && !reflect.ValueOf(f.Delegation).IsZero() || slices.Contains(f.Unset, "lace") && f.Lace != (agentLaceFields{}) {
		return nil, errors.New("--unset removes settings that another flag gives; run the two one after the other")
	}
	body := map[string]any{}
	for _, name := range f.Unset {
		body[name] = nil
	}
	text, err := json.Marshal(f)
	if err == nil {
		err = json.Unmarshal(text, &body)
	}
	return body, err
}

type guardrailFields struct {
	ID             *string  `json:"id,omitzero" help:"Its name: lower-case letters, digits and hyphens."`
	Type           *string  `json:"type,omitzero" help:"One of pii, secrets, prompt-injection, patterns and callout."`
	Action         *string  `json:"action,omitzero" placeholder:"block|mask|monitor" help:"What it does with a find. The default is block."`
	Direction      *string  `json:"direction,omitzero" placeholder:"request|reply" help:"Check only these. The default is both."`
	Entities       []string `json:"entities,omitzero" help:"For pii: any of email, phone, card, iban and ssn. The default is all."`
	Patterns       []string `json:"patterns,omitzero" name:"pattern" sep:"none" help:"For patterns: give it once for each."`
	URL            *string  `json:"url,omitzero" name:"url" help:"For callout: the service to ask."`
	APIKey         *string  `json:"apiKey,omitzero" name:"api-key" env:"SLUICE_CALLOUT_API_KEY" help:"Its bearer token, which is stored encrypted."`
	TimeoutSeconds *int     `json:"timeoutSeconds,omitzero" placeholder:"N" help:"How long it may take. The default is 5."`
}

func (f guardrailFields) body() (any, error) { return f, nil }
