package ca2a

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
)

// Deny is the Decision of a denial record.
const Deny = "deny"

// A Record is a hop's native provenance. It is not signed: a path of them shows structure, not who wrote it.
type Record struct {
	ID                string   `json:"record_id"`
	CredentialID      string   `json:"credential_id"`
	Subject           string   `json:"subject"`
	Scope             []string `json:"scope"`
	ParentHash        *string  `json:"parent_record_hash"`
	CallerAttestation string   `json:"caller_attestation"`
	// Only a denial has these four.
	Decision       string    `json:"decision,omitempty"`
	Capability     *string   `json:"requested_capability,omitzero"`
	EffectiveScope *[]string `json:"effective_scope,omitzero"`
	DenialReason   *string   `json:"denial_reason,omitzero"`
}

// Body returns the bytes that are hashed.
func (r *Record) Body() []byte { return canonical(r) }

// Hash is what the next hop names as its parent.
func (r *Record) Hash() string { return hashOf(r.Body()) }

// ParseRecords reads a path: an array of records, or an object that holds one as "records".
// Members that are not hashed, such as record_hash, are ignored.
func ParseRecords(file []byte) ([]Record, error) {
	items, err := listIn(file, "records")
	if err != nil {
		return nil, Errorf(ProvenanceLinkBroken, "%v", err)
	}
	records := make([]Record, len(items))
	for i, item := range items {
		r, all := &records[i], members(item)
		r.CallerAttestation, r.Decision = CallerNotOffered, "allow"
		if err := json.Unmarshal(item, r); err != nil {
			return nil, Errorf(ProvenanceLinkBroken, "record %d: %v", i, err)
		}
		if !present(all["record_id"]) || !present(all["credential_id"]) || !present(all["subject"]) || !present(all["scope"]) {
			return nil, Errorf(ProvenanceLinkBroken, "record %d needs record_id, credential_id, subject and scope", i)
		}
		if !slices.Contains([]string{CallerNotOffered, CallerFailed, CallerSoftware, CallerHardware}, r.CallerAttestation) {
			return nil, Errorf(ProvenanceLinkBroken, "record %d has an unknown caller_attestation", i)
		}
		if r.Decision == "allow" {
			r.Decision = ""
		} else if r.Decision != Deny {
			return nil, Errorf(ProvenanceLinkBroken, "the decision of record %d is neither allow nor deny", i)
		}
		if r.Scope = sortedSet(r.Scope); r.EffectiveScope != nil {
			r.EffectiveScope = new(sortedSet(*r.EffectiveScope))
		}
	}
	return records, nil
}

// VerifyPath checks that each record follows the one before it, and that none follows a denial.
func VerifyPath(records []Record) error {
	if len(records) == 0 {
		return Errorf(ProvenanceLinkBroken, "there are no records")
	}
	ids := map[string]bool{}
	for i, r := range records {
		switch {
		case ids[r.ID]:
			return Errorf(ProvenanceLinkBroken, "record %d repeats the record id %.256q", i, r.ID)
		case i == 0 && r.ParentHash != nil:
			return Errorf(ProvenanceLinkBroken, "the first record names a parent")
		case i > 0 && records[i-1].Decision == Deny:
			return Errorf(ProvenanceLinkBroken, "record %d follows a denial", i)
		case i > 0 && (r.ParentHash == nil || *r.ParentHash != records[i-1].Hash()):
			return Errorf(ProvenanceLinkBroken, "record %d does not name the hash of the record before it", i)
		}
		ids[r.ID] = true
	}
	return nil
}

// CrossCheck matches a verified path with a verified chain: one record a credential, and any denial under one of them.
// Unlike the reference it also compares scopes, since no hash covers the last record's.
func CrossCheck(records []Record, chain Chain) error {
	hops := 0
	for i, r := range records {
		under := func(c Credential) bool {
			return c.ID == r.CredentialID && c.Subject == r.Subject && slices.Equal(c.Scope, r.Scope)
		}
		if r.Decision == Deny {
			if !slices.ContainsFunc(chain, under) {
				return Errorf(ProvenanceLinkBroken, "the denial in record %d is under no credential of the chain", i)
			}
		} else if hops++; hops <= len(chain) && !under(chain[hops-1]) {
			return Errorf(ProvenanceLinkBroken, "record %d does not match the chain's credential", i)
		}
	}
	if hops != len(chain) {
		return Errorf(ProvenanceLinkBroken, "there are %d hops, and the chain has %d credentials", hops, len(chain))
	}
	return nil
}

// pythonQuote is Python's repr, with which the reference writes the reasons that it hashes.
func pythonQuote(text string) string {
	quote := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	out := []byte{byte(quote)}
	for _, r := range text {
		switch short := strings.IndexRune("\t\n\r", r); {
		case r == quote || r == '\\':
			out = append(out, '\\', byte(r))
		case short >= 0:
			out = append(out, '\\', "tnr"[short])
		case unicode.IsPrint(r):
			out = append(out, string(r)...)
		case r <= 0xff:
			out = fmt.Appendf(out, `\x%02x`, r)
		case r <= 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = fmt.Appendf(out, `\U%08x`, r)
		}
	}
	return string(append(out, byte(quote)))
}
