package clickhouse

import (
	"crypto/tls"
	"errors"
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/testenv"
)

func TestAServerThatIsNotOurOwn(t *testing.T) {
	t.Parallel()
	writer, reader := testenv.ClickHouse(t)
	authority, ctx := testenv.NewAuthority(t), testenv.Context(t)
	front := func(address string, clients tls.ClientAuthType) string {
		behind, err := url.Parse(address)
		testenv.Must(t, err)
		return testenv.Front(t, authority.Server(clients), behind.Host)
	}
	connect := func(s Server) *DB {
		db, err := s.Open()
		testenv.Must(t, err)
		t.Cleanup(db.Close)
		return db
	}
	native, pair := "clickhouse://"+front(writer, tls.RequireAndVerifyClientCert), authority.Issue("writer")
	login := client.Login{Username: "writer", Password: "w", CA: authority.File, Cert: pair, Key: pair}

	t.Run("TLS", func(t *testing.T) {
		testenv.Must(t, connect(Server{URL: native, Login: login}).Prepare(ctx))
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](connect(Server{URL: native + "?secure=true"}).Check(ctx)); !untrusted {
			t.Error("an unknown authority was trusted")
		}
		web := Server{URL: "https://reader@" + front(reader, tls.NoClientCert), Login: client.Login{Password: "r", CA: authority.File}}
		result, err := connect(web).Query(ctx, "CSV", "SELECT count() FROM evaluations")
		testenv.Must(t, err)
		defer result.Close()
		if text, err := io.ReadAll(result); string(text) != "0\n" {
			t.Errorf("got %q, %v", text, err)
		}
	})

	// The embedded engine can't hold a replicated table, but it reads the settings and the statements as a server does.
	t.Run("replicated", func(t *testing.T) {
		db := connect(Server{URL: native, Login: login, Replicated: true})
		if err := db.Prepare(ctx); !errors.Is(err, ErrUnfit) || !strings.Contains(err.Error(), "new or a Replicated database") {
			t.Errorf("a database that is not replicated: %v", err)
		}
		files, err := migrations.ReadDir("migrations")
		testenv.Must(t, err)
		for _, file := range files {
			for _, statement := range db.statementsOf(file.Name()) {
				var read string
				testenv.Must(t, db.replicas.any.QueryRowContext(ctx, "SELECT formatQuery(?)", statement).Scan(&read))
				if strings.HasPrefix(read, "CREATE TABLE") && (!strings.Contains(read, "ENGINE = ReplicatedMergeTree") || strings.Contains(read, "non_replicated")) {
					t.Errorf("not replicated: %s", read)
				}
			}
		}
		_, err = db.lastRow(ctx, "evaluations", "actions", 0, 0)
		if _, refused := errors.AsType[*clickhouse.Exception](err); !refused || !strings.Contains(err.Error(), "wait for the replica") {
			t.Errorf("a last row was read without waiting for the replica: %v", err)
		}
	})
}

func TestWhatFits(t *testing.T) {
	for _, c := range []struct {
		version, engine string
		replicated      bool
		want            string
	}{
		{"26.2.1.1", "", false, ""}, {"26.10.1.1", "", true, ""}, {"27.1.1.1", "Replicated", true, ""}, {"26.3.1.1", "Shared", true, ""},
		{"25.8.4.13", "Atomic", false, "needs 26.2 or later"}, {"26.1.9.1", "", false, "needs 26.2 or later"},
		{"26.3.1.1", "Replicated", false, "needs --clickhouse-replicated"}, {"26.3.1.1", "Atomic", true, "engine is Atomic"},
	} {
		if err := fits(c.version, c.engine, c.replicated); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
