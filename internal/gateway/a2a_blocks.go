package gateway

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"example.com/sluice/events"
	"example.com/sluice/processors/a2a"
	"example.com/sluice/processors/control"
)

// maxEnvelopes caps those that are verified in one request, reply or event, since each waits for the log.
const maxEnvelopes = 256

func (x *exchange) lace() events.AgentLace { return events.Value(x.agent.Agent.Lace) }

func (x *exchange) isOneOf(operations ...string) bool {
	return slices.Contains(operations, x.request.Operation)
}

// partLists returns nothing for a tenant that has no use for Blocklace.
func (x *exchange) partLists(d *a2a.Document) []a2a.PartList {
	if d == nil || x.agent.Agent.Lace == nil && x.policy.LastChange(control.Authors, x.agent.Tenant) == 0 {
		return nil
	}
	return a2a.PartLists(d)
}

// callerAuthor returns the held author as whom the request is to be wrapped, or "".
func (x *exchange) callerAuthor() string {
	if x.key == nil || !x.lace().WrapRequests {
		return ""
	}
	if _, err := x.policy.HeldAuthor(x.agent.Tenant, x.key.Key.Agent); err != nil {
		return ""
	}
	return x.key.Key.Agent
}

// checkEnvelope verifies the request's envelopes, before its guardrails.
func (x *exchange) checkEnvelope() *a2a.Error {
	lists := x.partLists(x.request.Document)
	unsigned := len(lists) == 0 || slices.ContainsFunc(lists, func(list a2a.PartList) bool { return !list.Signed })
	if x.lace().Required && x.isOneOf(a2a.Send, a2a.SendStream) && unsigned && x.callerAuthor() == "" {
		x.record.Objections = append(x.record.Objections, events.Objection{
			Rule: "envelope-required", Verdict: events.Block, Matched: x.record.Method,
			Reason: "The agent takes only signed messages.", Safer: "Make each part a Blocklace envelope.",
		})
		return nil
	}
	last, err := x.verifyEnvelopes(lists, x.inbound)
	if err != nil {
		return x.errorOf(err)
	}
	if last != nil {
		x.record.Block, x.record.Objections = last.Hash, append(x.record.Objections, last.Decision.Objections...)
	}
	return nil
}

// checkReplyEnvelope is checkEnvelope for a reply, and for each event of a stream.
func (x *exchange) checkReplyEnvelope(d *a2a.Document) *a2a.Error {
	last, err := x.verifyEnvelopes(x.partLists(d), x.outbound)
	switch {
	case err != nil:
		return x.replyError(err)
	case last != nil && !last.Decision.Allowed():
		ruling := last.Decision.Ruling()
		return a2a.InvalidReply.Because("the agent's reply was blocked by %s. %s", ruling.Rule, ruling.Reason)
	}
	return nil
}

// replyError does not blame the caller for what the agent sent.
func (x *exchange) replyError(err error) *a2a.Error {
	refusal := x.errorOf(err)
	if refusal.Code == a2a.InvalidParams.Code {
		return a2a.InvalidReply.Because("the agent's reply was refused: %s", refusal.Message)
	}
	return refusal
}

// verifyEnvelopes returns the verdict on the first that is not allowed, or else on the last, or nil if there is none.
func (x *exchange) verifyEnvelopes(lists []a2a.PartList, guard *a2a.Guard) (last *events.BlockVerdict, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), AnswerTimeout)
	defer cancel()
	count := 0
	for _, list := range lists {
		for _, found := range list.Envelopes {
			event, err := events.ParseEnvelope([]byte(found.JSON))
			if x.agent.Agent.Lace == nil && (err != nil || x.policy.Author(x.agent.Tenant, event.Author) == nil) {
				continue // between parties that Sluice does not know, it is ordinary content
			} else if err != nil {
				return nil, err
			}
			if count++; count > maxEnvelopes {
				return nil, events.Reject(events.CodeTooLarge, "it has over %d envelopes", maxEnvelopes)
			}
			input, err := x.Admitter.Envelope(x.policy, x.input().Stamp, event)
			if err != nil {
				return nil, err
			}
			input.ShutOut = x.lace().ShutOut
			if last, err = x.Blocks.Answer(ctx, input); err != nil || !last.Decision.Allowed() {
				return last, err
			}
			if err := guard.CheckSigned(found); err != nil {
				return nil, err
			}
		}
	}
	return last, nil
}

// wrapRequest takes a request's body once it has been guarded and allowed, and returns what the agent gets.
func (x *exchange) wrapRequest(body string) (string, *a2a.Error) {
	author := x.callerAuthor()
	if author == "" || !x.isOneOf(a2a.Send, a2a.SendStream) {
		return body, nil
	}
	body, hash, err := x.wrap(body, author)
	if err != nil {
		return "", x.errorOf(err)
	}
	if hash != "" {
		x.record.Block = hash // for the reply to name
	}
	return body, nil
}

// wrapReply is wrapRequest for a reply that is not a stream.
func (x *exchange) wrapReply(body string) (string, *a2a.Error) {
	if x.lace().Author == "" || !x.isOneOf(a2a.Send, a2a.GetTask, a2a.CancelTask) {
		return body, nil
	}
	body, _, err := x.wrap(body, x.lace().Author)
	if err != nil {
		return "", x.replyError(err)
	}
	return body, nil
}

// wrap puts an envelope in place of each list of parts that is not signed yet. It returns the last one's hash too.
func (x *exchange) wrap(body, author string) (wrapped, hash string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), AnswerTimeout)
	defer cancel()
	d, err := a2a.Parse([]byte(body))
	if err != nil {
		return "", "", err
	}
	for _, list := range a2a.PartLists(d) {
		if list.Signed {
			continue
		}
		draft := &events.Envelope{Author: author, Content: list.Raw()}
		if list.ID != "" { // so that polling a task does not sign its artifacts again each time
			draft.EventID = new(fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, []string{x.agent.ID, x.record.Block, list.ID, list.Raw()}))))
		}
		input, err := x.Admitter.Append(x.policy, x.input().Stamp, draft)
		if err != nil {
			return "", "", err
		}
		input.Answers, input.ShutOut = x.record.Block, x.lace().ShutOut
		_, envelope, err := x.sign(ctx, input)
		if err != nil {
			return "", "", err
		}
		list.Replace(x.request.TextParts(string(envelope.JSON())))
		hash = envelope.BlockHash
	}
	return d.Text(), hash, nil
}
