package server

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/embedded"
)

// A masterKey is the one secret of an installation. Every other is derived from it, and it is never in the log.
type masterKey []byte

const minMasterKeyBytes = 32

func (k masterKey) derive(purpose string) []byte {
	key, err := hkdf.Key(sha256.New, k, nil, purpose, sha256.Size)
	if err != nil {
		panic(err) // only for a length that the hash can't give
	}
	return key
}

// vault encrypts the secrets that the policy holds.
func (k masterKey) vault() (cipher.AEAD, error) {
	block, err := aes.NewCipher(k.derive("vault"))
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (k masterKey) login(purpose, username string) embedded.Login {
	return embedded.Login{Username: username, Password: hex.EncodeToString(k.derive(purpose + "/" + username))}
}

func (s *server) path(name string) string { return filepath.Join(s.config.Data, name) }

func (s *server) loadMasterKey() (masterKey, error) {
	path := s.config.MasterKeyFile
	if path == "" {
		path = s.path("master.key")
		// With a log already there, a new key could only be the wrong one.
		if _, err := os.Stat(s.path(logFolder)); errors.Is(err, fs.ErrNotExist) {
			if _, err := readOrCreate(path, rand.Text()+rand.Text()); err != nil {
				return nil, err
			}
		}
	}
	key, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("read the master key: %w", err)
	}
	if len(key) < minMasterKeyBytes {
		return nil, fmt.Errorf("the master key in %s is too short: it needs at least %d random characters", path, minMasterKeyBytes)
	}
	return masterKey(key), nil
}

func readText(path string) (string, error) {
	text, err := events.ReadFile(path)
	return string(text), err
}

func readOrCreate(path, fresh string) (string, error) {
	text, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, embedded.ReplaceFile(path, []byte(fresh+"\n"))
	}
	return text, err
}

func (s *server) writeConnection(connection *client.Connection) error {
	text, err := json.MarshalIndent(connection, "", "  ")
	if err != nil {
		return err
	}
	return embedded.ReplaceFile(s.path(client.FileName), append(text, '\n'))
}

// removeConnection keeps the file's meaning: while it is there, verdicts can be given.
func (s *server) removeConnection() { _ = os.Remove(s.path(client.FileName)) }
