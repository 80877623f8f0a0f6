package clickhouse

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/sourcegraph/conc/iter"
)

// replicas are the servers that share a Replicated database. Keeper holds the inserts' tokens, so they count on all.
type replicas struct {
	// any has connections that can be held for several statements, which then reach one server even through a load balancer.
	any *sql.DB
	// each has one pool for each address.
	each []*sql.DB
}

// replicaSettings hold unless the address has its own.
var replicaSettings = clickhouse.Settings{
	// A table's last row stands for all before it, so the loss of one server must not take earlier rows with it.
	"insert_quorum": "auto",
	// A server that is down makes its tables when it returns.
	"distributed_ddl_output_mode": "none_only_active",
}

func openReplicas(options *clickhouse.Options) *replicas {
	r := &replicas{any: clickhouse.OpenDB(options)}
	for _, address := range options.Addr {
		one := *options
		one.Addr = []string{address}
		r.each = append(r.each, clickhouse.OpenDB(&one))
	}
	return r
}

func (r *replicas) close() {
	if r != nil {
		for _, pool := range append(r.each, r.any) {
			_ = pool.Close()
		}
	}
}

// synced runs work on a connection whose server has all that any replica had in some tables at the time of the call.
func (db *DB) synced(ctx context.Context, pool *sql.DB, tables []string, work func(*sql.Conn) error) error {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	// The database comes first, since a rebuild may have put another table under a name.
	statements := []string{"SYSTEM SYNC DATABASE REPLICA " + db.name()}
	for _, table := range tables {
		statements = append(statements, "SYSTEM SYNC REPLICA "+table+" LIGHTWEIGHT")
	}
	for _, statement := range statements {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("wait for the replica: %w", err)
		}
	}
	return work(conn)
}

// scanCurrent reads one row of a query on a table, and sees every insert that has ended. A writer that read
// from a replica that is behind would take its own insert for lost, and make it twice.
func (db *DB) scanCurrent(ctx context.Context, table, query string, arguments []any, into ...any) error {
	if db.replicas == nil {
		return db.conn.QueryRow(ctx, query, arguments...).Scan(into...)
	}
	return db.synced(ctx, db.replicas.any, []string{table}, func(conn *sql.Conn) error {
		return conn.QueryRowContext(ctx, query, arguments...).Scan(into...)
	})
}

// spread returns once each server that answers has a stream's rows, so that a query finds them whichever it reaches.
func (db *DB) spread(ctx context.Context, stream string) error {
	known, ok := db.sources.Load(stream)
	if db.replicas == nil || !ok {
		return nil
	}
	return errors.Join(iter.Map(db.replicas.each, func(pool **sql.DB) error {
		reaching, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if (*pool).PingContext(reaching) != nil {
			return nil // no query reaches it either
		}
		if err := db.synced(ctx, *pool, known.(*source).tables, func(*sql.Conn) error { return nil }); !isMissing(err) {
			return err
		}
		return nil
	})...)
}

// ErrUnfit is wrapped by the error for a server or a database that Sluice can't use as it is.
var ErrUnfit = errors.New("ClickHouse can't be used")

// leastVersion is the first whose text index, which the tables have, needs no experimental setting.
var leastVersion = []uint64{26, 2}

// Check returns an error that wraps ErrUnfit if the server is too old, or the database is replicated and the DB is not, or the reverse.
func (db *DB) Check(ctx context.Context) error {
	conn, err := db.outsideDatabase(db.options.Addr...)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = db.check(ctx, conn)
	return err
}

func (db *DB) check(ctx context.Context, conn clickhouse.Conn) (exists bool, err error) {
	var version, engine string
	const query = "SELECT version(), max(engine) FROM system.databases WHERE name = ?"
	if err := conn.QueryRow(ctx, query, db.options.Auth.Database).Scan(&version, &engine); err != nil {
		return false, err
	}
	return engine != "", fits(version, engine, db.replicas != nil)
}

func fits(version, engine string, replicated bool) error {
	var major, minor uint64
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // what has no numbers is too old
	shared := engine == "Replicated" || engine == "Shared"
	switch {
	case slices.Compare([]uint64{major, minor}, leastVersion) < 0:
		return fmt.Errorf("%w: it is version %s, and Sluice needs %d.%d or later", ErrUnfit, version, leastVersion[0], leastVersion[1])
	case shared && !replicated:
		return fmt.Errorf("%w: the database's engine is %s, so every node needs --clickhouse-replicated", ErrUnfit, engine)
	case replicated && !shared && engine != "":
		return fmt.Errorf("%w: --clickhouse-replicated needs a new or a Replicated database, and this one's engine is %s; name another, which Sluice will fill from the log", ErrUnfit, engine)
	}
	return nil
}
