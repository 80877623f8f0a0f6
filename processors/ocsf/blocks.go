package ocsf

import (
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/processors/blocklace"
)

// OfBlock returns the records of a verdict on the blocks stream.
func OfBlock(v *events.BlockVerdict) []Record {
	if v.Rejection != nil {
		return []Record{ofRejected(events.Blocks.Rejected(v))}
	}
	if !v.Evaluated() {
		return nil
	}
	in, operation := &v.Input, "verify_block"
	if in.Kind == events.BlockAppend {
		operation = "append_block"
	}
	record := ofDecision(operation, v.Decision, &in.Stamp, in.Author, v.Link.PolicyVersion)
	record.Unmapped = struct {
		Verdict    string             `json:"verdict"`
		Status     string             `json:"status"`
		Hash       string             `json:"block_hash,omitzero"`
		Parents    []string           `json:"parents"`
		Content    string             `json:"content"`
		Objections []events.Objection `json:"objections,omitempty"`
	}{v.Decision.Verdict, v.Status, v.Hash, v.BlockParents(), record.clip(string(in.Shown())), v.Decision.Objections}
	return appendFindings([]Record{record}, BlockFindings(v))
}

// BlockFindings returns those of a verdict: each equivocation that it exposed, with its proof, and any other cause to block.
func BlockFindings(v *events.BlockVerdict) (found []Finding) {
	if !v.Evaluated() {
		return nil
	}
	id, stamp := v.Decision.AuditID, &v.Input.Stamp
	if len(v.Equivocations) == 0 || v.Decision.Ruling().Rule != blocklace.CodeEquivocator {
		found = findings(v.Decision, stamp, v.Input.Author)
	}
	for _, e := range v.Equivocations {
		finding := Finding{AuditID: id, Agent: e.Author, Stamp: stamp, Proof: e.Proof}
		finding.Objection = events.Objection{
			Rule: blocklace.RuleEquivocation, Verdict: events.Block, Matched: strings.Join(e.Blocks, " "), Earlier: e.Records,
			Reason: "The author signed two blocks of which neither is an ancestor of the other. The proof is at " + e.ProofURL() + ".",
			Safer:  "Name the author's last block as a parent of each new one.",
		}
		if !e.ShutOut {
			finding.Waiver = blocklace.WaiverRecord
		}
		found = appendFinding(found, finding)
	}
	return found
}
