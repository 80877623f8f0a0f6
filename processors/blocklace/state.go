package blocklace

import (
	"cmp"
	"slices"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/retry"
)

const (
	// MaxWait is how long a block in the stream waits for its parents. It stays in the log, and can be sent again.
	MaxWait = 24 * time.Hour
	// maxRecentBytes caps the content that a partition keeps at hand for proofs.
	maxRecentBytes = 4 << 20
)

// State is the fold of one partition of the blocks stream: a Graph for each tenant. A block's Ref is
// the sequence number of the verdict that holds its content, and its Time is in Unix milliseconds.
type State struct {
	graphs  map[string]*Graph
	retries *retry.Memory
	recent  recent
	// salts has the first link of each generation of the log, to give the audit id of any Ref.
	salts []events.Link
	swept time.Time
	// listing is what the last query paged through. It is no part of the fold.
	listing listing
}

// NewState returns the state of an empty partition.
func NewState() *State { return &State{graphs: map[string]*Graph{}, retries: retry.New()} }

func (s *State) graph(tenant string) *Graph {
	if graph := s.graphs[tenant]; graph != nil {
		return graph
	}
	return NewGraph(DefaultLimits)
}

// Evolve folds the partition's next verdict.
func (s *State) Evolve(v *events.BlockVerdict) {
	in, at := &v.Input, &v.Link
	if len(s.salts) == 0 || s.salts[len(s.salts)-1].Salt() != at.Salt() {
		s.salts = append(s.salts, events.Link{Partition: at.Partition, Seq: at.Seq, SourceGeneration: at.SourceGeneration})
	}
	if v.Stored() {
		s.graphs[in.Stamp.Tenant] = s.graph(in.Stamp.Tenant)
		_, _ = s.graphs[in.Stamp.Tenant].Add(blockOf(v)) // Decide has tried it
		s.recent.add(quotable(v))
	}
	if decision := v.Decision; v.Evaluated() && v.Status != events.BlockRefused {
		if len(decision.Objections) == 0 {
			decision = nil
		}
		s.retries.Remember(at, &in.Stamp, in.Author, in.BodyHash, decision, false)
	}
	if in.Kind == events.BlockSignature {
		hash, _ := ParseHash(in.Hash) // the gateway wrote it
		b, _ := s.graph(in.Stamp.Tenant).Get(hash)
		if kept := s.recent.find(b.Ref); kept != nil {
			kept.Signature = in.Signature
		}
	}
	if hour := at.Clock.Truncate(time.Hour); hour.After(s.swept) {
		s.swept = hour
		for _, graph := range s.graphs {
			graph.Expire(hour.Add(-MaxWait).UnixMilli())
		}
	}
}

// auditID returns the id of the record with a sequence number, which may be that of the next link.
func (s *State) auditID(next *events.Link, seq int64) string {
	at := *next
	for _, first := range s.salts {
		if first.Seq <= seq && seq != next.Seq {
			at = first
		}
	}
	at.Seq = seq
	return events.Blocks.AuditID(&at)
}

// A quote is what a proof needs of a block, beyond what a Graph has.
type quote struct {
	Ref                int64
	Content, Signature string
}

func (q *quote) bytes() int { return 192 + len(q.Content) }

// quotable returns nil for a block that must not, or could not, be in a verdict's proof.
func quotable(v *events.BlockVerdict) *quote {
	if len(v.Input.Secrets) > 0 || len(v.Input.Content) > maxProofBytes {
		return nil
	}
	return &quote{v.Link.Seq, v.Input.Content, v.Input.Signature}
}

type recent struct {
	quotes []*quote // oldest first
	bytes  int
}

func (r *recent) add(q *quote) {
	if q == nil {
		return
	}
	for r.quotes, r.bytes = append(r.quotes, q), r.bytes+q.bytes(); r.bytes > maxRecentBytes; r.quotes = r.quotes[1:] {
		r.bytes -= r.quotes[0].bytes()
		r.quotes[0] = nil
	}
}

func (r *recent) find(ref int64) *quote {
	if i, found := slices.BinarySearchFunc(r.quotes, ref, func(q *quote, ref int64) int { return cmp.Compare(q.Ref, ref) }); found {
		return r.quotes[i]
	}
	return nil
}
