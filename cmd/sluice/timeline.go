package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/terminal"
	"example.com/sluice/replay"
)

const timeFormat = "2006-01-02T15:04:05.000Z07:00"

type storyFlags struct {
	Agent      string `help:"What this agent did and was sent."`
	Session    string `help:"One session, or one A2A context."`
	Task       string `placeholder:"ID" help:"One task: Sluice's own, or an A2A agent's."`
	Credential string `placeholder:"ID" help:"All that was done under a delegation's credential, or with an API key."`
	rangeFlags
}

// fetch asks the server for up to limit events of a story.
func (f *storyFlags) fetch(ctx context.Context, api *client.Client, id string, limit int) (*replay.Timeline, error) {
	query := url.Values{"agent": {f.Agent}, "session": {f.Session}, "task": {f.Task}, "credential": {f.Credential}, "id": {id}, "from": {f.From.text()}, "to": {f.To.text()}}
	for whole := new(replay.Timeline); ; {
		var page replay.Timeline
		query.Set("limit", fmt.Sprint(min(limit-len(whole.Events), 1000)))
		if err := api.Call(ctx, http.MethodGet, "/v1/timeline?"+query.Encode(), nil, &page); err != nil {
			return nil, err
		}
		if whole.Events, whole.NextCursor = append(whole.Events, page.Events...), page.NextCursor; page.NextCursor == nil || len(whole.Events) >= limit {
			return whole, nil
		}
		query.Set("cursor", *page.NextCursor)
	}
}

func (f *storyFlags) tell(ctx context.Context, g *globals, source *sourceFlags, id string, limit int) (timeline *replay.Timeline, err error) {
	err = source.replay(ctx, g, func(ctx context.Context, h *replay.History) (err error) {
		timeline, err = h.Timeline(ctx, replay.Story{
			Tenant: g.tenant(), Range: f.within(), Agent: f.Agent, Session: f.Session, Task: f.Task, Credential: f.Credential, ID: id, Limit: limit,
		})
		return err
	}, func(ctx context.Context, api *client.Client) (err error) {
		timeline, err = f.fetch(ctx, api, id, limit)
		return err
	})
	return timeline, err
}

type replayTimelineCommand struct {
	ID string `arg:"" optional:"" help:"An audit id or a task id."`
	storyFlags
	At    string `placeholder:"TIME|ID" help:"Show instead the policy and the agent's windows at a time, or as a record met them."`
	Limit int    `default:"10000" help:"The most events to show."`
	JSON  bool   `name:"json" help:"Print JSON."`
	sourceFlags
}

func (c *replayTimelineCommand) Run(ctx context.Context, g *globals) error {
	if c.At != "" {
		return c.moment(ctx, g)
	}
	timeline, err := c.tell(ctx, g, &c.sourceFlags, c.ID, min(max(c.Limit, 1), 1<<24))
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(timeline)
	}
	for _, e := range timeline.Events {
		printEvent(e)
	}
	if timeline.NextCursor != nil {
		fmt.Fprintln(os.Stderr, "sluice: the story goes on; raise --limit, or give a later --from")
	} else if len(timeline.Events) == 0 {
		fmt.Fprintln(os.Stderr, "sluice: no event matches; for another tenant's, give --tenant")
	}
	return nil
}

func printEvent(e *replay.Event) {
	who := cmp.Or(e.Agent, e.KeyID)
	if e.To != "" && e.Agent != "" {
		who += " -> " + e.To
	}
	if e.Stream == events.Control.Name {
		who = fmt.Sprintf("v%d %s", e.PolicyVersion, who)
	}
	outcome := e.Verdict
	if len(e.States) > 0 && outcome == "" {
		outcome = strings.ToLower(e.States[len(e.States)-1])
	}
	fmt.Printf("%s  %s  %-12s %-9s %s  %s\n", e.Time.Format(timeFormat), e.AuditID, terminal.Line(e.Kind), terminal.Line(outcome), terminal.Clip(who, 64), terminal.Clip(e.Text, 160))
	for _, o := range e.Objections {
		terminal.Field(os.Stdout, "rule", o.Rule+": "+o.Reason)
		terminal.Field(os.Stdout, "after", strings.Join(o.Earlier, ", "))
		terminal.Field(os.Stdout, "lifted", o.Waiver)
	}
	if len(e.Objections) == 0 {
		terminal.Field(os.Stdout, "finding", strings.Join(e.Findings, ", "))
	}
}

func (c *replayTimelineCommand) moment(ctx context.Context, g *globals) error {
	if c.ID+c.Task+c.Credential+c.From.text()+c.To.text() != "" {
		return errors.New("--at shows one moment, and takes only --agent and --session")
	}
	at, asked := replay.Instant{Tenant: g.tenant(), ID: c.At, Agent: c.Agent, Session: c.Session, Admin: true}, c.At
	if _, isID := events.PartitionOfID(c.At); !isID {
		var parsed when
		if err := parsed.UnmarshalText([]byte(c.At)); err != nil {
			return fmt.Errorf("--at: %w, or an audit id", err)
		}
		at.ID, at.Time, asked = "", parsed.Time, parsed.text()
	}
	var m *replay.Moment
	err := c.replay(ctx, g, func(ctx context.Context, h *replay.History) (err error) {
		m, err = h.Moment(ctx, at)
		return err
	}, func(ctx context.Context, api *client.Client) error {
		return api.Call(ctx, http.MethodGet, "/v1/timeline/moment?"+url.Values{"at": {asked}, "agent": {c.Agent}, "session": {c.Session}}.Encode(), nil, &m)
	})
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(m)
	}
	fmt.Printf("policy version %d, at %s\n", m.PolicyVersion, m.Time.Format(timeFormat))
	for line := range strings.Lines(m.Policy) {
		fmt.Println("   ", terminal.Line(strings.TrimSuffix(line, "\n")))
	}
	for _, freeze := range m.Freezes {
		fmt.Println("frozen:", terminal.Line(cmp.Or(freeze.Agent, "every agent")+": "+freeze.Reason))
	}
	for _, w := range m.Windows {
		of := fmt.Sprintf("session %q", w.Session)
		if w.AllSessions {
			of = "all sessions"
		}
		fmt.Printf("window of %s, %s\n", terminal.Line(w.Agent), of)
		for _, fact := range w.Facts {
			fmt.Printf("    %s  %s  %s  %s\n", fact.Time.Format(timeFormat), fact.AuditID, terminal.Line(fact.Kind), terminal.Clip(fact.Subject, 120))
		}
	}
	return nil
}
