package ca2a

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"maps"
	"strings"

	"github.com/go-json-experiment/json"
)

const (
	traceProfile = "tag:agentrust-io.com,2026:trace-v0.2"
	maxTraceSkew = 300 // seconds that a record may be dated ahead
)

// A Trace is a TRACE v0.2 record, as JSON decodes it: a delegate's signed account of its own hop.
type Trace map[string]any

// SoftwareTrace returns the claims of a runtime that no hardware vouches for, and which a label names.
// The subject is a spiffe:// or did: name, and the policy hash is sha256: and hex.
func SoftwareTrace(subject, modelProvider, modelID, imageLabel, policyHash string) Trace {
	return Trace{
		"subject": subject, "data_class": "confidential", "transparency": "https://transparency.invalid/software-mode",
		"model":            object{"provider": modelProvider, "model_id": modelID},
		"runtime":          object{"platform": Software, "measurement": digestOf([]byte(imageLabel))},
		"policy":           object{"bundle_hash": policyHash, "enforcement_mode": "enforce"},
		"build_provenance": object{"slsa_level": 0, "digest": digestOf([]byte("software-build:" + imageLabel))},
		"appraisal":        object{"status": "none", "verifier": "https://appraisal.invalid/software-mode"},
	}
}

// Hash is what the next record names as its parent. It covers the signature.
func (t Trace) Hash() string { return digestOf(canonical(t)) }

func (t Trace) body() []byte {
	unsigned := maps.Clone(t)
	delete(unsigned, "signature")
	return canonical(unsigned)
}

// A Lineage is the signed records of a chain's delegates, one a credential.
type Lineage []Trace

// ParseLineage reads an array of records, or an object that holds one as "records".
func ParseLineage(file []byte) (Lineage, error) {
	items, err := listIn(file, "records")
	if err != nil {
		return nil, Errorf(ProvenanceLinkBroken, "%v", err)
	}
	lineage := make(Lineage, len(items))
	for i, item := range items {
		if err := json.Unmarshal(item, &lineage[i]); err != nil {
			return nil, Errorf(TraceRecordInvalid, "record %d: %v", i, err)
		}
	}
	return lineage, nil
}

// Append returns the lineage with one more record: claims signed by the subject of the chain's next credential.
func (l Lineage) Append(key ed25519.PrivateKey, chain Chain, claims Trace, now int64) (Lineage, error) {
	if len(l) >= len(chain) || chain[len(l)].Subject != PublicKey(key) {
		return nil, Errorf(ProvenanceLinkBroken, "record %d is for the subject of hop %[1]d to sign, and the key is not that", len(l))
	}
	added := object{"eat_profile": traceProfile, "iat": now, "cnf": object{"jwk": object{"kty": "OKP", "crv": "Ed25519", "x": Bytes(key.Public().(ed25519.PublicKey))}}}
	if len(l) > 0 {
		added["delegation"] = object{"parent_record_hash": l[len(l)-1].Hash(), "credential_id": chain[len(l)].ID}
	}
	unsigned := Trace{}
	maps.Copy(unsigned, claims)
	delete(unsigned, "delegation")
	maps.Copy(unsigned, added)
	var record Trace
	if err := json.Unmarshal(unsigned.body(), &record); err != nil {
		return nil, Errorf(TraceRecordInvalid, "the claims have no canonical form")
	}
	if err := traceShape()(object(record)); err != nil {
		return nil, Errorf(TraceRecordInvalid, "%v", err)
	}
	record["signature"] = base64.RawURLEncoding.EncodeToString(ed25519.Sign(key, record.body()))
	return append(l[:len(l):len(l)], record), nil
}

// Verify checks that a verified chain's delegates signed the records, in order. A maxAge, in seconds, is optional.
func (l Lineage) Verify(chain Chain, now int64, maxAge *int64) error {
	if len(l) == 0 {
		return Errorf(ProvenanceLinkBroken, "there are no records")
	}
	delegates, signers := map[string]bool{}, make([]string, len(l))
	for _, c := range chain {
		delegates[c.Subject] = true
	}
	for i, record := range l {
		var err error
		if signers[i], err = record.signer(delegates, now, maxAge); err != nil {
			return Errorf(TraceRecordInvalid, "record %d: %v", i, err)
		}
		switch parent := textAt(record, "delegation", "parent_record_hash"); {
		case (i == 0) != (parent == ""):
			return Errorf(ProvenanceLinkBroken, "record %d: every record but the first, and only those, names a parent", i)
		case strings.HasPrefix(parent, "sha384:"):
			return Errorf(TraceDigestUnknown, "record %d names its parent by SHA-384", i)
		case i > 0 && parent != l[i-1].Hash():
			return Errorf(ProvenanceLinkBroken, "record %d does not name the hash of the record before it", i)
		}
	}
	if len(l) != len(chain) {
		return Errorf(ProvenanceLinkBroken, "there are %d records, and the chain has %d credentials", len(l), len(chain))
	}
	for i, c := range chain {
		if signers[i] != c.Subject || i > 0 && textAt(l[i], "delegation", "credential_id") != c.ID {
			return Errorf(ProvenanceLinkBroken, "record %d is not that of hop %[1]d's credential and subject", i)
		}
	}
	return nil
}

func (t Trace) signer(trusted map[string]bool, now int64, maxAge *int64) (string, error) {
	if err := traceShape()(object(t)); err != nil {
		return "", err
	}
	age, key := now-int64(t["iat"].(float64)), hexOfBase64(textAt(t, "cnf", "jwk", "x"))
	switch {
	case textAt(t, "cnf", "jwk", "kty") != "OKP" || textAt(t, "cnf", "jwk", "crv") != "Ed25519" || !trusted[key]:
		return "", errors.New("its key is not that of one of the chain's delegates")
	case age < -maxTraceSkew:
		return "", errors.New("it is dated in the future")
	case maxAge != nil && age > *maxAge:
		return "", errors.New("it is too old")
	case !verifies(key, t.body(), hexOfBase64(textAt(t, "signature"))):
		return "", errors.New("its signature does not verify")
	}
	return key, nil
}

// hexOfBase64 is empty unless the text is the one spelling of its bytes, since a second would give a record two hashes.
func hexOfBase64(text string) string {
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || base64.RawURLEncoding.EncodeToString(raw) != text {
		return ""
	}
	return hex.EncodeToString(raw)
}

// textAt returns the string at a path of members, or "".
func textAt(o object, path ...string) string {
	for _, name := range path[:len(path)-1] {
		o, _ = o[name].(object)
	}
	text, _ := o[path[len(path)-1]].(string)
	return text
}
