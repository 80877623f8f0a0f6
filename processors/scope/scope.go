// Package scope decides whether an agent's role and scope in a workspace permit a command.
//
// It is an allow-list, so it reads the text as written: whatever it does not understand is refused.
package scope

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/events"
)

// The roles of an agent.
const (
	Architect = "architect"
	Expert    = "expert"
	Observer  = "observer"
)

// Limits on a manifest.
const (
	maxAgents  = 1000
	maxEntries = 200
)

// A Manifest is a workspace's agents by name.
type Manifest map[string]*agent

type agent struct {
	events.ScopedAgent
	verbs       []verb
	read, write []string // clean paths
	everything  bool
}

// A verb permits the commands that its words lead.
type verb struct {
	words []string
	tiers []int // nil for any
}

// Compile returns an error that names the first agent or scope that is not valid.
func Compile(manifest *events.ScopeManifest) (Manifest, error) {
	if len(manifest.Agents) > maxAgents {
		return nil, fmt.Errorf("a workspace can have %d agents", maxAgents)
	}
	compiled := Manifest{}
	for _, listed := range manifest.Agents {
		switch {
		case listed.Name == "" || len(listed.Name) > events.MaxNameBytes:
			return nil, fmt.Errorf("an agent's name must be 1 to %d bytes", events.MaxNameBytes)
		case compiled[listed.Name] != nil:
			return nil, events.Reject(events.CodeConflict, "agent %s is listed twice", listed.Name)
		case !slices.Contains([]string{Architect, Expert, Observer}, listed.Role):
			return nil, fmt.Errorf("agent %s: role must be architect, expert or observer", listed.Name)
		case len(listed.Scope) > maxEntries:
			return nil, fmt.Errorf("agent %s: a scope can have %d entries", listed.Name, maxEntries)
		}
		a := &agent{ScopedAgent: listed}
		for _, entry := range listed.Scope {
			if err := a.add(strings.TrimSpace(entry)); err != nil {
				return nil, fmt.Errorf("agent %s: scope %q: %w", listed.Name, entry, err)
			}
		}
		compiled[listed.Name] = a
	}
	return compiled, nil
}

func (a *agent) add(entry string) error {
	if len(entry) > events.MaxNameBytes {
		return fmt.Errorf("it is over %d bytes", events.MaxNameBytes)
	}
	if access, under, _ := strings.Cut(entry, ":"); under != "" && (access == "read" || access == "write") {
		paths := map[string]*[]string{"read": &a.read, "write": &a.write}[access]
		*paths = append(*paths, path.Clean(strings.TrimRight(under, "*")))
		return nil
	}
	name, tiers, tiered := strings.Cut(entry, tierMark)
	v := verb{words: strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == ' ' })}
	if len(v.words) == 0 {
		return errors.New("it is empty")
	}
	if last := len(v.words) - 1; v.words[last] == "*" {
		v.words = v.words[:last]
	}
	if slices.ContainsFunc(v.words, func(word string) bool { return strings.Contains(word, "*") }) {
		return errors.New("* can only be the last part")
	}
	for tier := range strings.SplitSeq(tiers, ",") {
		n, err := strconv.Atoi(strings.TrimSpace(tier))
		if tiered && err != nil {
			return errors.New("tiers are numbers, as in :tier-0,1")
		}
		if tiered {
			v.tiers = append(v.tiers, n)
		}
	}
	a.everything = a.everything || len(v.words) == 0 && !tiered
	a.verbs = append(a.verbs, v)
	return nil
}

// Check returns the agent's role, and an objection unless the action is within its scope.
func (m Manifest) Check(in *events.ActionInput) (role string, objection *events.Objection) {
	a := m[in.Agent]
	refuse := func(part, format string, args ...any) *events.Objection {
		return &events.Objection{
			Rule: events.RuleScope, Verdict: events.Block, Matched: events.Clip(part, 256),
			Reason: "Scope violation: " + events.Clip(fmt.Sprintf(format, args...), 2048), Safer: "Hand it to an agent whose scope covers it.",
		}
	}
	switch {
	case a == nil:
		return "", refuse(in.Agent, "agent %q is not in the workspace", in.Agent)
	case a.Role == Observer:
		return a.Role, refuse(in.Command, "%s is an observer, and executes nothing", a.Name)
	case a.Role == Architect && in.Task:
		return a.Role, refuse(in.Command, "%s is an architect, and runs no commands", a.Name)
	}
	if part, ok := a.permits(in); !ok {
		return a.Role, refuse(part, "%q not permitted by [%s]", events.Clip(part, 256), strings.Join(a.Scope, ", "))
	}
	return a.Role, nil
}

// permits returns the first part of the action that is out of scope.
func (a *agent) permits(in *events.ActionInput) (part string, ok bool) {
	if a.everything && a.Role == Expert {
		return "", true
	}
	line, ok := parse(in.Command)
	if !ok || len(line.calls) == 0 {
		return in.Command, false
	}
	if a.Role == Architect {
		// A planning verb is one word that is no well-known program, and stands alone on its line.
		first := line.calls[0]
		name := strings.FieldsFunc(first.words[0].text+".", func(r rune) bool { return r == '.' || r == ':' })
		isVerb := len(line.calls) == 1 && len(line.accesses) == 0 && !a.everything && len(name) > 0 && !isProgram(name[0])
		return in.Command, isVerb && a.leads(first, in)
	}
	for _, access := range line.accesses {
		if !a.covers(access, line.moves, in.Cwd) {
			return access.source, false
		}
	}
	for _, c := range line.calls {
		if !a.leads(c, in) && !a.onlyAccesses(c, line.moves, in.Cwd) {
			return c.source, false
		}
	}
	return "", true
}

func (a *agent) onlyAccesses(c call, moves bool, cwd string) bool {
	accesses := accessesOf(c)
	return len(accesses) > 0 && !slices.ContainsFunc(accesses, func(access access) bool { return !a.covers(access, moves, cwd) })
}

// covers reports whether a path is under one of the agent's. Once the line has changed folder, a relative path could be anywhere.
func (a *agent) covers(access access, moves bool, cwd string) bool {
	if !access.path.isPath() || moves && !path.IsAbs(access.path.text) {
		return false
	}
	resolve := func(name string) string {
		if !path.IsAbs(name) && path.IsAbs(cwd) {
			return path.Join(cwd, name)
		}
		return path.Clean(name)
	}
	target, roots := resolve(access.path.text), a.read
	if access.write {
		roots = a.write
	}
	return slices.ContainsFunc(roots, func(root string) bool {
		if root = resolve(root); root == "." {
			return !path.IsAbs(target) && !strings.HasPrefix(target+"/", "../")
		}
		rest, under := strings.CutPrefix(target+"/", strings.TrimSuffix(root, "/")+"/")
		return under && !strings.HasPrefix(rest, "../")
	})
}
