package gateway

import "example.com/sluice/processors/a2a"

// checkEnvelope runs before the request's guardrails. It may add to x.record.Objections, set x.record.Block, and Exempt or Fix values in x.request.
func (x *exchange) checkEnvelope() *a2a.Error { return nil }

// checkReplyEnvelope runs before the guardrails of a reply, and of each event of a stream.
func (x *exchange) checkReplyEnvelope(*a2a.Document) *a2a.Error { return nil }

// wrapRequest takes a request's body once it has been guarded and allowed, and returns what the agent gets.
func (x *exchange) wrapRequest(body string) (string, *a2a.Error) { return body, nil }

// wrapReply is wrapRequest for a reply that is not a stream.
func (x *exchange) wrapReply(body string) (string, *a2a.Error) { return body, nil }
