package blocklace

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/internal/testenv"
)

var (
	testKey   = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	testPub   = testKey.Public().(ed25519.PublicKey)
	secondKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))
)

// Each is as CPython's json.dumps(json.loads(text), sort_keys=True, separators=(",", ":")) writes it.
var spellings = map[string]string{
	`[1, 1.0, 100e-2, 1E2, -0, -0.0, 0e0]`:                     `[1,1.0,1.0,100.0,0,-0.0,0.0]`,
	`[1e15, 1e16, 1.5e300, 0.0001, 0.00001, 5e-324, 1e-400]`:   `[1000000000000000.0,1e+16,1.5e+300,0.0001,1e-05,5e-324,0.0]`,
	`123456789012345678901234567890`:                           `123456789012345678901234567890`,
	`"<&>\/\u007f\u00E9😀\b\u0000\"\\"`:                         `"<&>/\u007f\u00e9\ud83d\ude00\b\u0000\"\\"`,
	`{"😀": 1, "～": {"b": [], "a": {}}, "\n": null, "A": true}`: `{"\n":null,"A":true,"\uff5e":{"a":{},"b":[]},"\ud83d\ude00":1}`,
}

func TestCanonical(t *testing.T) {
	for text, want := range spellings {
		if got, err := Canonical([]byte(text)); string(got) != want {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
	deep := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	if _, err := Canonical([]byte(deep(MaxDepth))); err != nil {
		t.Error(err)
	}
	for _, text := range []string{``, `1 2`, `[1`, `{"a":`, `{"a":1,"\u0061":2}`, `"\ud800"`, "\"\xff\"", `NaN`, `1e400`, deep(MaxDepth + 1)} {
		if got, err := Canonical([]byte(text)); codeOf(err) != "malformed" {
			t.Errorf("%.20s: got %.20s, %v", text, got, err)
		}
	}
}

func FuzzEnvelope(f *testing.F) {
	for text := range spellings {
		f.Add([]byte(text))
		e, _ := Sign(testKey, "é", []byte(text), Hash{1})
		f.Add(e.JSON())
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if e, err := ParseEnvelope(text); err == nil {
			_, _ = e.Verify(testPub)
		}
		signed, err := Sign(testKey, "a", text)
		if err != nil {
			return
		}
		received, err := ParseEnvelope(signed.JSON())
		testenv.Must(t, err)
		_, err = received.Verify(testPub)
		testenv.Must(t, err)
	})
}

func TestVerify(t *testing.T) {
	e, err := Sign(testKey, "a", []byte(`{"n":1.0}`), Hash{0xab})
	testenv.Must(t, err)
	for _, c := range []struct{ old, new, want string }{
		{`"author"`, `"note":1,"event_id":2,"author"`, "ok"},
		{e.Signature, strings.ToUpper(e.Signature[:64]) + " " + e.Signature[64:], "ok"},
		{`"author":"a"`, `"author":"nobody"`, CodeUnknownAuthor},
		{e.Signature, "xyz", CodeSignatureEncoding},
		{`1.0`, `1`, CodeHashMismatch},
		{`["ab`, `["AB`, CodeHashMismatch},
		{e.BlockHash, strings.ToUpper(e.BlockHash), CodeHashMismatch},
		{e.Signature, Signature(secondKey, e.BlockHash), CodeBadSignature},
		{e.Signature, "", CodeBadSignature},
		{`"block_hash"`, `"blockHash"`, "malformed"},
		{`"content"`, `"Content"`, "malformed"},
		{`"author":"a"`, `"author":7`, "malformed"},
		{`"author":"a"`, `"author":"b","author":"a"`, "malformed"},
		{`["ab`, `[null,"ab`, "malformed"},
	} {
		lace := New()
		lace.Register("a", testPub)
		if _, err := lace.Receive(bytes.Replace(e.JSON(), []byte(c.old), []byte(c.new), 1)); codeOf(err) != c.want {
			t.Errorf("with %s: got %s (%v), want %s", c.new, codeOf(err), err, c.want)
		}
	}
}

func TestKeyFromPEM(t *testing.T) {
	der, err := x509.MarshalPKIXPublicKey(testPub)
	testenv.Must(t, err)
	if key, err := ParseKey(string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))); !testPub.Equal(key) {
		t.Errorf("got %x, %v", key, err)
	}
}

func TestAppendNeverForks(t *testing.T) {
	lace := New()
	own, other := NewMiddleware(lace, "own", testKey), NewMiddleware(lace, "other", secondKey)
	var appending sync.WaitGroup
	for range 8 {
		appending.Go(func() {
			request, err := lace.Append("other", secondKey, "request")
			if err == nil {
				_, err = own.WrapOutgoing("reply", request.Hash) // names only the request
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	appending.Wait()
	if lace.graph.Len() != 16 || len(lace.Forks()) > 0 {
		t.Errorf("%d blocks, and forks %v", lace.graph.Len(), lace.Forks())
	}
	if _, err := other.WrapOutgoing("x", Hash{9}); codeOf(err) != "conflict" {
		t.Errorf("an absent parent: %v", err)
	}
	if _, err := lace.Append("own", secondKey, "x"); codeOf(err) != CodeUnknownAuthor {
		t.Errorf("another's key: %v", err)
	}
	early, _ := Sign(testKey, "own", []byte(`1`), Hash{9})
	_, err := own.VerifyIncoming(early.JSON())
	testenv.Must(t, err)
	if _, err := own.WrapOutgoing("x"); codeOf(err) != "conflict" {
		t.Errorf("while a block of its own waits: %v", err)
	}
}

func TestShutOutOutlivesANewKey(t *testing.T) {
	lace := New()
	m, exposed := NewMiddleware(lace, "own", testKey), 0
	m.ShutOut, m.OnFork = true, func(Fork) { exposed++ }
	for i, step := range []struct {
		key  ed25519.PrivateKey
		want string
	}{{testKey, "ok"}, {secondKey, CodeEquivocator}, {testKey, CodeEquivocator}} {
		lace.Register("liar", step.key.Public().(ed25519.PublicKey))
		e, _ := Sign(step.key, "liar", jsontext.Value{'0' + byte(i)})
		if _, err := m.VerifyIncoming(e.JSON()); codeOf(err) != step.want {
			t.Errorf("block %d: %v", i, err)
		}
	}
	if exposed != 1 || len(lace.Tips()) != 3 {
		t.Errorf("exposed %d times, with %d tips", exposed, len(lace.Tips()))
	}
}
