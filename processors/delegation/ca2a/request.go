package ca2a

import (
	"crypto/ecdh"
	"crypto/ed25519"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The profile's keys in A2A metadata.
const (
	KeyChain      = URI + "/delegation_chain"
	KeyCapability = URI + "/requested_capability"
	KeyRecordID   = URI + "/record_id"
	KeyParent     = URI + "/parent_record_hash"
	KeySealed     = URI + "/sealed_payload"
	KeyOffer      = URI + "/caller_offer"
	KeyPossession = URI + "/caller_possession"
	KeyProof      = URI + "/holder_proof"
)

var keys = []string{KeyChain, KeyCapability, KeyRecordID, KeyParent, KeySealed, KeyOffer, KeyPossession, KeyProof}

// A Request is one hop: a caller asks to use a capability under a chain.
type Request struct {
	Chain      Chain
	Capability string
	// RecordID is the caller's name for the hop's provenance record.
	RecordID string
	// ParentRecordHash is nil on a first hop.
	ParentRecordHash *string
	Sealed           Bytes
	Offer            *Offer
	Possession       *Possession
	Proof            *HolderProof
}

// Prove signs the request for a callee's offer, and so comes after every other field is set.
// The channel key is that of the request's own Offer, if it has one.
func (r *Request) Prove(holder ed25519.PrivateKey, callee *Offer, channel *ecdh.PrivateKey) error {
	if len(r.Chain) == 0 || PublicKey(holder) != r.Chain.Leaf().Subject {
		return Errorf(HolderProofInvalid, "the key is not the subject of the chain's last credential")
	}
	r.Proof = &HolderProof{callee.Challenge, sign(holder, r.ProofBody(callee.ChannelKey, callee.Challenge))}
	if r.Offer == nil {
		return nil
	}
	mac, err := r.possessionMAC(channel, callee.ChannelKey)
	r.Possession = &Possession{possessionVersion, mac}
	return err
}

// Metadata is the profile's entries in an A2A message's metadata. It is empty for ordinary A2A.
type Metadata map[string]jsontext.Value

// Metadata returns what to add to a message's metadata.
func (r *Request) Metadata() (Metadata, error) {
	m := Metadata{}
	for i, value := range []any{r.Chain, r.Capability, r.RecordID, r.ParentRecordHash, r.Sealed, r.Offer, r.Possession, r.Proof} {
		text, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		if key := keys[i]; key == KeyParent || present(text) && string(text) != `""` {
			m[key] = text
		}
	}
	return m, nil
}

// MetadataOf collects the entries from a message, or from a JSON-RPC request, whose message's override its own.
func MetadataOf(document []byte) (Metadata, error) {
	var top map[string]jsontext.Value
	if err := json.Unmarshal(document, &top, lenient); err != nil || top == nil {
		return nil, Errorf(TransportError, "expected a JSON object that names no member twice")
	}
	if params := members(top["params"]); params != nil {
		return Collect(params["metadata"], members(params["message"])["metadata"]), nil
	}
	return Collect(top["metadata"]), nil
}

// Collect returns the profile's entries in metadata objects. Later ones override.
func Collect(objects ...jsontext.Value) Metadata {
	m := Metadata{}
	for _, metadata := range objects {
		maps.Copy(m, members(metadata))
	}
	maps.DeleteFunc(m, func(key string, _ jsontext.Value) bool { return !slices.Contains(keys, key) })
	return m
}

// RestoreIntegers undoes what A2A's SDKs do to a chain: they hold metadata in a protobuf Struct, and may write 1 as 1.0.
func (m Metadata) RestoreIntegers() {
	if chain := m[KeyChain].Clone(); chain.Format(jsontext.CanonicalizeRawFloats(true)) == nil {
		m[KeyChain] = chain
	}
}

// Request reads the entries. If there is any, they must all be well formed.
func (m Metadata) Request() (r *Request, err error) {
	r = &Request{}
	read := func(key string, into any) bool { return json.Unmarshal(m[key], into) == nil }
	if m[KeyChain].Kind() != '[' {
		return nil, Errorf(TransportError, "delegation_chain must be an array of credentials")
	}
	if r.Chain, err = ParseChain(m[KeyChain]); err != nil {
		return nil, Errorf(TransportError, "delegation_chain: %s", AsError(err).Reason)
	}
	switch {
	case len(r.Chain) == 0:
		return nil, Errorf(TransportError, "delegation_chain is empty")
	case !read(KeyCapability, &r.Capability) || r.Capability == "":
		return nil, Errorf(TransportError, "requested_capability must be a non-empty string")
	case !read(KeyRecordID, &r.RecordID) || r.RecordID == "":
		return nil, Errorf(TransportError, "record_id must be a non-empty string")
	case !read(KeyParent, &r.ParentRecordHash):
		return nil, Errorf(TransportError, "parent_record_hash must be a string, or null on a first hop")
	case present(m[KeySealed]) && !read(KeySealed, &r.Sealed):
		return nil, Errorf(TransportError, "sealed_payload must be unpadded base64url, or null")
	}
	if present(m[KeyOffer]) {
		if r.Offer, err = ParseOffer(m[KeyOffer]); err != nil {
			return nil, err
		}
	}
	if present(m[KeyPossession]) && (!read(KeyPossession, &r.Possession) || r.Possession.Version == "" || r.Possession.MAC == "") {
		return nil, Errorf(TransportError, "caller_possession must be an object with version and mac")
	}
	if present(m[KeyProof]) && (!read(KeyProof, &r.Proof) || r.Proof.Challenge == "" || r.Proof.Signature == "") {
		return nil, Errorf(HolderProofInvalid, "holder_proof must be an object with challenge and signature")
	}
	return r, nil
}
