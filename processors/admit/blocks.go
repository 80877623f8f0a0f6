package admit

import (
	"crypto/ed25519"
	"encoding/hex"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/processors/blocklace"
	"example.com/sluice/processors/control"
)

// EnvelopeRecord is ActionRecord for the blocks stream.
func (a *Admitter) EnvelopeRecord(policy control.Policy, stamp events.Stamp, value []byte) (in *events.BlockInput) {
	event, err := decode(a, policy, stamp.Tenant, value, events.EnvelopeCodec, events.ParseEnvelope)
	if err == nil {
		in, err = a.Envelope(policy, stamp, event)
	}
	if err != nil {
		return &events.BlockInput{Stamp: a.refused(stamp, events.Value(event).EventID, value, err)}
	}
	return in
}

// Envelope admits a signed block. One that does not verify is admitted too, so that the attempt is
// recorded; but it is no evidence, so only its masked content is kept. Errors are *events.Rejection.
func (a *Admitter) Envelope(policy control.Policy, stamp events.Stamp, event *events.Envelope) (*events.BlockInput, error) {
	stamp.EventID = events.Value(event.EventID)
	in, err := a.block(stamp, events.BlockEnvelope, event)
	if err != nil {
		return nil, err
	}
	var keys []ed25519.PublicKey
	if entry := policy.Author(stamp.Tenant, event.Author); entry != nil {
		key, _ := hex.DecodeString(entry.Author.PublicKey) // control has checked it
		in.PublicKey, keys = entry.Author.PublicKey, append(keys, key)
	}
	envelope := blocklace.Envelope{Content: jsontext.Value(in.Content), BlockHash: event.BlockHash, Signature: event.Signature, Parents: event.Parents, Author: event.Author}
	if _, err := envelope.Verify(keys...); err != nil {
		in.Fault, in.Author, in.Masked, in.Content, in.Parents = events.AsRejection(err, events.CodeMalformed), a.Mask(in.Author), string(in.Shown()), "", nil
		if claimed, err := blocklace.ParseHash(event.BlockHash); err == nil {
			in.Hash = claimed.String()
		}
		return in, nil
	}
	in.Hash, in.Signature = event.BlockHash, envelope.Signature
	return in, nil
}

// Append admits content that Sluice is to add as a held author's next block. The event has no hash or signature.
func (a *Admitter) Append(policy control.Policy, stamp events.Stamp, event *events.Envelope) (*events.BlockInput, error) {
	entry, err := policy.HeldAuthor(stamp.Tenant, event.Author)
	if err != nil {
		return nil, err
	}
	if _, err := blocklace.ParseHashes(event.Parents); err != nil {
		return nil, err
	}
	stamp.EventID = events.Value(event.EventID)
	in, err := a.block(stamp, events.BlockAppend, event)
	if err == nil {
		in.PublicKey = entry.Author.PublicKey
	}
	return in, err
}

func (a *Admitter) block(stamp events.Stamp, kind string, event *events.Envelope) (*events.BlockInput, error) {
	if max(len(event.Author), len(stamp.EventID)) > events.MaxNameBytes {
		return nil, events.Reject(events.CodeTooLarge, "the author and the event id are limited to %d bytes", events.MaxNameBytes)
	}
	if len(event.Parents) > events.MaxParents {
		return nil, events.Reject(events.CodeTooLarge, "a block can have %d parents", events.MaxParents)
	}
	content, err := blocklace.Canonical([]byte(event.Content))
	if err != nil {
		return nil, err
	}
	if len(content) > events.MaxPayloadBytes {
		return nil, events.Reject(events.CodeTooLarge, "content is %d bytes as it is hashed; the limit is %d", len(content), events.MaxPayloadBytes)
	}
	in := &events.BlockInput{Stamp: stamp, Kind: kind, Author: event.Author, Content: string(content), Parents: event.Parents}
	in.BodyHash = a.shortHash(append([]string{kind, in.Content}, in.Parents...)...)
	a.maskAll(&in.Stamp.EventID)
	text := textOf(content)
	if in.Secrets = a.maskAll(&text); len(in.Secrets) == 0 {
		return in, nil
	}
	if in.Masked = text; content[0] == '"' || !jsontext.Value(text).IsValid() { // masking can give two members one name
		quoted, _ := jsontext.AppendQuote(nil, text)
		in.Masked = string(quoted)
	}
	if limit := events.MaxPayloadBytes * 3 / 2; len(in.Masked) > limit {
		return nil, events.Reject(events.CodeTooLarge, "once it is masked, the content is over %d bytes", limit)
	}
	return in, nil
}

// BlockPartition keeps a tenant's blocks together, since any may name any other.
func BlockPartition(in *events.BlockInput, partitions int32) int32 {
	return Partition(in.Stamp.Tenant, "", partitions)
}
