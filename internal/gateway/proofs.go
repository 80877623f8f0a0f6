package gateway

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/stream"
	"example.com/sluice/replay/trail"
)

func checkpointOf(c *trail.Checkpoint) client.Checkpoint {
	return client.Checkpoint{Origin: c.Origin(), Stream: c.Stream, Partition: c.Partition, Size: c.Size, Root: c.Root, Time: c.Time.UTC(), Note: c.Note}
}

func (g *Gateway) checkpoints(sign bool) func(*call) error {
	return func(c *call) error {
		newest, err := g.Trail.Checkpoints(c.r.Context(), sign)
		if err != nil {
			return err
		}
		answer := client.Checkpoints{PublicKey: g.Trail.PublicKey()}
		for _, checkpoint := range newest {
			answer.Checkpoints = append(answer.Checkpoints, checkpointOf(checkpoint))
		}
		return c.reply(http.StatusOK, answer)
	}
}

var errNoRecord = events.Reject(events.CodeNotFound, "%v", trail.ErrNotFound)

func (g *Gateway) proveRecord(c *call) error {
	id := events.CaseID(c.r.PathValue("id"))
	code, partition, seq, ok := events.ParseID(id)
	place := slices.IndexFunc(stream.Chains, func(chain stream.Chain) bool { return chain.Code == code })
	if !ok || place < 0 {
		return errNoRecord
	}
	chain := &stream.Chains[place]
	proof, err := g.Trail.Prove(c.r.Context(), chain.Name, partition, seq)
	if errors.Is(err, trail.ErrNotFound) || err == nil && (chain.AuditID(proof.Record.Link) != id || proof.Record.Stamp.Tenant != c.tenant) {
		return errNoRecord
	}
	if err == nil && awaitsJudge(proof.Record.Verdict) { // the verdict is in a later record
		err = g.fromTables(c, chain.Name, func(ctx context.Context) error {
			later, err := g.Tables.DecisionSeq(ctx, chain.Name, c.tenant, id)
			if err == nil && later > 0 {
				proof, err = g.Trail.Prove(ctx, chain.Name, partition, int64(later))
			}
			return err
		})
	}
	if err == nil && proof.Record.Stamp.Tenant != c.tenant {
		err = errNoRecord
	}
	if err == nil {
		err = c.mayReadRaw(proof.Record.Verdict)
	}
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, client.InclusionProof{
		AuditID: id, Index: proof.Record.Seq - 1, Record: proof.Record.Value, Hashes: bytesOf(proof.Hashes), Checkpoint: checkpointOf(proof.Checkpoint),
	})
}

func awaitsJudge(verdict any) bool {
	switch v := verdict.(type) {
	case *events.ActionVerdict:
		return events.Value(v.Case).Awaiting == events.AwaitJudge
	case *events.MessageVerdict:
		return v.Pending != ""
	}
	return false
}

func bytesOf(hashes []tlog.Hash) (all [][]byte) {
	for _, hash := range hashes {
		all = append(all, hash[:])
	}
	return all
}

func (g *Gateway) proveGrowth(c *call) error {
	from, err := c.number("from", 0, 1, math.MaxInt)
	if err != nil {
		return err
	}
	to, err := c.number("to", 0, 0, math.MaxInt)
	if err != nil {
		return err
	}
	partition, err := strconv.ParseInt(c.r.PathValue("partition"), 10, 32)
	if err != nil {
		return errNoRecord
	}
	hashes, checkpoint, err := g.Trail.ProveGrowth(c.r.Context(), c.r.PathValue("stream"), int32(partition), int64(from), int64(to))
	if errors.Is(err, trail.ErrNotFound) {
		return errNoRecord
	}
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, client.ConsistencyProof{From: int64(from), To: cmp.Or(int64(to), checkpoint.Size), Hashes: bytesOf(hashes), Checkpoint: checkpointOf(checkpoint)})
}
