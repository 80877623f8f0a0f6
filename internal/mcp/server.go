package mcp

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"
)

// grace is how long a server has between SIGTERM and SIGKILL.
const grace = 5 * time.Second

// Serve runs a server's command behind the proxy, until it ends or ctx does.
func (p *Proxy) Serve(ctx context.Context, command []string, fromClient io.Reader, toClient io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	server := exec.CommandContext(ctx, command[0], command[1:]...)
	server.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "A2A_API_KEY=") })
	server.Stderr, server.WaitDelay = p.Log, grace
	server.Cancel = func() error { return server.Process.Signal(syscall.SIGTERM) }
	toServer, err := server.StdinPipe()
	if err != nil {
		return err
	}
	fromServer, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _, _ = toServer.Close(), fromServer.Close() }) // its own children may hold them open
	if err := p.Run(ctx, fromClient, toClient, fromServer, toServer); err != nil || ctx.Err() != nil {
		if ctx.Err() != nil {
			err = nil
		}
		stop()
		_ = server.Wait() // it was stopped
		return err
	}
	return server.Wait()
}

// NameOf guesses a server's name from its command, leaving out whatever only launches it.
func NameOf(command []string) string {
	launchers := strings.Fields("npx bunx pnpm dlx node bun deno uv uvx pipx python python3 run exec docker podman env")
	for _, word := range command {
		if name := path.Base(word); !slices.Contains(launchers, name) && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			return name
		}
	}
	return path.Base(command[0])
}
