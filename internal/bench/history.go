package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	driver "github.com/ClickHouse/clickhouse-go/v2"

	"example.com/sluice/internal/embedded"
	"example.com/sluice/sinks/clickhouse"
)

const (
	historyRows  = 10_000_000
	historyTexts = 100_000
	historySpan  = 30 * 24 * time.Hour
)

// historySQL fills the tables directly, in a partition that no sink owns. The evaluations go through the texts
// in turn. Of every 1,000, 50 are tasks, 31 ask for approval, and one each ends a pattern, has a waiver, held a
// secret and follows a policy change. A webhook hears of each that was not allowed, and misses one in 100.
var historySQL = []string{
	fmt.Sprintf(`INSERT INTO evaluations (audit_id, time, tenant, agent, command, verdict, allowed, gate, rule, rules, waivers, earlier, secrets, policy_version, log_partition, log_seq, log_time)
	WITH toUInt64(number %% %[2]d) AS text, joinGet('texts', 'rule', text) AS ruling, number %% 1000 = 200 AS waived, intDiv(number, 1000) + 1 AS version,
		fromUnixTimestamp64Milli(toUnixTimestamp64Milli(now64()) - toInt64((%[1]d - number) * %[3]d)) AS at
	SELECT concat('evt_', number), at, 'default', if(number = 77, 'rare', concat('agent-', intDiv(number, 16) %% 1000)), joinGet('texts', 'command', text),
		joinGet('texts', 'verdict', text), ruling = '', ruling != '', ruling,
		multiIf(waived, ['git-clean'], ruling != '', [ruling], []), multiIf(waived, [concat('exception_', version)], ruling != '', [''], []),
		if(number %% 1000 = 100, [concat('evt_', number - 2), concat('evt_', number - 1)], []), if(number %% 1000 = 1, ['github'], []), version, 99, number + 1, at
	FROM numbers(%[1]d)`, historyRows, historyTexts, historySpan.Milliseconds()/historyRows),
	`INSERT INTO findings (time, tenant, audit_id, agent, rule, verdict, enforced, log_partition, log_seq, log_time)
	SELECT time, tenant, audit_id, agent, rule, verdict, true, log_partition, log_seq, log_time FROM evaluations WHERE verdict = 'block'`,
	`INSERT INTO approvals (approval_id, time, tenant, status, actor, agent, command, audit_id, log_partition, log_seq, log_time)
	SELECT audit_id, time, tenant, status, concat('key_', log_seq % 50), agent, command, concat('evt_', log_seq - (status != 'used')), log_partition, log_seq, log_time
	FROM evaluations ARRAY JOIN ['pending', 'approved', 'used'] AS status WHERE log_seq % 32 = 1`,
	`INSERT INTO policy_changes (time, tenant, version, key_id, operation, kind, id, resource, log_partition, log_seq, log_time)
	SELECT time, tenant, policy_version, concat('key_', policy_version % 50), 'create', 'exception', concat('exception_', policy_version),
		toJSONString(map('rule', 'git-clean', 'reason', command)), log_partition, log_seq, log_time
	FROM evaluations WHERE log_seq % 1000 = 1`,
	`INSERT INTO tasks (task_id, time, tenant, state, step, created, agent, command, audit_id, log_partition, log_seq, log_time)
	SELECT concat('task_', log_seq), time, tenant, states[step], step, time, agent, command, audit_id, log_partition, log_seq, log_time
	FROM (SELECT *, ['PENDING', 'VALIDATING', 'APPROVED', 'EXECUTING', if(log_seq % 400 = 0, 'FAILED', 'COMPLETED')] AS states FROM evaluations WHERE log_seq % 20 = 0)
	ARRAY JOIN [1, 2, 3, 4, 5] AS step`,
	`INSERT INTO deliveries (delivery_id, time, tenant, webhook, event, event_time, status, attempts, http_status, data, log_partition, log_seq, log_time)
	WITH cityHash64(audit_id) % 100 = 0 AS missed
	SELECT toString(reinterpretAsUUID(sipHash128(audit_id))), time, tenant, 'webhook_1', if(verdict = 'block', 'evaluation.blocked', 'evaluation.review'), time,
		multiIf(attempt = 0, 'pending', missed, 'dead', 'delivered'), attempt, multiIf(attempt = 0, 0, missed, 410, 200), if(attempt = 0, command, ''),
		log_partition, 2 * log_seq + attempt, log_time
	FROM evaluations ARRAY JOIN [0, 1] AS attempt WHERE NOT allowed`,
	fmt.Sprintf(`INSERT INTO embeddings
	SELECT tenant, allowed, cityHash64(tenant, command, rule), joinGet('texts', 'embedding', toUInt64(log_seq - 1)), audit_id, time, agent, command, verdict, gate, rule, log_partition, %d
	FROM evaluations WHERE log_seq <= %d`, historyRows, historyTexts),
	"DROP TABLE texts",
}

// withHistory runs measure with the URLs of a ClickHouse that holds a month of evaluations.
func (b *bench) withHistory(ctx context.Context, measure func(writer, reader string) error) error {
	folder, err := os.MkdirTemp("", "sluice-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	engine, err := embedded.NewEngine(embedded.EngineConfig{
		Dir: folder, HTTPListen: "127.0.0.1:0", NativeListen: "127.0.0.1:0", Database: clickhouse.Database, Log: slog.New(slog.DiscardHandler),
		Writer: embedded.Login{Username: "writer", Password: "w"}, Reader: embedded.Login{Username: "reader", Password: "r"},
	})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() { engine.Run(ctx); close(stopped) }()
	defer func() { stop(); <-stopped }()
	for engine.Status() != "" && ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	writer := "clickhouse://writer:w@" + engine.NativeAddr()
	if err := b.fillHistory(ctx, writer); err != nil {
		return err
	}
	return measure(writer, "http://reader:r@"+engine.HTTPAddr())
}

func (b *bench) fillHistory(ctx context.Context, writer string) error {
	tables, err := clickhouse.Open(writer)
	if err != nil {
		return err
	}
	defer tables.Close()
	if err := tables.Prepare(ctx); err != nil {
		return err
	}
	options, err := driver.ParseDSN(writer + "/" + clickhouse.Database + "?max_insert_threads=2&read_timeout=15m")
	if err != nil {
		return err
	}
	db, err := driver.Open(options)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := b.addTexts(ctx, db); err != nil {
		return err
	}
	for _, statement := range historySQL {
		if err := db.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// addTexts makes the table from which historySQL takes its commands and their vectors.
func (b *bench) addTexts(ctx context.Context, db driver.Conn) error {
	texts, described, err := b.corpus.texts(historyTexts)
	if err != nil {
		return err
	}
	vectors, err := embedCached(ctx, described)
	if err != nil {
		return err
	}
	if err := db.Exec(ctx, "CREATE TABLE texts (id UInt64, command String, verdict String, rule String, embedding Array(Float32)) ENGINE = Join(ANY, LEFT, id) SETTINGS persistent = 0"); err != nil {
		return err
	}
	batch, err := db.PrepareBatch(ctx, "INSERT INTO texts")
	if err != nil {
		return err
	}
	defer batch.Close()
	for i, text := range texts {
		if err := batch.Append(uint64(i), text.Command, text.Verdict, text.Rule, vectors[i]); err != nil {
			return err
		}
	}
	return batch.Send()
}
