package embedded

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
)

func tenantLogin(id string) Login { return Login{"tenant." + id, id + "-password"} }

func tenantLogins(ids ...string) map[string]Login {
	logins := map[string]Login{}
	for _, id := range ids {
		logins[id] = tenantLogin(id)
	}
	return logins
}

func awaitAnswer(t *testing.T, addr string, as Login, sql, want string) {
	t.Helper()
	eventually(t, sql+" gives "+want, func() bool { got, _ := query(addr, as, sql); return got == want })
}

// startWithTenants gives tenant a one row, in the same granule as rows of
// tenants before and after it. Their values all hold "secret", and are not numbers.
func startWithTenants(t *testing.T, dir string) *Engine {
	needEngine(t)
	e, _ := runEngine(t, engineConfig(dir))
	check(t, e.SetTenants(testContext(t), tenantLogins("a", "a-b")))
	eventually(t, "ClickHouse serves", func() bool { return e.Status() == "" })
	for _, sql := range []string{
		"CREATE DATABASE sluice",
		"CREATE TABLE sluice.ledger ENGINE = MergeTree ORDER BY v AS SELECT 'secret' AS v",
		`CREATE TABLE sluice.e (tenant LowCardinality(String), v String, l LowCardinality(String),
			INDEX words v TYPE text(tokenizer = splitByNonAlpha), INDEX few v TYPE set(9), PROJECTION p (SELECT * ORDER BY v)) ENGINE = MergeTree ORDER BY (tenant, v)`,
		"INSERT INTO sluice.e VALUES ('0secret', 'secret0', 'secret0'), ('a', '1', '1'), ('a-b', 'secret1', 'secret1')",
		"CREATE TABLE sluice.r ENGINE = ReplacingMergeTree ORDER BY v AS SELECT * FROM sluice.e",
	} {
		must(query(e.HTTPAddr(), writer, sql))
	}
	awaitAnswer(t, e.HTTPAddr(), tenantLogin("a"), "SHOW TABLES", "e\nr")
	return e
}

func TestTenantLoginsFollowTheSet(t *testing.T) {
	dir := t.TempDir()
	e := startWithTenants(t, dir)
	ctx, addr := testContext(t), e.HTTPAddr()
	conn := must(clickhouse.Open(&clickhouse.Options{
		Addr: []string{e.NativeAddr()}, Auth: clickhouse.Auth{Username: "tenant.a-b", Password: "a-b-password"},
	}))
	defer conn.Close()
	var values string
	read := func() error { return conn.QueryRow(ctx, "SELECT toString(groupArray(v)) FROM e").Scan(&values) }
	if err := read(); values != "['secret1']" {
		t.Fatalf("got %s, %v", values, err)
	}

	pid := childPID(dir)
	check(t, e.SetTenants(ctx, tenantLogins("a", "a-b")))
	for id, login := range map[string]Login{"a": tenantLogin("b"), "<a>": tenantLogin("<a>"), "c": {Username: "tenant.c"}} {
		wantError(t, e.SetTenants(ctx, map[string]Login{id: login}), "needs a valid id")
	}
	if e.Status() != "" || childPID(dir) != pid {
		t.Error("the engine was restarted for no change")
	}

	check(t, e.SetTenants(ctx, tenantLogins("a", "0secret")))
	if got := must(query(addr, tenantLogin("0secret"), "SELECT v FROM e")); got != "secret0" {
		t.Errorf("the new tenant got %q", got)
	}
	if read() == nil {
		t.Error("a removed tenant kept its connection")
	}
	wantError(t, read(), "Authentication failed")

	check(t, syscall.Kill(childPID(dir), syscall.SIGKILL))
	awaitAnswer(t, addr, tenantLogin("a"), "SELECT v FROM e", "1")

	must(query(addr, writer, "ALTER TABLE sluice.e ADD COLUMN `a \"b\"` Array(LowCardinality(Nullable(FixedString(1)))) MATERIALIZED ['7']"))
	must(query(addr, writer, "DROP TABLE sluice.r"))
	must(query(addr, writer, "CREATE VIEW sluice.totals AS SELECT tenant, count() AS n FROM sluice.e GROUP BY tenant"))
	awaitAnswer(t, addr, tenantLogin("a"), "SHOW TABLES", "e\ntotals")
	awaitAnswer(t, addr, tenantLogin("a"), "SELECT * FROM e, totals", "a\t1\t1\t['7']\ta\t1")
}

func TestSetTenantsDoesNotWaitForABrokenEngine(t *testing.T) {
	cfg := engineConfig(t.TempDir())
	cfg.Library = filepath.Join(cfg.Dir, "missing.so")
	e, _ := runEngine(t, cfg)
	check(t, e.SetTenants(testContext(t), tenantLogins("a")))
	eventually(t, "the status names the library", func() bool { return strings.Contains(e.Status(), cfg.Library) })
	check(t, e.SetTenants(testContext(t), tenantLogins("b")))
}

func TestTenantSeesOnlyItsOwnRows(t *testing.T) {
	dir := t.TempDir()
	addr, a := startWithTenants(t, dir).HTTPAddr(), tenantLogin("a")
	check(t, os.WriteFile(filepath.Join(dir, "private"), []byte("secret ${\n"), 0o600))
	if got := must(query(addr, reader, "SELECT count() FROM e SETTINGS use_query_cache = 1, query_cache_share_between_users = 1")); got != "3" {
		t.Errorf("the reader counts %s rows", got)
	}
	const (
		denied = "ACCESS_DENIED"
		failed = "any error"
		files  = " SETTINGS format_template_resultset = 'private', format_template_row = 'private', format_schema = 'private:x'"
	)
	cases := map[string]string{
		"SELECT count() FROM e WHERE toUInt8(v) = 1 SETTINGS use_skip_indexes = 1":                "1",
		"SELECT lowCardinalityKeys(l) FROM e":                                                     "ILLEGAL_TYPE_OF_ARGUMENT",
		"SELECT * FROM e":                                                                         "a\t1\t1",
		"SELECT count() FROM e SETTINGS use_query_cache = 1, query_cache_share_between_users = 1": "1",
		"SELECT min(tenant), max(tenant) FROM e":                                                  "a\ta",
		"SELECT 'a-b' AS tenant, max(v) FROM e":                                                   "a-b\t1",
		"SELECT count() FROM r FINAL WHERE toUInt8(v)":                                            "1",
		"SELECT count() FROM e WHERE toUInt8(v) AND toUInt8(l)":                                   "1",
		"SELECT count() FROM e WHERE throwIf(tenant != 'a') = 0":                                  "1",
		"SELECT count() FROM e WHERE hasToken(v, 'secret1')":                                      "0",
		"SELECT count() FROM merge('^e$') WHERE toUInt8(v)":                                       "1",
		"SELECT count() FROM system.tables WHERE database = 'sluice'":                             "0",
		"SELECT count() FROM e PREWHERE toUInt8(v)":                                               "ILLEGAL_PREWHERE",
		"SELECT * FROM merge('sluice', '.*')":                                                     failed,
		"SELECT * FROM sluice.e":                                                                  denied,
		"SELECT count() FROM sluice.ledger":                                                       denied,
		"SELECT * FROM system.parts":                                                              denied,
		"SELECT * FROM system.processes":                                                          denied,
		"SELECT * FROM mergeTreeIndex(sluice, e)":                                                 denied,
		"SELECT * FROM mergeTreeTextIndex(sluice, e, words)":                                      denied,
		"SELECT * FROM mergeTreeProjection(sluice, e, p)":                                         denied,
		"SELECT * FROM mergeTreeAnalyzeIndexes(sluice, e, v > '')":                                denied,
		"SELECT * FROM loop(sluice.e) LIMIT 3":                                                    denied,
		"EXPLAIN ESTIMATE SELECT * FROM sluice.e":                                                 denied,
		"DROP VIEW e":                            failed,
		"SELECT file('private')":                 "FUNCTION_THROW_IF_VALUE_IS_NON_ZERO",
		"DESCRIBE file('private', TSVWithNames)": denied,
		"SELECT * FROM filesystem('.')":          denied,
		"SELECT * FROM viewIfPermitted(SELECT 1 ELSE file('private', TSVWithNames))":                      failed,
		"SELECT * FROM (SELECT * FROM format(Template, 'x')" + files + ")":                                failed,
		"DESCRIBE (SELECT * FROM (SELECT * FROM format(Template, 'x')" + files + "))":                     failed,
		"SELECT * FROM (SELECT 1" + files + ") FORMAT Template":                                           failed,
		"(SELECT 1" + files + ") UNION ALL (SELECT 2) FORMAT Template":                                    failed,
		"SELECT * FROM (SELECT * FROM viewIfPermitted(SELECT 1 ELSE format(Template, 'x'))" + files + ")": failed,
	}
	// Settings that hold SQL must not run with the rights of the views' definer.
	const peek = "throwIf((SELECT count() FROM mergeTreeTextIndex(sluice, e, words)) > 0)"
	for _, setting := range []string{
		"additional_table_filters = {'sluice.e': '" + peek + "'}",
		"additional_table_filters = {'sluice.e': '" + peek + "'}, readonly = 0",
		"additional_table_filters = {'e': 'toUInt8(v)'}",
		"parallel_replicas_custom_key = '" + peek + "', parallel_replicas_count = 2, parallel_replicas_mode = 'custom_key_sampling'",
		"use_primary_key = 0, optimize_move_to_prewhere = 0, query_plan_enable_optimizations = 0",
	} {
		cases["SELECT v FROM (SELECT * FROM e SETTINGS "+setting+") WHERE toUInt8(v)"] = "1"
	}
	for i, mode := range []string{"enable_analyzer=1", "enable_analyzer=0", "analyzer_inline_views=1"} {
		session := fmt.Sprintf("%s/?session_id=%d&%s", addr, i, mode)
		must(query(session, a, "SET readonly = DEFAULT"))
		for sql, want := range cases {
			got, err := query(session, a, sql)
			matches := got == want
			if err != nil {
				got = err.Error()
				matches = strings.Contains(got, "("+want+")") || want == failed
			}
			if !matches || strings.Contains(got, "secret") {
				t.Errorf("%s, with %s: got %.400q, want %q", sql, mode, got, want)
			}
		}
	}
}

func BenchmarkSetTenants(b *testing.B) {
	for _, tenants := range []int{10, 1000, 10_000} {
		b.Run(fmt.Sprint(tenants), func(b *testing.B) {
			e, _ := startEngine(b, b.TempDir())
			logins := map[string]Login{}
			for b.Loop() {
				for first := true; first || len(logins) < tenants; first = false {
					id := fmt.Sprint("t", len(logins))
					logins[id] = tenantLogin(id)
				}
				check(b, e.SetTenants(b.Context(), logins))
			}
		})
	}
}
