package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/sourcegraph/conc"
	"github.com/twmb/franz-go/pkg/kfake"
)

// Mechanism is the only SASL mechanism that the broker accepts. Users must be
// created with 4096 iterations, the count that it announces at every login.
const Mechanism = "SCRAM-SHA-256"

const (
	segmentBytes      = 16 << 20 // start-up and trimming read a segment at a time
	housekeepInterval = time.Minute
)

// BrokerConfig says where a broker keeps its log and who may run it.
type BrokerConfig struct {
	Dir    string
	Listen string // host:port; port 0 picks a free one
	Admin  Login  // the only superuser; it creates topics, users and ACLs
	Log    *slog.Logger

	fsync func(*os.File) error // if not the real one
}

// Broker is a single Kafka broker on disk. kfake does the work, but it was
// written for tests, so it never sees a socket: a session checks each request
// and hands it over on an in-memory pipe, and holds the reply until what it
// tells of is on the disk.
type Broker struct {
	admin    string
	log      *slog.Logger
	listener net.Listener
	pipes    *pipeListener
	cluster  *kfake.Cluster
	store    *store
	space    *space
	used     *written
	tenants  tenants
	lobby    chan struct{} // a slot for each connection that has not logged in
	close    func()
}

// StartBroker checks the log in cfg.Dir and serves it. A damaged log is an
// error, and is left as it was found.
func StartBroker(cfg BrokerConfig) (_ *Broker, err error) {
	if cfg.Admin.incomplete() {
		return nil, errors.New("start broker: the admin needs a name and a password")
	}
	unlock, err := LockFolder(cfg.Dir)
	if err != nil {
		return nil, fmt.Errorf("start broker: %w", err)
	}
	b := &Broker{admin: cfg.Admin.Username, log: logOrDiscard(cfg.Log), lobby: make(chan struct{}, maxLobby)}
	if err := b.open(cfg); err != nil {
		unlock()
		return nil, fmt.Errorf("start broker: %w", err)
	}

	ctx, cancel := context.WithCancel(context.Background())
	var work conc.WaitGroup
	work.Go(func() { b.accept(ctx, &work) })
	work.Go(func() { b.housekeep(ctx) })
	b.close = sync.OnceFunc(func() {
		cancel()
		b.listener.Close()
		work.Wait() // a call to kfake after its Close would never return
		if err := b.store.recordEnds(); err != nil {
			b.log.Error("broker stop", "error", err)
		}
		b.cluster.Close()
		unlock()
	})
	return b, nil
}

func (b *Broker) open(cfg BrokerConfig) (err error) {
	b.space = &space{dir: cfg.Dir, log: b.log}
	d := &disk{fsync: cfg.fsync, log: b.log}
	if d.fsync == nil {
		d.fsync = (*os.File).Sync
	}
	if b.store, err = recoverStore(cfg.Dir, cfg.Admin, d); err != nil {
		return err
	}
	if b.listener, err = net.Listen("tcp", cfg.Listen); err != nil {
		return err
	}
	b.pipes = newPipeListener(Dialable(b.listener.Addr()))
	b.cluster, err = kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ClusterID("sluice"),
		kfake.DataDir(cfg.Dir),
		kfake.EnableSASL(),
		kfake.EnableACLs(),
		kfake.Superuser(Mechanism, cfg.Admin.Username, cfg.Admin.Password),
		kfake.GroupMinSessionTimeout(time.Second),
		kfake.ListenFn(func(_, _ string) (net.Listener, error) { return b.pipes, nil }),
		kfake.WithLogger(kfakeLogger{b.log, b.space}),
		kfake.BrokerConfigs(map[string]string{
			"message.max.bytes": strconv.Itoa(maxBatchBytes),
			"log.segment.bytes": strconv.Itoa(segmentBytes),
			"group.max.size":    strconv.Itoa(maxGroupMembers),
			"log.retention.ms":  "-1",
			// kfake's cleaner deletes files before it records anything,
			// so it must never run. The store applies retention.
			"log.cleaner.backoff.ms": strconv.FormatInt((100 * 365 * 24 * time.Hour).Milliseconds(), 10),
		}),
	)
	if err != nil {
		b.listener.Close()
		return err
	}
	b.store.cluster = b.cluster
	b.used = newWritten(b.store)
	return nil
}

// Addr returns the host:port for clients on this machine.
func (b *Broker) Addr() string { return b.pipes.Addr().String() }

// Err is nil until the disk fails to sync. From then on the broker refuses every request.
func (b *Broker) Err() error { return b.store.disk.err() }

// Close drops every connection, stops the broker and unlocks its folder.
func (b *Broker) Close() { b.close() }

func (b *Broker) accept(ctx context.Context, work *conc.WaitGroup) {
	acceptAll(b.listener, b.log, func(conn net.Conn) {
		select {
		case b.lobby <- struct{}{}:
			work.Go(func() { b.serve(ctx, conn) })
		default:
			conn.Close()
		}
	})
}

func (b *Broker) housekeep(ctx context.Context) {
	tick := time.NewTicker(housekeepInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-tick.C:
			if err := errors.Join(b.store.applyRetention(now), b.store.recordEnds()); err != nil {
				b.log.Error("broker housekeeping", "error", err)
			}
			b.tenants.forgetGroups(func(group string) bool { return b.cluster.GroupInfo(group) == nil })
		}
	}
}

// pipeListener gives kfake in-memory connections, and the address to advertise.
type pipeListener struct {
	addr   net.Addr
	conns  chan net.Conn
	closed func()
}

func newPipeListener(addr net.Addr) *pipeListener {
	conns := make(chan net.Conn)
	return &pipeListener{addr, conns, sync.OnceFunc(func() { close(conns) })}
}

// dial must not be called after Close.
func (l *pipeListener) dial() net.Conn {
	ours, theirs := net.Pipe()
	l.conns <- theirs
	return ours
}

func (l *pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *pipeListener) Addr() net.Addr { return l.addr }

func (l *pipeListener) Close() error {
	l.closed()
	return nil
}

// kfakeLogger passes on kfake's warnings, which is how it reports disk faults.
type kfakeLogger struct {
	log   *slog.Logger
	space *space
}

func (l kfakeLogger) Logf(level kfake.LogLevel, format string, args ...any) {
	if level > kfake.LogLevelWarn {
		return
	}
	if warning := fmt.Sprintf(format, args...); !l.space.hear(warning) {
		l.log.Warn("broker", "detail", warning)
	}
}
