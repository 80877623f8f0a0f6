package clickhouse

import (
	"slices"
	"testing"

	"example.com/sluice/internal/testenv"
)

func TestReadsOfTheNewestRows(t *testing.T) {
	address, _ := testenv.ClickHouse(t)
	db, ctx := open(t, address), testenv.Context(t)
	testenv.Must(t, db.migrate(ctx))
	// Each second has 10 rows, half of them agent a's. The first 50 commands are distinct, and the rest are one.
	testenv.Must(t, db.conn.Exec(ctx, `INSERT INTO evaluations (audit_id, time, tenant, agent, command)
		SELECT toString(1000 + number), toDateTime(intDiv(number, 10)), 't', ['a', 'b'][number % 2 + 1], concat('echo ', least(number, 50)) FROM numbers(300)`))

	t.Run("pages that end within one instant miss nothing", func(t *testing.T) {
		var ids []string
		for cursor, before := "", -1; len(ids) > before; {
			before = len(ids)
			testenv.Must(t, db.AuditPage(ctx, AuditQuery{Tenant: "t", Filters: map[string]string{"agent": "a"}}, cursor, 7, func(row *Row) error {
				ids, cursor = append(ids, row.Get("audit_id").(string)), row.Cursor()
				return nil
			}))
		}
		if slices.Reverse(ids); len(ids) != 150 || !slices.IsSorted(ids) || len(slices.Compact(ids)) != 150 {
			t.Errorf("got %v", ids)
		}
	})
	t.Run("words find an old embedded text, and a new one that is not", func(t *testing.T) {
		old, err := db.Containing(ctx, Search{Tenant: "t", K: 10}, []string{"echo", "7"})
		testenv.Must(t, err)
		testenv.Must(t, db.AddEmbeddings(ctx, old, [][]float32{slices.Repeat([]float32{1}, 384)}))
		found, err := db.Containing(ctx, Search{Tenant: "t", K: 10}, []string{"echo"})
		testenv.Must(t, err)
		if len(found) != 2 || found[0].Command != "echo 50" || found[1].Command != "echo 7" {
			t.Errorf("found %d texts: %+v", len(found), found)
		}
		if others, err := db.Containing(ctx, Search{Tenant: "other", K: 10}, []string{"echo"}); len(others) > 0 || err != nil {
			t.Errorf("another tenant found %d texts: %v", len(others), err)
		}
	})
}
