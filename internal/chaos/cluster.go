package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sourcegraph/conc/pool"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/launch"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/testenv/apachekafka"
)

const (
	size           = 3 // nodes, brokers and each stream's partitions
	sessionTimeout = 4 * time.Second
)

// A cluster is the system under test.
type cluster struct {
	dir, binary string
	log         *log.Logger
	nodes       [size]node
	kafka       *apachekafka.Replicated
	admin       *kadm.Client
	engine      atomic.Pointer[embedded.Engine]
	stopEngine  func()
	// started is closed once the relays' targets are known.
	started chan struct{}
}

type node struct {
	name    string
	network network
	flags   []string
	server  atomic.Pointer[launch.Server]
}

func (c *cluster) start(ctx context.Context) (err error) {
	masterKey := filepath.Join(c.dir, "master.key")
	if err := os.WriteFile(masterKey, []byte(rand.Text()+rand.Text()), 0o600); err != nil {
		return err
	}
	c.started = make(chan struct{})
	var fronts [size][]string
	for i := range c.nodes {
		n := &c.nodes[i]
		n.name = fmt.Sprint("node-", i)
		var brokers []string
		for b := range size {
			front, err := n.network.relay(func() string { <-c.started; return c.kafka.Brokers[b].Fronted[i] })
			if err != nil {
				return err
			}
			brokers, fronts[b] = append(brokers, front), append(fronts[b], front)
		}
		sql, err := n.network.relay(func() string { return c.engine.Load().NativeAddr() })
		if err != nil {
			return err
		}
		n.flags = []string{
			"--brokers", strings.Join(brokers, ","), "--clickhouse", "clickhouse://writer:w@" + sql, "--master-key-file", masterKey,
			"--partitions", fmt.Sprint(size), "--session-timeout", sessionTimeout.String(), "--embed-cpu", "0", "--allow-network", "127.0.0.1/32",
			"--snapshot-bytes", "200000", "--checkpoint-interval", "10s", "--log-format", "text",
		}
	}
	if c.kafka, err = apachekafka.StartReplicated(ctx, c.dir, fronts); err != nil {
		return err
	}
	close(c.started)
	client, err := c.client()
	if err != nil {
		return err
	}
	c.admin = kadm.NewClient(client)
	if err := cmp.Or(c.startClickHouse(ctx), c.awaitBrokers(ctx)); err != nil {
		return err
	}
	starting := pool.New().WithErrors()
	for i := range c.nodes {
		starting.Go(func() error { return c.startNode(ctx, &c.nodes[i]) })
	}
	return starting.Wait()
}

// client goes to the brokers directly.
func (c *cluster) client(options ...kgo.Opt) (*kgo.Client, error) {
	var seeds []string
	for _, broker := range c.kafka.Brokers {
		seeds = append(seeds, broker.Addr)
	}
	return kgo.NewClient(append(options, kgo.SeedBrokers(seeds...), kgo.DisableClientMetrics(), kgo.MetadataMinAge(200*time.Millisecond))...)
}

func (c *cluster) openLog(name string) (*os.File, error) {
	return os.OpenFile(filepath.Join(c.dir, name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
}

func (c *cluster) startNode(ctx context.Context, n *node) error {
	data := filepath.Join(c.dir, n.name)
	if err := errors.Join(os.MkdirAll(data, 0o700), os.WriteFile(filepath.Join(data, "node"), []byte(n.name), 0o600)); err != nil {
		return err
	}
	log, err := c.openLog(n.name)
	if err != nil {
		return err
	}
	defer log.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	server, err := launch.Serve(ctx, c.binary, data, log, n.flags...)
	if err != nil {
		return fmt.Errorf("start %s: %w", n.name, err)
	}
	n.server.Store(server)
	return nil
}

// crashes returns an error if a node has ended though nothing ended it.
func (c *cluster) crashes() (err error) {
	for i := range c.nodes {
		if c.nodes[i].server.Load().Process.Signal(syscall.Signal(0)) != nil {
			err = errors.Join(err, fmt.Errorf("%s is not running", c.nodes[i].name))
		}
	}
	return err
}

func (c *cluster) startClickHouse(ctx context.Context) error {
	log, err := c.openLog("clickhouse")
	if err != nil {
		return err
	}
	engine, err := embedded.NewEngine(embedded.EngineConfig{
		Dir: filepath.Join(c.dir, "clickhouse"), HTTPListen: "127.0.0.1:0", NativeListen: "127.0.0.1:0", Database: "sluice", Log: slog.New(slog.NewTextHandler(log, nil)),
		Writer: embedded.Login{Username: "writer", Password: "w"}, Reader: embedded.Login{Username: "reader", Password: "r"},
	})
	if err != nil {
		return errors.Join(err, log.Close())
	}
	running, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() { engine.Run(running); log.Close(); close(stopped) }()
	c.engine.Store(engine)
	c.stopEngine = func() { cancel(); <-stopped }
	return until(ctx, "ClickHouse", func(context.Context) error {
		if status := engine.Status(); status != "" {
			return errors.New(status)
		}
		return nil
	})
}

// awaitBrokers returns once all are there, and every replica is in step.
func (c *cluster) awaitBrokers(ctx context.Context) error {
	return until(ctx, "the brokers", func(ctx context.Context) error {
		metadata, err := c.admin.Metadata(ctx)
		if err == nil && len(metadata.Brokers) < size {
			err = fmt.Errorf("there are %d", len(metadata.Brokers))
		}
		metadata.Topics.EachPartition(func(p kadm.PartitionDetail) {
			if len(p.ISR) < size {
				err = fmt.Errorf("%s partition %d has %d replicas in step", p.Topic, p.Partition, len(p.ISR))
			}
		})
		return err
	})
}

// awaitOwners returns the partitions of the actions stream by node, once all are shared out in a way that suits.
func (c *cluster) awaitOwners(ctx context.Context, what string, suits func(owners map[string][]int32) bool) (owners map[string][]int32, err error) {
	group := stream.GroupPrefix + stream.DecideJob(events.Actions.Name)
	err = until(ctx, what, func(ctx context.Context) error {
		groups, err := c.admin.DescribeGroups(ctx, group)
		if err = cmp.Or(err, groups.Error()); err != nil {
			return err
		}
		owners = map[string][]int32{}
		owned := 0
		for _, member := range groups[group].Members {
			if assigned, ok := member.Assigned.AsConsumer(); ok && len(assigned.Topics) > 0 {
				owners[events.Value(member.InstanceID)] = assigned.Topics[0].Partitions
				owned += len(assigned.Topics[0].Partitions)
			}
		}
		if owned < size || !suits(owners) {
			return fmt.Errorf("the group is %s, with %v", groups[group].State, owners)
		}
		return nil
	})
	return owners, err
}

// verify runs the product's own checks.
func (c *cluster) verify(ctx context.Context) error {
	server := c.nodes[0].server.Load()
	if err := until(ctx, "the tables", func(ctx context.Context) error {
		return server.Client().Call(ctx, http.MethodPost, "/v1/sync?sql=true", nil, nil)
	}); err != nil {
		return err
	}
	for _, arguments := range [][]string{{"replay", "verify"}, {"verify", "log", "--clickhouse", "clickhouse://reader:r@" + c.engine.Load().NativeAddr()}} {
		output, err := server.Command(ctx, arguments...).CombinedOutput()
		c.log.Printf("sluice %s:\n%.4000s", strings.Join(arguments[:2], " "), output)
		if err != nil {
			return fmt.Errorf("sluice %s: %w", strings.Join(arguments[:2], " "), err)
		}
	}
	return nil
}

func (c *cluster) stop() {
	for i := range c.nodes {
		if server := c.nodes[i].server.Load(); server != nil {
			server.Kill()
		}
		c.nodes[i].network.close()
	}
	if c.admin != nil {
		c.admin.Close()
	}
	if c.kafka != nil {
		c.kafka.Stop()
	}
	if c.stopEngine != nil {
		c.stopEngine()
	}
}
