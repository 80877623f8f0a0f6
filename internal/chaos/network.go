package main

import (
	"context"
	"io"
	"net"
	"sync"
	"time"
)

// A network relays all of one node's connections to the brokers and ClickHouse, so that they can be cut or held up.
type network struct {
	// Nothing passes in a direction while its lock is held.
	up, down  sync.RWMutex
	listeners []net.Listener
	open      sync.Map // net.Conn → nil
}

// relay returns an address that leads to wherever target says at the time.
func (n *network) relay(target func() string) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	n.listeners = append(n.listeners, listener)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go n.connect(near, target())
		}
	}()
	return listener.Addr().String(), nil
}

func (n *network) connect(near net.Conn, target string) {
	defer near.Close()
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	n.open.Store(near, nil)
	defer n.open.Delete(near)
	// An error on either side just ends the connection.
	go func() {
		_, _ = io.Copy(gate{far, &n.up}, near)
		_ = far.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(gate{near, &n.down}, far)
}

type gate struct {
	to   io.Writer
	held *sync.RWMutex
}

func (g gate) Write(p []byte) (int, error) {
	g.held.RLock()
	g.held.RUnlock() //nolint:staticcheck // it only waits
	return g.to.Write(p)
}

// isolate holds up what the node sends, and a moment later what it is sent, so that it has verdicts on their
// way. They arrive after release, even if the node has given up on them.
func (n *network) isolate(ctx context.Context) (release func()) {
	n.up.Lock()
	sleep(ctx, 500*time.Millisecond)
	n.down.Lock()
	return func() { n.up.Unlock(); n.down.Unlock() }
}

// cut resets every open connection.
func (n *network) cut() {
	for conn := range n.open.Range {
		_ = conn.(*net.TCPConn).SetLinger(0)
		conn.(net.Conn).Close()
	}
}

func (n *network) close() {
	for _, listener := range n.listeners {
		listener.Close()
	}
	n.cut()
}
