package clickhouse

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
)

const (
	// sparePrefix starts the names of a rebuild's tables. They are in the same database, since a login may have no other.
	sparePrefix = "rebuild_"
	// A rebuild swaps once a pass has found this little to do, or under heavy traffic after so many passes.
	fewRecords = 10_000
	maxPasses  = 8
	// rebuildBytes is how much of the log goes into one insert.
	rebuildBytes = 16 << 20
)

// A source is a stream and its tables.
type source struct {
	log    *stream.Log
	topic  string
	tables []string
	// fill adds a partition's rows to the tables whose names have a prefix, and moves the cursor on.
	fill func(ctx context.Context, prefix string, partition int32, from *stream.Cursor, end int64, progress *stream.Progress) error
	// cursors belong to the rebuild that is running.
	cursors map[int32]*stream.Cursor
}

// Declare tells Rebuild of a stream's tables, on a node that may not Run their sink.
func Declare[I, V any](db *DB, log *stream.Log, s events.Stream[I, V], tables []Table[V]) {
	db.sources.Store(s.Name, sourceOf(db, log, s, tables))
}

func sourceOf[I, V any](db *DB, log *stream.Log, s events.Stream[I, V], tables []Table[V]) *source {
	fill := func(ctx context.Context, prefix string, partition int32, from *stream.Cursor, end int64, progress *stream.Progress) error {
		b := newBatch(db, s, partition, prefix, tables)
		if err := carryOver(ctx, log, b.writers, from); err != nil {
			return err
		}
		err := stream.Walk(ctx, log, s, partition, *from, end, progress, func(records []stream.Record[V]) error {
			if len(records) > 0 {
				*from = records[len(records)-1].Cursor()
			}
			if err := b.add(ctx, records); err != nil || b.bytes < rebuildBytes {
				return err
			}
			return b.flush(ctx)
		})
		if err != nil {
			return err
		}
		return b.flush(ctx)
	}
	return &source{log: log, topic: s.VerdictTopic(), tables: tableNames(tables), fill: fill}
}

// Rebuild fills new tables from the log, and swaps them for those in use while the sinks go on. It returns each table's rows.
// Until the swap, the tables in use are not touched. Embeddings are kept, since making them again would call a model.
func (db *DB) Rebuild(ctx context.Context, progress *stream.Progress) (rows map[string]uint64, err error) {
	if !db.rebuilding.TryLock() {
		return nil, events.Reject(events.CodeConflict, "a rebuild is already running")
	}
	defer db.rebuilding.Unlock()
	var sources []*source
	rows = map[string]uint64{}
	for _, chain := range stream.Chains {
		if known, ok := db.sources.Load(chain.Name); ok {
			s := known.(*source)
			sources, s.cursors = append(sources, s), map[int32]*stream.Cursor{}
			for _, table := range s.tables {
				rows[table] = 0
			}
		}
	}
	tables, prefix := slices.Sorted(maps.Keys(rows)), sparePrefix+strings.ToLower(rand.Text()[:8])+"_"
	if err := db.Prepare(ctx); err != nil {
		return nil, err
	}
	// Those of a node that died. If its node still lives, that rebuild fails.
	if err := db.dropSpares(ctx, sparePrefix); err != nil {
		return nil, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		defer cancel()
		err = errors.Join(err, db.dropSpares(ctx, prefix))
	}()
	if err := db.createSpares(ctx, prefix, tables); err != nil {
		return nil, err
	}
	for pass, read := 0, int64(fewRecords); pass < 2 || pass < maxPasses && read >= fewRecords; pass++ {
		if read, err = catchUp(ctx, sources, prefix, progress); err != nil {
			return nil, err
		}
	}
	if err := db.swap(ctx, sources, prefix, tables, progress); err != nil {
		return nil, err
	}
	for _, table := range tables {
		var count uint64
		if err := db.conn.QueryRow(ctx, "SELECT count() FROM "+table).Scan(&count); err != nil {
			return nil, err
		}
		rows[table] = count
	}
	return rows, nil
}

// swap is not interrupted, since the new tables lack the last moment's rows until it has ended.
func (db *DB) swap(ctx context.Context, sources []*source, prefix string, tables []string, progress *stream.Progress) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Minute)
	defer cancel()
	for _, table := range tables {
		for _, statement := range []string{"CREATE TABLE IF NOT EXISTS %[1]s AS %[2]s", "EXCHANGE TABLES %[1]s AND %[2]s"} {
			if err := db.conn.Exec(ctx, fmt.Sprintf(statement, table, prefix+table)); err != nil {
				return fmt.Errorf("swap table %s, after any before it in the alphabet: %w; run the rebuild again", table, err)
			}
		}
	}
	// The sinks would add those rows only when they next had one of their own for the same table.
	_, err = catchUp(ctx, sources, "", progress)
	return err
}

// catchUp returns how many records it read.
func catchUp(ctx context.Context, sources []*source, prefix string, progress *stream.Progress) (read int64, err error) {
	var fills []func() error
	for _, s := range sources {
		ends, err := s.log.Ends(ctx, s.topic)
		if err != nil {
			return 0, err
		}
		for partition, end := range ends {
			if s.cursors[partition] == nil {
				s.cursors[partition] = &stream.Cursor{}
			}
			if from := s.cursors[partition]; end > from.Offset+min(from.Seq, 1) {
				read, fills = read+end-from.Offset, append(fills, func() error { return s.fill(ctx, prefix, partition, from, end, progress) })
			}
		}
	}
	progress.Expect(read)
	// One at a time, which leaves room for the verdicts.
	for _, fill := range fills {
		if err := fill(); err != nil {
			return 0, err
		}
	}
	return read, nil
}

// createSpares runs the migrations under other names, so that nothing that was done to a table in use carries over.
func (db *DB) createSpares(ctx context.Context, prefix string, tables []string) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	named := regexp.MustCompile(`(?m)^((?:CREATE|ALTER) TABLE (?:IF NOT EXISTS )?)(` + strings.Join(tables, "|") + `)\b`)
	for _, file := range files {
		for _, statement := range db.statementsOf(file.Name()) {
			if !named.MatchString(statement) {
				continue
			}
			if err := db.conn.Exec(ctx, named.ReplaceAllString(statement, "${1}"+prefix+"${2}")); err != nil {
				return fmt.Errorf("migration %s: %w", file.Name(), err)
			}
		}
	}
	return nil
}

func (db *DB) dropSpares(ctx context.Context, prefix string) error {
	var names []string
	const query = "SELECT name FROM system.tables WHERE database = currentDatabase() AND startsWith(name, {prefix:String}) AND match(name, '^" + sparePrefix + "[a-z2-7]{8}_[a-z_]+$')"
	err := db.each(ctx, query, map[string]string{"prefix": prefix}, func(rows driver.Rows) error {
		names = append(names, "")
		return rows.Scan(&names[len(names)-1])
	})
	for _, name := range names {
		// Without SYNC, it does not wait for the queries that are still reading the old table.
		err = errors.Join(err, db.conn.Exec(ctx, "DROP TABLE IF EXISTS "+name+" SETTINGS max_table_size_to_drop = 0"))
	}
	return err
}
