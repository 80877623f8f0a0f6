// Package clickhouse keeps ClickHouse's tables in step with the log, each row exactly once, and runs auditors' queries.
package clickhouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"example.com/sluice/events/client"
)

// Database is where the tables are, unless the address names another.
const Database = "sluice"

// A DB is a pool of connections under one login.
type DB struct {
	options *clickhouse.Options
	// An insert asks a question while it is open, so with one pool, enough of them would wait for each other.
	conn, inserts clickhouse.Conn
	replicas      *replicas // or nil
	// Await, if set, holds the sink back until the server is expected to answer.
	Await      func(context.Context) error
	migrating  sync.Mutex
	joined     bool     // under migrating: the database has been made on each replica that answered
	sources    sync.Map // by name, the *source of each stream that Run has been given
	rebuilding sync.Mutex
	agreed     sync.Map // by stream: see CatchUp
}

// Open takes a URL such as clickhouse://user:password@host:9000/sluice, or http:// for Query. It does not connect.
func Open(address string) (*DB, error) { return Server{URL: address}.Open() }

// A Server is a ClickHouse that may not be Sluice's own.
type Server struct {
	// URL may list several hosts, of which the first that answers is used.
	URL string
	// Login has what the URL does not.
	Login client.Login
	// Replicated keeps the tables on every server of a Replicated database.
	Replicated bool
}

// Open does not connect.
func (s Server) Open() (*DB, error) {
	address := s.URL
	// The driver wants to be told twice.
	if strings.HasPrefix(address, "https:") || s.Login.WantsTLS() {
		base, parameters, _ := strings.Cut(address, "?")
		address = base + "?secure=true&" + parameters
	}
	options, err := clickhouse.ParseDSN(address)
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err // without the URL, which holds a password
	}
	if err != nil {
		return nil, fmt.Errorf("ClickHouse's address: %w", err)
	}
	password, err := s.Login.Secret()
	if err != nil {
		return nil, fmt.Errorf("ClickHouse's login: %w", err)
	}
	options.Auth.Username, options.Auth.Password = cmp.Or(options.Auth.Username, s.Login.Username), cmp.Or(options.Auth.Password, password)
	if s.Login.WantsTLS() {
		own, err := s.Login.TLS("")
		if err != nil {
			return nil, fmt.Errorf("ClickHouse's login: %w", err)
		}
		options.TLS.RootCAs, options.TLS.GetClientCertificate = own.RootCAs, own.GetClientCertificate
	}
	if s.Replicated {
		settings := maps.Clone(replicaSettings)
		maps.Copy(settings, options.Settings)
		options.Settings = settings
	}
	db, err := connect(options)
	if err == nil && s.Replicated {
		db.replicas = openReplicas(options)
	}
	return db, err
}

func connect(options *clickhouse.Options) (*DB, error) {
	options.Auth.Database = cmp.Or(options.Auth.Database, Database)
	options.MaxOpenConns, options.MaxIdleConns = 32, 8
	options.DialTimeout = cmp.Or(options.DialTimeout, 10*time.Second)
	conn, err := clickhouse.Open(options)
	if err != nil {
		return nil, err
	}
	inserts, err := clickhouse.Open(options)
	return &DB{options: options, conn: conn, inserts: inserts}, err
}

// Absent returns a DB on which every call fails with the reason that there is no server.
func Absent(reason error) (*DB, error) {
	return connect(&clickhouse.Options{DialContext: func(context.Context, string) (net.Conn, error) { return nil, reason }})
}

// Close ends the connections.
func (db *DB) Close() {
	_, _ = db.conn.Close(), db.inserts.Close()
	db.replicas.close()
}

// name is the database's, quoted.
func (db *DB) name() string {
	return "`" + strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace(db.options.Auth.Database) + "`"
}

func (db *DB) await(ctx context.Context) error {
	if db.Await == nil {
		return nil
	}
	return db.Await(ctx)
}

// A QueryError is ClickHouse's own refusal of a query, as opposed to a failure to reach it.
type QueryError struct{ Message string }

func (e *QueryError) Error() string { return e.Message }

var formatClause = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\sFORMAT\s+([a-z][a-z0-9]*)\s*;?\s*$`) })

// Query streams a result in one of ClickHouse's output formats. What the query may do is up to the login.
func (db *DB) Query(ctx context.Context, format, query string) (io.ReadCloser, error) {
	// The driver wants the format apart from the query.
	if clause := formatClause().FindStringSubmatch(query); clause != nil {
		query, format = strings.TrimSuffix(query, clause[0]), clause[1]
	}
	if name := formatClause().FindStringSubmatch(" FORMAT " + format); name == nil || name[1] != format || formatClause().MatchString(query) {
		return nil, &QueryError{"the format must be one name, such as CSV or JSONEachRow"}
	}
	plain := clickhouse.WithSettings(clickhouse.Settings{"output_format_pretty_color": 0})
	result, err := db.conn.QueryFormat(clickhouse.Context(ctx, plain), format, query)
	if refusal, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return nil, &QueryError{refusal.Message}
	}
	return result, err
}
