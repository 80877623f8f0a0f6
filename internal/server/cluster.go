package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/control"
)

// Cluster holds the flags of a node that uses others' brokers, ClickHouse or schema registry.
type Cluster struct {
	Roles Roles `default:"gateway,processors,sinks" enum:"gateway,processors,sinks" placeholder:"ROLE" help:"What this node runs: any of gateway, processors and sinks. The default is all three."`

	Kafka          Kafka `embed:"" group:"With --brokers"`
	NoCreateTopics bool  `group:"With --brokers" help:"Use only topics that were made in advance. See sluice topics plan."`

	ClickHouseLogin              client.Login `embed:"" prefix:"clickhouse-" group:"With --clickhouse"`
	ClickHouseReaderPasswordFile string       `name:"clickhouse-reader-password-file" group:"With --clickhouse" placeholder:"PATH" help:"A file with the password of --clickhouse-reader."`
	ClickHouseReplicated         bool         `name:"clickhouse-replicated" group:"With --clickhouse" help:"Keep the tables in a Replicated database, on each host in the URL."`

	SchemaRegistry string       `group:"Another schema registry" placeholder:"URL" help:"Take the schema ids of in and out topics from this registry, which has Confluent's API."`
	RegistryLogin  client.Login `embed:"" prefix:"schema-registry-" group:"Another schema registry"`

	outside outside
}

// Kafka holds the flags of every command that writes a log on others' brokers.
type Kafka struct {
	TLS               bool          `name:"kafka-tls" env:"SLUICE_KAFKA_TLS" help:"Connect to the brokers with TLS."`
	Mechanism         string        `name:"kafka-mechanism" env:"SLUICE_KAFKA_MECHANISM" placeholder:"NAME" help:"Log in with SASL: SCRAM-SHA-512, SCRAM-SHA-256 or PLAIN."`
	Login             client.Login  `embed:"" prefix:"kafka-" envprefix:"SLUICE_KAFKA_"`
	TopicPrefix       events.Prefix `env:"SLUICE_TOPIC_PREFIX" placeholder:"TEXT" help:"Put this before the name of every topic and consumer group, so that installations can share brokers."`
	ReplicationFactor int16         `env:"SLUICE_REPLICATION_FACTOR" placeholder:"N" help:"Replicas of new topics, and the least that others may have. The default is 3, or as many as there are brokers."`
}

// outside is what the flags lead to. Tenants may see kafka, which has no name or password, and registryCA.
type outside struct {
	kafka      client.Kafka
	registry   *client.Registry
	registryCA string
}

// reachOutside returns the node's login on others' brokers once they accept it, or nil if it has its own. It adds the cluster's flags to a log's settings.
func (s *server) reachOutside(ctx context.Context, log *stream.Config) (login *client.Kafka, err error) {
	c, o := &s.config.Cluster, &s.config.outside
	if c.SchemaRegistry != "" {
		if o.registry, err = client.OpenRegistry(c.SchemaRegistry, "", c.RegistryLogin); err != nil {
			return nil, err
		}
		log.Registry = o.registry
		if o.registryCA, err = c.RegistryLogin.Authorities(); err != nil {
			return nil, err
		}
	}
	if s.ownsBroker() {
		log.ReplicationFactor = 1
		if c.Kafka.TopicPrefix != "" || c.Kafka.TLS || c.Kafka.ReplicationFactor > 1 || c.NoCreateTopics {
			return nil, errors.New("--topic-prefix, --kafka-tls, --replication-factor and --no-create-topics need --brokers")
		}
		return nil, nil
	}
	log.Prefix, log.ReplicationFactor, log.NoCreate = c.Kafka.TopicPrefix, c.Kafka.ReplicationFactor, c.NoCreateTopics
	brokers := client.Kafka{Brokers: s.config.Brokers, Mechanism: c.Kafka.Mechanism, TLS: c.Kafka.TLS, TopicPrefix: c.Kafka.TopicPrefix}
	if brokers.CA, err = c.Kafka.Login.Authorities(); err != nil {
		return nil, err
	}
	if login, err = brokers.As(c.Kafka.Login); err != nil {
		return nil, err
	}
	brokers.Mechanism, brokers.TLS = login.Mechanism, login.TLS
	if o.kafka = brokers; login.Mechanism == client.Plain && !login.TLS {
		s.config.Logger.Warn("PLAIN without --kafka-tls sends the brokers' password in clear")
	}
	return login, s.awaitBrokers(ctx, login)
}

// awaitBrokers waits for brokers that are starting too. Some refuse a login by hanging up, as a proxy may
// before a broker that is down, so that gets a short wait.
func (s *server) awaitBrokers(ctx context.Context, login *client.Kafka) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for tries, began := 0, time.Now(); ; tries++ {
		err := login.Reach(ctx)
		hungUp := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)
		if !client.IsUnreachable(err) && (!hungUp || time.Since(began) > 3*time.Second) {
			return err
		}
		if tries%10 == 0 {
			s.config.Logger.Info("not ready yet", "waiting for", err)
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			return err
		}
	}
}

// checkTopics leaves the embedded broker's to the checks that each topic gets as it is set up, which start faster.
func (s *server) checkTopics(ctx context.Context) error {
	if s.ownsBroker() {
		return nil
	}
	return s.log.CheckTopics(ctx, s.config.Partitions)
}

// writers is the Admitter's Writers.
func (o *outside) writers() func(int) (*events.Writer, error) {
	if o.registry == nil {
		return nil
	}
	return o.registry.Known
}

func (s *server) clusterJobs() []func(context.Context) error {
	if s.config.outside.registry == nil {
		return nil
	}
	return s.config.Roles.only(processorsRole, s.announceSchemas)
}

// announceSchemas keeps an outside registry's subjects in step with the tenants. Nothing waits for it.
func (s *server) announceSchemas(ctx context.Context) error {
	announced, lastFailure := map[string]bool{}, ""
	for ticks := time.Tick(5 * time.Second); ; {
		var failure error
		for tenant := range s.policies.Latest().List(control.Tenants, events.DefaultTenant) {
			if !announced[tenant.ID] {
				err := s.log.AnnounceSchemas(ctx, tenant.ID)
				announced[tenant.ID], failure = err == nil, cmp.Or(failure, err)
			}
		}
		if text := fmt.Sprint(failure); failure != nil && text != lastFailure && ctx.Err() == nil {
			s.config.Logger.Warn("will try again", "job", "schemas", "error", failure)
			lastFailure = text
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
	}
}
