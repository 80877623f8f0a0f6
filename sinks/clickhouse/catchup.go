package clickhouse

import (
	"context"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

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
	if err := log.Await(ctx, job, topic); err != nil {
		return err
	}
	return db.spread(ctx, name)
}

// holds reports whether each table has the last row that the sink remembers giving it.
func (db *DB) holds(ctx context.Context, name string, positions map[int32]stream.Position) (bool, error) {
	for partition, position := range positions {
		for table, mark := range position.Marks {
			if mark == 0 {
				continue
			}
			last, err := db.lastRow(ctx, table, name, partition, mark)
			if isMissing(err) {
				return false, nil
			}
			if err != nil || last.Seq < mark {
				return false, err
			}
		}
	}
	return true, nil
}

// lastRow returns the place in the log of a table's last row, even if that has expired. It looks no further back than a log_seq.
func (db *DB) lastRow(ctx context.Context, table, name string, partition int32, from int64) (stream.Cursor, error) {
	var seq, offset, check uint64
	for _, rows := range []string{table + " WHERE", "expiries WHERE table_name = '" + inUse(table) + "' AND"} {
		query := "SELECT max(log_seq), argMax(log_offset, log_seq), argMax(log_check, log_seq) FROM " + rows + " log_seq >= ? AND log_partition = ? AND log_stream = ?"
		if err := db.scanCurrent(ctx, strings.Fields(rows)[0], query, []any{from, partition, name}, &seq, &offset, &check); err != nil {
			return stream.Cursor{}, fmt.Errorf("read the last row of %s: %w", table, err)
		}
		if seq > 0 {
			break
		}
	}
	return stream.Cursor{Seq: int64(seq), Offset: int64(offset), Hash: binary.BigEndian.AppendUint64(nil, check)}, nil
}
