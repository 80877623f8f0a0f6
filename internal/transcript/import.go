package transcript

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/produce"
	"example.com/sluice/internal/stream"
)

// An Import sends actions to a history tenant, and waits for their verdicts.
type Import struct {
	// API's key must be an admin's of the default tenant. The history tenant is made if need be.
	API      *client.Client
	Tenant   string
	Progress *stream.Progress
	// Refused gets each action that has no verdict, and Answered the others.
	Refused  func(*events.Action, error)
	Answered func(command string, result *events.Result) error
}

// Run returns how many of the actions an earlier import had sent.
func (i *Import) Run(ctx context.Context, actions []*events.Action) (known int, err error) {
	existed, err := i.ensureTenant(ctx)
	if err != nil {
		return 0, err
	}
	api := *i.API
	if api.Tenant = i.Tenant; existed {
		ids, err := importedIDs(ctx, &api)
		if err != nil {
			return 0, fmt.Errorf("find what tenant %s already has: %w", i.Tenant, err)
		}
		known = len(actions)
		actions = slices.DeleteFunc(actions, func(action *events.Action) bool { return ids[*action.EventID] })
		known -= len(actions)
	}
	connection, err := api.Connection(ctx)
	if err != nil {
		return known, err
	}
	i.Progress.Expect(int64(len(actions)))
	lines, pipe := io.Pipe()
	defer lines.Close()
	go func() { pipe.CloseWithError(writeLines(pipe, actions)) }()
	job := produce.Job{
		Skipped: func(line int, err error) { i.Progress.Add(1); i.Refused(actions[line-1], err) },
		Answered: func(command string, result *events.Result) error {
			i.Progress.Add(1)
			return i.Answered(command, result)
		},
	}
	_, _, err = job.Run(ctx, connection, events.Actions.Name, lines)
	return known, err
}

func writeLines(out io.Writer, actions []*events.Action) error {
	buffered := bufio.NewWriterSize(out, 1<<20)
	encoder := jsontext.NewEncoder(buffered, events.LenientText)
	for _, action := range actions {
		if err := json.MarshalEncode(encoder, action, json.OmitZeroStructFields(true)); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// ensureTenant refuses a live tenant, where old commands would fill Gate 3's windows, wait for approval and set off webhooks.
func (i *Import) ensureTenant(ctx context.Context) (existed bool, err error) {
	operator := *i.API
	operator.Tenant = ""
	var tenant events.Tenant
	err = operator.Call(ctx, http.MethodGet, "/v1/tenants/"+url.PathEscape(i.Tenant), nil, &tenant)
	refusal, _ := errors.AsType[*client.APIError](err)
	switch {
	case events.Value(refusal).Status == http.StatusNotFound:
		return false, operator.Call(ctx, http.MethodPost, "/v1/tenants", map[string]any{"id": i.Tenant, "name": "Imported history", "history": true}, nil)
	case err == nil && !tenant.History:
		err = fmt.Errorf("tenant %s is for live traffic; name a history tenant, or a new one, with --tenant", i.Tenant)
	}
	return true, err
}

// importedIDs asks the audit trail, since the processor remembers an event id for only an hour.
func importedIDs(ctx context.Context, api *client.Client) (map[string]bool, error) {
	response, err := api.Send(ctx, http.MethodGet, "/v1/audit/export?format=ndjson", nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	ids := map[string]bool{}
	for decoder := jsontext.NewDecoder(response.Body); ; {
		var row struct {
			EventID string `json:"event_id"`
		}
		if err := json.UnmarshalDecode(decoder, &row); errors.Is(err, io.EOF) {
			return ids, nil
		} else if err != nil {
			return nil, err
		}
		ids[row.EventID] = true
	}
}
