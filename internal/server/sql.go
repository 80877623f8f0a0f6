package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"regexp"
	"sync"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/processors/control"
	"example.com/sluice/sinks/clickhouse"
)

var errNoSQL = events.Reject(events.CodeForbidden, "SQL is not available: this node has neither the sinks role nor --clickhouse")

func (s *server) hasSQL() bool { return s.config.ClickHouse != "" || s.config.Roles.has(sinksRole) }

func (s *server) openClickHouse() (err error) {
	if !s.hasSQL() {
		if s.writer, err = clickhouse.Absent(errNoSQL); err == nil {
			s.onStop(s.writer.Close)
		}
		return err
	}
	writerURL, readerURL := s.config.ClickHouse, s.config.ClickHouseReader
	if writerURL == "" {
		writer, reader := s.master.login("sql", "writer"), s.master.login("sql", "reader")
		s.engine, err = embedded.NewEngine(embedded.EngineConfig{
			Dir: s.path("clickhouse"), HTTPListen: s.config.SQLListen, NativeListen: s.config.SQLNativeListen, Library: s.config.Engine,
			Lazy: s.config.OnDemand, Database: clickhouse.Database, Writer: writer, Reader: reader, Log: s.config.Logger,
			Progress: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelInfo).Writer(),
		})
		if err != nil {
			return err
		}
		writerURL, readerURL = address("clickhouse", s.engine.NativeAddr(), writer), address("http", s.engine.HTTPAddr(), reader)
	}
	var login client.Login
	if s.engine == nil {
		login = s.config.ClickHouseLogin
	} else if s.config.ClickHouseReplicated {
		return errors.New("--clickhouse-replicated needs --clickhouse")
	} else if !s.ownsBroker() {
		s.config.Logger.Warn("the embedded ClickHouse has all rows only while no other node has the sinks role; give every node one --clickhouse")
	}
	if s.writer, err = (clickhouse.Server{URL: writerURL, Login: login, Replicated: s.config.ClickHouseReplicated}).Open(); err != nil {
		return err
	}
	s.writer.Await = s.awaitEngine
	s.onStop(s.writer.Close)
	if readerURL != "" {
		// Of the writer's login it shares only the authorities, since a certificate may stand for the writer.
		reader := clickhouse.Server{URL: readerURL, Login: client.Login{CA: login.CA, PasswordFile: s.config.ClickHouseReaderPasswordFile}}
		if s.reader, err = reader.Open(); err != nil {
			return fmt.Errorf("--clickhouse-reader: %w", err)
		}
		s.onStop(s.reader.Close)
	}
	return s.checkClickHouse()
}

// checkClickHouse refuses a server that will never do. One that is down or slow must not hold verdicts up.
func (s *server) checkClickHouse() error {
	if s.engine != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	err := s.writer.Check(ctx)
	if err != nil && !errors.Is(err, clickhouse.ErrUnfit) {
		s.config.Logger.Warn("ClickHouse can't be used yet; the tables will catch up once it can", "error", err)
		return nil
	}
	return err
}

// startEngine follows the first provisioning, since a change of logins would restart it.
func (s *server) startEngine() {
	if s.engine != nil {
		s.run(func(ctx context.Context) error { s.engine.Run(ctx); return nil })
	}
}

func (s *server) awaitEngine(ctx context.Context) error {
	if s.engine == nil {
		return nil
	}
	select {
	case <-s.engine.Wanted():
	case <-ctx.Done():
		return ctx.Err()
	}
	for s.engine.Status() != "" {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// engineServing waits as long as a start takes. After that, the caller is better off knowing what the engine is doing.
func (s *server) engineServing(ctx context.Context) error {
	if !s.hasSQL() {
		return errNoSQL
	}
	if s.engine != nil {
		s.engine.Want()
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if s.awaitEngine(ctx) != nil {
		return fmt.Errorf("SQL is not available yet: %s", s.engine.Status())
	}
	return nil
}

func address(scheme, host string, login embedded.Login) string {
	return (&url.URL{Scheme: scheme, Host: host, User: url.UserPassword(login.Username, login.Password)}).String()
}

func (s *server) tenantLogin(tenant string) embedded.Login {
	return s.master.login("sql", tenantLoginPrefix+tenant)
}

// tenantDatabase has the engine's views of the tables, which show each tenant its own rows.
const tenantDatabase = clickhouse.Database + "_tenant"

// qualified finds sluice.TABLE, so that a query that is written for the operator works for a tenant too.
var qualified = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(\b(?:FROM|JOIN)\s+)sluice\.`) })

func hasAudit(policy control.Policy, tenant string) bool {
	_, plan := policy.Plan(tenant)
	return control.On(plan.Features.OcsfAudit)
}

func (s *server) provisionSQL(ctx context.Context, policy control.Policy) error {
	if s.engine == nil {
		return nil
	}
	logins := map[string]embedded.Login{}
	for tenant := range policy.List(control.Tenants, events.DefaultTenant) {
		if s.provisioned[tenant.ID] && hasAudit(policy, tenant.ID) {
			logins[tenant.ID] = s.tenantLogin(tenant.ID)
		}
	}
	return s.engine.SetTenants(ctx, logins)
}

// sqlLogin sees only the tenant's rows, except the default tenant's, which is the operator's and sees all.
func (s *server) sqlLogin(tenant string) *client.ClickHouse {
	if s.engine == nil || !hasAudit(s.policies.Latest(), tenant) {
		return nil
	}
	login, database := s.tenantLogin(tenant), tenantDatabase
	if tenant == events.DefaultTenant {
		login, database = s.master.login("sql", "reader"), clickhouse.Database
	}
	return &client.ClickHouse{
		HTTP: "http://" + s.engine.HTTPAddr(), Native: s.engine.NativeAddr(), Database: database, Username: login.Username, Password: login.Password,
	}
}

// Query implements gateway.Node.
func (s *server) Query(ctx context.Context, tenant, format, query string) (io.ReadCloser, error) {
	switch {
	case !s.hasSQL():
		return nil, errNoSQL
	case s.reader == nil:
		return nil, events.Reject(events.CodeForbidden, "the server has no read-only login: start it with --clickhouse-reader")
	case s.engine == nil && tenant != "":
		return nil, events.Reject(events.CodeForbidden, "on a ClickHouse server that is not Sluice's own, only the %s tenant's admins can run SQL here", events.DefaultTenant)
	}
	if err := s.Connect(ctx, cmp.Or(tenant, events.DefaultTenant)); err != nil {
		return nil, err
	}
	if err := s.engineServing(ctx); err != nil {
		return nil, err
	}
	if tenant == "" {
		return s.reader.Query(ctx, format, query)
	}
	s.engine.RefreshViews(ctx)
	// A connection for each query: there may be thousands of tenants, and few query.
	db, err := clickhouse.Open(address("http", s.engine.HTTPAddr(), s.tenantLogin(tenant)) + "/" + tenantDatabase)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, db.Close)
	return db.Query(ctx, format, qualified().ReplaceAllString(query, "$1"))
}
