// Package mcp stands between an MCP client and a server on stdio. Tool calls go through the gates and their
// results through the guardrails. Every other message passes byte for byte.
package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/hook"
	"example.com/sluice/internal/terminal"
	"example.com/sluice/processors/guardrails"
)

const (
	maxLineBytes = 64 << 20
	// maxPending caps the requests that are followed. The answer to any other is checked as if it were a tool's.
	maxPending  = 1 << 16
	gateTimeout = 45 * time.Second

	codeParse, codeRefused = -32700, -32603
)

// A Proxy guards one connection.
type Proxy struct {
	Gate hook.Gate
	// Server and Agent name the two ends in the record.
	Server, Agent string
	Guardrails    []string
	// Log gets what can't be told to either end.
	Log io.Writer

	session string
	client  io.Writer
	writing sync.Mutex
	mu      sync.Mutex
	pending map[string]request // by id, as JSON
}

// A request is one that the server has yet to answer.
type request struct {
	guarded             bool
	tool, call, auditID string
}

// message matches names whatever their case, as some readers do, and so refuses one that two readers could differ on.
type message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
	Result jsontext.Value `json:"result"`
	Error  jsontext.Value `json:"error"`
}

func decode(text []byte, into any) error {
	return json.Unmarshal(text, into, json.MatchCaseInsensitiveNames(true), events.LenientText)
}

// Run returns once the server's output has ended. When the client's does, it closes the server's input.
func (p *Proxy) Run(ctx context.Context, fromClient io.Reader, toClient io.Writer, fromServer io.Reader, toServer io.WriteCloser) error {
	if !slices.ContainsFunc(p.Guardrails, func(use string) bool { return strings.HasPrefix(use, guardrails.TypeInjection+":") }) {
		p.Guardrails = append(p.Guardrails, guardrails.TypeInjection) // the server adds secrets
	}
	p.session, p.client, p.pending = "mcp-"+rand.Text(), toClient, map[string]request{}
	go func() {
		defer toServer.Close()
		if err := relay(fromClient, func(line []byte) error { return p.pass(ctx, line, p.request, toServer.Write) }); err != nil {
			p.logf("the client's messages ended: %v", err)
		}
	}()
	return relay(fromServer, func(line []byte) error { return p.pass(ctx, line, p.response, p.write) })
}

func relay(from io.Reader, each func(line []byte) error) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		if line := lines.Bytes(); len(bytes.TrimSpace(line)) > 0 {
			if err := each(line); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a message is over the limit of %d bytes", maxLineBytes)
	}
	return lines.Err()
}

// pass sends on what guard makes of a message, or of each in a batch. One at a time keeps their order.
func (p *Proxy) pass(ctx context.Context, line []byte, guard func(context.Context, []byte) []byte, send func([]byte) (int, error)) error {
	ctx, cancel := context.WithTimeout(ctx, gateTimeout)
	defer cancel()
	// Some readers end a line at a carriage return, where JSON allows only white space: one message could pass for several.
	line = bytes.ReplaceAll(line, []byte("\r"), []byte(" "))
	var batch, kept []jsontext.Value
	if jsontext.Value(line).Kind() != '[' || decode(line, &batch) != nil {
		line = guard(ctx, line)
	} else {
		changed := false
		for _, one := range batch {
			guarded := guard(ctx, one)
			if changed = changed || !bytes.Equal(guarded, one); guarded != nil {
				kept = append(kept, guarded)
			}
		}
		if changed && kept == nil {
			line = nil
		} else if changed {
			line = encode(kept)
		}
	}
	if line == nil {
		return nil
	}
	_, err := send(append(line, '\n'))
	return err
}

func (p *Proxy) write(line []byte) (int, error) {
	p.writing.Lock()
	defer p.writing.Unlock()
	return p.client.Write(line)
}

func (p *Proxy) answer(line []byte) {
	_, _ = p.write(append(line, '\n')) // a client that has left needs no answer
}

func (p *Proxy) logf(format string, args ...any) {
	fmt.Fprintln(p.Log, "sluice:", terminal.Clip(fmt.Sprintf(format, args...), 1000))
}

// request returns what the server is to get of a message from the client, or nil.
func (p *Proxy) request(ctx context.Context, line []byte) []byte {
	var m message
	var params struct {
		Name      string         `json:"name"`
		Arguments any            `json:"arguments"`
		Task      jsontext.Value `json:"task"`
	}
	err := decode(line, &m)
	if err == nil && m.Method == "tools/call" {
		err = decode(m.Params, &params)
	}
	if err != nil {
		p.answer(failure(m.ID, codeParse, "Sluice could not read this message, so the server did not get it: "+err.Error()))
		return nil
	}
	sent := request{guarded: m.Method == "tasks/result" || m.Method == "tasks/get", tool: m.Method}
	if m.Method == "tools/call" {
		sent = request{guarded: true, tool: params.Name, call: rand.Text()}
		if why := p.evaluate(ctx, &sent, params.Arguments); why != "" {
			if m.ID != nil {
				p.answer(refusal(m.ID, params.Task == nil, why))
			}
			return nil
		}
	}
	if m.Method != "" && m.ID != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		if id := canonical(m.ID); len(p.pending) < maxPending && !p.pending[id].guarded {
			p.pending[id] = sent
		} else if sent.guarded && !p.pending[id].guarded {
			delete(p.pending, id)
		}
	}
	return line
}

// canonical makes one of the spellings of an id.
func canonical(id jsontext.Value) string {
	id = id.Clone()
	_ = id.Canonicalize() // or it stays as it is
	return string(id)
}

// evaluate returns why a call may not go ahead, or "".
func (p *Proxy) evaluate(ctx context.Context, sent *request, arguments any) (why string) {
	if arguments == nil {
		arguments = map[string]any{}
	}
	cwd, _ := os.Getwd() // the firewall does without
	answer, err := p.Gate.Evaluate(ctx, events.Action{
		Command: hook.Describe(arguments), Tool: &sent.tool, Call: &sent.call, Agent: &p.Agent, Session: &p.session, Cwd: &cwd, Context: new("MCP server " + p.Server),
	})
	if err != nil {
		return p.Gate.Failure(err, "")
	}
	if sent.auditID = answer.AuditID; !answer.Allowed {
		return p.Gate.Refusal(answer)
	}
	return ""
}

// response returns what the client is to get of a message from the server, or nil.
func (p *Proxy) response(ctx context.Context, line []byte) []byte {
	var m message
	if err := decode(line, &m); err != nil {
		p.logf("the server wrote something that is not a message: %s", line)
		if m.ID == nil || m.Method != "" {
			return nil
		}
		return failure(m.ID, codeRefused, "Sluice could not read the server's answer: "+err.Error())
	}
	if m.Result == nil && m.Error == nil {
		return line
	}
	p.mu.Lock()
	sent, known := p.pending[canonical(m.ID)]
	delete(p.pending, canonical(m.ID))
	p.mu.Unlock()
	// A client may take "1" for 1, so only what surely answers something else goes unchecked.
	if known && !sent.guarded {
		return line
	}
	return p.guard(ctx, &m, sent, line)
}

func (p *Proxy) guard(ctx context.Context, m *message, sent request, line []byte) []byte {
	name, body := "result", m.Result
	if m.Error != nil && m.Error.Kind() != 'n' {
		name, body = "error", m.Error
	}
	if sent.call != "" {
		var result struct{ IsError bool }
		outcome := client.Outcome{Agent: p.Agent, Session: p.session, Call: sent.call, Status: events.OutcomeCompleted}
		if _ = decode(body, &result); result.IsError || name == "error" { // any other shape is no error
			outcome.Status = events.OutcomeFailed
		}
		if err := p.Gate.Tell(ctx, outcome); err != nil {
			p.logf("the outcome of %s was not recorded: %v", sent.auditID, err)
		}
	}
	checked, err := p.check(ctx, strings.TrimSpace(sent.tool+" "+sent.auditID), body)
	switch {
	case err != nil:
		return refusal(m.ID, sent.call != "", "The tool ran, but Sluice could not check its result, and withheld it: "+err.Error())
	case !checked.Allowed:
		return refusal(m.ID, sent.call != "", "The tool ran, but Sluice withheld its result ("+checked.AuditID+"). "+checked.Reason)
	case checked.Masked != "":
		return reply(m.ID, name, jsontext.Value(checked.Masked))
	case m.Result != nil && name == "error" || m.Method != "":
		return reply(m.ID, name, body) // without the part that was not checked
	}
	return line
}

func (p *Proxy) check(ctx context.Context, about string, result []byte) (*client.CheckedResult, error) {
	api, _, err := p.Gate.Connect(ctx)
	if err != nil {
		return nil, err
	}
	query := url.Values{"server": {p.Server}, "about": {about}, "guardrail": p.Guardrails}
	response, err := api.Send(ctx, http.MethodPost, "/v1/mcp/results?"+query.Encode(), result)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var checked client.CheckedResult
	return &checked, json.UnmarshalRead(response.Body, &checked)
}

func encode(value any) []byte {
	text, _ := json.Marshal(value, events.LenientText, json.Deterministic(true), jsontext.PreserveRawStrings(true)) // its parts were read as JSON
	return text
}

func reply(id jsontext.Value, name string, value any) []byte {
	return []byte(`{"jsonrpc":"2.0","id":` + cmp.Or(string(id), "null") + "," + strconv.Quote(name) + ":" + string(encode(value)) + "}")
}

func failure(id jsontext.Value, code int, why string) []byte {
	return reply(id, "error", map[string]any{"code": code, "message": why})
}

// refusal is a tool's own error where one is expected, since clients show that to the model.
func refusal(id jsontext.Value, asResult bool, why string) []byte {
	if !asResult {
		return failure(id, codeRefused, why)
	}
	return reply(id, "result", map[string]any{"isError": true, "content": []map[string]string{{"type": "text", "text": why}}})
}
