package firewall

import (
	"sync"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/prose"
	"example.com/sluice/processors/firewall/rules"
)

var proseRules = sync.OnceValues(func() (*rules.ProseIndex, error) {
	f, err := builtIn()
	if err != nil {
		return nil, err
	}
	return f.indexes[0].Prose()
})

// Injection returns the id of the first built-in rule that objects to a text as prose, or "".
func Injection(text string) (string, error) {
	index, err := proseRules()
	if err != nil {
		return "", err
	}
	e := effect.Effect{Kind: effect.Prose}
	var hidden bool
	if e.Target, hidden = prose.Normalize(text); hidden {
		e.Tags = effect.Hidden
	}
	if rule := index.First(e); rule != nil {
		return rule.ID, nil
	}
	return "", nil
}
