package server

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"example.com/sluice/events/client"
)

// A mistake, such as missing TLS, can look like a passing fault, so it must not take long to give up.
const (
	maxStarts  = 12
	startPause = 250 * time.Millisecond
)

// Run serves until ctx ends, and then stops cleanly. It calls ready once verdicts can be given.
//
// It starts again if the brokers were in the way: one has not yet heard of a new topic, a partition
// has no leader, or a connection closes at once because the broker behind a proxy is down.
func Run(ctx context.Context, config Config, ready func(*client.Connection)) error {
	for starts, served := 1, false; ; starts++ {
		err := runOnce(ctx, config, func(connection *client.Connection) { served = true; ready(connection) })
		passing := kerr.IsRetriable(err) || errors.Is(err, io.EOF)
		if served || !passing || len(config.Brokers) == 0 || starts == maxStarts {
			return err
		}
		config.Logger.Warn("will start again", "error", err)
		select {
		case <-time.After(startPause):
		case <-ctx.Done():
			return nil
		}
	}
}
