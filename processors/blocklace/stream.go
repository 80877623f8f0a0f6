package blocklace

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

// Version changes whenever a verdict, or a snapshot's form or meaning, may have.
const Version = "1"

// RuleEquivocation is the rule of a finding that carries a proof. An objection to a block has an error's code for its rule.
const RuleEquivocation = "equivocation"

// WaiverRecord lifts the objection to an equivocator whom policy does not shut out.
const WaiverRecord = "onEquivocation=record"

// These keep a verdict within one record. The state still learns of every fork.
const (
	maxMissing       = 16
	maxEquivocations = 200
	maxProofBytes    = 32 << 10 // for all of a verdict's proofs together
)

// Decide returns the verdict on an input. It leaves the state as it was.
func (s *State) Decide(policy control.Policy, at events.Link, in *events.BlockInput) *events.BlockVerdict {
	v := &events.BlockVerdict{Link: at, Input: *in, RuleVersion: Version, Rejection: in.Stamp.Rejection}
	if v.Rejection != nil || in.Kind == events.BlockSignature {
		return v
	}
	if err := s.decide(policy, v); err != nil {
		v = &events.BlockVerdict{Link: at, Input: *in, RuleVersion: Version, Rejection: events.AsRejection(err, events.CodeInternal)}
	}
	if in.Kind == events.BlockAppend && !v.Stored() && !v.Retry { // it will never be signed, so it is no evidence
		v.Input.Content = cmp.Or(in.Masked, in.Content)
	}
	return v
}

func (s *State) decide(policy control.Policy, v *events.BlockVerdict) error {
	in := &v.Input
	v.Decision, v.Hash, v.Status = &events.Decision{AuditID: events.Blocks.AuditID(&v.Link)}, in.Hash, events.BlockRefused
	author := policy.Author(in.Stamp.Tenant, in.Author)
	if forged := forgery(author, in); forged != nil { // before retries, so that whoever can't sign can't use up an event id
		v.Decision.Raise(*forged)
		return nil
	}
	graph := s.graph(in.Stamp.Tenant)
	v.Equivocator = graph.Equivocated(in.Author)
	if first := s.retries.Find(&in.Stamp, in.Author, v.Link.Clock); first != nil {
		if conflict := first.Conflict(&in.Stamp, in.BodyHash); conflict != nil {
			return conflict
		}
		v.Retry, v.Status = true, events.BlockDuplicate
		v.Decision = cmp.Or(first.Decision, &events.Decision{AuditID: first.AuditID(events.Blocks.Code, v.Link.Partition), Verdict: events.Allow})
		if in.Kind == events.BlockAppend {
			b := graph.appended(in.Author, first.Seq)
			v.Hash, v.Parents = b.Hash.String(), Texts(b.Parents)
		}
		return nil
	}
	if in.Kind == events.BlockAppend {
		if v.Decision.Raise(objections(policy, author, v)...); !v.Decision.Allowed() {
			return nil
		}
		if err := chooseParents(graph, v); err != nil {
			return err
		}
		return s.try(policy, graph, v)
	}
	// A block that policy stops still joins the lace: honest blocks may name it, and would wait for ever.
	err := s.try(policy, graph, v)
	v.Decision.Raise(objections(policy, author, v)...)
	return err
}

// forgery returns the objection to a block that is not its author's, or nil.
func forgery(author *control.Entry, in *events.BlockInput) *events.Objection {
	if in.Fault == nil && author != nil && author.Author.PublicKey == in.PublicKey {
		return nil
	}
	fault := cmp.Or(in.Fault, events.Reject(CodeUnknownAuthor, "the author's key was withdrawn as the block arrived"))
	return &events.Objection{
		Rule: fault.Code, Verdict: events.Block, Matched: in.Author,
		Reason: "The envelope does not verify: " + fault.Cause + ".", Safer: "Send the block as it was signed, under a registered key.",
	}
}

// appended returns an author's block with a Ref. One that Sluice appended never waited, so it is there.
func (g *Graph) appended(author string, ref int64) Block {
	at := g.last(author)
	for at != 0 && g.nodes[at].ref != ref {
		at = g.nodes[at].previous
	}
	return g.block(at)
}

func chooseParents(graph *Graph, v *events.BlockVerdict) error {
	parents, err := ParseHashes(v.Input.Parents)
	if request, _ := ParseHash(v.Input.Answers); graph.places[request] != 0 {
		parents = append(parents, request)
	}
	if err == nil {
		parents, err = graph.NextParents(v.Input.Author, parents)
	}
	v.Parents = Texts(parents)
	v.Hash = (&Envelope{Author: v.Input.Author, Content: jsontext.Value(v.Input.Content), Parents: v.Parents}).Sum().String()
	return err
}

func (s *State) try(policy control.Policy, graph *Graph, v *events.BlockVerdict) error {
	room := maxProofBytes
	outcome, err := graph.Try(blockOf(v), func(fork Fork) {
		own := fork.Author() == v.Input.Author
		v.Equivocator = v.Equivocator || own
		if len(v.Equivocations) == maxEquivocations {
			return
		}
		e := s.equivocation(&v.Link, fork)
		e.ShutOut = own && v.Input.ShutOut || shutsOut(policy.Author(v.Input.Stamp.Tenant, e.Author))
		e.Proof = s.proofText(v, graph.Proof(fork), room)
		v.Equivocations, room = append(v.Equivocations, e), room-len(e.Proof)
	})
	v.Status, v.Released, v.Missing = outcome.Status, outcome.Released, Texts(outcome.Missing[:min(len(outcome.Missing), maxMissing)])
	return err
}

// blockOf is for a verdict whose hashes admission has read.
func blockOf(v *events.BlockVerdict) Block {
	hash, _ := ParseHash(v.Hash)
	parents, _ := ParseHashes(v.BlockParents())
	return Block{Hash: hash, Author: v.Input.Author, Parents: parents, Ref: v.Link.Seq, Time: v.Link.Clock.UnixMilli(), Size: uint32(len(v.Input.Content))}
}

func shutsOut(author *control.Entry) bool {
	return author != nil && author.Author.OnEquivocation == control.EquivocationBlock
}

func objections(policy control.Policy, author *control.Entry, v *events.BlockVerdict) (all []events.Objection) {
	if frozen := policy.Frozen(author.Tenant, v.Input.Author); frozen != nil {
		all = append(all, *frozen)
	}
	if !v.Equivocator {
		return all
	}
	objection := events.Objection{
		Rule: CodeEquivocator, Verdict: events.Block, Matched: v.Input.Author,
		Reason: "The author has signed two blocks of which neither is an ancestor of the other.", Safer: "Ask an operator to review the proof.",
	}
	if !v.Input.ShutOut && !shutsOut(author) {
		objection.Waiver = WaiverRecord
	}
	return append(all, objection)
}

func (s *State) equivocation(at *events.Link, fork Fork) events.Equivocation {
	return events.Equivocation{Author: fork.Author(), Blocks: fork.Hashes(), Records: []string{s.auditID(at, fork[0].Ref), s.auditID(at, fork[1].Ref)}}
}

// proofText returns a proof's envelopes as JSON Lines, or nothing unless all are at hand and fit.
func (s *State) proofText(v *events.BlockVerdict, proof []Block, room int) string {
	var lines []byte
	for _, b := range proof {
		kept := s.recent.find(b.Ref)
		if b.Ref == v.Link.Seq {
			kept = quotable(v)
		}
		if kept == nil || kept.Signature == "" {
			return ""
		}
		envelope := Envelope{jsontext.Value(kept.Content), b.Hash.String(), kept.Signature, Texts(b.Parents), b.Author}
		if lines = slices.Concat(lines, envelope.JSON(), []byte("\n")); len(lines) > room {
			return ""
		}
	}
	return string(lines)
}
