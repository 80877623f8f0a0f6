package clickhouse

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"example.com/sluice/events"
)

// An auditTable has one row for each audit id. Its filters map the API's names to its columns.
type auditTable struct {
	filters map[string]string
	text    string // the column that q searches
}

func same(names ...string) map[string]string {
	filters := map[string]string{}
	for _, name := range append(names, "audit_id") {
		column, alias, renamed := strings.Cut(name, " as ")
		if !renamed {
			alias = column
		}
		filters[alias] = column
	}
	return filters
}

var auditTables = map[string]auditTable{
	"evaluations":    {same("agent", "session", "verdict", "allowed", "gate", "rule", "pipeline", "workspace", "key_id", "task_id", "event_id"), "command"},
	"messages":       {same("sender as agent", "channel", "topic", "verdict", "allowed", "rule", "key_id", "event_id"), "content"},
	"calls":          callAudit,
	"delegations":    delegationAudit,
	"blocks":         blockAudit,
	"scope_checks":   {same("agent", "workspace", "allowed", "key_id"), "command"},
	"policy_changes": {same("kind", "operation", "id", "key_id"), "resource"},
	"rejected":       {same("code", "event_id"), "cause"},
	"failed_logins":  {same("address"), "cause"},
}

// An AuditQuery chooses one tenant's rows of one table.
type AuditQuery struct {
	Tenant string
	// Type is the table. The default is evaluations, or for OCSF every record.
	Type     string
	From, To *time.Time // From is included, and To is not
	// Words must all be in the text.
	Words   string
	Filters map[string]string
}

// Words returns a text's words as the text index has them.
func Words(text string) []string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r <= unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, word := range words {
		words[i] = strings.Map(func(r rune) rune { // as SQL's lower, which leaves all but ASCII alone
			if r <= unicode.MaxASCII {
				return unicode.ToLower(r)
			}
			return r
		}, word)
	}
	const maxWords = 64 // the most that hasAllTokens takes
	return words[:min(len(words), maxWords)]
}

func (q *AuditQuery) table() string {
	if q.Type == "" {
		return "evaluations"
	}
	return q.Type
}

// period returns the conditions that every table can take.
func (q *AuditQuery) period(parameters map[string]string) string {
	where := "tenant = {tenant:String}"
	parameters["tenant"] = q.Tenant
	for _, bound := range []struct {
		name, operator string
		at             *time.Time
	}{{"from", ">=", q.From}, {"to", "<", q.To}} {
		if bound.at != nil {
			where += fmt.Sprintf(" AND time %s fromUnixTimestamp64Milli({%s:Int64}, 'UTC')", bound.operator, bound.name)
			parameters[bound.name] = strconv.FormatInt(max(0, min(bound.at.UnixMilli(), 1<<43)), 10)
		}
	}
	return where
}

// where returns all the conditions. Only names from auditTables reach its text.
func (q *AuditQuery) where(parameters map[string]string) (string, error) {
	table, ok := auditTables[q.table()]
	if !ok {
		return "", events.Reject(events.CodeInvalid, "type must be one of %s", strings.Join(slices.Sorted(maps.Keys(auditTables)), ", "))
	}
	return q.conditions(q.table(), table, parameters)
}

func (q *AuditQuery) conditions(title string, table auditTable, parameters map[string]string) (string, error) {
	where := q.period(parameters)
	for _, name := range slices.Sorted(maps.Keys(q.Filters)) {
		column, value := table.filters[name], q.Filters[name]
		choices := map[string][]string{"verdict": {events.Allow, events.Review, events.Block}, "allowed": {"true", "false"}, "gate": {"0", "1", "2", "3"}}[name]
		if column == "" {
			return "", events.Reject(events.CodeInvalid, "%s has no filter %q; it has from, to, q, %s", title, events.Clip(name, 64), strings.Join(slices.Sorted(maps.Keys(table.filters)), ", "))
		}
		if choices != nil && !slices.Contains(choices, value) {
			return "", events.Reject(events.CodeInvalid, "%s must be one of %s", name, strings.Join(choices, ", "))
		}
		where += fmt.Sprintf(" AND %s = {%s:String}", column, name)
		parameters[name] = value
	}
	if q.Words != "" {
		where += fmt.Sprintf(" AND hasAllTokens(lower(%s), {words:String})", table.text)
		parameters["words"] = strings.Join(Words(q.Words), " ")
	}
	return where, nil
}

// A Row is a table's row. Its slices are used again for the next.
type Row struct {
	Names  []string
	Values []any
}

// Get returns a column's value.
func (r *Row) Get(name string) any { return r.Values[slices.Index(r.Names, name)] }

// Cursor is for the page after this row.
func (r *Row) Cursor() string {
	return cursorAt(r.Get("time").(time.Time), r.Get("audit_id").(string))
}

func cursorAt(at time.Time, id string) string { return fmt.Sprintf("%d.%s", at.UnixMilli(), id) }

// rows streams a query's result. It calls begin, if set, before the first row, even if there is none.
func (db *DB) rows(ctx context.Context, query string, parameters map[string]string, begin func(names []string) error, each func(*Row) error) error {
	// Small blocks, and few of them in hand, keep an export's memory constant.
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"max_block_size": 4096, "preferred_block_size_bytes": 1 << 20}), clickhouse.WithBlockBufferSize(1))
	rows, err := db.query(ctx, query, parameters)
	if err != nil {
		return err
	}
	defer rows.Close()
	row := &Row{Names: rows.Columns()}
	var targets []any
	for _, column := range rows.ColumnTypes() {
		targets, row.Values = append(targets, reflect.New(column.ScanType()).Interface()), append(row.Values, nil)
	}
	if begin != nil {
		if err := begin(row.Names); err != nil {
			return err
		}
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i, target := range targets {
			value := reflect.ValueOf(target).Elem()
			row.Values[i] = plain(value)
			value.SetZero()
		}
		if err := each(row); err != nil {
			return err
		}
	}
	return rows.Err()
}

// plain returns what a nullable column's value points to, or nil.
func plain(value reflect.Value) any {
	if value.Kind() == reflect.Pointer && value.IsNil() {
		return nil
	}
	return reflect.Indirect(value).Interface()
}

const auditColumns = "SELECT * EXCEPT (log_stream, log_offset, log_check, log_time) FROM "

// filterFirst ends a query of the newest few rows. By default the limit's bound on time takes the
// place of the query's own conditions in PREWHERE, so wide columns are read for rows that don't match.
const filterFirst = " SETTINGS use_top_k_dynamic_filtering = 0"

// AuditPage calls each for up to limit rows before a cursor, newest first.
func (db *DB) AuditPage(ctx context.Context, q AuditQuery, cursor string, limit int, each func(*Row) error) error {
	parameters := map[string]string{}
	where, err := q.where(parameters)
	if err == nil {
		where, err = beforeCursor(where, cursor, parameters)
	}
	if err != nil {
		return err
	}
	return db.rows(ctx, auditColumns+newest(q.table(), where, limit)+filterFirst, parameters, nil, each)
}

func beforeCursor(where, cursor string, parameters map[string]string) (_ string, err error) {
	if parameters["at"], parameters["before"], err = splitCursor(cursor); cursor != "" {
		where += " AND time <= fromUnixTimestamp64Milli({at:Int64}, 'UTC') AND (time < fromUnixTimestamp64Milli({at:Int64}, 'UTC') OR audit_id < {before:String})"
	}
	return where, err
}

// newest follows FROM. Only an order by time alone stops reading at the limit, so that first finds how far back the page goes.
func newest(source, where string, limit int) string {
	return fmt.Sprintf(`%[1]s WHERE %[2]s
		AND time >= (SELECT minOrNull(time) FROM (SELECT time FROM %[1]s WHERE %[2]s ORDER BY time DESC LIMIT %[3]d))
		ORDER BY time DESC, audit_id DESC LIMIT %[3]d`, source, where, limit)
}

// Export calls each for every row, oldest first. If ocsf is set, a row's one value is an OCSF record.
func (db *DB) Export(ctx context.Context, q AuditQuery, ocsf bool, begin func(names []string) error, each func(*Row) error) error {
	parameters := map[string]string{}
	where, err := q.where(parameters)
	if err != nil {
		return err
	}
	query := auditColumns + q.table() + " WHERE " + where
	if ocsf {
		query = "SELECT record FROM ocsf WHERE " + q.period(parameters)
		if q.Type != "" || q.Words != "" || len(q.Filters) > 0 {
			query += " AND audit_id IN (SELECT audit_id FROM " + q.table() + " WHERE " + where + ")"
		}
	}
	return db.rows(ctx, query+" ORDER BY time", parameters, begin, each)
}

// DecisionSeq returns the sequence number of the record that holds the verdict with an audit id, or 0.
// For what waited for the judge, that is a later record than the id names.
func (db *DB) DecisionSeq(ctx context.Context, stream, tenant, id string) (seq uint64, err error) {
	table := map[string]string{events.Actions.Name: "evaluations", events.Messages.Name: "messages", events.Calls.Name: "calls"}[stream]
	err = db.each(ctx, "SELECT log_seq FROM "+table+" WHERE tenant = {tenant:String} AND audit_id = {id:String}",
		map[string]string{"tenant": tenant, "id": id}, func(rows driver.Rows) error { return rows.Scan(&seq) })
	return seq, err
}
