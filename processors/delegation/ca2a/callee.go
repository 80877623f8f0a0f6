package ca2a

import (
	"cmp"
	"crypto/ecdh"
	"fmt"
	"slices"
)

// What a callee can require of a caller's attestation.
const (
	RequireNone     = "none"
	RequireAny      = "any"
	RequireHardware = "hardware"
)

// What came of a caller's attestation.
const (
	CallerNotOffered = "not_offered"
	CallerFailed     = "failed"
	CallerSoftware   = "software-only"
	CallerHardware   = "hardware"
)

// What came of a sealed payload. It is empty if there was none.
const (
	PayloadOpened = "opened"
	PayloadUnread = "unread"
)

// A Callee does all the cryptography of a hop. A Policy then decides from what it found, without any secret.
type Callee struct {
	Key *ecdh.PrivateKey
	// Secret keys the callee's challenges.
	Secret []byte
	// Behind stands in for both in a gateway: it is the channel key of the real callee. Challenges are then checked
	// only for their time, offers are left to that callee, and payloads stay unread.
	Behind string
	// Evidence and Seen are optional.
	Evidence EvidenceVerifier
	Seen     *Signatures
}

// Offer answers a caller's handshake, in software mode.
func (c *Callee) Offer(nonce string, now int64, random [16]byte) *Offer {
	key := ChannelPublicKey(c.Key)
	return &Offer{key, SoftwareReport(key, nonce), NewChallenge(c.Secret, now+ChallengeLife, random)}
}

// Findings are what a Callee found. They stop at the first signature that fails.
type Findings struct {
	Marks []Mark // one a credential
	// ProofFault is empty if the holder's proof is good. ProofID then names what was signed, and is the same in a replay.
	ProofFault  string
	ProofID     string
	ProofExpiry int64
	// Attestation is one of the Caller constants. Only hardware proves a Measurement.
	Attestation      string
	AttestationFault string
	Measurement      string
	Payload          string
	Plaintext        []byte
}

// Examine checks a request's signatures and evidence, and opens its payload.
func (c *Callee) Examine(r *Request, now int64) *Findings {
	f := &Findings{Marks: make([]Mark, len(r.Chain)), ProofFault: "the holder proof was not checked", Attestation: CallerNotOffered}
	if r.Sealed != nil {
		f.Payload = PayloadUnread
	}
	for i := range r.Chain {
		if f.Marks[i] = c.Seen.Check(&r.Chain[i]); !f.Marks[i].Signed {
			return f
		}
	}
	if f.ProofFault = c.checkProof(r, f, now); f.ProofFault != "" || c.Key == nil {
		return f
	}
	if f.AttestationFault = c.appraise(r, f, now); f.AttestationFault != "" {
		f.Attestation, f.Measurement = CallerFailed, ""
	}
	if plaintext, err := Open(c.Key, r.Sealed, nil); err == nil {
		f.Payload, f.Plaintext = PayloadOpened, plaintext
	}
	return f
}

func (c *Callee) checkProof(r *Request, f *Findings, now int64) (fault string) {
	audience := c.Behind
	if c.Key != nil && len(c.Secret) > 0 {
		audience = ChannelPublicKey(c.Key)
	}
	if audience == "" {
		return "the callee has no channel key and challenge secret"
	}
	if r.Proof == nil {
		return "no holder proof came with the chain"
	}
	expiry, err := checkChallenge(c.Secret, r.Proof.Challenge, now)
	if err != nil {
		return "the holder proof's " + err.Error()
	}
	body := r.ProofBody(audience, r.Proof.Challenge)
	if !verifies(r.Chain.Leaf().Subject, body, r.Proof.Signature) {
		return "the holder proof was not signed by the chain's last subject, for this callee and this request"
	}
	f.ProofID, f.ProofExpiry = hashOf(body), expiry
	return ""
}

func (c *Callee) appraise(r *Request, f *Findings, now int64) (fault string) {
	if r.Offer == nil {
		if r.Possession != nil {
			return "a caller proof of possession was sent without a caller offer"
		}
		return ""
	}
	var peer Peer
	nonce := r.Offer.Report.Nonce
	_, err := checkChallenge(c.Secret, nonce, now)
	if err == nil {
		peer, err = r.Offer.Appraise(RoleCaller, nonce, c.Evidence)
	}
	if err != nil {
		return "the caller's attestation did not appraise: " + AsError(err).Reason
	}
	if err := r.checkPossession(c.Key); err != nil {
		return "the caller's proof of possession did not verify: " + err.Error()
	}
	if f.Attestation, f.Measurement = CallerSoftware, peer.Measurement; peer.Assurance == AssuranceHardware {
		f.Attestation = CallerHardware
	}
	return ""
}

// A Policy is what a callee lets a chain's holder do.
type Policy struct {
	Verifier
	// Allows is the local policy. With none, the chain alone decides.
	Allows func(capability string) bool
	// Attestation is one of the Require constants, or empty for none.
	Attestation string
	// Measurements, if there are any, are those that a caller's hardware must prove one of.
	Measurements []string
	// AllowUnread lets a payload pass that could not be opened.
	AllowUnread bool
}

// An Outcome is what a hop came to, besides any fault.
type Outcome struct {
	// Proved is set if the chain is in force and the caller holds it.
	Proved bool
	// EffectiveScope is what both the chain and the local policy allow.
	EffectiveScope []string
	Record         *Record
}

// Decide returns a hop's first fault, in the profile's order, as an *Error. The outcome has a record if there is
// no fault, and a denial record if the fault is in the caller's attestation or scope.
func (p *Policy) Decide(r *Request, f *Findings, now int64) (Outcome, error) {
	if err := p.VerifyMarked(r.Chain, f.Marks, now); err != nil {
		return Outcome{}, err
	}
	if f.ProofFault != "" {
		return Outcome{}, &Error{HolderProofInvalid, f.ProofFault}
	}
	leaf := r.Chain.Leaf()
	effective := slices.DeleteFunc(slices.Clone(leaf.Scope), func(capability string) bool { return p.Allows != nil && !p.Allows(capability) })
	record := &Record{ID: r.RecordID, CredentialID: leaf.ID, Subject: leaf.Subject, Scope: leaf.Scope, ParentHash: r.ParentRecordHash, CallerAttestation: f.Attestation}
	deny := func(code, reason string) (Outcome, error) {
		record.Decision, record.Capability, record.EffectiveScope, record.DenialReason = Deny, &r.Capability, &effective, &reason
		return Outcome{true, effective, record}, &Error{code, reason}
	}
	if fault := cmp.Or(f.AttestationFault, p.shortfall(f)); fault != "" {
		return deny(AttestationFailed, fault)
	}
	if !slices.Contains(effective, r.Capability) {
		return deny(ScopeNotPermitted, fmt.Sprintf("capability %s is not in the effective scope", pythonQuote(r.Capability)))
	}
	if f.Payload == PayloadUnread && !p.AllowUnread {
		return Outcome{true, effective, nil}, Errorf(SealedChannelError, "the sealed payload could not be opened")
	}
	return Outcome{true, effective, record}, nil
}

func (p *Policy) shortfall(f *Findings) string {
	hardware := p.Attestation == RequireHardware || len(p.Measurements) > 0
	switch {
	case f.Attestation == CallerNotOffered && (hardware || cmp.Or(p.Attestation, RequireNone) != RequireNone):
		return "the callee requires caller attestation and the caller offered none"
	case hardware && f.Attestation != CallerHardware:
		return "the callee requires a hardware-attested caller"
	case len(p.Measurements) > 0 && !slices.Contains(p.Measurements, f.Measurement):
		return "the caller's measurement, " + f.Measurement + ", is not an expected one"
	}
	return ""
}
