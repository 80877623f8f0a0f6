package embedded

import (
	"bytes"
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
	"sync/atomic"
	"syscall"
	"time"

	"github.com/creack/pty"
	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

const (
	// childFlag looks like a flag so that a program that forgets
	// RunEngineIfChild rejects it, instead of starting children without end.
	childFlag = "--embedded-clickhouse"

	childLockTimeout = 20 * time.Second
	childStopTimeout = 10 * time.Second
)

var childClient = http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

type childPorts struct{ HTTP, Native int }

// childOrders is what the parent writes to the lifeline, the child's standard
// input. The pipe then stays open, and its end, however the parent dies, stops
// the child.
type childOrders struct {
	Dir, Library string
	Files        map[string]string
}

// runChild runs ClickHouse until it dies or ctx ends, and calls ready once it
// answers, with a context that ends when it does.
func runChild(ctx context.Context, orders childOrders, ports childPorts, ready func(alive context.Context, pid int)) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("start ClickHouse: %w", err)
	}
	alive, stop := context.WithCancel(ctx)
	defer stop()
	var (
		output  lastOutput
		serving atomic.Bool
	)
	cmd := exec.CommandContext(alive, self, childFlag)
	cmd.Env = []string{"TZ=UTC"} // the parent's may hold secrets
	cmd.Stderr = writerFunc(func(p []byte) (int, error) {
		// If it cannot listen, the engine says so and goes on to its prompt.
		n, err := output.Write(p)
		if !serving.Load() && bytes.Contains(output, []byte("Received exception")) {
			stop()
		}
		return n, err
	})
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
	_ = json.NewEncoder(lifeline).Encode(orders)

	var probe sync.WaitGroup
	probe.Go(func() {
		if awaitPing(alive, ports.HTTP) {
			serving.Store(true)
			ready(alive, cmd.Process.Pid)
		}
	})
	_ = cmd.Wait() // the state says the same, and also covers exit status 0
	stop()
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
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://%s:%d/ping", loopback, port), nil)
	for ; err == nil && ctx.Err() == nil; time.Sleep(25 * time.Millisecond) {
		if resp, err := childClient.Do(req); err == nil {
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

type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// RunEngineIfChild must be the first call in main, and in TestMain where tests
// run an Engine. In an Engine's child process it never returns.
func RunEngineIfChild() {
	if len(os.Args) == 2 && os.Args[1] == childFlag {
		fmt.Fprintln(os.Stderr, serveAsChild())
		os.Exit(1)
	}
}

func serveAsChild() error {
	lifeline, keyboard, err := swapStdinForTerminal()
	if err != nil {
		return fmt.Errorf("give the engine a terminal: %w", err)
	}
	defer keyboard.Close()
	var orders childOrders
	if err := json.NewDecoder(lifeline).Decode(&orders); err != nil {
		return fmt.Errorf("read the parent's orders: %w", err)
	}
	var engineCalled atomic.Bool
	go func() {
		_, _ = io.Copy(io.Discard, lifeline)
		if !engineCalled.Load() {
			os.Exit(0)
		}
		_, _ = keyboard.WriteString("exit\n")
		time.Sleep(childStopTimeout)
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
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
	engineCalled.Store(true)
	return callEngine(orders)
}

// swapStdinForTerminal lets the engine run interactively. Waiting at its prompt
// keeps it alive, "exit" stops it in order, and in any other mode this release
// aborts on an error in a connection, even a wrong password.
func swapStdinForTerminal() (stdin, keyboard *os.File, _ error) {
	keyboard, terminal, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer terminal.Close()
	fd, err := unix.Dup(0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fd), "lifeline"), keyboard, unix.Dup2(int(terminal.Fd()), 0)
}

// callEngine runs ClickHouse's command line in this process, and says why it
// returned.
func callEngine(orders childOrders) error {
	library, args := orders.Library, []string{
		"clickhouse", "--path=" + orders.Dir, "--query=SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP",
		"--interactive", "--progress=off", "--progress-table=off", "--disable_suggestion", "--history_file=history",
	}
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
	if err := confineThread(orders.Dir); err != nil {
		return err
	}
	return errors.New(resultError(run(int32(len(args)), &argv[0])))
}
