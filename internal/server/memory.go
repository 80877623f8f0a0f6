package server

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	quietTime = 2 * time.Second
	// A node that allocates less than quietBytes in quietTime is idle.
	quietBytes = 1 << 20
	// slackBytes is the least garbage that is worth a collection.
	slackBytes = 2 << 20
)

// LimitMemory makes Go's memory limit follow the container's, unless GOMEMLIMIT is set.
func LimitMemory(ctx context.Context, config Config) {
	share := 0.9
	if config.ClickHouse == "" {
		share = 0.4 // the embedded one may take half
	}
	if _, err := memlimit.Set(memlimit.WithRatio(share), memlimit.WithRefreshInterval(ctx, time.Minute)); err != nil {
		config.Logger.Debug("no memory limit was found", "error", err)
	}
}

// paceCollector lets garbage grow to twice a small heap, since at Go's default collecting takes a quarter of the server's
// time under load. A large heap is mostly state that is cheap to mark, and gets less.
func (s *server) paceCollector(live uint64) {
	const room, least, most, onDemand = 256 << 20, 75, 200, 50
	switch {
	case os.Getenv("GOGC") != "":
	case s.config.OnDemand:
		debug.SetGCPercent(onDemand)
	default:
		debug.SetGCPercent(int(min(max(100*room/max(live, 1), least), most)))
	}
}

// tendMemory paces the collector, and gives memory back once work has stopped. Left alone, Go would keep all that the last burst needed.
func (s *server) tendMemory(ctx context.Context) error {
	s.paceCollector(0)
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var before, freed uint64
	for ticks := time.Tick(quietTime); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
		metrics.Read(samples)
		allocated, live := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		s.paceCollector(live)
		if allocated-before < quietBytes && allocated-freed > max(slackBytes, live/4) {
			runtime.GC() // what a sync.Pool holds takes two collections
			debug.FreeOSMemory()
			if freed == 0 && s.config.OnDemand {
				releaseStartUpPages()
			}
			freed = allocated
		}
		before = allocated
	}
}
