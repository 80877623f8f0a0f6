package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"example.com/sluice/internal/check"
	"example.com/sluice/internal/terminal"
	"example.com/sluice/processors/firewall/rules"
)

type packFlags struct {
	Pack []string `placeholder:"FILE" sep:"none" help:"Add a rule pack to the built-in ones."`
}

func (f *packFlags) checker() (*check.Checker, error) {
	packs := map[string]string{}
	for _, path := range f.Pack {
		source, err := readText(path)
		if err != nil {
			return nil, err
		}
		name := packName(path)
		if packs[name] != "" {
			return nil, fmt.Errorf("two packs would be named %s", name)
		}
		packs[name] = source
	}
	return check.New(packs)
}

// packName makes a resource's id of a file's name.
func packName(path string) string {
	name := strings.ToLower(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }), "-")
}

func (f *packFlags) rules() ([]rules.Info, error) {
	checker, err := f.checker()
	if err != nil {
		return nil, err
	}
	return checker.Rules(), nil
}

type rulesCommand struct {
	List rulesListCommand `cmd:"" help:"List the rules."`
	Show rulesShowCommand `cmd:"" help:"Show one rule with its examples."`
	Test rulesTestCommand `cmd:"" help:"Check that packs load and that their examples hold."`
}

type rulesListCommand struct {
	JSON bool `name:"json" help:"Print JSON."`
	packFlags
}

func (c *rulesListCommand) Run() error {
	all, err := c.rules()
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(all)
	}
	rows := [][]string{{"RULE", "GATE", "VERDICT", "WHY"}}
	for _, rule := range all {
		rows = append(rows, []string{rule.ID, strconv.Itoa(rule.Gate), rule.Verdict, rule.Reason})
	}
	return terminal.Table(os.Stdout, rows)
}

type rulesShowCommand struct {
	rulesListCommand
	ID string `arg:"" help:"The rule's id."`
}

func (c *rulesShowCommand) Run() error {
	all, err := c.rules()
	if err != nil {
		return err
	}
	for _, rule := range all {
		if rule.ID != c.ID {
			continue
		}
		if c.JSON {
			return printJSON(rule)
		}
		fmt.Printf("%-6s  %s (Gate %d, pack %s)\n", rule.Verdict, rule.ID, rule.Gate, rule.Pack)
		terminal.Field(os.Stdout, "why", rule.Reason)
		terminal.Field(os.Stdout, "safer", rule.Safer)
		for _, example := range rule.Must {
			terminal.Field(os.Stdout, "stops", example)
		}
		for _, example := range rule.MustNot {
			terminal.Field(os.Stdout, "allows", example)
		}
		return nil
	}
	return fmt.Errorf("there is no rule %q; sluice rules list shows them", c.ID)
}

type rulesTestCommand struct {
	Files []string `arg:"" help:"Rule packs in YAML."`
}

func (c *rulesTestCommand) Run() error {
	all, err := (&packFlags{c.Files}).rules()
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL", terminal.Line(err.Error()))
		return exitStatus(1)
	}
	for _, path := range c.Files {
		for _, rule := range all {
			if rule.Pack == packName(path) {
				fmt.Printf("ok  %s: %d examples\n", rule.ID, len(rule.Must)+len(rule.MustNot))
			}
		}
	}
	return nil
}
