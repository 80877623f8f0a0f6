package admit

import (
	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/mapping"
)

// SourceWants reports whether a record of a source's topic is to be admitted. One that can't be read is, and is then refused.
func (a *Admitter) SourceWants(policy control.Policy, source *control.Entry, value []byte) bool {
	if len(source.Source.Only) == 0 {
		return true
	}
	record, err := a.asJSON(policy, source.Tenant, value)
	return err != nil || mapping.Wanted(source.Source, record)
}

// SourceRecord is ActionRecord for a record of a source's topic.
func (a *Admitter) SourceRecord(policy control.Policy, source *control.Entry, stamp events.Stamp, value []byte) (in *events.ActionInput) {
	var action *events.Action
	record, err := a.asJSON(policy, source.Tenant, value)
	if err == nil {
		action, err = mapping.Action(source.Source, record)
	}
	if err == nil {
		in, err = a.Action(policy, stamp, action)
	}
	if err != nil {
		return &events.ActionInput{Stamp: a.refused(stamp, events.Value(action).EventID, value, err)}
	}
	return in
}

func (a *Admitter) asJSON(policy control.Policy, tenant string, value []byte) ([]byte, error) {
	if events.LooksLikeJSON(value) {
		return value, nil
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
		return writer.JSON(body)
	}
	transcoder, err := control.SchemaTranscoder(policy, tenant, id)
	if err != nil {
		return nil, err
	}
	return transcoder.JSON(body)
}
