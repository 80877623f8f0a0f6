package webhook

import (
	"context"
	"net/http"
	"sync"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/metrics"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/deliveries"
)

// maxCalls is how many requests one webhook has at a time. Each has its own, so a dead receiver delays no other.
const maxCalls = 32

// maxReports is how many outcomes one worker has on their way to the log. After a crash, their deliveries are sent again.
const maxReports = 16

// A Dispatcher tries deliveries when they are due, and reports each outcome to their stream.
type Dispatcher struct {
	Client   *http.Client
	Policies *stream.Policies
	Admitter *admit.Admitter // opens webhooks' secrets
	Backlog  *metrics.Series

	mu    sync.Mutex
	lanes map[[2]string]*lane
}

// Backlog returns the series for a Dispatcher.
func Backlog(r *metrics.Registry) *metrics.Series {
	return r.Gauge("sluice_webhook_backlog", "Deliveries in this node's partitions that are due, being tried or waiting for a retry.").With()
}

// A lane is one webhook's deliveries that are due.
type lane struct {
	due     []job
	workers int
}

// Report returns once an outcome is on its way to the log, or ctx ends.
type Report func(context.Context, *events.DeliveryInput) error

type job struct {
	owning context.Context
	*deliveries.Delivery
	report Report
}

// Schedule returns at once. The delivery is tried once, unless ctx ends first.
func (d *Dispatcher) Schedule(ctx context.Context, delivery *deliveries.Delivery, report Report) {
	d.Backlog.Add(1)
	wait := time.Until(delivery.Due)
	if wait <= 0 {
		d.enqueue(job{ctx, delivery, report})
		return
	}
	var forget func() bool
	set := make(chan struct{})
	timer := time.AfterFunc(wait, func() {
		<-set
		forget()
		d.enqueue(job{ctx, delivery, report})
	})
	forget = context.AfterFunc(ctx, func() {
		if timer.Stop() {
			d.Backlog.Add(-1)
		}
	})
	close(set)
}

func (d *Dispatcher) enqueue(j job) {
	d.mu.Lock()
	defer d.mu.Unlock()
	key := [2]string{j.Tenant, j.Webhook}
	if d.lanes == nil {
		d.lanes = map[[2]string]*lane{}
	}
	l := d.lanes[key]
	if l == nil {
		l = &lane{}
		d.lanes[key] = l
	}
	if l.due = append(l.due, j); l.workers < maxCalls {
		l.workers++
		go d.work(key, l)
	}
}

func (d *Dispatcher) work(key [2]string, l *lane) {
	reports := make(chan struct{}, maxReports)
	for j, ok := d.next(key, l); ok; j, ok = d.next(key, l) {
		if j.owning.Err() != nil {
			d.Backlog.Add(-1)
			continue
		}
		attempt := d.try(j)
		d.Backlog.Add(-1)
		attempt.DueSeq = j.Seq
		if j.owning.Err() == nil { // otherwise the partition's next owner tries again
			reports <- struct{}{}
			go func() {
				_ = j.report(j.owning, &events.DeliveryInput{Stamp: d.Policies.Stamp(j.Tenant), ID: j.ID, Webhook: j.Webhook, Attempt: attempt})
				<-reports
			}()
		}
	}
}

func (d *Dispatcher) next(key [2]string, l *lane) (j job, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(l.due) == 0 {
		if l.workers--; l.workers == 0 {
			delete(d.lanes, key)
		}
		return j, false
	}
	j, l.due[0] = l.due[0], job{}
	l.due = l.due[1:]
	return j, true
}

// try uses the webhook as it is now, so that mending its URL also mends what is queued.
func (d *Dispatcher) try(j job) *events.Attempt {
	policy, err := d.Policies.Fresh(j.owning)
	if err != nil {
		return &events.Attempt{Error: err.Error()}
	}
	webhook := policy.Get(control.Webhooks, j.Tenant, j.Webhook)
	if webhook == nil || policy.Tenant(j.Tenant) == nil || webhook.Webhook.Disabled && j.Notice.Event != deliveries.TestEvent {
		return &events.Attempt{Cancelled: true}
	}
	secrets, err := admit.Open[control.WebhookSecrets](d.Admitter, webhook)
	if err != nil {
		return &events.Attempt{Error: err.Error()}
	}
	return post(j.owning, d.Client, webhook.Webhook, secrets, j.Delivery)
}
