package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
)

// A Producer writes events to a tenant's in topics. It is safe for concurrent use.
type Producer struct {
	client *kgo.Client
	tenant string
}

// NewProducer returns a Producer. Any options are added to its own.
func NewProducer(c *Connection, options ...kgo.Opt) (*Producer, error) {
	if c.Kafka == nil {
		return nil, errors.New("the connection has no Kafka login")
	}
	own := append(c.Kafka.Options(), kgo.RecordDeliveryTimeout(30*time.Second), kgo.DisableClientMetrics())
	client, err := kgo.NewClient(append(own, options...)...)
	return &Producer{client, c.Tenant}, err
}

// A Receipt is an event's place on its in topic, which its result repeats.
type Receipt struct {
	Partition int
	Offset    int64
}

// Produce returns once the actions are durable. It gives an event id to each that has none,
// so after an error it is safe to produce the same actions again.
func (p *Producer) Produce(ctx context.Context, actions ...*events.Action) ([]Receipt, error) {
	records := make([]*kgo.Record, len(actions))
	topic := events.InTopic(p.tenant, events.Actions.Name)
	for i, action := range actions {
		if action.EventID == nil {
			action.EventID = new(rand.Text())
		}
		value, err := events.ActionCodec.Encode(action)
		if err != nil {
			return nil, err
		}
		// The key keeps an agent's events in order if the topic has several partitions.
		records[i] = &kgo.Record{Topic: topic, Key: []byte(events.Value(action.Agent)), Value: value}
	}
	if err := p.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return nil, fmt.Errorf("produce to %s: %w", topic, err)
	}
	receipts := make([]Receipt, len(records))
	for i, record := range records {
		receipts[i] = Receipt{int(record.Partition), record.Offset}
	}
	return receipts, nil
}

// Close ends the connection.
func (p *Producer) Close() { p.client.Close() }

// Results reads a tenant's out topic, on which each result comes at least once.
type Results struct{ client *kgo.Client }

// NewResults returns a reader of the results that are written from now on.
func NewResults(ctx context.Context, c *Connection) (*Results, error) {
	client, err := kgo.NewClient(append(c.Kafka.Options(), kgo.DisableClientMetrics(), kgo.DisableFetchSessions())...)
	if err != nil {
		return nil, err
	}
	topic := events.OutTopic(c.Tenant)
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topic)
	if err = errors.Join(err, ends.Error()); err != nil {
		client.Close()
		return nil, fmt.Errorf("find the end of %s: %w", topic, err)
	}
	client.AddConsumePartitions(ends.KOffsets())
	return &Results{client}, nil
}

// Next waits for more results.
func (r *Results) Next(ctx context.Context) ([]*events.ActionResult, error) {
	fetches := r.client.PollFetches(ctx)
	if err := fetches.Err(); err != nil {
		return nil, err
	}
	results := make([]*events.ActionResult, 0, fetches.NumRecords())
	for record := range fetches.RecordsAll() {
		result, err := events.ResultCodec.Decode(record.Value)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

// Close ends the connection.
func (r *Results) Close() { r.client.Close() }
