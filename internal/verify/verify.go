// Package verify connects an auditor's checks to a server. The checks run here, so the server's word is not taken for their outcome.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/stream"
	"example.com/sluice/replay/trail"
	"example.com/sluice/sinks/clickhouse"
)

// OpenLog connects as the auditor, once what has been produced so far is decided.
func OpenLog(ctx context.Context, api *client.Client, note func(string, error)) (*stream.Log, *client.Connection, error) {
	connection, err := api.Connection(ctx)
	if err != nil {
		return nil, nil, err
	}
	if connection.Auditor == nil {
		return nil, nil, errors.New("only the default tenant's admins can read the whole log")
	}
	if err := api.Call(ctx, http.MethodPost, "/v1/sync", nil, nil); err != nil {
		note("some events have no verdict yet", err)
	}
	login, err := connection.Auditor.Complete(ctx)
	if err != nil {
		return nil, nil, err
	}
	log, err := stream.Open(stream.Config{Client: login.Options(), Prefix: login.TopicPrefix, Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		log.Trust(connection.CheckpointKey)
	}
	return log, connection, err
}

// Options are those of sluice verify log.
type Options struct {
	PublicKey   string
	Checkpoints []string
	ClickHouse  string
	NoSQL       bool
	Note        func(string, error)
}

// Log checks the log against its checkpoints, and the tables against the log.
func Log(ctx context.Context, api *client.Client, o Options) (*trail.Report, error) {
	log, connection, err := OpenLog(ctx, api, o.Note)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	v := &trail.Verification{Log: log, PublicKey: cmp.Or(o.PublicKey, connection.CheckpointKey)}
	if v.Witnessed, err = trail.ReadFiles(v.PublicKey, o.Checkpoints...); err != nil {
		return nil, err
	}
	var signed client.Checkpoints
	if err := api.Call(ctx, http.MethodPost, "/v1/checkpoints", nil, &signed); err != nil {
		o.Note("the newest records could not be signed", err)
	}
	if o.NoSQL {
		return v.Run(ctx)
	}
	db, err := openTables(ctx, api, connection, o)
	if err != nil {
		return nil, fmt.Errorf("%w; give --no-sql to check only the log", err)
	}
	defer db.Close()
	return withTables(ctx, v, db, signed.Checkpoints)
}

// openTables returns once the tables have caught up, or have had their time to.
func openTables(ctx context.Context, api *client.Client, connection *client.Connection, o Options) (*clickhouse.DB, error) {
	address := o.ClickHouse
	if login := connection.ClickHouse; address == "" && login != nil {
		address = (&url.URL{Scheme: "clickhouse", Host: login.Native, User: url.UserPassword(login.Username, login.Password)}).String()
	}
	if address == "" {
		return nil, errors.New("the server's ClickHouse is not its own, so --clickhouse must name it")
	}
	if err := api.Call(ctx, http.MethodPost, "/v1/sync?sql=true", nil, nil); err != nil {
		o.Note("the tables are behind the log, so their newest rows may be reported as removed", err)
	}
	if o.ClickHouse != "" {
		return clickhouse.Server{URL: address, Login: client.LoginFromEnv("SLUICE_CLICKHOUSE")}.Open()
	}
	return clickhouse.Open(address)
}

func withTables(ctx context.Context, v *trail.Verification, db *clickhouse.DB, signed []client.Checkpoint) (*trail.Report, error) {
	v.Copies = func(ctx context.Context, name string, partition int32, cut stream.Cut) (trail.CopyCheck, error) {
		span := clickhouse.Span{Cut: cut, PublicKey: v.PublicKey}
		for _, checkpoint := range signed {
			if checkpoint.Stream == name && checkpoint.Partition == partition {
				span.Due = checkpoint.Size
			}
		}
		compare, err := db.Compare(ctx, name, partition, span)
		if err != nil {
			return nil, fmt.Errorf("%w; give --no-sql to check only the log", err)
		}
		return func(ctx context.Context, record *stream.Entry) (*trail.Fault, error) {
			difference, err := compare(ctx, record)
			if difference == nil {
				return nil, err
			}
			return &trail.Fault{Place: "table " + difference.Table, Partition: partition, Seq: difference.Seq, Problem: difference.Problem}, nil
		}, nil
	}
	report, err := v.Run(ctx)
	if err != nil {
		return nil, err
	}
	partitions := map[string]int{}
	for _, chain := range stream.Chains {
		ends, err := v.Log.Ends(ctx, events.VerdictPrefix+chain.Name)
		if partitions[chain.Name] = len(ends); err != nil {
			return nil, err
		}
	}
	strays, err := db.Strays(ctx, partitions)
	for _, stray := range strays {
		report.Faults = append(report.Faults, &trail.Fault{Place: "table " + stray.Table, Problem: stray.Problem})
	}
	return report, err
}
