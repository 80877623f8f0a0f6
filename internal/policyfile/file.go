// Package policyfile keeps a tenant's policy in a YAML file. The file holds no secret, and no freeze.
package policyfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/control"
)

// kinds are in an order in which each can refer only to those before it.
func kinds() []*control.Kind {
	return slices.Concat(
		[]*control.Kind{control.Plans, control.Tenants, control.Judges, control.Packs, control.Pipelines, control.Workspaces, control.Channels},
		control.DelegationKinds, control.BlockKinds,
		[]*control.Kind{control.Sources, control.Guardrails, control.Agents, control.Webhooks, control.Exceptions, control.Monitors, control.Keys},
	)
}

// An Item is one resource. Its ID may be empty in a file.
type Item struct {
	Kind *control.Kind
	ID   string
	events.Resource
}

// A File has the items of each of its sections. A section that it lacks is not in the map.
type File map[*control.Kind][]*Item

// name is what an item without an id is matched by.
func (i *Item) name() string {
	return cmp.Or(events.Value(i.Pipeline).Name, events.Value(i.Workspace).Name, events.Value(i.Channel).Name, events.Value(i.Key).Name,
		events.Value(i.Webhook).Name, events.Value(i.Webhook).URL, events.Value(i.Trust).Key, events.Value(i.Author).Name,
		events.Value(i.Source).Topic)
}

func (i *Item) String() string {
	if name := cmp.Or(i.name(), events.Value(i.Waiver).Rule); name != "" {
		return strings.TrimSuffix(fmt.Sprintf("%s %q %s", i.Kind.Name, name, i.ID), " ")
	}
	return i.Kind.Name + " " + i.ID
}

func parseItem(kind *control.Kind, text []byte) (*Item, error) {
	var fields struct {
		ID                                               string
		Version, CreatedAt, UpdatedAt, PreviousExpiresAt jsontext.Value
		Spec                                             jsontext.Value `json:",embed"`
	}
	item := &Item{Kind: kind}
	spec := kind.Spec(&item.Resource)
	err := events.UnmarshalJSON(text, &fields)
	if item.ID = fields.ID; err == nil && len(fields.Spec) > 0 {
		err = events.UnmarshalJSON(fields.Spec, spec, json.RejectUnknownMembers(true))
	}
	if agent := item.Agent; agent != nil { // its name is its id, so either will do
		item.ID, agent.Name = cmp.Or(item.ID, agent.Name), cmp.Or(agent.Name, item.ID)
	}
	if key := item.Key; key != nil && key.Permissions == nil && len(key.Agents) == 0 {
		key.Permissions = []string{control.Evaluate}
	}
	return item, err
}

// body has every field, so that a PATCH replaces them all, apart from a rotation, which is not policy.
func (i *Item) body() map[string]jsontext.Value {
	var fields map[string]jsontext.Value
	text, _ := json.Marshal(i.Kind.Spec(&i.Resource)) // it came from JSON
	_ = json.Unmarshal(text, &fields)
	delete(fields, "previousExpiresAt")
	fields["id"], _ = json.Marshal(i.ID)
	return fields
}

// Fetch returns the server's policy, with the sections that the key may read.
func Fetch(ctx context.Context, api *client.Client) (File, error) {
	file := File{}
	for _, kind := range kinds() {
		listed, err := api.List(ctx, "/v1/"+kind.Plural(), kind.Plural(), 0)
		if refusal, _ := errors.AsType[*client.APIError](err); refusal != nil && refusal.Status == http.StatusForbidden && (kind.Operator || kind == control.Keys) {
			continue
		}
		if err != nil {
			return nil, err
		}
		file[kind] = []*Item{}
		for _, text := range listed {
			item, err := parseItem(kind, text)
			if err != nil {
				return nil, err
			}
			if kind != control.Keys || item.name() != client.FileName { // the server makes that one
				file[kind] = append(file[kind], item)
			}
		}
	}
	return file, nil
}

// Parse reads a file. Anything unknown in it is an error that names its line.
func Parse(text string) (File, error) {
	var sections map[string]yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&sections); err != nil && !errors.Is(err, io.EOF) {
		if mistyped, ok := errors.AsType[*yaml.TypeError](err); ok && strings.Contains(mistyped.Error(), "cannot unmarshal") {
			return nil, errors.New("expected sections, such as packs or pipelines")
		}
		return nil, err
	}
	if more := new(any); !errors.Is(decoder.Decode(more), io.EOF) && *more != nil {
		return nil, errors.New("the file has more than one YAML document")
	}
	file := File{}
	for name, section := range sections {
		place := slices.IndexFunc(kinds(), func(kind *control.Kind) bool { return strings.EqualFold(kind.Plural(), name) })
		if place < 0 || file[kinds()[place]] != nil {
			return nil, fmt.Errorf("section %q is unknown, or given twice", name)
		}
		kind := kinds()[place]
		file[kind] = []*Item{}
		var nodes []yaml.Node
		if section.Decode(&nodes) != nil {
			return nil, fmt.Errorf("line %d: section %q must be a list", section.Line, name)
		}
		for _, node := range nodes {
			item, err := itemOf(kind, &node)
			if err != nil {
				return nil, fmt.Errorf("line %d: %s: %w", node.Line, kind.Name, err)
			}
			file[kind] = append(file[kind], item)
		}
	}
	return file, nil
}

func itemOf(kind *control.Kind, node *yaml.Node) (*Item, error) {
	var fields map[string]any
	if err := node.Decode(&fields); err != nil {
		return nil, err
	}
	text, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	return parseItem(kind, text)
}

// YAML returns the file's text, without the fields that are at their defaults.
func (f File) YAML() []byte {
	root := &yaml.Node{Kind: yaml.MappingNode}
	for _, kind := range kinds() {
		if items, ok := f[kind]; ok {
			list := &yaml.Node{Kind: yaml.SequenceNode}
			for _, item := range items {
				list.Content = append(list.Content, item.node())
			}
			root.Content = append(root.Content, scalar(kind.Plural()), list)
		}
	}
	return render(root)
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func render(node *yaml.Node) []byte {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	_ = encoder.Encode(node) // its nodes are all well formed
	return out.Bytes()
}

func (i *Item) node() *yaml.Node {
	text, _ := json.Marshal(i.Kind.Spec(&i.Resource)) // it came from JSON
	node := nodeOf(jsontext.NewDecoder(bytes.NewReader(text)), i.Kind == control.Plans)
	if i.ID != "" {
		node.Content = append([]*yaml.Node{scalar("id"), scalar(i.ID)}, node.Content...)
	}
	return node
}

// nodeOf converts the next JSON value. False is a default everywhere but in a plan's features.
func nodeOf(decoder *jsontext.Decoder, keepFalse bool) *yaml.Node {
	token, _ := decoder.ReadToken()
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: token.String()}
	switch token.Kind() {
	case '"':
		return scalar(node.Value)
	case '[':
		for node = (&yaml.Node{Kind: yaml.SequenceNode}); decoder.PeekKind() != ']'; {
			node.Content = append(node.Content, nodeOf(decoder, keepFalse))
		}
	case '{':
		for node = (&yaml.Node{Kind: yaml.MappingNode}); decoder.PeekKind() != '}'; {
			name := nodeOf(decoder, keepFalse)
			kind := decoder.PeekKind()
			if value := nodeOf(decoder, keepFalse); kind != 'n' && (kind != 'f' || keepFalse) && (value.Value != "" || len(value.Content) > 0) {
				node.Content = append(node.Content, name, value)
			}
		}
	default:
		return node
	}
	_, _ = decoder.ReadToken()
	return node
}
