package stream

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
)

const replyPartitions = 8

// Replies carries accepted verdicts to the callers that wait for them: in memory on the same
// node, and otherwise through a topic, so that no gateway reads the verdicts of all the others.
type Replies struct {
	log     *Log
	node    int64
	lastID  atomic.Int64
	waiting sync.Map // id → chan any, which takes a reply, its encoding or an error
	inbox   *tail
}

// OpenReplies gives this process a reply address. It needs Run.
func OpenReplies(ctx context.Context, l *Log) (*Replies, error) {
	r := &Replies{log: l, node: 1 + rand.Int64N(1<<62)}
	partition := replyPartition(r.node)
	_, end, err := l.bounds(ctx, events.RepliesTopic, partition)
	if err != nil {
		return nil, err
	}
	r.inbox, err = l.tail(events.RepliesTopic, partition, end, end, skipTrimmed)
	return r, err
}

func replyPartition(node int64) int32 { return int32(uint64(node) % replyPartitions) }

// Run receives other nodes' replies until ctx ends.
func (r *Replies) Run(ctx context.Context) error {
	defer r.inbox.close()
	_ = r.log.keepRunning(ctx, "replies", func() error {
		for {
			records, err := r.inbox.poll(ctx)
			if err != nil {
				return err
			}
			for _, record := range records {
				if at := addressOf(record.Key); at.node == r.node {
					r.deliver(at.id, record.Value)
				}
			}
		}
	})
	return nil
}

// An address names one waiting caller. The zero value names none.
type address struct{ node, id int64 }

func (a address) key() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(a.node)), uint64(a.id))
}

func addressOf(key []byte) address {
	if len(key) != 16 {
		return address{}
	}
	return address{int64(binary.BigEndian.Uint64(key)), int64(binary.BigEndian.Uint64(key[8:]))}
}

// expect returns a new address, which takes one reply. The caller must call forget.
func (r *Replies) expect() (at address, reply chan any, forget func()) {
	at, reply = address{r.node, r.lastID.Add(1)}, make(chan any, 1)
	r.waiting.Store(at.id, reply)
	return at, reply, func() { r.waiting.Delete(at.id) }
}

func (r *Replies) deliver(id int64, reply any) {
	if waiter, ok := r.waiting.LoadAndDelete(id); ok {
		waiter.(chan any) <- reply
	}
}

// route delivers a reply if its caller is on this node, and otherwise adds its encoding to remote.
func (r *Replies) route(remote []*kgo.Record, to address, reply any, encode func() []byte) []*kgo.Record {
	if to.node == r.node {
		r.deliver(to.id, reply)
		return remote
	}
	return append(remote, &kgo.Record{Topic: events.RepliesTopic, Partition: replyPartition(to.node), Key: to.key(), Value: encode()})
}

func (r *Replies) send(ctx context.Context, remote []*kgo.Record) error {
	return r.log.urgent.write(ctx, remote...)
}
