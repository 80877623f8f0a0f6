package main

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/processors/delegation/ca2a"
)

type delegateKeygenCommand struct {
	Channel bool   `help:"Make an X25519 key that payloads are sealed to, not an Ed25519 key that signs."`
	File    string `arg:"" help:"Where to write it, as PKCS #8 PEM. It must not exist."`
}

func (c *delegateKeygenCommand) Run() error {
	_, signing, signingErr := ed25519.GenerateKey(rand.Reader)
	channel, channelErr := ca2a.NewChannelKey(rand.Reader)
	if err := cmp.Or(signingErr, channelErr); err != nil {
		return err
	}
	key, public := any(signing), ca2a.PublicKey(signing)
	if c.Channel {
		key, public = channel, ca2a.ChannelPublicKey(channel)
	}
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(c.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(pem.Encode(file, &pem.Block{Type: "PRIVATE KEY", Bytes: encoded}), file.Close()); err != nil {
		return err
	}
	fmt.Println(public)
	return nil
}

// readPrivateKey reads PKCS #8 PEM, or the key's 32 bytes in hex, from which raw makes it.
func readPrivateKey[Key any](path, kind string, raw func([]byte) (Key, error)) (key Key, err error) {
	text, err := readText(path)
	if err != nil {
		return key, err
	}
	if seed, err := hex.DecodeString(strings.TrimSpace(text)); err == nil && len(seed) == 32 {
		return raw(seed)
	}
	if block := events.FirstPEM(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(Key); ok {
			return key, nil
		}
	}
	return key, fmt.Errorf("%s is not an %s private key, as PKCS #8 PEM or 64 hex digits", path, kind)
}

func readSigningKey(path string) (ed25519.PrivateKey, error) {
	return readPrivateKey(path, "Ed25519", func(seed []byte) (ed25519.PrivateKey, error) { return ed25519.NewKeyFromSeed(seed), nil })
}
