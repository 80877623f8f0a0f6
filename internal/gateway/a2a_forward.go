package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/outbound"
	"example.com/sluice/processors/a2a"
)

// Only these headers cross the gateway, so that no credential or cookie does.
var (
	protocolHeaders = []string{"A2A-Version", "A2A-Extensions", "X-A2A-Extensions"}
	requestHeaders  = slices.Concat(protocolHeaders, []string{"Accept", "Content-Type", "Last-Event-ID", "Traceparent", "Tracestate", "User-Agent"})
	replyHeaders    = slices.Concat(protocolHeaders, []string{"Retry-After"})
)

func copyHeaders(to, from http.Header, names []string) {
	for _, name := range names {
		for _, value := range from.Values(name) {
			to.Add(name, value)
		}
	}
}

// target returns the request's path on the agent's host, or "". Beyond the registered URL, only what the card
// declares can be reached. The card is fetched only if need be, or if asked for.
func (x *exchange) target(fetch bool) string {
	base, rest := x.request.Base, x.request.Rest
	atRoot := len(base) == 0 || x.request.IsREST && len(base) == 1 // a tenant
	join := func(upstream, rest string) string {
		if rest == "" {
			return cmp.Or(upstream, "/")
		}
		return strings.TrimSuffix(upstream, "/") + rest
	}
	interfaces := slices.DeleteFunc(slices.Clone(x.interfaces(fetch || len(base) > 0)), func(i a2a.Interface) bool { return i.IsREST != x.request.IsREST })
	slices.SortStableFunc(interfaces, func(a, b a2a.Interface) int { return len(b.Path) - len(a.Path) })
	for _, i := range interfaces {
		after, ok := strings.CutPrefix(x.path, i.Path)
		if ok && (after == "" || x.request.IsREST && after[0] == '/' && strings.Count(after, "/") <= len(rest)+1) {
			return join(i.Upstream, after)
		}
	}
	switch {
	case !atRoot:
		return ""
	case len(interfaces) > 0:
		return join(interfaces[len(interfaces)-1].Upstream, x.path)
	}
	return join(x.upstream.Path, x.path)
}

// newRequest returns one for the agent, with its own credentials.
func (x *exchange) newRequest(ctx context.Context, method, url, body string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err == nil && x.secrets.UpstreamToken != "" && request.URL.Host == x.upstream.Host {
		request.Header.Set("Authorization", "Bearer "+x.secrets.UpstreamToken)
	}
	return request, err
}

func (x *exchange) send(ctx context.Context, body, target string) (*http.Response, error) {
	to := *x.upstream
	to.Path, to.RawPath, to.RawQuery = target, "", x.r.URL.RawQuery
	request, err := x.newRequest(ctx, x.r.Method, to.String(), body)
	if err != nil {
		return nil, err
	}
	copyHeaders(request.Header, x.r.Header, requestHeaders)
	copyHeaders(request.Header, x.w.Header(), delegationHeaders)
	// In another character set, the agent would read other text than the guardrails did.
	if mediaType, _, _ := strings.Cut(request.Header.Get("Content-Type"), ";"); mediaType != "" {
		request.Header.Set("Content-Type", mediaType)
	}
	request.Header.Set("Accept-Encoding", "identity")
	request.Header.Set("Sluice-Caller", x.record.Owner)
	request.Header.Set(auditHeader, x.id)
	return x.Proxy.Client.Do(request)
}

var errSilent = errors.New("the agent was silent for too long")

func (x *exchange) forward(body, target string) {
	ctx, cancel := context.WithCancelCause(x.r.Context())
	defer cancel(nil)
	silence := time.AfterFunc(x.timeout(), func() { cancel(errSilent) })
	defer silence.Stop()
	response, err := x.send(ctx, body, target)
	// The registered URL need not be an endpoint. Then the card says where one is.
	if err == nil && slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusTemporaryRedirect}, response.StatusCode) {
		if declared := x.target(true); declared != target && declared != "" {
			response.Body.Close()
			response, err = x.send(ctx, body, declared)
		}
	}
	if err != nil {
		x.fail(x.end(x.broken(ctx, err)))
		return
	}
	defer response.Body.Close()
	x.reply.Status = response.StatusCode
	copyHeaders(x.w.Header(), response.Header, replyHeaders)
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if mediaType == eventStream && response.StatusCode == http.StatusOK {
		defer context.AfterFunc(x.Stopping, func() { cancel(errStopping) })()
		x.flow(ctx, cancel, response, func() { silence.Reset(x.timeout()) })
		return
	}
	text, fault := x.readReply(ctx, response)
	if refusal := x.end(fault); refusal != nil {
		x.fail(refusal)
		return
	}
	if !strings.HasSuffix(mediaType, "json") {
		mediaType = "application/json"
	}
	x.answer(response.StatusCode, mediaType, text)
}

// broken says why the agent was not heard. Only the record has the detail, which can name its host.
func (x *exchange) broken(ctx context.Context, err error) *a2a.Error {
	switch cause := context.Cause(ctx); {
	case x.r.Context().Err() != nil:
		x.reply.Fault = events.CallCancelled
		return a2a.Unreachable.Because("the caller left")
	case errors.Is(cause, errSilent):
		return a2a.TimedOut.Because("the agent was silent for %v", x.timeout())
	case errors.Is(cause, errStopping):
		x.reply.Fault = events.CallInterrupted
		return a2a.Unavailable.Because("the gateway is stopping; subscribe again")
	}
	if rejection, ok := errors.AsType[*events.Rejection](err); ok {
		return a2a.InvalidReply.Because("the agent's reply was refused: %s", rejection.Cause)
	}
	x.reply.Cause = events.Clip(x.Admitter.Mask(cmp.Or(errors.Unwrap(err), err).Error()), 512)
	if errors.Is(err, outbound.ErrPrivate) {
		return a2a.Unreachable.Because("the agent is at %v", outbound.ErrPrivate)
	}
	return a2a.Unreachable.Because("the agent could not be reached, or broke off")
}

// errorTracker keeps the first error of a reader.
type errorTracker struct {
	io.Reader
	err error
}

func (t *errorTracker) Read(p []byte) (n int, err error) {
	if n, err = t.Reader.Read(p); err != nil && !errors.Is(err, io.EOF) {
		t.err = err
	}
	return n, err
}

func (x *exchange) readReply(ctx context.Context, response *http.Response) (string, *a2a.Error) {
	status, body := response.StatusCode, &errorTracker{Reader: response.Body}
	switch {
	case status == http.StatusUnauthorized:
		return "", a2a.Unreachable.Because("the agent refused the gateway; its upstreamToken is missing or wrong")
	case status < 200 || status/100 == 3:
		return "", a2a.InvalidReply.Because("the agent answered with status %d, and the gateway follows no redirect", status)
	}
	text, refusal := readBody(response.Header, body, response.ContentLength)
	switch {
	case body.err != nil:
		return "", x.broken(ctx, body.err)
	case refusal != nil:
		return "", a2a.InvalidReply.Because("the agent's reply was refused: %s", refusal.Message)
	case len(text) == 0 && status < 300:
		return "", nil
	}
	d, err := a2a.Parse(text)
	if err != nil { // such as an error page, which could hold anything
		refusal := a2a.InvalidReply.Because("the agent's reply, with status %d, was refused: %v", status, err)
		if status/100 == 4 {
			refusal.Status = status
		}
		return "", refusal
	}
	if d, refusal = x.admitReply(d); refusal != nil {
		return "", refusal
	}
	x.outbound.Check(d)
	if x.outbound.Blocked() {
		return "", nil
	}
	if x.request.Operation == a2a.ExtendedCard && status == http.StatusOK && !d.Root().Get("error").Exists() {
		return x.signExtendedCard(d)
	}
	return x.wrapReply(d.Text())
}

// admitReply does what a reply or an event needs before its guardrails.
func (x *exchange) admitReply(d *a2a.Document) (*a2a.Document, *a2a.Error) {
	var err error
	switch x.request.Operation {
	case a2a.ListTasks:
		d, err = x.ownTasks(d)
	case a2a.ExtendedCard:
		d, err = x.rewriteExtendedCard(d)
	case a2a.Send, a2a.SendStream, a2a.Subscribe:
		var named a2a.Named
		named, err = a2a.NamedIn(d)
		x.learn(named)
	default:
		x.restorePushes(d)
	}
	if refusal, ok := errors.AsType[*a2a.Error](err); ok {
		return nil, refusal
	} else if err != nil {
		return nil, a2a.InvalidReply.Because("the agent's reply was refused: %v", err)
	}
	return d, x.checkReplyEnvelope(d)
}

// ownTasks takes other callers' tasks out of a list, since to the agent all callers are one.
func (x *exchange) ownTasks(d *a2a.Document) (*a2a.Document, error) {
	listed, err := a2a.Listed(d)
	if err != nil {
		return nil, err
	}
	in := x.input()
	in.Listed, in.Tasks = true, x.maskIDs(listed)
	verdict, refusal := x.step(in)
	if refusal != nil {
		return nil, refusal
	}
	return a2a.Without(d, slices.DeleteFunc(listed, func(id string) bool { return !slices.Contains(verdict.Foreign, x.Admitter.Mask(id)) }))
}
