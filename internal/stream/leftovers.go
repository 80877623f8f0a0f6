package stream

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"example.com/sluice/events"
)

// Leftovers are the records of a partition that its chain did not accept.
type Leftovers struct {
	// Harmless counts those before Stray that an owner could have written.
	Harmless int64
	// Stray is the first that none could have, if there is one.
	Stray *Stray
}

// A Stray is a record that was inserted without continuing the chain.
type Stray struct {
	Offset int64
	// After is the sequence number of the last accepted record before it.
	After   int64
	Problem string
}

// audit calls each for all of a partition's accepted records, as a Reader would, and also accounts for the others.
func audit[I, V any](ctx context.Context, l *Log, s events.Stream[I, V], partition int32, from Cursor, each func(*Record[V]) error) (found Leftovers, err error) {
	reader, err := NewReader(ctx, l, s, partition, from)
	if err != nil {
		return found, err
	}
	defer reader.Close()
	reader.yieldLeftovers = true
	a := &auditor[I, V]{Stream: s, log: l, partition: partition, seq: from.Seq, marks: []Cursor{from}, stride: maxBatch, rivals: map[string]*claim{}}
	err = reader.Drain(ctx, func(r *Record[V]) error {
		if r.Seq > 0 {
			a.pass(r)
			return each(r)
		}
		if found.Stray != nil {
			return nil
		}
		problem, err := a.explain(ctx, r)
		if problem != "" {
			found.Stray = &Stray{r.Offset, a.seq, problem}
		} else if err == nil {
			found.Harmless++
		}
		return err
	})
	return found, err
}

// An auditor holds a fixed amount, however long the log is. A stale owner can be any distance
// behind, so the accepted records that a leftover is compared with are read again.
type auditor[I, V any] struct {
	events.Stream[I, V]
	log       *Log
	partition int32
	seq       int64
	// marks has the cursor at which the audit began, and one after every stride records from there.
	marks  []Cursor
	stride int64
	// window has up to two batches of accepted records, from around the last leftover.
	window map[inputPlace]*claim
	// rivals are the latest harmless leftovers that are not duplicates, by hash.
	rivals map[string]*claim
}

const (
	maxMarks  = 1024
	maxRivals = 8 * maxBatch
)

// An inputPlace is where an input stands in a work topic.
type inputPlace struct{ generation, offset int64 }

// A claim is what a record says of itself.
type claim struct {
	events.Link
	hash, input Hash
	build       build
}

// A build is what a record shows of the Sluice that wrote it.
type build struct {
	schema int
	rules  string
}

func (c *claim) source() inputPlace { return inputPlace{c.SourceGeneration, c.SourceOffset} }

func (a *auditor[I, V]) claimOf(r *Record[V]) (*claim, error) {
	link, input, _ := a.Parts(r.Verdict)
	schema, _, _ := events.Unframe(r.Value)                                        // it has been decoded
	rules := reflect.ValueOf(r.Verdict).Elem().FieldByName("RuleVersion").String() // every verdict has it
	encoded, err := a.Inputs.Encode(input)
	return &claim{*link, r.Hash, HashOf(encoded), build{schema, rules}}, err
}

func (a *auditor[I, V]) pass(r *Record[V]) {
	if a.seq = r.Seq; (r.Seq-a.marks[0].Seq)%a.stride != 0 {
		return
	}
	if a.marks = append(a.marks, r.Cursor()); len(a.marks) > maxMarks {
		for i := range maxMarks/2 + 1 {
			a.marks[i] = a.marks[2*i]
		}
		a.marks, a.stride = a.marks[:maxMarks/2+1], 2*a.stride
	}
}

// explain returns why no owner could have written a leftover, or nothing if one could.
//
// An owner decides at most a batch beyond the last record that it saw accepted, from the same work
// topic as every other. So the chain has, or later gets, a record for the same input. Deciding is
// deterministic, so the two differ only if another build began the branch.
func (a *auditor[I, V]) explain(ctx context.Context, r *Record[V]) (problem string, err error) {
	left, err := a.claimOf(r)
	switch {
	case err != nil:
		return fmt.Sprintf("its input could not have been admitted: %v", err), nil
	case left.Partition != int(a.partition):
		return fmt.Sprintf("it claims to be of partition %d", left.Partition), nil
	case left.Seq < 1 || left.Seq > a.seq+maxBatch:
		return fmt.Sprintf("it claims to be record %d, which no owner could have reached", left.Seq), nil
	case left.Seq <= a.marks[0].Seq: // the record that it lost to has expired
		a.noteRival(left)
		return "", nil
	}
	accepted, err := a.find(ctx, left)
	switch {
	case err != nil:
		return "", err
	case accepted == nil:
		return fmt.Sprintf("it claims to be record %d, and no accepted record there is for its input", left.Seq), nil
	case accepted.hash == left.hash:
		return "", nil
	case accepted.input != left.input:
		return fmt.Sprintf("it claims to be for the input of record %d, but holds another", accepted.Seq), nil
	}
	switch parent := a.rivals[string(left.Prev)]; {
	case parent != nil && parent.build == left.build && parent.Seq+1 == left.Seq && parent.SourceOffset < left.SourceOffset:
	case accepted.build == left.build:
		return fmt.Sprintf("it differs from record %d, which decided the same input under the same rules", accepted.Seq), nil
	case accepted.Seq != left.Seq || !accepted.Clock.Equal(left.Clock) || accepted.PolicyVersion != left.PolicyVersion:
		return fmt.Sprintf("it has the input of record %d, but not its number, clock and policy version", accepted.Seq), nil
	}
	a.noteRival(left)
	return "", nil
}

func (a *auditor[I, V]) noteRival(left *claim) {
	if len(a.rivals) == maxRivals {
		clear(a.rivals)
	}
	a.rivals[string(left.hash[:])] = left
}

// find returns the accepted record for a leftover's place in the work topic, or nil. It may be
// later in the log than the leftover, if that followed a failed write.
func (a *auditor[I, V]) find(ctx context.Context, left *claim) (*claim, error) {
	if known := a.window[left.source()]; known != nil {
		return known, nil
	}
	first := a.marks[0].Seq
	after := first + (left.Seq-first-1)/maxBatch*maxBatch
	a.window = map[inputPlace]*claim{}
	err := read(ctx, a.log, a.Stream, a.partition, a.marks[(after-first)/a.stride], func(r *Record[V]) error {
		if r.Seq > after+2*maxBatch {
			return ErrEnough
		}
		if r.Seq <= after {
			return nil
		}
		accepted, err := a.claimOf(r)
		a.window[accepted.source()] = accepted
		return err
	})
	if errors.Is(err, ErrDamaged) { // the audit itself will come to the damage
		err = nil
	}
	return a.window[left.source()], err
}
