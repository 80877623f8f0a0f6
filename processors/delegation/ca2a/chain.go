package ca2a

import (
	"crypto/ed25519"
	"slices"
	"sync"
)

// DefaultMaxDepth lets nine credentials pass, since the root's depth is 0.
const DefaultMaxDepth = 8

// A Chain is the credentials from a root to a leaf.
type Chain []Credential

// Leaf returns the last credential of a chain that is not empty.
func (chain Chain) Leaf() *Credential { return &chain[len(chain)-1] }

// Issue returns the chain with one more credential, which has the grant's id, subject, scope and window.
// An empty chain gets a root. Nothing is signed that a verifier would refuse as a link.
func (chain Chain) Issue(key ed25519.PrivateKey, grant Credential) (Chain, error) {
	grant.Issuer, grant.Scope, grant.Depth, grant.ParentID = PublicKey(key), sortedSet(grant.Scope), 0, nil
	if len(chain) > 0 {
		grant.Depth, grant.ParentID = chain.Leaf().Depth+1, new(chain.Leaf().ID)
	}
	body := grant.Body()
	grant.Signature = sign(key, body)
	if err := grant.checkFields(); err != nil {
		return nil, Errorf(InvalidCredential, "%v", err)
	}
	if body == nil {
		return nil, Errorf(InvalidCredential, "text must be Unicode, and times at most %d", maxInteger)
	}
	if slices.ContainsFunc(chain, func(c Credential) bool { return c.ID == grant.ID }) {
		return nil, Errorf(CredentialReplay, "the chain already has a credential %q", grant.ID)
	}
	longer := append(slices.Clip(chain), grant)
	if err := longer.checkLink(len(chain)); err != nil {
		return nil, err
	}
	return longer, nil
}

func (chain Chain) checkLink(i int) error {
	c := &chain[i]
	if i == 0 {
		if c.ParentID != nil || c.Depth != 0 {
			return Errorf(BrokenLink, "the root credential must have depth 0 and no parent")
		}
		return nil
	}
	switch parent := &chain[i-1]; {
	case c.ParentID == nil || *c.ParentID != parent.ID:
		return Errorf(BrokenLink, "hop %d does not name the credential before it as its parent", i)
	case c.Issuer != parent.Subject:
		return Errorf(BrokenLink, "the issuer of hop %d is not the subject of the credential before it", i)
	case c.Depth != parent.Depth+1:
		return Errorf(BrokenLink, "hop %d has depth %d, after %d", i, c.Depth, parent.Depth)
	}
	for _, capability := range c.Scope {
		if !chain[i-1].Grants(capability) {
			return Errorf(ScopeEscalation, "hop %d grants %.256q, which its parent does not", i, capability)
		}
	}
	return nil
}

// A Mark is what cryptography says of a credential.
type Mark struct {
	Digest string
	Signed bool
}

// Sound counts the leading credentials that are signed and rightly linked, whether or not they are in force.
func (chain Chain) Sound(marks []Mark) (n int) {
	for n < len(chain) && marks[n].Signed && chain.checkLink(n) == nil {
		n++
	}
	return n
}

// Signatures remembers up to 65,536 good signatures, so that a credential is verified once. The zero value
// is ready, and safe for concurrent use. A nil one remembers nothing.
type Signatures struct {
	mu            sync.Mutex
	recent, older map[signed]bool
}

type signed struct{ digest, signature string }

const signaturesPerGeneration = 32 << 10

// Check verifies a credential's signature.
func (s *Signatures) Check(c *Credential) Mark {
	body := c.Body()
	key := signed{digestOf(body), c.Signature}
	return Mark{key.digest, s.note(key, false) || verifies(c.Issuer, body, c.Signature) && s.note(key, true)}
}

// note keeps a signature that is good or was known to be, and reports whether it is either.
func (s *Signatures) note(key signed, good bool) bool {
	if s == nil {
		return good
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.recent[key] {
		return true
	}
	if !good && !s.older[key] {
		return false
	}
	if s.recent == nil || len(s.recent) == signaturesPerGeneration {
		s.recent, s.older = map[signed]bool{}, s.recent
	}
	s.recent[key] = true
	return true
}

// A Verifier is what a chain is held to.
type Verifier struct {
	// Roots are the issuers that may start a chain.
	Roots    []string
	MaxDepth int64
	// Revoked, if set, reports whether one of the issuers has revoked the credential with a digest.
	Revoked func(digest string, issuers []string) bool
	// Seen is optional.
	Seen *Signatures
}

// Verify returns the first fault, in the profile's order, as an *Error.
func (v *Verifier) Verify(chain Chain, now int64) error {
	return v.verify(chain, now, func(i int) Mark { return v.Seen.Check(&chain[i]) })
}

// VerifyMarked is Verify for a chain whose signatures have been checked.
func (v *Verifier) VerifyMarked(chain Chain, marks []Mark, now int64) error {
	return v.verify(chain, now, func(i int) Mark { return marks[i] })
}

func (v *Verifier) verify(chain Chain, now int64, markOf func(int) Mark) error {
	if len(chain) == 0 {
		return Errorf(BrokenLink, "the chain is empty")
	}
	if !slices.Contains(v.Roots, chain[0].Issuer) {
		return Errorf(UntrustedRoot, "the chain's first issuer, %s, is not a trusted root", chain[0].Issuer)
	}
	var digests, issuers []string
	ids := map[string]bool{}
	for i := range chain {
		c, mark := &chain[i], markOf(i)
		switch {
		case !mark.Signed:
			return Errorf(InvalidCredential, "the signature of hop %d does not verify", i)
		case c.NotBefore != nil && now < *c.NotBefore:
			return Errorf(NotYetValid, "hop %d is not valid before %d, and the time is %d", i, *c.NotBefore, now)
		case c.NotAfter != nil && now > *c.NotAfter:
			return Errorf(Expired, "hop %d is not valid after %d, and the time is %d", i, *c.NotAfter, now)
		case ids[c.ID]:
			return Errorf(CredentialReplay, "hop %d repeats the credential id %.256q", i, c.ID)
		case c.Depth > v.MaxDepth:
			return Errorf(DepthExceeded, "hop %d has depth %d, and the limit is %d", i, c.Depth, v.MaxDepth)
		}
		if err := chain.checkLink(i); err != nil {
			return err
		}
		ids[c.ID], digests, issuers = true, append(digests, mark.Digest), append(issuers, c.Issuer)
	}
	for i, digest := range digests {
		if v.Revoked != nil && v.Revoked(digest, issuers[:i+1]) {
			return Errorf(Revoked, "hop %d, credential %.256q, has been revoked", i, chain[i].ID)
		}
	}
	return nil
}
