// Package blocklace keeps agents' messages as signed blocks that name their parents by hash, and proves
// it when an author equivocates: signs two blocks of which neither is an ancestor of the other.
//
// Its hashes, signatures and envelopes are those of en-yao's blocklace-a2a. Programs use a Lace and its
// Middleware. The blocks stream uses the Graph beneath them, which holds no content.
package blocklace

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
)

// The codes of this package's errors, which are all *events.Rejection. It also uses the general codes of events.
const (
	CodeUnknownAuthor     = "unknown_author"
	CodeSignatureEncoding = "bad_signature_encoding"
	CodeHashMismatch      = "hash_mismatch"
	CodeBadSignature      = "bad_signature"
	CodeEquivocator       = "equivocator"
)

// A Hash names a block. Its text is lower-case hex.
type Hash [sha256.Size]byte

// ParseHash is the inverse of String.
func ParseHash(text string) (h Hash, err error) {
	if len(text) == hex.EncodedLen(len(h)) && text == strings.ToLower(text) {
		if _, err := hex.Decode(h[:], []byte(text)); err == nil {
			return h, nil
		}
	}
	return Hash{}, events.Reject(events.CodeMalformed, "a block's hash is 64 lower-case hex digits")
}

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Short returns the first 8 digits, for people.
func (h Hash) Short() string { return h.String()[:8] }

// Texts returns each hash's String.
func Texts(hashes []Hash) []string {
	texts := make([]string, len(hashes))
	for i, h := range hashes {
		texts[i] = h.String()
	}
	return texts
}

// ParseHashes is the inverse of Texts.
func ParseHashes(texts []string) (hashes []Hash, err error) {
	hashes = make([]Hash, len(texts))
	for i, text := range texts {
		if hashes[i], err = ParseHash(text); err != nil {
			return nil, events.Reject(events.CodeMalformed, "parents: %v", err)
		}
	}
	return hashes, nil
}

// An Envelope is a block as it travels. Nothing in it can be trusted before Verify.
type Envelope struct {
	// Content must stay JSON text from end to end: a float64 loses the difference between 1 and 1.0, and the hash with it.
	Content   jsontext.Value `json:"content"`
	BlockHash string         `json:"block_hash"`
	Signature string         `json:"signature"`
	Parents   []string       `json:"parents"`
	Author    string         `json:"author"`
}

// ParseEnvelope reads an envelope's five members, and ignores any others. Its content becomes Canonical.
func ParseEnvelope(text []byte) (*Envelope, error) {
	event, err := events.ParseEnvelope(text)
	if err != nil {
		return nil, err
	}
	content, err := Canonical([]byte(event.Content))
	if err != nil {
		return nil, err
	}
	return &Envelope{content, event.BlockHash, event.Signature, event.Parents, event.Author}, nil
}

// Event returns the envelope as a client.Producer sends it.
func (e *Envelope) Event() *events.Envelope {
	return &events.Envelope{Author: e.Author, Content: string(e.Content), Parents: e.Parents, BlockHash: e.BlockHash, Signature: e.Signature}
}

// Sign makes a block with exactly these parents. Lace.Append is the safe way: it can't make its author an equivocator.
func Sign(key ed25519.PrivateKey, author string, content []byte, parents ...Hash) (*Envelope, error) {
	canonical, err := Canonical(content)
	if err != nil {
		return nil, err
	}
	e := &Envelope{Content: canonical, Parents: Texts(parents), Author: author}
	e.BlockHash = e.Sum().String()
	e.Signature = Signature(key, e.BlockHash)
	return e, nil
}

// Signature signs a block's hash: its hex text, not its 32 bytes.
func Signature(key ed25519.PrivateKey, blockHash string) string {
	return hex.EncodeToString(ed25519.Sign(key, []byte(blockHash)))
}

// Sum returns the hash that the envelope should have. Its content must be Canonical.
func (e *Envelope) Sum() Hash { return sha256.Sum256(e.hashed()) }

func (e *Envelope) hashed() []byte {
	out := make([]byte, 0, 64+len(e.Author)+len(e.Content)+67*len(e.Parents))
	out = appendString(append(out, `{"author":`...), e.Author)
	out = append(append(append(out, `,"content":`...), e.Content...), `,"parents":[`...)
	for i, parent := range e.Parents {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendString(out, parent)
	}
	return append(out, "]}"...)
}

// JSON returns the envelope as one line of ASCII.
func (e *Envelope) JSON() []byte {
	out := e.hashed()
	out = appendString(append(out[:len(out)-1], `,"block_hash":`...), e.BlockHash)
	return append(appendString(append(out, `,"signature":`...), e.Signature), '}')
}

// Verify checks an envelope from ParseEnvelope or Sign under any of its author's keys, in the reference's order.
// It leaves a good signature in lower case, without spaces.
func (e *Envelope) Verify(keys ...ed25519.PublicKey) (Block, error) {
	if len(keys) == 0 {
		return Block{}, events.Reject(CodeUnknownAuthor, "the author has no registered key")
	}
	var signature []byte
	for word := range strings.FieldsSeq(e.Signature) { // the reference allows space between bytes
		var err error
		if signature, err = hex.AppendDecode(signature, []byte(word)); err != nil {
			return Block{}, events.Reject(CodeSignatureEncoding, "the signature is not hex")
		}
	}
	hash := e.Sum()
	if hash.String() != e.BlockHash {
		return Block{}, events.Reject(CodeHashMismatch, "block_hash is not the hash of the author, content and parents")
	}
	if !slices.ContainsFunc(keys, func(key ed25519.PublicKey) bool {
		return len(key) == ed25519.PublicKeySize && ed25519.Verify(key, []byte(e.BlockHash), signature)
	}) {
		return Block{}, events.Reject(CodeBadSignature, "the signature is not the author's")
	}
	e.Signature = hex.EncodeToString(signature)
	parents, err := ParseHashes(e.Parents)
	return Block{Hash: hash, Author: e.Author, Parents: parents}, err
}
