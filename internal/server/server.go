// Package server wires one node together, starts its parts in order and stops them in reverse.
package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/gateway"
	"example.com/sluice/internal/judge"
	"example.com/sluice/internal/launch"
	"example.com/sluice/internal/stream"
	"example.com/sluice/replay/trail"
	"example.com/sluice/sinks/clickhouse"
)

const (
	logFolder = "log"
	// startTimeout bounds the calls that set up topics and logins. Folding takes as long as it takes.
	startTimeout = time.Minute
)

type server struct {
	config           Config
	master           masterKey
	url, certificate string

	brokers        []string
	broker         *embedded.Broker // nil on brokers that are not Sluice's own
	log            *stream.Log
	policies       *stream.Policies
	replies        *stream.Replies
	ocsfPartitions int32
	flows          []flow
	gateway        *gateway.Gateway
	trail          *trail.Trail
	checkpointDir  string
	judge          *judge.Service
	started        atomic.Bool

	engine         *embedded.Engine
	writer, reader *clickhouse.DB

	provisioning  sync.Mutex
	provisionedAt int64 // a version of the policy
	provisioned   map[string]bool
	connected     sync.Map // the same tenants, once their logins work, for those that can't wait for the lock

	stops []func()
	fail  context.CancelCauseFunc
}

func runOnce(ctx context.Context, config Config, ready func(*client.Connection)) error {
	running, fail := context.WithCancelCause(ctx)
	s := &server{config: config, fail: fail, provisioned: map[string]bool{}}
	connection, err := s.start(running)
	if err == nil {
		ready(connection)
		<-running.Done()
	}
	fail(err)
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
	if ctx.Err() == nil {
		return context.Cause(running)
	}
	return nil
}

func (s *server) onStop(stop func()) { s.stops = append(s.stops, stop) }

// run starts jobs that are stopped together, before whatever was started ahead of them.
func (s *server) run(jobs ...func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	var group conc.WaitGroup
	for _, job := range jobs {
		group.Go(func() {
			// No job ends on its own. A panic, which Wait passes on, must stop the node too.
			defer s.fail(errors.New("a job stopped"))
			if err := job(ctx); err != nil && ctx.Err() == nil {
				s.fail(err)
			}
		})
	}
	s.onStop(func() { cancel(); group.Wait() })
}

func (s *server) start(ctx context.Context) (*client.Connection, error) {
	if s.config.Partitions < 1 || s.config.Partitions > 1024 {
		return nil, errors.New("--partitions must be from 1 to 1024")
	}
	if s.config.CheckpointInterval <= 0 {
		return nil, errors.New("--checkpoint-interval must be more than 0")
	}
	if err := s.config.Roles.check(s.ownsBroker()); err != nil {
		return nil, err
	}
	unlock, err := embedded.LockFolder(s.config.Data)
	if err != nil {
		return nil, err
	}
	s.onStop(unlock)
	if err := s.checkFormat(); err != nil {
		return nil, err
	}
	s.removeConnection()
	if err := os.WriteFile(s.path(launch.PIDFile), fmt.Appendln(nil, os.Getpid()), 0o600); err != nil {
		return nil, err
	}
	s.onStop(func() { _ = os.Remove(s.path(launch.PIDFile)) })
	if s.master, err = s.loadMasterKey(); err != nil {
		return nil, err
	}
	s.run(s.tendMemory)
	listener, err := s.listen()
	if err != nil {
		return nil, err
	}
	if err := s.openLog(ctx); err != nil {
		return nil, err
	}
	if err := s.openClickHouse(); err != nil {
		return nil, err
	}
	if err := s.startStreams(ctx); err != nil {
		return nil, err
	}
	drain := s.serve(listener)
	if err := s.awaitProcessors(ctx); err != nil {
		return nil, err
	}
	apiKey, err := s.bootstrap(ctx)
	if err != nil {
		return nil, err
	}
	s.startEngine()
	s.startFollowers()

	connection := s.Connection(events.DefaultTenant)
	connection.APIKey, connection.CheckpointDir = apiKey, s.checkpointDir
	s.onStop(s.removeConnection)
	s.onStop(drain)
	return connection, s.writeConnection(connection)
}

func (s *server) openLog(ctx context.Context) error {
	config := stream.Config{SessionTimeout: s.config.SessionTimeout, Logger: s.config.Logger}
	login, err := s.reachOutside(ctx, &config)
	if err != nil {
		return err
	}
	if s.ownsBroker() {
		admin := s.master.login("kafka", "sluice")
		broker, err := embedded.StartBroker(embedded.BrokerConfig{Dir: s.path(logFolder), Listen: s.config.KafkaListen, Admin: admin, Log: s.config.Logger})
		if err != nil {
			return err
		}
		s.broker, config.AwaitRecords, config.Full = broker, broker.AwaitRecords, broker.Full
		s.onStop(broker.Close)
		login = &client.Kafka{Brokers: []string{broker.Addr()}, Mechanism: embedded.Mechanism, Username: admin.Username, Password: admin.Password}
	}
	s.brokers = login.Brokers
	node, err := readOrCreate(s.path("node"), "sluice-"+rand.Text())
	if err != nil {
		return err
	}
	config.Client, config.Node = login.Options(), node
	if s.log, err = stream.Open(config); err == nil {
		s.onStop(s.log.Close)
	}
	return err
}

func (s *server) ownsBroker() bool { return len(s.config.Brokers) == 0 }

func (s *server) awaitProcessors(ctx context.Context) error {
	tick := time.NewTicker(2 * time.Millisecond)
	defer tick.Stop()
	for reported := time.Now(); ; {
		err := s.log.Ready()
		if err == nil || errors.Is(err, stream.ErrDamaged) {
			return err
		}
		if time.Since(reported) > 5*time.Second {
			s.config.Logger.Info("not ready yet", "waiting for", err)
			reported = time.Now()
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
