package policyfile

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/control"
)

// A Change creates an item if Before is nil, and deletes one if After is.
type Change struct{ Before, After *Item }

// Plan returns the changes that make the current policy the wanted one. A section that the wanted
// file lacks is left alone; in one that it has, whatever it does not list is deleted.
func Plan(current, wanted File) (changes []Change, err error) {
	var deletes []Change
	for _, kind := range kinds() {
		items, ok := wanted[kind]
		if !ok {
			continue
		}
		if _, readable := current[kind]; !readable {
			return nil, fmt.Errorf("this key can't manage %s", kind.Plural())
		}
		pairs, left, err := pair(current[kind], items)
		if err != nil {
			return nil, err
		}
		changes = append(changes, slices.DeleteFunc(pairs, func(c Change) bool { return text(c.Before) == text(c.After) })...)
		for _, item := range left {
			if kind != control.Tenants || item.ID != events.DefaultTenant {
				deletes = append(deletes, Change{Before: item})
			}
		}
	}
	// Deletes go last, those that refer to others first. But keys go last of all, as one may be the caller's.
	slices.Reverse(deletes)
	keys := slices.IndexFunc(append(deletes, Change{Before: &Item{}}), func(c Change) bool { return c.Before.Kind != control.Keys })
	return slices.Concat(changes, deletes[keys:], deletes[:keys]), nil
}

// pair matches items by id, and those without one by name, or failing that by their content. It returns the current ones that are left.
func pair(current, wanted []*Item) (pairs []Change, left []*Item, err error) {
	identity := func(item *Item) string {
		if item.name() != "" {
			return item.name()
		}
		return text(&Item{Kind: item.Kind, Resource: item.Resource})
	}
	unclaimed, claimed := map[string]*Item{}, map[string]bool{}
	for _, item := range wanted {
		if item.ID != "" && claimed[item.ID] {
			return nil, nil, fmt.Errorf("%s is in the file twice", item)
		}
		claimed[item.ID] = true
	}
	byIdentity := map[string][]*Item{}
	for _, item := range current {
		if unclaimed[item.ID] = item; !claimed[item.ID] {
			byIdentity[identity(item)] = append(byIdentity[identity(item)], item)
		}
	}
	for _, item := range wanted {
		if item.ID == "" && item.Kind.Prefix == "" {
			return nil, nil, fmt.Errorf("each %s needs an id", item.Kind.Name)
		}
		if same := byIdentity[identity(item)]; item.ID == "" && len(same) > 0 {
			item.ID, byIdentity[identity(item)] = same[0].ID, same[1:]
		}
		before := unclaimed[item.ID]
		delete(unclaimed, item.ID)
		if before != nil && item.Pipeline != nil && item.Pipeline.Slug == "" {
			item.Pipeline.Slug = before.Pipeline.Slug
		}
		if author := item.Author; before != nil && author != nil && author.Held && before.Author.Held {
			author.PublicKey = cmp.Or(author.PublicKey, before.Author.PublicKey) // the server made it
		}
		pairs = append(pairs, Change{before, item})
	}
	return pairs, slices.DeleteFunc(slices.Clone(current), func(item *Item) bool { return unclaimed[item.ID] == nil }), nil
}

func text(item *Item) string {
	if item == nil {
		return ""
	}
	return string(render(item.node()))
}

// Title says what the change does, and to what.
func (c Change) Title() string {
	switch {
	case c.Before == nil:
		return "create " + c.After.String()
	case c.After == nil:
		return "delete " + c.Before.String()
	}
	return "update " + c.After.String()
}

// Diff returns the lines that it removes and adds, with some around them.
func (c Change) Diff() (lines []string) {
	for line := range strings.Lines(udiff.Unified("", "", text(c.Before), text(c.After))) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	const header = 3
	return lines[header:]
}

// Apply makes the change, and returns any secrets that it made, which are shown only this once.
func (c Change) Apply(ctx context.Context, api *client.Client) (secrets map[string]jsontext.Value, err error) {
	var answer map[string]jsontext.Value
	request := c.request()
	err = api.Call(ctx, request.Method, request.Path, request.Body, &answer)
	secrets = map[string]jsontext.Value{}
	for _, name := range []string{"key", "secret", "memberSecrets", "connection"} {
		if value := answer[name]; value != nil {
			secrets[name] = value
		}
	}
	return secrets, err
}

func (c Change) path() string {
	return "/v1/" + c.Before.Kind.Plural() + "/" + url.PathEscape(c.Before.ID)
}
