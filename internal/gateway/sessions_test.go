package gateway

import (
	"crypto/aes"
	"crypto/cipher"
	"testing"
	"time"

	"example.com/sluice/processors/admit"
)

func TestAPassEndsOnTime(t *testing.T) {
	block, _ := aes.NewCipher(make([]byte, 32))
	vault, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		t.Fatal(err)
	}
	g := &Gateway{Admitter: &admit.Admitter{Vault: vault}}
	sealed := pass{"a2a_key", "acme", time.Unix(1_800_000_000, 0).UTC()}
	token := g.sealPass(sessionPrefix, sealed)
	if opened, ok := g.openPass(sessionPrefix, token, sealed.Expires.Add(-time.Millisecond)); !ok || opened != sealed {
		t.Errorf("before its end it opened as %v, %v", opened, ok)
	}
	if _, ok := g.openPass(sessionPrefix, token, sealed.Expires); ok {
		t.Error("it opened at its end")
	}
}
