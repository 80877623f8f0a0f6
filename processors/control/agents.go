package control

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/processors/guardrails"
)

// Agents are served at /a2a/{id}. An entry's secret is its AgentSecrets, as JSON, encrypted.
var Agents = &Kind{Name: "agent", Limit: 10_000, Spec: func(r *events.Resource) any { return made(&r.Agent) }}

// Guardrails are a tenant's own. A call-out's secret is its CalloutSecrets, as JSON, encrypted.
var Guardrails = &Kind{Name: "guardrail", Limit: 1000, Spec: func(r *events.Resource) any { return made(&r.Guardrail) }}

// AgentSecrets are the token that callers may send in place of a key, and the one that the agent is sent.
type AgentSecrets struct {
	Token         string `json:"token,omitempty"`
	UpstreamToken string `json:"upstreamToken,omitempty"`
}

// CalloutSecrets are what a call-out is sent with.
type CalloutSecrets struct {
	APIKey string `json:"apiKey,omitempty"`
}

// MaxGuardrails caps an agent's list, and a caller's.
const MaxGuardrails = 32

const (
	maxTimeoutSeconds = 24 * 60 * 60
	mountedLabel      = "/"
)

// reservedNames start the paths of the agent that is mounted at /a2a.
var reservedNames = []string{"v1", "tasks", "status", "push"}

func init() {
	register(Agents, func(k *Kind) {
		k.check = checkAgent
		k.labels = func(e *Entry) []string {
			labels := []string{e.ID}
			if e.Agent.Mounted {
				labels = append(labels, mountedLabel)
			}
			for _, use := range e.Agent.Guardrails {
				name, _, _ := strings.Cut(use, ":")
				labels = append(labels, e.Tenant+"/"+name)
			}
			return labels
		}
	})
	register(Guardrails, func(k *Kind) {
		k.check = checkGuardrail
		k.compile = func(e *Entry) (any, error) { return guardrails.New(e.ID, e.Guardrail) }
		k.release = func(policy Policy, e *Entry) error {
			if agent := first(policy.labelled(Agents, e.Tenant+"/"+e.ID)); agent != nil {
				return events.Reject(events.CodeConflict, "agent %s uses guardrail %s", agent.ID, e.ID)
			}
			return nil
		}
	})
}

// AgentNamed returns any tenant's agent, since a card is asked for without a key. It returns nil if there is none.
func (p Policy) AgentNamed(name string) *Entry {
	if strings.Contains(name, "/") {
		return nil
	}
	return p.agentLabelled(name)
}

// MountedAgent returns the agent at plain /a2a, or nil.
func (p Policy) MountedAgent() *Entry { return p.agentLabelled(mountedLabel) }

func (p Policy) agentLabelled(label string) *Entry {
	for entry := range p.labelled(Agents, label) {
		if p.Tenant(entry.Tenant) != nil {
			return entry
		}
	}
	return nil
}

// Guardrail returns a built-in guardrail, or a tenant's own.
func (p Policy) Guardrail(tenant, name string) (*guardrails.Guardrail, error) {
	if builtIn := guardrails.BuiltIn(name); builtIn != nil {
		return builtIn, nil
	}
	entry := p.Get(Guardrails, tenant, name)
	if entry == nil {
		return nil, events.Reject(events.CodeInvalid, "there is no guardrail %q", events.Clip(name, events.MaxNameBytes))
	}
	return compiledAs[*guardrails.Guardrail](entry)
}

// GuardrailsOf returns an agent's, with those that a caller adds. Where both name one, the stricter action holds.
func (p Policy) GuardrailsOf(agent *Entry, added []string) (chosen []*guardrails.Guardrail, err error) {
	uses := agent.Agent.Guardrails
	if !slices.ContainsFunc(uses, func(use string) bool { return strings.HasPrefix(use, guardrails.TypeSecrets+":") }) {
		uses = append(slices.Clip(uses), guardrails.TypeSecrets)
	}
	for n, use := range slices.Concat(uses, added) {
		name, action := use, ""
		if n < len(uses) {
			name, action, _ = strings.Cut(use, ":")
		}
		guardrail, err := p.Guardrail(agent.Tenant, name)
		if err != nil {
			return nil, err
		}
		if action != "" {
			guardrail = new(*guardrail)
			guardrail.Action = action
		}
		if i := slices.IndexFunc(chosen, func(g *guardrails.Guardrail) bool { return g.Name == name }); i < 0 {
			chosen = append(chosen, guardrail)
		} else if slices.Index(guardrails.Actions, guardrail.Action) > slices.Index(guardrails.Actions, chosen[i].Action) {
			chosen[i] = guardrail
		}
	}
	return chosen, nil
}

// MayCall reports whether a key may call one of its tenant's agents.
func MayCall(key *events.Key, agent string) bool {
	return Permits(key, Admin) || slices.Contains(key.Agents, agent) || slices.Contains(key.Agents, "*")
}

func checkAgent(policy Policy, change *events.PolicyChange) error {
	agent, tenant := change.Resource.Agent, change.Stamp.Tenant
	switch mounted := policy.MountedAgent(); {
	case agent.Name != change.ID:
		return errors.New("name is the agent's id, and cannot change")
	case slices.Contains(reservedNames, agent.Name):
		return fmt.Errorf("name cannot be any of %s", strings.Join(reservedNames, ", "))
	case change.Operation == Create && policy.AgentNamed(agent.Name) != nil:
		return events.Reject(events.CodeConflict, "the name %s is taken", agent.Name)
	case agent.Mounted && tenant != events.DefaultTenant:
		return events.Reject(events.CodeForbidden, "only the %s tenant can mount an agent at /a2a", events.DefaultTenant)
	case agent.Mounted && mounted != nil && mounted.ID != change.ID:
		return events.Reject(events.CodeConflict, "agent %s is mounted at /a2a already", mounted.ID)
	case len(agent.Guardrails) > MaxGuardrails:
		return fmt.Errorf("an agent can have %d guardrails", MaxGuardrails)
	}
	for _, use := range agent.Guardrails {
		name, action, overridden := strings.Cut(use, ":")
		if _, err := policy.Guardrail(tenant, name); err != nil {
			return err
		}
		if overridden && !slices.Contains(guardrails.Actions, action) {
			return fmt.Errorf("%s: after the colon comes block, mask or monitor", name)
		}
	}
	if agent.CardURL != "" {
		if err := checkURL("cardUrl", agent.CardURL); err != nil {
			return err
		}
	}
	return cmp.Or(
		checkURL("url", agent.URL), checkRate(agent.CallsPerMinute), checkSeconds("timeoutSeconds", agent.TimeoutSeconds, maxTimeoutSeconds),
		checkNames("methods", agent.Methods), checkAgentDelegations(policy, tenant, agent), checkAgentBlocks(policy, tenant, agent),
	)
}

func checkRate(callsPerMinute *int) error {
	return checkSeconds("callsPerMinute", callsPerMinute, 100_000_000)
}

func checkURL(field, text string) error {
	if parsed, err := url.Parse(text); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return fmt.Errorf("%s must be an http or https URL", field)
	}
	return checkSizes(sized{field, text, events.MaxPathBytes})
}

func checkGuardrail(_ Policy, change *events.PolicyChange) error {
	spec := change.Resource.Guardrail
	if guardrails.BuiltIn(change.ID) != nil {
		return events.Reject(events.CodeConflict, "guardrail %s is built in", change.ID)
	}
	if _, err := guardrails.New(change.ID, spec); err != nil || spec.Type != guardrails.TypeCallout {
		return err
	}
	return cmp.Or(checkURL("url", spec.URL), checkSeconds("timeoutSeconds", spec.TimeoutSeconds, 60))
}
