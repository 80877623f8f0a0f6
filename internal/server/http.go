package server

import (
	"cmp"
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

	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/gateway"
)

func (s *server) listen() (net.Listener, error) {
	listener, err := net.Listen("tcp", s.config.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	s.onStop(func() { _ = listener.Close() })
	scheme := "http"
	if s.config.TLSCert != "" {
		pair, err := tls.LoadX509KeyPair(s.config.TLSCert, s.config.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("load the TLS certificate: %w", err)
		}
		s.certificate = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}))
		scheme, listener = "https", tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}})
	}
	s.url = cmp.Or(strings.TrimRight(s.config.PublicURL, "/"), scheme+"://"+embedded.Dialable(listener.Addr()).String())
	return listener, nil
}

// serve answers HTTP. On stopping, it lets the callers in progress get their verdicts first.
func (s *server) serve(listener net.Listener) {
	stopping, stop := context.WithCancel(context.Background())
	s.gateway.Stopping = stopping
	web := &http.Server{
		Handler: s.gateway.Handler(), MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
	}
	s.run(func(context.Context) error { return web.Serve(listener) }, func(ctx context.Context) error {
		<-ctx.Done()
		stop()
		draining, cancel := context.WithTimeout(context.Background(), gateway.AnswerTimeout)
		defer cancel()
		return errors.Join(web.Shutdown(draining), web.Close())
	})
}

func (s *server) newProxy(client *http.Client) (*gateway.Proxy, error) {
	prefix := strings.TrimSuffix(path.Join("/", s.config.A2APrefix), "/")
	if prefix != (&url.URL{Path: prefix}).EscapedPath() || strings.HasPrefix(prefix+"/", gateway.RegistryPath+"/") {
		return nil, errors.New("--a2a-prefix must be a plain path, such as /api/v1")
	}
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), s.master.derive("agent cards"))
	return &gateway.Proxy{Origin: s.url, Prefix: prefix, CardKey: key, Client: client}, err
}
