package main

import (
	"bytes"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"strings"

	"example.com/sluice/internal/terminal"
	"example.com/sluice/processors/delegation/ca2a"
)

func readBytes(path string) ([]byte, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

type delegateSealCommand struct {
	To   string `required:"" placeholder:"HEX" help:"The recipient's channel key."`
	File string `arg:"" optional:"" help:"The payload. The default is standard input."`
}

func (c *delegateSealCommand) Run() error {
	payload, err := readBytes(c.File)
	if err != nil {
		return err
	}
	sealed, err := ca2a.Seal(rand.Reader, c.To, payload, nil)
	if err == nil {
		_, err = fmt.Println(base64.RawURLEncoding.EncodeToString(sealed))
	}
	return err
}

type delegateOpenCommand struct {
	Key  string `required:"" placeholder:"FILE" help:"The private channel key."`
	File string `arg:"" optional:"" help:"The sealed payload, as base64url. The default is standard input."`
}

func (c *delegateOpenCommand) Run() error {
	key, keyErr := readPrivateKey(c.Key, "X25519", ecdh.X25519().NewPrivateKey)
	if keyErr != nil {
		return keyErr
	}
	text, err := readText(c.File)
	if err != nil {
		return err
	}
	var sealed ca2a.Bytes
	if err := sealed.UnmarshalText([]byte(strings.Join(strings.Fields(text), ""))); err != nil {
		return err
	}
	payload, err := ca2a.Open(key, sealed, nil)
	if err == nil {
		_, err = io.Copy(os.Stdout, terminal.FilterFor(os.Stdout, bytes.NewReader(payload)))
	}
	return err
}
