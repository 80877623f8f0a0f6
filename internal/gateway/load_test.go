package gateway

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

func TestABudgetIsKeptAndLeavesRoomForANewcomer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b, held := &budget{limit: rapid.Int64Range(1000, 5000).Draw(t, "limit")}, map[string]int64{}
		for _, greedy := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 6).Draw(t, "order") {
			for b.take(greedy, 1) == nil {
				held[greedy]++
			}
		}
		if len(held) == 1 && b.inUse() < b.limit*3/4-1 || b.inUse() >= b.limit || b.take("newcomer", 1) != nil {
			t.Fatalf("%v of %d are held", held, b.limit)
		}
		b.give("newcomer", 1)
		for account, n := range held {
			b.give(account, n)
		}
		if b.inUse() != 0 || len(b.held) != 0 || b.take("a", b.limit*4/5) == nil || b.take("a", b.limit/2) != nil {
			t.Fatalf("%v is left", b.held)
		}
	})
}

func TestBodiesAreChargedHoweverTheyCome(t *testing.T) {
	const limit = 1000
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write(make([]byte, limit))
	_ = writer.Close()

	g := &Gateway{}
	g.Load.Limit(10, limit, &g.Metrics)
	holding, release := make(chan struct{}), make(chan struct{})
	handler := g.bounded(g.plainErrors(func(w http.ResponseWriter, r *http.Request) error {
		if tenant := r.URL.Query().Get("tenant"); tenant != "" {
			if err := enter(w, tenant); err != nil {
				return err
			}
		}
		if _, refusal := readBody(r.Header, r.Body, r.ContentLength); refusal != nil {
			http.Error(w, "the handler's own", http.StatusBadRequest)
		} else if r.URL.Path == "/hold" {
			holding <- struct{}{}
			<-release
		}
		return nil
	}))
	send := func(target string, body io.Reader, encoding string) *httptest.ResponseRecorder {
		request, answer := httptest.NewRequest(http.MethodPost, target, body), httptest.NewRecorder()
		request.Header.Set("Content-Encoding", encoding)
		handler.ServeHTTP(answer, request)
		return answer
	}
	declared := func(n int) io.Reader { return strings.NewReader(strings.Repeat("x", n)) }
	chunked := func(n int) io.Reader { return io.MultiReader(declared(n)) }

	var holder sync.WaitGroup
	holder.Go(func() { send("/hold?tenant=a", declared(5*limit), "") })
	<-holding
	for name, c := range map[string]struct {
		got  *httptest.ResponseRecorder
		want int
	}{
		"over its share":      {send("/?tenant=a", declared(300), ""), 429},
		"another tenant":      {send("/?tenant=b", declared(300), ""), 200},
		"no room":             {send("/?tenant=b", declared(400), ""), 503},
		"chunked":             {send("/?tenant=a", chunked(300), ""), 429},
		"anonymous, small":    {send("/", chunked(200), ""), 200},
		"anonymous, large":    {send("/", declared(400), ""), 503},
		"large once inflated": {send("/?tenant=a", &zipped, "gzip"), 429},
	} {
		if refused := c.want != 200; c.got.Code != c.want || refused != (c.got.Header().Get("Retry-After") != "") || strings.Contains(c.got.Body.String(), "own") {
			t.Errorf("%s: want %d, got %d, %v: %s", name, c.want, c.got.Code, c.got.Header(), c.got.Body)
		}
	}
	close(release)
	holder.Wait()
	if got := send("/?tenant=a", chunked(5*limit), ""); got.Code != 200 {
		t.Errorf("a body over the whole budget could not run alone: %s", got.Body)
	}
	if requests, _ := g.Load.Requests(); requests != 0 || g.Load.requests.inUse() != 0 || g.Load.bytes.inUse() != 0 {
		t.Errorf("%v and %v are still held", g.Load.requests.held, g.Load.bytes.held)
	}
}
