package clickhouse

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/sourcegraph/conc/iter"
)

// Each file is one migration, numbered from 1. Its statements must be safe to run twice, since
// nodes may race and a crash may come half-way.
//
//go:embed migrations/*.sql
var migrations embed.FS

// common expands the parts that every table of verdicts shares.
var common = strings.NewReplacer(
	"{log_columns}", `
    log_stream    LowCardinality(String) COMMENT 'The log_ columns locate the row''s record on sluice.verdicts.<log_stream>',
    log_partition UInt16 COMMENT 'The record''s partition',
    log_seq       UInt64 COMMENT 'Its number in the partition''s chain, from 1' CODEC(Delta, LZ4),
    log_offset    UInt64 COMMENT 'Its Kafka offset' CODEC(Delta, LZ4),
    log_check     UInt64 COMMENT 'The first 8 bytes of the record''s hash' CODEC(NONE),
    log_time      DateTime('UTC') COMMENT 'The partition''s clock, which never runs back',
    INDEX by_seq (log_partition, log_seq) TYPE minmax GRANULARITY 1`,
	"{engine}", "ENGINE = MergeTree PARTITION BY toYYYYMM(log_time)",
	// The sink trusts the last row to stand for all before it, so a power cut must not lose earlier parts.
	"{settings}", "SETTINGS non_replicated_deduplication_window = 10000, fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1"+
		// Fewer, wider merges: each one compresses its rows and builds their text index again.
		", merge_selector_base = 12, min_bytes_for_wide_part = 134217728",
)

// Prepare returns once the tables exist.
func (db *DB) Prepare(ctx context.Context) error {
	if err := db.await(ctx); err != nil {
		return err
	}
	return db.migrate(ctx)
}

// migrate brings the database up to date.
func (db *DB) migrate(ctx context.Context) error {
	db.migrating.Lock()
	defer db.migrating.Unlock()
	if err := db.create(ctx); err != nil {
		return err
	}
	const ledger = `CREATE TABLE IF NOT EXISTS migrations (
		version UInt32 COMMENT 'The number of a migration that has run',
		applied DateTime('UTC') DEFAULT now() COMMENT 'When it ran'
	) ENGINE = MergeTree ORDER BY version`
	if err := db.conn.Exec(ctx, db.engines(ledger)); err != nil {
		return fmt.Errorf("create table migrations: %w", err)
	}
	var applied uint32
	if err := db.conn.QueryRow(ctx, "SELECT max(version) FROM migrations").Scan(&applied); err != nil {
		return fmt.Errorf("read table migrations: %w", err)
	}
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	if int(applied) > len(files) {
		return fmt.Errorf("the database is at version %d and this Sluice knows only %d; run a newer one", applied, len(files))
	}
	for _, file := range files[applied:] {
		applied++
		for _, statement := range append(db.statementsOf(file.Name()), fmt.Sprintf("INSERT INTO migrations (version) SELECT %d", applied)) {
			if err := db.conn.Exec(ctx, statement); err != nil {
				return fmt.Errorf("migration %s: %w", file.Name(), err)
			}
		}
	}
	return nil
}

func (db *DB) statementsOf(migration string) []string {
	text, _ := migrations.ReadFile("migrations/" + migration) // it is compiled in
	statements := strings.Split(db.engines(common.Replace(string(text))), ";\n")
	return statements[:len(statements)-1]
}

// engines makes some statements' tables replicated, if the DB is. The database gives each its path in Keeper.
func (db *DB) engines(statements string) string {
	if db.replicas == nil {
		return statements
	}
	return strings.NewReplacer("ENGINE = MergeTree", "ENGINE = ReplicatedMergeTree", "non_replicated_deduplication_window", "replicated_deduplication_window").Replace(statements)
}

// create makes the database. A Replicated one must be made on each server, which then joins the others.
func (db *DB) create(ctx context.Context) error {
	exists, err := db.check(ctx, db.conn)
	if errors.Is(err, ErrUnfit) || exists && (db.replicas == nil || db.joined) {
		return err
	}
	if db.replicas == nil {
		return db.createAt(ctx, "", db.options.Addr...)
	}
	engine := fmt.Sprintf(" ENGINE = Replicated('/sluice/%s', 'all', '{replica}')", url.PathEscape(db.options.Auth.Database))
	failures := iter.Map(db.options.Addr, func(address *string) error { return db.createAt(ctx, engine, *address) })
	if db.joined = slices.Contains(failures, nil); db.joined {
		return nil
	}
	return errors.Join(failures...)
}

func (db *DB) createAt(ctx context.Context, engine string, addresses ...string) error {
	conn, err := db.outsideDatabase(addresses...)
	if err != nil {
		return err
	}
	defer conn.Close()
	if exists, err := db.check(ctx, conn); exists || err != nil {
		return err
	}
	if err := conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+db.name()+engine); err != nil {
		return fmt.Errorf("create the database: %w", err)
	}
	return nil
}

// outsideDatabase returns connections that do not need the database to exist.
func (db *DB) outsideDatabase(addresses ...string) (clickhouse.Conn, error) {
	options := *db.options
	options.Auth.Database, options.Addr = "system", addresses
	return clickhouse.Open(&options)
}
