package server

import (
	"container/list"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

// connections bounds the HTTP server's. To make room it closes the one that has gone longest without a
// request in progress. Turning the newest away instead would let silent ones keep everybody out.
type connections struct {
	limit int
	shed  func()

	mu      sync.Mutex
	open    map[net.Conn]*list.Element // nil while it has a request in progress
	waiting list.List
}

// changed is an http.Server's ConnState.
func (c *connections) changed(conn net.Conn, state http.ConnState) {
	evicted := c.note(conn, state)
	if secured, ok := evicted.(*tls.Conn); ok {
		evicted = secured.NetConn() // its own Close may wait to say goodbye
	}
	if evicted != nil {
		_ = evicted.Close()
		c.shed()
	}
}

func (c *connections) note(conn net.Conn, state http.ConnState) (evicted net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	place, known := c.open[conn]
	if !known && state != http.StateNew {
		return nil // it was evicted
	}
	if place != nil {
		c.waiting.Remove(place)
	}
	switch state {
	case http.StateNew, http.StateIdle:
		c.open[conn] = c.waiting.PushBack(conn)
	case http.StateActive:
		c.open[conn] = nil
	default:
		delete(c.open, conn)
	}
	if len(c.open) > c.limit {
		evicted = c.waiting.Remove(c.waiting.Front()).(net.Conn)
		delete(c.open, evicted)
	}
	return evicted
}

func (c *connections) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open)
}
