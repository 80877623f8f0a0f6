package apachekafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Failures are noticed within seconds, and a broker that is back soon leads its partitions again.
const replicatedProperties = `
controller.listener.names=CONTROLLER
auto.create.topics.enable=false
default.replication.factor=3
min.insync.replicas=2
broker.session.timeout.ms=3000
broker.heartbeat.interval.ms=500
leader.imbalance.check.interval.seconds=5
replica.fetch.backoff.ms=200
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
offsets.topic.num.partitions=3
num.network.threads=1
num.io.threads=2
background.threads=2
log.cleaner.enable=false
log.index.size.max.bytes=1048576
`

// A Replicated cluster has three brokers, and a controller of its own.
type Replicated struct {
	Brokers    []*Member
	controller *Member
}

// A Member is one process of a Replicated cluster. It keeps its addresses and its data when it is started again.
type Member struct {
	// Addr is advertised as it is. Fronted has the address behind each of the broker's fronts.
	Addr    string
	Fronted []string

	dir, classpath string
	lifeline       io.Closer
	ended          chan struct{}
}

// StartReplicated returns once the processes are started, which is before they serve. Each broker has
// one more listener for each of its fronts, and tells that listener's clients to dial the front.
func StartReplicated(ctx context.Context, dir string, fronts [3][]string) (_ *Replicated, err error) {
	classpath, err := Fetch(ctx)
	if err != nil {
		return nil, err
	}
	next := 20000 + rand.IntN(10000)
	r := &Replicated{controller: &Member{Addr: lastingAddr(&next), dir: filepath.Join(dir, "controller"), classpath: classpath}}
	common := replicatedProperties + "controller.quorum.voters=9@" + r.controller.Addr + "\n"
	err = r.controller.configure(9, common+"process.roles=controller\nlisteners=CONTROLLER://"+r.controller.Addr)
	for id, fronts := range fronts {
		m := &Member{Addr: lastingAddr(&next), dir: filepath.Join(dir, fmt.Sprint("broker-", id)), classpath: classpath}
		listeners, advertised, protocols := "PLAINTEXT://"+m.Addr, "PLAINTEXT://"+m.Addr, "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT"
		for i, front := range fronts {
			m.Fronted = append(m.Fronted, lastingAddr(&next))
			listeners += fmt.Sprintf(",FRONT%d://%s", i, m.Fronted[i])
			advertised += fmt.Sprintf(",FRONT%d://%s", i, front)
			protocols += fmt.Sprintf(",FRONT%d:PLAINTEXT", i)
		}
		own := fmt.Sprintf("process.roles=broker\nlisteners=%s\nadvertised.listeners=%s\nlistener.security.protocol.map=%s", listeners, advertised, protocols)
		r.Brokers, err = append(r.Brokers, m), errors.Join(err, m.configure(id, common+own))
	}
	for _, m := range append(r.Brokers, r.controller) {
		if err == nil {
			err = m.Start()
		}
	}
	if err != nil {
		r.Stop()
		return nil, fmt.Errorf("start Apache Kafka: %w", err)
	}
	return r, nil
}

// lastingAddr returns a free port below those that outgoing connections get, so that it stays free while its broker is down.
func lastingAddr(next *int) string {
	for {
		*next++
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", *next)); err == nil {
			listener.Close()
			return listener.Addr().String()
		}
	}
}

// configure writes what Kafka's storage tool would, which spares a start of Java.
func (m *Member) configure(id int, properties string) error {
	data := filepath.Join(m.dir, "data")
	return errors.Join(
		os.MkdirAll(data, 0o700),
		os.WriteFile(filepath.Join(data, "meta.properties"), fmt.Appendf(nil, "version=1\ncluster.id=c2x1aWNlLXRlc3QtbG9nMQ\nnode.id=%d\n", id), 0o600),
		os.WriteFile(filepath.Join(m.dir, "server.properties"), fmt.Appendf(nil, "%s\nnode.id=%d\nlog.dirs=%s\n", properties, id, data), 0o600),
	)
}

// Start runs a member that is not running, and does not wait for it.
func (m *Member) Start() error {
	log, err := os.OpenFile(filepath.Join(m.dir, "kafka.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	const flags = "-Xmx384m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -Dorg.slf4j.simpleLogger.showDateTime=true"
	cmd := exec.Command("sh", append([]string{"-c", watchdog, "sh", "java"}, strings.Fields(flags)...)...)
	cmd.Args = append(cmd.Args, "-cp", m.classpath, "kafka.Kafka", filepath.Join(m.dir, "server.properties"))
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	ended := make(chan struct{})
	m.lifeline, m.ended = lifeline, ended
	go func() {
		_ = cmd.Wait() // it is always killed, or has said why in its log
		close(ended)
	}()
	return nil
}

// Kill is kill -9.
func (m *Member) Kill() {
	if m.lifeline != nil {
		m.lifeline.Close()
		<-m.ended
	}
}

// Stop kills every member.
func (r *Replicated) Stop() {
	for _, m := range append(r.Brokers, r.controller) {
		m.Kill()
	}
}
