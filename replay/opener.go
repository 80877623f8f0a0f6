package replay

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/control"
)

// keepPolicy is how long an Opener that is not used keeps the policy.
const keepPolicy = 10 * time.Minute

// An Opener opens one log again and again, and reads only the policy changes that are new. It is safe for concurrent use.
type Opener struct {
	Log *stream.Log

	mu      sync.Mutex
	cursor  stream.Cursor
	changes []*events.PolicyVerdict
	store   *control.Store
	idle    *time.Timer
}

// Open reads the policy of a log, live or archived.
func Open(ctx context.Context, log *stream.Log) (*History, error) {
	return (&Opener{Log: log}).Open(ctx)
}

// Open returns the log as far as it now goes.
func (o *Opener) Open(ctx context.Context) (h *History, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	h = &History{Workers: runtime.GOMAXPROCS(0), log: o.Log}
	if h.cuts, err = o.Log.Cuts(ctx); err != nil {
		return nil, err
	}
	if h.extents, err = o.Log.Extents(ctx); err != nil {
		return nil, err
	}
	for _, cut := range h.cuts {
		if cut.Clock.After(h.Expired) {
			h.Expired = cut.Clock
		}
	}
	if o.store == nil {
		o.store, o.idle = control.NewStore(), time.AfterFunc(keepPolicy, o.forget)
	}
	o.idle.Reset(keepPolicy)
	end := h.extents[events.Control.VerdictTopic()][0]
	err = stream.Walk(ctx, o.Log, events.Control, 0, o.cursor, end, nil, func(records []stream.Record[events.PolicyVerdict]) error {
		for _, record := range records {
			o.store.Evolve(record.Verdict)
			o.changes, o.cursor = append(o.changes, record.Verdict), record.Cursor()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	h.changes, h.store, h.latest = slices.Clip(o.changes), o.store, o.store.Latest()
	return h, nil
}

func (o *Opener) forget() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.cursor, o.changes, o.store = stream.Cursor{}, nil, nil
}
