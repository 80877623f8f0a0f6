// Package replay decides history again from the log, through the live processors' own functions. It has no side effects.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sourcegraph/conc/panics"
	"github.com/sourcegraph/conc/pool"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/control"
)

// A History is a log as far as it went at one moment, with every version of its policy.
type History struct {
	// Progress, if set, counts the records that are read.
	Progress *stream.Progress
	// Workers is how many partitions are read at once.
	Workers int
	// Exported is when a backup was made. It is zero for a live log.
	Exported time.Time
	// Expired is the time of the latest record that retention has removed, or zero.
	Expired time.Time

	log     *stream.Log
	extents stream.Extents
	cuts    []stream.Cut
	changes []*events.PolicyVerdict // the policy's version n is made by changes[n-1]
	store   *control.Store          // it may go on to later versions
	latest  control.Policy
}

func (h *History) policy(version int64) (control.Policy, error) {
	policy, _ := h.store.At(version)
	if version > h.latest.Version {
		return policy, fmt.Errorf("%w: policy version %d is needed, and the control stream ends at %d", stream.ErrDamaged, version, len(h.changes))
	}
	return policy, nil
}

// checkTenant keeps a misspelt name from passing for a tenant to which nothing happened.
func (h *History) checkTenant(tenant string) error {
	if tenant != "" && !h.latest.Existed(control.Tenants, events.DefaultTenant, tenant) {
		return events.Reject(events.CodeUnknownTenant, "the log has no tenant %.64q", tenant)
	}
	return nil
}

// A Range is of the times at which Sluice received events, or in a history tenant at which they occurred.
// From is in it and To is not. A zero time leaves that end open.
type Range struct {
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

func (r Range) has(t time.Time) bool { return !t.Before(r.From) && (r.To.IsZero() || t.Before(r.To)) }

func (h *History) checkRange(tenant string, r Range) error {
	if !r.To.IsZero() && !r.From.Before(r.To) {
		return events.Reject(events.CodeInvalid, "from must be before to")
	}
	if !h.Exported.IsZero() && (r.From.After(h.Exported) || r.To.After(h.Exported)) {
		return events.Reject(events.CodeInvalid, "the backup holds nothing after %s; choose a range that ends by then, or has no end", h.Exported.UTC().Format(time.RFC3339))
	}
	// A history tenant's times say nothing of when its records were written.
	if earliest := cmp.Or(r.From, r.To); !earliest.IsZero() && !earliest.After(h.Expired) && !events.Value(h.latest.Tenant(tenant)).History {
		return events.Reject(events.CodeInvalid, "retention has removed records up to %s; choose a range that begins after that, or has no beginning",
			h.Expired.UTC().Format("2006-01-02T15:04:05.000Z"))
	}
	return nil
}

// cut returns the zero Cut for a partition that had all its records.
func (h *History) cut(p part) stream.Cut {
	for _, cut := range h.cuts {
		if cut.Stream == p.flow.name() && cut.Partition == p.partition {
			return cut
		}
	}
	return stream.Cut{}
}

// first returns the machine that a partition's first kept record met, and moves the part there.
func (f *flow[I, V]) first(ctx context.Context, h *History, p *part) (*stream.Machine[I, V], error) {
	machine, cut, err := stream.FirstMachine(ctx, h.log, f.Processor, p.partition)
	p.from = cut.Cursor
	return machine, err
}

// A part is one partition of one stream, from a cursor on.
type part struct {
	flow      anyFlow
	partition int32
	from      stream.Cursor
}

func (h *History) end(p part) int64 { return h.extents[p.flow.topic()][p.partition] }

// parts lists the partitions of some streams that hold anything.
func (h *History) parts(of ...anyFlow) (parts []part) {
	for _, f := range of {
		ends := h.extents[f.topic()]
		for partition := range int32(len(ends)) {
			if ends[partition] > 0 {
				parts = append(parts, part{flow: f, partition: partition})
			}
		}
	}
	return parts
}

// each works on several parts at once.
func (h *History) each(ctx context.Context, parts []part, work func(context.Context, part) error) error {
	for _, p := range parts {
		h.Progress.Expect(h.end(p) - max(p.from.Offset, h.cut(p).Offset))
	}
	workers := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError().WithMaxGoroutines(h.Workers)
	for _, p := range parts {
		workers.Go(func(ctx context.Context) (err error) {
			// A forged record may not be one that a processor can fold.
			if panicked := panics.Try(func() { err = work(ctx, p) }); panicked != nil {
				return fmt.Errorf("%s partition %d can't be folded: %v", p.flow.topic(), p.partition, panicked.Value)
			}
			return err
		})
	}
	return workers.Wait()
}

// kept moves a part past what has expired, for work that needs no state.
func (h *History) kept(ctx context.Context, p *part) (err error) {
	p.from, err = h.log.Kept(ctx, p.flow.name(), p.partition, p.from)
	return err
}

func (f *flow[I, V]) walk(ctx context.Context, h *History, p part, each func(*stream.Record[V]) error) error {
	return stream.Walk(ctx, h.log, f.Stream, p.partition, p.from, h.end(p), h.Progress, func(records []stream.Record[V]) error {
		for i := range records {
			if err := ctx.Err(); err != nil { // with slow patterns, a batch can take minutes
				return err
			}
			if err := each(&records[i]); errors.Is(err, stream.ErrEnough) {
				return err
			} else if err != nil {
				link, _, _ := f.Parts(records[i].Verdict)
				return fmt.Errorf("%s: %w", f.AuditID(link), err)
			}
		}
		return nil
	})
}
