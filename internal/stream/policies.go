package stream

import (
	"context"
	"fmt"
	"sync"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

// maxPolicyAge is how soon a change made on another node holds on this one.
const maxPolicyAge = time.Second

// Policies follows the control stream. It is safe for concurrent use.
type Policies struct {
	log   *Log
	store *control.Store
	// confirming is held by the one caller that asks the broker on behalf of all.
	confirming chan struct{}

	mu        sync.Mutex
	offset    int64
	advanced  chan struct{} // closed and replaced at each step
	confirmed time.Time     // all changes made before this have been folded
	fault     error
}

// NewPolicies returns a follower, which needs Run.
func NewPolicies(l *Log) *Policies {
	return &Policies{log: l, store: control.NewStore(), confirming: make(chan struct{}, 1), advanced: make(chan struct{})}
}

// Run folds changes as they come, until ctx ends.
func (p *Policies) Run(ctx context.Context) error {
	var cursor Cursor
	err := p.log.keepRunning(ctx, "policy", func() error {
		reader, err := NewReader(ctx, p.log, events.Control, 0, cursor)
		if err != nil {
			return err
		}
		defer reader.Close()
		for {
			records, err := reader.Next(ctx)
			for i := range records {
				p.store.Evolve(records[i].Verdict)
				cursor = records[i].Cursor()
			}
			if err != nil {
				return err
			}
			p.advance(func() { p.offset = reader.Offset() })
		}
	})
	p.advance(func() { p.fault, p.confirmed = err, time.Time{} })
	if ctx.Err() == nil {
		p.log.setFault("policy", err)
	}
	return nil
}

func (p *Policies) advance(update func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	update()
	close(p.advanced)
	p.advanced = make(chan struct{})
}

// await returns once reached is true. It calls reached with the lock held.
func (p *Policies) await(ctx context.Context, reached func() bool) error {
	for {
		p.mu.Lock()
		done, fault, advanced := reached(), p.fault, p.advanced
		p.mu.Unlock()
		if fault != nil || done {
			return fault
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return fmt.Errorf("wait for the policy: %w", ctx.Err())
		}
	}
}

// At returns the policy at a version, which must already be in the log: if it is not, that is damage.
func (p *Policies) At(ctx context.Context, version int64) (control.Policy, error) {
	policy, ok := p.store.At(version)
	if ok {
		return policy, nil
	}
	current, err := p.Current(ctx)
	if err == nil && current.Version < version {
		err = fmt.Errorf("%w: policy version %d is needed, and the control stream ends at %d", ErrDamaged, version, current.Version)
	}
	return policy, err
}

// Fresh returns a policy that has every change made more than a second ago, or an error if that can't be confirmed.
func (p *Policies) Fresh(ctx context.Context) (control.Policy, error) {
	return p.since(ctx, time.Now().Add(-maxPolicyAge))
}

// Current returns a policy that has every change made before the call.
func (p *Policies) Current(ctx context.Context) (control.Policy, error) {
	return p.since(ctx, time.Now())
}

func (p *Policies) since(ctx context.Context, moment time.Time) (control.Policy, error) {
	if p.confirmedSince(moment) {
		return p.store.Latest(), nil
	}
	select {
	case p.confirming <- struct{}{}:
		defer func() { <-p.confirming }()
	case <-ctx.Done():
		return control.Policy{}, fmt.Errorf("confirm that the policy is current: %w", ctx.Err())
	}
	if p.confirmedSince(moment) {
		return p.store.Latest(), nil
	}
	asked, topic := time.Now(), events.Control.VerdictTopic()
	ends, err := listed(p.log.admin.ListEndOffsets(ctx, topic))
	if err == nil {
		err = p.await(ctx, func() bool { return p.offset >= ends[topic][0] })
	}
	if err != nil {
		return control.Policy{}, fmt.Errorf("confirm that the policy is current: %w", err)
	}
	p.advance(func() { p.confirmed = asked })
	return p.store.Latest(), nil
}

func (p *Policies) confirmedSince(moment time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.confirmed.After(moment)
}

// Latest returns the newest policy that this node has, without confirming that there is no newer.
func (p *Policies) Latest() control.Policy { return p.store.Latest() }

// Stamp returns the stamp of an input that Sluice itself makes for a tenant.
func (p *Policies) Stamp(tenant string) events.Stamp {
	return events.Stamp{Tenant: tenant, Time: Now(), PolicyVersion: p.Latest().Version}
}
