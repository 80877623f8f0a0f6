package gateway

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/control"
	"example.com/sluice/replay"
)

// A replay reads the log on the node that also gives verdicts, so there are few at a time, on half of its cores.
const (
	maxReplays    = 2
	replayTimeout = 2 * time.Minute
)

func (g *Gateway) forensicRoutes() []Route {
	r := &replays{g, make(chan struct{}, maxReplays), sync.OnceValue(func() *replay.Opener { return &replay.Opener{Log: g.Trail.Log} })}
	return []Route{
		route("POST /v1/backtest", audited(r.backtest), control.Read),
		route("GET /v1/timeline", audited(r.timeline), control.Read),
		route("GET /v1/timeline/moment", audited(r.moment), control.Read),
		route("POST /v1/rebuild", g.rebuild, control.Admin),
	}
}

type replays struct {
	*Gateway
	running chan struct{}
	opener  func() *replay.Opener
}

// answer replies with what some work makes of the log, once that holds all that the tenant had sent.
func (r *replays) answer(c *call, work func(context.Context, *replay.History) (any, error)) error {
	select {
	case r.running <- struct{}{}:
		defer func() { <-r.running }()
	case <-c.ctx.Done():
		return events.Reject(events.CodeLimit, "this node is running %d replays already", maxReplays)
	}
	ctx, cancel := r.longWait(c, replayTimeout)
	defer cancel()
	syncing, synced := context.WithTimeout(ctx, syncTimeout)
	defer synced()
	if err := r.Node.Sync(syncing, c.tenant, false, ""); err != nil {
		return err
	}
	var answer any
	history, err := r.opener().Open(ctx)
	if err == nil {
		history.Workers = max(1, runtime.GOMAXPROCS(0)/2)
		answer, err = work(ctx, history)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return events.Reject(events.CodeTooLarge, "it would take over %v; choose a later start, or have an operator run sluice replay", replayTimeout)
	}
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, answer)
}

func (r *replays) backtest(c *call) error {
	request := struct {
		Policy, Name, From, To string
		ChangesOnly            bool
		Examples               int
	}{Examples: 3}
	if err := c.read(&request, strictly); err != nil {
		return err
	}
	if request.Examples < 0 || request.Examples > replay.MaxExamples {
		return events.Reject(events.CodeInvalid, "examples must be from 0 to %d", replay.MaxExamples)
	}
	within, err := rangeOf(request.From, request.To)
	if err != nil {
		return err
	}
	return r.answer(c, func(ctx context.Context, h *replay.History) (any, error) {
		return h.Diff(ctx, &replay.Backtest{
			Tenant: c.tenant, Range: within, Policy: request.Policy, Name: request.Name, ChangesOnly: request.ChangesOnly, Admin: c.can(control.Admin), Examples: request.Examples,
		})
	})
}

func rangeOf(from, to string) (within replay.Range, err error) {
	if within.From, err = timeOf("from", from); err == nil {
		within.To, err = timeOf("to", to)
	}
	return within, err
}

func timeOf(name, text string) (time.Time, error) {
	at, err := events.ParseTime(text)
	if err != nil && text != "" {
		return at, events.Reject(events.CodeInvalid, "%s: %v", name, err)
	}
	return at, nil
}

// only refuses any other parameter, so that a misspelt one can't widen the answer.
func (c *call) only(names ...string) error {
	for name, values := range c.r.URL.Query() {
		if !slices.Contains(names, name) || len(values) > 1 {
			return events.Reject(events.CodeInvalid, "%.64q is unknown or given twice; the parameters are %s", name, strings.Join(names, ", "))
		}
	}
	return nil
}

func (r *replays) timeline(c *call) error {
	query := c.r.URL.Query()
	within, badRange := rangeOf(query.Get("from"), query.Get("to"))
	limit, cursor, badPage := c.page()
	if err := cmp.Or(c.only("agent", "session", "task", "credential", "id", "from", "to", "limit", "cursor"), badRange, badPage); err != nil {
		return err
	}
	return r.answer(c, func(ctx context.Context, h *replay.History) (any, error) {
		return h.Timeline(ctx, replay.Story{
			Tenant: c.tenant, Range: within, Agent: query.Get("agent"), Session: query.Get("session"), Task: query.Get("task"),
			Credential: query.Get("credential"), ID: query.Get("id"), Cursor: cursor, Limit: limit,
		})
	})
}

func (r *replays) moment(c *call) error {
	query := c.r.URL.Query()
	at := replay.Instant{Tenant: c.tenant, Agent: query.Get("agent"), Session: query.Get("session"), Admin: c.can(control.Admin)}
	var err error
	if _, isID := events.PartitionOfID(query.Get("at")); isID {
		at.ID = query.Get("at")
	} else if at.Time, err = timeOf("at", query.Get("at")); at.Time.IsZero() {
		at.Time = time.Now()
	}
	if err := cmp.Or(c.only("at", "agent", "session"), err); err != nil {
		return err
	}
	return r.answer(c, func(ctx context.Context, h *replay.History) (any, error) { return h.Moment(ctx, at) })
}

// A RebuildLine is one line of the answer to POST /v1/rebuild. The last has Tables or Error.
type RebuildLine struct {
	Done   int64             `json:"done"`
	Total  int64             `json:"total"`
	Tables map[string]uint64 `json:"tables,omitzero"`
	Error  string            `json:"error,omitempty"`
}

// rebuild goes on only as long as its caller listens.
func (g *Gateway) rebuild(c *call) error {
	if !c.isOperator() {
		return events.Reject(events.CodeForbidden, "only the %s tenant's admins can rebuild the tables", events.DefaultTenant)
	}
	if err := g.Node.Ready(); err != nil {
		return err
	}
	ctx, cancel := g.longWait(c, 7*24*time.Hour)
	defer cancel()
	var progress stream.Progress
	ended := make(chan RebuildLine)
	go func() {
		tables, err := g.Tables.Rebuild(ctx, &progress)
		if err != nil {
			g.Logger.Warn("the rebuild ended early", "error", err)
			ended <- RebuildLine{Error: err.Error()}
			return
		}
		g.Logger.Info("the tables were rebuilt", "key", c.key.ID)
		ended <- RebuildLine{Tables: tables}
	}()
	c.w.Header().Set("Content-Type", "application/x-ndjson")
	c.w.Header().Set("X-Content-Type-Options", "nosniff")
	for ticks, last := time.Tick(250*time.Millisecond), false; !last; {
		var line RebuildLine
		select {
		case line = <-ended:
			last = true
		case <-ticks:
		}
		line.Done, line.Total = progress.Read()
		text, _ := json.Marshal(line, events.LenientText, json.Deterministic(true)) // it holds only plain values
		_, _ = c.w.Write(append(text, '\n'))                                        // a caller that has left ends the context
		_ = http.NewResponseController(c.w).Flush()
	}
	return nil
}
