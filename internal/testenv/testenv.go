// Package testenv starts the real parts that tests run against.
package testenv

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/testenv/apachekafka"
)

// Patience bounds every wait. It is long, so that only a hang reaches it.
const Patience = 3 * time.Minute

// Context ends with the test, or after Patience.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually polls until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Missing skips a test for want of a tool. In CI that is a failure.
func Missing(t testing.TB, why error) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must not skip this test: %v", why)
	}
	t.Skipf("skipped: %v", why)
}

// Tool returns the path of a program on PATH, or of one that make test put in the repository.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, err)
	}
	return path
}

// Path returns a path under the repository's root.
func Path(elements ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file), "..", ".."}, elements...)...)
}

// Shared returns the path of an outside file beside the repository, or skips the test.
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := Path("..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("skipped: ../shared/%s is not there", name)
	}
	return path
}

// Logger writes to the test's log.
func Logger(t testing.TB) *slog.Logger { return LoggerTo(t.Output()) }

// LoggerTo writes to w.
func LoggerTo(w io.Writer) *slog.Logger { return slog.New(slog.NewTextHandler(w, nil)) }

// A Buffer can be written and read at the same time.
type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// EmbeddedBroker starts one for the length of a test, and returns its admin's login.
func EmbeddedBroker(t testing.TB) *client.Kafka {
	admin := embedded.Login{Username: "admin", Password: "for the length of one test"}
	broker, err := embedded.StartBroker(embedded.BrokerConfig{Dir: t.TempDir(), Listen: "127.0.0.1:0", Admin: admin, Log: Logger(t)})
	Must(t, err)
	t.Cleanup(broker.Close)
	return &client.Kafka{Brokers: []string{broker.Addr()}, Mechanism: embedded.Mechanism, Username: admin.Username, Password: admin.Password}
}

// ApacheKafka starts one for the length of a test.
func ApacheKafka(t testing.TB) *client.Kafka {
	server, err := apachekafka.Start(t.Context(), t.TempDir())
	if errors.Is(err, apachekafka.ErrUnavailable) {
		Missing(t, err)
	}
	Must(t, err)
	t.Cleanup(server.Stop)
	return &client.Kafka{Brokers: []string{server.Addr()}}
}

// ClickHouse starts the engine for the length of a test, and returns its writer's URL and its
// reader's. The package's TestMain must call embedded.RunEngineIfChild.
func ClickHouse(t testing.TB) (writer, reader string) {
	engine, err := embedded.NewEngine(embedded.EngineConfig{
		Dir: t.TempDir(), HTTPListen: "127.0.0.1:0", NativeListen: "127.0.0.1:0", Database: "sluice", Log: Logger(t),
		Writer: embedded.Login{Username: "writer", Password: "w"}, Reader: embedded.Login{Username: "reader", Password: "r"},
	})
	Must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() { engine.Run(ctx); close(stopped) }()
	t.Cleanup(func() { cancel(); <-stopped })
	Eventually(t, "ClickHouse", func() bool { return engine.Status() == "" })
	return "clickhouse://writer:w@" + engine.NativeAddr(), "http://reader:r@" + engine.HTTPAddr()
}
