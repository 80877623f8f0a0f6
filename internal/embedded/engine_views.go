package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const viewCheckInterval = 250 * time.Millisecond

// viewStatements gives the SQL that brings the views up to date with the tables.
// Views have no LowCardinality columns, whose dictionaries hold the values of hidden rows.
const viewStatements = `
WITH (name -> concat('"', replaceRegexpAll(name, '["\\\\]', '\\\\\\0'), '"')) AS quote,
replaceRegexpAll(type, 'LowCardinality\\(((?:[^()]|\\((?:[^()]|\\([^()]*\\))*\\))*)\\)', '\\1') AS plain_type,
shown AS (
    SELECT table, arrayStringConcat(groupArray(
        if(plain_type = type, quote(name), concat('CAST(', quote(name), ' AS ', plain_type, ') AS ', quote(name)))), ', ') AS list
    FROM system.columns
    WHERE database = '${database}' AND default_kind != 'EPHEMERAL' AND table IN (
        SELECT name FROM system.tables WHERE database = '${database}' AND NOT startsWith(name, 'rebuild_') AND (engine LIKE '%MergeTree' OR engine = 'View'))
    GROUP BY table HAVING countIf(name = 'tenant') > 0)
SELECT concat('CREATE OR REPLACE VIEW ${views}.', quote(table), ' DEFINER = "${definer}" SQL SECURITY DEFINER AS SELECT ',
    list, ' FROM ${database}.', quote(table)) FROM shown
UNION ALL
SELECT concat('DROP VIEW ${views}.', quote(name)) FROM system.tables WHERE database = '${views}' AND name NOT IN (SELECT table FROM shown)
FORMAT TSVRaw`

// tenantViews keeps a view of each table that has a tenant column. Tenants get
// only the views, since with a grant on a table, merge(), mergeTreeTextIndex()
// and the like reach the rows that its row policy hides.
type tenantViews struct {
	mu     sync.Mutex
	cfg    EngineConfig
	port   int
	shown  string // the definitions that the views were made from
	failed bool
}

// RefreshViews shows tenants any table that was made a moment ago.
func (e *Engine) RefreshViews(ctx context.Context) {
	if serving := e.serving.Load(); serving != nil {
		serving.views.refresh(ctx)
	}
}

// follow refreshes the views until ctx ends.
func (v *tenantViews) follow(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(viewCheckInterval):
			v.refresh(ctx)
		}
	}
}

// refresh runs no query unless a table has changed.
func (v *tenantViews) refresh(ctx context.Context) {
	v.mu.Lock()
	defer v.mu.Unlock()
	definitions := v.definitions()
	if definitions == v.shown {
		return
	}
	err := v.rebuild(ctx)
	if err == nil {
		v.shown = definitions
	} else if ctx.Err() == nil && !v.failed {
		v.cfg.Log.Warn("the tenants' SQL views are out of date", "error", err)
	}
	v.failed = err != nil
}

// definitions sums up the files in which the engine keeps each CREATE TABLE. It is never empty.
func (v *tenantViews) definitions() string {
	dir := filepath.Join(v.cfg.Dir, "metadata", v.cfg.Database)
	files, _ := os.ReadDir(dir) // missing until the writer creates the database
	summary := []byte(dir)
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			summary = fmt.Append(summary, info.Name(), info.Size(), info.ModTime())
		}
	}
	return string(summary)
}

func (v *tenantViews) rebuild(ctx context.Context) error {
	fill := filler(v.cfg.names())
	if _, err := v.run(ctx, fill("CREATE DATABASE IF NOT EXISTS ${views}")); err != nil {
		return err
	}
	statements, err := v.run(ctx, fill(viewStatements))
	errs := []error{err}
	for statement := range strings.Lines(statements) {
		_, err := v.run(ctx, statement)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (v *tenantViews) run(ctx context.Context, sql string) (string, error) {
	url := fmt.Sprintf("http://%s:%d/?wait_end_of_query=1", loopback, v.port)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(sql))
	if err != nil {
		return "", err
	}
	req.SetBasicAuth(v.cfg.Writer.Username, v.cfg.Writer.Password)
	resp, err := childClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return "", errors.New(string(body))
	}
	return string(body), err
}
