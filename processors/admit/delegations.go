package admit

import (
	"bytes"
	"cmp"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"sync"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/delegation"
	"example.com/sluice/processors/delegation/ca2a"
)

const (
	maxChainBytes = 64 << 10 // as JSON
	maxLabelBytes = 1024     // a capability, a record's id or a parent's hash
	// maxChallengeLife bounds, in seconds, how long a proof must be remembered when another callee made its challenge.
	maxChallengeLife = 600
)

// signatures only saves work, and no answer depends on what it holds.
var signatures ca2a.Signatures

// Callee returns the cA2A identity that Sluice has on behalf of a tenant's agent. It comes from the master key, and so
// is the same on every node and after a restart. A proof or a payload for one agent is of no use at another.
func (a *Admitter) Callee(tenant, name string) (*ca2a.Callee, error) {
	secrets, err := hkdf.Key(sha256.New, a.Key, nil, "ca2a callee/"+tenant+"/"+name, 64)
	if err != nil {
		return nil, err
	}
	key, err := ca2a.NewChannelKey(bytes.NewReader(secrets))
	return &ca2a.Callee{Key: key, Secret: secrets[32:], Seen: &signatures}, err
}

// A Presentation is a hop's metadata, with who presents it to whom.
type Presentation struct {
	Metadata      ca2a.Metadata
	Agent, Callee string
	// Offer is set if the callee has a channel of its own: it is the callee's answer to Nonce.
	Offer *ca2a.Offer
	Nonce string
}

// Hop admits a hop that arrived with a stamp, and returns its payload if that could be opened. Errors are *events.Rejection.
func (a *Admitter) Hop(policy control.Policy, stamp events.Stamp, hop *events.Hop) (*events.DelegationInput, []byte, error) {
	metadata, err := ca2a.MetadataOf([]byte(hop.Message))
	if err != nil {
		return nil, nil, events.Reject(events.CodeInvalid, "message: %s", ca2a.AsError(err).Reason)
	}
	stamp.EventID = events.Value(hop.EventID)
	return a.Present(policy, stamp, Presentation{Metadata: metadata, Agent: events.Value(hop.Agent), Callee: events.Value(hop.Callee)})
}

// Present is Hop for metadata. Whatever the profile would refuse is admitted, so that the attempt is recorded.
func (a *Admitter) Present(policy control.Policy, stamp events.Stamp, p Presentation) (*events.DelegationInput, []byte, error) {
	if max(len(p.Agent), len(p.Callee), len(stamp.EventID)) > events.MaxNameBytes {
		return nil, nil, events.Reject(events.CodeTooLarge, "agent, callee and the event id are limited to %d bytes", events.MaxNameBytes)
	}
	if size := len(p.Metadata[ca2a.KeyChain]); size > maxChainBytes {
		return nil, nil, events.Reject(events.CodeTooLarge, "delegation_chain is %d bytes; the limit is %d", size, maxChainBytes)
	}
	in := &events.DelegationInput{Stamp: stamp, Agent: agentOf(policy.KeyOf(&stamp), stamp.KeyID, &events.Action{Agent: &p.Agent}), Callee: p.Callee}
	body := []string{stamp.Tenant, in.Agent, in.Callee}
	for _, key := range slices.Sorted(maps.Keys(p.Metadata)) {
		body = append(body, key, string(p.Metadata[key]))
	}
	in.BodyHash = a.shortHash(body...)
	a.maskAll(&in.Agent, &in.Callee, &in.Stamp.EventID)

	request, err := p.Metadata.Request()
	if len(p.Metadata) == 0 {
		err = ca2a.Errorf(ca2a.TransportError, "a delegation is required, and the message carries none")
	}
	if err != nil {
		fault := ca2a.AsError(err)
		in.FaultCode, in.Fault = fault.Code, a.cause(fault.Reason)
		return in, nil, nil
	}
	if err := a.checkRecordable(request); err != nil {
		return nil, nil, err
	}
	plaintext, err := a.examine(policy, in, request, p)
	return in, plaintext, err
}

// cause is for a parser's or a verifier's message, which can quote the caller.
func (a *Admitter) cause(text string) string { return events.Clip(a.Mask(text), maxCauseBytes) }

func (a *Admitter) examine(policy control.Policy, in *events.DelegationInput, request *ca2a.Request, p Presentation) (plaintext []byte, err error) {
	callee := &ca2a.Callee{Seen: &signatures}
	if p.Offer != nil {
		callee.Behind = p.Offer.ChannelKey
	} else if callee, err = a.Callee(in.Stamp.Tenant, p.Callee); err != nil {
		return nil, err
	}
	trust, now := events.Value(policy.TrustIn(in.Stamp.Tenant, request.Chain[0].Issuer)), in.Stamp.Time
	if trust.SevSnpRoots+trust.TdxRoots+trust.TpmRoots != "" {
		callee.Evidence = control.HardwareRoots(&trust).Verifier(now)
	}
	if p.Offer != nil {
		peer, err := p.Offer.Appraise(ca2a.RoleCallee, p.Nonce, callee.Evidence)
		if in.CalleeMeasurement = peer.Measurement; err != nil {
			in.CalleeFault = a.cause(ca2a.AsError(err).Reason)
		}
	}
	found := callee.Examine(request, now.Unix())
	if found.ProofExpiry > now.Unix()+maxChallengeLife {
		found.ProofFault = "the holder proof's challenge lives too long"
	}
	in.Chain, in.Capability, in.RecordID, in.ParentRecordHash = delegation.Credentials(request.Chain, found.Marks), request.Capability, request.RecordID, request.ParentRecordHash
	in.ProofFault, in.ProofID, in.ProofExpiry = found.ProofFault, found.ProofID, found.ProofExpiry
	in.Attestation, in.AttestationFault, in.Measurement, in.Payload = found.Attestation, a.cause(found.AttestationFault), found.Measurement, found.Payload
	if request.Sealed != nil {
		sum := sha256.Sum256(request.Sealed)
		in.PayloadHash = hex.EncodeToString(sum[:])
	}
	return found.Plaintext, nil
}

// plainName matches a capability such as api_key:rotate, which the masker would take for a name and its secret.
var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([a-z]{1,16}([_.:/*-]+|$))+$`) })

// checkRecordable refuses what could not be recorded as it was signed: masking it would break its signatures and hashes.
func (a *Admitter) checkRecordable(r *ca2a.Request) error {
	texts := []string{r.Capability, r.RecordID, events.Value(r.ParentRecordHash)}
	if len(slices.MaxFunc(texts, func(a, b string) int { return cmp.Compare(len(a), len(b)) })) > maxLabelBytes {
		return events.Reject(events.CodeTooLarge, "requested_capability, record_id and parent_record_hash are limited to %d bytes", maxLabelBytes)
	}
	if len(r.Chain) > control.MaxDelegationDepth+1 {
		return events.Reject(events.CodeTooLarge, "a chain can have %d credentials", control.MaxDelegationDepth+1)
	}
	for _, c := range r.Chain {
		texts = append(append(texts, c.ID, events.Value(c.ParentID)), c.Scope...)
	}
	slices.Sort(texts)
	for _, text := range slices.Compact(texts) {
		if masked := a.Mask(text); masked != text && !plainName().MatchString(text) {
			return events.Reject(events.CodeInvalid, "ids and capabilities are recorded in clear, and %.200q seems to hold a secret", masked)
		}
	}
	return nil
}

// HopRecord is ActionRecord for a hop.
func (a *Admitter) HopRecord(policy control.Policy, stamp events.Stamp, value []byte) (in *events.DelegationInput) {
	hop, err := decode(a, policy, stamp.Tenant, value, events.HopCodec, events.ParseHop)
	if err == nil {
		in, _, err = a.Hop(policy, stamp, hop)
	}
	if err != nil {
		return &events.DelegationInput{Stamp: a.refused(stamp, events.Value(hop).EventID, value, err)}
	}
	return in
}

// DelegationPartition keeps a tenant's hops together, since any of them can name another's credential or record.
// That partition does no cryptography: admission has done it, on whichever node.
func DelegationPartition(in *events.DelegationInput, partitions int32) int32 {
	return Partition(in.Stamp.Tenant, "", partitions)
}
