package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
)

// CatchUp returns once a stream's tables hold all that its verdict topic did at the time of the call.
//
// The sink's saved position says so, unless the tables were lost while Sluice was stopped and the
// sink has yet to notice. So the position is not believed until the tables have once agreed with it.
func (db *DB) CatchUp(ctx context.Context, log *stream.Log, name string) error {
	job, topic := Job(name), events.VerdictPrefix+name
	for _, agreed := db.agreed.Load(name); !agreed; {
		positions, err := log.Positions(ctx, job, topic)
		if err != nil {
			return err
		}
		if agreed, err = db.holds(ctx, name, positions); err != nil {
			break // the caller's own query will say what is wrong with the server
		}
		if agreed {
			db.agreed.Store(name, true)
			break
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("wait for the tables to be filled again: %w", ctx.Err())
		}
	}
	return log.Await(ctx, job, topic)
}

// holds reports whether each table has the last row that the sink remembers giving it.
func (db *DB) holds(ctx context.Context, name string, positions map[int32]stream.Position) (bool, error) {
	const unknownTable, unknownDatabase = 60, 81
	for partition, position := range positions {
		for table, mark := range position.Marks {
			if mark == 0 {
				continue
			}
			var rows uint64
			const query = "SELECT count() FROM {table:Identifier} WHERE log_seq >= {mark:UInt64} AND log_partition = {partition:UInt16} AND log_stream = {stream:String}"
			parameters := map[string]string{"table": table, "mark": fmt.Sprint(mark), "partition": fmt.Sprint(partition), "stream": name}
			err := db.each(ctx, query, parameters, func(found driver.Rows) error { return found.Scan(&rows) })
			if refusal, ok := errors.AsType[*clickhouse.Exception](err); ok && (refusal.Code == unknownTable || refusal.Code == unknownDatabase) {
				return false, nil
			}
			if err != nil || rows == 0 {
				return false, err
			}
		}
	}
	return true, nil
}
