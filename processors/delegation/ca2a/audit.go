package ca2a

// An Audit is the check of a chain file, and of the files that go with it. All but the chain may be nil.
type Audit struct {
	Chain []byte
	// Records is a path of native records, and Lineage one of signed TRACE records.
	Records, Lineage []byte
	// MaxAge is how many seconds old a TRACE record may be.
	MaxAge *int64
}

// A Verdict is what came of an Audit.
type Verdict struct {
	Verified  bool     `json:"verified"`
	Code      string   `json:"code,omitempty"`
	Error     string   `json:"error,omitempty"`
	Hops      int      `json:"hops,omitzero"`
	Root      string   `json:"root,omitempty"`
	Subject   string   `json:"subject,omitempty"`
	LeafScope []string `json:"leaf_scope,omitempty"`
	// Digests are the credentials', root first.
	Digests []string `json:"digests,omitempty"`
	// Revocation is not_revoked or not_checked.
	Revocation string `json:"revocation,omitempty"`
	// Records is structural_only, since anyone can write native records. Lineage is authenticated.
	Records string `json:"records,omitempty"`
	Lineage string `json:"lineage,omitempty"`
}

// Refused returns the Verdict of an error.
func Refused(err error) Verdict { return Verdict{Code: AsError(err).Code, Error: AsError(err).Reason} }

// Run holds the files to the verifier for the chain's root.
func (a Audit) Run(now int64, verifierFor func(root string) Verifier) Verdict {
	chain, err := ParseChain(a.Chain)
	if err != nil {
		return Refused(err)
	}
	var verifier Verifier
	if len(chain) > 0 {
		verifier = verifierFor(chain[0].Issuer)
	}
	if err := verifier.Verify(chain, now); err != nil {
		return Refused(err)
	}
	v := Verdict{Verified: true, Hops: len(chain), Root: chain[0].Issuer, Subject: chain.Leaf().Subject, LeafScope: chain.Leaf().Scope, Revocation: "not_checked"}
	for i := range chain {
		v.Digests = append(v.Digests, chain[i].Digest())
	}
	if verifier.Revoked != nil {
		v.Revocation = "not_revoked"
	}
	if a.Records != nil {
		v.Records, err = "structural_only", a.checkRecords(chain)
	}
	if a.Lineage != nil && err == nil {
		var lineage Lineage
		if lineage, err = ParseLineage(a.Lineage); err == nil {
			v.Lineage, err = "authenticated", lineage.Verify(chain, now, a.MaxAge)
		}
	}
	if err != nil {
		return Refused(err)
	}
	return v
}

func (a Audit) checkRecords(chain Chain) error {
	records, err := ParseRecords(a.Records)
	if err == nil {
		err = VerifyPath(records)
	}
	if err != nil {
		return err
	}
	return CrossCheck(records, chain)
}
