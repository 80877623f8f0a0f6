package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/internal/terminal"
)

// resourceCommands are the five subcommands of a kind of policy. The name of the parent command is the API's path.
type resourceCommands[F fields] struct {
	Create createCommand[F] `cmd:"" help:"Create one."`
	List   listCommand      `cmd:"" help:"List them."`
	Get    getCommand       `cmd:"" help:"Show one."`
	Update updateCommand[F] `cmd:"" help:"Change the fields that are given."`
	Delete deleteCommand    `cmd:"" help:"Delete one. Its history stays."`
}

// fields are a kind's flags. Those that are set make the request's body, under their JSON names.
type fields interface{ body() (any, error) }

type outputFlags struct {
	JSON bool `name:"json" help:"Print the API's answer."`
}

func collection(command *kong.Context) string { return command.Selected().Parent.Name }

// call sends a request about the selected kind of resource, and prints the answer's fields.
func (o *outputFlags) call(ctx context.Context, g *globals, command *kong.Context, method, id string, in fields) (err error) {
	var body any
	if in != nil {
		if body, err = in.body(); err != nil {
			return err
		}
	}
	return o.show(ctx, g, method, pathOf(collection(command), id), body)
}

func pathOf(parts ...string) string {
	path := "/v1"
	for _, part := range parts {
		path += "/" + url.PathEscape(part)
	}
	return strings.TrimSuffix(path, "/")
}

func (o *outputFlags) show(ctx context.Context, g *globals, method, path string, body any) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	var answer jsontext.Value
	if err := api.Call(ctx, method, path, body, &answer); err != nil {
		return err
	}
	if o.JSON {
		return printJSON(answer)
	}
	names, values := members(answer)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for i, name := range names {
		if values[i] != "" {
			fmt.Fprintf(table, "%s\t%s\n", terminal.Line(name), terminal.Line(values[i]))
		}
	}
	return table.Flush()
}

// members returns an object's names and values in order, as people would write them. Those of an inner object have dotted names.
func members(object jsontext.Value) (names, values []string) {
	decoder := jsontext.NewDecoder(strings.NewReader(string(object)))
	for _, err := decoder.ReadToken(); err == nil && decoder.PeekKind() == '"'; {
		var name, text string
		var words []string
		var value jsontext.Value
		if err = json.UnmarshalDecode(decoder, &name); err == nil {
			value, err = decoder.ReadValue()
		}
		if value.Kind() == '{' {
			inner, more := members(value)
			for i := range inner {
				names, values = append(names, name+"."+inner[i]), append(values, more[i])
			}
			continue
		}
		if json.Unmarshal(value, &words) == nil {
			text = strings.Join(words, ", ")
		} else if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		names, values = append(names, name), append(values, text)
	}
	return names, values
}

type createCommand[F fields] struct {
	outputFlags
	Fields F `embed:""`
}

func (c *createCommand[F]) Run(ctx context.Context, g *globals, command *kong.Context) error {
	return c.call(ctx, g, command, http.MethodPost, "", c.Fields)
}

type getCommand struct {
	outputFlags
	Resource string `arg:"" name:"id" help:"Its id."`
}

func (c *getCommand) Run(ctx context.Context, g *globals, command *kong.Context) error {
	return c.call(ctx, g, command, http.MethodGet, c.Resource, nil)
}

type updateCommand[F fields] struct {
	getCommand
	Fields F `embed:""`
}

func (c *updateCommand[F]) Run(ctx context.Context, g *globals, command *kong.Context) error {
	return c.call(ctx, g, command, http.MethodPatch, c.Resource, c.Fields)
}

type deleteCommand struct{ getCommand }

func (c *deleteCommand) Run(ctx context.Context, g *globals, command *kong.Context) error {
	return c.call(ctx, g, command, http.MethodDelete, c.Resource, nil)
}

type listCommand struct{ outputFlags }

func (c *listCommand) Run(ctx context.Context, g *globals, command *kong.Context) error {
	return (&pageFlags{outputFlags: c.outputFlags}).list(ctx, g, pathOf(collection(command)), collection(command))
}

type pageFlags struct {
	outputFlags
	Limit int `default:"100" help:"The most to list, or 0 for all."`
}

func (p *pageFlags) list(ctx context.Context, g *globals, path, plural string, only ...string) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	items, err := api.List(ctx, path, plural, p.Limit)
	if err != nil {
		return err
	}
	if p.JSON {
		return printJSON(items)
	}
	return printTable(plural, items, only)
}

// printTable prints only some columns, or else all but the bookkeeping and those that are empty throughout.
func printTable(plural string, items []jsontext.Value, only []string) error {
	if len(items) == 0 {
		fmt.Fprintf(os.Stderr, "no %s\n", plural)
		return nil
	}
	var columns []string
	cells := map[string][]string{}
	for row, item := range items {
		names, values := members(item)
		for i, name := range names {
			if values[i] == "" || values[i] == "false" || name == "version" || name == "updatedAt" {
				continue
			}
			if cells[name] == nil {
				columns, cells[name] = append(columns, name), make([]string, len(items))
			}
			cells[name][row] = values[i]
		}
	}
	if only != nil {
		columns = slices.DeleteFunc(only, func(name string) bool { return cells[name] == nil })
	}
	rows := make([][]string, 1+len(items))
	for _, name := range columns {
		for i, cell := range append([]string{strings.ToUpper(name[strings.LastIndex(name, ".")+1:])}, cells[name]...) {
			rows[i] = append(rows[i], cell)
		}
	}
	return terminal.Table(os.Stdout, rows)
}
