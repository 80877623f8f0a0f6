package ca2a

import (
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"

	"github.com/go-json-experiment/json/jsontext"
)

const responseProfile = "ca2a-response-mac-v1"

// An Envelope wraps a message whose caller wants proof that the answer is the callee's, and is to this message.
type Envelope struct {
	Profile   string         `json:"profile"`
	Peer      string         `json:"peer"`      // the callee's channel key
	Recipient string         `json:"recipient"` // a fresh one of the caller's
	Session   string         `json:"session"`
	Request   jsontext.Value `json:"request"`
}

// NewEnvelope wraps a message. The key and the session are for this message alone.
func NewEnvelope(key *ecdh.PrivateKey, callee string, session [32]byte, message jsontext.Value) *Envelope {
	return &Envelope{responseProfile, callee, ChannelPublicKey(key), hex.EncodeToString(session[:]), message}
}

// ParseEnvelope reads an envelope that is for the holder of a key, and can be answered.
func ParseEnvelope(key *ecdh.PrivateKey, text []byte) (*Envelope, error) {
	var e Envelope
	err := exactly(text, &e, "profile", "peer", "recipient", "session", "request")
	if err == nil {
		_, err = agree(key, e.Recipient)
	}
	if err != nil || e.Profile != responseProfile || e.Peer != ChannelPublicKey(key) || !IsKey(e.Recipient) || !isHex(e.Session, 32) || e.Request.Kind() != '{' {
		return nil, Errorf(ResponseNotAuthentic, "expected a %s envelope for this callee", responseProfile)
	}
	return &e, nil
}

// A Response is the authenticated answer to an Envelope. It is not encrypted.
type Response struct {
	Profile     string         `json:"profile"`
	RequestHash string         `json:"request_sha256"`
	Status      int            `json:"status"`
	Kind        string         `json:"kind"`
	Body        jsontext.Value `json:"body"`
	MAC         string         `json:"mac,omitempty"`
}

// Answer returns the callee's response.
func (e *Envelope) Answer(key *ecdh.PrivateKey, status int, body jsontext.Value) (*Response, error) {
	return e.respond(key, e.Recipient, status, body)
}

func (e *Envelope) respond(key *ecdh.PrivateKey, peer string, status int, body jsontext.Value) (*Response, error) {
	request := sha256.Sum256(canonical(e))
	r := &Response{Profile: responseProfile, RequestHash: hex.EncodeToString(request[:]), Status: status, Kind: "denial", Body: body}
	if status == 200 {
		r.Kind = "provenance"
	}
	shared, err := agree(key, peer)
	if err != nil {
		return nil, err
	}
	secret, err := hkdf.Key(sha256.New, shared, request[:], "ca2a/response-mac/v1/key", 32)
	r.MAC = macOf(secret, []byte("ca2a/response-mac/v1/statement\x00"), canonical(r))
	return r, err
}

// Verify returns the body of a response that came with an HTTP status. The key is the caller's.
func (e *Envelope) Verify(key *ecdh.PrivateKey, status int, text []byte) (jsontext.Value, error) {
	var got Response
	if exactly(text, &got, "profile", "request_sha256", "status", "kind", "body", "mac") == nil {
		if want, err := e.respond(key, e.Peer, status, got.Body); err == nil && sameMAC(string(canonical(want)), string(canonical(got))) {
			return got.Body, nil
		}
	}
	return nil, Errorf(ResponseNotAuthentic, "the response is not the callee's answer to this request")
}
