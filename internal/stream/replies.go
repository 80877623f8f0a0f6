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
	waiting sync.Map // id → chan any, which takes a verdict or its encoding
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
				if len(record.Key) == 16 && int64(binary.BigEndian.Uint64(record.Key)) == r.node {
					r.deliver(int64(binary.BigEndian.Uint64(record.Key[8:])), record.Value)
				}
			}
		}
	})
	return nil
}

// expect puts a reply address on a stamp. The caller must call forget.
func (r *Replies) expect(stamp *events.Stamp) (reply chan any, forget func()) {
	id := r.lastID.Add(1)
	stamp.ReplyNode, stamp.ReplyID = r.node, id
	reply = make(chan any, 1)
	r.waiting.Store(id, reply)
	return reply, func() { r.waiting.Delete(id) }
}

func (r *Replies) deliver(id int64, reply any) {
	if waiter, ok := r.waiting.LoadAndDelete(id); ok {
		waiter.(chan any) <- reply
	}
}

// route delivers a verdict if its caller is on this node, and otherwise adds it to remote.
func (r *Replies) route(remote []*kgo.Record, stamp *events.Stamp, verdict any, value []byte) []*kgo.Record {
	if stamp.ReplyNode == r.node {
		r.deliver(stamp.ReplyID, verdict)
		return remote
	}
	key := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(stamp.ReplyNode)), uint64(stamp.ReplyID))
	return append(remote, &kgo.Record{Topic: events.RepliesTopic, Partition: replyPartition(stamp.ReplyNode), Key: key, Value: value})
}

func (r *Replies) send(ctx context.Context, remote []*kgo.Record) error {
	if len(remote) == 0 {
		return nil
	}
	return write(ctx, r.log.urgent, remote...)
}
