package admit

import (
	"crypto/sha256"
	"encoding/hex"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

const maxCauseBytes = 512

// ActionRecord admits the value of a record on an in topic: Avro or JSON. It always returns an
// input. One that is refused carries a rejection in place of its content, and is recorded like any other.
func (a *Admitter) ActionRecord(policy control.Policy, stamp events.Stamp, value []byte) (in *events.ActionInput) {
	action, err := decode(a, policy, stamp.Tenant, value, events.ActionCodec, events.ParseAction)
	if err == nil {
		in, err = a.Action(policy, stamp, action)
	}
	if err != nil {
		return &events.ActionInput{Stamp: a.refused(stamp, events.Value(action).EventID, value, err)}
	}
	return in
}

// MessageRecord is ActionRecord for a message.
func (a *Admitter) MessageRecord(policy control.Policy, stamp events.Stamp, value []byte) (in *events.MessageInput) {
	message, err := decode(a, policy, stamp.Tenant, value, events.MessageCodec, events.ParseMessage)
	if err == nil {
		in, err = a.Message(policy, stamp, message)
	}
	if err != nil {
		return &events.MessageInput{Stamp: a.refused(stamp, events.Value(message).EventID, value, err)}
	}
	return in
}

func decode[T any](a *Admitter, policy control.Policy, tenant string, value []byte, codec *events.Codec[T], parse func([]byte) (*T, error)) (*T, error) {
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
	if a.Writers != nil {
		writer, err := a.Writers(id)
		if err != nil {
			return nil, err
		}
		return codec.DecodeWritten(writer, body)
	}
	decoder, err := control.SchemaDecoder(policy, codec, tenant, id)
	if err != nil {
		return nil, err
	}
	return decoder.Decode(body)
}

// Refuse returns the input that stands for an admitted action that failed a later check.
func (a *Admitter) Refuse(in *events.ActionInput, value []byte, err error) *events.ActionInput {
	return &events.ActionInput{Stamp: a.refused(in.Stamp, &in.Stamp.EventID, value, err)}
}

func (a *Admitter) refused(stamp events.Stamp, eventID *string, value []byte, err error) events.Stamp {
	if id := events.Value(eventID); len(id) <= events.MaxNameBytes {
		stamp.EventID = a.Mask(id)
	}
	rejection, sum := events.AsRejection(err, events.CodeMalformed), sha256.Sum256(value)
	// A parser's message can quote the record.
	stamp.Rejection = &events.Rejection{Code: rejection.Code, Cause: events.Clip(a.Mask(rejection.Cause), maxCauseBytes), Hash: hex.EncodeToString(sum[:])}
	return stamp
}
