package ca2a

import (
	"crypto/ed25519"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// RevocationType is the type of every Revocation.
const RevocationType = "ca2a.delegation-revocation.v1"

// A Revocation withdraws a credential, and so all that descend from it. It counts only if the revoker
// issued that credential or one before it in the chain.
type Revocation struct {
	Type      string `json:"type"`
	Digest    string `json:"revoked_digest"`
	Revoker   string `json:"revoker"`
	IssuedAt  int64  `json:"issued_at"`
	Signature string `json:"signature,omitempty"`
}

// Revoke signs a revocation of the credential with a digest.
func Revoke(key ed25519.PrivateKey, digest string, now int64) Revocation {
	r := Revocation{Type: RevocationType, Digest: digest, Revoker: PublicKey(key), IssuedAt: now}
	r.Signature = sign(key, canonical(r))
	return r
}

// Verify checks the statement's form and signature.
func (r Revocation) Verify() error {
	signature := r.Signature
	switch r.Signature = ""; {
	case r.Type != RevocationType:
		return Errorf(InvalidRevocation, "type must be %s", RevocationType)
	case !IsDigest(r.Digest):
		return Errorf(InvalidRevocation, "revoked_digest must be sha256: and 64 lowercase hex digits")
	case r.IssuedAt < 0 || r.IssuedAt > maxInteger:
		return Errorf(InvalidRevocation, "issued_at must be from 0 to %d", maxInteger)
	case !IsKey(r.Revoker) || !isHex(signature, ed25519.SignatureSize) || !verifies(r.Revoker, canonical(r), signature):
		return Errorf(InvalidRevocation, "the signature is not the revoker's")
	}
	return nil
}

// A Snapshot is the revocations that were known at a time.
type Snapshot struct {
	AsOf        int64        `json:"as_of"`
	Revocations []Revocation `json:"revocations"`
}

// ParseSnapshot reads and verifies a snapshot. One bad statement spoils it all.
func ParseSnapshot(file []byte) (*Snapshot, error) {
	var raw struct {
		AsOf        int64            `json:"as_of"`
		Revocations []jsontext.Value `json:"revocations"`
	}
	if err := exactly(file, &raw, "as_of", "revocations"); err != nil {
		return nil, Errorf(InvalidRevocation, "%v", err)
	}
	if raw.AsOf < 0 {
		return nil, Errorf(InvalidRevocation, "as_of can't be negative")
	}
	s := &Snapshot{raw.AsOf, make([]Revocation, len(raw.Revocations))}
	for i, statement := range raw.Revocations {
		err := exactly(statement, &s.Revocations[i], "type", "revoked_digest", "revoker", "issued_at", "signature")
		if err == nil {
			err = s.Revocations[i].Verify()
		}
		if err != nil {
			return nil, Errorf(InvalidRevocation, "revocation %d: %s", i, AsError(err).Reason)
		}
	}
	return s, nil
}

// Revoked returns a Verifier's function, or nil for a nil snapshot. An audit passes its time, and leaves out
// later statements. A live check passes nil, and counts them all.
func (s *Snapshot) Revoked(auditTime *int64) func(digest string, issuers []string) bool {
	if s == nil {
		return nil
	}
	revokers := map[string][]string{}
	for _, r := range s.Revocations {
		if auditTime == nil || r.IssuedAt <= *auditTime {
			revokers[r.Digest] = append(revokers[r.Digest], r.Revoker)
		}
	}
	return func(digest string, issuers []string) bool {
		return slices.ContainsFunc(revokers[digest], func(revoker string) bool { return slices.Contains(issuers, revoker) })
	}
}

// Fresh refuses a snapshot that is nil or over maxAge seconds old. It comes after Verify, since a known revocation outranks it.
func (s *Snapshot) Fresh(now, maxAge int64) error {
	if s == nil || now-s.AsOf > maxAge {
		return Errorf(RevocationUnknown, "there is no snapshot of revocations from the last %d seconds", maxAge)
	}
	return nil
}
