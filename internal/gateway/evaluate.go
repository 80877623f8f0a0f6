package gateway

import (
	"net/http"
	"unicode/utf8"

	"example.com/sluice/events"
)

func (g *Gateway) evaluate(c *call) error {
	body, err := c.body()
	if err != nil {
		return err
	}
	action, err := events.ParseAction(body)
	if err != nil {
		return err
	}
	if id := c.r.Header.Get("Idempotency-Key"); id != "" {
		if !utf8.ValidString(id) || action.EventID != nil && *action.EventID != id {
			return events.Reject(events.CodeInvalid, "Idempotency-Key must be UTF-8, and the same as event_id if both are given")
		}
		action.EventID = &id
	}
	input, err := g.Admitter.Action(c.policy, c.stamp(), action)
	if err != nil {
		return err
	}
	verdict, err := g.Actions.Ask(c.ctx, input)
	if err != nil {
		return err
	}
	if verdict.Rejection != nil {
		return verdict.Rejection
	}
	if verdict.Retry {
		c.w.Header().Set("Idempotent-Replayed", "true")
	}
	answer := verdict.Decision.Answer()
	answer.EventID = input.Stamp.EventID
	return c.reply(http.StatusOK, answer)
}
