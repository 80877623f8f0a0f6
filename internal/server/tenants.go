package server

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/gateway"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/control"
)

const (
	tenantLoginPrefix = "tenant."
	auditorLogin      = "auditor"
)

// bootstrap makes the default tenant and its first key if need be, and returns that key.
// The key is derived rather than stored. Once it is revoked or rotated, the next start derives another.
func (s *server) bootstrap(ctx context.Context) (apiKey string, err error) {
	for generation := 0; ; {
		policy, err := s.policies.Current(ctx)
		if err != nil {
			return "", err
		}
		apiKey = gateway.KeyPrefix + hex.EncodeToString(s.master.derive(fmt.Sprint("root key/", generation)))
		id := control.Keys.Prefix + hex.EncodeToString(s.master.derive(fmt.Sprint("root key id/", generation))[:10])
		change := &events.PolicyChange{Stamp: s.policies.Stamp(events.DefaultTenant), Operation: control.Create}
		root, _ := policy.Authenticate(apiKey, change.Stamp.Time)
		switch {
		case policy.Tenant(events.DefaultTenant) == nil:
			change.Kind, change.ID = control.Tenants.Name, events.DefaultTenant
		case root != nil && control.Permits(root.Key, control.Admin) && root.Key.PreviousExpiresAt == nil:
			return apiKey, s.Provision(ctx)
		case policy.Existed(control.Keys, events.DefaultTenant, id):
			generation++
			continue
		case generation == 0 && policy.LastChange(control.Keys, events.DefaultTenant) > 0:
			return "", errors.New("this log was made under another master key; give that one with --master-key-file")
		default:
			change.Kind, change.ID, change.Secret = control.Keys.Name, id, control.HashKey(apiKey)
			change.Resource.Key = &events.Key{Name: client.FileName, Permissions: []string{control.Admin}}
		}
		asking, cancel := context.WithTimeout(ctx, gateway.AnswerTimeout)
		_, err = s.gateway.Change(asking, change)
		cancel()
		// The nodes of a new cluster start in any order.
		if errors.Is(err, context.DeadlineExceeded) {
			s.config.Logger.Info("not ready yet", "waiting for", "a node with the processors role to create the first "+change.Kind)
			continue
		}
		// A conflict means that another node got there first.
		if rejection, _ := errors.AsType[*events.Rejection](err); err != nil && events.Value(rejection).Code != events.CodeConflict {
			return "", fmt.Errorf("create the first %s: %w", change.Kind, err)
		}
	}
}

// Provision implements gateway.Node.
func (s *server) Provision(ctx context.Context) error { return s.provision(ctx, "") }

// Connect implements gateway.Node.
func (s *server) Connect(ctx context.Context, tenant string) error {
	if s.isConnected(tenant) {
		return nil
	}
	return s.provision(ctx, tenant)
}

func (s *server) isConnected(tenant string) bool {
	_, connected := s.connected.Load(tenant)
	return connected || !s.ownsBroker()
}

// provision leaves most tenants of the embedded broker until they ask. To add one, the broker rewrites all its
// topics and logins, and ClickHouse restarts and reads all its users again.
func (s *server) provision(ctx context.Context, asking string) error {
	needed, err := s.policies.Current(ctx)
	if err != nil {
		return err
	}
	s.provisioning.Lock()
	defer s.provisioning.Unlock()
	if asking == "" && s.provisionedAt >= needed.Version { // a caller ahead in the queue has done it
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	policy, err := s.policies.Current(ctx)
	if err != nil {
		return err
	}
	var logins map[string]bool // which also say who asked before a restart
	if s.ownsBroker() {
		if logins, err = s.log.Logins(ctx); err != nil {
			return fmt.Errorf("list the Kafka logins: %w", err)
		}
	}
	var added, streams []string
	place := 0
	for tenant := range policy.List(control.Tenants, events.DefaultTenant) {
		place++
		wanted := !s.ownsBroker() || place <= max(1, s.config.EagerTenants) || tenant.ID == asking || logins[tenantLoginPrefix+tenant.ID]
		if wanted && !s.provisioned[tenant.ID] {
			added = append(added, tenant.ID)
		}
	}
	for _, f := range s.flows {
		if f.hasInTopics {
			streams = append(streams, f.name)
		}
	}
	if len(added) > 0 {
		if err := s.log.EnsureTenants(ctx, streams, added...); errors.Is(err, stream.ErrNoTopic) {
			s.config.Logger.Warn("some tenants can use only HTTP until their topics are made", "error", events.Clip(err.Error(), 4096))
		} else if err != nil {
			return err
		}
	}
	if s.ownsBroker() {
		if err := s.provisionLogins(ctx, policy, logins, added); err != nil {
			return err
		}
	}
	for _, tenant := range added {
		s.provisioned[tenant] = true
	}
	if err = s.provisionSQL(ctx, policy); err == nil {
		s.provisionedAt = policy.Version
	}
	for _, tenant := range added { // SQL logins hold even after an error
		s.connected.Store(tenant, true)
	}
	return err
}

func (s *server) provisionLogins(ctx context.Context, policy control.Policy, logins map[string]bool, added []string) (err error) {
	if !logins[auditorLogin] {
		err = s.log.GrantAuditor(ctx, auditorLogin, s.kafkaLogin(auditorLogin).Password)
	}
	for _, tenant := range added {
		if login := s.kafkaLogin(tenantLoginPrefix + tenant); !logins[login.Username] {
			err = errors.Join(err, s.log.GrantTenant(ctx, tenant, login.Username, login.Password))
		}
	}
	for username := range logins {
		if tenant, ok := strings.CutPrefix(username, tenantLoginPrefix); ok && policy.Tenant(tenant) == nil {
			err = errors.Join(err, s.log.RevokeLogin(ctx, username))
		}
	}
	return err
}

// kafkaLogin has no credentials on brokers that are not Sluice's own, whose logins their operator makes.
func (s *server) kafkaLogin(username string) *client.Kafka {
	if !s.ownsBroker() {
		brokers := s.config.outside.kafka
		brokers.Brokers = s.brokers
		return &brokers
	}
	return &client.Kafka{Brokers: s.brokers, Mechanism: embedded.Mechanism, Username: username, Password: s.master.login("kafka", username).Password}
}

// Connection implements gateway.Node.
func (s *server) Connection(tenant string) *client.Connection {
	connection := &client.Connection{
		URL: s.url, Tenant: tenant, SchemaRegistry: s.url + gateway.RegistryPath, Certificate: s.certificate, CheckpointKey: s.trail.PublicKey(),
	}
	if s.isConnected(tenant) {
		connection.Kafka, connection.ClickHouse = s.kafkaLogin(tenantLoginPrefix+tenant), s.sqlLogin(tenant)
	}
	if o := &s.config.outside; o.registry != nil {
		connection.SchemaRegistry, connection.OutsideRegistry = o.registry.URL, &client.OutsideRegistry{CA: o.registryCA}
	}
	if tenant == events.DefaultTenant {
		connection.Auditor = s.kafkaLogin(auditorLogin)
	}
	return connection
}
