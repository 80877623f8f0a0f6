package main

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"sync"

	"github.com/sourcegraph/conc"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A bareLoop is the least that any gate on this broker could do: produce a request, consume it,
// produce an answer and consume that. It has fsync and Sluice's partition count, but no HTTP, logins or guards.
type bareLoop struct {
	caller  *kgo.Client
	waiting sync.Map
	close   func()
}

func startBareLoop(ctx context.Context) (*bareLoop, error) {
	folder, err := os.MkdirTemp("", "sluice-bare")
	if err != nil {
		return nil, err
	}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DataDir(folder), kfake.SyncWrites(), kfake.SeedTopics(4, "requests", "answers"))
	if err != nil {
		return nil, err
	}
	connect := func(from, to string) (*kgo.Client, error) {
		return kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics(from), kgo.DefaultProduceTopic(to), kgo.ProducerLinger(0))
	}
	caller, callerErr := connect("answers", "requests")
	worker, workerErr := connect("requests", "answers")
	if err := errors.Join(callerErr, workerErr); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var consumers conc.WaitGroup
	loop := &bareLoop{caller: caller, close: func() {
		cancel()
		consumers.Wait()
		caller.Close()
		worker.Close()
		cluster.Close()
		_ = os.RemoveAll(folder)
	}}
	consume := func(client *kgo.Client, each func(*kgo.Record)) {
		consumers.Go(func() {
			for ctx.Err() == nil {
				client.PollFetches(ctx).EachRecord(each)
			}
		})
	}
	consume(worker, func(r *kgo.Record) { worker.Produce(ctx, &kgo.Record{Key: r.Key, Value: r.Value}, nil) })
	consume(caller, func(r *kgo.Record) {
		if answered, ok := loop.waiting.LoadAndDelete(string(r.Key)); ok {
			close(answered.(chan struct{}))
		}
	})
	return loop, nil
}

var payload = make([]byte, 300)

func (l *bareLoop) call(ctx context.Context, n int) error { return l.carry(ctx, n, payload) }

// carry takes a value round the loop. No other call may have the same n.
func (l *bareLoop) carry(ctx context.Context, n int, value []byte) error {
	key, answered := binary.AppendUvarint(nil, uint64(n)), make(chan struct{})
	l.waiting.Store(string(key), answered)
	l.caller.Produce(context.Background(), &kgo.Record{Key: key, Value: value}, nil)
	select {
	case <-answered:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
