package clickhouse

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"example.com/sluice/events"
)

// verdictColumns gives each table of verdicts the same shape: who acted, towards whom, the text, and what else deserves a look.
var verdictColumns = map[string][4]string{
	"evaluations": {"agent", "''", "command", "if(allowed AND notEmpty(rules), concat(rules[1], ', lifted'), '')"},
	"messages":    {"sender", "recipient", "content", "if(allowed AND notEmpty(secrets), 'masked', '')"},
	"calls":       {"caller", "agent", "if(request = '', method, request)", "if(outcome IN ('passed', 'blocked'), '', outcome)"},
	"delegations": {"agent", "callee", "capability", "''"},
	"blocks":      {"author", "''", "content", "if(equivocator, 'equivocator', '')"},
}

var verdictAudit = auditTable{same("actor as agent", "verdict", "allowed", "rule", "key_id"), "said"}

// verdictSources returns a subquery for each table that the query's type chooses. With no type, that is all.
func (q *AuditQuery) verdictSources() (sources []string, err error) {
	tables := slices.Sorted(maps.Keys(verdictColumns))
	for _, table := range tables {
		if c := verdictColumns[table]; q.Type == "" || q.Type == table {
			sources = append(sources, fmt.Sprintf(`(SELECT audit_id, time, tenant, key_id, verdict, allowed, rule, '%s' AS type,
				%s AS actor, %s AS target, %s AS said, %s AS note FROM %[1]s)`, table, c[0], c[1], c[2], c[3]))
		}
	}
	if sources == nil {
		return nil, events.Reject(events.CodeInvalid, "type must be one of %s", strings.Join(tables, ", "))
	}
	return sources, nil
}

// A Verdict is a row of any table of verdicts, in short.
type Verdict struct {
	AuditID string    `json:"audit_id" ch:"audit_id"`
	Time    time.Time `json:"time" ch:"time"`
	// Type is the table that has the whole of it.
	Type    string `json:"type" ch:"type"`
	Agent   string `json:"agent" ch:"actor"`
	To      string `json:"to" ch:"target"`
	Text    string `json:"text" ch:"start"`
	Verdict string `json:"verdict" ch:"verdict"`
	Rule    string `json:"rule" ch:"rule"`
	Note    string `json:"note" ch:"note"`
}

// Cursor is for the page after this verdict.
func (v Verdict) Cursor() string { return cursorAt(v.Time, v.AuditID) }

// Verdicts returns up to limit verdicts of all streams before a cursor, newest first.
func (db *DB) Verdicts(ctx context.Context, q AuditQuery, cursor string, limit int) (found []Verdict, err error) {
	parameters := map[string]string{}
	sources, err := q.verdictSources()
	if err != nil {
		return nil, err
	}
	where, err := q.conditions("verdicts", verdictAudit, parameters)
	if err == nil {
		where, err = beforeCursor(where, cursor, parameters)
	}
	if err != nil {
		return nil, err
	}
	for i, source := range sources {
		sources[i] = "(SELECT audit_id, time, type, actor, target, leftUTF8(said, 300) AS start, verdict, rule, note FROM " + newest(source, where, limit) + ")"
	}
	query := fmt.Sprintf("SELECT * FROM (%s) ORDER BY time DESC, audit_id DESC LIMIT %d", strings.Join(sources, " UNION ALL "), limit)
	err = db.each(ctx, query+filterFirst, parameters, func(rows driver.Rows) error {
		found = append(found, Verdict{})
		return rows.ScanStruct(&found[len(found)-1])
	})
	return found, err
}

// Counts are of each verdict.
type Counts struct {
	Allow  uint64 `json:"allow"`
	Review uint64 `json:"review"`
	Block  uint64 `json:"block"`
}

// A Bucket counts the verdicts of one step of time.
type Bucket struct {
	Time time.Time `json:"time"`
	Counts
}

// A Tally counts those of one rule or agent.
type Tally struct {
	Name string `json:"name"`
	Counts
}

// A Summary has every bucket of a range, and the rules and agents with the most verdicts that were not allow.
type Summary struct {
	StepSeconds int64    `json:"stepSeconds"`
	Buckets     []Bucket `json:"buckets"`
	Rules       []Tally  `json:"rules"`
	Agents      []Tally  `json:"agents"`
}

const (
	maxBuckets = 100
	maxTallies = 10
	day        = 24 * time.Hour
)

var bucketSteps = []time.Duration{time.Second, 5 * time.Second, 10 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 2 * time.Hour, 8 * time.Hour, day, 7 * day}

// Summarize covers the day up to now, unless the query has a range.
func (db *DB) Summarize(ctx context.Context, q AuditQuery, now time.Time) (*Summary, error) {
	if q.To == nil {
		q.To = &now
	}
	if q.From == nil {
		q.From = new(q.To.Add(-day))
	}
	span := q.To.Sub(*q.From)
	fits := slices.IndexFunc(bucketSteps, func(step time.Duration) bool { return span <= maxBuckets*step })
	if span <= 0 || fits < 0 || q.From.Unix() < 0 {
		return nil, events.Reject(events.CodeInvalid, "from must be before to, by at most %d weeks, and not before 1970", maxBuckets)
	}
	step := int64(bucketSteps[fits].Seconds())
	summary, first := &Summary{StepSeconds: step}, q.From.Unix()/step
	for at := first; at*step*1000 < q.To.UnixMilli(); at++ {
		summary.Buckets = append(summary.Buckets, Bucket{Time: time.Unix(at*step, 0).UTC()})
	}
	parameters := map[string]string{}
	sources, err := q.verdictSources()
	if err != nil {
		return nil, err
	}
	where, err := q.conditions("verdicts", verdictAudit, parameters)
	if err != nil {
		return nil, err
	}
	const counts = "countIf(verdict = 'allow') AS allows, countIf(verdict = 'review') AS reviews, countIf(verdict = 'block') AS stops"
	all := counts + " FROM (" + strings.Join(sources, " UNION ALL ") + ") WHERE " + where
	err = db.each(ctx, fmt.Sprintf("SELECT intDiv(toUnixTimestamp64Milli(time), %d) - %d AS place, %s GROUP BY place", step*1000, first, all), parameters, func(rows driver.Rows) error {
		var place int64
		var c Counts
		err := rows.Scan(&place, &c.Allow, &c.Review, &c.Block)
		if err == nil {
			summary.Buckets[place].Counts = c
		}
		return err
	})
	if err == nil {
		summary.Rules, err = db.top(ctx, "rule", all+" AND NOT allowed", parameters)
	}
	if err == nil {
		summary.Agents, err = db.top(ctx, "actor", all, parameters)
	}
	return summary, err
}

func (db *DB) top(ctx context.Context, column, counted string, parameters map[string]string) (top []Tally, err error) {
	query := fmt.Sprintf("SELECT %s AS name, %s GROUP BY name ORDER BY stops + reviews DESC, allows DESC, name LIMIT %d", column, counted, maxTallies)
	err = db.each(ctx, query, parameters, func(rows driver.Rows) error {
		var t Tally
		err := rows.Scan(&t.Name, &t.Allow, &t.Review, &t.Block)
		top = append(top, t)
		return err
	})
	return top, err
}
