package main

import (
	"fmt"
	"io"
	"os"

	"example.com/sluice/internal/check"
	"example.com/sluice/internal/terminal"
)

type checkCommand struct {
	JSON    bool `name:"json" help:"Print JSON Lines, shaped like the API's answers."`
	Explain bool `help:"Show what each command would do, and each objection in full."`
	packFlags
	File string `arg:"" optional:"" help:"JSON Lines of {command, agent?, session?, cwd?, time?}. The default is standard input."`
}

func (c *checkCommand) Run() error {
	checker, err := c.checker()
	if err != nil {
		return err
	}
	in, err := open(c.File)
	if err != nil {
		return err
	}
	defer in.Close()
	print := c.printText
	if c.JSON {
		print = check.PrintJSON
	}
	failed, err := checker.File(in, os.Stdout, c.Explain, print)
	if err == nil && failed > 0 {
		err = fmt.Errorf("lines that got no verdict: %d", failed)
	}
	return err
}

func (c *checkCommand) printText(w io.Writer, result *check.Result) error {
	if result.Error != "" {
		_, err := fmt.Fprintf(w, "error   line %d: %s\n", result.Line, terminal.Line(result.Error))
		return err
	}
	err := terminal.Verdict(w, result.Answer, result.Command)
	if c.Explain {
		for _, effect := range result.Effects {
			terminal.Field(w, "effect", effect)
		}
		terminal.Objections(w, result.Objections)
	}
	return err
}
