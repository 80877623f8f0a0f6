package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 30 * time.Second
)

// EngineConfig says where ClickHouse keeps its data and who may use it.
type EngineConfig struct {
	Dir          string
	HTTPListen   string // host:port; port 0 picks a free one
	NativeListen string
	Library      string // path to libchdb; if empty, FetchEngine finds or fetches it
	Database     string
	Writer       Login // can create Database and do anything in it
	Reader       Login // can only select from Database, within limits
	Log          *slog.Logger
	Progress     io.Writer // for FetchEngine; may be nil
	// Lazy keeps ClickHouse from being fetched or started until Want is called, or a client connects.
	Lazy bool
}

// Engine supervises a ClickHouse server in a child process. It keeps the two
// ports itself and relays them to the child, so they cannot be lost to another
// program between restarts. While no child serves, requests are refused.
type Engine struct {
	cfg          EngineConfig
	http, native net.Listener
	serving      atomic.Pointer[child]
	status       atomic.Pointer[string]
	wanted       chan struct{}
	want         func()

	mu        sync.Mutex // keeps a child from serving with an earlier set of tenants
	tenants   map[string]Login
	stopChild context.CancelCauseFunc
}

// child is one run of ClickHouse.
type child struct {
	views *tenantViews
	childPorts
	pid int
	ctx context.Context // ends when the run should
}

// NewEngine takes the ports. Run must follow, and gives them back.
func NewEngine(cfg EngineConfig) (*Engine, error) {
	err := cfg.prepare()
	e := &Engine{cfg: cfg, wanted: make(chan struct{})}
	if e.want = sync.OnceFunc(func() { close(e.wanted) }); !cfg.Lazy {
		e.want()
	}
	if err == nil {
		e.http, err = net.Listen("tcp", cfg.HTTPListen)
	}
	if err == nil {
		if e.native, err = net.Listen("tcp", cfg.NativeListen); err != nil {
			e.http.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("set up ClickHouse: %w", err)
	}
	e.status.Store(new("starting ClickHouse"))
	return e, nil
}

func (cfg *EngineConfig) prepare() (err error) {
	identifier := regexp.MustCompile(`^[A-Za-z_]\w*$`) // the names go into XML and SQL as they are
	for _, name := range []string{cfg.Database, cfg.Writer.Username, cfg.Reader.Username} {
		if !identifier.MatchString(name) || name == "default" {
			return fmt.Errorf("%q cannot name a database or a user: use letters, digits and _", name)
		}
	}
	if cfg.Writer.incomplete() || cfg.Reader.incomplete() || cfg.Writer.Username == cfg.Reader.Username {
		return errors.New("the writer and the reader each need a name of their own and a password")
	}
	cfg.Log = logOrDiscard(cfg.Log)
	if cfg.Library != "" {
		if cfg.Library, err = filepath.Abs(cfg.Library); err != nil {
			return err
		}
	}
	cfg.Dir, err = filepath.Abs(cfg.Dir)
	return err
}

// HTTPAddr returns the host:port of the HTTP interface.
func (e *Engine) HTTPAddr() string { return Dialable(e.http.Addr()).String() }

// NativeAddr returns the host:port of the native protocol.
func (e *Engine) NativeAddr() string { return Dialable(e.native.Addr()).String() }

// Status is empty while ClickHouse serves. Otherwise it tells a user what the
// engine is doing, or why it failed.
func (e *Engine) Status() string { return *e.status.Load() }

// PID returns the id of the process that serves, or 0.
func (e *Engine) PID() int {
	if run := e.serving.Load(); run != nil {
		return run.pid
	}
	return 0
}

// Want lets a lazy engine start.
func (e *Engine) Want() { e.want() }

// Wanted is closed once the engine may start.
func (e *Engine) Wanted() <-chan struct{} { return e.wanted }

// Run keeps ClickHouse running until ctx ends, and returns once it has stopped.
// Call it once.
func (e *Engine) Run(ctx context.Context) {
	var relays conc.WaitGroup
	relays.Go(e.serveHTTP)
	relays.Go(e.serveNative)
	defer func() {
		e.status.Store(new("ClickHouse has stopped"))
		e.http.Close()
		e.native.Close()
		relays.Wait()
	}()

	select {
	case <-e.wanted:
	case <-ctx.Done():
		return
	}
	for wait := firstRetry; ; wait = min(2*wait, lastRetry) {
		began := time.Now()
		err := e.runOnce(ctx)
		for errors.Is(err, errNewTenants) && ctx.Err() == nil {
			err = e.runOnce(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > 2*lastRetry {
			wait = firstRetry
		}
		e.status.Store(new(err.Error()))
		e.cfg.Log.Warn("ClickHouse is not running", "error", err, "retry_in", wait)
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// runOnce returns why the engine could not start, or why it ended.
func (e *Engine) runOnce(ctx context.Context) error {
	library := e.cfg.Library
	if library == "" {
		var err error
		library, err = platformEngine().fetch(ctx, e.cfg.Progress, func(step string) { e.status.Store(&step) })
		if err != nil {
			return err
		}
		if e.Status() != errNewTenants.Error() {
			e.status.Store(new("starting ClickHouse"))
		}
	}
	ports, err := freePorts()
	if err != nil {
		return fmt.Errorf("start ClickHouse: %w", err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	e.mu.Lock()
	tenants := e.tenants
	e.stopChild = stop
	e.mu.Unlock()

	err = runChild(ctx, childOrders{e.cfg.Dir, library, engineFiles(e.cfg, ports, tenants)}, ports, func(alive context.Context, pid int) {
		views := &tenantViews{cfg: e.cfg, port: ports.HTTP}
		views.refresh(alive)
		e.announce(&child{views, ports, pid, alive})
		views.follow(alive)
	})
	e.mu.Lock()
	defer e.mu.Unlock()
	e.serving.Store(nil)
	return cmp.Or(context.Cause(ctx), err)
}

func (e *Engine) announce(c *child) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if c.ctx.Err() == nil {
		e.serving.Store(c)
		e.status.Store(new(""))
		e.cfg.Log.Info("ClickHouse is serving", "http", e.HTTPAddr(), "native", e.NativeAddr(), "pid", c.pid, "confined", canConfine())
	}
}
