package control

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"example.com/sluice/events"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/evidence"
)

var (
	// Trusts are the roots of the delegation chains that a tenant accepts.
	Trusts = &Kind{Name: "trust", Prefix: "tr_", Limit: 10_000, Spec: func(r *events.Resource) any { return made(&r.Trust) }}
	// Revocations can be neither changed nor deleted, and so are no part of a policy file.
	Revocations = &Kind{Name: "revocation", Prefix: "rv_", Limit: 1_000_000, Spec: func(r *events.Resource) any { return made(&r.Revocation) }}

	// DelegationKinds are those of the delegations stream that a policy file holds.
	DelegationKinds = []*Kind{Trusts}
)

// MaxDelegationDepth is the most that a Trust can allow.
const MaxDelegationDepth = 63

const maxRootsBytes = 64 << 10 // a platform's certificates

var errRevokedForGood = events.Reject(events.CodeConflict, "a revocation is for good; issue a new credential instead")

func init() {
	register(Trusts, func(k *Kind) {
		k.check = checkTrust
		k.labels = func(e *Entry) []string { return []string{e.Tenant + "/" + e.Trust.Key} }
	})
	register(Revocations, func(k *Kind) {
		k.check = checkRevocation
		k.release = func(Policy, *Entry) error { return errRevokedForGood }
		k.labels = func(e *Entry) []string {
			return []string{e.Tenant + "/" + e.Revocation.RevokedDigest + "/" + e.Revocation.Revoker}
		}
	})
}

// TrustIn returns a tenant's trust in a root's key, or nil.
func (p Policy) TrustIn(tenant, key string) *events.Trust {
	return events.Value(first(p.labelled(Trusts, tenant+"/"+key))).Trust
}

// Verifier returns what a tenant holds the chains from a root to.
func (p Policy) Verifier(tenant, root string) ca2a.Verifier {
	trust := p.TrustIn(tenant, root)
	if trust == nil {
		return ca2a.Verifier{}
	}
	return ca2a.Verifier{
		Roots: []string{root}, MaxDepth: int64(*cmp.Or(trust.MaxDepth, new(ca2a.DefaultMaxDepth))),
		Revoked: func(digest string, issuers []string) bool { return p.Revoked(tenant, digest, issuers) },
	}
}

// Revoked reports whether the tenant itself, or one of the issuers, has revoked the credential with a digest.
func (p Policy) Revoked(tenant, digest string, issuers []string) bool {
	by := func(revoker string) bool { return first(p.labelled(Revocations, tenant+"/"+digest+"/"+revoker)) != nil }
	return p.LastChange(Revocations, tenant) > 0 && (by("") || slices.ContainsFunc(issuers, by))
}

// AgentDelegation returns what a tenant's A2A agent asks of delegations, which is nothing if there is no such agent.
func (p Policy) AgentDelegation(tenant, name string) events.AgentDelegation {
	return events.Value(events.Value(events.Value(p.Get(Agents, tenant, name)).Agent).Delegation)
}

// HardwareRoots returns the certificates that a trust accepts evidence under.
func HardwareRoots(trust *events.Trust) evidence.Roots {
	return evidence.Roots{ca2a.SEVSNP: trust.SevSnpRoots, ca2a.TDX: trust.TdxRoots, ca2a.TPM: trust.TpmRoots}
}

// Statement returns a revocation as it was signed.
func Statement(r *events.Revocation) ca2a.Revocation {
	return ca2a.Revocation{Type: r.Type, Digest: r.RevokedDigest, Revoker: r.Revoker, IssuedAt: events.Value(r.IssuedAt), Signature: r.Signature}
}

func checkTrust(policy Policy, change *events.PolicyChange) error {
	trust := change.Resource.Trust
	if !ca2a.IsKey(trust.Key) {
		return errors.New("key must be an Ed25519 public key, as 64 lowercase hex digits")
	}
	if other := first(policy.labelled(Trusts, change.Stamp.Tenant+"/"+trust.Key)); other != nil && other.ID != change.ID {
		return events.Reject(events.CodeConflict, "that key is already trusted, as %s", other.ID)
	}
	if depth := events.Value(trust.MaxDepth); depth < 0 || depth > MaxDelegationDepth {
		return fmt.Errorf("maxDepth must be from 0 to %d", MaxDelegationDepth)
	}
	for _, roots := range []sized{{"sevSnpRoots", trust.SevSnpRoots, maxRootsBytes}, {"tdxRoots", trust.TdxRoots, maxRootsBytes}, {"tpmRoots", trust.TpmRoots, maxRootsBytes}} {
		if err := checkSizes(roots); err != nil {
			return err
		}
		if _, err := evidence.Certificates([]byte(roots.value)); err != nil && roots.value != "" {
			return fmt.Errorf("%s: %w", roots.name, err)
		}
	}
	if trust.RequireAttestation == ca2a.RequireHardware && trust.SevSnpRoots+trust.TdxRoots+trust.TpmRoots == "" {
		return errors.New("requireAttestation hardware needs sevSnpRoots, tdxRoots or tpmRoots")
	}
	return cmp.Or(checkSizes(sized{"name", trust.Name, events.MaxNameBytes}), checkLocalPolicy(trust.Allow, trust.RequireAttestation))
}

func checkLocalPolicy(allow *[]string, attestation string) error {
	if !slices.Contains([]string{"", ca2a.RequireNone, ca2a.RequireAny, ca2a.RequireHardware}, attestation) {
		return errors.New("requireAttestation must be none, any or hardware")
	}
	return checkNames("allow", events.Value(allow))
}

func checkRevocation(_ Policy, change *events.PolicyChange) error {
	r := change.Resource.Revocation
	switch {
	case change.Operation != Create:
		return errRevokedForGood
	case r.Type+r.Revoker+r.Signature != "" || r.IssuedAt != nil:
		return cmp.Or(Statement(r).Verify(), checkSizes(sized{"reason", r.Reason, events.MaxPathBytes}))
	case !ca2a.IsDigest(r.RevokedDigest):
		return errors.New("revokedDigest must be sha256: and 64 lowercase hex digits")
	}
	return checkSizes(sized{"reason", r.Reason, events.MaxPathBytes})
}

var validMeasurement = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96})$`)
})

// checkAgentDelegations checks an A2A agent's settings for this stream.
func checkAgentDelegations(_ Policy, _ string, agent *events.Agent) error {
	d := events.Value(agent.Delegation)
	invalid := func(measurement string) bool { return !validMeasurement().MatchString(measurement) }
	switch {
	case d.Measurement != "" && invalid(d.Measurement) || slices.ContainsFunc(d.CallerMeasurements, invalid):
		return errors.New("a measurement is sha256: or sha384:, and lowercase hex")
	case d.Measurement != "" && !d.OwnChannel:
		return errors.New("delegation.measurement needs ownChannel, since only the agent itself can prove it")
	case d.OwnChannel && (len(d.CallerMeasurements) > 0 || cmp.Or(d.RequireAttestation, ca2a.RequireNone) != ca2a.RequireNone):
		return errors.New("with ownChannel, callers attest to the agent itself, so Sluice can require nothing of them")
	}
	return cmp.Or(checkLocalPolicy(d.Allow, d.RequireAttestation), checkNames("callerMeasurements", d.CallerMeasurements))
}
