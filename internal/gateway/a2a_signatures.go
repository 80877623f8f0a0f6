package gateway

import (
	"context"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"

	"example.com/sluice/events"
	"example.com/sluice/processors/a2a"
)

const maxCardKeys = 8 // and the signatures that are tried

func parseCardKeys(texts []string) (keys []crypto.PublicKey, err error) {
	if len(texts) > maxCardKeys {
		return nil, fmt.Errorf("there can be %d", maxCardKeys)
	}
	for _, text := range texts {
		block := events.FirstPEM(text)
		if block == nil || block.Type != "PUBLIC KEY" {
			return nil, errors.New("each must be a PUBLIC KEY in PEM")
		}
		key, err := x509.ParsePKIXPublicKey(block.Bytes)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// verifyCard tries the agent's cardKeys, or without them a key set that a signature names on the agent's own host.
// It returns an error if there was a key to try, and no signature held.
func (x *exchange) verifyCard(card a2a.Card, list string) (bool, error) {
	keys, err := parseCardKeys(x.agent.Agent.CardKeys)
	if err != nil {
		return false, err
	}
	var signatures []*sdk.AgentCardSignature
	_ = json.Unmarshal([]byte(list), &signatures) // what cannot be read verifies nothing
	ctx, cancel := context.WithTimeout(context.Background(), cardTimeout)
	defer cancel()
	tried := len(keys) > 0
	for _, signature := range signatures[:min(len(signatures), maxCardKeys)] {
		candidates := keys
		if len(keys) == 0 {
			candidates = x.namedKey(ctx, signature)
		}
		for _, key := range candidates {
			resolve := a2acrypto.KeyResolverFunc(func(context.Context, string) (crypto.PublicKey, error) { return key, nil })
			for _, form := range card.Forms() {
				if tried = true; a2acrypto.NewVerifier(a2acrypto.VerifierConfig{KeyResolver: resolve}).Verify(ctx, form, signature) == nil {
					return true, nil
				}
			}
		}
	}
	if tried {
		return false, errors.New("it has no signature that verifies")
	}
	return false, nil
}

func (x *exchange) namedKey(ctx context.Context, signature *sdk.AgentCardSignature) []crypto.PublicKey {
	var header struct{ Kid, Jku string }
	if signature != nil {
		text, _ := base64.RawURLEncoding.DecodeString(signature.Protected)
		_ = json.Unmarshal(text, &header) // then it names no key
	}
	if place, err := url.Parse(header.Jku); err != nil || place.Host != x.upstream.Host || place.Scheme != x.upstream.Scheme {
		return nil
	}
	key, err := a2acrypto.NewJWKSKeyResolver(x.Proxy.Client, []string{header.Jku}).ResolveKey(ctx, header.Kid, header.Jku)
	if err != nil {
		return nil
	}
	return []crypto.PublicKey{key}
}

// signCard vouches only for a card whose own signature held.
func (x *exchange) signCard(text string) ([]byte, error) {
	if !x.cardVerified {
		return []byte(text), nil
	}
	d, err := a2a.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	card, err := a2a.ParseCard(d.Root())
	if err != nil {
		return nil, err
	}
	p := x.Proxy
	signer, err := a2acrypto.NewSigner(a2acrypto.SignerConfig{PrivateKey: p.CardKey, KeyID: p.publicKey()["kid"], JWKSURL: p.Origin + p.Prefix + keysPath})
	if err != nil {
		return nil, err
	}
	var signatures []*sdk.AgentCardSignature
	for _, form := range card.Forms() {
		signature, err := signer.Sign(context.Background(), form)
		if err != nil {
			return nil, err
		}
		signatures = append(signatures, signature)
	}
	card["signatures"] = signatures
	return json.Marshal(card)
}

// publicKey returns the card key as a JWK.
func (p *Proxy) publicKey() map[string]string {
	point, _ := p.CardKey.PublicKey.Bytes() // the key is valid
	sum, encode := sha256.Sum256(point), base64.RawURLEncoding.EncodeToString
	return map[string]string{"kty": "EC", "crv": "P-256", "alg": "ES256", "use": "sig", "kid": encode(sum[:12]), "x": encode(point[1:33]), "y": encode(point[33:])}
}

func (p *Proxy) serveKeys(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, "application/json", http.StatusOK, map[string]any{"keys": []any{p.publicKey()}})
}
