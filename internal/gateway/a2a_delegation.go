package gateway

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/a2a"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/delegation"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/guardrails"
)

const (
	channelPath   = "/.well-known/ca2a/channel"
	maxOfferBytes = 256 << 10
	// payloadKey is where the agent finds an opened payload: in the metadata, beside the sealed one.
	payloadKey = "sluice/payload"
)

// delegationHeaders go to both the caller and the agent.
var delegationHeaders = []string{client.DelegationHeader, client.RecordHashHeader}

// followUps start no work, and so need no delegation. The calls stream keeps them to the caller's own tasks.
var followUps = []string{a2a.GetTask, a2a.ListTasks, a2a.CancelTask, a2a.Subscribe, a2a.CreatePush, a2a.GetPush, a2a.ListPushes, a2a.DeletePush, a2a.ExtendedCard}

func (x *exchange) delegationPolicy() events.AgentDelegation {
	return events.Value(x.agent.Agent.Delegation)
}

// checkDelegation decides the request's hop, if it has one or must. It runs before the guardrails.
func (x *exchange) checkDelegation() *a2a.Error {
	rules := x.delegationPolicy()
	for _, name := range []string{ca2a.ExtensionsHeader, "X-" + ca2a.ExtensionsHeader} {
		if !rules.OwnChannel && ca2a.OptedIn(x.r.Header.Values(name)) {
			x.w.Header().Add(name, ca2a.URI)
		}
	}
	outer, inner := x.request.Params.Get("metadata"), x.request.Message().Get("metadata")
	if outer.Member(payloadKey).Exists() || inner.Member(payloadKey).Exists() {
		return a2a.InvalidParams.Because("only the gateway sets %s", payloadKey)
	}
	metadata := ca2a.Collect(jsontext.Value(outer.Raw()), jsontext.Value(inner.Raw()))
	if len(metadata) == 0 && (!rules.Required || slices.Contains(followUps, x.request.Operation)) {
		return nil
	}
	metadata.RestoreIntegers()
	v, plaintext, err := x.present(metadata)
	if err != nil {
		return x.errorOf(err)
	}
	x.record.Delegation = v.Decision.AuditID
	x.w.Header().Set(client.DelegationHeader, v.Decision.AuditID)
	if v.RecordHash != "" {
		x.w.Header().Set(client.RecordHashHeader, v.RecordHash)
	}
	if fault := delegation.Refusal(v.Decision); fault != nil {
		ruling := v.Decision.Ruling()
		refusal := a2a.Blocked.Because("The delegation was refused: %s. %s", strings.TrimSuffix(fault.Reason, "."), strings.TrimSuffix(ruling.Safer, "."))
		refusal.Reason, refusal.Details = fault.Code, map[string]string{"rule": ruling.Rule, "verdict": ruling.Verdict, "delegation": v.Decision.AuditID}
		return refusal
	}
	holderOf := func(key string) a2a.Value {
		if inner.Member(key).Raw() != "" {
			return inner
		}
		return outer
	}
	for key := range metadata {
		protect(key, holderOf(key).Member(key))
	}
	for _, c := range v.Input.Chain { // without its name, under which a random id would pass for a secret
		x.request.Beside = append(x.request.Beside, guardrails.Text{Value: c.ID})
	}
	switch v.Input.Payload {
	case ca2a.PayloadUnread:
		x.inbound.Unread("sealed")
	case ca2a.PayloadOpened:
		return x.handOver(holderOf(ca2a.KeySealed), plaintext)
	}
	return nil
}

func (x *exchange) present(metadata ca2a.Metadata) (_ *events.DelegationVerdict, plaintext []byte, err error) {
	p := admit.Presentation{Metadata: metadata, Agent: x.record.Caller, Callee: x.agent.ID}
	if x.delegationPolicy().OwnChannel && len(metadata) > 0 {
		p.Nonce = rand.Text()
		if p.Offer, err = x.fetchOffer(p.Nonce); err != nil {
			return nil, nil, err
		}
	}
	in, plaintext, err := x.Admitter.Present(x.policy, x.input().Stamp, p)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(x.r.Context(), AnswerTimeout)
	defer cancel()
	v, err := x.Delegations.Answer(ctx, in)
	return v, plaintext, err
}

// protect keeps the guardrails from changing an entry of an allowed hop. They still read the text that the caller was
// free to choose, but not keys, signatures and times, which they would take for secrets and telephone numbers.
func protect(key string, entry a2a.Value) {
	exempt := func(object a2a.Value, names ...string) {
		for _, name := range names {
			object.Member(name).Exempt()
		}
	}
	switch entry.Fix(); key {
	case ca2a.KeyChain, ca2a.KeyCapability, ca2a.KeySealed:
		entry.Exempt()
	case ca2a.KeyProof:
		exempt(entry, "challenge", "signature")
	case ca2a.KeyPossession:
		exempt(entry, "mac")
	case ca2a.KeyOffer:
		exempt(entry, "channel_public_key")
		exempt(entry.Member("attestation"), "public_key", "nonce", "raw_evidence", "quote_signature", "attestation_key_pem", "attestation_key_chain_pem")
	}
}

// handOver gives the agent an opened payload as an A2A part, which the guardrails read like any other.
func (x *exchange) handOver(metadata a2a.Value, plaintext []byte) *a2a.Error {
	part := `{"raw":"` + base64.StdEncoding.EncodeToString(plaintext) + `"}`
	if utf8.Valid(plaintext) {
		part = `{"text":` + a2a.Quote(string(plaintext)) + `}`
	}
	const before, after = `{"parts":[`, `]}`
	d, err := a2a.Parse([]byte(before + part + after))
	if err != nil {
		return a2a.ErrorOf(err)
	}
	x.inbound.Check(d)
	metadata.Set(payloadKey, strings.TrimSuffix(strings.TrimPrefix(d.Text(), before), after))
	return nil
}

// fetchOffer makes a handshake with an agent that has a channel of its own: under its URL, or else at its host's root.
func (x *exchange) fetchOffer(nonce string) (*ca2a.Offer, error) {
	ctx, cancel := context.WithTimeout(x.r.Context(), cardTimeout)
	defer cancel()
	for _, base := range slices.Compact([]string{strings.TrimSuffix(x.upstream.Path, "/"), ""}) {
		place := x.upstream.ResolveReference(&url.URL{Path: base + channelPath, RawQuery: url.Values{"nonce": {nonce}}.Encode()})
		request, err := x.newRequest(ctx, http.MethodGet, place.String(), "")
		if err != nil {
			return nil, err
		}
		response, err := x.Proxy.Client.Do(request)
		if err != nil {
			x.Logger.Warn("an agent's channel offer could not be fetched", "agent", x.agent.ID, "error", err)
			break
		}
		text, _ := readBody(response.Header, http.MaxBytesReader(nil, response.Body, maxOfferBytes), 0) // then there is no offer in it
		response.Body.Close()
		if offer, err := ca2a.ParseOffer(text); err == nil && response.StatusCode == http.StatusOK && ca2a.IsKey(offer.ChannelKey) {
			return offer, nil
		}
	}
	return nil, a2a.Unreachable.Because("the agent gave no cA2A channel offer at %s", channelPath)
}

// serveChannel answers a caller's handshake: for the agent, or with the agent's own answer.
func (x *exchange) serveChannel() error {
	x.identify()
	if refusal := x.permit(); refusal != nil {
		return &client.APIError{Status: refusal.Status, Message: refusal.Message}
	}
	c := &call{w: x.w, r: x.r, tenant: x.agent.Tenant}
	if !x.delegationPolicy().OwnChannel {
		return x.handshake(c, x.agent.ID)
	}
	offer, err := x.fetchOffer(x.r.URL.Query().Get("nonce"))
	if err != nil {
		return &client.APIError{Status: http.StatusBadGateway, Message: err.Error()}
	}
	x.w.Header().Set("Cache-Control", "no-store")
	return c.reply(http.StatusOK, offer)
}

// declareDelegation adds the extension to a card before it is signed. An agent with a channel of its own keeps its own entry.
func (x *exchange) declareDelegation(card a2a.Card) {
	rules := x.delegationPolicy()
	capabilities, ok := card["capabilities"].(map[string]any)
	if !ok {
		capabilities = map[string]any{}
		card["capabilities"] = capabilities
	}
	declared, _ := capabilities["extensions"].([]any)
	isProfile := func(entry any) bool { extension, _ := entry.(map[string]any); return extension["uri"] == ca2a.URI }
	if !rules.OwnChannel || !slices.ContainsFunc(declared, isProfile) {
		attestation := delegation.Requirement(rules.RequireAttestation)
		if len(rules.CallerMeasurements) > 0 {
			attestation = ca2a.RequireHardware
		}
		capabilities["extensions"] = append(slices.DeleteFunc(declared, isProfile), ca2a.CardExtension(rules.Required, attestation))
	}
}
