package gateway

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/a2a"
	"example.com/sluice/processors/calls"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/guardrails"
)

// auditHeader tells both sides the call's audit id.
const auditHeader = "Sluice-Audit-Id"

// An exchange is one A2A call. It is recorded before the agent gets it, and again before the caller gets its end.
type exchange struct {
	*Gateway
	w       http.ResponseWriter
	r       *http.Request
	policy  control.Policy
	agent   *control.Entry
	secrets *control.AgentSecrets
	key     *control.Entry // nil for the agent's own token
	// public is the agent's URL on the gateway, and path what the request has after that.
	public, path string
	upstream     *url.URL

	request    *a2a.Request
	guardrails []*guardrails.Guardrail
	// inbound guards the request, and outbound the reply.
	inbound, outbound *a2a.Guard
	record            events.CallRequest
	reply             events.CallReply
	id                string
	// told is what the log knows the caller to have been told of, and untold what it has yet to learn.
	told, untold a2a.Named
	cardVerified bool
}

func (x *exchange) identify() {
	x.record = events.CallRequest{Caller: tokenCaller, Owner: tokenCaller, Operator: true}
	if x.key != nil {
		x.record = events.CallRequest{Caller: cmp.Or(x.key.Key.Agent, x.key.ID), Owner: x.key.ID, Operator: control.Permits(x.key.Key, control.Admin)}
	}
}

func (x *exchange) serve() {
	x.identify()
	body, target, refusal := x.prepare()
	if err := x.begin(refusal); err != nil {
		x.fail(err)
		return
	}
	defer x.keepAlive()()
	if body, refusal = x.wrapRequest(body); refusal != nil {
		x.fail(x.end(refusal))
		return
	}
	x.forward(body, target)
}

// prepare returns the body as the agent is to get it, and its path there.
func (x *exchange) prepare() (body, target string, refusal *a2a.Error) {
	text, refusal := readBody(x.r.Header, x.r.Body, x.r.ContentLength)
	query, err := url.ParseQuery(x.r.URL.RawQuery)
	if refusal == nil {
		refusal = x.request.Read(query, text, x.agent.Agent.Methods)
	}
	if err != nil {
		refusal = a2a.InvalidRequest.Because("the query does not parse")
	}
	x.record.Method, x.record.Dialect = cmp.Or(x.request.Operation, "unknown"), x.request.Dialect()
	if refusal = cmp.Or(x.permit(), refusal); refusal != nil {
		return "", "", refusal
	}
	if refusal = x.chooseGuardrails(x.request.Guardrails); refusal != nil {
		return "", "", refusal
	}
	if target = x.target(false); target == "" {
		return "", "", a2a.NoSuchMethod.Because("the agent's card has no interface at that path")
	}
	for _, step := range []func() *a2a.Error{x.relayPushes, x.checkDelegation, x.checkEnvelope} {
		if refusal = step(); refusal != nil {
			return "", "", refusal
		}
	}
	x.inbound.Check(x.request.Document, x.request.Beside...)
	if x.record.Reading = x.inbound.Reading(); x.inbound.Blocked() {
		return "", "", nil // an id may be what was found
	}
	x.record.Tasks, x.record.Contexts = x.maskIDs(x.request.Tasks), x.maskIDs(x.request.Contexts)
	if x.told = x.request.Named; x.request.Document != nil {
		body = x.request.Document.Text()
	}
	return body, target, nil
}

// readBody inflates a body, within the limit.
func readBody(header http.Header, body io.Reader, length int64) ([]byte, *a2a.Error) {
	tooLarge := func() *a2a.Error { return a2a.TooLarge.Because("the body is over the limit of %d bytes", a2a.MaxBytes) }
	if length > a2a.MaxBytes {
		return nil, tooLarge()
	}
	body, refusal := decoded(header, body)
	if refusal != nil {
		return nil, refusal
	}
	text, err := io.ReadAll(io.LimitReader(body, a2a.MaxBytes+1))
	if err != nil {
		return nil, a2a.InvalidRequest.Because("the body could not be read to its end")
	} else if len(text) > a2a.MaxBytes {
		return nil, tooLarge()
	}
	return text, nil
}

func decoded(header http.Header, body io.Reader) (io.Reader, *a2a.Error) {
	switch encoding := strings.ToLower(strings.Join(header.Values("Content-Encoding"), ",")); {
	case strings.HasPrefix(header.Get("Content-Type"), "application/grpc"):
		return nil, a2a.NotSupported.Because("gRPC is not served; use JSON-RPC or REST")
	case encoding == "" || encoding == "identity":
		return body, nil
	case encoding == "gzip":
		if inflated, err := gzip.NewReader(body); err == nil {
			return meterLike(body, inflated), nil
		}
	}
	return nil, a2a.NotSupported.Because("the body must be plain, or valid gzip")
}

func (x *exchange) maskIDs(ids []string) (masked []string) {
	for _, id := range ids {
		masked = append(masked, x.Admitter.Mask(id))
	}
	return masked
}

func (x *exchange) input() *events.CallInput {
	stamp := events.Stamp{Tenant: x.agent.Tenant, KeyID: events.Value(x.key).ID, Time: stream.Now(), PolicyVersion: x.policy.Version}
	return &events.CallInput{Stamp: traced(x.r, stamp), Agent: x.agent.ID, Call: x.id}
}

// step records one, even if the caller has left. It returns an error unless the call may go on.
func (x *exchange) step(in *events.CallInput) (*events.CallVerdict, *a2a.Error) {
	ctx, cancel := context.WithTimeout(context.Background(), AnswerTimeout)
	defer cancel()
	verdict, err := x.Calls.Answer(ctx, in)
	if err != nil {
		return nil, x.errorOf(err)
	}
	x.id = verdict.Decision.AuditID
	ruling := verdict.Decision.Ruling()
	switch {
	case verdict.Decision.Allowed():
		return verdict, nil
	case ruling.Rule == calls.RuleTask:
		return verdict, a2a.TaskNotFound.Because("Task not found")
	}
	refusal := a2a.Blocked.Because("Blocked by %s. %s %s", ruling.Rule, ruling.Reason, ruling.Safer)
	refusal.Details = map[string]string{"rule": ruling.Rule, "verdict": ruling.Verdict, "auditId": x.id}
	return verdict, refusal
}

// errorOf turns an error of the gateway's own into A2A's.
func (x *exchange) errorOf(err error) *a2a.Error {
	if refusal, ok := errors.AsType[*a2a.Error](err); ok {
		return refusal
	}
	switch refusal := x.refusal(x.r, err); refusal.Status {
	case http.StatusTooManyRequests:
		return a2a.RateLimited.Because("%s", refusal.Message)
	case http.StatusServiceUnavailable:
		return a2a.Unavailable.Because("%s", refusal.Message)
	default:
		return a2a.InvalidParams.Because("%s", refusal.Message)
	}
}

// begin records the request, with the reason if it has been refused already.
func (x *exchange) begin(refusal *a2a.Error) *a2a.Error {
	if refusal != nil {
		x.record.Objections = append(x.record.Objections, events.Objection{
			Rule: strings.ReplaceAll(strings.ToLower(refusal.Reason), "_", "-"), Verdict: events.Block, Matched: x.record.Method,
			Reason: events.Clip(x.Admitter.Mask(refusal.Message), 512) + ".", Safer: "Mend that, and call again.",
		})
	}
	in := x.input()
	in.Request = &x.record
	verdict, err := x.step(in)
	if verdict == nil {
		return err
	}
	return cmp.Or(refusal, err)
}

// keepAlive tells the log now and then that the call is still running, until it is stopped.
func (x *exchange) keepAlive() (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	in := x.input()
	timer := time.AfterFunc(calls.Silence/3, func() {
		for tick := time.Tick(calls.Silence / 3); ; {
			in.Stamp.Time = stream.Now()
			_ = x.Calls.Tell(in) // the next one comes in time too
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
		}
	})
	context.AfterFunc(ctx, func() { timer.Stop() })
	return stop
}

// learn notes the tasks and contexts that the caller is about to be told of. The log must have them first, so that they are its own.
func (x *exchange) learn(named a2a.Named) {
	add := func(told, untold *[]string, ids []string) {
		for _, id := range ids {
			if !slices.Contains(*told, id) {
				*told, *untold = append((*told)[max(0, len(*told)-a2a.MaxRequestIDs):], id), append(*untold, id)
			}
		}
	}
	add(&x.told.Tasks, &x.untold.Tasks, named.Tasks)
	add(&x.told.Contexts, &x.untold.Contexts, named.Contexts)
}

func (x *exchange) news() *events.CallInput {
	in := x.input()
	if !x.outbound.Blocked() {
		in.Tasks, in.Contexts = x.maskIDs(x.untold.Tasks), x.maskIDs(x.untold.Contexts)
	}
	x.untold = a2a.Named{}
	return in
}

// end records how the call ended. It returns what the caller is to get in place of the reply, if anything.
func (x *exchange) end(fault *a2a.Error) *a2a.Error {
	if fault != nil {
		x.reply.Fault, x.reply.Cause = cmp.Or(x.reply.Fault, events.CallFailed), cmp.Or(x.reply.Cause, fault.Message)
	}
	in := x.news()
	x.reply.Reading, in.Reply = x.outbound.Reading(), &x.reply
	_, err := x.step(in)
	return cmp.Or(err, fault)
}

func (x *exchange) fail(refusal *a2a.Error) {
	status, body := x.request.Answer(refusal)
	adviseRetry(x.w, status)
	if status == http.StatusOK && x.r.Header.Get("Accept") == eventStream { // such a client may read nothing else
		x.answer(status, eventStream, "data: "+string(body)+"\n\n")
		return
	}
	x.answer(status, "application/json", string(body))
}

func (x *exchange) answer(status int, mediaType, body string) {
	header := x.w.Header()
	if x.id != "" {
		header.Set(auditHeader, x.id)
	}
	header.Set("Content-Type", mediaType)
	if mediaType != eventStream {
		header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	header.Set("X-Content-Type-Options", "nosniff")
	x.w.WriteHeader(status)
	_ = x.write(body) // a caller that has left needs no answer
}

// write gives up on a caller that has stopped reading.
func (x *exchange) write(text string) error {
	controller := http.NewResponseController(x.w)
	_ = controller.SetWriteDeadline(time.Now().Add(x.timeout())) // without one, it still ends when the caller leaves
	defer func() { _ = controller.SetWriteDeadline(time.Time{}) }()
	_, err := io.WriteString(x.w, text)
	return cmp.Or(err, controller.Flush())
}

func (x *exchange) timeout() time.Duration {
	return time.Duration(cmp.Or(events.Value(x.agent.Agent.TimeoutSeconds), 300)) * time.Second
}
