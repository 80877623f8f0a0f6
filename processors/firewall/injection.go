package firewall

import (
	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/prose"
	"example.com/sluice/processors/firewall/rules"
)

// Injection returns the id of the first rule that objects to a text as prose, or "".
func (f *Firewall) Injection(text string) string {
	e := effect.Effect{Kind: effect.Prose}
	var hidden bool
	if e.Target, hidden = prose.Normalize(text); hidden {
		e.Tags = effect.Hidden
	}
	var matcher rules.Matcher
	for _, hit := range matcher.Match(f.indexes, &e) {
		if hit.Rule != nil {
			return hit.Rule.ID
		}
	}
	return ""
}
