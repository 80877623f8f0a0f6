package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"example.com/sluice/events"
	"example.com/sluice/internal/terminal"
	"example.com/sluice/internal/verify"
)

// blockCommands are top-level commands.
type blockCommands struct {
	Authors resourceCommands[authorFields] `cmd:"" group:"Policy" help:"Blocklace authors and their keys."`
	Lace    laceCommand                    `cmd:"" group:"Audit" help:"Read the tenant's Blocklace."`
}

// blockChecks are commands under verify.
type blockChecks struct {
	Lace verifyLaceCommand `cmd:"" help:"Check Blocklace envelopes without a server. Exits 1 if one is invalid or an author has equivocated."`
}

type authorFields struct {
	Name           *string `json:"name,omitzero" help:"The author, as envelopes spell it."`
	PublicKey      *string `json:"publicKey,omitzero" placeholder:"HEX" help:"Its Ed25519 key."`
	Held           *bool   `json:"held,omitzero" negatable:"" help:"Have Sluice make its key, and sign for it."`
	OnEquivocation *string `json:"onEquivocation,omitzero" placeholder:"record|block" help:"What to do once there is proof against it."`
}

func (f authorFields) body() (any, error) { return f, nil }

type laceCommand struct {
	Tips          laceTipsCommand  `cmd:"" help:"List the blocks that no other names as a parent."`
	Trail         laceTrailCommand `cmd:"" help:"List a block's ancestors, oldest first, and then the block."`
	Equivocations laceForksCommand `cmd:"" help:"List the proven equivocators."`
	Proof         laceProofCommand `cmd:"" help:"Print an equivocation's envelopes, for sluice verify lace."`
	Keys          laceKeysCommand  `cmd:"" help:"Print every key that the authors have had, for sluice verify lace."`
}

type laceTipsCommand struct{ pageFlags }

func (c *laceTipsCommand) Run(ctx context.Context, g *globals) error {
	return c.list(ctx, g, pathOf("lace", "tips"), "tips", "block_hash", "author", "time", "equivocator")
}

type laceTrailCommand struct {
	outputFlags
	Hash string `arg:"" help:"The block's hash."`
}

func (c *laceTrailCommand) Run(ctx context.Context, g *globals) error {
	return (&pageFlags{outputFlags: c.outputFlags}).list(ctx, g, pathOf("blocks", c.Hash, "trail"), "blocks", "block_hash", "author", "time", "fork", "content")
}

type laceForksCommand struct{ pageFlags }

func (c *laceForksCommand) Run(ctx context.Context, g *globals) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	items, err := api.List(ctx, pathOf("lace", "equivocations"), "equivocations", c.Limit)
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(items)
	}
	rows := [][]string{{"AUTHOR", "BLOCK", "RIVAL"}} // two hashes are too long for one cell
	for _, item := range items {
		var fork verify.Equivocation
		if err := events.UnmarshalJSON(item, &fork); err != nil {
			return err
		}
		rows = append(rows, append([]string{fork.Author}, fork.Blocks...))
	}
	return terminal.Table(os.Stdout, rows)
}

type laceProofCommand struct {
	Hash string `arg:"" help:"The hash of either of its two blocks."`
}

func (c *laceProofCommand) Run(ctx context.Context, g *globals) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	response, err := api.Send(ctx, http.MethodGet, pathOf("blocks", c.Hash, "proof"), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(os.Stdout, response.Body)
	return err
}

type laceKeysCommand struct{}

func (laceKeysCommand) Run(ctx context.Context, g *globals) error {
	return (&outputFlags{JSON: true}).show(ctx, g, http.MethodGet, pathOf("lace", "keys")+"?past=true", nil)
}

type verifyLaceCommand struct {
	JSON bool   `name:"json" help:"Print {valid, waiting, invalid, equivocations}."`
	Keys string `required:"" placeholder:"FILE" help:"A JSON object that gives each author's public key in hex, or a list of them."`
	File string `arg:"" optional:"" help:"JSON Lines of envelopes, in any order. The default is standard input."`
}

func (c *verifyLaceCommand) Run() error {
	piped := c.File == "" || c.File == "-"
	if c.Keys == "-" && piped {
		return errors.New("the keys and the envelopes can't both come from standard input")
	}
	text, err := readText(c.Keys)
	if err != nil {
		return err
	}
	keys, err := verify.ParseLaceKeys(text)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Keys, err)
	}
	in, err := open(c.File)
	if err != nil {
		return err
	}
	defer in.Close()
	report, err := verify.Lace(keys, in)
	if err != nil {
		return err
	}
	if piped && report.Valid+len(report.Invalid) == 0 { // a command before it that failed must not pass for a sound lace
		return errors.New("standard input had no envelopes")
	}
	if c.JSON {
		err = printJSON(report)
	} else {
		printLace(report)
	}
	if err == nil && len(report.Invalid)+len(report.Equivocations) > 0 {
		return exitStatus(1)
	}
	return err
}

func printLace(report *verify.LaceReport) {
	for _, bad := range report.Invalid {
		fmt.Printf("INVALID line %d: %s: %s\n", bad.Line, bad.Code, terminal.Line(bad.Error))
	}
	for _, e := range report.Equivocations {
		fmt.Printf("EQUIVOCATION %s signed both %s and %s\n", terminal.Line(e.Author), e.Blocks[0], e.Blocks[1])
	}
	fmt.Printf("%d valid, of which %d have an ancestor that is not here; %d invalid; %d equivocators\n",
		report.Valid, report.Waiting, len(report.Invalid), len(report.Equivocations))
}
