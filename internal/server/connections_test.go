package server

import (
	"container/list"
	"net"
	"net/http"
	"runtime/debug"
	"testing"
)

type notedConn struct {
	net.Conn
	closed bool
}

func (c *notedConn) Close() error { c.closed = true; return nil }

func TestTheLongestSilentConnectionMakesRoom(t *testing.T) {
	shed := 0
	open := &connections{limit: 3, shed: func() { shed++ }, open: map[net.Conn]*list.Element{}}
	arrive := func(states ...http.ConnState) *notedConn {
		conn := &notedConn{}
		for _, state := range append([]http.ConnState{http.StateNew}, states...) {
			open.changed(conn, state)
		}
		return conn
	}
	busy, silent, idle := arrive(http.StateActive), arrive(), arrive(http.StateActive, http.StateIdle)
	if first := arrive(http.StateActive); !silent.closed || busy.closed || idle.closed || first.closed {
		t.Fatal("the silent one was not the only one closed")
	}
	open.changed(silent, http.StateActive) // its request had just arrived
	arrive(http.StateActive)
	if last := arrive(); !idle.closed || !last.closed || busy.closed || shed != 3 || open.count() != 3 {
		t.Fatalf("with all others busy, the newest must go: %d were shed, and %d are open", shed, open.count())
	}
	if open.changed(busy, http.StateClosed); arrive().closed {
		t.Error("a closed connection kept its place")
	}
}

func TestLimitsFollowTheMemoryLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(100 << 20))
	if requests, bytes, connections := new(Operations).limits(); requests != 200 || bytes != 4<<20 || connections != 400 {
		t.Errorf("under 100 MiB: %d requests, %d bytes, %d connections", requests, bytes, connections)
	}
	if requests, bytes, connections := (&Operations{MaxRequests: 7, MaxBodyMiB: 64}).limits(); requests != 7 || bytes != 64<<20 || connections != 14 {
		t.Errorf("with flags: %d requests, %d bytes, %d connections", requests, bytes, connections)
	}
}
