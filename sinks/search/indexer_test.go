package search

import (
	"os"
	"slices"
	"testing"
	"time"

	driver "github.com/ClickHouse/clickhouse-go/v2"

	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/control"
	"example.com/sluice/sinks/clickhouse"
)

func TestMain(m *testing.M) {
	embedded.RunEngineIfChild()
	os.Exit(m.Run())
}

func TestTextsAreEmbeddedOnceBlockedFirstAndUpToTheCap(t *testing.T) {
	address, _ := testenv.ClickHouse(t)
	ctx := testenv.Context(t)
	db, err := clickhouse.Open(address)
	testenv.Must(t, err)
	defer db.Close()
	testenv.Must(t, db.Prepare(ctx))
	options, err := driver.ParseDSN(address + "/" + clickhouse.Database + "?async_insert=0")
	testenv.Must(t, err)
	conn, err := driver.Open(options)
	testenv.Must(t, err)
	defer conn.Close()
	testenv.Must(t, conn.Exec(ctx, `INSERT INTO evaluations (log_seq, tenant, command, allowed) VALUES
		(1, 'a', 'ls', true), (2, 'a', 'ls', true), (3, 'a', 'pwd', true), (4, 'a', 'date', true), (5, 'b', 'ls', true), (6, 'a', 'reboot', false)`))

	s := New(&Service{Config: Config{EmbedCPU: 1, EmbedLimit: 2}, DB: db, Policy: control.NewStore().Latest})
	// Each call is a new indexer, as after a restart.
	wantAfter := func(steps int, want ...string) {
		t.Helper()
		x := &indexer{Service: s, seen: map[uint64]bool{}, last: map[uint16]uint64{}, looked: time.Now()}
		testenv.Must(t, x.resume(ctx))
		for range steps {
			_, err := x.step(ctx)
			testenv.Must(t, err)
		}
		var got []string
		testenv.Must(t, conn.QueryRow(ctx, "SELECT arraySort(groupArray(concat(tenant, ' ', command))) FROM embeddings").Scan(&got))
		if !slices.Equal(got, want) {
			t.Fatalf("embedded %q, want %q", got, want)
		}
	}
	wantAfter(1, "a reboot")
	wantAfter(3, "a ls", "a pwd", "a reboot", "b ls")
	wantAfter(3, "a ls", "a pwd", "a reboot", "b ls")

	found, err := s.Search(ctx, clickhouse.Search{Tenant: "a", K: 1}, "date")
	if err != nil || len(found.Hits) != 1 || found.Hits[0].Command != "date" || found.Hits[0].Match != "words" {
		t.Errorf("a text past the cap gave %+v, %v", found, err)
	}
}
