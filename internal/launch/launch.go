// Package launch starts sluice serve: as a child process for the demo, the benchmarks and the tests, or on demand to outlive its caller.
package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"example.com/sluice/events/client"
)

// A Server is a running sluice serve.
type Server struct {
	*client.Connection
	Binary, Data string
	Process      *os.Process
	exited       chan struct{}
	status       error
}

// Serve starts a server on free ports, and returns once it can give verdicts. Its log goes to log.
func Serve(ctx context.Context, binary, data string, log io.Writer, flags ...string) (*Server, error) {
	_ = os.Remove(filepath.Join(data, client.FileName)) // left by a server that was killed
	command := exec.Command(binary, append([]string{"serve", "--data", data}, flags...)...)
	command.Env = append(os.Environ(), freePorts()...)
	command.Stderr, command.WaitDelay = log, time.Second
	if err := command.Start(); err != nil {
		return nil, err
	}
	s := &Server{Binary: binary, Data: data, Process: command.Process, exited: make(chan struct{})}
	go func() {
		s.status = command.Wait()
		close(s.exited)
	}()
	for {
		var err error
		if s.Connection, err = client.ReadConnection(data); err == nil {
			return s, nil
		}
		select {
		case <-time.After(pollInterval):
		case <-s.exited:
			return nil, fmt.Errorf("sluice serve ended before it was ready: %v", s.status) //nolint:errorlint // it may be nil
		case <-ctx.Done():
			s.Kill()
			return nil, fmt.Errorf("wait for sluice serve: %w", ctx.Err())
		}
	}
}

// Command returns a client command aimed at this server.
func (s *Server) Command(ctx context.Context, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, s.Binary, arguments...)
	command.Env = append(os.Environ(), "SLUICE_DATA="+s.Data, "A2A_API_KEY=")
	return command
}

// Stop sends SIGTERM, and returns how the server ended.
func (s *Server) Stop() error {
	_ = s.Process.Signal(syscall.SIGTERM)
	select {
	case <-s.exited:
		return s.status
	case <-time.After(time.Minute):
		s.Kill()
		return errors.New("sluice serve did not stop within a minute")
	}
}

// Kill is kill -9.
func (s *Server) Kill() {
	_ = s.Process.Kill()
	<-s.exited
}
