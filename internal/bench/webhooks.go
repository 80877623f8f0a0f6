package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"example.com/sluice/internal/launch"
)

// webhooks times from the first produce until a local receiver has had as many requests as there are events.
func (b *bench) webhooks(ctx context.Context) error {
	count := b.events / 10
	var received atomic.Int64
	arrived := make(chan struct{})
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if received.Add(1) == int64(count) {
			close(arrived)
		}
	}))
	defer receiver.Close()
	return b.withServer(ctx, func(server *launch.Server) error {
		hook := map[string]any{"url": receiver.URL, "events": []string{"evaluation.*"}}
		if err := server.Client().Call(ctx, http.MethodPost, "/v1/webhooks", hook, &struct{}{}); err != nil {
			return err
		}
		began := time.Now()
		if err := b.produce(ctx, server, count); err != nil {
			return err
		}
		select {
		case <-arrived:
		case <-ctx.Done():
			return ctx.Err()
		}
		b.atLeast("Kafka to a local webhook receiver", "%.0f deliveries/s", perSecond(count, began), 5000)
		return nil
	}, "--allow-network", "127.0.0.0/8")
}
