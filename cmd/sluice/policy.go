package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/policyfile"
	"example.com/sluice/internal/terminal"
)

type policyCommand struct {
	Export policyExportCommand `cmd:"" help:"Print the policy as YAML. It holds no secrets."`
	Apply  policyApplyCommand  `cmd:"" help:"Show how a file differs from the policy, and then make the policy match."`
}

type policyExportCommand struct{}

func (c *policyExportCommand) Run(ctx context.Context, g *globals) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	file, err := policyfile.Fetch(ctx, api)
	if err == nil {
		_, err = os.Stdout.Write(file.YAML())
	}
	return err
}

type policyApplyCommand struct {
	Yes    bool   `short:"y" xor:"mode" help:"Apply without asking."`
	DryRun bool   `xor:"mode" help:"Only show the difference. Exits 2 if there is one."`
	File   string `arg:"" help:"The policy's YAML, or - for standard input."`
}

func (c *policyApplyCommand) Run(ctx context.Context, g *globals) error {
	text, err := readText(c.File)
	if err != nil {
		return err
	}
	wanted, err := policyfile.Parse(text)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	api, err := g.client()
	if err != nil {
		return err
	}
	current, err := policyfile.Fetch(ctx, api)
	if err != nil {
		return err
	}
	changes, err := policyfile.Plan(current, wanted)
	if err != nil {
		return err
	}
	if len(changes) == 0 {
		fmt.Println("no changes")
		return nil
	}
	for _, change := range changes {
		fmt.Println(terminal.Line(change.Title()))
		for _, line := range change.Diff() {
			fmt.Println("   ", terminal.Line(line))
		}
	}
	if !c.Yes && !c.confirmed(len(changes)) {
		return exitStatus(2)
	}
	return apply(ctx, api, changes)
}

func (c *policyApplyCommand) confirmed(changes int) bool {
	if c.DryRun {
		return false
	}
	if !terminal.Is(os.Stdin) {
		fmt.Fprintln(os.Stderr, "sluice: nothing was changed; give --yes to apply")
		return false
	}
	fmt.Printf("Apply %d changes? [y/N] ", changes)
	var answer string
	_, _ = fmt.Scanln(&answer) // no answer is no
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

func apply(ctx context.Context, api *client.Client, changes []policyfile.Change) error {
	for i, change := range changes {
		secrets, err := change.Apply(ctx, api)
		if err != nil {
			return fmt.Errorf("%s: %w (%d of %d changes were made; mend the file and apply it again)", change.Title(), err, i, len(changes))
		}
		for name, value := range secrets {
			fmt.Printf("%s: %s, shown only now: %s\n", terminal.Line(change.Title()), name, terminal.Line(string(value)))
		}
	}
	fmt.Printf("applied %d changes\n", len(changes))
	return nil
}
