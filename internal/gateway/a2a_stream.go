package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/a2a"
)

const eventStream = "text/event-stream"

var errStopping = errors.New("the gateway is stopping")

// A flow is a reply that comes as events.
type flow struct {
	*exchange
	cancel context.CancelCauseFunc

	// mu is shared with the timer that releases held events.
	mu      sync.Mutex
	stream  a2a.Stream
	release *time.Timer // nil unless an event is held
	fault   *a2a.Error
	// finished is set if the last event closed or paused its task, so that a caller who then leaves has had it all.
	finished, over bool
}

func (x *exchange) flow(ctx context.Context, cancel context.CancelCauseFunc, response *http.Response, heard func()) {
	body, refusal := decoded(response.Header, response.Body)
	if refusal != nil {
		x.fail(x.end(a2a.InvalidReply.Because("the agent's reply was refused: %s", refusal.Message)))
		return
	}
	x.w.Header().Set("Cache-Control", "no-cache")
	x.w.Header().Set("X-Accel-Buffering", "no")
	x.answer(http.StatusOK, eventStream, "")
	f := &flow{exchange: x, cancel: cancel, stream: a2a.Stream{Guard: x.outbound}}
	for frames := a2a.NewFrameReader(body); ; heard() {
		frame, d, err := frames.Next()
		if err != nil || !f.take(frame, d) {
			f.close(ctx, err)
			return
		}
	}
}

// take reports whether the stream goes on.
func (f *flow) take(frame *a2a.Frame, d *a2a.Document) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if d != nil && f.fault == nil {
		f.reply.Events++
		f.finished = a2a.Ends(d)
		d, f.fault = f.admitReply(d)
	}
	if f.fault != nil {
		return false
	}
	f.stream.Add(frame, d)
	if len(f.untold.Tasks)+len(f.untold.Contexts) > 0 {
		_, f.fault = f.step(f.news())
	}
	return f.drain()
}

// drain sends the events that are ready, and times the first that is not.
func (f *flow) drain() bool {
	ready := ""
	for text, ok := f.stream.Next(); ok && f.fault == nil; text, ok = f.stream.Next() {
		ready += text
	}
	if ready != "" {
		f.stopTimer()
		f.emit(ready)
	}
	if f.fault != nil || f.stream.Blocked() {
		f.cancel(nil)
		return false
	}
	if patience := f.stream.Patience(); patience > 0 && f.release == nil {
		f.release = time.AfterFunc(patience, f.lapse)
	}
	return true
}

func (f *flow) stopTimer() {
	if f.release != nil {
		f.release.Stop()
		f.release = nil
	}
}

func (f *flow) lapse() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stopTimer(); !f.over {
		f.stream.Release()
		f.drain()
	}
}

func (f *flow) emit(text string) {
	if f.write(text) != nil && f.fault == nil {
		f.reply.Fault, f.fault = events.CallCancelled, a2a.Unreachable.Because("the caller left")
	}
}

// close records the end. After status 200, an error can only be a last event.
func (f *flow) close(ctx context.Context, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.over = true
	defer f.stopTimer()
	switch {
	case f.fault != nil || f.stream.Blocked():
	case errors.Is(err, io.EOF) || f.finished && f.r.Context().Err() != nil:
		f.stream.End()
		f.drain()
	default: // what is held may be the start of a value, and stays behind
		fault := f.broken(ctx, err)
		f.stream.Release()
		f.drain()
		f.fault = fault
	}
	if refusal := f.end(f.fault); refusal != nil {
		_, body := f.request.Answer(refusal)
		name := ""
		if f.request.IsREST {
			name = "event: error\n"
		}
		f.emit(name + "data: " + string(body) + "\n\n")
	}
}
