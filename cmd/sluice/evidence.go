package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/sourcegraph/conc/pool"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/terminal"
	"example.com/sluice/replay"
)

type evidenceCommand struct {
	Export evidenceExportCommand `cmd:"" help:"Write chosen records with their proofs. The bundle reveals no other record."`
	Verify evidenceVerifyCommand `cmd:"" help:"Check a bundle with only the public key, and show its records. Exits 1 if anything was changed."`
}

type evidenceExportCommand struct {
	IDs []string `arg:"" optional:"" name:"id" help:"Audit ids. The flags add all the records of a story."`
	storyFlags
	WithPolicy bool `help:"Add the other policy changes that came during the story."`
	outFlags
}

func (c *evidenceExportCommand) Run(ctx context.Context, g *globals) error {
	ids := c.IDs
	if c.Agent+c.Session+c.Task+c.Credential != "" || len(ids) == 0 {
		story, err := c.tell(ctx, g, &sourceFlags{}, "", replay.MaxBundleRecords)
		if err != nil {
			return err
		}
		if story.NextCursor != nil {
			return fmt.Errorf("the story has over %d records; choose a shorter range", replay.MaxBundleRecords)
		}
		for _, e := range story.Events {
			if c.WithPolicy || !e.Aside {
				ids = append(ids, e.Record)
			}
		}
	}
	if len(ids) == 0 {
		return errors.New("no record matches")
	}
	api, err := g.client()
	if err != nil {
		return err
	}
	var exhibits []*replay.Exhibit
	var signed client.Checkpoints
	err = c.write(ctx, func(ctx context.Context, out io.Writer, progress *stream.Progress) error {
		// Signing first puts each partition's records under one checkpoint.
		if err := api.Call(ctx, http.MethodPost, "/v1/checkpoints", nil, &signed); err != nil {
			return err
		}
		proofs, err := fetchProofs(ctx, api, ids, progress)
		if err != nil {
			return err
		}
		text, err := replay.Bundle(signed.PublicKey, proofs)
		if err == nil {
			exhibits, err = replay.CheckBundle(text, signed.PublicKey)
		}
		if err == nil {
			_, err = out.Write(text)
		}
		return err
	})
	if err == nil {
		fmt.Fprintf(os.Stderr, "%d records; check them with: sluice evidence verify --key %s FILE\n", len(exhibits), terminal.Line(signed.PublicKey))
	}
	return err
}

func fetchProofs(ctx context.Context, api *client.Client, ids []string, progress *stream.Progress) ([]*client.InclusionProof, error) {
	progress.Expect(int64(len(ids)))
	proofs := make([]*client.InclusionProof, len(ids))
	calls := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError().WithMaxGoroutines(4)
	for i, id := range ids {
		calls.Go(func(ctx context.Context) error {
			defer progress.Add(1)
			if err := api.Call(ctx, http.MethodGet, pathOf("audit", id, "proof"), nil, &proofs[i]); err != nil {
				return fmt.Errorf("%s: %w", id, err)
			}
			return nil
		})
	}
	return proofs, calls.Wait()
}

type evidenceVerifyCommand struct {
	Key  string `required:"" placeholder:"KEY" help:"The log's public key, or a file that holds it. Get it from somewhere other than the bundle."`
	JSON bool   `name:"json" help:"Print the records in full, as JSON."`
	File string `arg:"" help:"The bundle, or - for standard input."`
}

func (c *evidenceVerifyCommand) Run() (err error) {
	key := c.Key
	if info, err := os.Stat(key); err == nil && !info.IsDir() {
		if key, err = readText(key); err != nil {
			return err
		}
	}
	// A mistake in the key is no fault of the bundle's.
	if key = strings.TrimSpace(key); strings.Count(key, "+") < 2 {
		return errors.New("--key is neither a checkpoint key, such as sluice-NAME+HASH+KEY, nor a file that holds one")
	}
	file, err := open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, replay.MaxBundleBytes+1))
	if err != nil {
		return err
	}
	exhibits, fault := replay.CheckBundle(text, key)
	switch {
	case c.JSON && fault != nil:
		err = printJSON(map[string]any{"verified": false, "fault": fault.Error()})
	case c.JSON:
		err = printJSON(map[string]any{"verified": true, "records": exhibits})
	case fault != nil:
		fmt.Println("FAULT", terminal.Line(fault.Error()))
	default:
		for _, exhibit := range exhibits {
			printEvent(exhibit.Event)
		}
		fmt.Printf("%d records verified\n", len(exhibits))
	}
	if err == nil && fault != nil {
		return exitStatus(1)
	}
	return err
}
