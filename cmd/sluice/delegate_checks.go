package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/terminal"
	"example.com/sluice/processors/delegation/ca2a"
)

// delegationChecks are commands under verify.
type delegationChecks struct {
	Chain verifyChainCommand `cmd:"" help:"Check a cA2A delegation chain, with no server. Exits 1 if it does not verify."`
}

type verifyChainCommand struct {
	JSON         bool      `name:"json" help:"Print the result as JSON."`
	TrustedRoot  keyList   `placeholder:"HEX" help:"The public keys that may start the chain. With none, no chain verifies."`
	AtTime       *unixTime `placeholder:"TIME" help:"Check as of this time, in Unix seconds or RFC 3339. The default is now."`
	MaxDepth     int64     `default:"8" placeholder:"N" help:"The deepest credential. The root's depth is 0."`
	Revocations  string    `placeholder:"FILE" help:"A snapshot of revocations to check against."`
	MaxStaleness *int64    `placeholder:"SECONDS" help:"Fail unless that snapshot is at most this old."`
	Records      string    `placeholder:"FILE" help:"Native provenance records that must match the chain."`
	Lineage      string    `placeholder:"FILE" help:"TRACE records that the chain's delegates must have signed."`
	MaxAge       *int64    `placeholder:"SECONDS" help:"Fail if one of those is older than this."`
	File         string    `arg:"" help:"The chain, or - for standard input."`
}

// keyList is a flag that may be repeated, and takes all the public keys that follow it.
type keyList []string

func (l *keyList) Decode(c *kong.DecodeContext) error {
	for first := true; first || ca2a.IsKey(strings.ToLower(c.Scan.Peek().String())); first = false {
		for key := range strings.SplitSeq(strings.ToLower(c.Scan.Pop().String()), ",") {
			if key = strings.TrimSpace(key); !ca2a.IsKey(key) {
				return errors.New("expected an Ed25519 public key, as 64 hex digits")
			}
			*l = append(*l, key)
		}
	}
	return nil
}

func (c *verifyChainCommand) Run() error {
	if c.MaxAge != nil && c.Lineage == "" {
		return errors.New("--max-age needs a --lineage to check")
	}
	var revocations []byte
	audit := ca2a.Audit{MaxAge: c.MaxAge}
	for into, path := range map[*[]byte]string{&audit.Chain: c.File, &audit.Records: c.Records, &audit.Lineage: c.Lineage, &revocations: c.Revocations} {
		var err error
		if *into, err = readParsed(path, func(text []byte) ([]byte, error) { return text, nil }); err != nil {
			return err
		}
	}
	return c.print(c.verify(audit, revocations))
}

func (c *verifyChainCommand) verify(audit ca2a.Audit, revocations []byte) ca2a.Verdict {
	var snapshot *ca2a.Snapshot
	var err error
	if revocations != nil {
		if snapshot, err = ca2a.ParseSnapshot(revocations); err != nil {
			return ca2a.Refused(err)
		}
	}
	now := *cmp.Or((*int64)(c.AtTime), new(time.Now().Unix()))
	verifier := ca2a.Verifier{Roots: c.TrustedRoot, MaxDepth: c.MaxDepth, Revoked: snapshot.Revoked((*int64)(c.AtTime))}
	verdict := audit.Run(now, func(string) ca2a.Verifier { return verifier })
	if verdict.Verified && c.MaxStaleness != nil {
		if err := snapshot.Fresh(now, *c.MaxStaleness); err != nil {
			return ca2a.Refused(err)
		}
	}
	return verdict
}

func (c *verifyChainCommand) print(v ca2a.Verdict) (err error) {
	switch {
	case c.JSON:
		err = printJSON(v)
	case v.Verified:
		fmt.Println("verified")
		for _, field := range [][2]string{
			{"root", v.Root}, {"hops", strconv.Itoa(v.Hops)}, {"subject", v.Subject}, {"scope", strings.Join(v.LeafScope, ", ")},
			{"digest", v.Digests[v.Hops-1]}, {"status", v.Revocation}, {"records", v.Records}, {"lineage", v.Lineage},
		} {
			terminal.Field(os.Stdout, field[0], field[1])
		}
	default:
		fmt.Printf("%s: %s\n", v.Code, terminal.Line(v.Error))
	}
	if err == nil && !v.Verified {
		return exitStatus(1)
	}
	return err
}

type delegatePresentCommand struct {
	outputFlags
	chainFlags
	Agent      string `help:"Your name, unless your API key is bound to one."`
	Callee     string `placeholder:"NAME" help:"The agent that it is for."`
	Parent     string `placeholder:"HASH" help:"The record of the hop before."`
	RecordID   string `name:"record-id" help:"The id of this hop's record. The default is random."`
	Payload    string `placeholder:"FILE" help:"Seal this and send it along."`
	Print      bool   `help:"Only print the hop, as a line for sluice produce delegations. It is good for a minute."`
	Capability string `arg:"" help:"What to ask for."`
}

func (c *delegatePresentCommand) Run(ctx context.Context, g *globals) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	metadata, err := c.prove(ctx, api)
	if err != nil {
		return err
	}
	message, err := json.Marshal(struct {
		Agent    string        `json:"agent,omitempty"`
		Callee   string        `json:"callee,omitempty"`
		Metadata ca2a.Metadata `json:"metadata"`
	}{c.Agent, c.Callee, metadata}, json.Deterministic(true))
	if err != nil {
		return err
	}
	if c.Print {
		return printJSON(jsontext.Value(message))
	}
	answer, err := api.Delegate(ctx, &events.Hop{Message: string(message), Agent: &c.Agent, Callee: &c.Callee})
	if err != nil {
		return err
	}
	if c.JSON {
		err = printJSON(answer)
	} else {
		err = terminal.Verdict(os.Stdout, &events.Answer{Verdict: answer.Verdict}, answer.Capability)
		terminal.Objections(os.Stdout, answer.Objections)
		terminal.Field(os.Stdout, "hop", answer.AuditID)
		terminal.Field(os.Stdout, "record", answer.RecordHash)
	}
	if err == nil && !answer.Allowed {
		return exitStatus(1)
	}
	return err
}

func (c *delegatePresentCommand) prove(ctx context.Context, api *client.Client) (ca2a.Metadata, error) {
	key, chain, err := c.read()
	if err == nil && len(chain) == 0 {
		err = errors.New("give a --chain")
	}
	var payload []byte
	if err == nil && c.Payload != "" {
		payload, err = readBytes(c.Payload)
	}
	if err != nil {
		return nil, err
	}
	text, err := api.Handshake(ctx, c.Callee)
	if err != nil {
		return nil, err
	}
	offer, err := ca2a.ParseOffer(text)
	request := &ca2a.Request{Chain: chain, Capability: c.Capability, RecordID: cmp.Or(c.RecordID, "rec-"+strings.ToLower(rand.Text()[:20])), ParentRecordHash: events.Optional(c.Parent)}
	if err == nil && payload != nil {
		request.Sealed, err = ca2a.Seal(rand.Reader, offer.ChannelKey, payload, nil)
	}
	if err == nil {
		err = request.Prove(key, offer, nil)
	}
	if err != nil {
		return nil, err
	}
	return request.Metadata()
}

type delegateShowCommand struct {
	outputFlags
	Limit      int    `default:"100" help:"The most hops, newest first."`
	Credential string `arg:"" optional:"" help:"A credential's digest or id. The default is all."`
}

func (c *delegateShowCommand) Run(ctx context.Context, g *globals) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	var graph client.Graph
	query := url.Values{"credential": {c.Credential}, "limit": {strconv.Itoa(c.Limit)}}
	if err := api.Call(ctx, http.MethodGet, "/v1/delegations/graph?"+query.Encode(), nil, &graph); err != nil {
		return err
	}
	if c.JSON {
		return printJSON(graph)
	}
	printGraph(&graph)
	if len(graph.Nodes) == 0 {
		fmt.Fprintln(os.Stderr, "no hops")
	} else if graph.NextCursor != nil || graph.Truncated {
		fmt.Fprintln(os.Stderr, "there is more: raise --limit, or use sluice sql")
	}
	return nil
}

// printGraph prints each node under the one that its authority comes from.
func printGraph(graph *client.Graph) {
	nodes, children, placed := map[string]client.Node{}, map[string][]string{}, map[string]bool{}
	for _, edge := range graph.Edges {
		if edge.Kind != client.EdgePrecedes && !placed[edge.To] {
			children[edge.From], placed[edge.To] = append(children[edge.From], edge.To), true
		}
	}
	for _, node := range graph.Nodes {
		if nodes[node.ID] = node; !placed[node.ID] && node.Kind != client.NodeRecord {
			children[""] = append(children[""], node.ID)
		}
	}
	var printUnder func(id, indent string)
	printUnder = func(id, indent string) {
		for _, child := range children[id] {
			n := nodes[child]
			details := strings.Fields(strings.Join([]string{n.Status, n.Rule, strings.Join(n.Scope, ","), n.Agent, n.ID}, " "))
			fmt.Printf("%s%s %s  (%s)\n", indent, n.Kind, terminal.Clip(n.Label, 80), terminal.Line(strings.Join(details, " ")))
			printUnder(child, indent+"  ")
		}
	}
	printUnder("", "")
}
