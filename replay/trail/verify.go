package trail

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/sourcegraph/conc/pool"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
)

// A Verification checks the log against checkpoints, and can check copies of it as it goes.
type Verification struct {
	Log       *stream.Log
	PublicKey string
	// Witnessed are checkpoints from outside the log. Without any, someone with the signing key could have rewritten it all.
	Witnessed []*Checkpoint
	// Copies, if set, returns a check of one partition's copies. It is called before that is read.
	Copies func(ctx context.Context, chain string, partition int32, cut stream.Cut) (CopyCheck, error)
}

// A CopyCheck takes a partition's records in order, and then nil. It returns the first fault in a copy of them.
type CopyCheck func(ctx context.Context, record *stream.Entry) (*Fault, error)

// A Fault is the first thing wrong in one partition, or in a copy of it.
type Fault struct {
	// Place is the topic or the table.
	Place     string `json:"place"`
	Partition int32  `json:"partition"`
	Seq       int64  `json:"seq,omitzero"`
	AuditID   string `json:"audit_id,omitempty"`
	// Offset is set, in place of Seq, for a record that is on the topic but not in the chain.
	Offset  *int64 `json:"offset,omitzero"`
	Problem string `json:"problem"`
}

func (f *Fault) String() string {
	if f.Offset != nil {
		return fmt.Sprintf("%s, partition %d, offset %d: %s", f.Place, f.Partition, *f.Offset, f.Problem)
	}
	if f.Seq == 0 {
		return fmt.Sprintf("%s: %s", f.Place, f.Problem)
	}
	return fmt.Sprintf("%s, partition %d, record %d (%s): %s", f.Place, f.Partition, f.Seq, cmp.Or(f.AuditID, "no id"), f.Problem)
}

// A Report is the outcome of a Verification.
type Report struct {
	Records int64 `json:"records"`
	// Expired counts the records that retention removed behind signed snapshots. The last of them is from ExpiredThrough.
	Expired        int64     `json:"expired,omitzero"`
	ExpiredThrough time.Time `json:"expired_through,omitzero"`
	// Outdated counts the checkpoints from outside the log that cover only expired records, and so could not be checked.
	Outdated int `json:"outdated,omitzero"`
	// Unsigned counts the records that are newer than every checkpoint.
	Unsigned int64 `json:"unsigned"`
	// Leftovers counts the duplicates and stale owners' records, which every reader skips.
	Leftovers   int64    `json:"leftovers"`
	Checkpoints int      `json:"checkpoints"`
	Witnessed   int      `json:"witnessed"`
	Faults      []*Fault `json:"faults"`
}

type claim struct {
	*Checkpoint
	witnessed bool
}

// claims are what checkpoints say of one tree.
type claims struct {
	checkpoints []claim
	prints      []byte
	tiles       []events.Tile
}

// Run returns an error only if the check could not be made.
func (v *Verification) Run(ctx context.Context) (*Report, error) {
	report := &Report{Witnessed: len(v.Witnessed), Faults: []*Fault{}}
	v.Log.Trust(v.PublicKey)
	all, err := v.gather(ctx, report)
	if err != nil {
		return nil, err
	}
	checks := pool.NewWithResults[*Report]().WithContext(ctx).WithCancelOnError().WithFirstError().WithMaxGoroutines(runtime.GOMAXPROCS(0))
	for i := range stream.Chains {
		chain := &stream.Chains[i]
		ends, err := v.Log.Ends(ctx, chain.Topic)
		if err != nil {
			return nil, err
		}
		for partition := range int32(len(ends)) {
			name := treeName{chain.Name, partition}
			said := all[name]
			delete(all, name)
			checks.Go(func(ctx context.Context) (*Report, error) {
				return v.partition(ctx, &tree{chain: chain, partition: partition, log: v.Log}, said)
			})
		}
	}
	parts, err := checks.Wait()
	for _, part := range parts {
		report.Records, report.Unsigned, report.Faults = report.Records+part.Records, report.Unsigned+part.Unsigned, append(report.Faults, part.Faults...)
		report.Leftovers, report.Expired, report.Outdated = report.Leftovers+part.Leftovers, report.Expired+part.Expired, report.Outdated+part.Outdated
		if part.ExpiredThrough.After(report.ExpiredThrough) {
			report.ExpiredThrough = part.ExpiredThrough
		}
	}
	for name := range all {
		report.Faults = append(report.Faults, &Fault{Place: events.VerdictPrefix + name.stream, Partition: name.partition, Seq: 1, Problem: "the whole partition was removed"})
	}
	return report, err
}

func (v *Verification) gather(ctx context.Context, report *Report) (map[treeName]claims, error) {
	all := map[treeName]claims{}
	add := func(checkpoint *Checkpoint, record *events.Checkpoint) {
		name := treeName{checkpoint.Stream, checkpoint.Partition}
		said := all[name]
		if said.checkpoints = append(said.checkpoints, claim{checkpoint, record == nil}); record != nil {
			if known := len(said.prints) - int(record.From)*printBytes; known >= 0 && known < len(record.Prints) {
				said.prints = append(said.prints, record.Prints[known:]...)
			}
			if known := len(said.tiles) - int(record.From/tileSize); known >= 0 && known < len(record.Tiles) {
				said.tiles = append(said.tiles, record.Tiles[known:]...)
			}
		}
		all[name] = said
	}
	for _, checkpoint := range v.Witnessed {
		add(checkpoint, nil)
	}
	_, err := v.Log.Scan(ctx, events.CheckpointsTopic, 0, 0, func(raw *kgo.Record) error {
		record, checkpoint, fault := openRecord(raw.Value, v.PublicKey)
		if fault == nil {
			report.Checkpoints++
			add(checkpoint, record)
		} else if len(report.Faults) == 0 {
			report.Faults = append(report.Faults, &Fault{Place: events.CheckpointsTopic, Problem: fmt.Sprintf("offset %d: %v", raw.Offset, fault)})
		}
		return nil
	})
	return all, err
}

func (v *Verification) partition(ctx context.Context, t *tree, said claims) (_ *Report, err error) {
	slices.SortStableFunc(said.checkpoints, func(a, b claim) int { return cmp.Compare(a.Size, b.Size) })
	w := &walk{tree: t, due: said.checkpoints, prints: said.prints}
	cut, err := v.Log.Cut(ctx, t.chain.Name, t.partition, stream.Cursor{})
	if err != nil && !errors.Is(err, stream.ErrDamaged) { // the audit comes to the damage
		return nil, err
	}
	outdated, inLog, err := w.skipTo(ctx, &cut, said)
	if err != nil || inLog != nil {
		return &Report{Faults: []*Fault{inLog}}, err
	}
	copies := func(context.Context, *stream.Entry) (*Fault, error) { return nil, nil }
	if v.Copies != nil {
		if copies, err = v.Copies(ctx, t.chain.Name, t.partition, cut); err != nil {
			return nil, err
		}
	}
	var inCopy *Fault
	leftovers, err := t.chain.Audit(ctx, t.log, t.partition, cut, func(record *stream.Entry) (err error) {
		if inLog, err = w.step(ctx, record); err == nil && inLog != nil {
			return stream.ErrEnough
		}
		if err == nil && inCopy == nil {
			inCopy, err = copies(ctx, record)
		}
		return err
	})
	switch {
	case errors.Is(err, stream.ErrDamaged):
		inLog, err = cmp.Or(w.suspect, w.fault(t.size+1, err.Error())), nil
	case err != nil || inLog != nil:
	case len(w.due) > 0:
		inLog = cmp.Or(w.suspect, w.fault(t.size+1, fmt.Sprintf("it was removed, with all after it: %d records were signed", w.due[len(w.due)-1].Size)))
	case inCopy == nil:
		inCopy, err = copies(ctx, nil)
	}
	report := &Report{
		Records: t.size - cut.Seq, Expired: cut.Seq, ExpiredThrough: cut.Clock, Outdated: outdated, Unsigned: t.size - max(w.signed, cut.Seq), Leftovers: leftovers.Harmless,
	}
	// A break in the chain makes strays of the true records after it.
	if stray := leftovers.Stray; stray != nil && (inLog == nil || inLog.Seq > stray.After+1) {
		report.Faults = []*Fault{{
			Place: t.chain.Topic, Partition: t.partition, Offset: &stray.Offset,
			Problem: fmt.Sprintf("it was inserted after record %d, and does not continue the chain: %s", stray.After, stray.Problem),
		}}
	}
	// Where the log is wrong, a copy that differs from it may well be right.
	if fault := cmp.Or(inLog, inCopy); fault != nil {
		if fault.Seq > 0 && w.size > cut.Seq {
			fault.AuditID = events.RecordID("evt_", w.chain.Code, int(w.partition), fault.Seq, w.salt)
		}
		report.Faults = append(report.Faults, fault)
	}
	return report, err
}

// A walk grows a tree from the log, and compares it with each checkpoint as it reaches its size.
type walk struct {
	*tree
	due    []claim
	prints []byte
	// signed is the size of the last checkpoint that held, and proven that of the last such from
	// outside the log: those inside could have been signed again along with a rewrite.
	signed, proven int64
	salt           uint32
	// suspect is the first record whose print differs. Prints are
	// not signed, so it is named only once a checkpoint has failed.
	suspect *Fault
}

func (w *walk) fault(seq int64, problem string) *Fault {
	return &Fault{Place: w.chain.Topic, Partition: w.partition, Seq: seq, Problem: problem}
}

func (w *walk) step(ctx context.Context, record *stream.Entry) (*Fault, error) {
	w.grow(record)
	if record.Link != nil {
		w.salt = record.Link.Salt()
	}
	if at := int(record.Seq-1) * printBytes; w.suspect == nil && at < len(w.prints) && !bytes.Equal(w.prints[at:at+printBytes], record.Hash[:printBytes]) {
		w.suspect = w.fault(record.Seq, fmt.Sprintf("the one that was signed here was changed or removed, or the one at offset %d was inserted", record.Offset))
	}
	return w.check(ctx)
}

// check compares the tree with the checkpoints of its size.
func (w *walk) check(ctx context.Context) (*Fault, error) {
	for ; len(w.due) > 0 && w.due[0].Size == w.size; w.due = w.due[1:] {
		if same, err := w.matches(ctx, w.due[0].TreeHead); err != nil || !same {
			return cmp.Or(w.suspect, w.fault(w.proven+1, fmt.Sprintf("this or a later record, up to %d, is not what was signed at %s", w.size, w.due[0].Time))), err
		}
		w.signed = w.size
		if w.due[0].witnessed {
			w.proven = w.size
		}
	}
	return nil, nil
}
