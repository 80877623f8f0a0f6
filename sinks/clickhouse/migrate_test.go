package clickhouse

import (
	"testing"

	"example.com/sluice/internal/testenv"
)

func TestEveryColumnHasAComment(t *testing.T) {
	address, _ := testenv.ClickHouse(t)
	db, ctx := open(t, address), testenv.Context(t)
	testenv.Must(t, db.migrate(ctx))
	var columns uint64
	var bare []string
	const query = "SELECT count(), groupArrayIf(concat(table, '.', name), trimBoth(comment) = '') FROM system.columns WHERE database = currentDatabase()"
	testenv.Must(t, db.conn.QueryRow(ctx, query).Scan(&columns, &bare))
	if columns == 0 || len(bare) > 0 {
		t.Errorf("of %d columns, these have no comment: %v", columns, bare)
	}
}
