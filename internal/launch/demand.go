package launch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/embedded"
)

// Files in a data folder.
const (
	// PIDFile names the server's process, for as long as the folder is in use.
	PIDFile = "serve.pid"
	// LogFile is the log of a server that was started on demand. That it is there marks the folder as one that may be.
	LogFile = "on-demand.log"
)

const (
	pollInterval = 2 * time.Millisecond
	maxLogBytes  = 8 << 20
)

// IsOnDemand reports whether a folder's server is started when it is needed.
func IsOnDemand(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, LogFile))
	return err == nil
}

// MarkOnDemand makes it so.
func MarkOnDemand(dir string) error {
	log, err := openLog(dir)
	if err != nil {
		return err
	}
	return log.Close()
}

func openLog(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(dir, LogFile), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
}

// Running returns the connection of the server that is using a folder and can give verdicts, or nil.
// The file alone proves nothing: after a crash or a reboot, its port may be another program's.
func Running(dir string) *client.Connection {
	if !embedded.InUse(dir) {
		return nil
	}
	connection, _ := client.ReadConnection(dir) // it is starting or stopping
	return connection
}

// Exclusively runs a change to a folder's set-up while no other process does. The name says which.
func Exclusively(ctx context.Context, dir, name string, change func() error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, "."+name+".lock"))
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return fmt.Errorf("wait for another process's %s in %s: %w", name, dir, err)
	}
	defer lock.Close()
	return change()
}

// OnDemand returns the connection of a folder's server, which it starts if need be. Any number of processes may call it at once.
// If ctx ends first, the server goes on starting.
func OnDemand(ctx context.Context, dir string) (connection *client.Connection, err error) {
	if connection = Running(dir); connection != nil {
		return connection, nil
	}
	err = Exclusively(ctx, dir, "start", func() (err error) {
		var failed <-chan error
		for ; ; time.Sleep(pollInterval) {
			if connection = Running(dir); connection != nil {
				return nil
			}
			if failed == nil && !embedded.InUse(dir) {
				if failed, err = detach(dir); err != nil {
					return fmt.Errorf("start the server: %w", err)
				}
			}
			select {
			case err := <-failed:
				if !embedded.InUse(dir) { // else one that was started by hand got there first
					return err
				}
			case <-ctx.Done():
				return fmt.Errorf("the server in %s is still starting: %w", dir, ctx.Err())
			default:
			}
		}
	})
	return connection, err
}

// detach starts a server in a session of its own, so that it outlives its caller and holds none of its pipes.
func detach(dir string) (failed <-chan error, err error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	log, err := openLog(dir)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	from, err := log.Seek(0, io.SeekEnd)
	if err == nil && from > maxLogBytes {
		from, err = 0, log.Truncate(0)
	}
	if err != nil {
		return nil, err
	}
	_ = os.Remove(filepath.Join(dir, client.FileName)) // left by a server that was killed
	command := exec.Command(binary, "serve", "--data", dir, "--on-demand")
	// Later values win, so the user's own variables do.
	command.Env = append(append(freePorts(), "SLUICE_PARTITIONS=1", "SLUICE_SESSION_TIMEOUT=1m"), os.Environ()...)
	command.Dir, command.Stderr, command.SysProcAttr = dir, log, &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() {
		status := command.Wait()
		text, _ := os.ReadFile(log.Name()) // the status alone will do
		text = bytes.TrimSpace(text[min(int(from), len(text)):])
		ended <- fmt.Errorf("the server did not start (%v): %s", status, text[bytes.LastIndexByte(text, '\n')+1:]) //nolint:errorlint // it may be nil
	}()
	return ended, nil
}

func freePorts() []string {
	const anyPort = "127.0.0.1:0"
	return []string{"SLUICE_LISTEN=" + anyPort, "SLUICE_KAFKA_LISTEN=" + anyPort, "SLUICE_SQL_LISTEN=" + anyPort}
}

// ErrNotRunning is returned by Process and Stop.
var ErrNotRunning = errors.New("no server is running")

// Process returns the id of the server that is using a folder.
func Process(dir string) (int, error) {
	if Running(dir) == nil {
		return 0, fmt.Errorf("%w in %s", ErrNotRunning, dir)
	}
	text, err := os.ReadFile(filepath.Join(dir, PIDFile))
	if err != nil {
		return 0, err
	}
	id, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || id < 2 {
		return 0, fmt.Errorf("%s names no process that can be stopped from here", filepath.Join(dir, PIDFile))
	}
	return id, nil
}

// Stop ends the server that is using a folder, and waits for that.
func Stop(ctx context.Context, dir string) error {
	id, err := Process(dir)
	if err == nil && !IsOnDemand(dir) {
		err = fmt.Errorf("the server in %s was not started on demand; stop it where it was started", dir)
	}
	if err == nil {
		err = syscall.Kill(id, syscall.SIGTERM)
	}
	for ; err == nil && embedded.InUse(dir); err = ctx.Err() {
		if next, err := Process(dir); err == nil && next != id { // a hook has started another already
			return nil
		}
		time.Sleep(5 * pollInterval)
	}
	return err
}
