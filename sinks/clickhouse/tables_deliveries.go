package clickhouse

import (
	"context"
	"strconv"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
)

// DeliveryTables are the tables filled from the deliveries stream.
func DeliveryTables() []Table[events.DeliveryVerdict] {
	type row = *events.DeliveryVerdict
	attempt := func(v row) events.Attempt { return events.Value(v.Input.Attempt) }
	return []Table[events.DeliveryVerdict]{newTable(events.Deliveries, "deliveries", where(func(v row) bool { return v.Rejection == nil }),
		col("delivery_id", func(v row) string { return v.Input.ID }),
		col("time", func(v row) time.Time { return v.Input.Stamp.Time }),
		col("tenant", func(v row) string { return v.Input.Stamp.Tenant }),
		col("webhook", func(v row) string { return v.Input.Webhook }),
		col("event", func(v row) string { return v.Event }),
		col("event_time", func(v row) time.Time { return *v.EventTime }),
		col("status", func(v row) string { return v.Status }),
		col("attempts", func(v row) uint16 { return uint16(v.Attempts) }),
		col("http_status", func(v row) uint16 { return uint16(attempt(v).Status) }),
		col("error", func(v row) string { return attempt(v).Error }),
		col("milliseconds", func(v row) uint32 { return uint32(attempt(v).Milliseconds) }),
		col("due", func(v row) *time.Time { return v.Due }),
		col("summary", func(v row) string { return events.Value(v.Input.Notice).Summary }),
		col("data", func(v row) string { return events.Value(v.Input.Notice).Data }),
	)}
}

// A DeliveryFilter chooses a page of one webhook's deliveries. ID and Status are ignored if empty.
type DeliveryFilter struct {
	Tenant, Webhook, ID, Status string
	// Before is the cursor of the last page's last delivery.
	Before string
	Limit  int
}

// A Delivery is one as it now stands, with what it carries.
type Delivery struct {
	client.Delivery
	Notice events.Notice
}

// Cursor is for the next page.
func (d *Delivery) Cursor() string {
	return strconv.FormatInt(d.Notice.Time.UnixMilli(), 10) + "." + d.ID
}

// Deliveries returns those of the newest events first.
func (db *DB) Deliveries(ctx context.Context, f DeliveryFilter) (page []*Delivery, err error) {
	const query = `
		SELECT delivery_id, event_time, any(event), max(summary), max(data), max(time), argMax(status, log_seq), argMax(attempts, log_seq),
			argMax(http_status, log_seq), argMax(error, log_seq), argMax(tuple(due), log_seq).1
		FROM deliveries
		WHERE tenant = {tenant:String} AND webhook = {webhook:String} AND (event_time, delivery_id) IN (
			SELECT event_time, delivery_id FROM (
				SELECT event_time, delivery_id, status FROM deliveries
				WHERE tenant = {tenant:String} AND webhook = {webhook:String} AND ({id:String} = '' OR delivery_id = {id:String})
					AND ({before:String} = '' OR (event_time, delivery_id) < (fromUnixTimestamp64Milli({time:Int64}, 'UTC'), {before:String}))
				ORDER BY event_time DESC, delivery_id DESC, log_seq DESC LIMIT 1 BY event_time, delivery_id)
			WHERE {status:String} IN ('', status)
			ORDER BY event_time DESC, delivery_id DESC LIMIT {limit:UInt32})
		GROUP BY event_time, delivery_id ORDER BY event_time DESC, delivery_id DESC` + smallBlocks
	millis, before, err := splitCursor(f.Before)
	if err != nil {
		return nil, err
	}
	parameters := map[string]string{"tenant": f.Tenant, "webhook": f.Webhook, "id": f.ID, "status": f.Status, "limit": strconv.Itoa(f.Limit), "time": millis, "before": before}
	err = db.each(ctx, query, parameters, func(rows driver.Rows) error {
		d := &Delivery{}
		page = append(page, d)
		err := rows.Scan(&d.ID, &d.Notice.Time, &d.Notice.Event, &d.Notice.Summary, &d.Notice.Data, &d.UpdatedAt, &d.Status, &d.Attempts, &d.HTTPStatus, &d.Error, &d.NextAttemptAt)
		d.Event, d.CreatedAt = d.Notice.Event, d.Notice.Time
		return err
	})
	return page, err
}
