package ca2a

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxInteger is the largest that RFC 8785 can write exactly.
const maxInteger = 1<<53 - 1

// lenient lets a lone surrogate through a first reading, so that the check which the profile names refuses it.
var lenient = jsontext.AllowInvalidUTF8(true)

type object = map[string]any

// canonical returns a value as RFC 8785 writes it, or nil for text that is not Unicode. Nothing verifies over nil.
func canonical(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil || (*jsontext.Value)(&text).Canonicalize() != nil {
		return nil
	}
	return text
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func isHex(text string, bytes int) bool {
	for i := range len(text) {
		if c := text[i]; c-'0' > 9 && c-'a' > 5 {
			return false
		}
	}
	return len(text) == 2*bytes
}

// IsKey reports whether text is a public key as the profile writes it.
func IsKey(text string) bool { return isHex(text, ed25519.PublicKeySize) }

// IsDigest reports whether text has the form of a credential's digest.
func IsDigest(text string) bool {
	digits, ok := strings.CutPrefix(text, "sha256:")
	return ok && isHex(digits, sha256.Size)
}

// PublicKey returns the name by which credentials know a key's holder.
func PublicKey(key ed25519.PrivateKey) string {
	return hex.EncodeToString(key.Public().(ed25519.PublicKey))
}

func sign(key ed25519.PrivateKey, body []byte) string {
	return hex.EncodeToString(ed25519.Sign(key, body))
}

func verifies(key string, body []byte, signature string) bool {
	public, keyErr := hex.DecodeString(key)
	raw, err := hex.DecodeString(signature)
	return body != nil && keyErr == nil && err == nil && len(public) == ed25519.PublicKeySize && ed25519.Verify(public, body, raw)
}

// Bytes is binary data, which the wire holds as unpadded base64url.
type Bytes []byte

// MarshalText implements encoding.TextMarshaler.
func (b Bytes) MarshalText() ([]byte, error) { return base64.RawURLEncoding.AppendEncode(nil, b), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bytes) UnmarshalText(text []byte) (err error) {
	// Go's decoder would skip line breaks.
	if *b, err = base64.RawURLEncoding.AppendDecode(nil, text); err != nil || len(text) == 0 || slices.Contains(text, '\n') || slices.Contains(text, '\r') {
		return errors.New("expected unpadded base64url")
	}
	return nil
}

// members returns an object's members, or nil if the value is anything else.
func members(value jsontext.Value) (all map[string]jsontext.Value) {
	if json.Unmarshal(value, &all, lenient) != nil {
		return nil
	}
	return all
}

// exactly reads an object that has these members, none of them null, and no others.
func exactly(value jsontext.Value, into any, names ...string) error {
	all := members(value)
	for _, name := range names {
		if !present(all[name]) {
			return fmt.Errorf("expected a JSON object with %s", name)
		}
	}
	if len(all) != len(names) {
		return fmt.Errorf("expected only %s", strings.Join(names, ", "))
	}
	return json.Unmarshal(value, into)
}

func present(value jsontext.Value) bool { return len(value) > 0 && value.Kind() != 'n' }

// listIn returns the items of a file that is an array, or an object that holds the array under a name.
func listIn(file jsontext.Value, name string) (items []jsontext.Value, err error) {
	if file, err = arrayIn(file, name); err == nil {
		err = json.Unmarshal(file, &items, lenient)
	}
	return items, err
}

func arrayIn(file jsontext.Value, name string) (jsontext.Value, error) {
	if file.Kind() == '{' {
		var all map[string]jsontext.Value
		if err := json.Unmarshal(file, &all, lenient); err != nil {
			return nil, err
		}
		file = all[name]
	}
	if file.Kind() != '[' {
		return nil, fmt.Errorf(`expected a JSON array, or {"%s": [...]}`, name)
	}
	return file, nil
}

func sortedSet(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}
