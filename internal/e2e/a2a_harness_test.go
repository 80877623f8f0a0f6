package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/sluice/internal/testenv"
)

const ssn = "219-09-9999"

var agentCount atomic.Int32

// An upstream is a mock agent that has been registered.
type upstream struct {
	*server
	mock *httptest.Server
	// name is the agent's, and path where the gateway serves it.
	name, path string
	heard      chan heard
}

type heard struct {
	*http.Request
	body string
}

// agent takes fields for POST /v1/agents.
func (s *server) agent(t *testing.T, handle func(http.ResponseWriter, heard), fields ...any) *upstream {
	t.Helper()
	u := &upstream{server: s.in(t), name: fmt.Sprint("agent-", agentCount.Add(1)), heard: make(chan heard, 1000)}
	u.mock = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !strings.Contains(r.URL.Path, ".well-known") {
			u.heard <- heard{r, string(body)}
		}
		handle(w, heard{r, string(body)})
	}))
	t.Cleanup(u.mock.Close)
	u.path = "/a2a/" + u.name
	u.call("POST /v1/agents", object(append([]any{"name", u.name, "url", u.mock.URL}, fields...)...)).want(201, "name="+u.name)
	return u
}

func guardedBy(names ...string) []any { return []any{"guardrails", names} }

// answers always gives one body, in which $U is the mock's own URL.
func answers(body string) func(http.ResponseWriter, heard) {
	return func(w http.ResponseWriter, r heard) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, strings.ReplaceAll(body, "$U", "http://"+r.Host))
	}
}

func emit(w http.ResponseWriter, data ...string) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range data {
		_, _ = fmt.Fprintf(w, "data: %s\n\n", event)
		w.(http.Flusher).Flush()
	}
}

func streams(data ...string) func(http.ResponseWriter, heard) {
	return func(w http.ResponseWriter, _ heard) { emit(w, data...) }
}

func rpc(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
}

func result(value string) string { return `{"jsonrpc":"2.0","id":1,"result":` + value + `}` }

func says(text string) string { return `{"message":{"role":"user","parts":[{"text":"` + text + `"}]}}` }

func chunk(text string, appends bool) string {
	return result(fmt.Sprintf(`{"artifactUpdate":{"taskId":"t","append":%t,"artifact":{"artifactId":"a","parts":[{"text":"%s"}]}}}`, appends, text))
}

var okReply = result(`{"kind":"message","parts":[{"kind":"text","text":"ok"}]}`)

func (u *upstream) post(body string, headers ...string) response {
	u.t.Helper()
	return u.call("POST "+u.path, body, headers...)
}

func (u *upstream) got() heard {
	u.t.Helper()
	select {
	case request := <-u.heard:
		return request
	default:
		u.t.Fatal("the agent got no request")
		return heard{}
	}
}

func (u *upstream) gotNothing() {
	u.t.Helper()
	if len(u.heard) > 0 {
		u.t.Fatalf("the agent got %s", u.got().body)
	}
}

func (u *upstream) card() response {
	u.t.Helper()
	return u.as("", "GET "+u.path+"/.well-known/agent-card.json", "")
}

// open starts a stream. next returns its next event, or one with no text at its end.
func (u *upstream) open() (opened *http.Response, next func() response) {
	u.t.Helper()
	request, err := http.NewRequestWithContext(testenv.Context(u.t), http.MethodPost, u.URL+u.path, strings.NewReader(rpc("SendStreamingMessage", says("go"))))
	testenv.Must(u.t, err)
	request.Header.Set("Authorization", "Bearer "+u.APIKey)
	opened, err = http.DefaultClient.Do(request) //nolint:bodyclose // the test's end does
	testenv.Must(u.t, err)
	u.t.Cleanup(func() { opened.Body.Close() })
	lines := bufio.NewReader(opened.Body)
	return opened, func() response {
		event := response{t: u.t, status: opened.StatusCode}
		for {
			line, err := lines.ReadString('\n')
			if data, ok := strings.CutPrefix(line, "data: "); ok {
				event.text += data
			} else if err != nil || strings.TrimSpace(line) == "" && event.text != "" {
				return event
			}
		}
	}
}

// streamed returns a whole stream's events, and the text of its chunks.
func (u *upstream) streamed() (all []response, text string) {
	u.t.Helper()
	_, next := u.open() //nolint:bodyclose // the test's end does
	for event := next(); event.text != ""; event = next() {
		all, text = append(all, event), text+strings.TrimPrefix(event.field("result.artifactUpdate.artifact.parts.0.text"), "(absent)")
	}
	return all, text
}

// outcomes returns those of the agent's calls, in order.
func (u *upstream) outcomes() string {
	u.t.Helper()
	return strings.ReplaceAll(u.sql("SELECT outcome FROM calls WHERE agent = '"+u.name+"' ORDER BY audit_id"), "\n", " ")
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %.2000s\nwant %.2000s", got, want)
	}
}

func wantNo(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %.2000s", part, text)
		}
	}
}
