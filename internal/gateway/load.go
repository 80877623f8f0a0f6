package gateway

import (
	"cmp"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/metrics"
	"example.com/sluice/processors/a2a"
)

var (
	errFull      = &client.APIError{Status: http.StatusServiceUnavailable, Message: "the server is overloaded; try again shortly", Code: codeOverloaded}
	errOverShare = &client.APIError{Status: http.StatusTooManyRequests, Message: "too many of your requests are in progress; try again shortly", Code: codeOverloaded}
)

const (
	codeOverloaded = "overloaded"
	// anonymous is the account of all callers without credentials. No tenant has its name.
	anonymous = "(anonymous)"
	// unreadBodyTime is how long a refused caller may go on sending, in order to keep its connection.
	unreadBodyTime = time.Second
)

// A Load bounds and counts the requests in progress.
type Load struct {
	// Draining tells callers to take their next request elsewhere.
	Draining atomic.Bool

	// all includes the requests whose caller is not known yet.
	all                    atomic.Int64
	requests, bytes        budget
	answered, shed, timing *metrics.Family
}

// Limit must be called before Handler.
func (l *Load) Limit(requests, bodyBytes int64, registry *metrics.Registry) {
	l.requests.limit, l.bytes.limit = requests, bodyBytes
	l.answered = registry.Counter("sluice_http_requests_total", "Requests that have ended.", "route", "code")
	l.timing = registry.Histogram("sluice_http_request_duration_seconds", "From a request's headers to the end of its answer.", "route")
	l.shed = registry.Counter("sluice_http_shed_total", "Requests refused and connections closed for want of room.", "limit")
	for _, limit := range []string{"requests", "body_bytes", "connections"} {
		l.shed.With(limit)
	}
}

// Shed counts a refusal under a limit.
func (l *Load) Shed(limit string) { l.shed.With(limit).Add(1) }

// Requests returns how many are in progress, and how many may be.
func (l *Load) Requests() (now, limit int64) { return l.all.Load(), l.requests.limit }

// BodyBytes is as Requests, for their bodies.
func (l *Load) BodyBytes() (now, limit int64) { return l.bytes.inUse(), l.bytes.limit }

// A visit is a request's ResponseWriter, and what the request holds of the Load.
type visit struct {
	http.ResponseWriter
	g    *Gateway
	r    *http.Request
	body meter
	// account is empty until the request has entered.
	account string
	bytes   int64
	status  int
	// refusal is set if the body outgrew the budget. The handler takes that for a broken body, so its own answer is dropped.
	refusal error
}

// isProbe picks what must be answered under any load.
func isProbe(r *http.Request) bool {
	path := r.URL.Path
	return r.Method == http.MethodGet && (path == "/healthz" || path == "/readyz" || path == "/metrics" || path == "/v1/status")
}

func (g *Gateway) bounded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{ResponseWriter: w, g: g, r: r}
		v.body = meter{Reader: r.Body, visit: v}
		// The server looks at the body's type to learn what is left of it, so it keeps its own request.
		v.r = r.WithContext(r.Context())
		v.r.Body = &v.body
		defer v.end(time.Now())
		if g.Load.all.Add(1) > g.Load.requests.limit && !isProbe(r) {
			g.Load.Shed("requests")
			g.refuse(v, r, errFull)
			return
		}
		next.ServeHTTP(v, v.r)
	})
}

// enter charges a request, and the body that it declares, to its caller's tenant.
func enter(w http.ResponseWriter, tenant string) error {
	v := w.(*visit)
	if v.account != "" || isProbe(v.r) {
		return nil
	}
	if err := v.g.Load.requests.take(tenant, 1); err != nil {
		v.g.Load.Shed("requests")
		return err
	}
	if v.account = tenant; v.r.ContentLength > a2a.MaxBytes {
		return nil // every route refuses it unread
	}
	return v.cover(v.r.ContentLength)
}

// cover raises what the request holds to so many bytes. None is charged over half the budget, so that the largest can run.
func (v *visit) cover(bytes int64) error {
	more := min(bytes, v.g.Load.bytes.limit/2) - v.bytes
	if more <= 0 {
		return nil
	}
	if err := v.g.Load.bytes.take(v.account, more); err != nil {
		v.g.Load.Shed("body_bytes")
		return err
	}
	v.bytes += more
	return nil
}

func (v *visit) end(began time.Time) {
	load := &v.g.Load
	if refusal := v.refusal; refusal != nil {
		v.refusal = nil
		v.g.refuse(v, v.r, refusal)
	}
	if load.all.Add(-1); v.account != "" {
		load.requests.give(v.account, 1)
	}
	if v.bytes > 0 {
		load.bytes.give(v.account, v.bytes)
	}
	route, status := cmp.Or(v.r.Pattern, "none"), cmp.Or(v.status, http.StatusOK)
	if http.StatusText(status) == "" { // a proxied agent's own
		status -= status % 100
	}
	load.answered.With(route, strconv.Itoa(status)).Add(1)
	load.timing.With(route).Observe(time.Since(began))
	if v.r.ProtoMajor == 1 && v.r.ContentLength != 0 && !v.body.ended {
		v.dropBody()
	}
}

// dropBody keeps an unread body from holding its connection for long. Many clients read nothing until they have
// sent it all, and if the connection were closed first, they would never learn that they may try again.
func (v *visit) dropBody() {
	_ = http.NewResponseController(v.ResponseWriter).SetReadDeadline(time.Now().Add(unreadBodyTime))
	if v.Header().Get("Retry-After") != "" && v.r.Header.Get("Expect") == "" {
		_, _ = io.CopyN(io.Discard, v.body.Reader, a2a.MaxBytes)
	}
}

func (v *visit) WriteHeader(status int) {
	if v.refusal != nil || v.status != 0 {
		return
	}
	if v.status = status; v.g.Load.Draining.Load() {
		v.Header().Set("Connection", "close")
	}
	v.ResponseWriter.WriteHeader(status)
}

func (v *visit) Write(p []byte) (int, error) {
	if v.refusal != nil {
		return 0, v.refusal
	}
	v.WriteHeader(http.StatusOK)
	return v.ResponseWriter.Write(p)
}

// Unwrap is for http.ResponseController.
func (v *visit) Unwrap() http.ResponseWriter { return v.ResponseWriter }

// A meter charges a request for what it reads beyond what it declared.
type meter struct {
	io.Reader
	visit *visit
	read  int64
	ended bool
}

func (m *meter) Read(p []byte) (n int, err error) {
	v := m.visit
	if v.refusal == nil {
		v.refusal = enter(v, anonymous)
	}
	if v.refusal == nil {
		n, err = m.Reader.Read(p)
		m.read, m.ended = m.read+int64(n), err == io.EOF
		v.refusal = v.cover(m.read)
	}
	return n, cmp.Or(v.refusal, err)
}

// Close leaves the body to the server.
func (m *meter) Close() error { return nil }

// meterLike charges for what a request's body inflates to. Any other body costs nothing.
func meterLike(body, inflated io.Reader) io.Reader {
	if m, ok := body.(*meter); ok {
		return &meter{Reader: inflated, visit: m.visit}
	}
	return inflated
}
