package control

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"example.com/sluice/events"
)

// The kinds that the operator manages, and the one that stops agents.
var (
	Tenants = &Kind{Name: "tenant", Limit: 100_000, Operator: true, Spec: func(r *events.Resource) any { return made(&r.Tenant) }}
	Plans   = &Kind{Name: "plan", Limit: 1000, Operator: true, Spec: func(r *events.Resource) any { return made(&r.Plan) }}
	Freezes = &Kind{Name: "freeze", Prefix: "frz_", Limit: 100_000, Spec: func(r *events.Resource) any { return made(&r.Freeze) }}
)

func init() {
	register(Tenants, func(k *Kind) {
		k.check, k.release = checkTenant, releaseTenant
		k.labels = func(e *Entry) []string { return []string{e.Resource.Tenant.Plan} }
	})
	register(Plans, func(k *Kind) { k.check, k.release = checkPlan, releasePlan })
	register(Freezes, func(k *Kind) {
		k.labels = func(e *Entry) []string { return []string{e.Tenant + "/" + e.Freeze.Agent} }
		k.check = func(_ Policy, c *events.PolicyChange) error {
			return checkSizes(sized{"agent", c.Resource.Freeze.Agent, events.MaxNameBytes}, sized{"reason", c.Resource.Freeze.Reason, 1024})
		}
	})
}

// Tenant returns a tenant's settings, or nil.
func (p Policy) Tenant(id string) *events.Tenant {
	if entry := p.Get(Tenants, events.DefaultTenant, id); entry != nil {
		return entry.Resource.Tenant
	}
	return nil
}

// ApprovalTime returns how long a tenant's reviews wait for approval, and its approvals for their use.
func (p Policy) ApprovalTime(tenant string) time.Duration {
	return seconds(events.Value(p.Tenant(tenant)).ApprovalSeconds, time.Hour)
}

func seconds(setting *int, fallback time.Duration) time.Duration {
	return cmp.Or(time.Duration(events.Value(setting))*time.Second, fallback)
}

func checkTenant(policy Policy, change *events.PolicyChange) error {
	tenant := change.Resource.Tenant
	if change.Operation == Create && policy.Existed(Tenants, events.DefaultTenant, change.ID) {
		return events.Reject(events.CodeConflict, "tenant %s was deleted, and its history keeps the name", change.ID)
	}
	if tenant.Plan != "" && tenant.Plan != DefaultPlan && policy.Get(Plans, events.DefaultTenant, tenant.Plan) == nil {
		return fmt.Errorf("there is no plan %q", events.Clip(tenant.Plan, events.MaxNameBytes))
	}
	return cmp.Or(checkSizes(sized{"name", tenant.Name, events.MaxNameBytes}), checkSeconds("approvalSeconds", tenant.ApprovalSeconds, events.MaxSeconds),
		checkPermits(tenant.Topics))
}

func releaseTenant(_ Policy, entry *Entry) error {
	if entry.ID == events.DefaultTenant {
		return events.Reject(events.CodeConflict, "the %s tenant can't be deleted", events.DefaultTenant)
	}
	return nil
}

// DefaultPlan is the plan of a tenant that names none. Unless the operator defines it, it has no limits.
const DefaultPlan = "default"

// Plan returns a tenant's plan and its id.
func (p Policy) Plan(tenant string) (string, *events.Plan) {
	id := cmp.Or(events.Value(p.Tenant(tenant)).Plan, DefaultPlan)
	if entry := p.Get(Plans, events.DefaultTenant, id); entry != nil {
		return id, entry.Plan
	}
	return id, &unlimited
}

var unlimited events.Plan

// On reports whether one of a plan's features is on.
func On(feature *bool) bool { return feature == nil || *feature }

func checkPlan(_ Policy, change *events.PolicyChange) error {
	plan := change.Resource.Plan
	for _, limit := range []*int{plan.MaxPipelines, plan.MaxWorkspaces, plan.MaxChannels} {
		if n := events.Value(limit); n < 0 || n > 1e9 || events.Value(plan.MaxTasksPerMonth) < 0 {
			return errors.New("a limit must be from 0 to a billion, or null")
		}
	}
	return nil
}

func releasePlan(policy Policy, entry *Entry) error {
	if tenant := first(policy.labelled(Tenants, entry.ID)); tenant != nil {
		return events.Reject(events.CodeConflict, "tenant %s is on plan %s", tenant.ID, entry.ID)
	}
	return nil
}

// Frozen returns the objection of a freeze on an agent or its whole tenant, or nil. Nothing lifts it.
func (p Policy) Frozen(tenant, agent string) *events.Objection {
	if p.LastChange(Freezes, tenant) == 0 {
		return nil
	}
	freeze := cmp.Or(first(p.labelled(Freezes, tenant+"/")), first(p.labelled(Freezes, tenant+"/"+agent)))
	if freeze == nil {
		return nil
	}
	return &events.Objection{
		Rule: events.RuleFrozen, Verdict: events.Block, Matched: cmp.Or(freeze.Freeze.Agent, tenant),
		Reason: fmt.Sprintf("An operator has frozen it (%s): %s.", freeze.ID, cmp.Or(freeze.Freeze.Reason, "no reason was given")),
		Safer:  "Stop, and wait for the freeze to be lifted.",
	}
}
