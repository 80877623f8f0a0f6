package ca2a

import (
	"cmp"
	"crypto/ecdh"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The platforms of a Report.
const (
	Software = "software-only"
	SEVSNP   = "sev-snp"
	TDX      = "tdx"
	TPM      = "tpm"
)

// The roles that an offer is made for, so that a callee's can't be passed off as a caller's.
const (
	RoleCallee = "callee"
	RoleCaller = "caller"
)

// The assurance of an appraised offer.
const (
	AssuranceNone     = "none"
	AssuranceHardware = "hardware"
)

// An Offer is a channel key, with a report on the runtime that holds it.
type Offer struct {
	ChannelKey string `json:"channel_public_key"`
	Report     Report `json:"attestation"`
	// Challenge comes with a callee's offer.
	Challenge string `json:"challenge,omitempty"`
}

// A Report is a runtime's claims, and a hardware platform's evidence for them.
type Report struct {
	Platform    string `json:"platform"`
	Measurement string `json:"measurement"`
	PublicKey   string `json:"public_key"`
	Nonce       string `json:"nonce"`
	// Role is empty for a callee.
	Role           string `json:"role,omitempty"`
	Evidence       Bytes  `json:"raw_evidence,omitzero"`
	QuoteSignature Bytes  `json:"quote_signature,omitzero"`
	KeyPEM         Bytes  `json:"attestation_key_pem,omitzero"`
	ChainPEM       Bytes  `json:"attestation_key_chain_pem,omitzero"`
}

// SoftwareReport returns a callee's report that claims nothing about its runtime.
func SoftwareReport(channelKey, nonce string) Report {
	return Report{Platform: Software, Measurement: "software-only-no-hardware-guarantee", PublicKey: channelKey, Nonce: nonce}
}

// ParseOffer reads an offer.
func ParseOffer(value jsontext.Value) (*Offer, error) {
	var offer Offer
	if err := json.Unmarshal(value, &offer); err != nil {
		return nil, Errorf(TransportError, "malformed channel offer: %v", err)
	}
	outer := members(value)
	claims := members(outer["attestation"])
	whole := present(outer["channel_public_key"])
	for _, name := range []string{"platform", "measurement", "public_key", "nonce"} {
		whole = whole && present(claims[name])
	}
	for _, name := range []string{"raw_evidence", "quote_signature", "attestation_key_pem", "attestation_key_chain_pem"} {
		whole = whole && claims[name].Kind() != 'n'
	}
	if role := offer.Report.Role; !whole || claims["role"] != nil && role != RoleCallee && role != RoleCaller {
		return nil, Errorf(TransportError, "a channel offer needs channel_public_key, and an attestation with platform, measurement, public_key, nonce and no unknown role")
	}
	return &offer, nil
}

// Binding returns what a platform's signed evidence must carry to vouch for the report's key, nonce and role.
func (r *Report) Binding() [sha256.Size]byte {
	platform, version := r.Platform, "v1"
	if platform == SEVSNP {
		platform = "snp"
	}
	if r.Role == RoleCaller {
		version = "caller-v2"
	}
	data := fmt.Appendf(nil, "ca2a-%s-%s|", platform, version)
	for _, field := range []string{r.PublicKey, r.Nonce} {
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(field))), field...)
	}
	return sha256.Sum256(data)
}

// An EvidenceVerifier returns the measurement that a report's hardware evidence proves, having checked its Binding.
type EvidenceVerifier func(*Report) (measurement string, err error)

// A Peer is an appraised offer. Its measurement is empty unless hardware proved it.
type Peer struct{ ChannelKey, Assurance, Measurement string }

// Appraise checks an offer that was made for a role and a nonce. With no verifier, only software offers pass.
func (o *Offer) Appraise(role, nonce string, verify EvidenceVerifier) (Peer, error) {
	r, peer := &o.Report, Peer{ChannelKey: o.ChannelKey, Assurance: AssuranceNone}
	switch made := cmp.Or(r.Role, RoleCallee); {
	case made != role:
		return Peer{}, Errorf(AttestationFailed, "channel offer was minted for the %s role, expected %s", pythonQuote(made), pythonQuote(role))
	case r.PublicKey != o.ChannelKey:
		return Peer{}, Errorf(AttestationFailed, "attestation report does not bind the offered channel key")
	case r.Nonce != nonce:
		return Peer{}, Errorf(AttestationFailed, "attestation report nonce does not match the expected nonce")
	case r.Platform == Software:
		return peer, nil
	case verify == nil:
		return Peer{}, Errorf(AttestationFailed, "a %s report requires a hardware verifier", pythonQuote(r.Platform))
	}
	measurement, err := verify(r)
	if err != nil {
		return Peer{}, Errorf(AttestationFailed, "%v", err)
	}
	peer.Assurance, peer.Measurement = AssuranceHardware, measurement
	return peer, nil
}

const possessionVersion = "ca2a-caller-offer-v2"

// A Possession shows that the caller has the channel key that it offers.
type Possession struct {
	Version string `json:"version"`
	MAC     string `json:"mac"`
}

// possessionMAC is the same with the caller's key as with the callee's.
func (r *Request) possessionMAC(key *ecdh.PrivateKey, callee string) (string, error) {
	secret, err := pairKey(key, r.Offer.ChannelKey, callee, "ca2a/caller-possession/v2/key")
	if err != nil {
		return "", errors.New("caller proof of possession could not be keyed")
	}
	t := r.transcript(r.Offer.Report.Nonce)
	t["version"], t["callee_channel_key"], t["holder_proof_signature"] = possessionVersion, callee, r.Proof.Signature
	return macOf(secret, []byte("ca2a/caller-possession/v2/statement\x00"), canonical(t)), nil
}

func (r *Request) checkPossession(key *ecdh.PrivateKey) error {
	if r.Possession == nil {
		return errors.New("caller offer carries no proof of possession of its channel key")
	}
	if r.Possession.Version != possessionVersion {
		return errors.New("caller proof of possession has an unsupported version")
	}
	mac, err := r.possessionMAC(key, ChannelPublicKey(key))
	if err == nil && !sameMAC(mac, r.Possession.MAC) {
		return errors.New("caller proof of possession did not verify")
	}
	return err
}
