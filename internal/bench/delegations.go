package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/internal/launch"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
)

//go:embed delegations.py
var referenceVerifier string

// delegations times both verifiers on the same chains of three credentials, from their JSON, by CPU time and in turns.
func (b *bench) delegations(ctx context.Context) error {
	const chains = 2000 // a round
	var reference, fresh, seen float64
	verifier := &ca2a.Verifier{Roots: []string{ca2atest.Public("root")}, MaxDepth: ca2a.DefaultMaxDepth, Seen: &ca2a.Signatures{}}
	for round := range rounds {
		var texts [][]byte
		for n := range chains {
			name := fmt.Sprint(round, "-", n, "-")
			texts = append(texts, ca2atest.Must(json.Marshal(ca2atest.Chain(name, "root", name+"a", name+"b", name+"c"))))
		}
		theirs, err := verifyByReference(ctx, verifier.Roots[0], texts)
		first, firstErr := verifyChains(verifier, texts)
		again, againErr := verifyChains(verifier, texts)
		if err = cmp.Or(err, firstErr, againErr); err != nil {
			return err
		}
		reference, fresh, seen = reference+theirs, fresh+first, seen+again
	}
	b.versus("chains of 3 new credentials, on one core", "%.0f/s", rounds*chains/fresh, "ca2a-runtime", rounds*chains/reference, least(2))
	b.versus("chains of 3 credentials seen before, on one core", "%.0f/s", rounds*chains/seen, "ca2a-runtime", rounds*chains/reference, least(10))
	return b.withServer(ctx, func(server *launch.Server) error { return b.hops(ctx, server) })
}

func verifyByReference(ctx context.Context, root string, texts [][]byte) (seconds float64, err error) {
	command := exec.CommandContext(ctx, ".tools/python/bin/python", "-c", referenceVerifier, root)
	command.Stdin = bytes.NewReader(bytes.Join(texts, []byte("\n")))
	output, err := command.CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("ca2a-runtime, which make tools installs: %w: %s", err, output)
	}
	return strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
}

func verifyChains(verifier *ca2a.Verifier, texts [][]byte) (seconds float64, err error) {
	cpu := func() float64 {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	runtime.GC()
	began := cpu()
	for _, text := range texts {
		chain, err := ca2a.ParseChain(text)
		if err == nil {
			err = verifier.Verify(chain, time.Now().Unix())
		}
		if err != nil {
			return 0, err
		}
	}
	return cpu() - began, nil
}

// hops times the whole path: a fresh proof, the HTTP door and a durable verdict.
func (b *bench) hops(ctx context.Context, server *launch.Server) error {
	api, chain := keepAlive(server), ca2atest.Chain("c", "root", "a", "b", "c")
	if err := api.Call(ctx, http.MethodPost, "/v1/trusts", events.Trust{Key: chain[0].Issuer}, nil); err != nil {
		return err
	}
	var offer atomic.Pointer[ca2a.Offer]
	samples, err := b.compare(ctx, 64, func(ctx context.Context, n int) error {
		if offer.Load() == nil || n%1000 == 0 {
			text, err := api.Handshake(ctx, "")
			if err != nil {
				return err
			}
			offer.Store(ca2atest.Must(ca2a.ParseOffer(text)))
		}
		message := ca2atest.Message(ca2a.Request{Chain: chain, Capability: "read", RecordID: strconv.Itoa(n)}, "c", offer.Load())
		answer, err := api.Delegate(ctx, &events.Hop{Message: string(message)})
		if err == nil && !answer.Allowed {
			return errors.New(answer.Code)
		}
		return err
	})
	if err == nil {
		report("POST /v1/delegations, 64 calling and signing", "%v", &samples[0])
	}
	return err
}
