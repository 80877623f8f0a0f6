package gateway

import "example.com/sluice/processors/a2a"

// checkDelegation runs before the request's guardrails. It may add to x.record.Objections, set x.record.Delegation,
// call x.inbound.Unread, and Exempt or Fix values in x.request.
func (x *exchange) checkDelegation() *a2a.Error { return nil }

// declareDelegation adds the extension to a card before it is signed.
func (x *exchange) declareDelegation(a2a.Card) {}
