package testenv

import (
	"crypto/rand"
	"testing"

	"golang.org/x/mod/sumdb/note"
)

// Signer returns a function that signs notes under a new key, and the key that checks them.
func Signer(t testing.TB) (sign func(string) (string, error), public string) {
	private, public, err := note.GenerateKey(rand.Reader, "test")
	Must(t, err)
	signer, err := note.NewSigner(private)
	Must(t, err)
	return func(text string) (string, error) {
		signed, err := note.Sign(&note.Note{Text: text}, signer)
		return string(signed), err
	}, public
}
