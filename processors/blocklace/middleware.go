package blocklace

import (
	"context"
	"crypto/ed25519"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
)

// A Middleware is one agent's end of its exchanges, over any transport. Set its fields before its first use.
type Middleware struct {
	// ShutOut makes VerifyIncoming refuse a proven equivocator. Its blocks still join the lace, since honest ones may name them.
	ShutOut bool
	// OnFork, if set, is called once for each author that an incoming block exposes.
	OnFork func(Fork)

	lace   *Lace
	author string
	key    ed25519.PrivateKey
}

// NewMiddleware registers an agent's key in a lace.
func NewMiddleware(lace *Lace, author string, key ed25519.PrivateKey) *Middleware {
	lace.Register(author, key.Public().(ed25519.PublicKey))
	return &Middleware{lace: lace, author: author, key: key}
}

// WrapOutgoing appends content as the agent's next block, and returns the envelope to send in its place.
func (m *Middleware) WrapOutgoing(content any, parents ...Hash) ([]byte, error) {
	receipt, err := m.lace.Append(m.author, m.key, content, parents...)
	if err != nil {
		return nil, err
	}
	return receipt.JSON(), nil
}

// VerifyIncoming checks an envelope and adds its block. Without an error, its content is its author's.
func (m *Middleware) VerifyIncoming(envelope []byte) (*Receipt, error) {
	receipt, err := m.lace.Receive(envelope)
	if err != nil {
		return nil, err
	}
	if m.OnFork != nil {
		for _, fork := range receipt.Forks {
			m.OnFork(fork)
		}
	}
	if m.ShutOut && receipt.Equivocator {
		return nil, events.Reject(CodeEquivocator, "%q has equivocated", receipt.Author)
	}
	return receipt, nil
}

// Handle returns a handler of envelopes: it passes verified content to next, and wraps the reply as a child of the request.
func (m *Middleware) Handle(next func(ctx context.Context, author string, content jsontext.Value) (any, error)) func(context.Context, []byte) ([]byte, error) {
	return func(ctx context.Context, envelope []byte) ([]byte, error) {
		request, err := m.VerifyIncoming(envelope)
		if err != nil {
			return nil, err
		}
		reply, err := next(ctx, request.Author, request.Content)
		if err != nil {
			return nil, err
		}
		if len(request.Missing) > 0 { // a child of it would wait too, and with that all of this agent's later blocks
			return m.WrapOutgoing(reply)
		}
		return m.WrapOutgoing(reply, request.Hash)
	}
}
