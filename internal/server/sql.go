package server

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/sinks/clickhouse"
)

func (s *server) openClickHouse() (err error) {
	writerURL, readerURL := s.config.ClickHouse, s.config.ClickHouseReader
	if writerURL == "" {
		writer, reader := s.master.login("sql", "writer"), s.master.login("sql", "reader")
		s.engine, err = embedded.NewEngine(embedded.EngineConfig{
			Dir: s.path("clickhouse"), HTTPListen: s.config.SQLListen, NativeListen: s.config.SQLNativeListen, Library: s.config.Engine,
			Database: clickhouse.Database, Writer: writer, Reader: reader, Log: s.config.Logger,
			Progress: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelInfo).Writer(),
		})
		if err != nil {
			return err
		}
		s.run(func(ctx context.Context) error { s.engine.Run(ctx); return nil })
		address := func(scheme, host string, login embedded.Login) string {
			return (&url.URL{Scheme: scheme, Host: host, User: url.UserPassword(login.Username, login.Password)}).String()
		}
		writerURL, readerURL = address("clickhouse", s.engine.NativeAddr(), writer), address("http", s.engine.HTTPAddr(), reader)
	}
	if s.writer, err = clickhouse.Open(writerURL); err != nil {
		return err
	}
	s.writer.Await = s.awaitEngine
	s.onStop(s.writer.Close)
	if readerURL != "" {
		if s.reader, err = clickhouse.Open(readerURL); err != nil {
			return err
		}
		s.onStop(s.reader.Close)
	}
	return nil
}

func (s *server) awaitEngine(ctx context.Context) error {
	for s.engine != nil && s.engine.Status() != "" {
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
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if s.awaitEngine(ctx) != nil {
		return fmt.Errorf("SQL is not available yet: %s", s.engine.Status())
	}
	return nil
}

func (s *server) sqlLogin() *client.ClickHouse {
	if s.engine == nil {
		return nil
	}
	reader := s.master.login("sql", "reader")
	return &client.ClickHouse{HTTP: "http://" + s.engine.HTTPAddr(), Native: s.engine.NativeAddr(), Username: reader.Username, Password: reader.Password}
}

// Query implements gateway.Node.
func (s *server) Query(ctx context.Context, tenant, format, query string) (io.ReadCloser, error) {
	switch {
	case tenant != events.DefaultTenant:
		return nil, events.Reject(events.CodeForbidden, "only the %s tenant can run SQL", events.DefaultTenant)
	case s.reader == nil:
		return nil, events.Reject(events.CodeForbidden, "the server has no read-only login: start it with --clickhouse-reader")
	}
	if err := s.engineServing(ctx); err != nil {
		return nil, err
	}
	return s.reader.Query(ctx, format, query)
}
