// Package replay decides history again from the log, through the live processors' own functions. It has no side effects.
package replay

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/sourcegraph/conc/pool"

	"example.com/sluice/internal/stream"
)

// maxListed caps the differences that a report spells out.
const maxListed = 100

// A Report is the outcome of Verify.
type Report struct {
	Streams []*Tally `json:"streams"`
	// Differences has the first of those that were not reproduced.
	Differences []Difference `json:"differences"`

	mu sync.Mutex
}

// A Tally counts one stream's records.
type Tally struct {
	Stream     string `json:"stream"`
	Records    int64  `json:"records"`
	Reproduced int64  `json:"reproduced"`
	// OtherRules counts, by rule version, the records that another version made.
	OtherRules map[string]int64 `json:"other_rule_versions,omitempty"`
}

// A Difference is a record that replay decided otherwise.
type Difference struct {
	AuditID string `json:"audit_id"`
	// RuleVersion is set if another version of the rules made the record.
	RuleVersion string         `json:"rule_version,omitempty"`
	Recorded    jsontext.Value `json:"recorded"`
	Replayed    jsontext.Value `json:"replayed"`
}

// OK reports whether every record was reproduced.
func (r *Report) OK() bool { return len(r.Differences) == 0 }

// Verify decides every record of every stream again, and compares. It calls progress, if
// set, with the number of records done so far. A log that is damaged or trimmed is an error.
func Verify(ctx context.Context, log *stream.Log, progress func(records int64)) (*Report, error) {
	v := &verifier{log: log, policies: stream.NewPolicies(log), report: &Report{}, progress: progress}
	following, stop := context.WithCancel(ctx)
	var follower sync.WaitGroup
	follower.Go(func() { _ = v.policies.Run(following) })
	defer follower.Wait()
	defer stop()

	for _, verify := range []func() error{
		func() error { return verifyStream(ctx, v, stream.Control) },
		func() error { return verifyStream(ctx, v, stream.Actions) },
		func() error { return verifyStream(ctx, v, stream.Messages) },
		func() error { return verifyStream(ctx, v, stream.Deliveries) },
		func() error { return verifyStream(ctx, v, stream.Calls) },
		func() error { return verifyStream(ctx, v, stream.Delegations) },
		func() error { return verifyStream(ctx, v, stream.Blocks) },
	} {
		if err := verify(); err != nil {
			return nil, err
		}
	}
	return v.report, nil
}

type verifier struct {
	log      *stream.Log
	policies *stream.Policies
	report   *Report
	progress func(int64)
	done     int64
}

func verifyStream[I, V any](ctx context.Context, v *verifier, p *stream.Processor[I, V]) error {
	partitions, err := v.log.Partitions(ctx, p.VerdictTopic())
	if err != nil {
		return err
	}
	tally := &Tally{Stream: p.Name, OtherRules: map[string]int64{}}
	v.report.Streams = append(v.report.Streams, tally)
	workers := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError().WithMaxGoroutines(runtime.GOMAXPROCS(0))
	for partition := range partitions {
		workers.Go(func(ctx context.Context) error {
			reader, err := stream.NewReader(ctx, v.log, p.Stream, partition, stream.Cursor{})
			if err != nil {
				return err
			}
			defer reader.Close()
			machine := stream.NewMachine(p, partition)
			return reader.Drain(ctx, func(record *stream.Record[V]) error {
				ruleVersion, difference, err := redecide(ctx, v.policies, p, machine, record)
				if err == nil {
					v.count(tally, ruleVersion, difference)
				}
				// The recorded verdict is what happened, so one difference does not spread to the next.
				machine.Evolve(record.Verdict, record.Hash)
				return err
			})
		})
	}
	return workers.Wait()
}

// redecide returns the record's rule version if it is not this build's, and how its verdict differs, if it does.
func redecide[I, V any](ctx context.Context, policies *stream.Policies, p *stream.Processor[I, V], machine *stream.Machine[I, V], record *stream.Record[V]) (string, *Difference, error) {
	link, input, _ := p.Parts(record.Verdict)
	at := machine.Link(input, link.SourceGeneration, link.SourceOffset)
	policy, err := policies.At(ctx, at.PolicyVersion)
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", p.AuditID(link), err)
	}
	verdict, value, err := machine.Decide(policy, at, input)
	if err != nil || bytes.Equal(value, record.Value) {
		return "", nil, err
	}
	// The record may be in an older schema, or the same but for the version of the rules.
	var ruleVersion string
	if was, now := p.RuleVersion(record.Verdict), p.RuleVersion(verdict); *was != *now {
		ruleVersion, *now = *was, *was
	}
	recorded, err := json.Marshal(record.Verdict)
	if err != nil {
		return "", nil, err
	}
	replayed, err := json.Marshal(verdict)
	if err != nil || bytes.Equal(recorded, replayed) {
		return ruleVersion, nil, err
	}
	return ruleVersion, &Difference{p.AuditID(link), ruleVersion, recorded, replayed}, nil
}

func (v *verifier) count(tally *Tally, ruleVersion string, difference *Difference) {
	v.report.mu.Lock()
	defer v.report.mu.Unlock()
	tally.Records++
	if ruleVersion != "" {
		tally.OtherRules[ruleVersion]++
	}
	if difference == nil {
		tally.Reproduced++
	} else if len(v.report.Differences) < maxListed {
		v.report.Differences = append(v.report.Differences, *difference)
	}
	if v.done++; v.progress != nil && v.done%(1<<16) == 0 {
		v.progress(v.done)
	}
}
