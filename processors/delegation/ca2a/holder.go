package ca2a

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// ChallengeLife is how many seconds a challenge is usually given.
const ChallengeLife = 60

// NewChallenge returns a challenge that any holder of the secret can check, until it expires.
func NewChallenge(secret []byte, expiry int64, random [16]byte) string {
	text := fmt.Sprintf("v1.%d.%x", expiry, random)
	return text + "." + macOf(secret, []byte(text))
}

func macOf(key []byte, parts ...[]byte) string {
	mac := hmac.New(sha256.New, key)
	for _, part := range parts {
		mac.Write(part)
	}
	return hex.EncodeToString(mac.Sum(nil))
}

func sameMAC(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

// checkChallenge returns a challenge's expiry. With no secret it checks only form and time.
// Its words, like all those that can end up in a denial record, are the reference's, since they are hashed.
func checkChallenge(secret []byte, challenge string, now int64) (int64, error) {
	parts := strings.SplitN(challenge, ".", 5)
	if len(parts) != 4 || parts[0] != "v1" || !isHex(parts[3], sha256.Size) {
		return 0, errors.New("challenge is malformed")
	}
	expiry, err := strconv.ParseInt(parts[1], 10, 64)
	switch {
	case err != nil:
		return 0, errors.New("challenge expiry is not an integer")
	case secret != nil && !sameMAC(parts[3], macOf(secret, []byte(strings.Join(parts[:3], ".")))):
		return 0, errors.New("challenge was not issued by this peer")
	case now >= expiry:
		return 0, errors.New("challenge has expired")
	}
	return expiry, nil
}

// A HolderProof shows that the caller has the key of the leaf's subject.
type HolderProof struct {
	Challenge string `json:"challenge"`
	Signature string `json:"signature"`
}

// transcript has what both of a caller's proofs cover.
func (r *Request) transcript(challenge string) object {
	t := object{
		"challenge": challenge, "credential_id": r.Chain.Leaf().ID, "subject": r.Chain.Leaf().Subject, "requested_capability": r.Capability,
		"record_id": r.RecordID, "parent_record_hash": r.ParentRecordHash, "payload_sha256": nil, "caller_channel_key": nil,
	}
	if r.Sealed != nil {
		t["payload_sha256"] = hashOf(r.Sealed)
	}
	if r.Offer != nil {
		t["caller_channel_key"] = r.Offer.ChannelKey
	}
	return t
}

// ProofBody returns the bytes that the holder signs for the callee whose channel key is the audience.
func (r *Request) ProofBody(audience, challenge string) []byte {
	t := r.transcript(challenge)
	t["domain"], t["audience"] = "ca2a-holder-proof-v1", audience
	return canonical(t)
}
