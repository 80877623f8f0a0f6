// Package apachekafka runs a real Apache Kafka broker for tests and benchmarks.
package apachekafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// properties takes the broker's address, the controller's and the data folder.
const properties = `
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s
advertised.listeners=PLAINTEXT://%[1]s
controller.listener.names=CONTROLLER
controller.quorum.voters=1@%[2]s
log.dirs=%[3]s
auto.create.topics.enable=false
message.max.bytes=8388608
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
num.network.threads=2
num.io.threads=4
background.threads=2
log.cleaner.dedupe.buffer.size=4194304
log.index.size.max.bytes=1048576
`

// watchdog runs its arguments, and kills them when its standard input closes,
// as it does when this process ends in any way.
const watchdog = `exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$@"`

var errPortTaken = errors.New("a port was taken")

// Server is one broker on loopback, with no TLS and no logins.
type Server struct {
	addr     string
	lifeline io.Closer
	ended    chan struct{}
}

// Start runs a broker with its data and its kafka.log in dir, and returns once
// it serves. ctx limits only the start. A dir that was used before keeps its
// topics.
func Start(ctx context.Context, dir string) (*Server, error) { return startWith(ctx, dir, "") }

// startWith takes more properties, in which {broker} and {controller} stand for the addresses.
func startWith(ctx context.Context, dir, more string) (*Server, error) {
	classpath, err := Fetch(ctx)
	if err != nil {
		return nil, err
	}
	for tries := 3; ; tries-- { // a free port can go in the seconds that Java takes to start
		s, err := start(ctx, dir, classpath, more)
		if err == nil {
			return s, nil
		}
		if tries == 1 || !errors.Is(err, errPortTaken) {
			return nil, fmt.Errorf("start Apache Kafka: %w", err)
		}
	}
}

func start(ctx context.Context, dir, classpath, more string) (*Server, error) {
	broker, controller, err := freeAddrs()
	if err != nil {
		return nil, err
	}
	config, logPath := filepath.Join(dir, "server.properties"), filepath.Join(dir, "kafka.log")
	content := fmt.Appendf(nil, properties, broker, controller, filepath.Join(dir, "data"))
	content = append(content, strings.NewReplacer("{broker}", broker, "{controller}", controller).Replace(more)...)
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(config, content, 0o600)); err != nil {
		return nil, err
	}
	java := []string{"-Xmx1g", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classpath}
	format := exec.CommandContext(ctx, "java", append(java, "-XX:TieredStopAtLevel=1", "kafka.tools.StorageTool",
		"format", "--ignore-formatted", "--cluster-id", "c2x1aWNlLXRlc3QtbG9nMQ", "--config", config)...)
	if output, err := format.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("format %s: %w: %s", dir, err, output)
	}

	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command("sh", "-c", watchdog, "sh", "java")
	cmd.Args = append(append(cmd.Args, java...), "kafka.Kafka", config)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // the watchdog kills its whole group
	s := &Server{addr: broker, ended: make(chan struct{})}
	if s.lifeline, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // it is always killed, or has said why in its log
		close(s.ended)
	}()

	if err := s.awaitServing(ctx); err != nil {
		s.Stop()
		output, _ := os.ReadFile(logPath)
		if strings.Contains(string(output), "Address already in use") {
			err = errPortTaken
		}
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	return s, nil
}

func (s *Server) awaitServing(ctx context.Context) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.addr), kgo.RequestRetries(0))
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		if cluster, err := kadm.NewClient(client).BrokerMetadata(ctx); err == nil && len(cluster.Brokers) > 0 {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.ended:
			return errors.New("it exited")
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Addr returns the broker's host:port.
func (s *Server) Addr() string { return s.addr }

// Stop kills the broker and waits for it to end. It may be called again.
func (s *Server) Stop() {
	s.lifeline.Close()
	<-s.ended
}

func freeAddrs() (broker, controller string, err error) {
	for _, addr := range []*string{&broker, &controller} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", "", err
		}
		defer listener.Close()
		*addr = listener.Addr().String()
	}
	return broker, controller, nil
}
