package server

import (
	"cmp"
	"container/list"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/gateway"
	"example.com/sluice/internal/stream"
)

func (s *server) listen() (net.Listener, error) {
	listener, err := net.Listen("tcp", s.config.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	s.onStop(func() { _ = listener.Close() })
	scheme := "http"
	if s.config.TLSCert != "" {
		pair, err := client.LoadKeyPair(s.config.TLSCert, s.config.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("load the TLS certificate: %w", err)
		}
		s.certificate = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}))
		scheme, listener = "https", tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}})
	}
	s.url = cmp.Or(strings.TrimRight(s.config.PublicURL, "/"), scheme+"://"+embedded.Dialable(listener.Addr()).String())
	return listener, nil
}

// serve answers HTTP. It returns the node's first step in stopping, which needs all other parts to be running still.
func (s *server) serve(listener net.Listener) (drain func()) {
	flags := &s.config.Operations
	requests, bodyBytes, sockets := flags.limits()
	s.gateway.Load.Limit(requests, bodyBytes, &s.gateway.Metrics)
	open := &connections{limit: sockets, shed: func() { s.gateway.Load.Shed("connections") }, open: map[net.Conn]*list.Element{}}
	s.gateway.Monitor = &monitor{server: s, connections: open, since: stream.Now()}
	serving, giveUp := context.WithCancel(context.Background())

	stopping, stop := context.WithCancel(context.Background())
	s.gateway.Stopping = stopping
	web := &http.Server{
		Handler: s.config.Roles.routes(s.gateway.Handler()), MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
	}
	web.ConnState, web.BaseContext = open.changed, func(net.Listener) context.Context { return serving }
	web.HTTP2 = &http.HTTP2Config{MaxReadFrameSize: 16 << 10, WriteByteTimeout: web.ReadTimeout}

	shutDown := func(patience time.Duration) {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		_ = web.Shutdown(ctx) // the next step deals with those that remain
	}
	s.run(func(context.Context) error { return web.Serve(listener) }, func(ctx context.Context) error {
		<-ctx.Done()
		stop()
		giveUp() // so that any callers that remain get a 503, and not a broken connection
		shutDown(time.Second)
		return web.Close()
	})
	return func() {
		s.gateway.Load.Draining.Store(true)
		inProgress, _ := s.gateway.Load.Requests()
		s.config.Logger.Info("draining", "requests", inProgress, "delay", flags.DrainDelay.String())
		time.Sleep(flags.DrainDelay)
		stop()
		shutDown(flags.DrainTimeout)
	}
}

func (s *server) newProxy(client *http.Client) (*gateway.Proxy, error) {
	prefix := strings.TrimSuffix(path.Join("/", s.config.A2APrefix), "/")
	if prefix != (&url.URL{Path: prefix}).EscapedPath() || strings.HasPrefix(prefix+"/", gateway.RegistryPath+"/") {
		return nil, errors.New("--a2a-prefix must be a plain path, such as /api/v1")
	}
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), s.master.derive("agent cards"))
	return &gateway.Proxy{Origin: s.url, Prefix: prefix, CardKey: key, Client: client}, err
}
