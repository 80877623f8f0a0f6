package clickhouse

import (
	"context"
	"strconv"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
)

// query has the server bind the parameters, so that no value is ever part of the text.
func (db *DB) query(ctx context.Context, query string, parameters map[string]string) (driver.Rows, error) {
	var named []any
	for name, value := range parameters {
		named = append(named, clickhouse.Named(name, value))
	}
	return db.conn.Query(ctx, query, named...)
}

func (db *DB) each(ctx context.Context, query string, parameters map[string]string, scan func(driver.Rows) error) error {
	rows, err := db.query(ctx, query, parameters)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// smallBlocks is for a query that reads in a table's order and stops at a full page. GROUP BY would read to the end; LIMIT BY does not.
const smallBlocks = " SETTINGS max_block_size = 8192"

// A TaskFilter chooses a page of one tenant's tasks. Its other texts are ignored if empty.
type TaskFilter struct {
	Tenant, ID, Pipeline, Agent string
	// Status is the API's word, or a state.
	Status string
	// Before is the cursor of the last page's last task.
	Before string
	Limit  int
}

// Tasks returns tasks as they now stand, newest first.
func (db *DB) Tasks(ctx context.Context, f TaskFilter) (page []events.OpenCase, err error) {
	const query = `
		SELECT task_id, time, state, created, deadline, pipeline, agent, command, key_id, exit_code, note, decision FROM tasks
		WHERE tenant = {tenant:String} AND (created, task_id, step) IN (
			SELECT created, task_id, step FROM (
				SELECT created, task_id, step, status, state FROM tasks
				WHERE tenant = {tenant:String}
					AND ({id:String} = '' OR task_id = {id:String})
					AND ({pipeline:String} = '' OR pipeline = {pipeline:String})
					AND ({agent:String} = '' OR agent = {agent:String})
					AND ({before:String} = '' OR (created, task_id) < (fromUnixTimestamp64Milli({created:Int64}, 'UTC'), {before:String}))
				ORDER BY created DESC, task_id DESC, step DESC LIMIT 1 BY created, task_id)
			WHERE {status:String} IN ('', status, state)
			ORDER BY created DESC, task_id DESC LIMIT {limit:UInt32})
		ORDER BY created DESC, task_id DESC` + smallBlocks
	created, before, err := splitCursor(f.Before)
	if err != nil {
		return nil, err
	}
	if before != "" {
		before = events.TaskID(before)
	}
	parameters := map[string]string{
		"tenant": f.Tenant, "id": f.ID, "pipeline": f.Pipeline, "agent": f.Agent, "status": f.Status, "limit": strconv.Itoa(f.Limit), "created": created, "before": before,
	}
	err = db.each(ctx, query, parameters, func(rows driver.Rows) error {
		c, in := &events.Case{}, &events.ActionInput{Task: true}
		var exitCode *int32
		var id, decision string
		if err := rows.Scan(&id, &c.Updated, &c.TaskState, &in.Stamp.Time, &c.Deadline, &in.Pipeline, &in.Agent, &in.Command, &in.Stamp.KeyID, &exitCode, &c.Note, &decision); err != nil {
			return err
		}
		if c.ID = events.CaseID(id); exitCode != nil {
			c.ExitCode = new(int(*exitCode))
		}
		page = append(page, events.OpenCase{Case: c, Action: in})
		return json.Unmarshal([]byte(decision), &c.Decision)
	})
	return page, err
}

// Messages returns a channel's delivered messages whose numbers are in a range, newest first.
func (db *DB) Messages(ctx context.Context, tenant, channel string, first, last int64) (page []*events.MessageVerdict, err error) {
	const query = `
		SELECT audit_id, time, number, sender, recipient, topic, content, extra FROM messages
		WHERE tenant = {tenant:String} AND channel = {channel:String} AND number BETWEEN {first:UInt64} AND {last:UInt64}
		ORDER BY number DESC`
	parameters := map[string]string{"tenant": tenant, "channel": channel, "first": strconv.FormatInt(first, 10), "last": strconv.FormatInt(last, 10)}
	err = db.each(ctx, query, parameters, func(rows driver.Rows) error {
		v := &events.MessageVerdict{Decision: &events.Decision{Verdict: events.Allow}}
		in := &v.Input
		var number uint64
		err := rows.Scan(&v.Decision.AuditID, &in.Stamp.Time, &number, &in.From, &in.To, &in.Topic, &in.Content, &in.Extra)
		v.Number = int64(number)
		page = append(page, v)
		return err
	})
	return page, err
}

// splitCursor returns the Unix milliseconds and the id in a cursor, which may be empty.
func splitCursor(cursor string) (millis, id string, err error) {
	if cursor == "" {
		return "0", "", nil
	}
	millis, id, _ = strings.Cut(cursor, ".")
	if _, err := strconv.ParseUint(millis, 10, 43); err != nil || id == "" {
		return "", "", events.ErrBadCursor
	}
	return millis, id, nil
}
