package admit

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

const maxCauseBytes = 512

// ActionRecord admits the value of a record on an in topic: Avro or JSON. It always returns an
// input. One that is refused carries a rejection in place of its content, and is recorded like any other.
func (a *Admitter) ActionRecord(policy control.Policy, stamp events.Stamp, value []byte) *events.ActionInput {
	action, err := decode(policy, stamp.Tenant, value, events.ActionCodec, events.ParseAction)
	if err == nil {
		var in *events.ActionInput
		if in, err = a.Action(policy, stamp, action); err == nil {
			return in
		}
		if id := events.Value(action.EventID); len(id) <= events.MaxNameBytes {
			stamp.EventID = a.Mask(id)
		}
	}
	stamp.Rejection = a.rejection(err, value)
	return &events.ActionInput{Stamp: stamp}
}

func decode[T any](policy control.Policy, tenant string, value []byte, codec *events.Codec[T], parse func([]byte) (*T, error)) (*T, error) {
	if policy.Tenant(tenant) == nil {
		return nil, events.Reject(events.CodeUnknownTenant, "there is no tenant %q", tenant)
	}
	if events.LooksLikeJSON(value) {
		return parse(value)
	}
	id, body, err := events.Unframe(value)
	if err != nil {
		return nil, events.Reject(events.CodeMalformed, "the record is neither a JSON object nor Avro in Confluent's framing")
	}
	decoder, err := control.SchemaDecoder(policy, codec, tenant, id)
	if err != nil {
		return nil, err
	}
	return decoder.Decode(body)
}

func (a *Admitter) rejection(err error, value []byte) *events.Rejection {
	rejection := events.Reject(events.CodeMalformed, "%v", err)
	errors.As(err, &rejection)
	// A parser's message can quote the record.
	cause := a.Mask(rejection.Cause)
	sum := sha256.Sum256(value)
	return &events.Rejection{
		Code: rejection.Code, Cause: strings.ToValidUTF8(cause[:min(len(cause), maxCauseBytes)], ""), Hash: hex.EncodeToString(sum[:]),
	}
}
