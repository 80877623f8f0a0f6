package hook

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/internal/terminal"
)

// Answer reads one event from a host, and returns what to print for it by the time that ctx ends, whatever hangs.
// Anything short of a verdict is a denial. The error is why an outcome was not recorded, which stops nothing.
func (g Gate) Answer(ctx context.Context, named *Host, in io.Reader) (string, error) {
	host := named
	deny := func(err error) (string, error) {
		return host.objection("deny", g.Failure(err, named.Name)), nil
	}
	e, err := within(ctx, func() (*event, error) { return readEvent(in) })
	if e == nil {
		return deny(err)
	}
	host = e.sender(named)
	var action *events.Action
	if err == nil {
		action, err = e.action(host)
	}
	switch {
	case err != nil && !e.isAfter():
		return deny(fmt.Errorf("the hook's input is not what %s sends: %w", host.Title, err))
	case action == nil:
		return host.silence, err
	case e.isAfter():
		return host.silence, g.Tell(ctx, *e.outcome(action))
	}
	answer, err := within(ctx, func() (*events.Answer, error) { return g.Evaluate(ctx, *action) })
	if err != nil {
		return deny(err)
	}
	return g.render(host, e, answer), nil
}

// within gives up on work that a context can't stop, such as reading a pipe or a stalled disk.
func within[T any](ctx context.Context, work func() (*T, error)) (*T, error) {
	var result *T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return nil, errors.New("time ran out")
	}
}

func (g Gate) render(host *Host, e *event, answer *events.Answer) string {
	switch {
	case answer.Allowed:
		return host.silence
	case answer.Verdict == events.Review && host.asks(e):
		return host.objection("ask", fmt.Sprintf("Sluice needs a person to approve this: %s Where there is no prompt, they can run `%s`; --always stops it asking.",
			terminal.Line(events.Value(answer.Reason)), g.command("allow "+answer.AuditID+" --once")))
	}
	return host.objection("deny", g.Refusal(answer))
}

func (h *Host) objection(decision, reason string) string {
	text, _ := json.Marshal(h.object(decision, reason), events.LenientText, json.Deterministic(true)) // it holds only strings
	return string(text) + "\n"
}
