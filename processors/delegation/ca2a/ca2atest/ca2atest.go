// Package ca2atest makes keys, chains and requests for tests and benchmarks. It panics on its caller's mistakes.
package ca2atest

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"

	"github.com/go-json-experiment/json"

	"example.com/sluice/processors/delegation/ca2a"
)

// Must returns a value that can't have failed.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Key returns the same key for the same name.
func Key(name string) ed25519.PrivateKey {
	seed := sha256.Sum256([]byte(name))
	return ed25519.NewKeyFromSeed(seed[:])
}

// Public returns the public half of Key.
func Public(name string) string { return ca2a.PublicKey(Key(name)) }

// Chain delegates read and write from each name to the next. Its ids are the prefix and the depth.
func Chain(prefix string, names ...string) (chain ca2a.Chain) {
	for i, subject := range names[1:] {
		chain = Must(chain.Issue(Key(names[i]), ca2a.Credential{ID: fmt.Sprint(prefix, i), Subject: Public(subject), Scope: []string{"read", "write"}}))
	}
	return chain
}

// Message returns an A2A message that carries a request, proved by the named holder for a callee's offer.
func Message(request ca2a.Request, holder string, callee *ca2a.Offer) []byte {
	if err := request.Prove(Key(holder), callee, nil); err != nil {
		panic(err)
	}
	return Encode(&request)
}

// Encode returns an A2A message that carries a request as it stands.
func Encode(request *ca2a.Request) []byte {
	return Must(json.Marshal(map[string]any{"metadata": Must(request.Metadata())}, json.Deterministic(true)))
}
