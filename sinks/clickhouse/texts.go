package clickhouse

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// A Text is a distinct command and rule of one tenant, with an evaluation that had them.
type Text struct {
	Tenant    string    `json:"-"`
	Hash      uint64    `json:"-"`
	Partition uint16    `json:"-"`
	Seq       uint64    `json:"-"`
	AuditID   string    `json:"audit_id"`
	Time      time.Time `json:"time"`
	Agent     string    `json:"agent"`
	Command   string    `json:"command"`
	Verdict   string    `json:"verdict"`
	Allowed   bool      `json:"allowed"`
	Gate      uint8     `json:"-"`
	Rule      string    `json:"rule,omitempty"`
	Score     float64   `json:"-"`
}

// The columns of a Text, in evaluations and in embeddings. A model reads less than the command's first 2,000 characters.
const (
	textColumns     = "tenant, cityHash64(tenant, leftUTF8(command, 2000), rule) AS text_hash, log_partition, log_seq, audit_id, time, agent, leftUTF8(command, 2000), verdict, allowed, gate, rule"
	embeddedColumns = "tenant, text_hash, source_partition, source_seq, audit_id, time, agent, command, verdict, allowed, gate, rule"
)

func (t *Text) fields() []any {
	return []any{&t.Tenant, &t.Hash, &t.Partition, &t.Seq, &t.AuditID, &t.Time, &t.Agent, &t.Command, &t.Verdict, &t.Allowed, &t.Gate, &t.Rule}
}

// texts runs a query of a Text's columns and then a score.
func (db *DB) texts(ctx context.Context, query string, parameters map[string]string) (found []*Text, err error) {
	err = db.each(ctx, query, parameters, func(rows driver.Rows) error {
		t := &Text{}
		found = append(found, t)
		return rows.Scan(append(t.fields(), &t.Score)...)
	})
	return found, err
}

// LastEvaluations returns the highest log_seq of each partition that has gone past the one that is known.
func (db *DB) LastEvaluations(ctx context.Context, known map[uint16]uint64) (last map[uint16]uint64, err error) {
	last = map[uint16]uint64{}
	where := "true"
	for partition, seq := range known {
		where += fmt.Sprintf(" AND (log_partition != %d OR log_seq > %d)", partition, seq)
	}
	query := "SELECT log_partition, max(log_seq) FROM evaluations WHERE " + where + " GROUP BY log_partition"
	err = db.each(ctx, query, nil, func(rows driver.Rows) error {
		var partition uint16
		var seq uint64
		err := rows.Scan(&partition, &seq)
		last[partition] = seq
		return err
	})
	return last, err
}

// NewTexts returns the distinct texts of a partition's allowed, or other, evaluations in a range of log_seq, in order.
func (db *DB) NewTexts(ctx context.Context, partition uint16, allowed bool, after, last uint64) ([]*Text, error) {
	return db.texts(ctx, fmt.Sprintf("SELECT %s, 0.0 FROM evaluations WHERE log_seq > %d AND log_seq <= %d AND log_partition = %d AND allowed = %t ORDER BY log_seq LIMIT 1 BY text_hash",
		textColumns, after, last, partition, allowed), nil)
}

// Embedded calls each for every text that has an embedding. Only its tenant, hash, place and Allowed are set.
func (db *DB) Embedded(ctx context.Context, each func(*Text)) error {
	return db.each(ctx, "SELECT tenant, text_hash, source_partition, source_seq, allowed FROM embeddings", nil, func(rows driver.Rows) error {
		var t Text
		err := rows.Scan(&t.Tenant, &t.Hash, &t.Partition, &t.Seq, &t.Allowed)
		each(&t)
		return err
	})
}

// AddEmbeddings stores one vector for each text.
func (db *DB) AddEmbeddings(ctx context.Context, texts []*Text, vectors [][]float32) error {
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"async_insert": 0}))
	batch, err := db.conn.PrepareBatch(ctx, "INSERT INTO embeddings ("+embeddedColumns+", embedding)")
	if err != nil {
		return err
	}
	defer batch.Close()
	for i, text := range texts {
		if err := batch.Append(append(text.fields(), vectors[i])...); err != nil {
			return err
		}
	}
	return batch.Send()
}

// A Search is of one tenant's texts.
type Search struct {
	Tenant string
	// Attacks leaves out what was allowed.
	Attacks bool
	K       int
}

func (s Search) where() string {
	if s.Attacks {
		return "tenant = {tenant:String} AND NOT allowed"
	}
	return "tenant = {tenant:String}"
}

// Nearest returns the texts closest to a vector, with their cosine as the score.
//
// The HNSW index knows nothing of tenants, so what it finds may all be others'. If too few are left,
// the tenant has few texts in that region, and comparing with each of its own is both exact and quick.
func (db *DB) Nearest(ctx context.Context, s Search, vector []float32) (found []*Text, err error) {
	numbers := make([]string, len(vector))
	for i, x := range vector {
		numbers[i] = strconv.FormatFloat(float64(x), 'f', 6, 32)
	}
	query := fmt.Sprintf(`SELECT %s, 1 - toFloat64(distance) FROM (
		SELECT %[1]s, cosineDistance(embedding, [%s]::Array(Float32)) AS distance FROM embeddings WHERE %s ORDER BY distance LIMIT %d
	) SETTINGS vector_search_filter_strategy = `, embeddedColumns, strings.Join(numbers, ","), s.where(), s.K)
	for _, strategy := range []string{"'postfilter', vector_search_index_fetch_multiplier = 2", "'prefilter'"} {
		if found, err = db.texts(ctx, query+strategy, map[string]string{"tenant": s.Tenant}); err != nil || len(found) == s.K {
			break
		}
	}
	return found, err
}

// Containing returns texts whose command has all the words, newest first.
func (db *DB) Containing(ctx context.Context, s Search, words []string) ([]*Text, error) {
	return db.matching(ctx, s, "hasAllTokens(lower(command), {words:String})", map[string]string{"words": strings.Join(words, " ")})
}

// RuledBy returns texts that one of some rules settled, newest first.
func (db *DB) RuledBy(ctx context.Context, s Search, rules []string) ([]*Text, error) {
	return db.matching(ctx, s, "rule IN splitByChar(' ', {rules:String})", map[string]string{"rules": strings.Join(rules, " ")})
}

// matching looks in the embedded texts, which are distinct and so few, and in the newest evaluations for
// those not yet embedded. Going through all the evaluations would read each text every time that it came.
func (db *DB) matching(ctx context.Context, s Search, condition string, parameters map[string]string) ([]*Text, error) {
	parameters["tenant"] = s.Tenant
	return db.texts(ctx, fmt.Sprintf(`SELECT *, 0.0 FROM (
		SELECT %[1]s FROM embeddings WHERE %[3]s ORDER BY length(command), time DESC LIMIT %[4]d
		UNION ALL
		SELECT %[2]s FROM (SELECT * FROM evaluations WHERE %[3]s ORDER BY time DESC LIMIT %[5]d)
	) ORDER BY time DESC LIMIT 1 BY text_hash`+filterFirst, embeddedColumns, textColumns, s.where()+" AND "+condition, s.K, max(100, 10*s.K)), parameters)
}
