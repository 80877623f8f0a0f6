package gateway

import (
	"net/http"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/a2a"
	"example.com/sluice/processors/control"
)

// mcpPrefix keeps MCP servers apart from A2A agents on the calls stream.
const mcpPrefix = "mcp:"

// checkResult puts the result of an MCP tool through the guardrails, and records that as a call.
func (g *Gateway) checkResult(c *call) error {
	query := c.r.URL.Query()
	server, uses := query.Get("server"), query["guardrail"]
	if server == "" || len(server) > events.MaxNameBytes || len(uses) > control.MaxGuardrails {
		return events.Reject(events.CodeInvalid, "give server as a name of up to %d bytes, and up to %d guardrails", events.MaxNameBytes, control.MaxGuardrails)
	}
	for _, use := range uses {
		if _, action, ok := strings.Cut(use, ":"); ok && action != events.ActionBlock && action != events.ActionMask && action != events.ActionMonitor {
			return events.Reject(events.CodeInvalid, "a guardrail's action must be block, mask or monitor")
		}
	}
	agent := &control.Entry{Tenant: c.tenant, ID: mcpPrefix + g.Admitter.Mask(server), Resource: events.Resource{Agent: &events.Agent{Guardrails: uses}}}
	x := &exchange{Gateway: g, w: c.w, r: c.r, policy: c.policy, agent: agent, key: c.key}
	x.identify()
	x.record.Method, x.record.Dialect = "tools/call", "mcp"
	x.record.Reading.Text = g.Admitter.Mask(events.Clip(query.Get("about"), 2*events.MaxNameBytes))
	if refusal := x.chooseGuardrails(nil); refusal != nil {
		return events.Reject(events.CodeInvalid, "%s", refusal.Message)
	}
	text, refusal := readBody(c.r.Header, c.r.Body, c.r.ContentLength)
	if refusal != nil {
		return events.Reject(events.CodeInvalid, "%s", refusal.Message)
	}
	result, err := a2a.Parse(text)
	if err != nil {
		return err
	}
	if refusal = x.begin(nil); refusal == nil {
		skipBinary(x.outbound, result)
		x.outbound.Check(result)
		refusal = x.end(nil)
	}
	if refusal != nil && x.id == "" {
		return &client.APIError{Status: http.StatusServiceUnavailable, Message: refusal.Message}
	}
	checked := client.CheckedResult{Allowed: refusal == nil, Reason: events.Value(refusal).Message, AuditID: x.id}
	if masked := result.Text(); checked.Allowed && masked != string(text) {
		checked.Masked = masked
	}
	return c.reply(http.StatusOK, checked)
}

// skipBinary keeps the base64 of pictures, sound and blobs from being read as text, where a chance match would spoil it.
func skipBinary(guard *a2a.Guard, result *a2a.Document) {
	for part := range result.Root().Member("content").Items() {
		kind, data := part.Member("type").String(), part.Member("data")
		if kind != "image" && kind != "audio" {
			kind, data = "blob", part.Member("resource").Member("blob")
		}
		if encoded := data.String(); encoded != "" && strings.IndexFunc(encoded, isNotBase64) < 0 {
			data.Exempt()
			guard.Unread(kind)
		}
	}
}

func isNotBase64(r rune) bool {
	return (r|0x20 < 'a' || r|0x20 > 'z') && (r < '/' || r > '9') && r != '+' && r != '='
}
