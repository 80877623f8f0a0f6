package clickhouse

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
)

const expiryFormat = "sluice-expiry/1"

// An expiry is signed, so that nobody with a login to the tables can pass a removal off as one.
type expiry struct {
	Cutoff time.Time `json:"cutoff"`
}

// Expire removes the rows from before a time, apart from those of policy changes.
//
// A table's last row is where its sink resumes, so the last that expires is first noted in the table expiries. That is why this is no TTL.
func (db *DB) Expire(ctx context.Context, cutoff time.Time, sign func(string) (string, error)) error {
	if err := db.Prepare(ctx); err != nil {
		return err
	}
	cutoff = cutoff.Truncate(time.Second).UTC()
	note, err := sign(stream.Statement(expiryFormat, expiry{cutoff}))
	if err != nil {
		return err
	}
	var tables []string
	for _, set := range tableSets() {
		tables = append(tables, set.names...)
	}
	slices.Sort(tables)
	old := fmt.Sprintf("log_time < toDateTime(%d) AND log_stream != '%s'", cutoff.Unix(), events.Control.Name)
	for _, table := range slices.Compact(tables) {
		noting := fmt.Sprintf(`INSERT INTO expiries SELECT '%s', log_stream, log_partition, max(log_seq), argMax(log_offset, log_seq), argMax(log_check, log_seq),
			toDateTime(%d), unhex('%x') FROM %[1]s WHERE %[4]s GROUP BY log_stream, log_partition`, table, cutoff.Unix(), note, old)
		if err := db.remove(ctx, table, old, noting); err != nil {
			return err
		}
	}
	return db.expireEmbeddings(ctx, cutoff)
}

// expireEmbeddings keeps the vector of a text that has come again since, under its newest evaluation.
func (db *DB) expireEmbeddings(ctx context.Context, cutoff time.Time) error {
	old := fmt.Sprintf("time < toDateTime(%d)", cutoff.Unix())
	moving := fmt.Sprintf(`INSERT INTO embeddings (%s, embedding)
		SELECT n.tenant, n.text_hash, o.source_partition, o.source_seq, n.audit_id, n.time, n.agent, o.command, n.verdict, n.allowed, n.gate, n.rule, o.embedding
		FROM (
			SELECT %s FROM evaluations WHERE NOT (%s) AND text_hash IN (SELECT text_hash FROM embeddings GROUP BY text_hash HAVING min(%[3]s))
			ORDER BY time DESC LIMIT 1 BY text_hash
		) AS n ANY JOIN (SELECT * FROM embeddings WHERE %[3]s) AS o ON n.text_hash = o.text_hash`, embeddedColumns, textColumns, old)
	return db.remove(ctx, "embeddings", old, moving)
}

// remove runs a statement and then deletes some rows, if there are any. It rewrites their parts, so they leave the disk too.
func (db *DB) remove(ctx context.Context, table, where, first string) error {
	var rows uint64
	err := db.conn.QueryRow(ctx, "SELECT count() FROM "+table+" WHERE "+where).Scan(&rows)
	for _, statement := range []string{first, "ALTER TABLE " + table + " DELETE WHERE " + where + " SETTINGS mutations_sync = 1"} {
		if err == nil && rows > 0 {
			err = db.conn.Exec(ctx, statement)
		}
	}
	if err != nil {
		return fmt.Errorf("expire rows of %s: %w", table, err)
	}
	return nil
}

// Cutoff returns the latest signed time before which rows have expired, or the zero time.
func (db *DB) Cutoff(ctx context.Context, publicKey string) (latest time.Time, err error) {
	err = db.each(ctx, "SELECT DISTINCT note FROM expiries", nil, func(rows driver.Rows) error {
		var note string
		var signed expiry
		err := rows.Scan(&note)
		if stream.OpenStatement(note, publicKey, expiryFormat, &signed) == nil && signed.Cutoff.After(latest) {
			latest = signed.Cutoff
		}
		return err
	})
	return latest, err
}

// inUse returns the name that a rebuild's table will have.
func inUse(table string) string {
	if rest, spare := strings.CutPrefix(table, sparePrefix); spare {
		_, table, _ = strings.Cut(rest, "_")
	}
	return table
}

// carryOver copies to a rebuild's tables the rows that the log can no longer make, and moves the cursor past them.
func carryOver[V any](ctx context.Context, log *stream.Log, writers []*writer[V], from *stream.Cursor) error {
	if len(writers) == 0 {
		return nil
	}
	kept, err := log.Kept(ctx, writers[0].stream, writers[0].partition, *from)
	if err != nil || kept.Seq == from.Seq {
		return err
	}
	for _, w := range writers {
		if inUse(w.name) == w.name {
			continue
		}
		once := clickhouse.WithSettings(clickhouse.Settings{"insert_deduplication_token": rand.Text()})
		err := w.db.conn.Exec(clickhouse.Context(ctx, once), fmt.Sprintf(
			"INSERT INTO %s (%s) SELECT %[2]s FROM %s WHERE log_seq > %d AND log_seq <= %d AND log_partition = %d AND log_stream = '%s'",
			w.name, strings.Join(w.columns, ", "), inUse(w.name), from.Seq, kept.Seq, w.partition, w.stream))
		if err != nil && !isMissing(err) {
			return fmt.Errorf("copy the rows of %s whose records have expired: %w", inUse(w.name), err)
		}
	}
	*from = kept
	return nil
}

func isMissing(err error) bool {
	const unknownTable, unknownDatabase = 60, 81
	refusal, ok := errors.AsType[*clickhouse.Exception](err)
	return ok && (refusal.Code == unknownTable || refusal.Code == unknownDatabase)
}
