// Package embedded runs a Kafka broker and a ClickHouse server without
// anything to install: franz-go's kfake behind a guard, in this process, and
// ClickHouse's engine library in a supervised child process. Clients reach
// both over the network, as they would reach a cluster.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Login is a user name and its password.
type Login struct{ Username, Password string }

func (l Login) incomplete() bool { return l.Username == "" || l.Password == "" }

// LockFolder creates dir if need be and keeps it from every other caller until
// unlock is called or the process ends.
func LockFolder(dir string) (unlock func(), err error) {
	lock, err := folderLock(dir)
	if err != nil {
		return nil, err
	}
	// InUse holds it for an instant.
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	held, err := lock.TryLockContext(ctx, time.Millisecond)
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	if !held {
		return nil, fmt.Errorf("%s is in use by another process: stop that one, or choose another folder", dir)
	}
	return func() { _ = lock.Unlock() }, nil
}

// InUse reports whether a process holds LockFolder's lock.
func InUse(dir string) bool {
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

const lockFile = ".lock"

func folderLock(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create folder: %w", err)
	}
	return flock.New(filepath.Join(dir, lockFile)), nil
}

// ReplaceFile leaves path with its old content or all of data, whenever the
// machine stops.
func ReplaceFile(path string, data []byte) error {
	f, err := os.OpenFile(path+".tmp", os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

var loopback = net.IPv4(127, 0, 0, 1)

// Dialable turns a listener's address into one that a client on this machine
// can dial.
func Dialable(addr net.Addr) *net.TCPAddr {
	tcp := *addr.(*net.TCPAddr)
	if tcp.IP.IsUnspecified() {
		tcp.IP = loopback
	}
	return &tcp
}

// acceptAll hands over each connection until the listener is closed.
func acceptAll(listener net.Listener, log *slog.Logger, handle func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of file descriptors, most likely
			log.Warn("accept a connection", "address", listener.Addr(), "error", err)
			time.Sleep(100 * time.Millisecond)
		default:
			handle(conn)
		}
	}
}

func logOrDiscard(log *slog.Logger) *slog.Logger {
	return cmp.Or(log, slog.New(slog.DiscardHandler))
}
