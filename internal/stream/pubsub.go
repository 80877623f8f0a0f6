package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
)

// PartitionKey is the metadata that says which partition a message goes to. Without it, that is the first.
const PartitionKey = "sluice-partition"

const uuidHeader = "_watermill_message_uuid"

// A PubSub is Watermill's Publisher and Subscriber on the log. It has consumer groups and is persistent.
// Messages come at least once, and many at a time, so in no promised order.
type PubSub struct {
	log      *Log
	job      string
	producer *kgo.Client
	// sources are how some topics are read in place of record by record.
	sources map[string]source

	open          context.Context
	close         context.CancelFunc
	subscriptions sync.WaitGroup
	mu            sync.Mutex // orders Subscribe and Close
}

// A source hands a topic's messages to deliver, a batch at a time, and goes on once that returns nil.
type source func(ctx context.Context, job string, deliver func(context.Context, []*message.Message) error) error

// NewPubSub returns a PubSub whose subscriptions share their topics with those of the same job on other nodes.
func NewPubSub(l *Log, job string) (*PubSub, error) {
	// A router publishes from a goroutine for each message. The linger makes batches of them.
	producer, err := l.client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(2*time.Millisecond), kgo.RecordDeliveryTimeout(30*time.Second))
	p := &PubSub{log: l, job: job, producer: producer, sources: map[string]source{}}
	p.open, p.close = context.WithCancel(context.Background())
	return p, err
}

// Publish returns once the messages are durable.
func (p *PubSub) Publish(topic string, messages ...*message.Message) error {
	outcomes := make(chan error, len(messages))
	for _, m := range messages {
		partition, _ := strconv.Atoi(m.Metadata.Get(PartitionKey))
		record := &kgo.Record{Topic: p.log.config.Prefix.Add(topic), Partition: int32(partition), Value: m.Payload, Headers: []kgo.RecordHeader{{Key: uuidHeader, Value: []byte(m.UUID)}}}
		for name, value := range m.Metadata {
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
		}
		p.producer.Produce(context.Background(), record, func(_ *kgo.Record, err error) { outcomes <- err })
	}
	var failures []error
	for range messages {
		failures = append(failures, <-outcomes)
	}
	return errors.Join(failures...)
}

// Subscribe returns a channel that closes when ctx ends or the PubSub is closed.
func (p *PubSub) Subscribe(ctx context.Context, topic string) (<-chan *message.Message, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open.Err() != nil {
		return nil, errors.New("the PubSub is closed")
	}
	read, ok := p.sources[topic]
	if !ok {
		read = p.records(topic)
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(p.open, cancel)
	out := make(chan *message.Message)
	p.subscriptions.Go(func() {
		defer close(out)
		defer cancel()
		_ = read(ctx, p.job+"."+topic, func(ctx context.Context, batch []*message.Message) error { return deliver(ctx, out, batch) })
	})
	return out, nil
}

// deliver returns once every message of a batch has been acknowledged. One that is refused is sent again.
func deliver(ctx context.Context, out chan<- *message.Message, batch []*message.Message) error {
	var waiting sync.WaitGroup
	offer := func(m *message.Message) (settled func()) {
		handling, settled := context.WithCancel(ctx)
		m.SetContext(contextOfBoth{handling, m.Context()})
		select {
		case out <- m:
		case <-ctx.Done():
		}
		return settled
	}
	for _, m := range batch {
		values, settled := m.Context(), offer(m)
		waiting.Go(func() {
			for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
				select {
				case <-m.Nacked():
					settled()
					if pause(ctx, backoff) == nil {
						m = m.Copy()
						m.SetContext(values)
						settled = offer(m)
						continue
					}
				case <-m.Acked():
				case <-ctx.Done():
				}
				settled()
				return
			}
		})
	}
	waiting.Wait()
	return ctx.Err()
}

// contextOfBoth ends with its first context, and has the values of both.
type contextOfBoth struct {
	context.Context
	values context.Context
}

func (c contextOfBoth) Value(key any) any {
	if _, ours := key.(verdictKey); ours {
		return c.values.Value(key)
	}
	return c.Context.Value(key)
}

// records reads a plain topic.
func (p *PubSub) records(topic string) source {
	return func(ctx context.Context, job string, deliver func(context.Context, []*message.Message) error) error {
		return p.log.share(ctx, job, topic, func([]int32) {}, func(ctx context.Context, m *member, partition int32) {
			_ = p.log.keepRunning(ctx, fmt.Sprintf("%s/%d", job, partition), func() error {
				committed, err := p.log.committed(ctx, job)
				if err != nil {
					return err
				}
				t, err := p.log.tail(topic, partition, committed[topic][partition], 0, skipTrimmed)
				if err != nil {
					return err
				}
				defer t.close()
				for {
					records, err := t.poll(ctx)
					if err == nil {
						err = deliver(ctx, messagesOf(records))
					}
					if err != nil {
						return err
					}
					m.save(place{topic, partition}, progress{offset: t.next})
				}
			})
		})
	}
}

func messagesOf(records []*kgo.Record) []*message.Message {
	batch := make([]*message.Message, len(records))
	for i, record := range records {
		batch[i] = message.NewMessage("", record.Value)
		for _, header := range record.Headers {
			if header.Key == uuidHeader {
				batch[i].UUID = string(header.Value)
			} else {
				batch[i].Metadata.Set(header.Key, string(header.Value))
			}
		}
	}
	return batch
}

type verdictKey struct{}

// ReadVerdicts makes a subscription to a stream's verdict topic yield only the records that its
// chain accepts and that keep picks, and none from more than maxAge before the job first ran, so
// that a job whose position is lost does not go through all history again. It must be called before Subscribe.
func ReadVerdicts[I, V any](p *PubSub, s events.Stream[I, V], interval, maxAge time.Duration, keep func(*V) bool) {
	p.sources[s.VerdictTopic()] = func(ctx context.Context, job string, deliver func(context.Context, []*message.Message) error) error {
		return Follow(ctx, p.log, s, Follower[V]{Job: job, Interval: interval, Open: func(_ context.Context, _ int32, position *Position) (Handler[V], error) {
			position.Marks["since"] = cmp.Or(position.Marks["since"], time.Now().Add(-maxAge).Unix())
			var batch []*message.Message
			add := func(ctx context.Context, records []Record[V]) error {
				for _, record := range records {
					if link, _, _ := s.Parts(record.Verdict); link.Clock.Unix() >= position.Marks["since"] && keep(record.Verdict) {
						m := message.NewMessage(s.AuditID(link), record.Value)
						m.SetContext(context.WithValue(ctx, verdictKey{}, record.Verdict))
						batch = append(batch, m)
					}
				}
				return nil
			}
			return Handler[V]{add, func(ctx context.Context) error {
				defer func() { batch = nil }()
				return deliver(ctx, batch)
			}}, nil
		}})
	}
}

// VerdictOf returns the decoded payload of a message from ReadVerdicts.
func VerdictOf[V any](m *message.Message) *V { return m.Context().Value(verdictKey{}).(*V) }

// Close ends every subscription, and waits for them.
func (p *PubSub) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open.Err() == nil {
		p.close()
		p.subscriptions.Wait()
		flushing, cancel := context.WithTimeout(context.Background(), parting)
		defer cancel()
		_ = p.producer.Flush(flushing) // what is left fails, and its publisher is told
		p.producer.Close()
	}
	return nil
}
