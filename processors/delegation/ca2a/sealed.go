package ca2a

import (
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"

	"golang.org/x/crypto/chacha20poly1305"
)

// A sealed payload is a version, an ephemeral key, a nonce, and then the ciphertext with its tag.
const (
	sealVersion = 1
	sealNonceAt = 1 + 32
	sealTextAt  = sealNonceAt + chacha20poly1305.NonceSize
)

// NewChannelKey returns an X25519 key made of the next 32 bytes.
func NewChannelKey(random io.Reader) (*ecdh.PrivateKey, error) {
	var seed [32]byte
	if _, err := io.ReadFull(random, seed[:]); err != nil {
		return nil, err
	}
	return ecdh.X25519().NewPrivateKey(seed[:])
}

// ChannelPublicKey returns the key that payloads are sealed to, which is also its holder's name as an audience.
func ChannelPublicKey(key *ecdh.PrivateKey) string {
	return hex.EncodeToString(key.PublicKey().Bytes())
}

// agree returns the secret that a key shares with a peer's.
func agree(key *ecdh.PrivateKey, peer string) ([]byte, error) {
	raw, err := hex.DecodeString(peer)
	if err != nil {
		return nil, err
	}
	public, err := ecdh.X25519().NewPublicKey(raw)
	if err != nil {
		return nil, err
	}
	return key.ECDH(public)
}

// pairKey derives a key for one purpose from both public keys and their secret. The key is the sender's or the recipient's.
func pairKey(key *ecdh.PrivateKey, sender, recipient, purpose string) ([]byte, error) {
	peer := sender
	if sender == ChannelPublicKey(key) {
		peer = recipient
	}
	shared, err := agree(key, peer)
	if err != nil {
		return nil, err
	}
	both, err := hex.DecodeString(sender + recipient)
	if err != nil {
		return nil, err
	}
	return hkdf.Key(sha256.New, append(both, shared...), nil, purpose, 32)
}

func sealCipher(key *ecdh.PrivateKey, sender, recipient string) (cipher.AEAD, error) {
	secret, err := pairKey(key, sender, recipient, "ca2a/sealed-channel/v1")
	if err != nil {
		return nil, err
	}
	return chacha20poly1305.New(secret)
}

// Seal encrypts a payload to a channel key. A request's payload has no associated data.
func Seal(random io.Reader, recipient string, payload, associated []byte) (Bytes, error) {
	ephemeral, err := NewChannelKey(random)
	nonce := make([]byte, chacha20poly1305.NonceSize)
	if err == nil {
		_, err = io.ReadFull(random, nonce)
	}
	if err != nil {
		return nil, err
	}
	aead, err := sealCipher(ephemeral, ChannelPublicKey(ephemeral), recipient)
	if err != nil {
		return nil, Errorf(SealedChannelError, "the recipient must be an X25519 public key, as 64 hex digits")
	}
	return aead.Seal(slices.Concat([]byte{sealVersion}, ephemeral.PublicKey().Bytes(), nonce), nonce, payload, associated), nil
}

// Open is the inverse of Seal.
func Open(key *ecdh.PrivateKey, sealed, associated []byte) (payload []byte, err error) {
	if len(sealed) < sealTextAt || sealed[0] != sealVersion {
		return nil, Errorf(SealedChannelError, "the sealed payload is too short, or of an unknown version")
	}
	aead, err := sealCipher(key, hex.EncodeToString(sealed[1:sealNonceAt]), ChannelPublicKey(key))
	if err == nil {
		payload, err = aead.Open([]byte{}, sealed[sealNonceAt:sealTextAt], sealed[sealTextAt:], associated)
	}
	if err != nil {
		return nil, Errorf(SealedChannelError, "the payload was sealed to another key, or has been changed")
	}
	return payload, nil
}
