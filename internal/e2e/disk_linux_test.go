package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"example.com/sluice/internal/testenv"
)

// fillDisk takes every byte of a small file system.
func fillDisk(s *server) (free func()) {
	path := filepath.Join(s.Data, "ballast")
	file, err := os.Create(path)
	testenv.Must(s.t, err)
	defer file.Close()
	for size := 1 << 20; size > 0; {
		if _, err := file.Write(make([]byte, size)); errors.Is(err, unix.ENOSPC) {
			size /= 2
		} else {
			testenv.Must(s.t, err)
		}
	}
	return func() { testenv.Must(s.t, os.Remove(path)) }
}

// limitFiles needs no privilege. As under a quota, writes fail though the disk has room, and the one at the limit is cut short.
func limitFiles(s *server) (free func()) {
	commits, err := os.Stat(filepath.Join(s.Data, "log", "groups.log"))
	testenv.Must(s.t, err)
	engine := s.enginePID()
	limit := func(pid int, bytes uint64) error {
		return unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil)
	}
	testenv.Must(s.t, errors.Join(limit(engine, 1), limit(s.Process.Pid, uint64(commits.Size())+20)))
	// These take a segment past the limit.
	for n := 0; !strings.Contains(s.log.String(), "file too large"); n++ {
		ctx, cancel := context.WithTimeout(s.t.Context(), time.Second)
		_, _ = s.Client().Send(ctx, http.MethodPost, "/v1/evaluate", []byte(object("command", fmt.Sprint("echo ", n), "context", strings.Repeat("x ", 20_000)))) //nolint:bodyclose // cancel does
		cancel()
	}
	return func() {
		testenv.Must(s.t, limit(s.Process.Pid, unix.RLIM_INFINITY))
		_ = limit(engine, unix.RLIM_INFINITY) // it may have been replaced
	}
}

func TestAFullDiskGivesErrorsAndPasses(t *testing.T) {
	t.Parallel()
	data, ways := t.TempDir(), []func(*server) func(){limitFiles}
	if err := unix.Mount("tmpfs", data, "tmpfs", 0, "size=64m"); err != nil {
		t.Logf("only a limit on files' size is tried, since no small disk can be mounted: %v", err)
	} else {
		t.Cleanup(func() { _ = unix.Unmount(data, unix.MNT_DETACH) })
		ways = append(ways, fillDisk)
	}
	flags := []string{"--embed-cpu", "0"}
	s := serve(t, data, flags...)
	var l ledger
	stop := l.load(s)
	for _, exhaust := range ways {
		l.awaitMore(t)
		s.sql("SELECT count() FROM evaluations")
		free := exhaust(s)
		testenv.Eventually(t, "a refusal that names the disk", func() bool {
			r := s.call("GET /readyz", "")
			if r.status != http.StatusServiceUnavailable || !strings.Contains(r.text, "disk") {
				return false
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := s.Client().Evaluate(ctx, l.next())
			return err != nil && strings.Contains(err.Error(), "disk")
		})
		time.Sleep(1500 * time.Millisecond) // so that a commit and an insert fail too
		free()
		l.awaitMore(t)
		testenv.Eventually(t, "readiness", func() bool { return s.call("GET /readyz", "").status == http.StatusOK })
	}
	stop()
	l.audit(s)

	s.Kill()
	serve(t, data, flags...).evaluate("after", "ls").want(200, "allowed=true")
}
