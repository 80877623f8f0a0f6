package embedded

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"
	"golang.org/x/net/netutil"
)

// The engine would wait for a request without end, and read one of any size.
const (
	maxSQLConnections = 512       // over HTTP; as many over the native protocol, apart from the writer's
	maxSQLHeaderBytes = 128 << 10 // or a native greeting
	maxSQLBodyBytes   = 16 << 20  // or what a native client sends between two answers
	sqlBodyTimeout    = 30 * time.Second
)

// serveHTTP passes requests to the child until the listener is closed.
func (e *Engine) serveHTTP() {
	quiet := log.New(io.Discard, "", 0) // anyone can cause its messages
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true}
	web := &http.Server{
		MaxHeaderBytes: maxSQLHeaderBytes, ReadHeaderTimeout: loginTimeout, ReadTimeout: sqlBodyTimeout, IdleTimeout: sqlBodyTimeout, ErrorLog: quiet,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			refuse := func(status int, why string) {
				w.Header().Set("Connection", "close")
				http.Error(w, why, status)
			}
			query := strings.ReplaceAll(r.URL.RawQuery, ";", "%3B") // to the engine it is an ordinary character
			settings, err := url.ParseQuery(query)
			run, decompress := e.serving.Load(), settings["decompress"]
			switch {
			case run == nil:
				e.Want()
				refuse(http.StatusServiceUnavailable, "ClickHouse is not serving yet")
			case err != nil:
				refuse(http.StatusBadRequest, err.Error())
			case r.ContentLength > maxSQLBodyBytes:
				refuse(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over the limit of %d bytes", maxSQLBodyBytes))
			case r.Header["Content-Encoding"] != nil || decompress != nil && !slices.Equal(decompress, []string{"0"}):
				refuse(http.StatusUnsupportedMediaType, "a request may not be compressed, though its answer may")
			default:
				r.Body = http.MaxBytesReader(w, r.Body, maxSQLBodyBytes)
				proxy := httputil.ReverseProxy{Transport: transport, FlushInterval: -1, ErrorLog: quiet, Rewrite: func(r *httputil.ProxyRequest) {
					r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", fmt.Sprint(loopback, ":", run.HTTP), query
				}}
				proxy.ServeHTTP(w, r)
			}
		}),
	}
	_ = web.Serve(netutil.LimitListener(e.http, maxSQLConnections))
	_ = web.Close()
}

// serveNative relays connections to the child until the listener is closed.
func (e *Engine) serveNative() {
	var conns conc.WaitGroup
	defer conns.Wait()
	closing, closeAll := context.WithCancel(context.Background())
	defer closeAll()
	lobby, readers := make(chan struct{}, maxLobby), make(chan struct{}, maxSQLConnections)
	acceptAll(e.native, e.cfg.Log, func(client net.Conn) {
		if !takeSlot(lobby) {
			client.Close()
			return
		}
		conns.Go(func() {
			defer client.Close()
			defer context.AfterFunc(closing, func() { client.Close() })()
			e.Want()
			greeting, user, err := readGreeting(client)
			<-lobby
			run := e.serving.Load()
			switch {
			case err != nil || run == nil:
			case user == e.cfg.Writer.Username:
				run.relay(client, greeting, false)
			case takeSlot(readers):
				run.relay(client, greeting, true)
				<-readers
			}
		})
	})
}

func takeSlot(slots chan struct{}) bool {
	select {
	case slots <- struct{}{}:
		return true
	default:
		return false
	}
}

// readGreeting returns all that it has read, once that holds a whole Hello packet or is something else.
// The user is only a claim, but the engine hangs up on a false one.
func readGreeting(client net.Conn) (greeting []byte, user string, err error) {
	var read bytes.Buffer
	r := bufio.NewReader(io.TeeReader(io.LimitReader(client, maxSQLHeaderBytes), &read))
	err = client.SetReadDeadline(time.Now().Add(loginTimeout))
	number := func() (n uint64) {
		if err == nil {
			n, err = binary.ReadUvarint(r)
		}
		return n
	}
	text := func() string {
		var value bytes.Buffer
		if size := number(); err == nil {
			_, err = io.CopyN(&value, r, int64(min(size, maxSQLHeaderBytes)))
		}
		return value.String()
	}
	const hello = 0
	if number() == hello {
		_, _, _, _ = text(), number(), number(), number() // the client's name and versions
		_, user, _ = text(), text(), text()               // between the database and the password
	}
	return read.Bytes(), user, errors.Join(err, client.SetReadDeadline(time.Time{}))
}

// relay ends the connection on an error on either side.
func (c *child) relay(client net.Conn, greeting []byte, limited bool) {
	engine, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: loopback, Port: c.Native})
	if err != nil {
		return
	}
	hangUp := func() { client.Close(); engine.Close() }
	defer context.AfterFunc(c.ctx, hangUp)()
	up, down := io.Writer(engine), io.Writer(client)
	if limited {
		var unanswered atomic.Int64
		up = writerFunc(func(p []byte) (int, error) {
			if unanswered.Add(int64(len(p))) > maxSQLBodyBytes {
				hangUp()
			}
			return engine.Write(p)
		})
		down = writerFunc(func(p []byte) (int, error) { unanswered.Store(0); return client.Write(p) })
	}
	var sending conc.WaitGroup
	defer sending.Wait()
	defer hangUp()
	sending.Go(func() {
		if _, err := up.Write(greeting); err == nil {
			_, _ = io.Copy(up, client)
		}
		_ = engine.CloseWrite()
	})
	_, _ = io.Copy(down, engine)
}
