package blocklace

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/hex"
	"strings"

	"example.com/sluice/events"
)

// ParseKey reads an Ed25519 public key from hex or PEM.
func ParseKey(text string) (ed25519.PublicKey, error) {
	text = strings.TrimSpace(text)
	if key, err := hex.DecodeString(text); err == nil && len(key) == ed25519.PublicKeySize {
		return key, nil
	}
	if block := events.FirstPEM(text); block != nil {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes) // nil is no key either
		if key, ok := parsed.(ed25519.PublicKey); ok {
			return key, nil
		}
	}
	return nil, events.Reject(events.CodeInvalid, "expected an Ed25519 public key, as 64 hex digits or in PEM")
}
