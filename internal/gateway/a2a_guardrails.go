package gateway

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/processors/a2a"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/guardrails"
)

// chooseGuardrails sets the guards from the agent's guardrails and those that the caller adds.
func (x *exchange) chooseGuardrails(added []string) *a2a.Error {
	if len(added) > control.MaxGuardrails {
		return a2a.InvalidParams.Because("metadata.guardrails can have %d names", control.MaxGuardrails)
	}
	chosen, err := x.policy.GuardrailsOf(x.agent, added)
	if err != nil {
		return x.errorOf(err)
	}
	for _, guardrail := range chosen {
		x.record.Guardrails = append(x.record.Guardrails, guardrail.Name)
	}
	x.guardrails = chosen
	x.inbound, x.outbound = x.newGuard(events.DirectionRequest), x.newGuard(events.DirectionReply)
	return nil
}

func (x *exchange) newGuard(direction string) *a2a.Guard {
	guard := &a2a.Guard{Guardrails: slices.Clone(x.guardrails), Direction: direction, BlockUnread: x.agent.Agent.BlockUnread, Key: x.Admitter.Key, Now: time.Now}
	for i, guardrail := range guard.Guardrails {
		if guardrail.Type == guardrails.TypeCallout {
			callout := *guardrail
			callout.Detect = func(found []guardrails.Span, texts []guardrails.Text, _ func() bool) ([]guardrails.Span, error) {
				spans, err := x.callOut(x.policy.Get(control.Guardrails, x.agent.Tenant, callout.Name), direction, texts)
				if err != nil {
					x.Logger.Warn("a call-out gave no answer", "guardrail", callout.Name, "error", err)
				}
				return append(found, spans...), err
			}
			guard.Guardrails[i] = &callout
		}
	}
	return guard
}

func (x *exchange) callOut(entry *control.Entry, direction string, texts []guardrails.Text) ([]guardrails.Span, error) {
	secrets, err := admit.Open[control.CalloutSecrets](x.Admitter, entry)
	if err != nil {
		return nil, err
	}
	question := guardrails.NewQuestion(x.agent.ID, direction, texts)
	body, err := json.Marshal(question, events.LenientText)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(cmp.Or(events.Value(entry.Guardrail.TimeoutSeconds), 5))*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, entry.Guardrail.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if secrets.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+secrets.APIKey)
	}
	response, err := x.Proxy.Client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("status %d", response.StatusCode)
	}
	answer, refusal := readBody(response.Header, response.Body, response.ContentLength)
	if refusal != nil {
		return nil, refusal
	}
	return question.Spans(answer)
}
