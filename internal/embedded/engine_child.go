package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/ebitengine/purego"
)

const (
	// childFlag looks like a flag so that a program that forgets
	// RunEngineIfChild rejects it, instead of starting children without end.
	childFlag = "--embedded-clickhouse"

	childLockTimeout = 20 * time.Second
	childStopTimeout = 10 * time.Second
)

type childPorts struct{ HTTP, Native int }

// childOrders is what the parent writes to the child's standard input. The pipe
// then stays open, and its end, however the parent dies, stops the child.
type childOrders struct {
	Dir, Library string
	Files        map[string]string
}

// runChild runs ClickHouse until it dies or ctx ends, and calls ready once it
// answers.
func runChild(ctx context.Context, cfg EngineConfig, library string, ready func(childPorts)) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("start ClickHouse: %w", err)
	}
	ports, err := freePorts()
	if err != nil {
		return fmt.Errorf("start ClickHouse: %w", err)
	}
	var output lastOutput
	cmd := exec.CommandContext(ctx, self, childFlag)
	cmd.Env = []string{"TZ=UTC"} // the parent's may hold secrets
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is for the parent, which stops its writers first
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return fmt.Errorf("start ClickHouse: %w", err)
	}
	cmd.Cancel, cmd.WaitDelay = lifeline.Close, 2*childStopTimeout
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start ClickHouse: %w", err)
	}
	// A write fails only if the child has gone, which Wait explains.
	_ = json.NewEncoder(lifeline).Encode(childOrders{cfg.Dir, library, engineFiles(cfg, ports)})

	alive, died := context.WithCancel(ctx)
	var probe sync.WaitGroup
	probe.Go(func() {
		if awaitPing(alive, ports.HTTP) {
			ready(ports)
		}
	})
	_ = cmd.Wait() // the state says the same, and also covers exit status 0
	died()
	probe.Wait()
	return fmt.Errorf("ClickHouse ended (%s): %s", cmd.ProcessState, strings.TrimSpace(string(output)))
}

// freePorts picks ports for one run. If another program takes one first, the
// child fails and the next run picks again.
func freePorts() (childPorts, error) {
	var ports childPorts
	for _, port := range []*int{&ports.HTTP, &ports.Native} {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback})
		if err != nil {
			return ports, err
		}
		defer listener.Close()
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}

// awaitPing reports whether the HTTP port, the last to open, answered before
// ctx ended.
func awaitPing(ctx context.Context, port int) bool {
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://%s:%d/ping", loopback, port), nil)
	for ; err == nil && ctx.Err() == nil; time.Sleep(25 * time.Millisecond) {
		if resp, err := client.Do(req); err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusOK {
				return true
			}
		}
	}
	return false
}

// lastOutput keeps the end of what is written to it.
type lastOutput []byte

func (o *lastOutput) Write(p []byte) (int, error) {
	*o = append(*o, p...)
	*o = (*o)[max(len(*o)-2048, 0):]
	return len(p), nil
}

// RunEngineIfChild must be the first call in main, and in TestMain where tests
// run an Engine. In an Engine's child process it never returns.
func RunEngineIfChild() {
	if len(os.Args) == 2 && os.Args[1] == childFlag {
		fmt.Fprintln(os.Stderr, serveAsChild())
		os.Exit(1)
	}
}

func serveAsChild() error {
	var orders childOrders
	if err := json.NewDecoder(os.Stdin).Decode(&orders); err != nil {
		return fmt.Errorf("read the parent's orders: %w", err)
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		time.AfterFunc(childStopTimeout, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) })
		_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
	}()

	syscall.Umask(0o077)
	lock, err := folderLock(orders.Dir)
	if err != nil {
		return err
	}
	// The child of a parent that was just killed may still be stopping.
	ctx, cancel := context.WithTimeout(context.Background(), childLockTimeout)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s, which another process may be using: %w", orders.Dir, err)
	}
	defer lock.Close()
	if err := os.Chdir(orders.Dir); err != nil { // the engine looks for config.xml there
		return err
	}
	for name, content := range orders.Files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			return err
		}
	}
	return callEngine(orders)
}

// callEngine runs ClickHouse's command line in this process, and says why it
// returned.
func callEngine(orders childOrders) error {
	library, args := orders.Library, []string{"clickhouse", "--path=" + orders.Dir, "--query=" + startupQuery}
	handle, err := purego.Dlopen(library, purego.RTLD_NOW)
	if err != nil {
		return fmt.Errorf("load the engine: %w", err)
	}
	var (
		run         func(argc int32, argv **byte) uintptr
		resultError func(result uintptr) string
	)
	for name, fn := range map[string]any{"chdb_query_cmdline": &run, "chdb_result_error": &resultError} {
		symbol, err := purego.Dlsym(handle, name)
		if err != nil {
			return fmt.Errorf("%s is not a recent libchdb: %w", library, err)
		}
		purego.RegisterFunc(fn, symbol)
	}
	argv := make([]*byte, len(args)+1)
	for i, arg := range args {
		argv[i] = &append([]byte(arg), 0)[0]
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	for _, arg := range argv[:len(args)] {
		pins.Pin(arg)
	}
	runtime.LockOSThread()
	if err := confineThread(orders.Dir, library); err != nil {
		return err
	}
	return errors.New(resultError(run(int32(len(args)), &argv[0])))
}
