// Package deliveries is the processor of the deliveries stream: it keeps each webhook's queue, and says when to try again.
package deliveries

import (
	"hash/crc32"
	"math"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/docket"
	"example.com/sluice/processors/snapshot"
)

// Version changes with the schedule, or with the form of a snapshot.
const Version = "1"

// The statuses of a delivery.
const (
	Pending   = "pending"
	Delivered = "delivered"
	Dead      = "dead"
	Cancelled = "cancelled"
)

// TestEvent is tried only once.
const TestEvent = "webhook.test"

const (
	// MaxAttempts with these delays spans more than a day.
	MaxAttempts   = 28
	firstDelay    = 500 * time.Millisecond
	maxDelay      = 4 * time.Hour
	maxRetryAfter = time.Hour
	// maxQueueBytes caps one webhook's queue. What comes when it is full is a dead letter at once, and can be redelivered.
	maxQueueBytes = 256 << 20
)

// Delay returns the wait after so many failed attempts. Its jitter comes from the id, so that replay agrees.
func Delay(id string, attempts int) time.Duration {
	delay := firstDelay
	for range attempts - 1 {
		delay = min(delay*8/5, maxDelay)
	}
	jitter := int64(crc32.ChecksumIEEE(append([]byte(id), byte(attempts))))
	return (delay + delay/5*time.Duration(jitter>>24)/math.MaxUint8).Truncate(time.Millisecond)
}

// A Delivery is one notice on its way to one webhook.
type Delivery struct {
	ID, Tenant, Webhook string
	Notice              events.Notice
	Status              string
	Attempts            int
	// Seq is the record that made the next attempt due at Due.
	Seq  int64
	Due  time.Time
	Last events.Attempt
	// These are the trace context of what the notice is about.
	Traceparent, Tracestate string
}

// State is the fold of one partition's verdicts.
type State struct{ queue *docket.Docket[*Delivery] }

// New returns the state of an empty partition.
func New() *State { return &State{docket.New[*Delivery]()} }

// Pending returns a delivery that is still to be made, or nil. It never changes.
func (s *State) Pending(id string) *Delivery {
	if entry := s.queue.Get(id); entry != nil && !entry.Closed {
		return entry.Value
	}
	return nil
}

// Moot reports whether an input repeats one that has been seen. It needs no record.
func (s *State) Moot(in *events.DeliveryInput) bool {
	pending := s.Pending(in.ID)
	if in.Attempt != nil {
		return pending == nil || pending.Seq != in.Attempt.DueSeq
	}
	return in.Notice != nil && !in.Again && s.queue.Get(in.ID) != nil
}

func account(in *events.DeliveryInput) string { return in.Stamp.Tenant + "/" + in.Webhook }

// Decide returns the verdict on an input. It changes nothing.
func (s *State) Decide(_ control.Policy, at events.Link, in *events.DeliveryInput) *events.DeliveryVerdict {
	v := &events.DeliveryVerdict{Link: at, Input: *in, RuleVersion: Version, Rejection: in.Stamp.Rejection}
	switch pending := s.Pending(in.ID); {
	case v.Rejection != nil:
	case in.Notice != nil:
		v.Event, v.EventTime, v.Status, v.Due = in.Notice.Event, &in.Notice.Time, Pending, &in.Stamp.Time
		if pending == nil && s.queue.Used(account(in)) > maxQueueBytes {
			v.Status, v.Due = Dead, nil
		}
	case in.Attempt != nil && pending != nil:
		v.Event, v.EventTime, v.Attempts = pending.Notice.Event, &pending.Notice.Time, pending.Attempts+1
		attempted(v)
	default:
		v.Rejection = events.Reject(events.CodeConflict, "the delivery is not pending")
	}
	return v
}

func attempted(v *events.DeliveryVerdict) {
	const gone = 410
	switch attempt := v.Input.Attempt; {
	case attempt.Cancelled:
		v.Status, v.Attempts = Cancelled, v.Attempts-1
	case attempt.Status/100 == 2:
		v.Status = Delivered
	case attempt.Status == gone || v.Attempts >= MaxAttempts || v.Event == TestEvent:
		v.Status = Dead
	default:
		asked := min(time.Duration(attempt.RetryAfterSeconds)*time.Second, maxRetryAfter)
		v.Status, v.Due = Pending, new(v.Input.Stamp.Time.Add(max(Delay(v.Input.ID, v.Attempts), asked)))
	}
}

// Evolve folds the partition's next verdict.
func (s *State) Evolve(v *events.DeliveryVerdict) {
	if v.Rejection != nil {
		return
	}
	in := &v.Input
	next := &Delivery{
		ID: in.ID, Tenant: in.Stamp.Tenant, Webhook: in.Webhook, Status: v.Status, Attempts: v.Attempts,
		Seq: v.Link.Seq, Due: events.Value(v.Due), Last: events.Value(in.Attempt),
	}
	entry := docket.Entry[*Delivery]{ID: in.ID, Account: account(in), Time: v.Link.Clock, Closed: v.Status != Pending, Value: next}
	switch {
	case entry.Closed: // only its id is needed from now on
	case in.Notice != nil:
		next.Notice, next.Traceparent, next.Tracestate = *in.Notice, in.Stamp.Traceparent, in.Stamp.Tracestate
	default:
		pending := s.Pending(in.ID)
		next.Notice, next.Traceparent, next.Tracestate = pending.Notice, pending.Traceparent, pending.Tracestate
	}
	entry.Bytes = 384 + len(next.Notice.Data) + len(next.Notice.Summary) + len(next.Tracestate)
	s.queue.Put(entry)
	s.queue.Forget(v.Link.Clock)
}

// Overdue returns nothing: the dispatcher keeps its own timers, and only outcomes come back.
func (s *State) Overdue(events.Stamp, int) ([]*events.DeliveryInput, time.Time) {
	return nil, time.Time{}
}

// Open returns the ids of the pending deliveries.
func (s *State) Open() []string { return s.queue.Open() }

// Moved returns the id of the verdict's delivery.
func (s *State) Moved(v *events.DeliveryVerdict) []string {
	if v.Rejection != nil {
		return nil
	}
	return []string{v.Input.ID}
}

// Answer gives a delivery's last attempt, once it has had one.
func (s *State) Answer(q *events.Query) (answer *events.QueryAnswer, wait bool) {
	entry := s.queue.Get(q.ID)
	if entry == nil || entry.Value.Tenant != q.Tenant {
		return &events.QueryAnswer{}, false
	}
	return &events.QueryAnswer{Attempt: &entry.Value.Last}, !entry.Closed && entry.Value.Attempts == 0
}

// Save writes a snapshot.
func (s *State) Save(w *snapshot.Writer) { s.queue.Save(w) }

// Load reads one into a new State.
func (s *State) Load(r *snapshot.Reader) { s.queue.Load(r) }
