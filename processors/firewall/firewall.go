// Package firewall judges a command by what it would do: alone (Gate 1), and
// after the commands before it (Gate 3). It never runs one, and the same input
// always gets the same answer.
package firewall

import (
	"embed"
	"fmt"
	"slices"
	"sync"

	"example.com/sluice/processors/firewall/rules"
	"example.com/sluice/processors/firewall/windows"
)

// Version names the built-in rules and the analysis behind them. It is stamped
// on verdicts, and changes whenever the same command could get another answer.
const Version = "1"

//go:embed packs/*.yaml
var packFiles embed.FS

// Firewall is a set of packs, ready to judge commands. It is immutable and safe for concurrent use.
type Firewall struct {
	packs     []*rules.Pack
	indexes   []*rules.Index
	sequences []*rules.Sequence
	// remembered maps a signal to the kinds of fact that sequences look for it under.
	remembered map[string][]string
}

var builtIn = sync.OnceValues(compileBuiltIn)

func compileBuiltIn() (*Firewall, error) {
	files, err := packFiles.ReadDir("packs")
	if err != nil {
		return nil, err
	}
	var packs []*rules.Pack
	for _, file := range files {
		text, err := packFiles.ReadFile("packs/" + file.Name())
		if err != nil {
			return nil, err
		}
		pack, err := rules.Parse(file.Name(), text)
		if err != nil {
			return nil, err
		}
		packs = append(packs, pack)
	}
	return new(Firewall).with(packs)
}

// New returns a firewall with the built-in packs and the given ones, which can only add objections.
func New(packs ...*rules.Pack) (*Firewall, error) {
	f, err := builtIn()
	if err != nil || len(packs) == 0 {
		return f, err
	}
	return f.with(packs)
}

func (f *Firewall) with(packs []*rules.Pack) (*Firewall, error) {
	next := &Firewall{
		packs:      slices.Concat(f.packs, packs),
		indexes:    append(slices.Clip(f.indexes), rules.NewIndex(packs)),
		remembered: map[string][]string{},
	}
	// owners maps "rule ID" and "signal NAME" to the pack that defines it.
	owners := map[string]string{}
	for _, pack := range next.packs {
		for _, name := range namesIn(pack) {
			if owner, taken := owners[name]; taken {
				return nil, fmt.Errorf("pack %s: %s is already defined in pack %s", pack.Name, name, owner)
			}
			owners[name] = pack.Name
		}
		next.sequences = append(next.sequences, pack.Sequences...)
	}
	for _, sequence := range next.sequences {
		for _, step := range sequence.When {
			_, after := owners["signal "+step.After]
			_, then := owners["signal "+step.Then]
			if !after && !slices.Contains([]string{rules.File, windows.Blocked, windows.Overflow, windows.Directory}, step.After) {
				return nil, fmt.Errorf("sequence %q: no signal is named %q", sequence.ID, step.After)
			}
			if !then && step.Then != rules.Objection {
				return nil, fmt.Errorf("sequence %q: no signal is named %q", sequence.ID, step.Then)
			}
			if kinds := next.remembered[step.After]; after && !slices.Contains(kinds, factKind(step)) {
				next.remembered[step.After] = append(kinds, factKind(step))
			}
		}
	}
	return next, nil
}

func namesIn(pack *rules.Pack) []string {
	var names []string
	for _, r := range pack.Rules {
		names = append(names, "rule "+r.ID)
	}
	for _, s := range pack.Sequences {
		names = append(names, "rule "+s.ID)
	}
	for _, s := range pack.Signals {
		names = append(names, "signal "+s.Name)
	}
	return names
}

// factKind returns the kind of fact that a step looks for.
func factKind(step rules.Step) string {
	if step.AllSessions {
		return windows.Shared + step.After
	}
	return step.After
}

// Rules describes every rule that can object, pack by pack.
func (f *Firewall) Rules() []rules.Info {
	var all []rules.Info
	for _, pack := range f.packs {
		all = append(all, pack.Info()...)
	}
	return all
}
