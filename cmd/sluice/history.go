package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/verify"
	"example.com/sluice/replay"
)

// A when is a time as people give it: in RFC 3339, as a date in UTC, or as how long ago.
type when struct{ time.Time }

func (w *when) UnmarshalText(raw []byte) (err error) {
	text := strings.TrimSpace(string(raw))
	ago, notAgo := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		var count uint64
		count, notAgo = strconv.ParseUint(days, 10, 16)
		ago = time.Duration(count) * 24 * time.Hour
	}
	if w.Time = stream.Now().Add(-ago.Abs()); notAgo == nil {
		return nil
	}
	if w.Time, err = time.Parse(time.DateOnly, text); err == nil {
		return nil
	}
	if w.Time, err = events.ParseTime(text); err != nil {
		return fmt.Errorf("%w, a date, or how long ago, such as 90m or 7d", err)
	}
	return nil
}

func (w when) text() string {
	if w.IsZero() {
		return ""
	}
	return w.Format(time.RFC3339Nano)
}

type rangeFlags struct {
	From when `placeholder:"TIME" aliases:"since" help:"From this time on: RFC 3339, a date, or how long ago, such as 90m or 7d."`
	To   when `placeholder:"TIME" aliases:"until" help:"Before this time."`
}

func (f *rangeFlags) within() replay.Range { return replay.Range{From: f.From.Time, To: f.To.Time} }

type sourceFlags struct {
	File string `placeholder:"FILE" help:"Read what sluice log export wrote, with no server."`
}

func (g *globals) tenant() string { return cmp.Or(g.Tenant, events.DefaultTenant) }

// replay runs some work here, on an archive or the server's log. If the key can't read the whole log, it calls remote instead, if there is one.
func (f *sourceFlags) replay(ctx context.Context, g *globals, work func(context.Context, *replay.History) error, remote func(context.Context, *client.Client) error) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400) // nearly all that a replay allocates is garbage at once
	}
	return withProgress(ctx, func(ctx context.Context, progress *stream.Progress) error {
		var log *stream.Log
		var exported time.Time
		if f.File != "" {
			archive, err := openArchive(f.File)
			if err != nil {
				return err
			}
			defer archive.Close()
			log, exported = archive.log, archive.manifest.Time
		} else {
			api, err := g.client()
			if err != nil {
				return err
			}
			if log, err = openLog(ctx, api); errors.Is(err, errNotOperator) && remote != nil {
				return remote(ctx, api)
			} else if err != nil {
				return err
			}
			defer log.Close()
		}
		history, err := replay.Open(ctx, log)
		if err != nil {
			return err
		}
		history.Progress, history.Exported = progress, exported
		if !history.Expired.IsZero() {
			fmt.Fprintln(os.Stderr, "sluice: retention has removed records up to", history.Expired.UTC().Format(timeFormat))
		}
		return work(ctx, history)
	})
}

var errNotOperator = errors.New("only the default tenant's admins can read the whole log")

// openLog also waits for the events of the tenant that is acted for.
func openLog(ctx context.Context, api *client.Client) (*stream.Log, error) {
	own := *api
	own.Tenant = ""
	connection, err := own.Connection(ctx)
	if refusal, _ := errors.AsType[*client.APIError](err); events.Value(refusal).Status == http.StatusForbidden || err == nil && connection.Auditor == nil {
		return nil, errNotOperator
	} else if err != nil {
		return nil, err
	}
	if api.Tenant != "" {
		_ = api.Call(ctx, http.MethodPost, "/v1/sync", nil, nil) // a tenant that has been deleted still has a history
	}
	log, _, err := verify.OpenLog(ctx, &own, note)
	return log, err
}

type archive struct {
	*os.File
	log      *stream.Log
	manifest *stream.Manifest
}

func openArchive(path string) (*archive, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	a := &archive{File: file}
	info, err := file.Stat()
	if err == nil {
		a.log, a.manifest, err = stream.OpenArchive(file, info.Size())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return a, nil
}
