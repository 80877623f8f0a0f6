package control

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/firewall"
	"example.com/sluice/processors/firewall/rules"
)

// The kinds that add rules to the firewall and lift them.
var (
	Packs      = &Kind{Name: "pack", Limit: 100, Spec: func(r *events.Resource) any { return made(&r.Pack) }}
	Exceptions = &Kind{Name: "exception", Prefix: "exc_", Limit: 10_000, Spec: waiverSpec}
	Monitors   = &Kind{Name: "monitor", Prefix: "mon_", Limit: 1000, Spec: waiverSpec}
)

func waiverSpec(r *events.Resource) any { return made(&r.Waiver) }

func init() {
	register(Packs, func(k *Kind) {
		k.check = checkPack
		k.compile = func(e *Entry) (any, error) { return firewall.LoadPack(e.ID, []byte(e.Pack.Source)) }
	})
	for _, kind := range []*Kind{Exceptions, Monitors} {
		register(kind, func(k *Kind) {
			k.check = checkWaiver
			k.labels = func(e *Entry) []string { return []string{e.Tenant + "/" + e.Waiver.Rule} }
		})
	}
}

// Firewall returns the built-in rules with a tenant's packs added.
func (p Policy) Firewall(tenant string) (*firewall.Firewall, error) {
	// One change is to one tenant, so its version names the set of packs. Version 0 is the empty set.
	version := p.LastChange(Packs, tenant)
	build, ok := p.store.derived.Load(version)
	if !ok {
		build, _ = p.store.derived.LoadOrStore(version, sync.OnceValues(func() (*firewall.Firewall, error) {
			return p.firewallWith(tenant, "")
		}))
	}
	return build.(func() (*firewall.Firewall, error))()
}

func (p Policy) firewallWith(tenant, replaced string, packs ...*rules.Pack) (*firewall.Firewall, error) {
	for entry := range p.List(Packs, tenant) {
		if entry.ID == replaced {
			continue
		}
		pack, err := compiledAs[*rules.Pack](entry)
		if err != nil {
			return nil, err
		}
		packs = append(packs, pack)
	}
	return firewall.New(packs...)
}

func checkPack(policy Policy, change *events.PolicyChange) error {
	pack, err := firewall.LoadPack(change.ID, []byte(change.Resource.Pack.Source))
	if err == nil {
		_, err = policy.firewallWith(change.Stamp.Tenant, change.ID, pack)
	}
	return err
}

// HasRule reports whether a tenant's firewall has a rule.
func (p Policy) HasRule(tenant, id string) (bool, error) {
	gates, err := p.Firewall(tenant)
	return err == nil && slices.ContainsFunc(gates.Rules(), func(rule rules.Info) bool { return rule.ID == id }), err
}

// MaxOnceTime is the longest that an exception for one use can last, and so how long its use is remembered.
const MaxOnceTime = 24 * time.Hour

func checkWaiver(policy Policy, change *events.PolicyChange) error {
	waiver := change.Resource.Waiver
	known, err := policy.HasRule(change.Stamp.Tenant, waiver.Rule)
	switch {
	case err != nil:
		return err
	case !known:
		return fmt.Errorf("there is no rule %q; sluice rules list shows them", waiver.Rule)
	case change.Kind == Exceptions.Name && strings.TrimSpace(waiver.Reason) == "":
		return errors.New("an exception needs a reason")
	case waiver.Cwd != "" && !path.IsAbs(waiver.Cwd):
		return errors.New("cwd must be an absolute path")
	case expired(waiver.ExpiresAt, change.Stamp.Time):
		return errors.New("expiresAt is in the past")
	case waiver.Once && (change.Kind != Exceptions.Name || waiver.Agent == "" || !expired(waiver.ExpiresAt, change.Stamp.Time.Add(MaxOnceTime))):
		return errors.New("once is for an exception that names an agent and expires within a day")
	}
	return checkSizes(sized{"reason", waiver.Reason, events.MaxNoteBytes}, sized{"agent", waiver.Agent, events.MaxNameBytes},
		sized{"cwd", waiver.Cwd, events.MaxPathBytes}, sized{"command", waiver.Command, events.MaxCommandBytes}, sized{"tool", waiver.Tool, events.MaxNameBytes})
}

// Waiver returns the id of whatever lifts a rule for an input, or "", if no exception has been used up.
func (p Policy) Waiver(rule string, in *events.ActionInput) string {
	return p.UnspentWaiver(rule, in, nil)
}

// UnspentWaiver passes over the exceptions for one use that have had it.
func (p Policy) UnspentWaiver(rule string, in *events.ActionInput, spent map[string]time.Time) string {
	tenant := in.Stamp.Tenant
	for _, kind := range []*Kind{Exceptions, Monitors} {
		for entry := range p.labelled(kind, tenant+"/"+rule) {
			if covers(entry.Waiver, in) && (!entry.Waiver.Once || spent[entry.ID].IsZero()) {
				return entry.ID
			}
		}
	}
	return p.MonitoredKey(&in.Stamp)
}

// MonitoredKey returns the id of an input's key if that is in monitor mode, or "".
func (p Policy) MonitoredKey(stamp *events.Stamp) string {
	if key := p.Get(Keys, stamp.Tenant, stamp.KeyID); key != nil && key.Key.Monitor {
		return key.ID
	}
	return ""
}

func covers(waiver *events.Waiver, in *events.ActionInput) bool {
	folder := strings.TrimSuffix(path.Clean(waiver.Cwd), "/") + "/"
	return !expired(waiver.ExpiresAt, in.Stamp.Time) &&
		(waiver.Agent == "" || waiver.Agent == in.Agent) &&
		(waiver.Tool == "" || waiver.Tool == in.Tool) &&
		(waiver.Command == "" || waiver.Command == in.Command) &&
		(waiver.Cwd == "" || strings.HasPrefix(path.Clean(in.Cwd)+"/", folder))
}
