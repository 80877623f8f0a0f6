package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
)

var writer, reader = Login{"writer", "writer-password"}, Login{"reader", "reader-password"}

func engineConfig(dir string) EngineConfig {
	return EngineConfig{Dir: dir, HTTPListen: "127.0.0.1:0", NativeListen: "127.0.0.1:0", Database: "sluice", Writer: writer, Reader: reader}
}

func engineVictim(dir string) (string, error) {
	e, err := NewEngine(engineConfig(dir))
	if err != nil {
		return "", err
	}
	go e.Run(context.Background())
	return e.HTTPAddr(), nil
}

func needEngine(t testing.TB) {
	t.Helper()
	if platformEngine().spec == "" {
		skipOutsideCI(t, "there is no ClickHouse engine for this platform")
	}
	_, err := FetchEngine(t.Context(), os.Stderr)
	check(t, err)
}

func runEngine(t testing.TB, cfg EngineConfig) (_ *Engine, stop func()) {
	cfg.Log = slog.New(slog.NewTextHandler(t.Output(), nil))
	e := must(NewEngine(cfg))
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { e.Run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return e, stop
}

func startEngine(t testing.TB, dir string) (_ *Engine, stop func()) {
	needEngine(t)
	e, stop := runEngine(t, engineConfig(dir))
	eventually(t, "ClickHouse serves", func() bool { return e.Status() == "" })
	return e, stop
}

// query runs SQL over HTTP. addr may end in a path and parameters.
func query(addr string, as Login, sql string) (string, error) {
	req := must(http.NewRequest(http.MethodPost, "http://"+addr, strings.NewReader(sql)))
	req.SetBasicAuth(as.Username, as.Password)
	req.Close = true
	resp, err := (&http.Client{Timeout: patience}).Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return "", errors.New(string(body))
	}
	return strings.TrimSpace(string(body)), err
}

func createTable(addr string) {
	must(query(addr, writer, "CREATE DATABASE IF NOT EXISTS sluice"))
	must(query(addr, writer, `CREATE TABLE IF NOT EXISTS sluice.t (n UInt64) ENGINE = MergeTree ORDER BY n
		SETTINGS non_replicated_deduplication_window = 100, fsync_after_insert = 1,
		old_parts_lifetime = 0, cleanup_delay_period = 1, max_cleanup_delay_period = 1, cleanup_delay_period_random_add = 0`))
}

func insert(addr string, n int) {
	must(query(addr, writer, fmt.Sprintf("INSERT INTO sluice.t SETTINGS async_insert = 0, insert_deduplication_token = '%d' VALUES (%[1]d)", n)))
}

func awaitRows(t *testing.T, addr, want string) {
	t.Helper()
	var got string
	eventually(t, "ClickHouse answers", func() bool {
		var err error
		got, err = query(addr, reader, "SELECT groupArray(n) FROM (SELECT n FROM t ORDER BY n)")
		return err == nil
	})
	if got != want {
		t.Fatalf("the table holds %s, want %s", got, want)
	}
}

// childPID reads the status file that ClickHouse keeps in its folder.
func childPID(dir string) int {
	return must(strconv.Atoi(regexp.MustCompile(`\d+`).FindString(string(must(os.ReadFile(filepath.Join(dir, "status")))))))
}

func TestEngineKeepsItsDataThroughEveryKindOfStop(t *testing.T) {
	needEngine(t)
	dir := t.TempDir()
	addr, killParent := startVictim(t, "engine", dir)
	eventually(t, "ClickHouse answers", func() bool { _, err := query(addr, writer, "SELECT 1"); return err == nil })
	createTable(addr)
	insert(addr, 1)

	killParent()
	addr, killParent = startVictim(t, "engine", dir) // at once, while the old child is stopping
	awaitRows(t, addr, "[1]")
	killParent()
	eventually(t, "the orphan has gone", func() bool {
		unlock, err := LockFolder(dir)
		if err == nil {
			unlock()
		}
		return err == nil
	})

	e, stop := startEngine(t, dir)
	insert(e.HTTPAddr(), 2)
	check(t, syscall.Kill(childPID(dir), syscall.SIGKILL))
	awaitRows(t, e.HTTPAddr(), "[1,2]")
	insert(e.HTTPAddr(), 2) // the token is remembered
	insert(e.HTTPAddr(), 3)
	pid := childPID(dir)
	stop()
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) || e.Status() == "" {
		t.Fatalf("after Run, the child gives %v and the status is %q", err, e.Status())
	}
	if exists(filepath.Join(dir, "status")) {
		t.Error("ClickHouse did not shut down in order")
	}

	e, _ = startEngine(t, dir)
	awaitRows(t, e.HTTPAddr(), "[1,2,3]")
}

func TestEngine(t *testing.T) {
	dir := t.TempDir()
	e, _ := startEngine(t, dir)
	addr := e.HTTPAddr()
	createTable(addr)
	insert(addr, 0)

	t.Run("reader can query", func(t *testing.T) {
		for sql, want := range map[string]string{
			"SHOW TABLES":                          "t",
			"DESCRIBE t":                           "n\tUInt64",
			"SELECT timezone(), currentDatabase()": "UTC\tsluice",
			"SELECT count() FROM numbers(5) SETTINGS max_threads = 1 FORMAT CSV":             "5",
			"SELECT table_name FROM information_schema.tables WHERE table_schema = 'sluice'": "t",
			"SELECT getSetting('max_execution_time'), getSetting('max_memory_usage') > 0":    "60\t1",
		} {
			if got, err := query(addr+"/?add_http_cors_header=1&use_query_cache=0", reader, sql); got != want {
				t.Errorf("%s: got %q, %v; want %q", sql, got, err, want)
			}
		}
		resp, err := http.Get("http://" + addr + "/play")
		check(t, err)
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			t.Errorf("/play: %s", resp.Status)
		}
	})

	t.Run("native protocol", func(t *testing.T) {
		for _, as := range []Login{writer, reader, {Username: "default"}} {
			conn := must(clickhouse.Open(&clickhouse.Options{
				Addr: []string{e.NativeAddr()}, Auth: clickhouse.Auth{Username: as.Username, Password: as.Password},
			}))
			defer conn.Close()
			var one uint8
			if err := conn.QueryRow(testContext(t), "SELECT 1").Scan(&one); (err == nil) != (as.Password != "") {
				t.Errorf("%s: %v", as.Username, err)
			}
		}
	})

	t.Run("strangers are refused, and do no harm", func(t *testing.T) {
		pid := childPID(dir)
		_, err := query(e.NativeAddr(), reader, "SELECT 1") // the wrong protocol for the port
		wantError(t, err, "is for clickhouse-client")
		defer func() {
			if must(query(addr, reader, "SELECT 1")); childPID(dir) != pid {
				t.Error("the engine was restarted")
			}
		}()
		for as, want := range map[Login]string{{"default", ""}: "USER_SESSION_LIMIT_EXCEEDED", {"writer", ""}: "Authentication failed"} {
			_, err := query(addr, as, "SELECT 1")
			wantError(t, err, want)
		}
	})

	t.Run("reader is confined", func(t *testing.T) {
		var reached atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
		defer server.Close()
		fill := strings.NewReplacer("HOST", server.Listener.Addr().String()).Replace
		// ClickHouse lets any session reset a setting, so nothing may rest on this one.
		session := addr + "/?session_id=confined"
		must(query(session, reader, "SET readonly = DEFAULT"))
		for sql, want := range map[string]string{
			"DROP TABLE t":                                                      "ACCESS_DENIED",
			"INSERT INTO t VALUES (9)":                                          "ACCESS_DENIED",
			"CREATE TABLE u (n UInt8) ENGINE = Memory":                          "ACCESS_DENIED",
			"DROP FUNCTION file":                                                "ACCESS_DENIED",
			"SYSTEM STOP MERGES t":                                              "ACCESS_DENIED",
			"SELECT * FROM system.users":                                        "ACCESS_DENIED",
			"SELECT * FROM file('users.xml', LineAsString)":                     "ACCESS_DENIED",
			"SELECT * FROM url('http://HOST', LineAsString)":                    "ACCESS_DENIED",
			"SELECT * FROM remote('HOST', system.one)":                          "ACCESS_DENIED",
			"SELECT file('users.xml')":                                          "not allowed",
			"SELECT arrayMap(file, ['users.xml'])":                              "not allowed",
			"SELECT formatRow('Protobuf')":                                      "not allowed",
			"SELECT hasColumnInTable('HOST', 'sluice', 't', 'n')":               "expect 1 arguments",
			"SELECT 1 INTO OUTFILE 'out'":                                       "INTO_OUTFILE_NOT_ALLOWED",
			"SELECT 1 SETTINGS max_execution_time = 0":                          "SETTING_CONSTRAINT_VIOLATION",
			"SELECT 1 SETTINGS max_memory_usage = 0":                            "SETTING_CONSTRAINT_VIOLATION",
			"SELECT 1 AS n FORMAT Protobuf SETTINGS output_format_schema = 'x'": "SETTING_CONSTRAINT_VIOLATION",
			"SELECT 1 FORMAT Template SETTINGS format_template_row = 'status'":  "SETTING_CONSTRAINT_VIOLATION",
		} {
			if _, err := query(session, reader, fill(sql)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %s", sql, err, want)
			}
		}
		_, err := query(addr, reader, "SELECT 1 SETTINGS readonly = 0")
		wantError(t, err, "READONLY")
		if reached.Load() {
			t.Error("the reader reached the network")
		}
	})

	t.Run("Landlock hides other files", func(t *testing.T) {
		if !canConfine() {
			t.Skip("this system has no Landlock")
		}
		outside := filepath.Join(t.TempDir(), "master.key")
		check(t, os.WriteFile(outside, []byte("key"), 0o600))
		_, err := query(addr, writer, fmt.Sprintf("SELECT 1 FORMAT Template SETTINGS format_template_resultset = '%s'", outside))
		wantError(t, err, "Permission denied")
	})

	t.Run("files are private", func(t *testing.T) {
		for _, name := range []string{"config.xml", "users.xml", "status"} {
			path := filepath.Join(dir, name)
			if mode := must(os.Stat(path)).Mode(); mode != fs.FileMode(0o600) || strings.Contains(string(must(os.ReadFile(path))), "-password") {
				t.Errorf("%s has mode %v, or a password in clear", name, mode)
			}
		}
	})

	t.Run("parts are merged and removed", func(t *testing.T) {
		const inserts = 12
		for n := range inserts {
			insert(addr, n)
		}
		eventually(t, "old parts have left the disk", func() bool {
			return len(must(filepath.Glob(filepath.Join(dir, "data/sluice/t/all_*")))) < inserts
		})
		awaitRows(t, addr, "[0,1,2,3,4,5,6,7,8,9,10,11]")
	})
}

func TestEngineSaysWhyItCannotStart(t *testing.T) {
	cfg := engineConfig(t.TempDir())
	cfg.Library = filepath.Join(t.TempDir(), "missing.so")
	e, _ := runEngine(t, cfg)
	eventually(t, "the status names the library", func() bool { return strings.Contains(e.Status(), cfg.Library) })
	_, err := query(e.HTTPAddr(), reader, "SELECT 1")
	wantError(t, err, "not serving")

	cfg.HTTPListen = e.HTTPAddr()
	_, err = NewEngine(cfg)
	wantError(t, err, "address already in use")
	cfg.Database = "a; DROP"
	_, err = NewEngine(cfg)
	wantError(t, err, "cannot name a database")
}

func TestChildEndsIfItsPortIsTaken(t *testing.T) {
	needEngine(t)
	ports := must(freePorts())
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	ports.Native = taken.Addr().(*net.TCPAddr).Port
	ctx := testContext(t)
	cfg := engineConfig(t.TempDir())
	orders := childOrders{cfg.Dir, must(FetchEngine(ctx, nil)), engineFiles(cfg, ports, nil)}
	err := runChild(ctx, orders, ports, func(context.Context, int) { t.Error("it claims to serve") })
	check(t, ctx.Err())
	wantError(t, err, "Address already in use")
}
