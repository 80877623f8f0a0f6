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
	client     *kgo.Client
	connection *Connection
	registry   *Registry // or nil
}

// NewProducer returns a Producer. Any options are added to its own. On brokers or a registry that are not the server's
// own, it takes its logins from the SLUICE_KAFKA_ and SLUICE_SCHEMA_REGISTRY_ variables.
func NewProducer(c *Connection, options ...kgo.Opt) (*Producer, error) {
	client, registry, err := c.connect(context.Background(), append([]kgo.Opt{kgo.RecordDeliveryTimeout(30 * time.Second)}, options...)...)
	return &Producer{client, c, registry}, err
}

func (c *Connection) connect(ctx context.Context, options ...kgo.Opt) (*kgo.Client, *Registry, error) {
	login, err := c.Kafka.Complete(ctx)
	if err != nil {
		return nil, nil, err
	}
	registry, err := c.registry()
	if err != nil {
		return nil, nil, err
	}
	client, err := kgo.NewClient(append(append(login.Options(), kgo.DisableClientMetrics()), options...)...)
	return client, registry, err
}

// A Receipt is an event's place on its in topic, which its result repeats.
type Receipt struct {
	Stream    string
	Partition int
	Offset    int64
}

// Produce returns once the actions are durable. It gives an event id to each that has none,
// so after an error it is safe to produce the same actions again.
func (p *Producer) Produce(ctx context.Context, actions ...*events.Action) ([]Receipt, error) {
	return produce(ctx, p, events.Actions.Name, events.ActionCodec, actions, func(a *events.Action) (**string, string) { return &a.EventID, events.Value(a.Agent) })
}

// Send is Produce for channel messages. events.SignMessage makes one.
func (p *Producer) Send(ctx context.Context, messages ...*events.Message) ([]Receipt, error) {
	return produce(ctx, p, events.Messages.Name, events.MessageCodec, messages, func(m *events.Message) (**string, string) { return &m.EventID, m.Channel })
}

// produce keys each record, which keeps an agent's or a channel's events in order if the topic has several partitions.
func produce[T any](ctx context.Context, p *Producer, stream string, codec *events.Codec[T], batch []*T, fields func(*T) (eventID **string, key string)) ([]Receipt, error) {
	records := make([]*kgo.Record, len(batch))
	topic := p.connection.Topic(events.InTopic(p.connection.Tenant, stream))
	for i, event := range batch {
		eventID, key := fields(event)
		if *eventID == nil {
			*eventID = new(rand.Text())
		}
		value, err := codec.Encode(event)
		if err == nil && p.registry != nil {
			err = p.registry.Reframe(ctx, topic+"-value", codec.Name, value)
		}
		if err != nil {
			return nil, err
		}
		records[i] = &kgo.Record{Topic: topic, Key: []byte(key), Value: value}
	}
	if err := p.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return nil, fmt.Errorf("produce to %s: %w", topic, err)
	}
	receipts := make([]Receipt, len(records))
	for i, record := range records {
		receipts[i] = Receipt{stream, int(record.Partition), record.Offset}
	}
	return receipts, nil
}

// Close ends the connection.
func (p *Producer) Close() { p.client.Close() }

// Results reads a tenant's out topic, on which each result comes at least once.
type Results struct {
	client   *kgo.Client
	registry *Registry // or nil
}

// NewResults returns a reader of the results that are written from now on.
func NewResults(ctx context.Context, c *Connection) (*Results, error) {
	client, registry, err := c.connect(ctx, kgo.DisableFetchSessions())
	if err != nil {
		return nil, err
	}
	topic := c.Topic(events.OutTopic(c.Tenant))
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topic)
	if err = errors.Join(err, ends.Error()); err != nil {
		client.Close()
		return nil, fmt.Errorf("find the end of %s: %w", topic, err)
	}
	client.AddConsumePartitions(ends.KOffsets())
	return &Results{client, registry}, nil
}

// Next waits for more results.
func (r *Results) Next(ctx context.Context) ([]*events.Result, error) {
	fetches := r.client.PollFetches(ctx)
	if err := fetches.Err(); err != nil {
		return nil, err
	}
	results := make([]*events.Result, 0, fetches.NumRecords())
	for record := range fetches.RecordsAll() {
		result, err := r.decode(ctx, record.Value)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

func (r *Results) decode(ctx context.Context, record []byte) (*events.Result, error) {
	id, body, err := events.Unframe(record)
	if r.registry == nil || err != nil {
		return events.ResultCodec.Decode(record)
	}
	writer, err := r.registry.Fetch(ctx, id)
	if err != nil {
		return nil, err
	}
	return events.ResultCodec.DecodeWritten(writer, body)
}

// Close ends the connection.
func (r *Results) Close() { r.client.Close() }
