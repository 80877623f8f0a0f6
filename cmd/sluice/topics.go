package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/control"
)

type topicsCommand struct {
	Plan topicsPlanCommand `cmd:"" help:"Print the topics and ACLs to create, as a script for Kafka's own tools. It needs no server."`
}

type topicsPlanCommand struct {
	JSON              bool          `name:"json" help:"Print JSON."`
	TopicPrefix       events.Prefix `env:"SLUICE_TOPIC_PREFIX" placeholder:"TEXT" help:"As for sluice serve."`
	Partitions        int32         `env:"SLUICE_PARTITIONS" default:"4" help:"Partitions of each stream. The count never changes."`
	ReplicationFactor int16         `env:"SLUICE_REPLICATION_FACTOR" default:"3" help:"Replicas of each topic."`
	Expiring          bool          `help:"Add what the log's retention needs: more topics, and the right to delete verdicts."`
	Principal         string        `default:"User:sluice" help:"Sluice's own login."`
	TenantPrincipal   string        `default:"User:tenant.{tenant}" help:"Each tenant's login."`
	AuditorPrincipal  string        `default:"User:auditor" help:"The login that reads all verdicts."`
	Tenants           []string      `arg:"" optional:"" help:"Tenants' ids, besides the default one."`
}

func (c *topicsPlanCommand) Run(g *globals) error {
	if c.Partitions < 1 || c.Partitions > 1024 || c.ReplicationFactor < 1 {
		return errors.New("--partitions must be from 1 to 1024, and --replication-factor 1 or more")
	}
	tenants := slices.Compact(slices.Sorted(slices.Values(append(c.Tenants, events.DefaultTenant, cmp.Or(g.Tenant, events.DefaultTenant)))))
	for _, tenant := range tenants {
		if err := control.CheckTenantID(tenant); err != nil {
			return err
		}
	}
	plan := (&stream.Installation{
		Prefix: c.TopicPrefix, Partitions: c.Partitions, ReplicationFactor: c.ReplicationFactor, Tenants: tenants, Retention: c.Expiring,
		Principal: c.Principal, TenantPrincipal: c.TenantPrincipal, AuditorPrincipal: c.AuditorPrincipal,
	}).Plan()
	if c.JSON {
		return printJSON(plan)
	}
	_, err := fmt.Print(plan.Script())
	return err
}
