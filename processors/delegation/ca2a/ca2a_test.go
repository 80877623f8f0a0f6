package ca2a_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
)

func TestIssuedChainsVerifyAndEditedOnesDoNot(t *testing.T) {
	verifier := &ca2a.Verifier{Roots: []string{ca2atest.Public("0")}, MaxDepth: 8, Seen: &ca2a.Signatures{}}
	rapid.Check(t, func(t *rapid.T) {
		var chain ca2a.Chain
		scope := rapid.SliceOfN(rapid.StringN(1, 8, -1), 1, 5).Draw(t, "scope")
		for i := range rapid.IntRange(1, 4).Draw(t, "length") {
			scope = scope[:rapid.IntRange(1, len(scope)).Draw(t, "kept")]
			grant := ca2a.Credential{ID: fmt.Sprint(i, rapid.String().Draw(t, "id")), Subject: ca2atest.Public(fmt.Sprint(i + 1)), Scope: scope}
			chain = ca2atest.Must(chain.Issue(ca2atest.Key(fmt.Sprint(i)), grant))
		}
		text := []byte(jsonOf(chain))
		if _, err := verifyFile(verifier, text, now); err != nil {
			t.Fatal(err)
		}
		body := jsontext.Value(edited([]byte(jsonOf(chain.Leaf())), []string{"signature"}, removed{}))
		if _ = body.Canonicalize(); !bytes.Equal(body, chain.Leaf().Body()) {
			t.Fatalf("%s is not canonical", chain.Leaf().Body())
		}
		text[rapid.IntRange(0, len(text)-1).Draw(t, "place")] ^= rapid.ByteRange(1, 255).Draw(t, "bits")
		if got, err := verifyFile(verifier, text, now); err == nil && jsonOf(got) != jsonOf(chain) {
			t.Fatalf("accepted %s", text)
		}
	})
}

func TestTextThatReadsAsSignedTextIsRefused(t *testing.T) {
	text := jsonOf(ca2atest.Chain("\ufffd", "root", "a"))
	for _, forged := range []string{strings.Replace(text, "\ufffd", `\ud800`, 1), strings.Replace(text, `"depth"`, `"depth":5,"depth"`, 1), text + "[]"} {
		_, err := verifyFile(&ca2a.Verifier{Roots: callee.Roots}, []byte(forged), now)
		wantCode(t, err, ca2a.InvalidCredential)
	}
}

func TestIssueRefusesWhatCouldNotVerify(t *testing.T) {
	for _, c := range []struct{ issuer, id, capability, want string }{
		{"b", "new", "admin", ca2a.ScopeEscalation}, {"a", "new", "read", ca2a.BrokenLink}, {"b", "c0", "read", ca2a.CredentialReplay}, {"b", "\xff", "read", ca2a.InvalidCredential},
	} {
		_, err := chain.Issue(ca2atest.Key(c.issuer), ca2a.Credential{ID: c.id, Subject: callee.Roots[0], Scope: []string{c.capability}})
		wantCode(t, err, c.want)
	}
}

func TestHardwareNeedsVerifiedEvidence(t *testing.T) {
	proves := func(*ca2a.Report) (string, error) { return "sha384:good", nil }
	for name, c := range map[string]struct {
		platform          string
		evidence          ca2a.EvidenceVerifier
		expected          string
		attestation, want string
	}{
		"verified":            {ca2a.TDX, proves, "sha384:good", ca2a.CallerHardware, "OK"},
		"another measurement": {ca2a.TDX, proves, "sha384:other", ca2a.CallerHardware, ca2a.AttestationFailed},
		"no verifier":         {ca2a.TDX, nil, "sha384:good", ca2a.CallerFailed, ca2a.AttestationFailed},
		"bad evidence":        {ca2a.TDX, func(*ca2a.Report) (string, error) { return "sha384:good", errors.New("bad") }, "sha384:good", ca2a.CallerFailed, ca2a.AttestationFailed},
		"only claimed":        {ca2a.Software, proves, "sha384:good", ca2a.CallerSoftware, ca2a.AttestationFailed},
	} {
		t.Run(name, func(t *testing.T) {
			message := fullRequest("read", func(o *ca2a.Offer) { o.Report.Platform, o.Report.Measurement = c.platform, "sha384:good" })
			request, examiner := ca2atest.Must(ca2atest.Must(ca2a.MetadataOf(message)).Request()), callee.callee()
			examiner.Evidence = c.evidence
			policy := ca2a.Policy{Verifier: ca2a.Verifier{Roots: callee.Roots, MaxDepth: 8}, Measurements: []string{c.expected}}
			outcome, err := policy.Decide(request, examiner.Examine(request, now), now)
			wantCode(t, err, c.want)
			wantJSON(t, outcome.Record.CallerAttestation, c.attestation)
		})
	}
}

func TestAnSDKsDoublesAreRestored(t *testing.T) {
	c := callee
	c.Message = bytes.Replace(fullRequest("read", func(*ca2a.Offer) {}), []byte(`"depth":1`), []byte(`"depth":1.0`), 1)
	wantJSON(t, c.handle().Code, ca2a.TransportError)
	metadata := ca2atest.Must(ca2a.MetadataOf(c.Message))
	metadata.RestoreIntegers()
	wantJSON(t, ca2atest.Must(metadata.Request()).Chain, chain)
}

func TestPathsAndResponses(t *testing.T) {
	first := ca2a.Record{ID: "r0", CredentialID: "c0", Subject: chain[0].Subject, Scope: chain[0].Scope, CallerAttestation: ca2a.CallerNotOffered}
	second := first
	second.ID, second.CredentialID, second.Subject, second.ParentHash = "r1", "c1", chain[1].Subject, new(first.Hash())
	text := []byte(jsonOf([]ca2a.Record{first, second}))
	wantCode(t, ca2a.CrossCheck(ca2atest.Must(verifyPath(text)), chain), "OK")
	wantCode(t, ca2a.CrossCheck(ca2atest.Must(verifyPath(edited(text, []string{"1", "scope", "0"}, "admin"))), chain), ca2a.ProvenanceLinkBroken)
	_, err := verifyPath(edited(text, []string{"0", "scope", "0"}, "admin"))
	wantCode(t, err, ca2a.ProvenanceLinkBroken)

	key, own := callee.callee().Key, ca2atest.Must(ca2a.NewChannelKey(rand.Reader))
	envelope := ca2a.NewEnvelope(own, ca2a.ChannelPublicKey(key), [32]byte{1}, jsontext.Value("{}"))
	response := []byte(jsonOf(ca2atest.Must(ca2atest.Must(ca2a.ParseEnvelope(key, []byte(jsonOf(envelope)))).Answer(key, 403, jsontext.Value(`{"a":1}`)))))
	_, err = envelope.Verify(own, 403, response)
	testenv.Must(t, err)
	_, err = envelope.Verify(own, 200, response)
	wantCode(t, err, ca2a.ResponseNotAuthentic)
}

func FuzzReaders(f *testing.F) {
	f.Add(fullRequest("read", func(*ca2a.Offer) {}))
	f.Add([]byte(jsonOf(chain)))
	f.Add([]byte(jsonOf(lineageOf(chain, claims))))
	f.Fuzz(func(t *testing.T, text []byte) {
		if parsed, err := ca2a.ParseChain(text); err == nil && !jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true)) {
			t.Fatalf("read %v from bad JSON", parsed)
		}
		c := callee
		c.Message = text
		c.handle()
		_, _ = verifyPath(text)
		_ = audit{Root: callee.Roots[0], Chain: jsonOf(chain), Lineage: string(text)}.run()
		_, _ = ca2a.ParseSnapshot(text)
	})
}

func BenchmarkChain(b *testing.B) {
	text := []byte(jsonOf(ca2atest.Chain("c", "root", "a", "b", "c")))
	for name, seen := range map[string]*ca2a.Signatures{"new": nil, "seen": {}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				ca2atest.Must(verifyFile(&ca2a.Verifier{Roots: callee.Roots, MaxDepth: 8, Seen: seen}, text, now))
			}
		})
	}
}
