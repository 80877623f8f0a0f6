package ca2a_test

import (
	"bytes"
	"cmp"
	"crypto/ecdh"
	"crypto/ed25519"
	"encoding/hex"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
)

// departures are the vectors with another outcome here. docs/delegation.md gives the reasons.
var departures = map[string]string{
	// Quirks that are refused on purpose.
	"duplicate-json-key-last-wins":   ca2a.InvalidCredential,
	"unknown-decision-counts-as-hop": ca2a.ProvenanceLinkBroken,
	// Changed by 0.4.0, as TestReference confirms.
	"window-above-safe-int": ca2a.InvalidCredential,
	"ok-offer-required":     ca2a.AttestationFailed,
	"sealed-empty-string":   ca2a.TransportError,
}

type hexBytes []byte

func (b *hexBytes) UnmarshalText(text []byte) (err error) {
	*b, err = hex.AppendDecode([]byte{}, text)
	return err
}

func (b hexBytes) channelKey() *ecdh.PrivateKey {
	return ca2atest.Must(ca2a.NewChannelKey(bytes.NewReader(b)))
}

var looseNames = json.JoinOptions(json.MatchCaseInsensitiveNames(true))

func vectorFile(t *testing.T, name string) []byte {
	text, err := os.ReadFile(testenv.Shared(t, "vectors/ca2a/"+name))
	testenv.Must(t, err)
	return text
}

// eachVector reads the file's own members into each case as well.
func eachVector[Case any](t *testing.T, name string, run func(t *testing.T, c Case, want string)) {
	text := vectorFile(t, name)
	var file struct{ Cases []jsontext.Value }
	testenv.Must(t, json.Unmarshal(text, &file, looseNames))
	if len(file.Cases) == 0 {
		t.Fatal("no cases")
	}
	for _, raw := range file.Cases {
		var c Case
		var head struct{ ID, Expect string }
		testenv.Must(t, cmp.Or(json.Unmarshal(text, &c, looseNames), json.Unmarshal(raw, &c, looseNames), json.Unmarshal(raw, &head, looseNames)))
		t.Run(head.ID, func(t *testing.T) { run(t, c, cmp.Or(departures[head.ID], head.Expect)) })
	}
}

func codeOf(err error) string {
	if err == nil {
		return "OK"
	}
	return ca2a.AsError(err).Code
}

func wantCode(t *testing.T, err error, want string) {
	t.Helper()
	if codeOf(err) != want {
		t.Fatalf("got %v, want %s", err, want)
	}
}

func wantJSON(t *testing.T, got, want any) {
	t.Helper()
	a, b := jsontext.Value(ca2atest.Must(json.Marshal(got))), jsontext.Value(ca2atest.Must(json.Marshal(want)))
	if testenv.Must(t, cmp.Or(a.Canonicalize(), b.Canonicalize())); !bytes.Equal(a, b) {
		t.Errorf("got  %s\nwant %s", a, b)
	}
}

func verifyFile(v *ca2a.Verifier, file []byte, now int64) (ca2a.Chain, error) {
	chain, err := ca2a.ParseChain(file)
	if err != nil {
		return nil, err
	}
	return chain, v.Verify(chain, now)
}

func TestChainVectors(t *testing.T) {
	seen := &ca2a.Signatures{} // shared, so that no case may pass on another's signature
	eachVector(t, "chains.json", func(t *testing.T, c struct {
		ChainJSON                  string
		TrustedRoots, SignedBodies []string
		MaxDepth, AtTime           int64
		Seeds                      map[string]hexBytes
	}, want string) {
		chain, err := verifyFile(&ca2a.Verifier{Roots: c.TrustedRoots, MaxDepth: c.MaxDepth, Seen: seen}, []byte(c.ChainJSON), c.AtTime)
		if wantCode(t, err, want); err != nil {
			return
		}
		for i, credential := range chain {
			if string(credential.Body()) != c.SignedBodies[i] {
				t.Errorf("hop %d signs %s", i, credential.Body())
			}
			issued, err := chain[:i].Issue(ed25519.NewKeyFromSeed(c.Seeds[credential.Issuer]), credential)
			testenv.Must(t, err)
			wantJSON(t, issued, chain[:i+1])
		}
	})
}

func TestRevocationVectors(t *testing.T) {
	eachVector(t, "revocation.json", func(t *testing.T, c struct {
		Chain                ca2a.Chain
		Snapshot             jsontext.Value
		Now                  int64
		MaxStaleness, AtTime *int64
	}, want string) {
		var snapshot *ca2a.Snapshot
		var err error
		if c.Snapshot.Kind() != 'n' {
			snapshot, err = ca2a.ParseSnapshot(c.Snapshot)
		}
		now := *cmp.Or(c.AtTime, &c.Now)
		if err == nil {
			err = (&ca2a.Verifier{Roots: []string{c.Chain[0].Issuer}, MaxDepth: 8, Revoked: snapshot.Revoked(c.AtTime)}).Verify(c.Chain, now)
		}
		if err == nil && c.MaxStaleness != nil {
			err = snapshot.Fresh(now, *c.MaxStaleness)
		}
		wantCode(t, err, want)
	})
}

func TestSealedVectors(t *testing.T) {
	eachVector(t, "sealed.json", func(t *testing.T, c struct {
		RecipientPrivate, AADHex, BlobHex, EphemeralPrivate, NonceHex, PlaintextHex hexBytes
		RecipientPublic                                                             string
	}, want string) {
		plaintext, err := ca2a.Open(c.RecipientPrivate.channelKey(), c.BlobHex, c.AADHex)
		if wantCode(t, err, want); err != nil {
			return
		}
		sealed, err := ca2a.Seal(bytes.NewReader(slices.Concat(c.EphemeralPrivate, c.NonceHex)), c.RecipientPublic, c.PlaintextHex, c.AADHex)
		if !bytes.Equal(plaintext, c.PlaintextHex) || !bytes.Equal(sealed, c.BlobHex) {
			t.Errorf("opened %x, sealed %x, %v", plaintext, sealed, err)
		}
	})
}

func verifyPath(file []byte) ([]ca2a.Record, error) {
	records, err := ca2a.ParseRecords(file)
	if err != nil {
		return nil, err
	}
	return records, ca2a.VerifyPath(records)
}

func TestProvenanceVectors(t *testing.T) {
	eachVector(t, "provenance.json", func(t *testing.T, c struct {
		ID, ExpectCrossCheck       string
		Records, Chain             jsontext.Value
		RecordHashes, HashedBodies []string
	}, want string) {
		records, err := verifyPath(c.Records)
		if wantCode(t, err, want); err != nil {
			return
		}
		for i, record := range records {
			if string(record.Body()) != c.HashedBodies[i] || record.Hash() != c.RecordHashes[i] {
				t.Errorf("record %d hashes %s", i, record.Body())
			}
		}
		if strings.HasSuffix(c.ID, "-undetected") { // quirks: their scopes are not their credentials'
			c.ExpectCrossCheck = ca2a.ProvenanceLinkBroken
		}
		wantCode(t, ca2a.CrossCheck(records, ca2atest.Must(ca2a.ParseChain(c.Chain))), c.ExpectCrossCheck)
	})
}

func TestBindingVectors(t *testing.T) {
	platforms := map[string]string{"ca2a-tpm-v1|": ca2a.TPM, "ca2a-snp-v1|": ca2a.SEVSNP, "ca2a-tdx-v1|": ca2a.TDX}
	eachVector(t, "bindings.json", func(t *testing.T, c struct {
		Prefix, PublicKey, Nonce string
		Digest                   hexBytes
	}, _ string) {
		if got := (&ca2a.Report{Platform: platforms[c.Prefix], PublicKey: c.PublicKey, Nonce: c.Nonce}).Binding(); !bytes.Equal(got[:], c.Digest) {
			t.Errorf("got %x", got)
		}
	})
}

// A call is a message and the callee that gets it. testdata/reference.py reads the same.
type call struct {
	Message     jsontext.Value `json:"message"`
	Now         int64          `json:"now"`
	Roots       []string       `json:"trusted_roots"`
	Secret      string         `json:"challenge_secret"`
	Key         string         `json:"callee_channel_private"`
	Allow       []string       `json:"policy_allow"`
	Attestation string         `json:"require_caller_attestation"`
}

type handled struct {
	Code      string       `json:"code"`
	Record    *ca2a.Record `json:"record"`
	Plaintext string       `json:"plaintext_hex"`
}

func (c call) callee() *ca2a.Callee {
	return &ca2a.Callee{Key: hexBytes(ca2atest.Must(hex.DecodeString(c.Key))).channelKey(), Secret: ca2atest.Must(hex.DecodeString(c.Secret))}
}

func (c call) handle() handled {
	metadata, err := ca2a.MetadataOf(c.Message)
	if err == nil && len(metadata) == 0 {
		return handled{Code: "NOT_CA2A"}
	}
	request, requestErr := metadata.Request()
	if err = cmp.Or(err, requestErr); err != nil {
		return handled{Code: codeOf(err)}
	}
	policy := ca2a.Policy{
		Verifier: ca2a.Verifier{Roots: c.Roots, MaxDepth: 8}, Attestation: c.Attestation,
		Allows: func(capability string) bool { return slices.Contains(c.Allow, capability) },
	}
	findings := c.callee().Examine(request, c.Now)
	outcome, err := policy.Decide(request, findings, c.Now)
	if err != nil {
		findings.Plaintext = nil
	}
	return handled{codeOf(err), outcome.Record, hex.EncodeToString(findings.Plaintext)}
}

func TestRequestVectors(t *testing.T) {
	eachVector(t, "requests.json", func(t *testing.T, c struct {
		Call             call `json:",embed"`
		ID, PlaintextHex string
		HTTPStatus       int
		Response         struct{ Record *ca2a.Record }
		DenialRecord     *ca2a.Record
	}, want string) {
		got := c.Call.handle()
		if got.Code != want || got.Plaintext != c.PlaintextHex && departures[c.ID] == "" {
			t.Fatalf("got %+v, want %s", got, want)
		}
		// These offers have no role, which 0.4.0 refuses first. TestReference compares their records with its own.
		if departures[c.ID] != "" || got.Record != nil && got.Record.CallerAttestation == ca2a.CallerFailed {
			return
		}
		wantJSON(t, got.Record, cmp.Or(c.Response.Record, c.DenialRecord))
		if status := (&ca2a.Error{Code: got.Code}).Status(); c.HTTPStatus > 200 && status != c.HTTPStatus {
			t.Errorf("status %d", status)
		}
	})
}

func TestUpstreamExamples(t *testing.T) {
	var expected map[string]struct {
		Expect, TrustedRoot string
		RecordHashes        []string
	}
	testenv.Must(t, json.Unmarshal(vectorFile(t, "upstream/expected.json"), &expected, looseNames))
	for name, want := range expected {
		file := vectorFile(t, "upstream/"+name)
		if example, ok := strings.CutSuffix(name, ".dag.json"); ok {
			records, err := verifyPath(file)
			wantCode(t, err, want.Expect)
			wantCode(t, ca2a.CrossCheck(records, ca2atest.Must(ca2a.ParseChain(vectorFile(t, "upstream/"+example+".chain.json")))), "OK")
			wantJSON(t, records[len(records)-1].Hash(), want.RecordHashes[len(records)-1])
		} else if want.TrustedRoot != "" {
			_, err := verifyFile(&ca2a.Verifier{Roots: []string{want.TrustedRoot}, MaxDepth: 8}, file, now)
			wantCode(t, err, want.Expect)
		} else {
			_, err := ca2atest.Must(ca2a.MetadataOf(file)).Request()
			wantCode(t, err, want.Expect)
		}
	}
}

func TestResponseVector(t *testing.T) {
	var v struct {
		CalleePrivateKey, CallerPrivateKey hexBytes
		Request, Response                  jsontext.Value
		NegativeCases                      []struct {
			Path  []string
			Value any
		}
	}
	testenv.Must(t, json.Unmarshal(vectorFile(t, "upstream/response-mac-v1.json"), &v, looseNames))
	envelope := ca2atest.Must(ca2a.ParseEnvelope(v.CalleePrivateKey.channelKey(), v.Request))
	body, err := envelope.Verify(v.CallerPrivateKey.channelKey(), 200, v.Response)
	testenv.Must(t, err)
	wantJSON(t, ca2atest.Must(envelope.Answer(v.CalleePrivateKey.channelKey(), 200, body)), v.Response)
	for _, c := range v.NegativeCases {
		_, err := envelope.Verify(v.CallerPrivateKey.channelKey(), 200, edited(v.Response, c.Path, c.Value))
		wantCode(t, err, ca2a.ResponseNotAuthentic)
	}
}
