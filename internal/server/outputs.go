package server

import (
	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
)

// resultMessages renders a verdict for its producer's out topic, and a rejection for sluice.rejected too.
func (w *wiring[I, V]) resultMessages(messages []stream.Message, v *V) ([]stream.Message, error) {
	_, input, _ := w.processor.Parts(v)
	stamp := w.processor.Stamp(input)
	if rejected := w.processor.Rejected(v); rejected != nil {
		value, err := events.RejectedCodec.Encode(rejected)
		if err != nil {
			return nil, err
		}
		messages = append(messages, stream.Message{Topic: events.RejectedTopic, Key: []byte(rejected.Tenant), Value: value, Trace: stamp})
		if rejected.Rejection.Code == events.CodeUnknownTenant {
			return messages, nil // it may have no out topic
		}
	}
	for _, result := range w.results(v) {
		value, err := events.ResultCodec.Encode(result)
		if err != nil {
			return nil, err
		}
		answered := stamp
		if at := stamp.Origin; at == nil || at.Partition != result.Partition || at.Offset != result.Offset {
			answered = w.processor.SubjectStamp(v)
		}
		messages = append(messages, stream.Message{Topic: events.OutTopic(stamp.Tenant), Key: []byte(result.EventID), Value: value, Trace: answered})
	}
	return messages, nil
}

func (w *wiring[I, V]) ocsfMessages(messages []stream.Message, v *V, partitions int32) ([]stream.Message, error) {
	link, _, _ := w.processor.Parts(v)
	records := w.ocsf(v)
	for i := range records {
		record := &records[i]
		text, err := record.JSON()
		if err != nil {
			return nil, err
		}
		messages = append(messages, stream.Message{
			Topic: events.OCSFTopic, Partition: int32(link.Partition) % partitions, Key: []byte(record.Metadata.UID), Value: text,
			Trace: w.processor.SubjectStamp(v),
		})
	}
	return messages, nil
}
