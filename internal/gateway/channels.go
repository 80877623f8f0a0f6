package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/channels"
	"example.com/sluice/processors/control"
)

// SecretPrefix starts every channel secret, so that masking knows one when it sees it.
const SecretPrefix = "whsec_"

// prepareChannel gives a secret to the channel, or to each member, that has none. Only those are shown, and only once.
func (g *Gateway) prepareChannel(_ *call, before *control.Entry, change *events.PolicyChange) (any, error) {
	return g.issueSecrets(before, change, func(string) bool { return false })
}

func (g *Gateway) issueSecrets(before *control.Entry, change *events.PolicyChange, replace func(member string) bool) (_ any, err error) {
	had := &control.ChannelSecrets{}
	if before != nil {
		if had, err = admit.Open[control.ChannelSecrets](g.Admitter, before); err != nil {
			return nil, err
		}
	}
	members := change.Resource.Channel.Members
	all, issued := control.ChannelSecrets{Members: map[string]string{}}, control.ChannelSecrets{Members: map[string]string{}}
	fresh := func() string { return SecretPrefix + rand.Text() + rand.Text() }
	if all.Shared = had.Shared; len(members) > 0 {
		all.Shared = ""
	} else if all.Shared == "" || replace("") {
		all.Shared = fresh()
		issued.Shared = all.Shared
	}
	for _, member := range members[:min(len(members), control.MaxMembers)] {
		if all.Members[member] = had.Members[member]; all.Members[member] == "" || replace(member) {
			all.Members[member] = fresh()
			issued.Members[member] = all.Members[member]
		}
	}
	return issued, g.sealJSON(change, all)
}

// rotateChannel replaces one member's secret, or else all of the channel's.
func (g *Gateway) rotateChannel(c *call) error {
	var request struct{ Member string }
	if err := c.read(&request, strictly); err != nil {
		return err
	}
	var issued any
	entry, err := g.update(c, control.Channels, func(before *control.Entry, change *events.PolicyChange) (err error) {
		if request.Member != "" && !slices.Contains(before.Channel.Members, request.Member) {
			return events.Reject(events.CodeNotFound, "the channel has no such member")
		}
		issued, err = g.issueSecrets(before, change, func(member string) bool { return request.Member == "" || member == request.Member })
		return err
	})
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, view{entry, issued})
}

func messageOf(v *events.MessageVerdict) *client.Message {
	in := v.Message()
	message := &client.Message{
		ID: v.Decision.AuditID, From: in.From, To: in.To, Topic: in.Topic, Content: in.Content,
		HMACVerified: true, ContentHash: in.ContentHash(), CreatedAt: in.Stamp.Time,
	}
	if in.Extra != "" {
		message.Extra = jsontext.Value(in.Extra)
	}
	return message
}

func (g *Gateway) sendMessage(c *call) error {
	channel, err := c.find(control.Channels)
	if err != nil {
		return err
	}
	body, err := c.body()
	if err != nil {
		return err
	}
	message, err := events.ParseMessage(body)
	if err != nil {
		return err
	}
	message.Channel = channel.ID
	if message.EventID, err = c.eventID(message.EventID); err != nil {
		return err
	}
	input, err := g.Admitter.Message(c.policy, c.stamp(), message)
	if err != nil {
		return err
	}
	verdict, err := g.Messages.Answer(c.ctx, input)
	if err != nil {
		return err
	}
	if c.markRetry(verdict.Retry); verdict.Pending != "" {
		if verdict, err = g.awaitMessageJudge(c, verdict.Pending); err != nil {
			return err
		}
	}
	ruling := verdict.Decision.Ruling()
	refusal := &client.APIError{Status: http.StatusForbidden, Message: "Message blocked by channel policy", Reason: ruling.Reason, AuditID: verdict.Decision.AuditID}
	switch {
	case verdict.Decision.Allowed():
		return c.reply(http.StatusCreated, messageOf(verdict))
	case ruling.Gate == 0 && ruling.Rule == channels.RuleSignature:
		refusal.Status, refusal.Message, refusal.Reason = http.StatusUnauthorized, "HMAC verification failed: "+ruling.Reason, ""
	case ruling.Gate == 0 && ruling.Rule == channels.RuleRepeat:
		refusal.Status, refusal.Message, refusal.Reason = http.StatusConflict, ruling.Reason, ruling.Safer
	case ruling.Gate == 1 && ruling.Verdict == events.Block:
		refusal.Reason = "Blocked: matched denylist pattern [" + ruling.Rule + "]"
	}
	return refusal
}

func (g *Gateway) awaitMessageJudge(c *call, id string) (*events.MessageVerdict, error) {
	ctx, cancel := context.WithTimeout(c.r.Context(), control.MaxJudgeTime+AnswerTimeout+5*time.Second)
	defer cancel()
	answer, err := g.Messages.Query(ctx, admit.CasePartition(id, g.Messages.Partitions()), events.Query{Kind: events.QueryCase, Tenant: c.tenant, ID: id})
	if err != nil {
		return nil, err
	}
	if len(answer.Messages) == 0 {
		return nil, errForgotten
	}
	return answer.Messages[0], nil
}

var errForgotten = errors.New("the verdict is in the log, but its owner no longer holds it")

// history lists delivered messages, newest first: from the processor if it has the page at hand, and otherwise from ClickHouse.
func (g *Gateway) history(c *call) error {
	channel, err := c.find(control.Channels)
	if err != nil {
		return err
	}
	limit, cursor, err := c.page()
	if err != nil {
		return err
	}
	if n, err := strconv.ParseInt(cursor, 10, 64); cursor != "" && (err != nil || n < 1) {
		return events.ErrBadCursor
	}
	query := events.Query{Kind: events.QueryHistory, Tenant: c.tenant, ID: channel.ID, After: cursor, Limit: limit}
	answer, err := g.Messages.Query(c.ctx, admit.Partition(c.tenant, channel.ID, g.Messages.Partitions()), query)
	if err != nil {
		return err
	}
	found, last := answer.Messages, answer.Count
	if first := max(1, last-int64(limit)+1); int64(len(found)) <= last-first && !answer.More {
		err = g.fromTables(c, events.Messages.Name, func(ctx context.Context) (err error) {
			found, err = g.Tables.Messages(ctx, c.tenant, channel.ID, first, last)
			return err
		})
	}
	if err != nil {
		return err
	}
	page, next := []*client.Message{}, ""
	for _, v := range found {
		page = append(page, messageOf(v))
	}
	if n := len(found); n > 0 && found[n-1].Number > 1 {
		next = strconv.FormatInt(found[n-1].Number, 10)
	}
	return replyPage(c, "messages", page, next)
}
