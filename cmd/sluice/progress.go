package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/terminal"
)

// withProgress runs long work until it ends or a signal comes. It shows how far the
// work is on standard error: in place on a terminal, and elsewhere as a line now and then.
func withProgress(ctx context.Context, work func(context.Context, *stream.Progress) error) error {
	ctx = untilSignal(ctx)
	interval, format, wipe := 10*time.Second, "%d of %d records (%d%%)\n", ""
	if terminal.Is(os.Stderr) {
		interval, format, wipe = 250*time.Millisecond, "\033[K%d of %d records (%d%%)\r", "\033[K"
	}
	var progress stream.Progress
	var showing sync.WaitGroup
	ended := make(chan struct{})
	showing.Go(func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
				if done, total := progress.Read(); total > 0 {
					fmt.Fprintf(os.Stderr, format, done, total, 100*done/total)
				}
			case <-ended:
				fmt.Fprint(os.Stderr, wipe)
				return
			}
		}
	})
	err := work(ctx, &progress)
	close(ended)
	showing.Wait()
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}
