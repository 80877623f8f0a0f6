package stream

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/sluice/events"
)

// GrantTenant lets a SCRAM login write a tenant's in topics and read its out topic. Its
// consumer groups must start with the tenant's name and a dot, except the default tenant's.
func (l *Log) GrantTenant(ctx context.Context, tenant, username, password string) error {
	groups := allow(username, kadm.ACLPatternPrefixed, kadm.OpRead).Groups(tenant + ".")
	if tenant == events.DefaultTenant {
		groups = allow(username, kadm.ACLPatternLiteral, kadm.OpRead).Groups("*")
	}
	return l.grant(ctx, username, password, groups,
		allow(username, kadm.ACLPatternPrefixed, kadm.OpWrite).Topics(events.InTopic(tenant, "")),
		allow(username, kadm.ACLPatternLiteral, kadm.OpRead).Topics(events.OutTopic(tenant)))
}

// GrantAuditor lets a SCRAM login read every tenant's verdicts, OCSF records and rejections, and the checkpoints.
func (l *Log) GrantAuditor(ctx context.Context, username, password string) error {
	return l.grant(ctx, username, password,
		allow(username, kadm.ACLPatternLiteral, kadm.OpRead).Groups("*").Topics(events.OCSFTopic, events.RejectedTopic, events.CheckpointsTopic),
		allow(username, kadm.ACLPatternPrefixed, kadm.OpRead).Topics(events.VerdictPrefix, BaseTopic("")))
}

func allow(username string, pattern kadm.ACLPattern, operation kadm.ACLOperation) *kadm.ACLBuilder {
	return kadm.NewACLs().Allow("User:"+username).AllowHosts("*").ResourcePatternType(pattern).Operations(operation, kadm.OpDescribe)
}

// grant sets the password last, so that a login that exists has all its rules.
func (l *Log) grant(ctx context.Context, username, password string, rules ...*kadm.ACLBuilder) error {
	ownGroups := kadm.NewACLs().Deny("User:" + username).DenyHosts("*").
		ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpAll).Groups(GroupPrefix)
	for _, rule := range append([]*kadm.ACLBuilder{ownGroups}, rules...) {
		results, err := l.admin.CreateACLs(ctx, rule)
		for _, result := range results {
			err = cmp.Or(err, result.Err)
		}
		if err != nil {
			return fmt.Errorf("set the ACLs of %s: %w", username, err)
		}
	}
	altered, err := l.admin.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{{User: username, Mechanism: kadm.ScramSha256, Iterations: 4096, Password: password}})
	if err = cmp.Or(err, altered.Error()); err != nil {
		return fmt.Errorf("set the password of %s: %w", username, err)
	}
	return nil
}

// Logins returns the set of SCRAM logins.
func (l *Log) Logins(ctx context.Context) (map[string]bool, error) {
	described, err := l.admin.DescribeUserSCRAMs(ctx)
	logins := map[string]bool{}
	for username := range described {
		logins[username] = true
	}
	return logins, err
}

// RevokeLogin removes a SCRAM login. Connections that it already has stay open.
func (l *Log) RevokeLogin(ctx context.Context, username string) error {
	altered, err := l.admin.AlterUserSCRAMs(ctx, []kadm.DeleteSCRAM{{User: username, Mechanism: kadm.ScramSha256}}, nil)
	if err = cmp.Or(err, altered.Error()); err != nil {
		return fmt.Errorf("remove the login %s: %w", username, err)
	}
	return nil
}
