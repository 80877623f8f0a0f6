package gateway

import (
	"context"
	"math"
	"net/http"
	"slices"
	"strconv"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/blocklace"
	"example.com/sluice/processors/control"
)

// queryLace asks about the caller's lace, and about the path's block if it names one.
func (g *Gateway) queryLace(ctx context.Context, c *call, kind string, from, limit int) (*events.BlockAnswer, error) {
	hash, ancestor := c.r.PathValue("hash"), c.r.PathValue("ancestor")
	for _, text := range []string{hash, ancestor} {
		if _, err := blocklace.ParseHash(text); text != "" && err != nil {
			return nil, err
		}
	}
	query := events.Query{Kind: kind, Tenant: c.tenant, ID: hash, Limit: limit, Block: &events.BlockQuery{Ancestor: ancestor, From: from}}
	answer, err := g.Blocks.Query(ctx, admit.BlockPartition(&events.BlockInput{Stamp: c.stamp()}, g.Blocks.Partitions()), query)
	switch {
	case err != nil:
		return nil, err
	case events.Value(answer.Block).Found:
		return answer.Block, nil
	case kind == events.QueryProof:
		return nil, events.Reject(events.CodeNotFound, "that block is not one of the two in a proven equivocation")
	case kind == events.QueryBlock:
		return nil, events.Reject(events.CodeNotFound, "the lace has no such block")
	}
	return nil, events.Reject(events.CodeNotFound, "the lace has no such block, or it waits for its parents")
}

// lacePage is queryLace for the page that the caller asks for. It returns the next page's cursor too.
func (g *Gateway) lacePage(c *call, kind string) (answer *events.BlockAnswer, next string, err error) {
	limit, _, err := c.page()
	if err != nil {
		return nil, "", err
	}
	from, err := c.number("cursor", 0, 0, math.MaxInt32)
	if err != nil {
		return nil, "", events.ErrBadCursor
	}
	if answer, err = g.queryLace(c.ctx, c, kind, from, limit); err == nil && answer.Next > 0 {
		next = strconv.Itoa(answer.Next)
	}
	return answer, next, err
}

func (g *Gateway) laceTips(c *call) error {
	answer, next, err := g.lacePage(c, events.QueryTips)
	if err != nil {
		return err
	}
	return replyPage(c, "tips", answer.Blocks, next)
}

func (g *Gateway) laceForks(c *call) error {
	answer, next, err := g.lacePage(c, events.QueryForks)
	if err != nil {
		return err
	}
	return replyPage(c, "equivocations", equivocationsOf(answer.Forks), next)
}

func (g *Gateway) laceGraph(c *call) error {
	answer, next, err := g.lacePage(c, events.QueryGraph)
	if err != nil {
		return err
	}
	graph := client.LaceGraph{Nodes: answer.Blocks, Forks: equivocationsOf(answer.Forks)}
	graph.Totals.Blocks, graph.Totals.Waiting, graph.Totals.Equivocators = answer.Joined, answer.Waiting, answer.Equivocators
	for _, node := range graph.Nodes {
		for _, parent := range slices.Compact(slices.Sorted(slices.Values(node.Parents))) {
			graph.Edges = append(graph.Edges, client.LaceEdge{From: node.Hash, To: parent})
		}
	}
	if next != "" {
		graph.NextCursor = &next
	}
	return c.reply(http.StatusOK, graph)
}

func (g *Gateway) isAncestor(c *call) error {
	answer, err := g.queryLace(c.ctx, c, events.QueryAncestor, 0, 0)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, map[string]bool{"ancestor": answer.Ancestor})
}

func (g *Gateway) getBlock(c *call) error {
	answer, err := g.queryLace(c.ctx, c, events.QueryBlock, 0, 1)
	if err != nil {
		return err
	}
	blocks, err := g.withContent(c.ctx, answer.Blocks)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, blocks[0])
}

func (g *Gateway) blockTrail(c *call) error {
	answer, next, err := g.lacePage(c, events.QueryTrail)
	if err != nil {
		return err
	}
	blocks, err := g.withContent(c.ctx, answer.Blocks)
	if err != nil {
		return err
	}
	return replyPage(c, "blocks", blocks, next)
}

func (g *Gateway) withContent(ctx context.Context, nodes []events.BlockNode) ([]client.Block, error) {
	verdicts, err := g.Trail.Log.ReadBlocks(ctx, nodes)
	if err != nil {
		return nil, err
	}
	blocks := make([]client.Block, len(nodes))
	for i, v := range verdicts {
		if blocks[i] = (client.Block{BlockNode: nodes[i], Content: v.Input.Shown(), Secrets: v.Input.Secrets}); len(v.Input.Secrets) > 0 {
			continue
		}
		envelope, err := g.envelopeOf(ctx, v)
		if err != nil {
			return nil, err
		}
		blocks[i].Signature = envelope.Signature
	}
	return blocks, nil
}

// mayReadRaw refuses all but admins a record that holds a secret in clear, as only a block's can.
func (c *call) mayReadRaw(verdict any) error {
	if v, ok := verdict.(*events.BlockVerdict); ok && v.HoldsSecret() && !c.can(control.Admin) {
		return events.Reject(events.CodeForbidden, "the block holds a secret, so only an admin key can read it as it was signed")
	}
	return nil
}

// forkProof answers with envelopes as JSON Lines, straight from the log.
func (g *Gateway) forkProof(c *call) error {
	for from, begun := 0, false; ; begun = true {
		lines, next, err := g.proofPage(c, from)
		if err != nil && begun {
			panic(http.ErrAbortHandler) // a part must not pass for the whole
		} else if err != nil {
			return err
		}
		c.w.Header().Set("Content-Type", "application/x-ndjson")
		c.w.Header().Set("X-Content-Type-Options", "nosniff")
		_, _ = c.w.Write(lines) // if the caller has left, the next page fails
		if from = next; next == 0 {
			return nil
		}
	}
}

func (g *Gateway) proofPage(c *call, from int) (lines []byte, next int, err error) {
	ctx, cancel := context.WithTimeout(c.r.Context(), AnswerTimeout)
	defer cancel()
	answer, err := g.queryLace(ctx, c, events.QueryProof, from, maxPage)
	if err != nil {
		return nil, 0, err
	}
	verdicts, err := g.Trail.Log.ReadBlocks(ctx, answer.Blocks)
	for _, v := range verdicts {
		if err := c.mayReadRaw(v); err != nil {
			return nil, 0, err
		}
		envelope, err := g.envelopeOf(ctx, v)
		if err != nil {
			return nil, 0, err
		}
		lines = append(append(lines, envelope.JSON()...), '\n')
	}
	return lines, answer.Next, err
}
