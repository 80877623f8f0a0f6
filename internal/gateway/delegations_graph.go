package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/control"
	"example.com/sluice/sinks/clickhouse"
)

const maxGraphActions = 10_000 // a page

// delegationGraph answers with a page of hops, newest first, and all that hangs on them.
func (g *Gateway) delegationGraph(c *call) error {
	limit, cursor, err := c.page()
	if err = cmp.Or(c.only("credential", "root", "hop", "limit", "cursor"), err); err != nil {
		return err
	}
	query := c.r.URL.Query()
	filter := clickhouse.HopFilter{Tenant: c.tenant, ID: query.Get("hop"), Root: query.Get("root"), Credential: query.Get("credential"), Before: cursor, Limit: limit + 1}
	graph := &grapher{policy: c.policy, tenant: c.tenant, nodes: map[string]bool{}, edges: map[client.Edge]bool{}}
	err = g.fromTables(c, "", func(ctx context.Context) error {
		hops, err := g.Tables.Hops(ctx, filter)
		if err != nil {
			return err
		}
		if len(hops) > limit {
			hops = hops[:limit]
			graph.NextCursor = new(fmt.Sprintf("%d.%s", hops[limit-1].Input.Stamp.Time.UnixMilli(), hops[limit-1].Decision.AuditID))
		}
		actions, err := g.Tables.ActionsUnder(ctx, c.tenant, hops, maxGraphActions+1)
		graph.Truncated = len(actions) > maxGraphActions
		graph.draw(hops, actions[:min(len(actions), maxGraphActions)])
		return err
	})
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, graph.Graph)
}

type grapher struct {
	client.Graph
	policy control.Policy
	tenant string
	nodes  map[string]bool
	edges  map[client.Edge]bool
}

// add draws a node once, and an edge to it unless from is empty.
func (g *grapher) add(from, kind string, node client.Node) {
	if !g.nodes[node.ID] {
		g.nodes[node.ID], g.Nodes = true, append(g.Nodes, node)
	}
	if edge := (client.Edge{From: from, To: node.ID, Kind: kind}); from != "" && !g.edges[edge] {
		g.edges[edge], g.Edges = true, append(g.Edges, edge)
	}
}

// draw goes from oldest to newest, so that a record's parent is always an earlier hop and there is no cycle.
func (g *grapher) draw(hops []*events.DelegationVerdict, actions []events.DelegatedAction) {
	recorded := map[string]string{}
	for _, v := range slices.Backward(hops) {
		in := &v.Input
		hop := client.Node{
			ID: v.Decision.AuditID, Kind: client.NodeHop, Label: in.Capability, Status: v.Decision.Verdict, Time: in.Stamp.Time,
			Agent: in.Agent, Callee: in.Callee, Rule: v.Decision.Ruling().Rule, RecordHash: v.RecordHash,
		}
		g.add(g.drawChain(in), client.EdgePresents, hop)
		// Only a proof makes the parent more than a claim.
		if parent := events.Value(in.ParentRecordHash); parent != "" && v.Proved {
			if recorded[parent] == "" {
				recorded[parent] = "record:" + parent
				g.add("", "", client.Node{ID: recorded[parent], Kind: client.NodeRecord, Label: events.Clip(parent, 12), RecordHash: parent})
			}
			g.add(recorded[parent], client.EdgePrecedes, hop)
		}
		recorded[v.RecordHash] = hop.ID
	}
	for _, a := range actions {
		g.add(a.Delegation, client.EdgeAuthorizes, client.Node{ID: a.AuditID, Kind: client.NodeAction, Label: a.Command, Status: a.Verdict, Time: a.Time, Agent: a.Agent, TaskID: a.TaskID})
	}
}

// drawChain returns the id of the last credential. Each has its status as of now, which its descendants inherit.
func (g *grapher) drawChain(in *events.DelegationInput) (last string) {
	if last = in.Root().Issuer; last == "" {
		return ""
	}
	root := client.Node{ID: last, Kind: client.NodeRoot, Label: last[:12], Status: "untrusted"}
	if trust := g.policy.TrustIn(g.tenant, last); trust != nil {
		if root.Status = "trusted"; trust.Name != "" {
			root.Label = trust.Name
		}
	}
	g.add("", "", root)
	var issuers []string
	status := "valid"
	for _, c := range in.Chain {
		if issuers = append(issuers, c.Issuer); g.policy.Revoked(g.tenant, c.Digest, issuers) {
			status = "revoked"
		} else if status == "valid" && c.NotAfter != nil && *c.NotAfter < stream.Now().Unix() {
			status = "expired"
		}
		g.add(last, client.EdgeDelegates, client.Node{ID: c.Digest, Kind: client.NodeCredential, Label: c.ID, Status: status, Subject: c.Subject, Scope: c.Scope})
		last = c.Digest
	}
	return last
}
