package stream

import (
	"context"
	"encoding/binary"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sourcegraph/conc/pool"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
)

// guidHeaderBytes is a version byte and a GUID. The other kind of events.SchemaHeader has an id.
const guidHeaderBytes = 17

// subject is where an outside registry has one of Sluice's events, whatever topics carry it.
func (c *Config) subject(event string) string { return c.Prefix.Add(events.TopicStem + event) }

// outward gives records the names and schema ids that they have outside. Verdicts keep Sluice's own ids, which their hashes cover.
func (c *Config) outward(ctx context.Context, records []*kgo.Record) error {
	if c.Prefix == "" && c.Registry == nil {
		return nil
	}
	for _, record := range records {
		event := ""
		if record.Topic == events.RejectedTopic {
			event = events.RejectedCodec.Name
		} else if strings.HasPrefix(record.Topic, events.OutTopic("")) {
			event = events.ResultCodec.Name
		}
		if event != "" && c.Registry != nil {
			if err := c.Registry.Reframe(ctx, c.subject(event), event, record.Value); err != nil {
				return err
			}
		}
		record.Topic = c.Prefix.Add(record.Topic)
	}
	return nil
}

// awaitSchemas returns false if ctx ends first. A registry that is down holds records back, and refuses none.
func (l *Log) awaitSchemas(ctx context.Context, job string, arrivals []arrival) bool {
	return l.config.Registry == nil || l.keepRunning(ctx, job, func() error { return l.fetchSchemas(ctx, arrivals) }) == nil
}

// fetchSchemas returns nil once an outside registry has answered for every schema that the arrivals name. Admission does no
// I/O, and takes a schema that is not known by then for one that does not exist.
func (l *Log) fetchSchemas(ctx context.Context, arrivals []arrival) error {
	registry := l.config.Registry
	ids, guids := map[int]bool{}, map[[16]byte][]*kgo.RecordHeader{}
	for _, a := range arrivals {
		framed := a.Value
		for i, header := range a.Headers {
			if header.Key == events.SchemaHeader && len(header.Value) == guidHeaderBytes {
				guid := [16]byte(header.Value[1:])
				guids[guid], framed = append(guids[guid], &a.Headers[i]), nil
			} else if header.Key == events.SchemaHeader {
				framed = events.Frame(header.Value, a.Value)
			}
		}
		if len(framed) == 0 || framed[0] != 0 {
			continue
		}
		if id, _, err := events.Unframe(framed); err == nil {
			ids[id] = true
		}
	}
	var refused atomic.Bool
	unlessRefused := func(err error) error {
		if _, ok := errors.AsType[*events.Rejection](err); !ok {
			return err
		}
		refused.Store(true)
		return nil
	}
	var named sync.Map // GUID → id
	fetching := pool.New().WithMaxGoroutines(8).WithContext(ctx).WithCancelOnError().WithFirstError()
	for id := range ids {
		fetching.Go(func(ctx context.Context) error { _, err := registry.Fetch(ctx, id); return unlessRefused(err) })
	}
	for guid := range guids {
		fetching.Go(func(ctx context.Context) error {
			writer, err := registry.FetchGUID(ctx, guid)
			if err == nil {
				named.Store(guid, writer.ID)
			}
			return unlessRefused(err)
		})
	}
	err := fetching.Wait()
	if event := events.ResultCodec.Name; err == nil && refused.Load() {
		err = registry.Sound(ctx, l.config.subject(event), event)
	}
	if err != nil {
		return err
	}
	for guid, headers := range guids {
		id, _ := named.LoadOrStore(guid, 0) // which no schema has
		for _, header := range headers {
			header.Value = binary.BigEndian.AppendUint32([]byte{0}, uint32(id.(int)))
		}
	}
	return nil
}

// AnnounceSchemas registers, in an outside registry, the schemas of a tenant's topics under the subjects that serializers look for.
func (l *Log) AnnounceSchemas(ctx context.Context, tenant string) error {
	registry, subject := l.config.Registry, func(topic string) string { return l.config.Prefix.Add(topic) + "-value" }
	for topic, event := range map[string]string{events.OutTopic(tenant): events.ResultCodec.Name, events.RejectedTopic: events.RejectedCodec.Name} {
		for _, subject := range []string{l.config.subject(event), subject(topic)} {
			if _, err := registry.ID(ctx, subject, event); err != nil {
				return err
			}
		}
	}
	for stream, event := range events.InEvents {
		if err := registry.Offer(ctx, subject(events.InTopic(tenant, stream)), event); err != nil {
			return err
		}
	}
	return nil
}
