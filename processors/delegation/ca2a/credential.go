package ca2a

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A Credential is an issuer's signed grant of capabilities to a subject.
type Credential struct {
	ID      string   `json:"credential_id"`
	Issuer  string   `json:"issuer"`
	Subject string   `json:"subject"`
	Scope   []string `json:"scope"` // sorted
	Depth   int64    `json:"depth"`
	// ParentID is nil at the root.
	ParentID  *string `json:"parent_id"`
	NotBefore *int64  `json:"not_before,omitzero"`
	NotAfter  *int64  `json:"not_after,omitzero"`
	Signature string  `json:"signature"`

	mangled bool // it held text that is not Unicode, which reading has replaced
}

// Body returns the bytes that the issuer signs, or nil if the credential has no canonical form.
func (c *Credential) Body() []byte {
	out, ok := make([]byte, 0, 320), !c.mangled
	text := func(prefix, value string) {
		var err error
		out, err = jsontext.AppendQuote(append(out, prefix...), value)
		ok = ok && err == nil
	}
	number := func(prefix string, value *int64) {
		if value != nil {
			out, ok = strconv.AppendInt(append(out, prefix...), *value, 10), ok && *value <= maxInteger
		}
	}
	text(`{"credential_id":`, c.ID)
	number(`,"depth":`, &c.Depth)
	text(`,"issuer":`, c.Issuer)
	number(`,"not_after":`, c.NotAfter)
	number(`,"not_before":`, c.NotBefore)
	if c.ParentID == nil {
		out = append(out, `,"parent_id":null`...)
	} else {
		text(`,"parent_id":`, *c.ParentID)
	}
	prefix := `,"scope":[`
	for _, capability := range c.Scope {
		text(prefix, capability)
		prefix = ","
	}
	if text(`],"subject":`, c.Subject); !ok || len(c.Scope) == 0 {
		return nil
	}
	return append(out, '}')
}

// Digest names the credential's exact content, as a revocation does.
func (c *Credential) Digest() string { return digestOf(c.Body()) }

func digestOf(body []byte) string { return "sha256:" + hashOf(body) }

// Grants reports whether a capability is in the scope.
func (c *Credential) Grants(capability string) bool {
	_, found := slices.BinarySearch(c.Scope, capability)
	return found
}

func (c *Credential) checkFields() error {
	switch {
	case c.ID == "":
		return errors.New("credential_id must be a non-empty string")
	case !IsKey(c.Issuer) || !IsKey(c.Subject):
		return errors.New("issuer and subject must be Ed25519 public keys, as 64 lowercase hex digits")
	case len(c.Scope) == 0 || c.Scope[0] == "" || len(slices.Compact(slices.Clone(c.Scope))) != len(c.Scope):
		return errors.New("scope must be a non-empty array of distinct non-empty strings")
	case c.ParentID != nil && *c.ParentID == "":
		return errors.New("parent_id must be a non-empty string or null")
	case c.Depth < 0 || c.NotBefore != nil && *c.NotBefore < 0 || c.NotAfter != nil && *c.NotAfter < 0:
		return errors.New("depth, not_before and not_after can't be negative")
	case c.NotBefore != nil && c.NotAfter != nil && *c.NotBefore > *c.NotAfter:
		return errors.New("not_before is after not_after")
	case !isHex(c.Signature, ed25519.SignatureSize):
		return errors.New("signature must be 128 lowercase hex digits")
	}
	return nil
}

// ParseChain reads a chain file: an array of credentials, root first, or an object that holds one as "chain".
// A member that is named twice is refused, since two readers might each believe a different one.
func ParseChain(file []byte) (Chain, error) {
	array, err := arrayIn(file, "chain")
	if err != nil {
		return nil, Errorf(InvalidCredential, "%v", err)
	}
	var chain Chain
	r := readers.Get().(*reader)
	defer readers.Put(r)
	r.Reset(bytes.NewBuffer(array), lenient)
	for _, r.err = r.ReadToken(); r.more(']'); {
		chain = append(chain, Credential{})
		r.credential(&chain[len(chain)-1])
	}
	if r.err != nil {
		return nil, Errorf(InvalidCredential, "hop %d: %v", max(0, len(chain)-1), r.err)
	}
	if _, err := r.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, Errorf(InvalidCredential, "something follows the chain")
	}
	return chain, nil
}

// A reader reads credentials token by token, since reflection would cost more than all the checks of a known chain.
// It keeps the first error.
type reader struct {
	jsontext.Decoder
	err     error
	scratch []byte
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func (r *reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// more reports whether the array or object goes on, and otherwise reads its end.
func (r *reader) more(end jsontext.Kind) bool {
	if r.err == nil && r.PeekKind() == end {
		_, r.err = r.ReadToken()
		return false
	}
	return r.err == nil
}

func (r *reader) open(kind jsontext.Kind, complaint string) {
	var token jsontext.Token
	if token, r.err = r.ReadToken(); token.Kind() != kind {
		r.fail("%s", complaint)
	}
}

func (r *reader) value() (value jsontext.Value) {
	if r.err == nil {
		value, r.err = r.ReadValue()
	}
	return value
}

func (r *reader) text(c *Credential, name string) string {
	value := r.value()
	if value.Kind() != '"' {
		r.fail("%s must be a string", name)
		return ""
	}
	var err error
	r.scratch, err = jsontext.AppendUnquote(r.scratch[:0], value)
	c.mangled = c.mangled || err != nil
	return string(r.scratch)
}

// integer saturates, which leaves a huge number for Body to refuse.
func (r *reader) integer(name string) int64 {
	value := r.value()
	if value.Kind() != '0' || bytes.ContainsAny(value, ".eE") {
		r.fail("%s must be an integer", name)
	}
	n, _ := strconv.ParseInt(string(value), 10, 64)
	return n
}

func (r *reader) credential(c *Credential) {
	const required = 7
	found := 0
	for r.open('{', "a credential must be a JSON object"); r.more('}'); found++ {
		switch name := r.text(c, "a name"); name {
		case "credential_id":
			c.ID = r.text(c, name)
		case "issuer":
			c.Issuer = r.text(c, name)
		case "subject":
			c.Subject = r.text(c, name)
		case "signature":
			c.Signature = r.text(c, name)
		case "depth":
			c.Depth = r.integer(name)
		case "not_before":
			c.NotBefore, found = new(r.integer(name)), found-1
		case "not_after":
			c.NotAfter, found = new(r.integer(name)), found-1
		case "parent_id":
			if r.PeekKind() == 'n' {
				r.value()
			} else {
				c.ParentID = new(r.text(c, name))
			}
		case "scope":
			for r.open('[', "scope must be an array"); r.more(']'); {
				c.Scope = append(c.Scope, r.text(c, "a capability"))
			}
			slices.Sort(c.Scope)
		default:
			r.fail("unknown field %.64q", name)
		}
	}
	if found != required {
		r.fail("a credential needs credential_id, issuer, subject, scope, depth, parent_id and signature")
	}
	if r.err == nil {
		r.err = c.checkFields()
	}
}
