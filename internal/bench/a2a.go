package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/sourcegraph/conc/pool"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/launch"
	"example.com/sluice/processors/a2a"
)

var allGuardrails = []string{"secrets", "pii-filter", "prompt-injection"}

// mockAgent answers a message at once with one of the same size. A stream gets a task and a chunk, and then stays open.
func mockAgent(text string) *httptest.Server {
	var tasks atomic.Int64
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		switch id := tasks.Add(1); {
		case r.Method == http.MethodGet:
			fmt.Fprintf(w, cardFormat, "http://"+r.Host)
		case bytes.Contains(body, []byte("message/stream")):
			w.Header().Set("Content-Type", "text/event-stream")
			const event = `data: {"jsonrpc":"2.0","id":"1","result":{"kind":"artifact-update","taskId":"t%d","artifact":{"artifactId":"a","parts":[{"text":%s}]}}}` + "\n\n"
			fmt.Fprintf(w, event, id, a2a.Quote(text))
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			const reply = `{"jsonrpc":"2.0","id":"1","result":{"kind":"message","messageId":"m%d","contextId":"c%[1]d","role":"agent","parts":[{"kind":"text","text":%s}]}}`
			fmt.Fprintf(w, reply, id, a2a.Quote(text))
		}
	}))
}

const cardFormat = `{"name":"mock","description":"","version":"1","protocolVersion":"0.3.0","url":%q,"capabilities":{},"skills":[],` +
	`"defaultInputModes":["text"],"defaultOutputModes":["text"]}`

// An a2aCaller sends messages of a kilobyte, each from another place in some prose.
type a2aCaller struct {
	client     *http.Client
	url, token string
	prose      string
}

func (c a2aCaller) post(ctx context.Context, method string, n int) (*http.Response, error) {
	const call = `{"jsonrpc":"2.0","id":"1","method":%q,"params":{"message":{"kind":"message","messageId":"m%d","role":"user","parts":[{"kind":"text","text":%s}]}}}`
	at := n * 37 % (len(c.prose) - 1024)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, strings.NewReader(fmt.Sprintf(call, method, n, a2a.Quote(c.prose[at:at+1024]))))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.client.Do(request)
	if err == nil && response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		why, _ := io.ReadAll(io.LimitReader(response.Body, 300))
		return nil, &client.APIError{Status: response.StatusCode, Message: fmt.Sprintf("%s answered %s: %s", c.url, response.Status, why)}
	}
	return response, err
}

func (c a2aCaller) send(ctx context.Context, n int) error {
	response, err := c.post(ctx, "message/send", n)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && (len(body) < 1024 || !bytes.Contains(body, []byte(`"result"`))) {
		err = fmt.Errorf("%s answered %.300s", c.url, body)
	}
	return err
}

// openStream returns at the first event. Unless its caller is to leave, the stream stays open until ctx ends.
func (c a2aCaller) openStream(ctx context.Context, n int, leave bool) error {
	response, err := c.post(ctx, "message/stream", n)
	if err != nil {
		return err
	}
	if leave {
		defer response.Body.Close()
	}
	if line, err := bufio.NewReader(response.Body).ReadString('\n'); !strings.Contains(line, "artifact-update") {
		return errors.Join(fmt.Errorf("a stream began with %.300q", line), err)
	}
	return nil
}

// bareProxy writes the request and the reply through the bare loop, as Sluice records each before it goes on.
func bareProxy(loop *bareLoop, agent string) *httptest.Server {
	target, _ := url.Parse(agent)
	var writes atomic.Int64
	record := func(ctx context.Context, body *io.ReadCloser) error {
		text, err := io.ReadAll(*body)
		err, *body = errors.Join(err, (*body).Close()), io.NopCloser(bytes.NewReader(text))
		return errors.Join(err, loop.carry(ctx, int(writes.Add(1)), text))
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 256}
	proxy.ModifyResponse = func(r *http.Response) error { return record(r.Request.Context(), &r.Body) }
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if record(r.Context(), &r.Body) == nil {
			proxy.ServeHTTP(w, r)
		}
	}))
}

func (b *bench) a2a(ctx context.Context) error {
	prose, err := cleanProse()
	if err != nil {
		return err
	}
	agent := mockAgent(prose[:1024])
	defer agent.Close()
	withAgent := func(measure func(*launch.Server, a2aCaller) error) error {
		return b.withServer(ctx, func(server *launch.Server) error {
			api := keepAlive(server)
			if err := api.Call(ctx, http.MethodPost, "/v1/agents", events.Agent{Name: "mock", URL: agent.URL, Guardrails: allGuardrails}, nil); err != nil {
				return err
			}
			return measure(server, a2aCaller{api.HTTP, server.URL + "/a2a/mock", server.APIKey, prose})
		}, "--allow-network", "127.0.0.0/8")
	}
	return errors.Join(
		withAgent(func(_ *launch.Server, caller a2aCaller) error { return b.a2aRate(ctx, agent.URL, caller) }),
		withAgent(func(server *launch.Server, caller a2aCaller) error { return b.openStreams(ctx, server, caller) }),
	)
}

func (b *bench) a2aRate(ctx context.Context, agent string, sluice a2aCaller) error {
	loop, err := startBareLoop(ctx)
	if err != nil {
		return err
	}
	defer loop.close()
	proxy := bareProxy(loop, agent)
	defer proxy.Close()
	bare, peer := sluice, sluice
	bare.url = proxy.URL
	stop, err := startLiteLLM(ctx, agent, &peer)
	if err != nil {
		return err
	}
	defer stop()
	samples, err := b.compare(ctx, 64, bare.send, peer.send, sluice.send)
	if err != nil {
		return err
	}
	report("ReverseProxy with the same durable writes, 64 calling", "%v", &samples[0])
	report("LiteLLM "+liteLLMVersion+", no guardrails or database, 64 calling", "%v", &samples[1])
	report("A2A gateway, three guardrails and the record, 64 calling", "%v", &samples[2])
	b.versus("A2A gateway, 64 calling", "%.0f/s", samples[2].rate(), "ReverseProxy", samples[0].rate(), least(0.5))
	b.versus("A2A gateway, 64 calling", "%.0f/s", samples[2].rate(), "LiteLLM", samples[1].rate(), least(10))
	if samples, err = b.compare(ctx, 1, sluice.send); err == nil {
		report("A2A gateway, 1 calling", "%v", &samples[0])
	}
	return err
}

func (b *bench) openStreams(ctx context.Context, server *launch.Server, caller a2aCaller) error {
	const streams = 2000
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	opening := pool.New().WithErrors().WithFirstError().WithMaxGoroutines(200)
	for n := range streams {
		opening.Go(func() error { return caller.openStream(ctx, n, false) })
	}
	if err := opening.Wait(); err != nil {
		return err
	}
	b.atMost(fmt.Sprint("A2A gateway, peak memory with ", streams, " open streams"), "%.0f MB", processOf(server).peak(), 300)
	return nil
}
