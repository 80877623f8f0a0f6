package gateway

import (
	"cmp"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
)

func (g *Gateway) agentResources() []resource {
	const read, write = control.Read, control.Write
	return []resource{
		{Gateway: g, kind: control.Agents, read: read, write: write, prepare: g.prepareAgent, secrets: []string{"token", "upstreamToken"}},
		{Gateway: g, kind: control.Guardrails, read: read, write: write, prepare: g.prepareGuardrail, secrets: []string{"apiKey"}},
	}
}

const minTokenBytes = 8

// prepareAgent encrypts the tokens. A stored upstreamToken is never sent to a new URL.
func (g *Gateway) prepareAgent(c *call, before *control.Entry, change *events.PolicyChange) (any, error) {
	var request struct{ Token, UpstreamToken *string }
	if err := c.read(&request); err != nil {
		return nil, err
	}
	agent := change.Resource.Agent
	change.ID = cmp.Or(change.ID, events.Clip(agent.Name, events.MaxNameBytes))
	agent.Name = cmp.Or(agent.Name, change.ID)
	if err := cmp.Or(g.checkEndpoint("url", agent.URL, "upstreamToken"), g.checkEndpoint("cardUrl", agent.CardURL, "upstreamToken")); err != nil {
		return nil, err
	}
	if change.ID == "" {
		return nil, events.Reject(events.CodeInvalid, "name is required")
	}
	if _, err := parseCardKeys(agent.CardKeys); err != nil {
		return nil, events.Reject(events.CodeInvalid, "cardKeys: %v", err)
	}
	var secrets control.AgentSecrets
	if before != nil {
		stored, err := admit.Open[control.AgentSecrets](g.Admitter, before)
		if err != nil {
			return nil, err
		}
		if secrets = *stored; secrets.UpstreamToken != "" && request.UpstreamToken == nil && before.Agent.URL != agent.URL {
			return nil, events.Reject(events.CodeInvalid, "a new url needs upstreamToken again")
		}
	}
	secrets.Token, secrets.UpstreamToken = *cmp.Or(request.Token, &secrets.Token), *cmp.Or(request.UpstreamToken, &secrets.UpstreamToken)
	if token := secrets.Token; token != "" && (len(token) < minTokenBytes || token != strings.TrimSpace(token)) {
		return nil, events.Reject(events.CodeInvalid, "token must be at least %d bytes, with no space at either end; 32 random ones are best", minTokenBytes)
	}
	return nil, cmp.Or(checkCredential("token", secrets.Token), checkCredential("upstreamToken", secrets.UpstreamToken), g.sealJSON(change, secrets))
}

func (g *Gateway) prepareGuardrail(c *call, before *control.Entry, change *events.PolicyChange) (any, error) {
	var request struct{ APIKey *string }
	url := change.Resource.Guardrail.URL
	if err := cmp.Or(c.read(&request), g.checkEndpoint("url", url, "apiKey")); err != nil {
		return nil, err
	}
	if before == nil || request.APIKey != nil {
		apiKey := events.Value(request.APIKey)
		return nil, cmp.Or(checkCredential("apiKey", apiKey), g.sealJSON(change, control.CalloutSecrets{APIKey: apiKey}))
	}
	stored, err := admit.Open[control.CalloutSecrets](g.Admitter, before)
	if err == nil && stored.APIKey != "" && before.Guardrail.URL != url {
		err = events.Reject(events.CodeInvalid, "a new url needs apiKey again")
	}
	return nil, err
}
