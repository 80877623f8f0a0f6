package clickhouse

import (
	"context"
	"errors"
	"testing"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/testenv"
)

func TestASwapLeavesNoGap(t *testing.T) {
	address, _ := testenv.ClickHouse(t)
	db, ctx := open(t, address), testenv.Context(t)
	testenv.Must(t, db.migrate(ctx))
	records := chain(t, 90, "ls")
	log, add := logOf(t, t.Output())
	add(records[:30])
	s := sourceOf(db, log, events.Actions, []Table[events.ActionVerdict]{evaluations()})
	db.sources.Store(events.Actions.Name, s)
	sink := evaluationsWriter(db)
	testenv.Must(t, sink(ctx, records[:60]))

	// The log that the rebuild reads is behind what this sink has written, as it is for a moment under traffic.
	_, err := db.Rebuild(ctx, nil)
	testenv.Must(t, err)
	if err := sink(ctx, records[60:]); err == nil {
		t.Error("the sink did not notice the swap")
	}
	wantRows(t, db, "evaluations", 30)

	// Records that come during the last pass are added after the swap, even if the sink stays idle.
	fill, passes := s.fill, 0
	s.fill = func(ctx context.Context, prefix string, partition int32, from *stream.Cursor, end int64, progress *stream.Progress) error {
		if passes++; passes <= 2 {
			add(records[30*passes : 30*passes+30])
		}
		return fill(ctx, prefix, partition, from, end, progress)
	}
	_, err = db.Rebuild(ctx, nil)
	testenv.Must(t, err)
	wantRows(t, db, "evaluations", 90)

	interrupted, interrupt := context.WithCancel(ctx)
	defer interrupt()
	s.fill = func(ctx context.Context, _ string, _ int32, _ *stream.Cursor, _ int64, _ *stream.Progress) error {
		interrupt()
		return ctx.Err()
	}
	var spares uint64
	_, err = db.Rebuild(interrupted, nil)
	testenv.Must(t, db.conn.QueryRow(ctx, "SELECT count() FROM system.tables WHERE startsWith(name, 'rebuild_')").Scan(&spares))
	if wantRows(t, db, "evaluations", 90); !errors.Is(err, context.Canceled) || spares > 0 {
		t.Errorf("an interrupted rebuild gave %v, and left %d tables", err, spares)
	}
}
