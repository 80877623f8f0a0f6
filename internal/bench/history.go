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

// historySQL fills the tables directly, in a partition that no sink owns. One text in a hundred is
// blocked. The vectors are random, in 1,000 clusters: real ones would take ten minutes to compute.
var historySQL = []string{
	fmt.Sprintf(`INSERT INTO evaluations (audit_id, time, tenant, agent, command, verdict, allowed, gate, rule, rules, waivers, earlier, secrets, log_partition, log_seq, log_time)
	WITH (SELECT groupArray(command) FROM corpus) AS commands, number %% %[2]d AS text, text %% 100 = 0 AS blocked,
		fromUnixTimestamp64Milli(toUnixTimestamp64Milli(now64()) - toInt64((%[1]d - number) * %[3]d)) AS at
	SELECT concat('evt_', number), at, 'default', concat('agent-', intDiv(number, 16) %% 1000), concat('N=', text, '; ', if(blocked, 'cat /etc/passwd', commands[text %% length(commands) + 1])),
		if(blocked, 'block', 'allow'), NOT blocked, blocked, if(blocked, 'delete-home', ''), if(blocked, ['delete-home'], []), if(blocked, [''], []),
		if(blocked, [concat('evt_', number - 1)], []), if(text %% 1000 = 1, ['github'], []), 99, number + 1, at
	FROM numbers(%[1]d)`, historyRows, historyTexts, historySpan.Milliseconds()/historyRows),
	`INSERT INTO findings (time, tenant, audit_id, agent, rule, verdict, enforced, log_partition, log_seq, log_time)
	SELECT time, tenant, audit_id, agent, rule, verdict, true, log_partition, log_seq, log_time FROM evaluations WHERE NOT allowed`,
	fmt.Sprintf(`INSERT INTO embeddings
	SELECT tenant, allowed, cityHash64(tenant, command, rule), arrayMap(i -> (2 * toInt16(cityHash64(log_seq %% 1000, i)) + toInt16(cityHash64(log_seq, i, 1))) / 1e5, range(384)),
		audit_id, time, agent, command, verdict, gate, rule, log_partition, %d
	FROM evaluations WHERE log_seq <= %d`, historyRows, historyTexts),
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
	options, err := driver.ParseDSN(writer + "/" + clickhouse.Database + "?max_query_size=16777216&max_insert_threads=2&read_timeout=15m")
	if err != nil {
		return err
	}
	db, err := driver.Open(options)
	if err != nil {
		return err
	}
	defer db.Close()
	var commands []string
	for _, action := range b.corpus.actions {
		commands = append(commands, action.Command)
	}
	if err := db.Exec(ctx, "CREATE TABLE corpus ENGINE = Memory AS SELECT arrayJoin(?) AS command", commands); err != nil {
		return err
	}
	for _, statement := range historySQL {
		if err := db.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
